//! An array's blocks on their way to a decoder somewhere else, such as on a GPU.

use std::ops::Range;

use zfarray_codec::GridCoder;

use super::access::stretches;
use super::coded::{BlockCoder, Coded};
use super::layout::{Layout, MAX_BLOCK_LEN, Stretch};
use super::palette::Codings;
use super::segment::Segment;
use crate::bits::BitWriter;
use crate::element::Float;
use crate::error::Result;
use crate::mode::Mode;
use crate::shape::block_len;

/// Values that replace some of 64 consecutive cells, which are counted block after block.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    /// The first cell, divided by 64.
    pub number: usize,
    /// The cells that are replaced.
    pub mask: u64,
    /// Where their values start in [`Stored::kept`].
    pub first: usize,
    /// Whether they all have that first value.
    pub is_uniform: bool,
}

/// The blocks of a piece as an array holds them, ready for one decoder.
///
/// Kernels index by its lengths without checks, so only the library can make or change one.
#[derive(Clone, Debug)]
pub struct Stored<S> {
    mode: Mode,
    rank: usize,
    count: usize,
    blocks: Coded,
    exponents: Vec<i16>,
    patches: Vec<Patch>,
    kept: Vec<S>,
}

impl<S: Float> Stored<S> {
    /// The mode whose coder reads the blocks.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The rank of the blocks.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of blocks.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The blocks. Those that another coder wrote are zeros here, and patched whole.
    pub fn blocks(&self) -> &Coded {
        &self.blocks
    }

    /// The exponent of each grid block's step. Empty if all have the coder's.
    pub fn exponents(&self) -> &[i16] {
        &self.exponents
    }

    /// What to lay over the decoded values.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The patches' values.
    pub fn kept(&self) -> &[S] {
        &self.kept
    }

    /// `count` blocks of a fixed rate, which are these bits of a stream.
    pub(crate) fn of_stream(
        mode: Mode,
        rank: usize,
        count: usize,
        stream: &[u8],
        bits: Range<usize>,
    ) -> Result<Self> {
        let mut stored = Self::unfilled(mode, rank, count)?;
        stored.blocks.bytes = vec![0; bits.len().div_ceil(8)];
        BitWriter::new(&mut stored.blocks.bytes).copy(stream, bits.start, bits.len());
        Ok(stored)
    }

    fn unfilled(mode: Mode, rank: usize, count: usize) -> Result<Self> {
        Ok(Self {
            mode,
            rank,
            count,
            blocks: Coded {
                coder: BlockCoder::of::<S>(mode, rank)?,
                bytes: Vec::new(),
                lengths: Vec::new(),
                flawed: Vec::new(),
            },
            exponents: Vec::new(),
            patches: Vec::new(),
            kept: Vec::new(),
        })
    }

    /// Collects consecutive blocks. `segment` gives the one with some number.
    pub(crate) fn collect<'a>(
        mode: Mode,
        rank: usize,
        blocks: Range<usize>,
        segment: impl Fn(usize) -> &'a Segment<S>,
    ) -> Result<Self> {
        const ZEROS: [u8; 16 * MAX_BLOCK_LEN] = [0; _];
        let mut stored = Self::unfilled(mode, rank, blocks.len())?;
        let coder = stored.blocks.coder;
        let (blank, longest) = match coder {
            BlockCoder::FixedRate { bits } => (bits, bits as usize),
            BlockCoder::Grid { .. } => (2, GridCoder::<S>::new(rank).max_block_bits()),
        };
        let mut bytes = vec![0; (blocks.len() * longest).div_ceil(8)];
        let (mut writer, mut total) = (BitWriter::new(&mut bytes), 0);
        for (number, stretch) in stretches(rank, blocks, 0) {
            let (segment, count) = (segment(number), stretch.blocks.len());
            let (mut starts, mut lengths) = (vec![0; count], vec![0; count]);
            (segment.index).spans(
                &segment.bytes,
                stretch.blocks.start,
                &mut starts,
                &mut lengths,
            );
            let mut foreign = Vec::new();
            if segment.codings.run(rank, stretch.blocks.clone()) == (coder.coder(), count)
                && !segment.index.is_repeated()
                && lengths.iter().all(|&length| length as usize <= longest)
            {
                let bits = lengths.iter().sum::<u32>() as usize;
                writer.copy(&segment.bytes, starts[0] as usize, bits);
            } else {
                for ((block, start), length) in stretch.blocks.clone().zip(starts).zip(&mut lengths)
                {
                    let own = segment.codings.get(block).coder(rank);
                    if own == coder.coder() && *length as usize <= longest {
                        writer.copy(&segment.bytes, start as usize, *length as usize);
                    } else {
                        writer.copy(&ZEROS, 0, blank as usize);
                        *length = blank;
                        foreign.push(block);
                    }
                }
            }
            total += lengths.iter().sum::<u32>() as usize;
            if let BlockCoder::Grid { exponent } = coder {
                let lengths = lengths.iter().map(|&length| length as u16);
                stored.blocks.lengths.extend(lengths);
                stored.add_exponents(&segment.codings, &stretch, exponent);
            }
            stored.add_patches(segment, rank, &stretch, &foreign);
        }
        bytes.truncate(total.div_ceil(8));
        stored.blocks.bytes = bytes;
        Ok(stored)
    }

    fn add_exponents(&mut self, codings: &Codings, stretch: &Stretch, usual: i16) {
        let is_usual = matches!(codings, Codings::Uniform(own) if own.exponent() == usual);
        if !is_usual || !self.exponents.is_empty() {
            self.exponents.resize(stretch.slots().end, usual);
            codings.exponents(stretch.blocks.start, &mut self.exponents[stretch.slots()]);
        }
    }

    /// Patches the exceptions of a stretch, and all of its `foreign` blocks.
    fn add_patches(
        &mut self,
        segment: &Segment<S>,
        rank: usize,
        stretch: &Stretch,
        foreign: &[usize],
    ) {
        if foreign.is_empty() && segment.exceptions.is_none() {
            return;
        }
        let len = block_len(rank);
        let positions = stretch.blocks.start * len..stretch.blocks.end * len;
        let first = stretch.first_slot * len;
        let mut words = vec![(0_u64, [S::zero(); 64]); (first % 64 + positions.len()).div_ceil(64)];
        let mut set = |position: usize, value: S| {
            let cell = first % 64 + position - positions.start;
            let (mask, values) = &mut words[cell / 64];
            *mask |= 1 << (cell % 64);
            values[cell % 64] = value;
        };
        let (layout, mut cells) = (Layout::of_lines(rank, 1, 1, 1), vec![S::zero(); len]);
        for &block in foreign {
            segment.decode_bits(rank, block..block + 1, layout.blocks_mut(&mut cells, 0..1));
            (block * len..)
                .zip(&cells)
                .for_each(|(at, &cell)| set(at, cell));
        }
        if let Some(exceptions) = &segment.exceptions {
            (exceptions.entries(positions.clone())).for_each(|(at, value)| set(at, value));
        }
        for (number, (mask, values)) in (first / 64..).zip(words).filter(|word| word.1.0 != 0) {
            let first = self.kept.len();
            let masked = (0..64).filter(|bit| mask >> bit & 1 == 1);
            self.kept.extend(masked.map(|bit| values[bit]));
            let own = &self.kept[first..];
            let is_uniform = own.iter().all(|value| value.pattern() == own[0].pattern());
            if is_uniform {
                self.kept.truncate(first + 1);
            }
            self.patches.push(Patch {
                number,
                mask,
                first,
                is_uniform,
            });
        }
    }
}
