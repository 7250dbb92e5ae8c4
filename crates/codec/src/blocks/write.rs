//! Blocks to be decoded into.
//!
//! Neighbouring blocks interleave in memory, so a range of them is not a slice. It is a pointer
//! and the right to write those blocks' values alone, which lets threads share one region.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::region::{Cursor, Region, Run, subrange};
use super::{Tile, row_offset, tile_strides, tile_words};
use crate::Scalar;

/// A range of the blocks of a [`Region`], to be overwritten. Partial blocks are clipped.
#[derive(Debug)]
pub struct BlocksMut<'a, T> {
    start: *mut T,
    region: Region,
    blocks: Range<usize>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: like `&mut [T]`, it has sole access to its values.
unsafe impl<T: Send> Send for BlocksMut<'_, T> {}

/// Blocks as words, so that the coders are compiled once for each width, in this crate.
pub(crate) enum AnyBlocksMut<'a> {
    Narrow(BlocksMut<'a, u32>),
    Wide(BlocksMut<'a, u64>),
}

impl<'a, T> BlocksMut<'a, T> {
    /// All the blocks of a region that starts at `values[0]`.
    ///
    /// # Panics
    /// If the region does not fit in `values`, or is not [nested](Region::is_nested).
    #[inline]
    pub fn new(values: &'a mut [T], region: Region) -> Self {
        assert!(
            region.span() <= values.len(),
            "the region does not fit in the values"
        );
        assert!(region.is_nested(), "the region overlaps itself");
        Self {
            start: values.as_mut_ptr(),
            region,
            blocks: 0..region.blocks(),
            borrow: PhantomData,
        }
    }

    /// Some of these blocks, counting from the first.
    ///
    /// # Panics
    /// If there are too few.
    #[inline]
    pub fn range(self, blocks: Range<usize>) -> Self {
        Self {
            blocks: subrange(&self.blocks, blocks),
            ..self
        }
    }

    /// The first `count` blocks, and the rest. The two can go to different threads.
    ///
    /// # Panics
    /// If there are too few.
    #[inline]
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let rest = Self {
            blocks: subrange(&self.blocks, count..self.len()),
            ..self
        };
        (self.range(0..count), rest)
    }

    /// The number of blocks.
    #[inline]
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Whether there are no blocks.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.region.rank()
    }
}

impl<'a, T: Scalar> BlocksMut<'a, T> {
    #[inline(always)]
    pub(crate) fn into_words(self) -> AnyBlocksMut<'a> {
        match size_of::<T>() {
            4 => AnyBlocksMut::Narrow(self.cast()),
            _ => AnyBlocksMut::Wide(self.cast()),
        }
    }

    #[inline(always)]
    fn cast<W: Pod>(self) -> BlocksMut<'a, W> {
        assert!(size_of::<W>() == size_of::<T>() && align_of::<W>() <= align_of::<T>());
        let Self {
            start,
            region,
            blocks,
            ..
        } = self;
        BlocksMut {
            start: start.cast(),
            region,
            blocks,
            borrow: PhantomData,
        }
    }
}

/// The rows of a line of whole blocks of `B` values that lie side by side.
pub(crate) struct RowsMut<'a, W, const B: usize> {
    start: *mut W,
    strides: [isize; 3],
    blocks: usize,
    borrow: PhantomData<&'a mut [W]>,
}

impl<W, const B: usize> RowsMut<'_, W, B> {
    /// Row `row` of `count` blocks from the `first`.
    #[inline(always)]
    pub fn get(&mut self, row: usize, first: usize, count: usize) -> &mut [W] {
        assert!(row < B / 4 && count <= self.blocks && first <= self.blocks - count);
        let offset = row_offset(self.strides, row) + 4 * first as isize;
        // SAFETY: `self` has sole access to every row of its blocks, and this is part of one.
        unsafe { std::slice::from_raw_parts_mut(self.start.offset(offset), 4 * count) }
    }
}

impl<W: Pod> BlocksMut<'_, W> {
    /// Has `fill` write each line of up to `L` blocks of `B` values. Its rows can be written up to
    /// the next multiple of `lanes` blocks, which must divide `L`.
    #[inline(always)]
    pub(crate) fn for_each_line<const B: usize, const L: usize>(
        &mut self,
        lanes: usize,
        mut fill: impl FnMut(Range<usize>, RowsMut<'_, W, B>),
    ) {
        assert!(B == 1 << (2 * self.rank()));
        let mut cursor = Cursor::new(&self.region, self.blocks.start);
        let mut tile: Tile<W, B, L> = None;
        let far = L > 1 && self.region.is_far::<W, B>();
        for first in (0..self.len()).step_by(L) {
            let count = L.min(self.len() - first);
            if far {
                cursor.prefetch::<W, B>(self.start, count);
            }
            let mut run = cursor.next_run(count);
            let direct =
                run.is_whole::<B>(count.next_multiple_of(lanes)) && self.region.step() == 1;
            let (start, strides, blocks) = if direct {
                (
                    self.start.wrapping_add(run.offset),
                    self.region.row_strides(),
                    count,
                )
            } else {
                (tile_words(&mut tile).as_mut_ptr(), tile_strides(L), L)
            };
            fill(
                first..first + count,
                RowsMut {
                    start,
                    strides,
                    blocks,
                    borrow: PhantomData,
                },
            );
            let mut done = 0;
            while !direct && done < count {
                if done > 0 {
                    run = cursor.next_run(count - done);
                }
                self.copy_clipped::<B, L>(&run, tile_words(&mut tile), 4 * done);
                done += run.blocks;
            }
        }
    }

    fn copy_clipped<const B: usize, const L: usize>(&self, run: &Run, tile: &[W], column: usize) {
        let has_every_row = run.has_every_row::<B>();
        for (row, source) in tile[..B * L].chunks_exact(4 * L).enumerate() {
            if !has_every_row && run.source_row(row) != row {
                continue;
            }
            let source = &source[column..][..run.extent[0]];
            let offset = run
                .offset
                .wrapping_add_signed(row_offset(self.region.row_strides(), row));
            // SAFETY: the run is among this range's blocks and the row is inside the region, which
            // `new` checked against the borrowed values. The tile is separate memory.
            unsafe {
                let target = self.start.add(offset);
                if self.region.step() == 1 && source.len() > 4 {
                    target.copy_from_nonoverlapping(source.as_ptr(), source.len());
                } else {
                    for (index, &value) in source.iter().enumerate() {
                        target
                            .offset(index as isize * self.region.step())
                            .write(value);
                    }
                }
            }
        }
    }
}
