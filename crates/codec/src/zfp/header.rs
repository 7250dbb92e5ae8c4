//! The bits at the start of a block.
//!
//! | block | header, lowest bit first |
//! |---|---|
//! | lossy float | `1`, exponent |
//! | lossy integer | nothing |
//! | reversible float, on a common exponent | `1`, `0`, exponent, precision - 1 |
//! | reversible float, as raw bits | `1`, `1`, precision - 1 |
//! | reversible integer | precision - 1 |
//! | float block with nothing to keep | `0` |

use super::params::Format;
use crate::simd::{BitLanes, Lanes, Word};

#[derive(Clone, Copy)]
pub(super) struct Header<V> {
    pub bits: V,
    pub length: V,
    /// The number of planes that follow.
    pub precision: V,
}

/// The biased exponent of the power of two just above a magnitude, or zero for zero.
#[inline(always)]
pub(super) fn exponent_above<V: Lanes>(magnitude: V) -> V {
    let nonzero = magnitude.with(0).less(magnitude);
    (magnitude.right(V::Word::FRACTION_BITS) + magnitude.with(1)).only(nonzero)
}

/// The exponent field of a float's header.
#[inline(always)]
pub(super) fn exponent_field<W: Word, V: Lanes>(bits: V, reversible: bool) -> V {
    bits.right(1 + u32::from(reversible)) & bits.with((1 << W::EXPONENT_BITS) - 1)
}

/// Which reversible float blocks hold raw bits.
#[inline(always)]
pub(super) fn is_raw<V: Lanes>(bits: V) -> V::Mask {
    (bits & bits.with(3)).equals(bits.with(3))
}

/// The most planes that a block of `W` may keep.
#[inline(always)]
fn max_precision<W: Word>(format: &Format) -> i64 {
    format.params.max_precision.min(W::BITS).into()
}

impl<V: Lanes> Header<V> {
    /// The header of a lossy block of `B` words `W` with the given biased exponent.
    #[inline(always)]
    pub fn lossy<W: Word, const B: usize>(format: &Format, exponent: V) -> Self {
        let (zero, one) = (exponent.with(0), exponent.with(1));
        let most = max_precision::<W>(format);
        if !format.float {
            return Self {
                bits: zero,
                length: zero,
                precision: zero.with(most),
            };
        }
        // Two more planes per axis, and two besides, allow for the transform's gain.
        let min_exponent = i64::from(format.params.min_exponent.min(1 << 14));
        let offset = i64::from(B.ilog2()) + 2 - W::EXPONENT_BIAS - min_exponent;
        let precision = (exponent + zero.with(offset))
            .clamp(0, most)
            .only(zero.less(exponent));
        let kept = zero.less(precision);
        Self {
            bits: (exponent.left(1) | one).only(kept),
            length: one + zero.with(W::EXPONENT_BITS.into()).only(kept),
            precision,
        }
    }

    /// The header of a reversible block whose coefficients need `precision` planes.
    #[inline(always)]
    pub fn reversible(format: &Format, exponent: V, raw: V::Mask, precision: V) -> Self {
        let (zero, one) = (exponent.with(0), exponent.with(1));
        let (exponent_bits, precision_bits) = (V::Word::EXPONENT_BITS, V::Word::BITS.ilog2());
        let precision = precision
            .min(zero.with(max_precision::<V::Word>(format)))
            .max(one);
        let (field, field_length) = (precision - one, zero.with(precision_bits.into()));
        if !format.float {
            return Self {
                bits: field,
                length: field_length,
                precision,
            };
        }
        let kept = raw | zero.less(exponent);
        let scaled = (field.left(exponent_bits) | exponent).left(2) | one;
        let length = field_length + zero.with(2) + zero.with(exponent_bits.into()).only(!raw);
        Self {
            bits: V::select(raw, field.left(2) | zero.with(3), scaled).only(kept),
            length: V::select(kept, length, one),
            precision: precision.only(kept),
        }
    }
}

impl<V: BitLanes> Header<V> {
    /// Reads the header at the start of `bits`, for a block of `B` words `W`.
    #[inline(always)]
    pub fn parse<W: Word, const B: usize>(format: &Format, bits: V) -> Self {
        let (zero, one) = (bits.with(0), bits.with(1));
        let kept = if format.float {
            (bits & one).equals(one)
        } else {
            zero.equals(zero)
        };
        let (length, precision) = if format.params.is_reversible() {
            let before = zero.with(2) + zero.with(W::EXPONENT_BITS.into()).only(!is_raw(bits));
            let before = if format.float { before } else { zero };
            let field = bits.right_by(before) & zero.with(i64::from(W::BITS) - 1);
            (before + zero.with(W::BITS.ilog2().into()), field + one)
        } else {
            let length = if format.float {
                1 + W::EXPONENT_BITS
            } else {
                0
            };
            let lossy = Self::lossy::<W, B>(format, exponent_field::<W, V>(bits, false));
            (zero.with(length.into()), lossy.precision)
        };
        Self {
            bits,
            length: V::select(kept, length, one),
            precision: precision.only(kept),
        }
    }
}
