//! How a block is coded.

use zfarray_codec::Params;

use crate::mode::{Mode, bits_per_block};

/// Why blocks are being encoded, which decides how their values are rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Every value is new.
    Load,
    /// Values that were stored before are to move as little as they can.
    Keep,
    /// A computation changed some values. The key picks the random bits of the rounding.
    Update { key: u64 },
}

/// All that is needed, beside its bits, to decode a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coding {
    pub mode: Mode,
}

/// A block coder and its settings. Neighbours that share one are coded in one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coder {
    FixedRate { bits: u32 },
    Precision { planes: u32 },
    Reversible,
}

impl Coding {
    pub fn new(mode: Mode) -> Self {
        Self { mode }
    }

    /// The coding of this block when it is encoded again.
    pub fn next(self, mode: Mode, _purpose: Purpose) -> Self {
        Self { mode }
    }

    #[inline]
    pub fn coder(self, rank: usize) -> Coder {
        match self.mode {
            Mode::Rate(rate) => Coder::FixedRate {
                bits: bits_per_block(rate, rank),
            },
            Mode::Precision(planes) => Coder::Precision { planes },
            Mode::Lossless => Coder::Reversible,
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

    #[inline]
    pub fn params(self) -> Params {
        match self {
            Self::FixedRate { bits } => Params::fixed_rate(bits),
            Self::Precision { planes } => Params::precision(planes),
            Self::Reversible => Params::reversible(),
        }
    }
}
