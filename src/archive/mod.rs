//! Whole arrays, as small as possible within an error bound.
//!
//! ```
//! use zfarray::archive::{self, Bound};
//!
//! let values: Vec<f64> = (0..6000).map(|i| (0.01 * i as f64).sin()).collect();
//! let packed = archive::compress(&values, &[60, 100], Bound::Absolute(1e-4))?;
//! let (decoded, shape): (Vec<f64>, _) = archive::decompress(&packed)?;
//! assert_eq!(shape, [60, 100]);
//! assert!((decoded[1234] - values[1234]).abs() <= 1e-4);
//! # Ok::<(), zfarray::Error>(())
//! ```
//!
//! Every bound holds for every input. NaN, infinities and fill values come back exactly.
//! [`Encoder`] adds a declared fill value, and [`Writer`] and [`Reader`] work piece by piece, for
//! fields larger than memory. Large inputs use the current rayon pool, and give the same bytes for
//! any number of threads.

mod bound;
mod chunks;
mod header;
mod layout;
mod range;
mod reader;
mod stable;
mod writer;

pub use bound::Bound;
pub use header::Header;
pub use range::ValueRange;
pub use reader::Reader;
pub use writer::{Encoder, Writer};

pub(crate) use chunks::{for_each_band, read_bands, write_bands};
pub(crate) use header::type_of;
pub(crate) use reader::read_all;

use crate::element::Float;
use crate::error::Result;
use crate::file::container::{ChunkReader, Format};
use crate::limits::default_size_limit;

const FORMAT: Format = Format {
    name: "archive",
    letter: b'R',
    version: 1,
};

/// The bytes that every archive starts with.
pub const SIGNATURE: [u8; 8] = FORMAT.signature();

/// Compresses row-major `values`. Beyond four axes, the first ones are predicted as one.
///
/// # Errors
/// If the bound is not valid, or the shape is not valid or does not match the number of values.
pub fn compress<T: Float>(values: &[T], shape: &[usize], bound: Bound) -> Result<Vec<u8>> {
    Encoder::new(bound).compress(values, shape)
}

/// Decompresses an archive into its values and their shape.
///
/// Smooth fields compress enormously, so a small archive can describe a huge one. The limit on the
/// decoded size is 1 GiB or 256 times the archive's length, whichever is more.
///
/// # Errors
/// If the archive is damaged or cut short, holds the other type, or would exceed the limit.
pub fn decompress<T: Float>(archive: &[u8]) -> Result<(Vec<T>, Vec<usize>)> {
    decompress_with_limit(archive, default_size_limit(archive.len()))
}

/// [`decompress`] with a limit of `bytes` on the decoded size.
///
/// # Errors
/// As [`decompress`].
pub fn decompress_with_limit<T: Float>(
    archive: &[u8],
    bytes: usize,
) -> Result<(Vec<T>, Vec<usize>)> {
    let mut chunks = ChunkReader::new(archive, &FORMAT)?;
    let decoded = read_all(&mut chunks, bytes)?;
    chunks.expect_end().map(|()| decoded)
}

/// Decompresses an archive into `values`, which must have its length.
///
/// # Errors
/// As [`decompress`]. If the archive is damaged, `values` may be partly overwritten.
pub fn decompress_into<T: Float>(archive: &[u8], values: &mut [T]) -> Result<()> {
    let mut reader = Reader::new(archive)?;
    reader.header().check_len(values.len())?;
    reader.read(values)?;
    reader.finish()
}
