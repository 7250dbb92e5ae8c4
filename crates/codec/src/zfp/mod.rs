//! The block coder of zfp 1.0, bit for bit.
//!
//! A block's values are put on a common exponent and decorrelated ([`transform`]), turned into bit
//! planes ([`transpose`]), and coded from the top plane down until a limit is met ([`planes`]).

mod driver;
mod ends;
mod header;
mod line;
mod params;
mod planes;
mod tolerance;
mod transform;
mod transpose;

use std::cell::Cell;
use std::marker::PhantomData;

use driver::{Decode, Encode, Starts};
use ends::{Ends, Search};
use params::Format;
pub use params::Params;
pub(crate) use transpose::ODD_BITS;

use crate::bits::BitWriter;
use crate::blocks::{AnyBlocks, AnyBlocksMut};
use crate::streams::Sink;
use crate::{Backend, Blocks, BlocksMut, LINE, Scalar};

/// Codes blocks of one rank and type in one of zfp's modes.
///
/// Any bits decode to something, and bits past the end of a slice read as zeros. Encoding panics
/// if the output is too short, and every call panics if the blocks have another rank.
#[derive(Clone, Copy, Debug)]
pub struct ZfpCoder<T> {
    rank: usize,
    format: Format,
    scalar: PhantomData<T>,
}

impl<T: Scalar> ZfpCoder<T> {
    /// A coder for blocks of 4^`rank` values. `params.max_bits` must leave room for
    /// [the header](Self::max_header_bits).
    #[inline]
    pub fn new(rank: usize, params: Params) -> Self {
        Self {
            rank,
            format: Format {
                params,
                float: T::FLOAT,
                tolerance: None,
            },
            scalar: PhantomData,
        }
    }

    /// Also refuses blocks with an error above `tolerance`, which [`Params::accuracy`] allows where
    /// a block's largest value leaves its integers too few bits.
    pub fn checking(mut self, tolerance: f64) -> Self {
        self.format.tolerance = T::FLOAT.then_some(tolerance);
        self
    }

    /// The length of the longest block header.
    #[inline]
    pub fn max_header_bits(&self) -> u32 {
        let (exponent, precision) = if size_of::<T>() == 4 { (8, 5) } else { (11, 6) };
        let reversible = u32::from(self.format.params.is_reversible());
        u32::from(T::FLOAT) * (1 + reversible + exponent) + reversible * precision
    }

    /// The length of the longest block.
    #[inline]
    pub fn max_block_bits(&self) -> usize {
        let Params {
            min_bits,
            max_bits,
            max_precision,
            ..
        } = self.format.params;
        let (values, planes) = (
            1 << (2 * self.rank),
            max_precision.clamp(1, 8 * size_of::<T>() as u32),
        );
        (self.max_header_bits() + values * planes + values - 1)
            .min(max_bits)
            .max(min_bits) as usize
    }

    /// Writes the blocks back to back from `first_bit`, and keeps every other bit of `out`.
    ///
    /// A lossy block that holds NaN or an infinity is written as zeros, and `refused` is called
    /// with its index among `blocks`.
    #[inline]
    pub fn encode(
        &self,
        blocks: Blocks<'_, T>,
        out: &mut [u8],
        first_bit: usize,
        refused: &mut dyn FnMut(usize),
    ) {
        self.encode_variable(blocks, out, first_bit, &mut [], refused);
    }

    /// Like [`encode`](Self::encode), and writes each block's length in bits to `lengths`.
    #[inline]
    pub fn encode_variable(
        &self,
        blocks: Blocks<'_, T>,
        out: &mut [u8],
        first_bit: usize,
        lengths: &mut [u32],
        refused: &mut dyn FnMut(usize),
    ) {
        assert_eq!(blocks.rank(), self.rank);
        let mut writer = BitWriter::new(out, first_bit);
        encode(
            self.format,
            blocks.into_words(),
            Sink {
                writer: &mut writer,
                lengths,
                refused,
            },
        );
        writer.finish();
    }

    /// Reads fixed-rate blocks that lie back to back from `first_bit`.
    #[inline]
    pub fn decode(&self, bits: &[u8], first_bit: usize, blocks: BlocksMut<'_, T>) {
        assert_eq!(blocks.rank(), self.rank);
        decode(
            &self.format,
            bits,
            Starts::Regular(first_bit),
            blocks.into_words(),
        );
    }

    /// Reads blocks of any length that lie back to back from `first_bit`, and returns where they
    /// end.
    #[inline]
    pub fn decode_in_sequence(
        &self,
        bits: &[u8],
        first_bit: usize,
        blocks: BlocksMut<'_, T>,
    ) -> usize {
        assert_eq!(blocks.rank(), self.rank);
        let position = Cell::new(first_bit);
        decode(
            &self.format,
            bits,
            Starts::InSequence(&position),
            blocks.into_words(),
        );
        position.get()
    }

    /// Reads the blocks that start at the given bits, one for each of `blocks`.
    #[inline]
    pub fn decode_at(&self, bits: &[u8], starts: &[u32], blocks: BlocksMut<'_, T>) {
        assert_eq!(blocks.rank(), self.rank);
        decode(
            &self.format,
            bits,
            Starts::Listed(starts),
            blocks.into_words(),
        );
    }

    /// Fills `starts` with those of the blocks that lie back to back from bit `next`, and moves it
    /// past them.
    #[inline]
    pub fn find_starts(&self, bits: &[u8], next: &mut usize, starts: &mut [u64]) {
        self.find_ends(bits, Search::InSequence(next, starts));
    }

    /// Moves each position, the start of a block, to that block's end.
    #[inline]
    pub fn skip_each(&self, bits: &[u8], positions: &mut [u64; LINE]) {
        self.find_ends(bits, Search::Each(positions));
    }

    #[inline]
    fn find_ends(&self, bytes: &[u8], search: Search<'_>) {
        let job = Ends {
            format: &self.format,
            rank: self.rank,
            is_wide: size_of::<T>() == 8,
            bytes,
            search,
        };
        job.find();
    }
}

#[inline(never)]
fn encode<'a>(format: Format, blocks: AnyBlocks<'a>, sink: Sink<'_, 'a>) {
    match blocks {
        AnyBlocks::Narrow(blocks) => Backend::current().dispatch(Encode {
            format,
            blocks,
            sink,
        }),
        AnyBlocks::Wide(blocks) => Backend::current().dispatch(Encode {
            format,
            blocks,
            sink,
        }),
    }
}

#[inline(always)]
fn decode(format: &Format, bytes: &[u8], starts: Starts<'_>, mut blocks: AnyBlocksMut<'_>) {
    match blocks {
        AnyBlocksMut::Narrow(ref mut blocks) => decode_narrow(&mut Decode {
            format,
            bytes,
            starts,
            blocks,
        }),
        AnyBlocksMut::Wide(ref mut blocks) => decode_wide(&mut Decode {
            format,
            bytes,
            starts,
            blocks,
        }),
    }
}

#[inline(never)]
fn decode_narrow(job: &mut Decode<'_, '_, u32>) {
    Backend::current().dispatch(job);
}

#[inline(never)]
fn decode_wide(job: &mut Decode<'_, '_, u64>) {
    Backend::current().dispatch(job);
}
