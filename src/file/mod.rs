//! `.zfa` files, which hold an array exactly as it is in memory.
//!
//! [`Array::save`](crate::Array::save) and [`Array::load`](crate::Array::load) move whole arrays.
//! For arrays larger than memory, a [`Writer`] takes one slab at a time, and a [`Reader`] decodes
//! any region without loading the rest.
//!
//! ```
//! use zfarray::Mode;
//! use zfarray::file::{Reader, Writer, write_atomically};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("ramp.zfa");
//! write_atomically(&path, |file| {
//!     let mut writer = Writer::new(file, &[400, 300], Mode::Lossless)?;
//!     for slab in 0..100 {
//!         writer.write(&[slab as f32; 4 * 300])?;
//!     }
//!     writer.finish().map(drop)
//! })?;
//!
//! let mut reader = Reader::<f32>::open(&path)?;
//! assert_eq!(reader.get(&[399, 7])?, 99.0);
//! assert_eq!(reader.read(&[3..5, 0..2])?, [0.0, 0.0, 1.0, 1.0]);
//! # Ok::<(), zfarray::Error>(())
//! ```
//!
//! Every byte is under a checksum, so a file that is cut or damaged gives an error, never wrong
//! values.

mod arrays;
mod atomic;
mod blocks;
pub(crate) mod container;
mod directory;
mod header;
mod reader;
mod writer;

use std::ops::Range;

pub(crate) use arrays::{read_array, write_array};
pub use atomic::write_atomically;
pub use header::Header;
pub use reader::Reader;
pub use writer::Writer;

use crate::error::Result;
use crate::shape::Extent;
use container::Format;

const FORMAT: Format = Format {
    name: ".zfa file",
    letter: b'A',
    version: 1,
};

/// The first bytes of every `.zfa` file.
pub const SIGNATURE: [u8; 8] = FORMAT.signature();

/// Cuts a shape into regions of at most `values` elements, or else one block, in the order in
/// which files and zfp streams hold them.
///
/// They are slabs of whole layers where four layers fit, and otherwise parts of four layers. Pass
/// them to [`Writer::write_piece`].
///
/// ```
/// let pieces: Vec<_> = zfarray::file::pieces(&[6, 1000], 2400)?.collect();
/// assert_eq!(pieces, [[0..4, 0..600], [0..4, 600..1000], [4..6, 0..600], [4..6, 600..1000]]);
/// # Ok::<(), zfarray::Error>(())
/// ```
///
/// # Errors
/// If the shape is too large, or does not have one to four axes.
pub fn pieces(
    shape: &[usize],
    values: usize,
) -> Result<impl Iterator<Item = Vec<Range<usize>>> + use<>> {
    let extent = Extent::new(shape)?;
    let tiles = extent.pieces(&extent.geometry.tile(), values);
    Ok(tiles.map(move |tile| extent.region(&tile)))
}
