//! Two vectors treated as one. Parsing a bit stream is one long chain of dependent steps, so a
//! second chain in flight is nearly free.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use super::{BitLanes, Fetched, Lanes, Mask, Peekable};

#[derive(Clone, Copy)]
pub struct Pair<V>(V, V);

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<V: $trait<Output = V>> $trait for Pair<V> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    )*};
}

operators!(Add add, Sub sub, BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<V: Not<Output = V>> Not for Pair<V> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0, !self.1)
    }
}

impl<M: Mask> Mask for Pair<M> {
    #[inline(always)]
    fn any(self) -> bool {
        (self.0 | self.1).any()
    }
}

/// Methods whose arguments are the same for both halves.
macro_rules! each_half {
    ($($method:ident($($argument:ident: $type:ty),*)),*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: $type),*) -> Self {
            Self(self.0.$method($($argument),*), self.1.$method($($argument),*))
        }
    )*};
}

/// Methods that combine matching halves.
macro_rules! half_by_half {
    ($($method:ident -> $output:ty),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> $output {
            Pair(self.0.$method(other.0), self.1.$method(other.1))
        }
    )*};
}

impl<V: Lanes> Lanes for Pair<V> {
    type Isa = V::Isa;
    type Word = V::Word;
    type Mask = Pair<V::Mask>;
    const LEN: usize = 2 * V::LEN;

    each_half!(left(count: u32), right(count: u32), right_signed(count: u32));
    half_by_half!(equals -> Self::Mask, less -> Self::Mask, times -> Self, min -> Self, max -> Self);

    #[inline(always)]
    fn isa(self) -> V::Isa {
        self.0.isa()
    }

    #[inline(always)]
    fn splat(isa: V::Isa, value: i64) -> Self {
        Self(V::splat(isa, value), V::splat(isa, value))
    }

    #[inline(always)]
    fn load(isa: V::Isa, words: &[V::Word]) -> Self {
        Self(V::load(isa, words), V::load(isa, &words[V::LEN..]))
    }

    #[inline(always)]
    fn store(self, words: &mut [V::Word]) {
        self.0.store(words);
        self.1.store(&mut words[V::LEN..]);
    }

    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(
            V::select(mask.0, yes.0, no.0),
            V::select(mask.1, yes.1, no.1),
        )
    }
}

impl<V: BitLanes> BitLanes for Pair<V> {
    each_half!(count_ones(), width(), lowest_one(), peek(bytes: Peekable<'_>));
    half_by_half!(left_by -> Self, right_by -> Self, left_within -> Self, right_within -> Self);

    #[inline(always)]
    fn fetch(self, bytes: Peekable<'_>) -> Fetched<Self> {
        let (a, b) = (self.0.fetch(bytes), self.1.fetch(bytes));
        Fetched {
            low: Self(a.low, b.low),
            high: Self(a.high, b.high),
            first_bit: Self(a.first_bit, b.first_bit),
        }
    }

    #[inline(always)]
    fn scatter(self, index: Self, words: &mut [u64]) {
        self.0.scatter(index.0, words);
        self.1.scatter(index.1, words);
    }
}
