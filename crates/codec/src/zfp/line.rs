//! A line of blocks halfway between values and bits.

use crate::cube::Row;

/// `L` blocks of `B` coefficients, as headers and bit planes.
#[repr(C, align(64))]
pub(super) struct Line<const L: usize, const B: usize> {
    /// In 2-D, plane `k` is the 16 bits from bit `k / 16 * 16` of row `k % 16`. In 3-D and 4-D,
    /// its `j`th word is row `64 * j + k`. In 1-D the rows are the coefficients.
    pub planes: [Row<L>; B],
    /// The header's bits.
    pub head: Row<L>,
    pub head_bits: Row<L>,
    /// How many planes, from the top, each block keeps.
    pub precision: Row<L>,
    /// Where each block starts in the stream, when decoding.
    pub start: Row<L>,
    /// Each block's length before padding, when encoding.
    pub length: Row<L>,
    /// Nonzero for a block that the mode cannot hold, when encoding.
    pub refused: Row<L>,
}

impl<const L: usize, const B: usize> Line<L, B> {
    pub const EMPTY: Self = Self {
        planes: [[0; L]; B],
        head: [0; L],
        head_bits: [0; L],
        precision: [0; L],
        start: [0; L],
        length: [0; L],
        refused: [0; L],
    };
}
