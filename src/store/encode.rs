//! Encodes blocks into a draft, setting aside the values that their coder cannot hold.
//!
//! Blocks are first encoded straight from the caller's buffer. Those that turn out to hold an
//! exception are gathered into a line, mended, and encoded again together.

use zfarray_codec::ZfpCoder;

use super::coding::{Coder, Purpose};
use super::draft::Draft;
use super::inpaint::inpaint;
use super::layout::{Layout, MAX_BLOCK_LEN, Stretch};
use crate::element::Float;
use crate::mode::Mode;
use crate::shape::block_len;

/// One component's values, on their way into a segment.
#[derive(Clone, Copy)]
pub struct Source<'a, S> {
    pub values: &'a [S],
    pub layout: Layout,
    pub missing: Option<S>,
    /// A new mode for each slot.
    pub modes: Option<&'a [Mode]>,
    pub purpose: Purpose,
    /// The number, in the whole array, of the segment's first block.
    pub first_block: usize,
}

/// Blocks that share a coder, in consecutive slots of a source.
pub struct Batch<'a, S> {
    pub coder: Coder,
    pub source: Source<'a, S>,
    pub first_slot: usize,
    /// The block of the segment that each slot holds, in rising order.
    pub blocks: &'a [usize],
}

impl<S: Float> Batch<'_, S> {
    pub fn gather(&self, place: usize, cells: &mut [S]) {
        let slot = self.source.layout.slot(self.first_slot + place);
        slot.gather(self.source.values, cells);
    }
}

/// Copies of some blocks of a batch, side by side.
pub struct Selection<S> {
    layout: Layout,
    values: Vec<S>,
    blocks: Vec<usize>,
}

impl<S: Float> Selection<S> {
    pub fn with_capacity(rank: usize, blocks: usize) -> Self {
        Self {
            layout: Layout::of_lines(rank, blocks, blocks, 1),
            values: vec![S::zero(); blocks * block_len(rank)],
            blocks: Vec::with_capacity(blocks),
        }
    }

    pub fn push(&mut self, block: usize, cells: &[S]) {
        (self.layout.slot(self.blocks.len())).scatter(cells, &mut self.values);
        self.blocks.push(block);
    }

    /// These blocks, to be encoded as those of `original` are.
    pub fn batch<'a>(&'a self, original: &Batch<'a, S>) -> Batch<'a, S> {
        Batch {
            coder: original.coder,
            source: Source {
                values: &self.values,
                layout: self.layout,
                ..original.source
            },
            first_slot: 0,
            blocks: &self.blocks,
        }
    }
}

impl<S: Float> Draft<S> {
    /// Encodes some blocks, in the modes that the source gives or else in their own.
    pub fn encode(&mut self, stretch: &Stretch, source: &Source<'_, S>) {
        self.clear_exceptions(stretch.blocks.clone());
        self.choose_codings(stretch, source);
        let blocks: Vec<usize> = stretch.blocks.clone().collect();
        let mut rest = &blocks[..];
        while let Some(&first) = rest.first() {
            let (coder, count) = self.codings.run(self.rank, first..stretch.blocks.end);
            self.encode_batch(&Batch {
                coder,
                source: *source,
                first_slot: stretch.slot_of(first),
                blocks: &rest[..count],
            });
            rest = &rest[count..];
        }
    }

    fn choose_codings(&mut self, stretch: &Stretch, source: &Source<'_, S>) {
        let Some(modes) = source.modes else {
            let blocks = stretch.blocks.clone();
            return (self.codings).update(blocks, |old| old.next(old.mode, source.purpose));
        };
        let mut first = stretch.blocks.start;
        for run in modes[stretch.slots()].chunk_by(Mode::eq) {
            let blocks = first..first + run.len();
            (self.codings).update(blocks, |old| old.next(run[0], source.purpose));
            first += run.len();
        }
    }

    fn encode_batch(&mut self, batch: &Batch<'_, S>) {
        let source = &batch.source;
        let mut flawed = self.append(batch);
        if let Some(missing) = source.missing {
            flawed.extend((0..batch.blocks.len()).filter(|place| {
                let mut found = false;
                let slot = source.layout.slot(batch.first_slot + place);
                slot.for_each_cell(|_, offset| found |= source.values[offset] == missing);
                found
            }));
        }
        flawed.sort_unstable();
        flawed.dedup();
        self.prevent_runaway(batch, &flawed);
        if flawed.is_empty() {
            return;
        }

        let mut mended = Selection::with_capacity(self.rank, flawed.len());
        let mut cells = [S::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..block_len(self.rank)];
        for place in flawed {
            let block = batch.blocks[place];
            batch.gather(place, cells);
            self.mend(block, cells, S::max_value(), source.missing);
            source.layout.slot(batch.first_slot + place).pad(cells);
            mended.push(block, cells);
        }
        let mended = mended.batch(batch);
        let still_flawed = self.append(&mended);
        debug_assert!(still_flawed.is_empty());
        self.prevent_runaway(&mended, &[]);
    }

    /// Records a block's exceptions, and puts stand-ins in their place.
    fn mend(&mut self, block: usize, cells: &mut [S], limit: S, missing: Option<S>) {
        for (position, cell) in (block * cells.len()..).zip(cells.iter_mut()) {
            let fits = cell.abs() <= limit;
            if !fits || Some(*cell) == missing {
                self.exceptions.insert(position, *cell);
                *cell = S::nan();
            }
        }
        inpaint(cells, limit);
    }

    /// Encodes a batch into the arena, and returns the places of the blocks that hold a value that
    /// the coder could not.
    pub(super) fn append(&mut self, batch: &Batch<'_, S>) -> Vec<usize> {
        let count = batch.blocks.len();
        let slots = batch.first_slot..batch.first_slot + count;
        let values = batch.source.layout.blocks(batch.source.values, slots);
        let mut lengths = vec![0; count];
        let mut flawed = Vec::new();
        let mut report = |place| flawed.push(place);
        let coder = ZfpCoder::new(self.rank, batch.coder.params());
        let out = self.arena.room(count * coder.max_block_bits());
        coder.encode_variable(values, out, 0, &mut lengths, &mut report);

        let mut start = self.arena.commit(lengths.iter().sum::<u32>() as usize);
        for (&block, length) in batch.blocks.iter().zip(lengths) {
            (self.starts[block], self.lengths[block]) = (start, length);
            start += length;
        }
        flawed
    }
}
