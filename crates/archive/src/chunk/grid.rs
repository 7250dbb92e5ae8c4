//! The grids that values are rounded to.

use crate::entropy::{BitReader, BitWriter};
use crate::word::Float;
use crate::word::Word;

/// Integers on a linear grid stay below this, so that floats hold them and their sums exactly.
pub const MAX_STEPS: f64 = (1u64 << 49) as f64;

/// Maps values to integers and back.
pub trait Grid<T: Float>: Copy {
    fn write(self, out: &mut BitWriter);
    /// The grid that is read can only [decode](Self::value).
    fn read(bits: &mut BitReader<'_>) -> Self;
    /// Any integer for a value that the grid cannot hold.
    fn index(self, value: T) -> i64;
    fn value<W: Word>(self, index: W) -> T;
    /// [`index`](Self::index), with its fraction if the grid has any use for that.
    fn position(self, value: T) -> f64;
    fn accepts(self, value: T, decoded: T) -> bool;
}

/// Multiples of a step, counted from a multiple near the middle of the values.
#[derive(Clone, Copy)]
pub struct Linear {
    pub step: f64,
    per_step: f64,
    origin: f64,
    tolerance: f64,
}

impl Linear {
    pub fn new(step: f64, middle: f64, tolerance: f64) -> Self {
        Self {
            step,
            per_step: step.recip(),
            origin: (middle / step).round(),
            tolerance,
        }
    }

    #[inline(always)]
    pub fn at<T: Float>(self, position: f64) -> T {
        T::narrow((position + self.origin) * self.step)
    }
}

impl<T: Float> Grid<T> for Linear {
    fn write(self, out: &mut BitWriter) {
        out.put(self.step.to_bits(), 64);
        out.put(self.origin.to_bits(), 64);
    }

    fn read(bits: &mut BitReader<'_>) -> Self {
        let (step, origin) = (f64::from_bits(bits.take(64)), f64::from_bits(bits.take(64)));
        Self {
            origin,
            ..Self::new(step, 0.0, 0.0)
        }
    }

    #[inline(always)]
    fn index(self, value: T) -> i64 {
        i64::round(self.position(value))
    }

    #[inline(always)]
    fn value<W: Word>(self, index: W) -> T {
        self.at(index.to_double())
    }

    #[inline(always)]
    fn position(self, value: T) -> f64 {
        value.widen() * self.per_step - self.origin
    }

    #[inline(always)]
    fn accepts(self, value: T, decoded: T) -> bool {
        let close = (value.widen() - decoded.widen()).abs() <= self.tolerance;
        // With no tolerance even the sign of zero counts.
        close & ((self.tolerance > 0.0) | (value.pattern() == decoded.pattern()))
    }
}

/// Every `stride`th float on both sides of zero, from a smallest magnitude up. Floats are evenly
/// spaced within a power of two, so the error is relative, and a stride of one loses nothing.
#[derive(Clone, Copy)]
pub struct Floating {
    smallest: u64,
    stride: u64,
    share: f64,
}

#[inline(always)]
fn sign_bit<T>() -> u64 {
    1 << (8 * size_of::<T>() - 1)
}

/// The bits of a value without its sign, which are ordered as magnitudes are.
#[inline(always)]
fn magnitude<T: Float>(value: T) -> u64 {
    value.pattern() & (sign_bit::<T>() - 1)
}

impl Floating {
    /// The coarsest grid on which each of `values` is within `share` of itself.
    #[inline(always)]
    pub fn new<T: Float>(values: &[T], share: f64) -> Self {
        let (below_smallest, bits) = values.iter().fold((u64::MAX, 0), |(least, bits), &value| {
            let magnitude = if value.is_finite() {
                magnitude(value)
            } else {
                0
            };
            (least.min(magnitude.wrapping_sub(1)), bits | magnitude)
        });
        // Rounding up into the next power of two meets floats twice as far apart.
        let stride = (2.0 * share / (1.0 + share) / T::epsilon().widen()) as u64;
        let lossless = 1 << bits.trailing_zeros().min(62);
        // Dividing by a small stride in floating point would not be exact enough.
        let coarse = stride > lossless && (stride >= 1 << 16 || size_of::<T>() == 4);
        let stride = if coarse {
            stride
        } else {
            lossless.max(1 << stride.max(1).ilog2())
        };
        Self {
            smallest: below_smallest.wrapping_add(1),
            stride,
            share,
        }
    }
}

impl<T: Float> Grid<T> for Floating {
    fn write(self, out: &mut BitWriter) {
        out.put(self.smallest, 64);
        out.put(self.stride, 64);
    }

    fn read(bits: &mut BitReader<'_>) -> Self {
        Self {
            smallest: bits.take(64),
            stride: bits.take(64),
            share: 0.0,
        }
    }

    #[inline(always)]
    fn index(self, value: T) -> i64 {
        let above = magnitude(value).wrapping_sub(self.smallest);
        let strides = if self.stride.is_power_of_two() {
            (above.wrapping_add(self.stride / 2) >> self.stride.trailing_zeros()) as i64
        } else {
            i64::round(above as i64 as f64 * (self.stride as f64).recip())
        };
        let index = if magnitude(value) == 0 {
            0
        } else {
            strides.wrapping_add(1)
        };
        if value.is_sign_negative() {
            index.wrapping_neg()
        } else {
            index
        }
    }

    #[inline(always)]
    fn value<W: Word>(self, index: W) -> T {
        let index: i64 = index.as_();
        let above = index
            .unsigned_abs()
            .wrapping_sub(1)
            .wrapping_mul(self.stride);
        let sign = if index < 0 { sign_bit::<T>() } else { 0 };
        T::from_pattern(if index == 0 {
            0
        } else {
            self.smallest.wrapping_add(above) | sign
        })
    }

    #[inline(always)]
    fn position(self, value: T) -> f64 {
        self.index(value) as f64
    }

    #[inline(always)]
    fn accepts(self, value: T, decoded: T) -> bool {
        let close = (value.widen() - decoded.widen()).abs() < self.share * value.widen().abs();
        close | (value.pattern() == decoded.pattern())
    }
}

/// The largest power of two of which `value` is a multiple. Infinite for zero.
#[inline(always)]
fn lowest_bit(value: f64) -> f64 {
    let bits = value.abs().to_bits();
    let has_fraction = bits << 12 != 0;
    let rest = f64::from_bits(if has_fraction { bits & (bits - 1) } else { 0 });
    if bits == 0 {
        f64::INFINITY
    } else {
        value.abs() - rest
    }
}

/// The largest power of two of which all of `values` are multiples.
#[inline(always)]
pub fn common_step<T: Float>(values: impl Iterator<Item = T>) -> f64 {
    let steps = values.map(|value| lowest_bit(value.widen()).to_bits());
    f64::from_bits(steps.fold(f64::INFINITY.to_bits(), u64::min))
}

/// The largest power of two that is not above a positive normal number. Zero for smaller ones.
pub fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() >> 52 << 52)
}
