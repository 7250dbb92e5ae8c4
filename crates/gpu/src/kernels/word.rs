//! Floats as bit patterns, to and from a block's integers.
//!
//! No kernel has a floating-point instruction. Devices differ in whether they flush subnormals, how
//! they round conversions, and whether they have `f64` at all, but they agree on integers.
//!
//! A block's *scale* is the biased exponent of the value whose integer is 2^(bits - 2).

use cubecl::prelude::*;

use super::Spec;

/// The unsigned integer as wide as a float. Sums wrap in it, which C does not promise of signed ones.
pub trait Word: Int + CubePrimitive<WithScalar<u32> = u32> {
    type Signed: Int;
}

impl Word for u32 {
    type Signed = i32;
}

impl Word for u64 {
    type Signed = i64;
}

#[cube]
pub fn constant<W: Word>(#[comptime] value: u64) -> W {
    W::new(comptime!(value as i64))
}

#[cube]
pub fn left<W: Word>(word: W, #[comptime] count: u32) -> W {
    word << constant::<W>(comptime!(u64::from(count)))
}

#[cube]
pub fn right<W: Word>(word: W, #[comptime] count: u32) -> W {
    word >> constant::<W>(comptime!(u64::from(count)))
}

#[cube]
pub fn right_signed<W: Word>(word: W, #[comptime] count: u32) -> W {
    W::cast_from(W::Signed::cast_from(word) >> W::Signed::new(comptime!(i64::from(count))))
}

/// Ones in the lowest `count` bits, which may be all.
#[cube]
pub fn low_ones<W: Word>(count: u32) -> W {
    let bits = comptime!(W::BITS);
    let all = constant::<W>(comptime!(u64::MAX >> (64 - bits)));
    select(count < bits, (all << W::cast_from(count)) ^ all, all)
}

/// The number of bits up to the highest one.
#[cube]
pub fn width<W: Word>(word: W) -> u32 {
    comptime!(W::BITS) - W::leading_zeros(word)
}

/// Clears the sign. Magnitudes are ordered as their patterns are.
#[cube]
pub fn magnitude<W: Word>(pattern: W) -> W {
    pattern & constant::<W>(comptime!(u64::MAX >> (65 - W::BITS)))
}

/// The integer of a value that fits the scale: cut towards zero, or `rounded` to the nearest with
/// ties towards zero.
#[cube]
pub fn to_integer<W: Word>(
    pattern: W,
    scale: u32,
    #[comptime] rounded: bool,
    #[comptime] spec: Spec,
) -> W {
    let (fraction, top) = comptime!((spec.fraction_bits(), spec.bits - 1));
    let size = magnitude::<W>(pattern);
    let exponent = max(u32::cast_from(right::<W>(size, fraction)), 1);
    // Taking all but one from the exponent's field leaves the hidden bit, if there is one.
    let significand = size - left::<W>(W::cast_from(exponent - 1), fraction);
    let aligned = left::<W>(significand, comptime!(top - 1 - fraction));
    let shift = scale - exponent;
    let whole = if comptime!(rounded) {
        let count = W::cast_from(shift);
        let below_half = right::<W>((W::new(1) << count) - W::new(1), 1u32);
        select(shift <= top, (aligned + below_half) >> count, W::new(0))
    } else {
        aligned >> W::cast_from(min(shift, top))
    };
    let sign = right_signed::<W>(pattern, top);
    (whole ^ sign) - sign
}

/// Whether a block of this scale may hold subnormals, or overflow.
#[cube]
pub fn is_extreme(scale: u32, #[comptime] spec: Spec) -> bool {
    scale < spec.bits || scale > comptime!(2 * spec.bias() - 2)
}

/// The value of an integer. As on the CPU, it is first rounded to a float's precision, and then in
/// an `extreme` block rounded again to a subnormal or held to the largest finite value.
#[cube]
pub fn to_float<W: Word>(
    integer: W,
    scale: u32,
    #[comptime] extreme: bool,
    #[comptime] spec: Spec,
) -> W {
    let (fraction, top) = comptime!((spec.fraction_bits(), spec.bits - 1));
    let dropped = comptime!(top - 1 - fraction);
    let sign = right_signed::<W>(integer, top);
    let size = (integer ^ sign) - sign;
    let zeros = W::leading_zeros(size | W::new(1));
    let aligned = right::<W>(size << W::cast_from(zeros), 1u32);
    let below_half = constant::<W>(comptime!((1u64 << (dropped - 1)) - 1));
    let odd = right::<W>(aligned, dropped) & W::new(1);
    let significand = right::<W>(aligned + below_half + odd, dropped);
    // The hidden bit adds one to the exponent, and a carry from the rounding another.
    let pattern = if comptime!(extreme) {
        let count = W::cast_from(min(max(zeros, scale) - scale, comptime!(fraction + 3)));
        let lost = (W::new(1) << count) - W::new(1);
        let nudge = right::<W>(lost, 1u32) + ((significand >> count) & lost & W::new(1));
        let exponent = min(max(zeros, scale) - zeros, comptime!(2 * spec.bias()));
        let sum = left::<W>(W::cast_from(exponent), fraction) + ((significand + nudge) >> count);
        min(sum, constant::<W>(comptime!(spec.infinity() - 1)))
    } else {
        left::<W>(W::cast_from(scale - zeros), fraction) + significand
    };
    select(size == W::new(0), size, pattern | left::<W>(sign, top))
}
