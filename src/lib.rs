//! Compressed floating-point arrays that replace `Vec`.

mod error;

pub use error::{Error, ErrorKind, Result};
