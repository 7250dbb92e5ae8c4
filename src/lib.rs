//! Compressed floating-point arrays that replace `Vec`.

#[allow(dead_code)]
mod element;
mod error;
mod mode;
#[allow(dead_code)]
mod shape;
#[allow(dead_code, unused_imports)]
mod store;

pub use element::{Element, Float};
pub use error::{Error, ErrorKind, Result};
pub use mode::Mode;
