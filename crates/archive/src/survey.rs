//! Finding the extremes of a field, and telling fill values from data.

use num_traits::Float as _;

use super::word::Word;
use crate::word::Float;

/// Fill values that are customary, and are recognised when no other value is as far out.
const CUSTOMARY_FILLS: [f64; 9] = [
    -999.0, -999.9, -9999.0, -9999.9, -99999.0, -999999.0, -32767.0, -32768.0, 9999.0,
];
/// An extreme is also a fill value if it is at least this large, and this many times any other.
const FILL_MAGNITUDE: f64 = 1e6;

/// The lowest and highest of some values. `low` is above `high` if there are none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes {
    /// The lowest.
    pub low: f64,
    /// The highest.
    pub high: f64,
}

impl Extremes {
    /// Those of no values.
    pub const NONE: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };
    pub(crate) const FINITE: Self = Self {
        low: f64::MIN,
        high: f64::MAX,
    };

    /// The extremes of the values within these, other than `missing`.
    pub(crate) fn narrow<T: Float>(self, values: &[T], missing: f64) -> Self {
        match size_of::<T>() {
            4 => extremes::<i32>(bytemuck::cast_slice(values), self, missing),
            _ => extremes::<i64>(bytemuck::cast_slice(values), self, missing),
        }
    }

    /// The extremes of both sets of values.
    pub fn join(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    pub(crate) fn magnitude(self) -> f64 {
        self.high.max(-self.low).max(0.0)
    }

    /// Whether either extreme could be a fill value, so that the next ones in are needed.
    pub(crate) fn may_hold_fill(self) -> bool {
        self.magnitude() >= FILL_MAGNITUDE || is_customary(self.low) || is_customary(self.high)
    }

    /// What lies strictly between these, for values of type `T`.
    pub(crate) fn inside<T: Float>(self) -> Self {
        match size_of::<T>() {
            4 => Self {
                low: (self.low as f32).next_up().into(),
                high: (self.high as f32).next_down().into(),
            },
            _ => Self {
                low: self.low.next_up(),
                high: self.high.next_down(),
            },
        }
    }

    /// Drops fill values from these extremes, given those of the values strictly `inside` them.
    pub fn without_fills(self, inside: Self) -> Self {
        let only = |value: f64| Self {
            low: value,
            high: value,
        };
        let is_fill = |value: f64, rest: Self| {
            let far = value.abs() >= FILL_MAGNITUDE * rest.magnitude().max(1.0);
            self.low < self.high && (far || is_customary(value))
        };
        let ends = [(self.low, self.high), (self.high, self.low)].into_iter();
        let rest = |other: f64| {
            if inside.low <= inside.high {
                inside
            } else {
                only(other)
            }
        };
        let kept = ends.filter(|&(end, other)| self.low <= self.high && !is_fill(end, rest(other)));
        kept.fold(inside, |kept, (end, _)| kept.join(only(end)))
    }
}

fn is_customary(value: f64) -> bool {
    CUSTOMARY_FILLS
        .iter()
        .any(|&fill| value == fill || value == f64::from(fill as f32))
}

/// Compares floats as integers, whose minimum the compiler may reorder into vectors. Distances from
/// an end of `within` wrap around for values beyond it, and so are never the least.
fn extremes<W: Word>(values: &[W::Real], within: Extremes, missing: f64) -> Extremes {
    let flip = |bits: W| bits ^ (bits >> (W::BITS - 1) as usize).unsigned_shr(1);
    let key = |value: W::Real| flip(bytemuck::cast(value));
    let low = key(W::Real::narrow(within.low).max(W::Real::min_value()));
    let high = key(W::Real::narrow(within.high).min(W::Real::max_value()));
    // Distances count from the lowest integer, so that they compare as signed numbers.
    let (below, above) = (low ^ W::min_value(), high ^ W::min_value());
    let missing = W::Real::narrow(missing);
    let (up, down) = vectorised!({
        let (mut up, mut down) = (W::max_value(), W::max_value());
        for &value in values {
            let key = if value == missing {
                W::max_value()
            } else {
                key(value)
            };
            up = up.min(key.wrapping_sub(&below));
            down = down.min(above.wrapping_sub(&key));
        }
        (up, down)
    });
    let (least, most) = (up.wrapping_add(&below), above.wrapping_sub(&down));
    let value = |key: W| bytemuck::cast::<W, W::Real>(flip(key)).widen();
    let found = !values.is_empty() && (low..=high).contains(&least);
    if found {
        Extremes {
            low: value(least),
            high: value(most),
        }
    } else {
        Extremes::NONE
    }
}
