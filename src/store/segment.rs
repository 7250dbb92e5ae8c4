//! One component of a few thousand values' worth of consecutive blocks, in one allocation.

use std::ops::Range;

use zfarray_codec::{Backend, BlocksMut, GridCoder, Params, ZfpCoder};

use super::StoreMemory;
use super::coding::{Coder, Coding};
use super::draft::Draft;
use super::encode::Source;
use super::exceptions::Exceptions;
use super::index::Index;
use super::layout::{Layout, Stretch};
use super::palette::Codings;
use crate::element::Float;

/// The blocks in a full segment: 4096 values in 1-D, and 8192 in other ranks. Fewer would make
/// the header count, and more would slow the rewriting of one variable-length block.
pub const fn segment_blocks(rank: usize) -> usize {
    [1024, 512, 128, 32][rank - 1]
}

#[derive(Clone)]
pub struct Segment<S> {
    /// The blocks back to back, then the index's table, then slack.
    pub(super) bytes: Box<[u8]>,
    pub(super) index: Index,
    pub(super) codings: Codings,
    pub(super) exceptions: Option<Box<Exceptions<S>>>,
}

impl<S: Float> Segment<S> {
    /// A segment without blocks, which holds no memory.
    pub fn empty(coding: Coding) -> Self {
        Self {
            bytes: Box::default(),
            index: Index::default(),
            codings: Codings::Uniform(coding),
            exceptions: None,
        }
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.index.blocks()
    }

    pub fn block_bits(&self, block: usize) -> usize {
        self.index.span(&self.bytes, block).len()
    }

    /// Adds blocks, which must be written before they are read, until there are `blocks`.
    pub fn grow(&mut self, rank: usize, blocks: usize, coding: Coding) {
        let alike = matches!(self.codings, Codings::Uniform(own) if own == coding);
        match self.codings.stride(rank) {
            _ if blocks == self.blocks() => {}
            Some(bits) if alike => {
                self.index = Index::strided(blocks, bits);
                self.make_room();
            }
            None if alike && self.blocks() == 0 => self.index = Index::repeated(blocks, 0),
            _ => {
                let mut draft = Draft::open(self, rank);
                draft.resize(blocks, coding);
                draft.close(self);
            }
        }
    }

    /// The bytes to allocate for the blocks of an index.
    pub(super) fn room_for(index: Index) -> usize {
        /// What lets the decoder load whole vectors from the last block.
        const SPARE: usize = 32;
        let (payload, table) = (index.payload_bytes(), index.table_bytes());
        payload + table.max(if payload >= 64 * SPARE { SPARE } else { 0 })
    }

    /// Sizes the allocation for the index, keeping its contents. A little slack is tolerated, so
    /// that blocks that shrink do not reallocate each time.
    pub(super) fn make_room(&mut self) {
        let wanted = Self::room_for(self.index);
        if !(wanted..=wanted + wanted / 64).contains(&self.bytes.len()) {
            let mut bytes = std::mem::take(&mut self.bytes).into_vec();
            bytes.reserve_exact(wanted.saturating_sub(bytes.len()));
            bytes.resize(wanted, 0);
            self.bytes = bytes.into();
        }
    }

    /// Decodes some blocks, exceptions included. Does not allocate.
    #[inline]
    pub fn decode(&self, stretch: &Stretch, layout: &Layout, out: &mut [S]) {
        let slots = layout.blocks_mut(out, stretch.slots());
        self.decode_bits(layout.rank(), stretch.blocks.clone(), slots);
        self.restore_exceptions(stretch, layout, out);
    }

    #[inline]
    pub fn restore_exceptions(&self, stretch: &Stretch, layout: &Layout, out: &mut [S]) {
        if let Some(exceptions) = &self.exceptions {
            exceptions.restore(stretch, layout, out);
        }
    }

    /// Decodes some blocks, leaving stand-ins where the exceptions belong.
    #[inline]
    pub fn decode_bits(&self, rank: usize, mut blocks: Range<usize>, mut out: BlocksMut<'_, S>) {
        loop {
            let (coder, count) = self.codings.run(rank, blocks.clone());
            if count == blocks.len() {
                return self.decode_run(rank, coder, blocks, out);
            }
            let (run, rest) = out.split_at(count);
            self.decode_run(rank, coder, blocks.start..blocks.start + count, run);
            blocks.start += count;
            out = rest;
        }
    }

    #[inline]
    fn decode_run(&self, rank: usize, coder: Coder, blocks: Range<usize>, out: BlocksMut<'_, S>) {
        match coder {
            Coder::FixedRate { bits } => {
                let start = self.index.span(&self.bytes, blocks.start).start as usize;
                ZfpCoder::new(rank, Params::fixed_rate(bits)).decode(&self.bytes, start, out);
            }
            _ if blocks.len() == 1 => {
                let start = self.index.span(&self.bytes, blocks.start).start;
                let exponent = self.codings.get(blocks.start).exponent();
                decode_starts(&self.bytes, rank, coder, &[start], &[exponent], out);
            }
            _ => self.decode_in_batches(rank, coder, blocks, out),
        }
    }

    /// Decodes variable-length blocks, as many at a time as can be listed on the stack.
    #[inline(never)]
    fn decode_in_batches(
        &self,
        rank: usize,
        coder: Coder,
        blocks: Range<usize>,
        mut out: BlocksMut<'_, S>,
    ) {
        const BATCH: usize = 256;
        let (mut starts, mut exponents) = ([0; BATCH], [0; BATCH]);
        for first in blocks.clone().step_by(BATCH) {
            let count = BATCH.min(blocks.end - first);
            let (starts, exponents) = (&mut starts[..count], &mut exponents[..count]);
            Backend::current().run(
                #[inline(always)]
                || self.index.starts(&self.bytes, first, starts),
            );
            self.codings.exponents(first, exponents);
            let batch;
            (batch, out) = out.split_at(count);
            decode_starts(&self.bytes, rank, coder, starts, exponents, batch);
        }
    }

    /// Encodes some stretches of blocks, in the modes that the source gives or else in their own. The others keep their bits.
    pub fn encode(&mut self, stretches: &[Stretch], source: &Source<'_, S>) {
        if self.encode_in_place(stretches, source) {
            return;
        }
        let rank = source.layout.rank();
        let mut draft = match stretches {
            [only] if only.blocks.len() == self.blocks() => Draft::replace(self, rank),
            _ => Draft::open(self, rank),
        };
        for stretch in stretches {
            draft.encode(stretch, source);
        }
        draft.close(self);
    }

    /// The bits of each block in the usual case, one fixed rate and no exceptions, in which finite
    /// values of the source can overwrite the old blocks.
    #[inline]
    pub(super) fn stride_in_place(&self, source: &Source<'_, S>) -> Option<u32> {
        let bits = self.codings.stride(source.layout.rank())?;
        let plain = self.exceptions.is_none() && source.missing.is_none() && source.modes.is_none();
        (plain && !source.may_run_away(Coder::FixedRate { bits })).then_some(bits)
    }

    /// If it returns false, the stretches still have to be written.
    fn encode_in_place(&mut self, stretches: &[Stretch], source: &Source<'_, S>) -> bool {
        let Some(bits) = self.stride_in_place(source) else {
            return false;
        };
        let coder = ZfpCoder::new(source.layout.rank(), Params::fixed_rate(bits));
        let mut finite = true;
        for stretch in stretches {
            let blocks = source.layout.blocks(source.values, stretch.slots());
            let start = stretch.blocks.start * bits as usize;
            coder.encode(blocks, &mut self.bytes, start, &mut |_| finite = false);
        }
        finite
    }

    pub fn count_memory(&self, memory: &mut StoreMemory) {
        let (payload, table) = (self.index.payload_bytes(), self.index.table_bytes());
        memory.payload += payload;
        memory.index += size_of::<Self>() + table + self.codings.heap_bytes();
        memory.exceptions += self.exceptions.as_ref().map_or(0, |kept| kept.memory());
        memory.slack += self.bytes.len() - payload - table;
    }
}

/// Decodes the blocks that start at some bits. Only the grid coder needs their exponents.
#[inline(always)]
pub(super) fn decode_starts<S: Float>(
    bytes: &[u8],
    rank: usize,
    coder: Coder,
    starts: &[u32],
    exponents: &[i16],
    out: BlocksMut<'_, S>,
) {
    match coder.params() {
        Some(params) => ZfpCoder::new(rank, params).decode_at(bytes, starts, out),
        None => GridCoder::new(rank).decode_at(bytes, starts, exponents, out),
    }
}
