//! Compressed blocks, and the exceptions that they cannot hold.
//!
//! Blocks are kept in raster order, in *segments* of a few thousand values. A segment has an
//! allocation, an index and a set of exceptions of its own, so rewriting a block costs at most one
//! segment's worth of copying, and growing or compacting never copies the array.

mod access;
mod appender;
mod bulk;
mod coded;
mod coding;
mod draft;
mod encode;
mod exceptions;
mod gate;
mod index;
mod inpaint;
mod layout;
mod listed;
mod numbering;
mod palette;
mod precoded;
pub mod record;
mod resize;
mod runaway;
mod scattered;
mod segment;
mod segmenting;
#[cfg(feature = "serde")]
mod serde;
mod settings;
mod shared;
mod singles;
mod stored;
#[cfg(test)]
mod tests;
mod transplant;
mod trial;
mod tuning;
mod zfp_bits;

use crate::element::{Element, components};
use crate::shape::Tile;

pub use access::{BULK_ADVANTAGE, ReadBlocks, WriteBlocks};
pub use appender::Appender;
pub use bulk::{TASK_LEN, is_worth_threads};
pub use coded::{Assembler, BlockCoder, Coded, scatter};
pub use coding::Purpose;
pub use gate::{Behind, Gate};
pub use listed::ListBuffers;
pub use segment::{Segment, segment_blocks};
pub use segmenting::Segmenting;
pub use settings::Settings;
pub use shared::SharedStore;
pub use singles::write_singles;
pub use stored::{Patch, Stored};
pub use trial::BlockError;

#[derive(Clone)]
pub struct Store<T: Element, const D: usize> {
    settings: Settings<T::Scalar, D>,
    /// The segments of all components with one number lie side by side.
    segments: Vec<Segment<T::Scalar>>,
}

/// The heap bytes that a store holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoreMemory {
    /// The blocks' bits.
    pub payload: usize,
    /// Where each block starts and how it is coded.
    pub index: usize,
    pub exceptions: usize,
    /// Allocated but unused.
    pub slack: usize,
}

impl StoreMemory {
    pub fn total(&self) -> usize {
        self.payload + self.index + self.exceptions + self.slack
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    pub fn memory(&self) -> StoreMemory {
        let unused = self.segments.capacity() - self.segments.len();
        let mut memory = StoreMemory {
            slack: unused * size_of::<Segment<T::Scalar>>(),
            ..StoreMemory::default()
        };
        for segment in &self.segments {
            segment.count_memory(&mut memory);
        }
        memory
    }

    /// Gives back the room that growing or shrinking left in the list of segments.
    pub fn shrink_to_fit(&mut self) {
        self.segments.shrink_to_fit();
    }

    /// The segments with this number, one for each component.
    pub fn group(&self, number: usize) -> &[Segment<T::Scalar>] {
        &self.segments[number * components::<T>()..][..components::<T>()]
    }
}

impl<T: Element, const D: usize> ReadBlocks<T, D> for Store<T, D> {
    #[inline(always)]
    fn settings(&self) -> &Settings<T::Scalar, D> {
        &self.settings
    }

    #[inline(always)]
    fn with_segments(&self, number: usize, mut read: impl FnMut(&[Segment<T::Scalar>])) {
        read(self.group(number));
    }
}

impl<T: Element, const D: usize> WriteBlocks<T, D> for Store<T, D> {
    fn settings_mut(&mut self) -> &mut Settings<T::Scalar, D> {
        &mut self.settings
    }

    #[inline(always)]
    fn with_segments_mut(
        &mut self,
        number: usize,
        mut write: impl FnMut(&mut [Segment<T::Scalar>]),
    ) {
        write(&mut self.segments[number * components::<T>()..][..components::<T>()]);
    }

    fn share(&mut self, tile: &Tile<D>) -> SharedStore<'_, T, D> {
        SharedStore::new(self.settings.fork(), &mut self.segments, tile)
    }
}
