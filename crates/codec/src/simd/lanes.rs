//! The few vector operations that the coders are written against. Each lane holds one block.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use bytemuck::Pod;

use super::Peekable;

/// The unsigned integer in one lane.
pub trait Word: Pod + Into<u64> + Send + Sync {
    const BITS: u32;
    /// Bits in the fraction of the float of this width.
    const FRACTION_BITS: u32;
    const EXPONENT_BITS: u32 = Self::BITS - 1 - Self::FRACTION_BITS;
    const EXPONENT_BIAS: i64 = (1 << (Self::EXPONENT_BITS - 1)) - 1;

    /// The value of the float with these bits.
    fn as_float(self) -> f64;

    /// The lanes of this width that an instruction set offers.
    type Lanes<I: Isa>: ValueLanes<Word = Self, Isa = I>;
}

impl Word for u32 {
    const BITS: u32 = 32;
    const FRACTION_BITS: u32 = 23;
    type Lanes<I: Isa> = I::Lanes32;

    #[inline(always)]
    fn as_float(self) -> f64 {
        f32::from_bits(self).into()
    }
}

impl Word for u64 {
    const BITS: u32 = 64;
    const FRACTION_BITS: u32 = 52;
    type Lanes<I: Isa> = I::Lanes64;

    #[inline(always)]
    fn as_float(self) -> f64 {
        f64::from_bits(self)
    }
}

/// An instruction set. A value of the type proves that the CPU has it.
pub trait Isa: Copy {
    type Lanes32: ValueLanes<Word = u32, Isa = Self>;
    type Lanes64: ValueLanes<Word = u64, Isa = Self>;
    /// The lanes that read and write bit streams fastest.
    type Bits: BitLanes<Isa = Self>;

    /// Whether the lanes are arrays that are left to the compiler to vectorise.
    const PLAIN_ARRAYS: bool = false;

    /// Calls `task`, which must be inlined, with the instruction set switched on.
    fn run<R>(self, task: impl FnOnce() -> R) -> R;
}

/// One truth value per lane.
pub trait Mask: Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> {
    fn any(self) -> bool;
}

/// Integers with wrapping arithmetic. Comparisons are signed.
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    type Isa: Isa;
    type Word: Word;
    type Mask: Mask;
    const LEN: usize;

    fn isa(self) -> Self::Isa;
    /// The low bits of `value` in every lane.
    fn splat(isa: Self::Isa, value: i64) -> Self;
    /// Reads the first `LEN` words.
    fn load(isa: Self::Isa, words: &[Self::Word]) -> Self;
    /// Writes the first `LEN` words.
    fn store(self, words: &mut [Self::Word]);
    fn times(self, other: Self) -> Self;
    fn left(self, count: u32) -> Self;
    fn right(self, count: u32) -> Self;
    fn right_signed(self, count: u32) -> Self;
    fn equals(self, other: Self) -> Self::Mask;
    fn less(self, other: Self) -> Self::Mask;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// Lanes like these, all holding `value`.
    #[inline(always)]
    fn with(self, value: i64) -> Self {
        Self::splat(self.isa(), value)
    }

    /// Zero where the mask is false.
    #[inline(always)]
    fn only(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, self.with(0))
    }

    #[inline(always)]
    fn clamp(self, low: i64, high: i64) -> Self {
        self.max(self.with(low)).min(self.with(high))
    }
}

/// Lanes that hold values, and so can also be read as floats of the same width.
pub trait ValueLanes: Lanes {
    /// Reads `4 * LEN` words: lane `b` of result `i` is word `4 * b + i`.
    fn load_row(isa: Self::Isa, words: &[Self::Word]) -> [Self; 4];
    fn store_row(row: [Self; 4], words: &mut [Self::Word]);
    /// Reads `LEN` words of 64 bits. 32-bit lanes get their low and high halves; for 64-bit
    /// lanes the first result is the whole word.
    fn load_wide(isa: Self::Isa, words: &[u64]) -> [Self; 2];
    fn store_wide(halves: [Self; 2], words: &mut [u64]);
    fn float_mul(self, other: Self) -> Self;
    fn float_sub(self, other: Self) -> Self;
    /// Rounds towards zero. The result is unspecified where it does not fit.
    fn float_to_int(self) -> Self;
    fn int_to_float(self) -> Self;

    /// The float `2^self`, which must be a normal number.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        (self + self.with(Self::Word::EXPONENT_BIAS)).left(Self::Word::FRACTION_BITS)
    }

    /// Clears the sign. Magnitudes of floats are ordered as the integers with the same bits.
    #[inline(always)]
    fn magnitude(self) -> Self {
        self & self.with(i64::MAX >> (64 - Self::Word::BITS))
    }
}

/// 64-bit lanes that each read or write a bit stream of their own.
pub trait BitLanes: Lanes<Word = u64> {
    /// Counts of 64 and more, read as unsigned, give zero.
    fn left_by(self, counts: Self) -> Self;
    /// Counts of 64 and more, read as unsigned, give zero.
    fn right_by(self, counts: Self) -> Self;
    fn count_ones(self) -> Self;
    /// The number of bits up to and including the highest one.
    fn width(self) -> Self;
    /// The 128 bits of `bytes` around bit `self`.
    fn fetch(self, bytes: Peekable<'_>) -> Fetched<Self>;
    /// Writes each lane to `words[index]`, or to the last word if the index is past it.
    fn scatter(self, index: Self, words: &mut [u64]);

    /// The 64 bits from bit `self` of `bytes`, with zeros past their end.
    #[inline(always)]
    fn peek(self, bytes: Peekable<'_>) -> Self {
        self.fetch(bytes).word_at(self)
    }

    /// The first lane.
    #[inline(always)]
    fn first(self) -> u64 {
        let mut words = [0; 2 * crate::LINE];
        self.store(&mut words);
        words[0]
    }

    /// [`left_by`](Self::left_by) for counts under 64, which saves a scalar lane the test.
    #[inline(always)]
    fn left_within(self, counts: Self) -> Self {
        self.left_by(counts)
    }

    /// [`right_by`](Self::right_by) for counts under 64.
    #[inline(always)]
    fn right_within(self, counts: Self) -> Self {
        self.right_by(counts)
    }

    /// [`low`](Self::low) for counts under 64.
    #[inline(always)]
    fn low_within(self, counts: Self) -> Self {
        self & !self.with(-1).left_within(counts)
    }

    /// The index of the lowest one, or 64.
    #[inline(always)]
    fn lowest_one(self) -> Self {
        (!self & (self - self.with(1))).count_ones()
    }

    /// The low `counts` bits. Counts of 64 and more, read as unsigned, keep all.
    #[inline(always)]
    fn low(self, counts: Self) -> Self {
        self & !self.with(-1).left_by(counts)
    }
}

/// Two words of a stream in each lane. They reach the stream's end, or 121 bits past the bit that
/// was asked for.
#[derive(Clone, Copy)]
pub struct Fetched<V> {
    pub low: V,
    pub high: V,
    /// The place of `low` in the stream.
    pub first_bit: V,
}

impl<V: BitLanes> Fetched<V> {
    /// The 64 bits from `position`, with zeros for those that were not fetched.
    #[inline(always)]
    pub fn word_at(self, position: V) -> V {
        let (shift, word) = (position - self.first_bit, position.with(64));
        self.low.right_by(shift)
            | self.high.left_by(word - shift)
            | self.high.right_by(shift - word)
    }
}
