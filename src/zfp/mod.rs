//! Standard zfp streams, which zfp 1.0, zfpy and the HDF5 and Zarr filters read and write.
//!
//! ```
//! use zfarray::zfp;
//!
//! let values: Vec<f64> = (0..6000).map(|i| (0.01 * i as f64).sin()).collect();
//! let stream = zfp::compress(&values, &[60, 100], zfp::Mode::Accuracy(1e-4))?;
//! let (decoded, shape): (Vec<f64>, _) = zfp::decompress(&stream)?;
//! assert_eq!(shape, [60, 100]);
//! assert!((decoded[1234] - values[1234]).abs() <= 1e-4);
//! # Ok::<(), zfarray::Error>(())
//! ```
//!
//! Shapes are row-major: the last axis varies fastest, and is zfp's `nx`. [`Encoder`] and
//! [`Decoder`] add strides and streams without a header. [`Writer`] and [`Reader`] work slab by
//! slab, for fields larger than memory. Large inputs use the current rayon pool, and give the same
//! bytes for any number of threads.

mod arrays;
mod bits;
mod decoder;
mod encoder;
mod header;
mod mode;
mod payload;
mod refusal;
mod region;
mod search;
mod slabs;
mod value;

pub use decoder::Decoder;
pub use encoder::{Encoder, Padding};
pub use header::Header;
pub use mode::Mode;
pub use slabs::{Reader, Writer};
pub use value::{Value, ValueType};

use crate::Result;

/// Compresses row-major `values` of the given shape into a stream with a full header.
///
/// # Errors
/// If the shape or mode is not valid, or the mode cannot hold a value: NaN or an infinity in a
/// lossy mode, or a value that would miss the tolerance. The message gives its index.
pub fn compress<T: Value>(values: &[T], shape: &[usize], mode: Mode) -> Result<Vec<u8>> {
    Encoder::new(mode).compress(values, shape)
}

/// Decompresses a stream with a full header into its values and their shape.
///
/// # Errors
/// If the stream is cut short, is not zfp's, holds another type, or would exceed the
/// [default limit](Decoder::limit) on its decoded size.
pub fn decompress<T: Value>(stream: &[u8]) -> Result<(Vec<T>, Vec<usize>)> {
    Decoder::new().decompress(stream)
}

/// Decompresses a stream with a full header into `values`, which must have its length.
///
/// # Errors
/// As [`decompress`]. If a variable-rate stream is cut short, `values` may be partly overwritten.
pub fn decompress_into<T: Value>(stream: &[u8], values: &mut [T]) -> Result<()> {
    Decoder::new().decompress_into(stream, values)
}
