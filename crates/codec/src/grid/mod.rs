//! The grid coder, whose error bound holds however often a block is rewritten.
//!
//! Values are rounded to multiples of a power of two and the integers are stored without further
//! loss ([`transform`], [`fields`]). A value that is on the grid stays where it is, so rewriting
//! one value never moves its neighbours.

mod driver;
pub(crate) mod fields;
pub(crate) mod transform;

use std::marker::PhantomData;

use driver::{Decode, Encode};
use num_traits::Float;

use crate::bits::BitWriter;
use crate::blocks::{AnyBlocks, AnyBlocksMut};
use crate::streams::Sink;
use crate::{Backend, Blocks, BlocksMut, Scalar};

/// How a value between two grid points chooses one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// The nearer one; ties go towards zero.
    Nearest,
    /// Either, with the chances that leave the mean error zero. The choice is a hash of the key,
    /// the block's number, and the value's position and bits, the same on every back end.
    Stochastic {
        /// Selects the random bits.
        key: u64,
    },
}

/// The finaliser of SplitMix64, which turns a counter into a key for [`Rounding::Stochastic`].
#[inline(always)]
pub fn scramble(word: u64) -> u64 {
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// Codes blocks of floats of one rank, each on a grid of step `2^exponent`.
///
/// The exponents are not stored in the blocks. One beyond the type's range acts as the nearest
/// within it. A block whose values all have the same bits is stored exactly, whatever they are.
///
/// Any bits decode to something, and bits past the end of a slice read as zeros. Encoding panics
/// if the output is too short, and every call panics if the blocks have another rank.
#[derive(Clone, Copy, Debug)]
pub struct GridCoder<T> {
    rank: usize,
    scalar: PhantomData<T>,
}

impl<T: Scalar + Float> GridCoder<T> {
    /// A coder for blocks of 4^`rank` values.
    #[inline]
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            scalar: PhantomData,
        }
    }

    /// The length of the longest block.
    #[inline]
    pub fn max_block_bits(&self) -> usize {
        64 + ((8 * size_of::<T>()) << (2 * self.rank))
    }

    /// The largest magnitude that fits a grid of this exponent.
    pub fn limit(&self, exponent: i16) -> T {
        let limit = match size_of::<T>() {
            4 => transform::limit_exponent::<u32>(exponent),
            _ => transform::limit_exponent::<u64>(exponent),
        };
        (T::one() + T::one()).powi(limit.into())
    }

    /// Writes the blocks back to back from `first_bit`, keeping every other bit of `out`, and their
    /// lengths to `lengths`. The blocks are numbered from `first_block` for stochastic rounding.
    ///
    /// `unfit` is called with the index among `blocks` of each that is not constant and holds NaN
    /// or a value beyond the [limit](Self::limit). Such a block is written as zeros.
    #[inline]
    #[expect(clippy::too_many_arguments)]
    pub fn encode(
        &self,
        blocks: Blocks<'_, T>,
        exponents: &[i16],
        rounding: Rounding,
        first_block: u64,
        out: &mut [u8],
        first_bit: usize,
        lengths: &mut [u32],
        unfit: &mut dyn FnMut(usize),
    ) {
        assert_eq!(blocks.rank(), self.rank);
        let mut writer = BitWriter::new(out, first_bit);
        let sink = Sink {
            writer: &mut writer,
            lengths,
            refused: unfit,
        };
        encode(blocks.into_words(), exponents, rounding, first_block, sink);
        writer.finish();
    }

    /// Reads the blocks that start at the given bits, one for each of `blocks`.
    #[inline]
    pub fn decode_at(
        &self,
        bytes: &[u8],
        starts: &[u32],
        exponents: &[i16],
        blocks: BlocksMut<'_, T>,
    ) {
        assert_eq!(blocks.rank(), self.rank);
        match blocks.into_words() {
            AnyBlocksMut::Narrow(ref mut blocks) => decode_narrow(&mut Decode {
                bytes,
                starts,
                exponents,
                blocks,
            }),
            AnyBlocksMut::Wide(ref mut blocks) => decode_wide(&mut Decode {
                bytes,
                starts,
                exponents,
                blocks,
            }),
        }
    }
}

#[inline(never)]
fn encode<'a>(
    blocks: AnyBlocks<'a>,
    exponents: &'a [i16],
    rounding: Rounding,
    first_block: u64,
    sink: Sink<'_, 'a>,
) {
    match blocks {
        AnyBlocks::Narrow(blocks) => Backend::current().dispatch(Encode {
            blocks,
            exponents,
            rounding,
            first_block,
            sink,
        }),
        AnyBlocks::Wide(blocks) => Backend::current().dispatch(Encode {
            blocks,
            exponents,
            rounding,
            first_block,
            sink,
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
