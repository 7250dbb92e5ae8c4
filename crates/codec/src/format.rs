//! The tables and constants of both formats, for coders that run elsewhere, as on a GPU.

use crate::grid::fields::{self, group_starts, positions};
use crate::grid::transform;
use crate::order::position;
use crate::simd::Word;

pub use crate::blocks::padding_source;

/// Ones at the positions that have negative weight in negabinary.
pub const NEGABINARY_MASK: u64 = crate::zfp::ODD_BITS as u64;

/// The widest field for a group's shortfall in a grid block.
pub const SHORTFALL_BITS: u32 = fields::SHORTFALL_BITS as u32;

/// The bits in the fraction of a float of this many bits.
pub fn fraction_bits(float_bits: u32) -> u32 {
    match float_bits {
        32 => u32::FRACTION_BITS,
        _ => u64::FRACTION_BITS,
    }
}

/// The exponent of the step that the grid coder uses for floats of this many bits when it is given
/// `exponent`, and that of the largest magnitude that fits.
pub fn grid_exponents(float_bits: u32, exponent: i16) -> (i16, i16) {
    fn of<W: Word>(exponent: i16) -> (i16, i16) {
        let step = transform::step_exponent::<W>(exponent) as i16;
        (step, transform::limit_exponent::<W>(exponent))
    }
    match float_bits {
        32 => of::<u32>(exponent),
        _ => of::<u64>(exponent),
    }
}

/// The position in the block of each coefficient, in the order that zfp sends them.
pub fn zfp_order(rank: usize) -> Vec<usize> {
    let tables = [
        position::<4>,
        position::<16>,
        position::<64>,
        position::<256>,
    ];
    (0..1 << (2 * rank)).map(tables[rank - 1]).collect()
}

/// The positions in the block of each group's coefficients, in the order that the grid coder sends
/// them. The first group is the mean alone.
pub fn grid_groups(rank: usize) -> Vec<Vec<usize>> {
    fn of<const B: usize>() -> Vec<Vec<usize>> {
        let positions = positions::<B>().map(usize::from);
        let starts = group_starts::<B>();
        let groups = starts.windows(2).map(|ends| &positions[ends[0]..ends[1]]);
        (groups.filter(|group| !group.is_empty()).map(Vec::from)).collect()
    }
    [of::<4>, of::<16>, of::<64>, of::<256>][rank - 1]()
}
