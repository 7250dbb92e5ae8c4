//! Keeps blocks that are short of bits from growing each time they are rewritten.
//!
//! A zfp block cut off in its first planes can decode to twice its values, since a negabinary
//! prefix may overshoot. Rewritten again and again, it doubles without end. So such blocks are
//! decoded once more, and one that grew is also tried with smaller values, keeping the closest.
//! Half the input decodes to exactly half the output, which undoes a doubling.

use zfarray_codec::ZfpCoder;

use super::coding::{Coder, Purpose};
use super::draft::Draft;
use super::encode::{Batch, Selection, Source};
use super::layout::{Layout, MAX_BLOCK_LEN};
use crate::element::Float;
use crate::shape::block_len;

/// Growth of a block's largest magnitude that counts as an overshoot.
const GROWTH: f64 = 1.25;

impl<S: Float> Source<'_, S> {
    /// Whether blocks are rewritten with so few bits that they need watching. Unwatched, random
    /// blocks ran away at up to 2.5 bits per value after the header, and at up to `2 * rank + 2`
    /// planes. A first load is left as zfp codes it.
    #[inline]
    pub fn may_run_away(&self, coder: Coder) -> bool {
        let rank = self.layout.rank();
        self.purpose != Purpose::Load
            && match coder {
                Coder::FixedRate { bits } => bits < S::HEADER_BITS + 3 * block_len(rank) as u32 + 4,
                Coder::Precision { planes } => planes <= 2 * rank as u32 + 4,
                _ => false,
            }
    }
}

/// How a block came out of the coder.
#[derive(Clone, Copy)]
struct Outcome {
    grew: bool,
    /// The squared error, relative to the block's largest magnitude.
    error: f64,
    start: u32,
    length: u32,
}

impl<S: Float> Draft<S> {
    /// Checks the blocks of a batch that was just appended, except those at the `skipped` places.
    pub(super) fn prevent_runaway(&mut self, batch: &Batch<'_, S>, skipped: &[usize]) {
        if !batch.source.may_run_away(batch.coder) {
            return;
        }
        let mut places: Vec<usize> = (0..batch.blocks.len()).collect();
        places.retain(|place| skipped.binary_search(place).is_err());
        let outcomes = self.outcomes(batch, &places);
        let grown = std::iter::zip(places, outcomes).filter(|(_, outcome)| outcome.grew);
        let (places, mut best): (Vec<_>, Vec<_>) = grown.unzip();
        if places.is_empty() {
            return;
        }
        let mut cells = [S::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..block_len(self.rank)];
        for factor in [0.75, 0.5].map(S::narrow) {
            let mut shrunk = Selection::with_capacity(self.rank, places.len());
            for &place in &places {
                batch.gather(place, cells);
                cells.iter_mut().for_each(|cell| *cell *= factor);
                shrunk.push(batch.blocks[place], cells);
            }
            self.append(&shrunk.batch(batch.coder, &batch.source));
            for (best, outcome) in best.iter_mut().zip(self.outcomes(batch, &places)) {
                if outcome.error < best.error || best.grew && !outcome.grew {
                    *best = outcome;
                }
            }
        }
        for (place, best) in places.into_iter().zip(best) {
            let block = batch.blocks[place];
            (self.starts[block], self.lengths[block]) = (best.start, best.length);
        }
    }

    /// Compares the latest bits of some blocks with the values in the batch.
    fn outcomes(&self, batch: &Batch<'_, S>, places: &[usize]) -> Vec<Outcome> {
        if places.is_empty() {
            return Vec::new();
        }
        let blocks = places.iter().map(|&place| batch.blocks[place]);
        let starts: Vec<u32> = blocks.map(|block| self.starts[block]).collect();
        let layout = Layout::of_lines(self.rank, places.len(), places.len(), 1);
        let mut line = vec![S::zero(); places.len() * block_len(self.rank)];
        let slots = layout.blocks_mut(&mut line, 0..places.len());
        let params = batch.coder.params().expect("only zfp blocks run away");
        ZfpCoder::new(self.rank, params).decode_at(&self.arena.bytes, &starts, slots);

        let mut cells = [S::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..block_len(self.rank)];
        let compare = |(slot, &place): (usize, &usize)| {
            batch.gather(place, cells);
            let peak = cells
                .iter()
                .fold(0.0, |peak, cell| cell.widen().abs().max(peak));
            let (mut grew, mut error) = (false, 0.0);
            layout.slot(slot).for_each_cell(|cell, offset| {
                let decoded = line[offset].widen() / peak;
                grew |= decoded.abs() > GROWTH;
                error += (decoded - cells[cell].widen() / peak).powi(2);
            });
            Outcome {
                grew,
                error,
                start: starts[slot],
                length: self.lengths[batch.blocks[place]],
            }
        };
        places.iter().enumerate().map(compare).collect()
    }
}
