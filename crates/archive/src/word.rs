//! The two lane widths that a chunk can be coded in.

use bytemuck::Pod;
use fearless_simd::{Simd, SimdBase, f32x16, f64x8};
use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingSub};
pub use zfarray_codec::Real as Float;

/// A signed integer lane, and the float of the same width.
pub trait Word: Pod + PrimInt + WrappingAdd + WrappingSub + AsPrimitive<i64> {
    type Real: Float;
    /// Sixty-four bytes of them.
    type Reals<S: Simd>: SimdBase<S, Element = Self::Real>;
    const BITS: u32;

    /// The low bits of `value`.
    fn wrap(value: i64) -> Self;
    fn real(self) -> Self::Real;
    fn to_double(self) -> f64;
    /// Rounds to nearest, after clamping to where the float still has a fractional bit.
    fn round(real: Self::Real) -> Self;
}

macro_rules! impl_word {
    ($word:ty, $real:ty, $reals:ident) => {
        impl Word for $word {
            type Real = $real;
            type Reals<S: Simd> = $reals<S>;
            const BITS: u32 = <$word>::BITS;

            #[inline(always)]
            fn wrap(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn real(self) -> $real {
                self as $real
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                self as f64
            }

            // Adding a large constant leaves the integer in the low bits. `as` would not vectorise.
            #[inline(always)]
            fn round(real: $real) -> Self {
                const LIMIT: $real = 0.5 / <$real>::EPSILON;
                let real = if real < LIMIT { real } else { LIMIT };
                let real = if real > -LIMIT { real } else { -LIMIT };
                (real + 3.0 * LIMIT)
                    .to_bits()
                    .wrapping_sub((3.0 * LIMIT).to_bits()) as Self
            }
        }
    };
}

impl_word!(i32, f32, f32x16);
impl_word!(i64, f64, f64x8);

/// A buffer that is reused from chunk to chunk, for any plain type.
#[derive(Default)]
pub struct Buffer(Vec<u64>);

impl Buffer {
    /// Room for `len` values, holding whatever was there.
    pub fn take<T: Pod>(&mut self, len: usize) -> &mut [T] {
        const CACHE_LINE: usize = 64;
        let words = (len * size_of::<T>() + CACHE_LINE).div_ceil(8);
        if self.0.len() < words {
            self.0 = vec![0; words];
        }
        let skip = self.0.as_ptr().addr().wrapping_neg() % CACHE_LINE / 8;
        &mut bytemuck::cast_slice_mut(&mut self.0[skip..])[..len]
    }

    pub fn array<T: Pod, const N: usize>(&mut self) -> &mut [T; N] {
        self.take(N).try_into().expect("the length asked for")
    }
}
