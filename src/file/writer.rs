//! Writing a file without holding the array.

use std::io::Write;
use std::ops::Range;

use super::container::ChunkWriter;
use super::directory::Packer;
use super::{FORMAT, Header, header};
use crate::element::Real;
use crate::element::{Element, scalars, scalars_mut};
use crate::error::{Error, Result};
use crate::mode::Mode;
use crate::shape::{Progress, check_length};
use crate::store::{Appender, Coded, Segment, Segmenting};

/// Writes a `.zfa` file slab by slab, in memory that depends only on the slab.
///
/// The file holds the values that [`Array::from_slice`](crate::Array::from_slice) would. It is not
/// valid until [`finish`](Self::finish), so write it inside
/// [`write_atomically`](super::write_atomically). Large slabs use the current rayon pool.
pub struct Writer<T: Element, W> {
    chunks: ChunkWriter<W>,
    packer: Packer,
    appender: Appender<T::Scalar>,
    pub(super) progress: Progress,
    /// After a failed write, the sink may hold part of a chunk.
    is_broken: bool,
}

impl<T: Element, W: Write> Writer<T, W> {
    /// Starts a file of this shape, with one to four axes. The sink needs no buffer.
    ///
    /// # Errors
    /// If the shape or mode is not valid, or writing fails.
    pub fn new(sink: W, shape: &[usize], mode: Mode) -> Result<Self> {
        Self::with_header(sink, &Header::new::<T>(shape, mode))
    }

    /// Starts a file with a fill value or an original shape.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if the header is not for elements of `T`.
    pub fn with_header(sink: W, header: &Header) -> Result<Self> {
        Self::start(sink, header, &header.to_body::<T>()?)
    }

    pub(super) fn start(sink: W, header: &Header, body: &[u8]) -> Result<Self> {
        let progress = Progress::new(&header.shape)?;
        let mut chunks = ChunkWriter::new(sink, &FORMAT)?;
        header::write_body(&mut chunks, body)?;
        let all = Segmenting::new(&progress.extent, header.components);
        Ok(Self {
            packer: Packer::new(&chunks),
            chunks,
            appender: Appender::new(all, header.mode, header.missing.map(Real::narrow)),
            progress,
            is_broken: false,
        })
    }

    /// Gives the blocks that are written from now on another mode.
    ///
    /// # Errors
    /// If the mode is not valid for this rank and type.
    pub fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.appender.mode = mode.check::<T::Scalar>(self.progress.extent.rank)?;
        Ok(())
    }

    /// Compresses the next layers along the slowest axis: a multiple of four, or all that are left.
    ///
    /// # Errors
    /// If the slab has another length, or writing fails.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.write_piece(&self.progress.slab(values.len())?, values, None)
    }

    /// Compresses the next of the array's [pieces](super::pieces), which can be far smaller than
    /// four layers. `decoded`, if given, gets the values as they will read back.
    ///
    /// # Errors
    /// If `region` is not a next piece, a slice has another length, or writing fails.
    pub fn write_piece(
        &mut self,
        region: &[Range<usize>],
        values: &[T],
        decoded: Option<&mut [T]>,
    ) -> Result<()> {
        self.write_coded(region, None, values, decoded)
    }

    /// The same, with the bits of `coded` if it is given. They must be those of these values, which
    /// have one component, in the file's mode.
    #[doc(hidden)]
    pub fn write_coded(
        &mut self,
        region: &[Range<usize>],
        coded: Option<&Coded>,
        values: &[T],
        decoded: Option<&mut [T]>,
    ) -> Result<()> {
        let (tile, blocks) = self.progress.piece(region, values.len())?;
        if let Some(decoded) = &decoded {
            check_length(region, values.len(), decoded.len())?;
        }
        self.advance(blocks.end, |appender| {
            let decoded = decoded.map(scalars_mut);
            appender.append_coded(blocks, &tile, coded, scalars(values), decoded)
        })
    }

    /// Writes the segments that `append` completes by adding the blocks up to `end`.
    pub(super) fn advance(
        &mut self,
        end: usize,
        append: impl FnOnce(&mut Appender<T::Scalar>) -> Vec<Segment<T::Scalar>>,
    ) -> Result<()> {
        self.check_unbroken()?;
        self.is_broken = true;
        self.progress.blocks = end;
        let segments = append(&mut self.appender);
        for group in segments.chunks(self.appender.segmenting.components) {
            self.packer.push(&mut self.chunks, group)?;
        }
        self.is_broken = false;
        Ok(())
    }

    /// Ends and flushes the file, and returns the sink.
    ///
    /// # Errors
    /// If layers are missing, or writing fails.
    pub fn finish(mut self) -> Result<W> {
        self.check_unbroken()?;
        self.progress.finish()?;
        let directory = self.packer.finish(&mut self.chunks)?;
        directory.write(&mut self.chunks)?;
        self.chunks.finish()
    }

    fn check_unbroken(&self) -> Result<()> {
        match self.is_broken {
            true => Err(Error::invalid("the file cannot go on after a failed write")),
            false => Ok(()),
        }
    }
}
