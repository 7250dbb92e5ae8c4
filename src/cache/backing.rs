//! The compressed blocks behind a cache: a whole store, or one view's box of it.

use std::array::from_fn;
use std::ops::Range;

use bitvec::slice::BitSlice;

use super::batch::Slots;
use super::layout::{line_len, line_width};
use crate::element::Element;
use crate::mode::Mode;
use crate::shape::{Geometry, Tile};
use crate::store::{ReadBlocks, SharedStore, Store, WriteBlocks, write_singles};
use crate::window::Source;

/// Indices and lines count from the box's own corner, so a part's cache and window hold, and
/// decode, nothing but its own blocks.
pub(crate) enum Backing<'a, T: Element, const D: usize> {
    Whole(Store<T, D>),
    /// Boxed, so that hundreds of small arrays do not each pay for its size.
    Part(Box<Part<'a, T, D>>),
}

pub(crate) struct Part<'a, T: Element, const D: usize> {
    store: SharedStore<'a, T, D>,
    origin: [usize; D],
    geometry: Geometry<D>,
}

impl<T: Element, const D: usize> Part<'_, T, D> {
    /// Cuts this part's `blocks` into runs that are consecutive in the store too. Each comes as
    /// the store's number for slot 0 and the run's slots, where block `first` is in slot 0.
    fn runs(
        &self,
        first: usize,
        blocks: Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> + use<T, D> {
        let (whole, part, origin) = (*self.store.geometry(), self.geometry, self.origin);
        let tile = Tile::new(origin, part.shape());
        let run_len = whole.block_runs(&tile).next().map_or(1, |run| run.len());
        (blocks.start / run_len..blocks.end.div_ceil(run_len)).map(move |run| {
            let start = blocks.start.max(run * run_len);
            let end = blocks.end.min((run + 1) * run_len);
            let corner = part.block_origin(start);
            let in_store = whole.block_of(from_fn(|axis| origin[axis] + corner[axis]));
            (in_store - (start - first), start - first..end - first)
        })
    }
}

impl<'a, T: Element, const D: usize> Backing<'a, T, D> {
    const WIDTH: usize = line_width::<T, D>();

    #[inline]
    pub fn geometry(&self) -> &Geometry<D> {
        match self {
            Self::Whole(store) => store.geometry(),
            Self::Part(part) => &part.geometry,
        }
    }

    pub fn mode(&self) -> Mode {
        match self {
            Self::Whole(store) => store.mode(),
            Self::Part(part) => part.store.mode(),
        }
    }

    /// The array's index of this box's first element.
    pub fn origin(&self) -> [usize; D] {
        match self {
            Self::Whole(_) => [0; D],
            Self::Part(part) => part.origin,
        }
    }

    /// Lends the blocks around `tile`.
    pub fn lend(&mut self, tile: &Tile<D>) -> Backing<'_, T, D> {
        let blocks = self.blocks_around(tile);
        let store = match self {
            Self::Whole(store) => store.share(&blocks),
            Self::Part(part) => part.store.share(&blocks),
        };
        Backing::part(store, &blocks)
    }

    /// A second handle on the blocks around `tile`, which this part must no longer use.
    pub fn split_off(&mut self, tile: &Tile<D>) -> Self {
        let blocks = self.blocks_around(tile);
        match self {
            Self::Whole(_) => unreachable!("only views split"),
            Self::Part(part) => Self::part(part.store.fork(), &blocks),
        }
    }

    pub(super) fn part(store: SharedStore<'a, T, D>, blocks: &Tile<D>) -> Self {
        Self::Part(Box::new(Part {
            store,
            origin: blocks.origin,
            geometry: Geometry::new(blocks.shape).expect("a part is no larger than its array"),
        }))
    }

    /// The box of whole blocks around `tile`, in the array's indices.
    fn blocks_around(&self, tile: &Tile<D>) -> Tile<D> {
        if tile.is_empty() {
            return Tile::new(self.in_array(tile).origin.map(|at| at & !3), [0; D]);
        }
        self.in_array(&self.geometry().blocks_around(tile))
    }

    fn in_array(&self, tile: &Tile<D>) -> Tile<D> {
        let origin = self.origin();
        Tile {
            origin: from_fn(|axis| origin[axis] + tile.origin[axis]),
            ..*tile
        }
    }

    /// Decodes `slots`, counted from the start of `line`, as far as there are blocks.
    #[inline]
    pub fn decode_slots(&self, line: usize, slots: Range<usize>, out: &mut [T]) {
        let first = line * Self::WIDTH;
        let end = slots.end.min(self.geometry().block_count() - first);
        match self {
            Self::Whole(store) => store.decode_lines(first, slots.start..end, Self::WIDTH, out),
            Self::Part(part) => {
                for (first, slots) in part.runs(first, first + slots.start..first + end) {
                    part.store.decode_lines(first, slots, Self::WIDTH, out);
                }
            }
        }
    }

    /// Encodes the `dirty` slots of some lines, which start with block `first`.
    pub fn write_back(&mut self, first: usize, values: &mut [T], dirty: &BitSlice) {
        let end = self.geometry().block_count().min(first + dirty.len());
        match self {
            // Foreign code with a wrong index may have marked a slot beyond the last block.
            Self::Whole(store) => {
                store.write_back(first, Self::WIDTH, values, &dirty[..end - first]);
            }
            Self::Part(part) => {
                for (first, slots) in part.runs(first, first..end) {
                    if dirty[slots.clone()].any() {
                        let mut own = Slots::ZERO;
                        own[slots.clone()].copy_from_bitslice(&dirty[slots.clone()]);
                        (part.store).write_back(first, Self::WIDTH, values, &own[..slots.end]);
                    }
                }
            }
        }
    }

    /// Decodes into `4^D` elements. A part must cover its whole store.
    #[inline]
    pub fn decode_block(&self, block: usize, out: &mut [T]) {
        match self {
            Self::Whole(store) => store.decode_block(block, out),
            Self::Part(part) => part.store.decode_block(block, out),
        }
    }

    /// Encodes blocks that [`decode_block`](Self::decode_block) laid end to end.
    pub fn write_blocks(&mut self, blocks: &[usize], values: &mut [T]) {
        match self {
            Self::Whole(store) => write_singles(store, blocks, values),
            Self::Part(part) => write_singles(&mut part.store, blocks, values),
        }
    }

    pub fn read_tile(&self, tile: &Tile<D>, out: &mut [T]) {
        match self {
            Self::Whole(store) => store.read_tile(tile, out),
            Self::Part(part) => part.store.read_tile(&self.in_array(tile), out),
        }
    }

    pub fn write_tile(&mut self, tile: &Tile<D>, values: &[T]) {
        let tile = self.in_array(tile);
        match self {
            Self::Whole(store) => store.write_tile(&tile, values),
            Self::Part(part) => part.store.write_tile(&tile, values),
        }
    }
}

impl<T: Element, const D: usize> Source<T> for Backing<'_, T, D> {
    const LINE_LEN: usize = line_len::<T, D>();

    fn line_count(&self) -> usize {
        self.geometry().block_count().div_ceil(Self::WIDTH)
    }

    fn decode(&self, lines: Range<usize>, out: &mut [T]) {
        self.decode_slots(lines.start, 0..lines.len() * Self::WIDTH, out);
    }
}
