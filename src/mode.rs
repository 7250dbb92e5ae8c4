//! How much of each value an array keeps.

use std::fmt;

use crate::element::Float;
use crate::error::{Error, Result};
use crate::shape::block_len;

/// The highest rate: twice what any value can use, and the most that a zfp block may hold in 4-D.
const MAX_RATE: f64 = 128.0;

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
    /// Every bit pattern comes back, NaN payloads and `-0.0` included.
    Lossless,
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
            Self::Lossless => write!(f, "lossless"),
        }
    }
}
