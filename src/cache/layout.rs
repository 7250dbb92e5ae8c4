//! From an index to its place among the lines.
//!
//! Think of all blocks laid side by side, in raster order, as one long strip that is 4 cells thick
//! along every axis but the last. A line is a fixed length of that strip. It runs on from one row
//! of blocks into the next, so short rows waste nothing, and finding a place takes no division.

use std::array::from_fn;

use crate::element::Element;
use crate::shape::{Geometry, Tile, block_len};
use crate::window::Place;

/// The blocks in a line: enough to fill the codec's lanes and to amortise a miss, and few enough
/// for one `u64` of dirty bits.
pub(super) const fn line_width<T: Element, const D: usize>() -> usize {
    match D {
        1 => 64,
        2 => 32,
        _ => 64 / size_of::<T::Scalar>(),
    }
}

/// The elements in a line.
pub(super) const fn line_len<T: Element, const D: usize>() -> usize {
    line_width::<T, D>() * block_len(D)
}

/// The mask of `count` slots from `first`, where `count` is 1 to 64.
#[inline]
pub(super) fn slot_mask(first: usize, count: usize) -> u64 {
    u64::MAX >> (64 - count) << first
}

#[derive(Clone, Copy)]
pub(super) struct Layout<const D: usize> {
    pub shape: [usize; D],
    /// How far along the strip one block's step on each axis leads. The last is not used.
    pub steps: [usize; D],
}

/// Blocks that are neighbours both in the array and in one line.
pub(super) struct Stretch<const D: usize> {
    /// Their first element.
    pub place: Place,
    pub slots: u64,
    /// Their box in the array, with the line's strides.
    pub tile: Tile<D>,
}

impl<const D: usize> Layout<D> {
    pub fn new(geometry: &Geometry<D>) -> Self {
        let blocks = geometry.block_shape();
        Self {
            shape: geometry.shape(),
            steps: from_fn(|axis| 4 * blocks[axis + 1..].iter().product::<usize>()),
        }
    }

    #[inline(always)]
    pub fn contains(&self, index: [usize; D]) -> bool {
        (0..D).all(|axis| index[axis] < self.shape[axis])
    }

    #[inline(always)]
    pub fn place<T: Element>(&self, index: [usize; D]) -> Place {
        let row_len = const { 4 * line_width::<T, D>() };
        let (mut along, mut row) = (0, 0);
        for (position, step) in index.iter().zip(&self.steps).take(D - 1) {
            along += (position >> 2) * step;
            row = row << 2 | position & 3;
        }
        along += index[D - 1];
        Place {
            line: along / row_len,
            slot: along % row_len / 4,
            offset: (row * row_len) | (along % row_len),
        }
    }

    /// Calls `visit` with each stretch of the blocks that `tile` touches.
    pub fn for_each_stretch<T: Element>(&self, tile: &Tile<D>, mut visit: impl FnMut(Stretch<D>)) {
        let width = line_width::<T, D>();
        let line = Tile::new([0; D], from_fn(|a| if a == D - 1 { 4 * width } else { 4 }));
        let end: [usize; D] = from_fn(|axis| tile.end()[axis].min(self.shape[axis]));
        if (0..D).any(|axis| end[axis] <= tile.origin[axis]) {
            return;
        }
        let blocks = Tile::between(tile.origin.map(|at| at / 4), end.map(|at| at.div_ceil(4)));
        for row in blocks.rows() {
            let mut origin = row.map(|block| 4 * block);
            while origin[D - 1] < end[D - 1] {
                let place = self.place::<T>(origin);
                let count = (width - place.slot).min((end[D - 1] - origin[D - 1]).div_ceil(4));
                let mut shape = [4; D];
                shape[D - 1] = 4 * count;
                visit(Stretch {
                    place,
                    slots: slot_mask(place.slot, count),
                    tile: Tile {
                        origin,
                        shape: from_fn(|axis| shape[axis].min(self.shape[axis] - origin[axis])),
                        strides: line.strides,
                    },
                });
                origin[D - 1] += 4 * count;
            }
        }
    }
}
