//! Blocks to be encoded.

use std::ops::Range;

use bytemuck::Pod;

use super::region::{Cursor, Region, Run, padding_source, subrange};
use super::{Tile, row_offset, tile_strides, tile_words};
use crate::Scalar;

/// A range of the blocks of a [`Region`]. Partial blocks are padded as zfp pads them.
#[derive(Clone, Debug)]
pub struct Blocks<'a, T> {
    values: &'a [T],
    region: Region,
    blocks: Range<usize>,
}

/// Blocks as words, so that the coders are compiled once for each width, in this crate.
pub(crate) enum AnyBlocks<'a> {
    Narrow(Blocks<'a, u32>),
    Wide(Blocks<'a, u64>),
}

impl<'a, T> Blocks<'a, T> {
    /// All the blocks of a region that starts at `values[0]`.
    ///
    /// # Panics
    /// If the region does not fit in `values`.
    #[inline]
    pub fn new(values: &'a [T], region: Region) -> Self {
        assert!(
            region.span() <= values.len(),
            "the region does not fit in the values"
        );
        Self {
            values,
            region,
            blocks: 0..region.blocks(),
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

    /// The first `count` blocks, and the rest.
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

impl<'a, T: Scalar> Blocks<'a, T> {
    #[inline(always)]
    pub(crate) fn into_words(self) -> AnyBlocks<'a> {
        match size_of::<T>() {
            4 => AnyBlocks::Narrow(self.cast()),
            _ => AnyBlocks::Wide(self.cast()),
        }
    }

    #[inline(always)]
    fn cast<W: Pod>(self) -> Blocks<'a, W> {
        let Self {
            values,
            region,
            blocks,
        } = self;
        Blocks {
            values: bytemuck::cast_slice(values),
            region,
            blocks,
        }
    }
}

/// The rows of a line of blocks that lie side by side.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, W> {
    words: &'a [W],
    origin: usize,
    strides: [isize; 3],
}

impl<'a, W> Rows<'a, W> {
    /// Row `row` of `count` blocks from the `first`.
    #[inline(always)]
    pub fn get(&self, row: usize, first: usize, count: usize) -> &'a [W] {
        let start = self
            .origin
            .wrapping_add_signed(row_offset(self.strides, row))
            + 4 * first;
        &self.words[start..start + 4 * count]
    }
}

impl<W: Pod> Blocks<'_, W> {
    /// Calls `visit` with each line of up to `L` blocks of `B` values. Its rows can be read up to
    /// the next multiple of `lanes` blocks.
    #[inline(always)]
    pub(crate) fn for_each_line<const B: usize, const L: usize>(
        &self,
        lanes: usize,
        mut visit: impl FnMut(Range<usize>, Rows<'_, W>),
    ) {
        let mut cursor = Cursor::new(&self.region, self.blocks.start);
        let mut tile: Tile<W, B, L> = None;
        let far = L > 1 && self.region.is_far::<W, B>();
        for first in (0..self.len()).step_by(L) {
            let count = L.min(self.len() - first);
            let mut run = cursor.next_run(count);
            let rows =
                if run.is_whole::<B>(count.next_multiple_of(lanes)) && self.region.step() == 1 {
                    Rows {
                        words: self.values,
                        origin: run.offset,
                        strides: self.region.row_strides(),
                    }
                } else {
                    let words = tile_words(&mut tile);
                    let mut done = 0;
                    loop {
                        self.copy_padded::<B, L>(&run, words, 4 * done);
                        done += run.blocks;
                        if done == count {
                            break Rows {
                                words,
                                origin: 0,
                                strides: tile_strides(L),
                            };
                        }
                        run = cursor.next_run(count - done);
                    }
                };
            if far {
                cursor.prefetch::<W, B>(self.values.as_ptr(), L.min(self.len() - first - count));
            }
            visit(first..first + count, rows);
        }
    }

    fn copy_padded<const B: usize, const L: usize>(
        &self,
        run: &Run,
        tile: &mut [W],
        column: usize,
    ) {
        let (step, length, has_every_row) =
            (self.region.step(), run.extent[0], run.has_every_row::<B>());
        for (row, target) in tile[..B * L].chunks_exact_mut(4 * L).enumerate() {
            let source = if has_every_row {
                row
            } else {
                run.source_row(row)
            };
            let offset = row_offset(self.region.row_strides(), source);
            let (start, target) = (
                run.offset.wrapping_add_signed(offset),
                &mut target[column..][..4 * run.blocks],
            );
            if step == 1 && length < 4 {
                // A thin array's rows are too short to repay a call to copy them.
                for (index, value) in target[..4].iter_mut().enumerate() {
                    *value = self.values[start + padding_source(length, index)];
                }
                continue;
            } else if step == 1 {
                target[..length].copy_from_slice(&self.values[start..][..length]);
            } else {
                for (index, value) in target[..length].iter_mut().enumerate() {
                    *value = self.values[start.wrapping_add_signed(index as isize * step)];
                }
            }
            let last = &mut target[length / 4 * 4..];
            for index in length % 4..last.len() {
                last[index] = last[padding_source(length % 4, index)];
            }
        }
    }
}
