//! A single lane in an ordinary register: the path for one block, and for bit streams where
//! vectors have no gather.

use std::hint::select_unpredictable;
use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use super::{BitLanes, Fetched, Isa, Lanes, Mask, Peekable, ValueLanes};

/// One lane at a time, compiled with the scalar bit instructions that come with `I`.
#[derive(Clone, Copy)]
pub struct Single<I>(pub I);

impl<I: Isa> Isa for Single<I> {
    type Lanes32 = One<u32, Self>;
    type Lanes64 = One<u64, Self>;
    type Bits = One<u64, Self>;

    #[inline(always)]
    fn run<R>(self, task: impl FnOnce() -> R) -> R {
        self.0.run(task)
    }
}

#[derive(Clone, Copy)]
pub struct One<W, I>(W, I);

impl Mask for bool {
    #[inline(always)]
    fn any(self) -> bool {
        self
    }
}

macro_rules! operators {
    ($word:ty: $($trait:ident $method:ident $operation:ident),*) => {$(
        impl<I> $trait for One<$word, I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$operation(other.0), self.1)
            }
        }
    )*};
}

macro_rules! one_lane {
    ($word:ty, $signed:ty, $float:ty) => {
        operators!($word: Add add wrapping_add, Sub sub wrapping_sub, BitAnd bitand bitand,
            BitOr bitor bitor, BitXor bitxor bitxor);

        impl<I> Not for One<$word, I> {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                Self(!self.0, self.1)
            }
        }

        impl<I: Isa> Lanes for One<$word, I> {
            type Isa = I;
            type Word = $word;
            type Mask = bool;
            const LEN: usize = 1;

            #[inline(always)]
            fn isa(self) -> I {
                self.1
            }
            #[inline(always)]
            fn splat(isa: I, value: i64) -> Self {
                Self(value as $word, isa)
            }
            #[inline(always)]
            fn load(isa: I, words: &[$word]) -> Self {
                Self(words[0], isa)
            }
            #[inline(always)]
            fn store(self, words: &mut [$word]) {
                words[0] = self.0;
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                Self(self.0.wrapping_mul(other.0), self.1)
            }
            #[inline(always)]
            fn left(self, count: u32) -> Self {
                Self(self.0 << count, self.1)
            }
            #[inline(always)]
            fn right(self, count: u32) -> Self {
                Self(self.0 >> count, self.1)
            }
            #[inline(always)]
            fn right_signed(self, count: u32) -> Self {
                Self((self.0 as $signed >> count) as $word, self.1)
            }
            #[inline(always)]
            fn equals(self, other: Self) -> bool {
                self.0 == other.0
            }
            #[inline(always)]
            fn less(self, other: Self) -> bool {
                (self.0 as $signed) < other.0 as $signed
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                Self::select(self.less(other), self, other)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                Self::select(self.less(other), other, self)
            }
            #[inline(always)]
            fn select(mask: bool, yes: Self, no: Self) -> Self {
                Self(select_unpredictable(mask, yes.0, no.0), yes.1)
            }
        }

        impl<I: Isa> ValueLanes for One<$word, I> {
            #[inline(always)]
            fn load_row(isa: I, words: &[$word]) -> [Self; 4] {
                let row = &words[..4];
                [Self(row[0], isa), Self(row[1], isa), Self(row[2], isa), Self(row[3], isa)]
            }
            #[inline(always)]
            fn store_row([a, b, c, d]: [Self; 4], words: &mut [$word]) {
                words[..4].copy_from_slice(&[a.0, b.0, c.0, d.0]);
            }
            #[inline(always)]
            fn load_wide(isa: I, words: &[u64]) -> [Self; 2] {
                [Self(words[0] as $word, isa), Self((words[0] >> 32) as $word, isa)]
            }
            #[inline(always)]
            fn store_wide([low, high]: [Self; 2], words: &mut [u64]) {
                words[0] = u64::from(low.0) | u64::from(high.0).unbounded_shl(<$word>::BITS);
            }
            #[inline(always)]
            fn float_mul(self, other: Self) -> Self {
                Self((<$float>::from_bits(self.0) * <$float>::from_bits(other.0)).to_bits(), self.1)
            }
            #[inline(always)]
            fn float_sub(self, other: Self) -> Self {
                Self((<$float>::from_bits(self.0) - <$float>::from_bits(other.0)).to_bits(), self.1)
            }
            #[inline(always)]
            fn float_to_int(self) -> Self {
                Self(<$float>::from_bits(self.0) as $signed as $word, self.1)
            }
            #[inline(always)]
            fn int_to_float(self) -> Self {
                Self((self.0 as $signed as $float).to_bits(), self.1)
            }
        }
    };
}

one_lane!(u32, i32, f32);
one_lane!(u64, i64, f64);

impl<I: Isa> BitLanes for One<u64, I> {
    #[inline(always)]
    fn left_by(self, counts: Self) -> Self {
        let shifted = self.0.wrapping_shl(counts.0 as u32);
        Self(select_unpredictable(counts.0 < 64, shifted, 0), self.1)
    }

    #[inline(always)]
    fn right_by(self, counts: Self) -> Self {
        let shifted = self.0.wrapping_shr(counts.0 as u32);
        Self(select_unpredictable(counts.0 < 64, shifted, 0), self.1)
    }

    #[inline(always)]
    fn left_within(self, counts: Self) -> Self {
        Self(self.0.wrapping_shl(counts.0 as u32), self.1)
    }

    #[inline(always)]
    fn right_within(self, counts: Self) -> Self {
        Self(self.0.wrapping_shr(counts.0 as u32), self.1)
    }

    #[inline(always)]
    fn count_ones(self) -> Self {
        Self(self.0.count_ones().into(), self.1)
    }

    #[inline(always)]
    fn width(self) -> Self {
        Self((64 - self.0.leading_zeros()).into(), self.1)
    }

    #[inline(always)]
    fn lowest_one(self) -> Self {
        Self(self.0.trailing_zeros().into(), self.1)
    }

    #[inline(always)]
    fn fetch(self, bytes: Peekable<'_>) -> Fetched<Self> {
        Fetched {
            low: self.peek(bytes),
            high: (self + self.with(64)).peek(bytes),
            first_bit: self,
        }
    }

    #[inline(always)]
    fn peek(self, bytes: Peekable<'_>) -> Self {
        Self(bytes.peek_64(self.0 as usize), self.1)
    }

    #[inline(always)]
    fn scatter(self, index: Self, words: &mut [u64]) {
        words[(index.0 as usize).min(words.len() - 1)] = self.0;
    }
}
