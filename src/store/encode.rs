//! Encodes blocks into a draft, setting aside the values that their coder cannot hold.
//!
//! Blocks are first encoded straight from the caller's buffer. Those that turn out to hold an
//! exception are gathered into a line, mended, and encoded again together.

use std::ops::Range;

use zfarray_codec::{GridCoder, Rounding, ZfpCoder};

use super::coding::{Coder, Coding, Form, Purpose};
use super::draft::Draft;
use super::inpaint::inpaint;
use super::layout::{Layout, MAX_BLOCK_LEN, Stretch};
use super::numbering::Numbering;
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
    /// The number, in the store, of the segment's first block.
    pub first_block: usize,
    pub numbering: Option<&'a Numbering>,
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

    /// The number in the whole array of the block at `place`, and how many from it on are
    /// consecutive there.
    fn numbered_run(&self, place: usize) -> (usize, usize) {
        let (rest, first) = (&self.blocks[place..], self.blocks[place]);
        let count = match rest[rest.len() - 1] - first + 1 == rest.len() {
            true => rest.len(),
            false => (first..).zip(rest).take_while(|(a, b)| a == *b).count(),
        };
        let block = self.source.first_block + first;
        let (number, run) = (self.source.numbering).map_or((block, count), |all| all.locate(block));
        (number, run.min(count))
    }

    /// Whether `test` holds for any value of a block.
    #[inline]
    fn any(&self, place: usize, test: impl Fn(S) -> bool) -> bool {
        let mut found = false;
        let slot = self.source.layout.slot(self.first_slot + place);
        slot.for_each_cell(|_, offset| found |= test(self.source.values[offset]));
        found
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

    /// These blocks, as a batch that stands in for their `original` source.
    pub fn batch<'a>(&'a self, coder: Coder, original: &Source<'a, S>) -> Batch<'a, S> {
        Batch {
            coder,
            source: Source {
                values: &self.values,
                layout: self.layout,
                purpose: original.purpose.salted(1),
                ..*original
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
        let flawed = self.append(batch);
        self.settle(batch, flawed);
    }

    /// Deals with the exceptions of a batch in the arena, whose coder refused the `flawed` places.
    pub(super) fn settle(&mut self, batch: &Batch<'_, S>, mut flawed: Vec<usize>) {
        if let Some(missing) = batch.source.missing {
            let has_missing = |&place: &usize| batch.any(place, |value| value == missing);
            flawed.extend((0..batch.blocks.len()).filter(has_missing));
        }
        flawed.sort_unstable();
        flawed.dedup();
        self.prevent_runaway(batch, &flawed);
        if !flawed.is_empty() {
            self.repair(batch, &flawed);
        }
    }

    /// Encodes again the blocks at some places of a batch, which hold exceptions.
    fn repair(&mut self, batch: &Batch<'_, S>, flawed: &[usize]) {
        let source = &batch.source;
        let mut mended = Selection::with_capacity(self.rank, flawed.len());
        let mut cells = [S::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..block_len(self.rank)];
        let (mut exact, mut blanks) = (None, Vec::new());
        for &place in flawed {
            let (block, coding) = (batch.blocks[place], self.codings.get(batch.blocks[place]));
            batch.gather(place, cells);
            let limit = match batch.coder {
                Coder::Grid => GridCoder::new(self.rank).limit(coding.exponent()),
                _ => S::max_value(),
            };
            if batch.coder == Coder::Grid && self.is_mostly_outliers(cells, limit) {
                let form = Form::Exact;
                (self.codings).set(block..block + 1, Coding { form, ..coding });
                let empty = || Selection::with_capacity(self.rank, flawed.len());
                exact.get_or_insert_with(empty).push(block, cells);
                continue;
            }
            if self.mend(block, cells, limit, source.missing) {
                source.layout.slot(batch.first_slot + place).pad(cells);
                mended.push(block, cells);
            } else {
                if blanks.is_empty() {
                    mended.push(block, cells);
                }
                blanks.push(block);
            }
        }
        let exact = exact
            .as_ref()
            .map(|exact| exact.batch(Coder::Reversible, source));
        for batch in exact.into_iter().chain([mended.batch(batch.coder, source)]) {
            let still_flawed = self.append(&batch);
            debug_assert!(still_flawed.is_empty());
            self.prevent_runaway(&batch, &[]);
        }
        // Blocks that hold nothing but exceptions share the bits of the first.
        for &block in &blanks {
            (self.starts[block], self.lengths[block]) =
                (self.starts[blanks[0]], self.lengths[blanks[0]]);
        }
    }

    /// Whether so many values beyond `limit` would have to be listed one by one that a lossless
    /// block takes less room.
    fn is_mostly_outliers(&self, cells: &[S], limit: S) -> bool {
        let outliers = || {
            cells
                .iter()
                .filter(|cell| cell.is_finite() && cell.abs() > limit)
        };
        // The segment's masks may decide only where no value depends on it, since a part of an
        // array has other segments than the whole.
        let would_round = || (cells.iter()).any(|cell| !cell.is_zero() && cell.abs() <= limit);
        let masked = outliers()
            .next()
            .filter(|&&first| self.exceptions.can_mask(first) || would_round());
        2 * outliers().filter(|&cell| Some(cell) != masked).count() >= cells.len()
    }

    /// Records a block's exceptions, and puts stand-ins in their place. Returns whether the
    /// block has any other value.
    fn mend(&mut self, block: usize, cells: &mut [S], limit: S, missing: Option<S>) -> bool {
        let missing = missing.unwrap_or_else(S::nan);
        let mut holes = 0;
        for (first, cells) in (block * cells.len()..)
            .step_by(64)
            .zip(cells.chunks_mut(64))
        {
            let mut left = !bit_for_each(cells, |cell| (cell.abs() <= limit) & (cell != missing));
            left &= u64::MAX >> (64 - cells.len());
            holes += left.count_ones() as usize;
            while left != 0 {
                let value = cells[left.trailing_zeros() as usize];
                let alike = left & bit_for_each(cells, |cell| cell.pattern() == value.pattern());
                self.exceptions.insert_many(first, alike, value);
                left &= !alike;
            }
        }
        if holes == cells.len() {
            cells.fill(S::zero());
            return false;
        }
        for cell in &mut *cells {
            let fits = (cell.abs() <= limit) & (*cell != missing);
            *cell = if fits { *cell } else { S::nan() };
        }
        inpaint(cells, limit);
        true
    }

    /// Encodes a batch into the arena, and returns the places of the blocks that hold a value that
    /// the coder could not.
    pub(super) fn append(&mut self, batch: &Batch<'_, S>) -> Vec<usize> {
        let (count, source) = (batch.blocks.len(), &batch.source);
        if count == 0 {
            return Vec::new();
        }
        let values = |places: Range<usize>| {
            let slots = batch.first_slot + places.start..batch.first_slot + places.end;
            source.layout.blocks(source.values, slots)
        };
        let mut lengths = vec![0; count];
        let mut flawed = Vec::new();
        if let Some(params) = batch.coder.params() {
            let coder = ZfpCoder::new(self.rank, params);
            let out = self.arena.room(count * coder.max_block_bits());
            let mut report = |place| flawed.push(place);
            coder.encode_variable(values(0..count), out, 0, &mut lengths, &mut report);
        } else {
            let (coder, steps) = (
                GridCoder::new(self.rank),
                self.codings.exponents(batch.blocks),
            );
            let rounding = match source.purpose {
                Purpose::Update { key: Some(key) } => Rounding::Stochastic { key },
                _ => Rounding::Nearest,
            };
            let out = self.arena.room(count * coder.max_block_bits());
            // Random bits follow from a block's number alone, whatever it is encoded with.
            let (mut places, mut bit) = (0..0, 0);
            while places.end < count {
                bit += lengths[places.clone()].iter().sum::<u32>() as usize;
                let (number, run) = match rounding {
                    Rounding::Nearest => (0, count),
                    Rounding::Stochastic { .. } => batch.numbered_run(places.end),
                };
                places = places.end..places.end + run;
                coder.encode(
                    values(places.clone()),
                    &steps[places.clone()],
                    rounding,
                    number as u64,
                    out,
                    bit,
                    &mut lengths[places.clone()],
                    &mut |place| flawed.push(places.start + place),
                );
            }
        }

        let mut start = self.arena.commit(lengths.iter().sum::<u32>() as usize);
        let mut place = |length: u32| {
            start += length;
            start - length
        };
        let span = batch.blocks[0]..batch.blocks[count - 1] + 1;
        if span.len() == count {
            self.lengths[span.clone()].copy_from_slice(&lengths);
            let starts = self.starts[span].iter_mut().zip(lengths);
            starts.for_each(|(start, length)| *start = place(length));
        } else {
            for (&block, length) in batch.blocks.iter().zip(lengths) {
                (self.starts[block], self.lengths[block]) = (place(length), length);
            }
        }
        flawed
    }
}

/// Bit `n` tells whether `test` holds for cell `n`, of at most 64.
#[inline(always)]
fn bit_for_each<S: Float>(cells: &[S], test: impl Fn(S) -> bool) -> u64 {
    let nibble = |row: &[S; 4]| (0..4).fold(0, |bits, x| bits | u64::from(test(row[x])) << x);
    (cells.as_chunks().0.iter().rev()).fold(0, |bits, row| bits << 4 | nibble(row))
}
