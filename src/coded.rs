//! Arrays to and from blocks that are coded somewhere else. This is what `zfarray-gpu` needs, and
//! not a stable interface.
//!
//! Blocks travel in [pieces](crate::file::pieces). Where a call takes a piece's values beside its
//! [`Coded`] blocks, it reads only those of the flawed blocks.

use std::ops::Range;

use crate::array::{Array, Settled};
use crate::element::Float;
use crate::error::Result;
use crate::limits::zeroed;
use crate::mode::Mode;
use crate::shape::{Extent, Progress};
use crate::store::{Assembler, ReadBlocks, Settings, scatter};

pub use crate::store::{BlockCoder, Coded, Patch, Stored};

/// Builds the array that [`Array::from_slice`] would.
pub struct Builder<S, const D: usize> {
    assembler: Assembler<S, D>,
    progress: Progress,
}

impl<S: Float, const D: usize> Builder<S, D> {
    /// Starts an array.
    ///
    /// # Errors
    /// As for [`Array::zeros`].
    pub fn new(shape: [usize; D], mode: Mode) -> Result<Self> {
        Ok(Self {
            assembler: Assembler::new(Settings::new(shape, mode)?)?,
            progress: Progress::new(&shape)?,
        })
    }

    /// Adds the next piece.
    ///
    /// # Errors
    /// If it is not the next.
    pub fn push(&mut self, piece: &[Range<usize>], coded: &Coded, values: &[S]) -> Result<()> {
        let len = piece.iter().map(Range::len).product();
        let (tile, blocks) = self.progress.piece(piece, len)?;
        self.progress.blocks = blocks.end;
        self.assembler.push(blocks, &tile, coded, values);
        Ok(())
    }

    /// The same, given only the `cells` of the flawed blocks, padded.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    pub fn push_cells(&mut self, piece: &[Range<usize>], coded: &Coded, cells: &[S]) -> Result<()> {
        let tile = self.progress.extent.tile(piece)?;
        // Pages that no flawed block touches are never mapped.
        let mut values = zeroed(if cells.is_empty() { 0 } else { tile.len() })?;
        scatter(&tile, D, &coded.flawed, cells, &mut values);
        self.push(piece, coded, &values)
    }

    /// The array.
    ///
    /// # Errors
    /// If pieces are missing.
    pub fn finish(self) -> Result<Array<S, D>> {
        self.progress.finish()?;
        Ok(Array::from_store(self.assembler.finish()))
    }
}

/// The blocks of an array, as they would be after a flush.
pub struct Pieces<'a, S: Float, const D: usize> {
    settled: Settled<'a, S, D>,
    extent: Extent,
}

impl<'a, S: Float, const D: usize> Pieces<'a, S, D> {
    /// Borrows the blocks.
    ///
    /// # Errors
    /// If the shape is too large.
    pub fn new(array: &'a Array<S, D>) -> Result<Self> {
        Ok(Self {
            extent: Extent::new(&array.shape())?,
            settled: Settled::new(array),
        })
    }

    /// Those of one piece.
    ///
    /// # Errors
    /// If it is not within the array, or the array's mode has no [`BlockCoder`].
    pub fn get(&self, piece: &[Range<usize>]) -> Result<Stored<S>> {
        let blocks = self.extent.blocks(&self.extent.tile(piece)?);
        let segment = |number| &self.settled.group(number)[0];
        Stored::collect(self.settled.store().mode(), D, blocks, segment)
    }
}
