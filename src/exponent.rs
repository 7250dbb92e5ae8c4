//! Between positive floats and their binary exponents, exactly and subnormals included.

/// The exponent of the smallest positive `f64`.
pub const FINEST: i32 = -1074;

/// The exponent of the power of two at or below a positive, finite number.
#[inline]
pub fn floor_log2(number: f64) -> i16 {
    match number.to_bits() >> 52 {
        0 => number.to_bits().ilog2() as i16 + FINEST as i16,
        biased => biased as i16 - 1023,
    }
}

/// `2^exponent` for an exponent of at most 1023, or the smallest positive `f64` if that is more.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(match exponent.max(FINEST) {
        subnormal @ ..-1022 => 1 << (subnormal - FINEST),
        normal => ((normal + 1023) as u64) << 52,
    })
}
