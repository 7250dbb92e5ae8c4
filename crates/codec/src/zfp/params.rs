//! The four numbers that select among zfp's modes.

/// When the coding of a block stops. Every mode of zfp is a choice of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Params {
    /// Shorter blocks are padded with zeros to this length.
    pub min_bits: u32,
    /// Longer blocks are cut to this length.
    pub max_bits: u32,
    /// The most bit planes that a block keeps.
    pub max_precision: u32,
    /// The exponent of the smallest bit plane kept. Below [`Self::MIN_EXPONENT`] it selects the
    /// reversible transform.
    pub min_exponent: i32,
}

impl Params {
    /// The exponent of the smallest `f64`.
    pub const MIN_EXPONENT: i32 = -1074;
    /// No limits: the length is that of the longest block that zfp can write.
    pub const UNLIMITED: Self = Self {
        min_bits: 1,
        max_bits: 16658,
        max_precision: 64,
        min_exponent: Self::MIN_EXPONENT,
    };

    /// Every block has the same length.
    #[inline]
    pub const fn fixed_rate(bits_per_block: u32) -> Self {
        Self {
            min_bits: bits_per_block,
            max_bits: bits_per_block,
            ..Self::UNLIMITED
        }
    }

    /// Every block keeps the same number of bit planes.
    #[inline]
    pub const fn precision(planes: u32) -> Self {
        Self {
            max_precision: planes,
            ..Self::UNLIMITED
        }
    }

    /// Every block keeps the bit planes that matter at a tolerance of `2^exponent`.
    #[inline]
    pub const fn accuracy(exponent: i32) -> Self {
        Self {
            min_exponent: exponent,
            ..Self::UNLIMITED
        }
    }

    /// Every bit pattern comes back.
    #[inline]
    pub const fn reversible() -> Self {
        Self::accuracy(Self::MIN_EXPONENT - 1)
    }

    /// Whether blocks use the reversible transform.
    #[inline]
    pub const fn is_reversible(&self) -> bool {
        self.min_exponent < Self::MIN_EXPONENT
    }
}

/// All that decides the bits of a block, apart from its size and the width of its values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    pub params: Params,
    pub float: bool,
    /// The error that the encoder makes sure of.
    pub tolerance: Option<f64>,
}
