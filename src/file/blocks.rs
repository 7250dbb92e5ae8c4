//! Boxes of a file's blocks to and from arrays, without decoding.

use std::io::{Read, Seek, Write};

use super::container::PREAMBLE_BYTES;
use super::{Header, Reader, Writer, header};
use crate::array::{Array, Region, Settled};
use crate::element::Element;
use crate::element::Real;
use crate::error::{Error, Result};
use crate::limits::check_size;
use crate::shape::Geometry;
use crate::store::{ReadBlocks, Settings, Store};

impl<T: Element, R: Read + Seek> Reader<T, R> {
    /// Loads a region of whole blocks and no more, as [`Array::copy_blocks`] would copy it from
    /// the loaded array.
    ///
    /// # Errors
    /// As for [`read`](Self::read), or if the file has another rank or the region is not whole
    /// blocks.
    pub fn read_blocks<const D: usize>(&mut self, region: impl Region<D>) -> Result<Array<T, D>> {
        self.chunks.seek(PREAMBLE_BYTES as u64)?;
        let settings = header::read_settings::<T, D>(&mut self.chunks)?;
        let whole = settings.geometry;
        let tile = whole.check_blocks(&region.ranges(whole.shape()))?;
        check_size(tile.len() as u128 * size_of::<T>() as u128, self.size_limit)?;
        let group = |number| {
            let chunk = self.directory.chunk_of(number);
            let segments = self.fetch(chunk)?;
            Ok(self.directory.group(chunk, &segments, number).to_vec())
        };
        Store::cut_out(&settings, &tile, group).map(Array::from_store)
    }
}

impl<T: Element, W: Write> Writer<T, W> {
    /// Starts a file of this shape that has the mode, fill value and rounding state of `model`.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn like<const D: usize>(sink: W, shape: [usize; D], model: &Array<T, D>) -> Result<Self> {
        let settings = Settings {
            geometry: Geometry::new(shape)?,
            ..*Settled::new(model).store().settings()
        };
        let header = Header {
            missing: settings.missing.map(Real::widen),
            ..Header::new::<T>(&shape, settings.mode)
        };
        let body = header::settings_body::<T, D>(&settings, &shape);
        Self::start(sink, &header, &body)
    }

    /// As [`write`](Self::write), for layers that are compressed already. Their blocks keep their
    /// bits, modes and exceptions.
    ///
    /// # Errors
    /// As for `write`, or if the layers have another shape than the file's.
    pub fn write_blocks<const D: usize>(&mut self, slab: &Array<T, D>) -> Result<()> {
        let (shape, whole) = (slab.shape(), self.progress.extent.shape());
        if shape[1..] != whole[1..] {
            return Err(Error::invalid(format!(
                "shape {shape:?} is not some layers of shape {whole:?}"
            )));
        }
        let region = self.progress.slab(slab.len())?;
        let (_, blocks) = self.progress.piece(&region, slab.len())?;
        let settled = Settled::new(slab);
        self.advance(blocks.end, |appender| {
            appender.adopt(blocks, |number| settled.group(number))
        })
    }
}
