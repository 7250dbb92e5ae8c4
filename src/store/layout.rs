//! Where the blocks of one component lie in a buffer of scalars.

use std::ops::Range;

use zfarray_codec::{Blocks, BlocksMut, Region, pad_block};

use crate::element::Float;
use crate::shape::{Tile, block_len, unflatten};

/// The most values in a block.
pub const MAX_BLOCK_LEN: usize = block_len(4);

/// A strided box of scalars, cut into blocks. Ranks below 4 get leading axes of length 1.
#[derive(Clone, Copy)]
pub struct Layout {
    rank: usize,
    shape: [usize; 4],
    strides: [usize; 4],
}

impl Layout {
    /// One component of a tile whose elements have `components` scalars.
    #[inline]
    pub fn of_tile<const D: usize>(tile: &Tile<D>, components: usize) -> Self {
        let (mut shape, mut strides) = ([1; 4], [0; 4]);
        for axis in 0..D {
            shape[4 - D + axis] = tile.shape[axis];
            strides[4 - D + axis] = tile.strides[axis] * components;
        }
        Self {
            rank: D,
            shape,
            strides,
        }
    }

    /// Enough lines, of `width` whole blocks side by side, to hold `slots` blocks.
    #[inline]
    pub fn of_lines(rank: usize, width: usize, slots: usize, components: usize) -> Self {
        let (mut shape, mut strides) = ([1; 4], [components; 4]);
        shape[4 - rank..].fill(4);
        if rank == 1 {
            shape[3] = 4 * slots;
        } else {
            shape[3] = 4 * width;
            if slots > width {
                shape[4 - rank] = 4 * slots.div_ceil(width);
            }
        }
        for axis in (0..3).rev() {
            strides[axis] = strides[axis + 1] * shape[axis + 1];
        }
        Self {
            rank,
            shape,
            strides,
        }
    }

    /// The same box without its leading axes, which must have length 1.
    pub fn with_rank(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    fn region(&self) -> Region {
        let axes = 4 - self.rank..4;
        Region::strided(&self.shape[axes.clone()], &self.strides[axes])
    }

    #[inline]
    pub fn blocks<'a, S: Float>(&self, values: &'a [S], slots: Range<usize>) -> Blocks<'a, S> {
        Blocks::new(values, self.region()).range(slots)
    }

    #[inline]
    pub fn blocks_mut<'a, S: Float>(
        &self,
        values: &'a mut [S],
        slots: Range<usize>,
    ) -> BlocksMut<'a, S> {
        BlocksMut::new(values, self.region()).range(slots)
    }

    #[inline]
    pub fn slot(&self, slot: usize) -> Slot {
        let position = unflatten(self.shape.map(|length| length.div_ceil(4)), slot);
        let mut place = Slot {
            rank: self.rank,
            start: 0,
            extent: [0; 4],
            strides: self.strides,
        };
        for (axis, position) in position.into_iter().enumerate() {
            place.start += 4 * position * self.strides[axis];
            place.extent[axis] = (self.shape[axis] - 4 * position).min(4);
        }
        place
    }
}

/// The place of one block in a buffer. Its *cells* are numbered in raster order, padding included.
#[derive(Clone, Copy)]
pub struct Slot {
    rank: usize,
    start: usize,
    extent: [usize; 4],
    strides: [usize; 4],
}

impl Slot {
    /// Leaves out the cells beyond `extent`.
    pub fn clipped(mut self, extent: &[usize]) -> Self {
        self.extent[4 - self.rank..].copy_from_slice(extent);
        self
    }

    /// Whether each row is four scalars side by side.
    #[inline(always)]
    fn has_whole_rows(&self) -> bool {
        self.extent[3] == 4 && self.strides[3] == 1
    }

    /// Calls `visit(cell, offset)` for the first cell of each row that is in the buffer.
    #[inline(always)]
    fn for_each_row(&self, mut visit: impl FnMut(usize, usize)) {
        let [w_stride, z_stride, y_stride, _] = self.strides;
        for w in 0..self.extent[0] {
            for z in 0..self.extent[1] {
                for y in 0..self.extent[2] {
                    let offset = self.start + w * w_stride + z * z_stride + y * y_stride;
                    visit(64 * w + 16 * z + 4 * y, offset);
                }
            }
        }
    }

    /// Calls `visit(cell, offset)` for each cell that is in the buffer.
    #[inline(always)]
    pub fn for_each_cell(&self, mut visit: impl FnMut(usize, usize)) {
        let (width, stride) = (self.extent[3], self.strides[3]);
        if self.has_whole_rows() {
            self.for_each_row(|cell, offset| (0..4).for_each(|x| visit(cell + x, offset + x)));
        } else {
            self.for_each_row(|cell, offset| {
                (0..width).for_each(|x| visit(cell + x, offset + x * stride))
            });
        }
    }

    /// The offset of a cell, unless it is padding.
    #[inline]
    pub fn offset(&self, cell: usize) -> Option<usize> {
        (0..4).try_fold(self.start, |offset, axis| {
            let position = cell >> (6 - 2 * axis) & 3;
            (position < self.extent[axis]).then(|| offset + position * self.strides[axis])
        })
    }

    /// Copies the block out of `values`, padded as the coders pad it.
    #[inline]
    pub fn gather<S: Float>(&self, values: &[S], block: &mut [S]) {
        if self.has_whole_rows() {
            self.for_each_row(|cell, offset| {
                block[cell..][..4].copy_from_slice(&values[offset..][..4])
            });
        } else {
            self.for_each_cell(|cell, offset| block[cell] = values[offset]);
        }
        self.pad(block);
    }

    #[inline]
    pub fn pad<S: Float>(&self, block: &mut [S]) {
        let extent = &self.extent[4 - self.rank..];
        if extent.iter().any(|&length| length < 4) {
            pad_block(block, extent);
        }
    }

    #[inline]
    pub fn scatter<S: Float>(&self, block: &[S], values: &mut [S]) {
        if self.has_whole_rows() {
            self.for_each_row(|cell, offset| {
                values[offset..][..4].copy_from_slice(&block[cell..][..4])
            });
        } else {
            self.for_each_cell(|cell, offset| values[offset] = block[cell]);
        }
    }
}

/// Consecutive blocks of a segment, and the slot of a buffer that holds the first of them.
#[derive(Clone)]
pub struct Stretch {
    pub blocks: Range<usize>,
    pub first_slot: usize,
}

impl Stretch {
    #[inline]
    pub fn slot_of(&self, block: usize) -> usize {
        self.first_slot + (block - self.blocks.start)
    }

    #[inline]
    pub fn slots(&self) -> Range<usize> {
        self.first_slot..self.slot_of(self.blocks.end)
    }
}
