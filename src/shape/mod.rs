//! Block geometry. Shapes and indices are row-major, and blocks are numbered in raster order.

mod pieces;
mod place;
mod tile;

use std::array::from_fn;
use std::ops::Range;

use crate::error::{Error, Result};

pub use pieces::{Extent, Progress, check_length};
pub use place::Place;
pub use tile::{Tile, copy_overlap};

/// The most cells in an array, once each axis is rounded up to whole blocks. It keeps every count
/// of bits or bytes far from overflow.
const MAX_CELLS: usize = 1 << if usize::BITS >= 64 { 48 } else { 27 };

/// The number of values in a block.
pub const fn block_len(rank: usize) -> usize {
    1 << (2 * rank)
}

/// A checked shape and its division into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry<const D: usize> {
    shape: [usize; D],
}

impl<const D: usize> Geometry<D> {
    pub fn new(shape: [usize; D]) -> Result<Self> {
        const { assert!(D >= 1 && D <= 4, "arrays have one to four axes") };
        // An empty axis counts as one block, so that strides cannot overflow either.
        let cells = shape.iter().try_fold(1_usize, |cells, &length| {
            cells.checked_mul(length.max(1).checked_next_multiple_of(4)?)
        });
        match cells {
            Some(cells) if cells <= MAX_CELLS => Ok(Self { shape }),
            _ => Err(Error::invalid(format!(
                "shape {shape:?} is too large: an array holds at most 2^{} elements, with each \
                 axis rounded up to a multiple of 4",
                MAX_CELLS.ilog2()
            ))),
        }
    }

    #[inline(always)]
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of blocks along each axis.
    #[inline(always)]
    pub fn block_shape(&self) -> [usize; D] {
        from_fn(|axis| (self.shape[axis] + 3) >> 2)
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_shape().iter().product()
    }

    #[inline(always)]
    pub fn contains(&self, index: [usize; D]) -> bool {
        (0..D).all(|axis| index[axis] < self.shape[axis])
    }

    #[inline(always)]
    pub fn block_of(&self, index: [usize; D]) -> usize {
        flatten(self.block_shape(), from_fn(|axis| index[axis] >> 2))
    }

    /// The index of a block's first element.
    #[inline]
    pub fn block_origin(&self, block: usize) -> [usize; D] {
        unflatten(self.block_shape(), block).map(|position| position * 4)
    }

    /// The shape of the part of a block that lies inside the array.
    #[inline]
    pub fn block_extent(&self, block: usize) -> [usize; D] {
        let origin = self.block_origin(block);
        from_fn(|axis| (self.shape[axis] - origin[axis]).min(4))
    }

    #[inline(always)]
    pub fn flatten(&self, index: [usize; D]) -> usize {
        flatten(self.shape, index)
    }

    #[inline]
    pub fn unflatten(&self, flat: usize) -> [usize; D] {
        unflatten(self.shape, flat)
    }

    /// The whole array, as it lies in a plain slice.
    pub fn tile(&self) -> Tile<D> {
        Tile::new([0; D], self.shape)
    }

    pub fn check_region(&self, region: &[Range<usize>; D]) -> Result<Tile<D>> {
        let fits = |(range, &length): (&Range<usize>, &usize)| {
            range.start <= range.end && range.end <= length
        };
        if !region.iter().zip(&self.shape).all(fits) {
            return Err(Error::invalid(format!(
                "region {region:?} does not lie within an array of shape {:?}",
                self.shape
            )));
        }
        Ok(Tile::between(
            from_fn(|axis| region[axis].start),
            from_fn(|axis| region[axis].end),
        ))
    }

    /// The smallest box of whole blocks around `tile`. A block cut off by the array's edge is whole.
    pub fn blocks_around(&self, tile: &Tile<D>) -> Tile<D> {
        if tile.is_empty() {
            return Tile::new([0; D], [0; D]);
        }
        let end = tile.end();
        Tile::between(
            tile.origin.map(|start| start & !3),
            from_fn(|axis| end[axis].next_multiple_of(4).min(self.shape[axis])),
        )
    }

    /// The largest box of whole blocks inside `tile`, which may be empty.
    pub fn blocks_within(&self, tile: &Tile<D>) -> Tile<D> {
        let end = tile.end();
        Tile::between(
            tile.origin.map(|start| start.next_multiple_of(4)),
            from_fn(|axis| match end[axis] {
                end if end == self.shape[axis] => end,
                end => end & !3,
            }),
        )
    }

    /// Whether `tile` consists of whole blocks.
    pub fn is_aligned(&self, tile: &Tile<D>) -> bool {
        self.blocks_within(tile).shape == tile.shape
    }

    /// The stretches of consecutive block numbers that make up a box of whole blocks, in order.
    pub fn block_runs(&self, tile: &Tile<D>) -> impl Iterator<Item = Range<usize>> + use<D> {
        let (geometry, origin) = (*self, tile.origin);
        let mut starts = tile.shape.map(|length| length.div_ceil(4));
        let mut length = 1;
        for axis in (0..D).rev() {
            length *= starts[axis];
            starts[axis] = starts[axis].min(1);
            if tile.shape[axis] != self.shape[axis] {
                break;
            }
        }
        indices(starts).map(move |block| {
            let first = geometry.block_of(from_fn(|axis| origin[axis] + 4 * block[axis]));
            first..first + length
        })
    }
}

#[inline(always)]
pub fn flatten<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    (1..D).fold(index[0], |flat, axis| flat * shape[axis] + index[axis])
}

#[inline]
pub fn unflatten<const D: usize>(shape: [usize; D], mut flat: usize) -> [usize; D] {
    let mut index = [0; D];
    for axis in (1..D).rev() {
        index[axis] = flat % shape[axis];
        flat /= shape[axis];
    }
    index[0] = flat;
    index
}

/// Every index of `shape`, in row-major order.
#[inline]
pub fn indices<const D: usize>(shape: [usize; D]) -> impl ExactSizeIterator<Item = [usize; D]> {
    let mut next = [0; D];
    (0..shape.iter().product()).map(move |_: usize| advance(&mut next, shape))
}

/// Takes the cells that are left in the row of `next`, at most `most`, and returns the first's index
/// and their number. `next` moves past them in row-major order.
#[inline(always)]
pub fn take_run<const D: usize>(
    next: &mut [usize; D],
    shape: [usize; D],
    most: usize,
) -> ([usize; D], usize) {
    let (first, length) = (*next, most.min(shape[D - 1] - next[D - 1]));
    next[D - 1] += length - 1;
    advance(next, shape);
    (first, length)
}

/// Returns `index`, and moves it on in row-major order.
#[inline(always)]
pub fn advance<const D: usize>(index: &mut [usize; D], shape: [usize; D]) -> [usize; D] {
    let current = *index;
    for axis in (0..D).rev() {
        index[axis] += 1;
        if axis == 0 || index[axis] < shape[axis] {
            break;
        }
        index[axis] = 0;
    }
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_past_the_limit_are_refused_even_when_empty() {
        assert!(Geometry::new([0, 7]).is_ok());
        for shape in [[usize::MAX, 1], [1 << 30, 1 << 30], [0, usize::MAX]] {
            let message = Geometry::new(shape).unwrap_err().to_string();
            assert!(message.contains("too large"), "{message}");
        }
    }

    #[test]
    fn runs_merge_across_whole_rows() {
        let geometry = Geometry::new([9, 10, 11]).unwrap();
        let runs = |tile| geometry.block_runs(&tile).collect::<Vec<_>>();
        assert_eq!(runs(Tile::new([0, 4, 0], [8, 6, 11])), [3..9, 12..18]);
        assert_eq!(runs(Tile::new([8, 0, 4], [1, 8, 4])), [19..20, 22..23]);
        assert_eq!(runs(geometry.tile()).len(), 1);
    }
}
