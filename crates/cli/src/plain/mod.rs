//! Uncompressed files, `.npy` or raw, read and written a piece at a time.

mod input;
mod npy;
mod output;
mod transpose;

pub use input::{PlainInput, RawOptions};
pub use output::{PlainFormat, PlainOutput, write_plain};
