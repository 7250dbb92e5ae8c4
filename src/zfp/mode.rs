//! zfp's compression modes, and the coder that each selects.

use zfarray_codec::{Params, ZfpCoder};

use super::Value;
use crate::exponent::{floor_log2, power_of_two};
use crate::{Error, Result};

/// The longest block that a header can describe.
const MAX_BLOCK_BITS: u32 = 1 << 15;

/// The range of `min_exponent` in a header.
pub(super) const EXPONENTS: std::ops::RangeInclusive<i32> = -16495..=16272;

/// How a zfp stream trades size for accuracy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// This many bits per value, rounded to a whole number of bits per block of 4^d values.
    Rate(f64),
    /// This many bit planes, 1 to 64, which bounds the error relative to a block's largest value.
    Precision(u32),
    /// No float is off by more than this. Zero keeps every plane, and promises nothing.
    Accuracy(f64),
    /// Every bit pattern comes back.
    Reversible,
    /// zfp's four parameters. A block ends at whichever limit it meets first.
    Expert {
        /// Shorter blocks are padded to this length.
        min_bits: u32,
        /// The longest block, at most 32768 bits.
        max_bits: u32,
        /// The most bit planes, 1 to 64.
        max_precision: u32,
        /// The exponent of the smallest bit plane kept. Below -1074 it selects the reversible
        /// transform.
        min_exponent: i32,
    },
}

impl Mode {
    /// The same mode as an [`Expert`](Self::Expert) one, for a field of 1 to 4 axes.
    ///
    /// # Errors
    /// If the mode or the rank is not valid.
    pub fn to_expert(self, rank: usize) -> Result<Self> {
        if !(1..=4).contains(&rank) {
            return Err(Error::invalid(format!("zfp takes 1 to 4 axes, not {rank}")));
        }
        self.params(rank).map(Self::expert)
    }

    pub(crate) fn params(self, rank: usize) -> Result<Params> {
        let params = match self {
            Self::Rate(rate) => {
                let bits = (rate * f64::from(1 << (2 * rank)) + 0.5) as u32;
                if !(1..=MAX_BLOCK_BITS).contains(&bits) {
                    let most = MAX_BLOCK_BITS >> (2 * rank);
                    return Err(Error::invalid(format!(
                        "rate {rate} is not possible in {rank}-D: it must be positive and at most {most}"
                    )));
                }
                Params::fixed_rate(bits)
            }
            Self::Precision(planes) => Params::precision(planes),
            Self::Accuracy(0.0) => Params::UNLIMITED,
            Self::Accuracy(tolerance) if tolerance > 0.0 && tolerance.is_finite() => {
                Params::accuracy(floor_log2(tolerance).into())
            }
            Self::Accuracy(tolerance) => {
                return Err(Error::invalid(format!(
                    "tolerance {tolerance} is negative or not finite"
                )));
            }
            Self::Reversible => Params::reversible(),
            Self::Expert {
                min_bits,
                max_bits,
                max_precision,
                min_exponent,
            } => Params {
                min_bits: min_bits.max(1),
                max_bits,
                max_precision,
                min_exponent,
            },
        };
        let Params {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        } = params;
        Err(Error::invalid(if !(1..=64).contains(&max_precision) {
            format!("precision {max_precision} is not between 1 and 64")
        } else if !(min_bits..=MAX_BLOCK_BITS).contains(&max_bits) {
            format!("max_bits {max_bits} is not between min_bits {min_bits} and {MAX_BLOCK_BITS}")
        } else if !EXPONENTS.contains(&min_exponent) {
            format!("min_exponent {min_exponent} is not in {EXPONENTS:?}")
        } else {
            return Ok(params);
        }))
    }

    /// The simplest mode with these parameters.
    pub(crate) fn of(params: Params, rank: usize) -> Self {
        let Params {
            max_bits,
            max_precision,
            min_exponent,
            ..
        } = params;
        let simple = [
            Self::Rate(f64::from(max_bits) / f64::from(1 << (2 * rank))),
            Self::Reversible,
            Self::Accuracy(power_of_two(min_exponent.min(f64::MAX_EXP - 1))),
            Self::Precision(max_precision),
        ];
        let same = |mode: &Self| {
            params != Params::UNLIMITED && mode.params(rank).is_ok_and(|own| own == params)
        };
        simple
            .into_iter()
            .find(same)
            .unwrap_or(Self::expert(params))
    }

    pub(super) fn expert(params: Params) -> Self {
        Self::Expert {
            min_bits: params.min_bits,
            max_bits: params.max_bits,
            max_precision: params.max_precision,
            min_exponent: params.min_exponent,
        }
    }

    /// The error that the mode promises not to exceed.
    pub(super) fn tolerance(self) -> Option<f64> {
        match self {
            Self::Accuracy(tolerance) if tolerance > 0.0 => Some(tolerance),
            _ => None,
        }
    }

    pub(super) fn coder<T: Value>(self, rank: usize) -> Result<ZfpCoder<T>> {
        let params = self.params(rank)?;
        let coder = ZfpCoder::new(rank, params);
        let (bits, header) = (params.max_bits, coder.max_header_bits());
        if bits < header {
            let least = f64::from(header) / f64::from(1 << (2 * rank));
            return Err(Error::invalid(format!(
                "{bits} bits per block cannot hold the {header}-bit header of an {} block: \
                 the lowest rate in {rank}-D is {least}",
                T::TYPE
            )));
        }
        Ok(self
            .tolerance()
            .map_or(coder, |tolerance| coder.checking(tolerance)))
    }
}
