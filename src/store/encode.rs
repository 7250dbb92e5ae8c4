//! Encodes blocks into a draft, setting aside the values that their coder cannot hold.
//!
//! Blocks are first encoded straight from the caller's buffer. Those that turn out to hold an
//! exception are gathered into a line, mended, and encoded again together.

use zfarray_codec::{Blocks, ZfpCoder};

use super::coding::Coder;
use super::draft::Draft;
use super::inpaint::inpaint;
use super::layout::{Layout, MAX_BLOCK_LEN, Stretch};
use crate::element::Float;
use crate::shape::block_len;

/// Why blocks are being encoded, which decides how their values are rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every value is new.
    Load,
    /// Values that were stored before are to move as little as they can.
    Keep,
    /// A computation changed some values. The key picks the random bits of the rounding.
    Update { key: u64 },
}

/// One component's values, on their way into a segment.
pub struct Source<'a, S> {
    pub values: &'a [S],
    pub layout: Layout,
    pub missing: Option<S>,
    pub purpose: Purpose,
    /// The number, in the whole array, of the segment's first block.
    pub first_block: usize,
}

impl<S: Float> Draft<S> {
    /// Encodes some blocks, each in its present mode.
    pub fn encode(&mut self, stretch: &Stretch, source: &Source<'_, S>) {
        self.clear_exceptions(stretch.blocks.clone());
        let mut first = stretch.blocks.start;
        while first < stretch.blocks.end {
            let (coder, count) = self.codings.run(self.rank, first..stretch.blocks.end);
            let run = Stretch {
                blocks: first..first + count,
                first_slot: stretch.slot_of(first),
            };
            self.encode_run(coder, &run, source);
            first += count;
        }
    }

    fn encode_run(&mut self, coder: Coder, run: &Stretch, source: &Source<'_, S>) {
        let values = source.layout.blocks(source.values, run.slots());
        let mut flawed = self.append(coder, values, run.blocks.clone());
        if let Some(missing) = source.missing {
            flawed.extend(run.blocks.clone().filter(|&block| {
                let mut found = false;
                let slot = source.layout.slot(run.slot_of(block));
                slot.for_each_cell(|_, offset| found |= source.values[offset] == missing);
                found
            }));
        }
        if flawed.is_empty() {
            return;
        }
        flawed.sort_unstable();
        flawed.dedup();

        let len = block_len(self.rank);
        let layout = Layout::of_lines(self.rank, flawed.len(), flawed.len(), 1);
        let mut line = vec![S::zero(); flawed.len() * len];
        let mut cells = [S::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..len];
        for (place, &block) in flawed.iter().enumerate() {
            let slot = source.layout.slot(run.slot_of(block));
            slot.gather(source.values, cells);
            self.mend(block, cells, source.missing);
            slot.pad(cells);
            layout.slot(place).scatter(cells, &mut line);
        }
        let values = layout.blocks(&line, 0..flawed.len());
        let still_flawed = self.append(coder, values, flawed.iter().copied());
        debug_assert!(still_flawed.is_empty());
    }

    /// Records a block's exceptions, and puts stand-ins in their place.
    fn mend(&mut self, block: usize, cells: &mut [S], missing: Option<S>) {
        let limit = S::max_value();
        for (position, cell) in (block * cells.len()..).zip(cells.iter_mut()) {
            let fits = cell.abs() <= limit;
            if !fits || Some(*cell) == missing {
                self.exceptions.insert(position, *cell);
                *cell = S::nan();
            }
        }
        inpaint(cells, limit);
    }

    /// Encodes `values` into the arena as `blocks`, and returns those that the coder could not hold.
    fn append(
        &mut self,
        coder: Coder,
        values: Blocks<'_, S>,
        blocks: impl Iterator<Item = usize> + Clone,
    ) -> Vec<usize> {
        let mut lengths = vec![0; values.len()];
        let mut flawed = Vec::new();
        let mut report = |place| flawed.push(place);
        match coder {
            Coder::FixedRate { bits } => {
                let out = self.arena.room(lengths.len() * bits as usize);
                ZfpCoder::new(self.rank, coder.params()).encode(values, out, 0, &mut report);
                lengths.fill(bits);
            }
        }
        let mut start = self.arena.commit(lengths.iter().sum::<u32>() as usize);
        for (block, length) in blocks.clone().zip(lengths) {
            (self.starts[block], self.lengths[block]) = (start, length);
            start += length;
        }
        if !flawed.is_empty() {
            let blocks: Vec<_> = blocks.collect();
            flawed.iter_mut().for_each(|place| *place = blocks[*place]);
        }
        flawed
    }
}
