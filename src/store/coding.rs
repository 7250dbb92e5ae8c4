//! How a block is coded.
//!
//! An accuracy block rounds its values to multiples of a power of two. Such grids nest, so however
//! often a value is rounded again, it never leaves the cell of the coarsest grid that it began in.
//! That is the whole proof of the bound, and the reason that a step may not exceed the tolerance.
//! The one exception is a first rounding to nearest, which errs by only half a step.

use zfarray_codec::{Params, scramble};

use crate::exponent::floor_log2;
use crate::mode::{Mode, bits_per_block};

/// Why blocks are being encoded, which decides how their values are rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every value is new.
    Load,
    /// Values that were stored before are to move as little as they can.
    Keep,
    /// A computation changed some values. A key makes the rounding stochastic.
    Update { key: Option<u64> },
}

impl Purpose {
    /// The same, with other random bits.
    pub fn salted(self, salt: u64) -> Self {
        match self {
            Self::Update { key } => Self::Update {
                key: key.map(|key| mix(key, salt)),
            },
            _ => self,
        }
    }
}

/// All that is needed, beside its bits, to decode a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coding {
    pub mode: Mode,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// No earlier rounding counts against a bound. An accuracy block has the double step.
    Fresh,
    /// Some values may have been rounded to a grid before.
    Rounded,
    /// An accuracy block that is kept losslessly, since its tolerance is too fine for the grid.
    Exact,
}

/// A block coder and its settings. Neighbours that share one are coded in one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coder {
    FixedRate { bits: u32 },
    Precision { planes: u32 },
    Reversible,
    Grid,
}

impl Coding {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            form: Form::Fresh,
        }
    }

    /// The coding of this block when it is encoded again.
    pub fn next(self, mode: Mode, purpose: Purpose) -> Self {
        let was_rounded = matches!(self.mode, Mode::Accuracy(_)) || self.form != Form::Fresh;
        let is_fresh = match (mode, purpose) {
            (Mode::Rate(_) | Mode::Precision(_), _) | (_, Purpose::Load) => true,
            (Mode::Accuracy(_), Purpose::Update { .. }) => false,
            _ => !was_rounded,
        };
        let form = if is_fresh { Form::Fresh } else { Form::Rounded };
        Self { mode, form }
    }

    #[inline]
    pub fn coder(self, rank: usize) -> Coder {
        match self.mode {
            Mode::Rate(rate) => Coder::FixedRate {
                bits: bits_per_block(rate, rank),
            },
            Mode::Precision(planes) => Coder::Precision { planes },
            Mode::Accuracy(_) if self.form != Form::Exact => Coder::Grid,
            Mode::Accuracy(_) | Mode::Lossless => Coder::Reversible,
        }
    }

    /// The exponent of a grid block's step.
    #[inline]
    pub fn exponent(self) -> i16 {
        match self.mode {
            Mode::Accuracy(tolerance) => {
                floor_log2(tolerance) + i16::from(self.form == Form::Fresh)
            }
            _ => 0,
        }
    }
}

impl Coder {
    #[inline]
    pub fn fixed_bits(self) -> Option<u32> {
        match self {
            Self::FixedRate { bits } => Some(bits),
            _ => None,
        }
    }

    /// The settings of the zfp coder, unless this is the grid coder.
    #[inline]
    pub fn params(self) -> Option<Params> {
        match self {
            Self::FixedRate { bits } => Some(Params::fixed_rate(bits)),
            Self::Precision { planes } => Some(Params::precision(planes)),
            Self::Reversible => Some(Params::reversible()),
            Self::Grid => None,
        }
    }
}

/// Number `counter` of the SplitMix64 sequence that starts at `seed`.
pub fn mix(seed: u64, counter: u64) -> u64 {
    scramble(seed.wrapping_add(counter.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}
