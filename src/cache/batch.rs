//! Written lines that go back to the store together.
//!
//! Rewriting a variable-length block repacks its whole segment. Line by line, a sweep would do
//! that sixteen times over.

use bitvec::field::BitField;
use bitvec::{BitArr, slice::BitSlice};

use super::layout::{line_len, line_width};
use super::policy::LinesOf;
use crate::element::Element;
use crate::mode::Mode;
use crate::store::segment_blocks;

/// One bit for each block of a batch.
pub(super) type Slots = BitArr!(for segment_blocks(1));

/// Lines whose numbers agree when divided by this are written back together. Fixed-rate blocks are
/// overwritten in place, and gain nothing by it.
pub(super) fn batch_lines<T: Element, const D: usize>(lines: &LinesOf<T, D>) -> usize {
    match lines.source().mode() {
        Mode::Rate(_) => 1,
        _ => segment_blocks(D) / line_width::<T, D>(),
    }
}

/// Sorts line numbers, and cuts them into batches.
pub(super) fn batches<'n, T: Element, const D: usize>(
    lines: &LinesOf<T, D>,
    numbers: &'n mut [usize],
) -> impl Iterator<Item = &'n [usize]> + use<'n, T, D> {
    let size = batch_lines(lines);
    numbers.sort_unstable();
    numbers.chunk_by(move |a, b| a / size == b / size)
}

/// Copies of some heap lines, in their places among consecutive ones.
pub(super) struct Batch<T> {
    pub first_block: usize,
    pub values: Vec<T>,
    pub dirty: Slots,
}

impl<T: Element> Batch<T> {
    /// The written ones among `numbers`, which rise and belong to one batch.
    pub fn gather<const D: usize>(lines: &LinesOf<T, D>, numbers: &[usize]) -> Self {
        let (width, len) = (line_width::<T, D>(), line_len::<T, D>());
        let mut batch = Self {
            first_block: numbers[0] * width,
            values: Vec::with_capacity((numbers[numbers.len() - 1] + 1 - numbers[0]) * len),
            dirty: Slots::ZERO,
        };
        for &line in numbers {
            if let Some((values, dirty @ 1..)) = lines.on_heap(line) {
                let place = line - numbers[0];
                batch.values.resize(place * len, T::zeroed());
                batch.values.extend_from_slice(values);
                batch.dirty[place * width..][..width].store_le(dirty);
            }
        }
        batch
    }

    /// The lines, and a bit for each of their blocks.
    pub fn parts<const D: usize>(&mut self) -> (&mut [T], &BitSlice) {
        let blocks = self.values.len() / line_len::<T, D>() * line_width::<T, D>();
        (&mut self.values, &self.dirty[..blocks])
    }
}
