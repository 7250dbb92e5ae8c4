//! The types of value that blocks hold.

use std::fmt::Debug;

use bytemuck::Pod;

use crate::simd::Word;

/// A type that the coders accept: `f32`, `f64`, `i32` or `i64`.
pub trait Scalar: Pod + Send + Sync + Debug + Sealed {
    /// Whether the type is a float.
    const FLOAT: bool;
}

pub trait Sealed {}

macro_rules! scalars {
    ($($type:ty: $float:literal),*) => {$(
        impl Sealed for $type {}
        impl Scalar for $type {
            const FLOAT: bool = $float;
        }
    )*};
}

scalars!(f32: true, f64: true, i32: false, i64: false);

/// `f32` or `f64`, with the conversions that generic code needs.
pub trait Real: Scalar + num_traits::Float + num_traits::NumAssign {
    /// The bits that a non-zero lossy zfp block spends before its first coefficient.
    const HEADER_BITS: u32;
    /// The bit pattern, which tells NaN payloads and the two zeros apart.
    fn pattern(self) -> u64;
    /// The float with the low bits of `pattern`.
    fn from_pattern(pattern: u64) -> Self;
    /// The same value.
    fn widen(self) -> f64;
    /// The nearest value.
    fn narrow(value: f64) -> Self;
}

macro_rules! reals {
    ($($float:ty: $word:ty),*) => {$(
        impl Real for $float {
            const HEADER_BITS: u32 = 1 + <$word>::EXPONENT_BITS;

            #[inline(always)]
            fn pattern(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn from_pattern(pattern: u64) -> Self {
                Self::from_bits(pattern as $word)
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

reals!(f32: u32, f64: u64);
