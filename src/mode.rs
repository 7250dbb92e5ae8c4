//! How much of each value an array keeps.

use std::fmt;

use crate::element::Float;
use crate::error::{Error, Result};
use crate::shape::block_len;

/// The highest rate: twice what any value can use, and the most that a zfp block may hold in 4-D.
pub(crate) const MAX_RATE: f64 = 128.0;

/// How an array, or one block of it, trades size for accuracy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mode {
    /// A fixed size, in bits per value, met to the nearest bit per block.
    ///
    /// A block of 4, 16, 64 or 256 values needs at least 9 bits for `f32` and 12 for `f64`. The
    /// highest rate is 128.
    Rate(f64),
    /// This many bit planes of each block, from 1 to 64. The error follows the block's largest
    /// magnitude, and the size its roughness.
    Precision(u32),
    /// Each element stays within this distance of the value last written to it, however often its
    /// neighbours are rewritten. It must be positive and finite.
    ///
    /// Zero stays zero, and no sign flips. See [`Rounding`] for how small changes add up.
    Accuracy(f64),
    /// Every bit pattern comes back, NaN payloads and `-0.0` included.
    Lossless,
}

/// How [`Mode::Accuracy`] rounds the values that a program writes. Either way they stay within
/// the tolerance, and a run repeats exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// Up or down, with the odds that make the mean exact, so that changes far below the tolerance
    /// add up. The default, with seed 0.
    Stochastic {
        /// Picks the sequence of random bits.
        seed: u64,
    },
    /// To the nearest value that can be stored. One write errs half as much, but changes that are
    /// small enough vanish.
    Nearest,
}

impl Mode {
    /// Checks that blocks of `S` in `rank` dimensions can be kept in this mode.
    pub(crate) fn check<S: Float>(self, rank: usize) -> Result<Self> {
        match self {
            Self::Rate(rate) => {
                let lowest = f64::from(S::HEADER_BITS) / block_len(rank) as f64;
                if !(rate <= MAX_RATE && bits_per_block(rate, rank) >= S::HEADER_BITS) {
                    return Err(Error::invalid(format!(
                        "rate {rate} is out of range: a {rank}-D array of {} takes from {lowest} \
                         to {MAX_RATE} bits per value",
                        std::any::type_name::<S>(),
                    )));
                }
            }
            Self::Accuracy(tolerance) => {
                if !(tolerance > 0.0 && tolerance.is_finite()) {
                    return Err(Error::invalid(format!(
                        "tolerance {tolerance} is not positive and finite; \
                         use Mode::Lossless for no error at all"
                    )));
                }
            }
            Self::Precision(1..=64) | Self::Lossless => {}
            Self::Precision(planes) => {
                return Err(Error::invalid(format!(
                    "precision {planes} is out of range: a block keeps from 1 to 64 bit planes"
                )));
            }
        }
        Ok(self)
    }
}

#[inline]
pub(crate) fn bits_per_block(rate: f64, rank: usize) -> u32 {
    (rate * block_len(rank) as f64 + 0.5) as u32
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rate(rate) => write!(f, "rate {rate}"),
            Self::Precision(planes) => write!(f, "precision {planes}"),
            Self::Accuracy(tolerance) => write!(f, "accuracy {tolerance:e}"),
            Self::Lossless => write!(f, "lossless"),
        }
    }
}
