//! Finds where the blocks of a variable-rate stream start, on all lanes and threads.
//!
//! A stream has no index: a block's start is known only once the last has been parsed. So the bits
//! are cut into *stretches*, and a lane guesses a start in each, from how earlier blocks began. It
//! then follows the *chain* of blocks from there. A chain is right from wherever it meets the true
//! one, which is known from the stretch before. Gaps are parsed one block at a time, so a wrong
//! guess costs time and never changes a value.

use std::ops::Range;

use bitvec::prelude::*;
use rayon::prelude::*;
use zfarray_codec::{Backend, LINE, ZfpCoder};

use super::{Value, ValueType};
use crate::bits::peek;

/// Shorter stretches spend too much of their time on wrong guesses.
const FEWEST_BLOCKS: usize = 48;
/// Blocks in a stretch, when there are plenty. A round's bits then stay in the second-level cache.
const USUAL_BLOCKS: [usize; 4] = [1024, 512, 256, 128];
/// Stretches per lane, so that lanes which get short blocks hold up the others less.
const STRETCHES_PER_LANE: usize = 2;
/// A guess stands once this many blocks in a row began in a familiar way.
const CONVINCING: usize = 6;
/// Starts are counted in 32 bits.
const MOST_BITS: usize = 1 << 31;

pub(super) struct Search<T> {
    coder: ZfpCoder<T>,
    rank: usize,
    threads: usize,
    /// The first bits of the blocks seen so far, and those of blocks with exponents near theirs.
    familiar: BitArr!(for 1 << 13),
    /// The mean length of the last round's blocks, if any but empty ones have been seen.
    block_bits: Option<usize>,
    starts: Vec<u32>,
}

/// Blocks that would follow each other if the first were a block.
#[derive(Default)]
struct Chain {
    starts: Vec<u32>,
    end: usize,
}

/// The following of one stretch's chain.
struct Lane<'a> {
    chain: &'a mut Chain,
    stretch: Range<usize>,
    /// The familiar blocks still wanted before the guess stands.
    doubts: usize,
    /// The chain stops here, so that zeros after the stream cannot fill memory with starts.
    most_blocks: usize,
}

impl<T: Value> Search<T> {
    /// A block of floats that has nothing to keep is a single zero.
    const HAS_EMPTY_BLOCKS: bool = matches!(T::TYPE, ValueType::F32 | ValueType::F64);
    /// Covers a float block's flags and exponent.
    const OPENING: usize = if size_of::<T>() == 8 { 0x1fff } else { 0x3ff };

    /// `None` if decoding the blocks in turn is faster. They must not be padded.
    pub fn new(
        coder: ZfpCoder<T>,
        rank: usize,
        is_reversible: bool,
        blocks: usize,
        threads: usize,
    ) -> Option<Self> {
        // Searching parses every block twice, and its guesses are worst for long lossless blocks.
        let is_hard = is_reversible && rank >= 3;
        let is_small = rank > 1 && blocks < if is_hard { 1 << 15 } else { 1 << 13 };
        let threads_to_gain = match (Backend::current(), rank) {
            (Backend::Avx512, _) | (Backend::Avx2, 1) => 1,
            (_, 1) => 2,
            _ => 3,
        };
        let gains = threads >= threads_to_gain + usize::from(is_hard) + usize::from(is_small);
        (gains && blocks >= LINE * FEWEST_BLOCKS).then(|| Self {
            coder,
            rank,
            threads,
            familiar: BitArray::ZERO,
            block_bits: None,
            starts: Vec::new(),
        })
    }

    /// Finds some whole lines of the `wanted` blocks from `next_bit`, and moves it past them.
    /// Returns bytes and the starts in them, or `None` if too few blocks or bits are left.
    pub fn next_round<'a>(
        &mut self,
        bytes: &'a [u8],
        next_bit: &mut usize,
        wanted: usize,
    ) -> Option<(&'a [u8], &[u32])> {
        let bytes = bytes.get(*next_bit / 8..).filter(|rest| !rest.is_empty())?;
        if wanted < LINE * FEWEST_BLOCKS {
            return None;
        }
        let first = *next_bit % 8;
        let mut end = first;
        self.starts.clear();
        match self.block_bits {
            None => (0..2).for_each(|_| self.walk(bytes, &mut end)),
            Some(block_bits) => {
                for chain in self.guess(bytes, first, wanted, block_bits) {
                    self.join(bytes, &mut end, &chain, wanted);
                }
                self.walk(bytes, &mut end);
            }
        }
        let count = self.starts.len().min(wanted) / LINE * LINE;
        end = self.starts.get(count).map_or(end, |&start| start as usize);
        self.starts.truncate(count);
        self.learn(bytes, end - first);
        *next_bit += end - first;
        Some((bytes, &self.starts))
    }

    /// Adds one line of blocks from `end`, by parsing each.
    fn walk(&mut self, bytes: &[u8], end: &mut usize) {
        let mut starts = [0; LINE];
        self.coder.find_starts(bytes, end, &mut starts);
        self.starts.extend(starts.map(|start| start as u32));
    }

    /// Adds the blocks from `end` to the end of a chain, from the chain once they meet.
    fn join(&mut self, bytes: &[u8], end: &mut usize, chain: &Chain, wanted: usize) {
        while *end < chain.end && self.starts.len() < wanted {
            match chain.starts.binary_search(&(*end as u32)) {
                Ok(met) => {
                    self.starts.extend(&chain.starts[met..]);
                    *end = chain.end;
                }
                Err(_) => self.walk(bytes, end),
            }
        }
    }

    fn learn(&mut self, bytes: &[u8], bits: usize) {
        let samples = self.starts.iter().step_by(self.starts.len().div_ceil(64));
        let openings = samples.map(|&start| peek(bytes, start as usize) as usize & Self::OPENING);
        for opening in openings.filter(|opening| !Self::HAS_EMPTY_BLOCKS || opening % 2 == 1) {
            for near in (opening.wrapping_sub(16) & Self::OPENING..)
                .step_by(2)
                .take(17)
            {
                self.familiar.set(near & Self::OPENING, true);
            }
        }
        self.block_bits = self
            .familiar
            .any()
            .then(|| bits.div_ceil(self.starts.len()));
    }

    /// The chains of the stretches that make up a round from bit `first`.
    fn guess(&self, bytes: &[u8], first: usize, wanted: usize, block_bits: usize) -> Vec<Chain> {
        let (present, expected) = (
            bytes.len().saturating_mul(8) - first,
            wanted.saturating_mul(block_bits),
        );
        // The bytes may go on far past the wanted blocks, as when reading by slabs.
        let bits = if present / 2 <= expected {
            present
        } else {
            expected
        };
        let usual = USUAL_BLOCKS[self.rank - 1] * block_bits;
        let tasks = self.threads.min(wanted / (LINE * FEWEST_BLOCKS));
        let bits = bits
            .min(usual * LINE * STRETCHES_PER_LANE * tasks * 3 / 2)
            .min(MOST_BITS);
        let per_task = LINE * (bits / (usual * LINE * tasks)).max(1);
        let length = bits.div_ceil(per_task * tasks);

        let mut chains: Vec<Chain> = Vec::new();
        chains.resize_with(per_task * tasks, Chain::default);
        let follow = |(task, chains): (usize, &mut [Chain])| {
            self.follow(
                bytes,
                chains,
                first + task * per_task * length,
                length,
                length / block_bits,
            );
        };
        match tasks {
            1 => follow((0, &mut chains)),
            _ => chains.par_chunks_mut(per_task).enumerate().for_each(follow),
        }
        chains
    }

    /// Fills the chains of stretches of `length` bits from bit `first`, of about `blocks` each.
    fn follow(
        &self,
        bytes: &[u8],
        chains: &mut [Chain],
        first: usize,
        length: usize,
        blocks: usize,
    ) {
        let mut waiting = chains
            .iter_mut()
            .zip((first..).step_by(length))
            .map(|(chain, start)| {
                chain.starts.reserve(blocks + blocks / 2);
                let lane = Lane {
                    chain,
                    stretch: start..start + length,
                    doubts: CONVINCING,
                    most_blocks: 16 * blocks,
                };
                (lane, start as u64)
            });
        let (mut lanes, mut positions) = ([const { None }; LINE], [first as u64; LINE]);
        loop {
            let mut busy = None;
            for (slot, position) in std::iter::zip(&mut lanes, &mut positions) {
                while !slot
                    .as_mut()
                    .is_some_and(|lane| self.record(bytes, lane, position))
                {
                    let Some((lane, start)) = waiting.next() else {
                        *slot = None;
                        break;
                    };
                    (*slot, *position) = (Some(lane), start);
                }
                match slot {
                    Some(_) => busy = Some(*position),
                    // An idle lane must not wander into blocks that are slower than the others'.
                    None => *position = busy.unwrap_or(first as u64),
                }
            }
            if busy.is_none() {
                return;
            }
            self.coder.skip_each(bytes, &mut positions);
        }
    }

    /// Adds the block at `position` to the lane's chain, after any empty ones, or starts the chain
    /// again if that block is unfamiliar. Returns false once the stretch is done.
    #[inline]
    fn record(&self, bytes: &[u8], lane: &mut Lane<'_>, position: &mut u64) -> bool {
        let (starts, mut at) = (&mut lane.chain.starts, *position as usize);
        loop {
            if at >= lane.stretch.end || starts.len() > lane.most_blocks {
                lane.chain.end = at;
                return false;
            }
            let bits = peek(bytes, at);
            if Self::HAS_EMPTY_BLOCKS && bits.is_multiple_of(2) {
                let run = bits.trailing_zeros().min(56);
                starts.extend(at as u32..at as u32 + run);
                at += run as usize;
            } else if lane.doubts == 0 || self.is_familiar(bits) {
                break;
            } else {
                // A true start is within one block of the stretch's. Past that, guessing blindly is
                // as good: short blocks soon fall into step.
                let from = starts.first().map_or(at, |&start| start as usize) + 1;
                let last = lane
                    .stretch
                    .end
                    .min(lane.stretch.start + self.coder.max_block_bits());
                let next = (from..last).find(|&at| self.is_familiar(peek(bytes, at)));
                (at, lane.doubts) = next.map_or((lane.stretch.start, 0), |at| (at, CONVINCING));
                starts.clear();
            }
        }
        lane.doubts = lane.doubts.saturating_sub(1);
        starts.push(at as u32);
        *position = at as u64;
        true
    }

    #[inline]
    fn is_familiar(&self, bits: u64) -> bool {
        self.familiar[bits as usize & Self::OPENING]
    }
}
