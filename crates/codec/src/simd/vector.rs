//! The lane operations that `fearless_simd` offers on every instruction set.

/// Implements the lane traits for one `fearless_simd` vector type on one instruction set.
macro_rules! vector_lanes {
    ($isa:ty, $word:ty, $vector:ident, $signed:ident, $float:ident, $mask:ident) => {
        const _: () = {
            use fearless_simd::prelude::*;
            use fearless_simd::{$float, $mask, $signed, $vector};

            type Signed = $signed<$isa>;
            type Float = $float<$isa>;

            impl $crate::simd::Mask for $mask<$isa> {
                #[inline(always)]
                fn any(self) -> bool {
                    self.any_true()
                }
            }

            impl $crate::simd::Lanes for $vector<$isa> {
                type Isa = $isa;
                type Word = $word;
                type Mask = $mask<$isa>;
                const LEN: usize = <Self as SimdBase<$isa>>::LEN;

                #[inline(always)]
                fn isa(self) -> $isa {
                    self.simd
                }
                #[inline(always)]
                fn splat(isa: $isa, value: i64) -> Self {
                    SimdBase::splat(isa, value as $word)
                }
                #[inline(always)]
                fn load(isa: $isa, words: &[$word]) -> Self {
                    Self::from_slice(isa, &words[..LEN])
                }
                #[inline(always)]
                fn store(self, words: &mut [$word]) {
                    self.store_slice(&mut words[..LEN]);
                }
                #[inline(always)]
                fn times(self, other: Self) -> Self {
                    self * other
                }
                #[inline(always)]
                fn left(self, count: u32) -> Self {
                    self << count
                }
                #[inline(always)]
                fn right(self, count: u32) -> Self {
                    self >> count
                }
                #[inline(always)]
                fn right_signed(self, count: u32) -> Self {
                    (self.bitcast::<Signed>() >> count).bitcast()
                }
                #[inline(always)]
                fn equals(self, other: Self) -> $mask<$isa> {
                    self.simd_eq(other)
                }
                #[inline(always)]
                fn less(self, other: Self) -> $mask<$isa> {
                    self.bitcast::<Signed>().simd_lt(other.bitcast::<Signed>())
                }
                #[inline(always)]
                fn min(self, other: Self) -> Self {
                    self.bitcast::<Signed>()
                        .min(other.bitcast::<Signed>())
                        .bitcast()
                }
                #[inline(always)]
                fn max(self, other: Self) -> Self {
                    self.bitcast::<Signed>()
                        .max(other.bitcast::<Signed>())
                        .bitcast()
                }
                #[inline(always)]
                fn select(mask: $mask<$isa>, yes: Self, no: Self) -> Self {
                    mask.select(yes, no)
                }
            }

            const LEN: usize = <$vector<$isa> as SimdBase<$isa>>::LEN;

            impl $crate::simd::ValueLanes for $vector<$isa> {
                #[inline(always)]
                fn load_row(isa: $isa, words: &[$word]) -> [Self; 4] {
                    let (quarters, _) = words[..4 * LEN].as_chunks::<LEN>();
                    let first = Self::from_slice(isa, &quarters[0]);
                    let third = Self::from_slice(isa, &quarters[2]);
                    let (even, odd) = first.deinterleave(Self::from_slice(isa, &quarters[1]));
                    let later = third.deinterleave(Self::from_slice(isa, &quarters[3]));
                    let ((a, c), (b, d)) = (even.deinterleave(later.0), odd.deinterleave(later.1));
                    [a, b, c, d]
                }
                #[inline(always)]
                fn store_row([a, b, c, d]: [Self; 4], words: &mut [$word]) {
                    let (quarters, _) = words[..4 * LEN].as_chunks_mut::<LEN>();
                    let (even, odd) = (a.interleave(c), b.interleave(d));
                    let (front, back) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
                    front.0.store_slice(&mut quarters[0]);
                    front.1.store_slice(&mut quarters[1]);
                    back.0.store_slice(&mut quarters[2]);
                    back.1.store_slice(&mut quarters[3]);
                }
                #[inline(always)]
                fn load_wide(isa: $isa, words: &[u64]) -> [Self; 2] {
                    let words: &[$word] = bytemuck::cast_slice(&words[..LEN]);
                    let first = Self::from_slice(isa, &words[..LEN]);
                    if <$word>::BITS == 64 {
                        return [first, first];
                    }
                    first
                        .deinterleave(Self::from_slice(isa, &words[LEN..]))
                        .into()
                }
                #[inline(always)]
                fn store_wide([low, high]: [Self; 2], words: &mut [u64]) {
                    let words: &mut [$word] = bytemuck::cast_slice_mut(&mut words[..LEN]);
                    if <$word>::BITS == 64 {
                        return low.store_slice(words);
                    }
                    let (front, back) = low.interleave(high);
                    front.store_slice(&mut words[..LEN]);
                    back.store_slice(&mut words[LEN..]);
                }
                #[inline(always)]
                fn float_mul(self, other: Self) -> Self {
                    (self.bitcast::<Float>() * other.bitcast::<Float>()).bitcast()
                }
                #[inline(always)]
                fn float_sub(self, other: Self) -> Self {
                    (self.bitcast::<Float>() - other.bitcast::<Float>()).bitcast()
                }
                #[inline(always)]
                fn float_to_int(self) -> Self {
                    self.bitcast::<Float>().to_int::<Signed>().bitcast()
                }
                #[inline(always)]
                fn int_to_float(self) -> Self {
                    self.bitcast::<Signed>().to_float::<Float>().bitcast()
                }
            }
        };
    };
}

pub(super) use vector_lanes;

/// Declares a `fearless_simd` token to be an instruction set with the given lanes.
macro_rules! isa_with_lanes {
    ($isa:ty, $lanes32:ident, $lanes64:ident, $bits:ty $(, $extra:item)?) => {
        impl $crate::simd::Isa for $isa {
            type Lanes32 = fearless_simd::$lanes32<Self>;
            type Lanes64 = fearless_simd::$lanes64<Self>;
            type Bits = $bits;
            $($extra)?

            #[inline(always)]
            fn run<R>(self, task: impl FnOnce() -> R) -> R {
                fearless_simd::Simd::vectorize(self, task)
            }
        }
    };
}

pub(super) use isa_with_lanes;
