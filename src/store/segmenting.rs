//! Finding and decoding the segments of an array that is in a file, and has no store.

use std::ops::Range;

use super::bulk::unload_run;
use super::layout::Layout;
use super::segment::{Segment, segment_blocks};
use super::{Settings, Store};
use crate::element::{Element, Float, components};
use crate::shape::{Extent, Tile};

/// How the blocks of an array are shared among segments.
#[derive(Clone, Copy, Debug)]
pub struct Segmenting {
    pub rank: usize,
    pub blocks: usize,
    pub components: usize,
}

impl Segmenting {
    pub fn new(extent: &Extent, components: usize) -> Self {
        Self {
            rank: extent.rank,
            blocks: extent.geometry.block_count(),
            components,
        }
    }

    /// The segments of each component.
    pub fn count(&self) -> usize {
        self.blocks.div_ceil(segment_blocks(self.rank))
    }

    pub fn blocks_in(&self, number: usize) -> usize {
        (self.blocks - number * segment_blocks(self.rank)).min(segment_blocks(self.rank))
    }

    /// The number of a block's segment, and its place there.
    pub fn locate(&self, block: usize) -> (usize, usize) {
        let size = segment_blocks(self.rank);
        (block / size, block % size)
    }

    pub(super) fn layout(&self, tile: &Tile<4>) -> Layout {
        Layout::of_tile(tile, self.components).with_rank(self.rank)
    }

    /// Decodes consecutive blocks into a box, from its block `first_slot` on. `group` gives the
    /// segments with some number, one for each component.
    pub fn decode<'a, S: Float>(
        &self,
        group: &(impl Fn(usize) -> &'a [Segment<S>] + Sync),
        blocks: Range<usize>,
        first_slot: usize,
        tile: &Tile<4>,
        out: &mut [S],
    ) {
        unload_run(group, blocks, first_slot, &self.layout(tile), out);
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    pub fn segmenting(settings: &Settings<T::Scalar, D>) -> Segmenting {
        Segmenting {
            rank: D,
            blocks: settings.geometry.block_count(),
            components: components::<T>(),
        }
    }
}
