//! The geometry of a box of values, and the walk over its blocks.

use std::ops::Range;

use super::row_offset;
use crate::simd::prefetch;

/// A row-major box of values in memory, of rank 1 to 4, whose blocks are numbered in raster order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    rank: usize,
    /// Fastest axis first; unused axes have length 1.
    lengths: [usize; 4],
    strides: [isize; 4],
    /// Where the first value is. Negative strides lead back from it.
    origin: usize,
}

impl Region {
    /// A box with no gaps.
    ///
    /// # Panics
    /// If the rank is not 1 to 4.
    #[inline]
    pub fn contiguous(shape: &[usize]) -> Self {
        let mut region = Self::unplaced(shape, shape.len());
        let mut stride = 1usize;
        for axis in 0..shape.len() {
            region.strides[axis] = stride.try_into().unwrap_or(isize::MAX);
            stride = stride.saturating_mul(region.lengths[axis]);
        }
        region
    }

    /// A box whose axes have the given strides, counted in scalars.
    ///
    /// # Panics
    /// If the rank is not 1 to 4, or there is not one stride for each axis.
    #[inline]
    pub fn strided(shape: &[usize], strides: &[usize]) -> Self {
        let mut region = Self::unplaced(shape, strides.len());
        for (own, &stride) in region.strides.iter_mut().zip(strides.iter().rev()) {
            *own = stride.try_into().unwrap_or(isize::MAX);
        }
        region
    }

    /// Like [`strided`](Self::strided), but an axis may run backwards. The value at the lowest
    /// address is then the first of the slice.
    pub fn signed(shape: &[usize], strides: &[isize]) -> Self {
        let mut region = Self::unplaced(shape, strides.len());
        for (axis, &stride) in strides.iter().rev().enumerate() {
            region.strides[axis] = stride;
            let back = stride
                .min(0)
                .unsigned_abs()
                .saturating_mul(region.lengths[axis].saturating_sub(1));
            region.origin = region.origin.saturating_add(back);
        }
        region
    }

    #[inline]
    fn unplaced(shape: &[usize], strides: usize) -> Self {
        let rank = shape.len();
        assert!(
            (1..=4).contains(&rank) && strides == rank,
            "a region has 1 to 4 axes"
        );
        let mut lengths = [1; 4];
        for (own, &length) in lengths.iter_mut().zip(shape.iter().rev()) {
            *own = length;
        }
        Self {
            rank,
            lengths,
            strides: [0; 4],
            origin: 0,
        }
    }

    /// The number of blocks, partial ones included.
    #[inline]
    pub fn blocks(&self) -> usize {
        self.lengths.iter().fold(1, |blocks, length| {
            blocks.saturating_mul(length.div_ceil(4))
        })
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.rank
    }

    /// The number of scalars from the lowest address to the highest.
    #[inline]
    pub fn span(&self) -> usize {
        if self.lengths.contains(&0) {
            return 0;
        }
        (0..4).fold(1, |span, axis| span.saturating_add(self.reach(axis)))
    }

    /// Whether each axis steps over all those with shorter strides, so that no values overlap.
    #[inline]
    pub fn is_nested(&self) -> bool {
        let order = |axis: usize| (self.strides[axis].unsigned_abs(), axis);
        (0..self.rank)
            .filter(|&axis| self.lengths[axis] > 1)
            .all(|axis| {
                let inner = (0..self.rank).filter(|&other| order(other) < order(axis));
                inner.fold(0, |reach: usize, other| {
                    reach.saturating_add(self.reach(other))
                }) < order(axis).0
            })
    }

    #[inline]
    fn reach(&self, axis: usize) -> usize {
        self.strides[axis]
            .unsigned_abs()
            .saturating_mul(self.lengths[axis].saturating_sub(1))
    }

    /// For each value of a block that exists: its position among the block's 4^d, its row-major
    /// index, and its place in memory.
    pub fn values_of(&self, block: usize) -> impl Iterator<Item = (usize, Vec<usize>, usize)> {
        let corner = Cursor::new(self, block).corner;
        (0..1 << (2 * self.rank)).filter_map(move |position: usize| {
            let index = (0..self.rank).map(|axis| corner[axis] + (position >> (2 * axis)) % 4);
            index
                .clone()
                .zip(self.lengths)
                .all(|(index, length)| index < length)
                .then(|| {
                    let offset: isize = index
                        .clone()
                        .zip(self.strides)
                        .map(|(index, stride)| index as isize * stride)
                        .sum();
                    (
                        position,
                        index.rev().collect(),
                        self.origin.wrapping_add_signed(offset),
                    )
                })
        })
    }

    /// Whether [`Cursor::prefetch`] gains: the values are unlikely to be in a core's cache.
    #[inline(always)]
    pub(super) fn is_far<W, const B: usize>(&self) -> bool {
        B >= 64 && self.step() == 1 && self.span() > (4 << 20) / size_of::<W>()
    }

    #[inline(always)]
    pub(super) fn step(&self) -> isize {
        self.strides[0]
    }

    #[inline(always)]
    pub(super) fn row_strides(&self) -> [isize; 3] {
        [self.strides[1], self.strides[2], self.strides[3]]
    }
}

/// The part of `blocks` that `part` picks out, counting from their start.
#[inline]
pub(super) fn subrange(blocks: &Range<usize>, part: Range<usize>) -> Range<usize> {
    assert!(
        part.start <= part.end && part.end <= blocks.len(),
        "blocks out of range"
    );
    blocks.start + part.start..blocks.start + part.end
}

/// Blocks that are neighbours along the fastest axis.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub blocks: usize,
    /// Where the first value is.
    pub offset: usize,
    /// The values that exist along each axis, fastest first.
    pub extent: [usize; 4],
}

impl Run {
    /// Whether the run is `blocks` whole blocks of `B` values.
    #[inline(always)]
    pub fn is_whole<const B: usize>(&self, blocks: usize) -> bool {
        self.extent.iter().product::<usize>() == blocks * B
    }

    /// Whether the run's blocks of `B` values are cut short along no axis but the fastest.
    #[inline(always)]
    pub fn has_every_row<const B: usize>(&self) -> bool {
        self.extent[1..].iter().product::<usize>() == B / 4
    }

    /// The row that exists and that padding copies into `row`.
    #[inline(always)]
    pub fn source_row(&self, row: usize) -> usize {
        let source = |axis: usize, index: usize| padding_source(self.extent[axis], index % 4);
        source(1, row) + 4 * source(2, row / 4) + 16 * source(3, row / 16)
    }
}

/// A position among a region's blocks.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    region: &'a Region,
    /// The index of the block's first value along each axis.
    corner: [usize; 4],
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(region: &'a Region, mut block: usize) -> Self {
        let mut corner = [0; 4];
        for (corner, length) in corner.iter_mut().zip(region.lengths) {
            if block > 0 {
                *corner = block % length.div_ceil(4).max(1) * 4;
                block /= length.div_ceil(4).max(1);
            }
        }
        Self { region, corner }
    }

    /// Asks for the values of the next `count` blocks of `B`. Their many short rows, each in a page
    /// of its own, defeat the hardware's prefetcher.
    #[inline(always)]
    pub fn prefetch<W, const B: usize>(&self, values: *const W, mut count: usize) {
        let (mut ahead, strides) = (self.clone(), self.region.row_strides());
        while count > 0 {
            let run = ahead.next_run(count);
            for row in 0..B / 4 {
                let start = values
                    .wrapping_add(run.offset)
                    .wrapping_offset(row_offset(strides, row));
                for byte in (0..run.extent[0] * size_of::<W>()).step_by(64) {
                    prefetch(start.cast::<u8>().wrapping_add(byte));
                }
            }
            count -= run.blocks;
        }
    }

    /// Moves past at most `limit` blocks, stopping at the end of a row.
    #[inline(always)]
    pub fn next_run(&mut self, limit: usize) -> Run {
        let Region {
            lengths, strides, ..
        } = self.region;
        let mut run = Run {
            blocks: 0,
            offset: self.region.origin,
            extent: [0; 4],
        };
        for axis in 0..4 {
            let most = if axis == 0 { 4 * limit } else { 4 };
            run.offset = run
                .offset
                .wrapping_add_signed(self.corner[axis] as isize * strides[axis]);
            run.extent[axis] = (lengths[axis] - self.corner[axis]).min(most);
        }
        run.blocks = run.extent[0].div_ceil(4);
        let mut advance = 4 * run.blocks;
        for (corner, length) in self.corner.iter_mut().zip(lengths) {
            *corner += advance;
            if *corner < *length {
                break;
            }
            (*corner, advance) = (0, 4);
        }
        run
    }
}

/// Which of `extent` values zfp repeats at `index` to fill a row of four.
#[inline(always)]
pub fn padding_source(extent: usize, index: usize) -> usize {
    match index {
        _ if index < extent => index,
        2 => extent - 1,
        _ => 0,
    }
}

/// Pads a block of 4^d values as zfp does. Its valid part has the row-major shape `extent`.
///
/// # Panics
/// If the block's length is not 4^d, or a length in `extent` is not 1 to 4.
pub fn pad_block<T: Copy>(block: &mut [T], extent: &[usize]) {
    assert_eq!(
        block.len(),
        1 << (2 * extent.len()),
        "a block has 4^d values"
    );
    for (axis, &length) in extent.iter().rev().enumerate() {
        assert!(
            (1..=4).contains(&length),
            "a block has 1 to 4 values along each axis"
        );
        if length < 4 {
            let stride = 1 << (2 * axis);
            for position in 0..block.len() {
                let index = position / stride % 4;
                block[position] =
                    block[position - (index - padding_source(length, index)) * stride];
            }
        }
    }
}
