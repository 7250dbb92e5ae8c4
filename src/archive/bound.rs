//! The promises that an archive can make about its errors.

use std::fmt;

use zfarray_archive::Limit;

use crate::error::{Error, Result};

/// How far decoded values may be from the originals. A bound of zero keeps every bit.
///
/// *The range* is the highest value less the lowest, without NaN, infinities and
/// [fill values](super::ValueRange).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bound {
    /// Every bit pattern comes back.
    Exact,
    /// No error is larger than this.
    Absolute(f64),
    /// No error is larger than this share of the range.
    Relative(f64),
    /// No error is larger than this share, below 1, of its own value. Zeros and signs are kept.
    Pointwise(f64),
    /// The root of the mean squared error is at most this.
    Rmse(f64),
    /// The peak signal-to-noise ratio, `20 log10(range / RMSE)`, is at least this many decibels.
    Psnr(f64),
    /// The tighter of two bounds, so that both hold.
    Both {
        /// As in [`Absolute`](Self::Absolute).
        absolute: f64,
        /// As in [`Relative`](Self::Relative).
        relative: f64,
    },
    /// The looser of two bounds.
    Either {
        /// As in [`Absolute`](Self::Absolute).
        absolute: f64,
        /// As in [`Relative`](Self::Relative).
        relative: f64,
    },
}

impl Bound {
    /// Whether the bound depends on the range, which a [`Writer`](super::Writer) must then be told.
    pub fn needs_range(self) -> bool {
        matches!(
            self,
            Self::Relative(_) | Self::Psnr(_) | Self::Both { .. } | Self::Either { .. }
        )
    }

    pub(super) fn check(self) -> Result<Self> {
        let (limit, wanted) = match self {
            Self::Pointwise(_) => (1.0, "at least 0 and below 1"),
            _ => (f64::INFINITY, "finite and not negative"),
        };
        if self
            .to_parts()
            .1
            .iter()
            .all(|number| (0.0..limit).contains(number))
        {
            return Ok(self);
        }
        Err(Error::invalid(format!(
            "the bound \"{self}\" is not valid: it must be {wanted}"
        )))
    }

    /// What each chunk must meet, for values that span `range`.
    pub(super) fn limit(self, range: f64) -> Limit {
        match self {
            Self::Exact => Limit::Absolute(0.0),
            Self::Absolute(tolerance) => Limit::Absolute(tolerance),
            Self::Relative(share) => Limit::Absolute(share * range),
            Self::Pointwise(share) => Limit::Pointwise(share),
            Self::Rmse(rmse) => Limit::Rmse(rmse),
            // Rounding to 24 bits hides the last digit of `powf`, which differs between platforms.
            Self::Psnr(decibels) => {
                let share = f64::from_bits(10f64.powf(-decibels / 20.0).to_bits() >> 29 << 29);
                Limit::Rmse(range * share)
            }
            Self::Both { absolute, relative } => Limit::Absolute(absolute.min(relative * range)),
            Self::Either { absolute, relative } => Limit::Absolute(absolute.max(relative * range)),
        }
    }

    /// The kind and the numbers that a header stores.
    pub(super) fn to_parts(self) -> (u8, [f64; 2]) {
        match self {
            Self::Exact => (0, [0.0; 2]),
            Self::Absolute(number) => (1, [number, 0.0]),
            Self::Relative(number) => (2, [number, 0.0]),
            Self::Pointwise(number) => (3, [number, 0.0]),
            Self::Rmse(number) => (4, [number, 0.0]),
            Self::Psnr(number) => (5, [number, 0.0]),
            Self::Both { absolute, relative } => (6, [absolute, relative]),
            Self::Either { absolute, relative } => (7, [absolute, relative]),
        }
    }

    pub(super) fn from_parts(kind: u8, [number, relative]: [f64; 2]) -> Option<Self> {
        let bound = match kind {
            0 => Self::Exact,
            1 => Self::Absolute(number),
            2 => Self::Relative(number),
            3 => Self::Pointwise(number),
            4 => Self::Rmse(number),
            5 => Self::Psnr(number),
            6 => Self::Both {
                absolute: number,
                relative,
            },
            7 => Self::Either {
                absolute: number,
                relative,
            },
            _ => return None,
        };
        bound.check().ok()
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact => write!(f, "exact"),
            Self::Absolute(tolerance) => write!(f, "absolute {tolerance:e}"),
            Self::Relative(share) => write!(f, "relative {share:e}"),
            Self::Pointwise(share) => write!(f, "pointwise {share:e}"),
            Self::Rmse(rmse) => write!(f, "RMSE {rmse:e}"),
            Self::Psnr(decibels) => write!(f, "PSNR {decibels} dB"),
            Self::Both { absolute, relative } => {
                write!(f, "absolute {absolute:e} and relative {relative:e}")
            }
            Self::Either { absolute, relative } => {
                write!(f, "absolute {absolute:e} or relative {relative:e}")
            }
        }
    }
}
