//! Finding where a scan ends, without a loop over its bits.

use crate::simd::BitLanes;
use crate::zfp::transpose::ODD_BITS;

/// The front of a scan.
pub(super) struct Piece<V: BitLanes> {
    pub bits: V,
    pub length: V,
    pub coefficients: V,
    /// Whether the scan goes on past this piece.
    pub unfinished: V::Mask,
}

impl<V: BitLanes> Piece<V> {
    /// Parses `window`, which starts with a one and its group test.
    ///
    /// Every one is followed by a test, as a backslash is by the character that it escapes. So the
    /// scan ends at the zero after the first run of ones of odd length, which a borrow finds.
    #[inline(always)]
    pub fn parse<const B: usize>(window: V) -> Self {
        let (one, odd) = (window.with(1), window.with(ODD_BITS));
        let ends = (((window.left(1) | odd) - window) ^ odd) & !window;
        let stops = ends | one.left(62);
        let before_stop = !stops & (stops - one);
        let (cut, before_cut) = (before_stop.count_ones(), window & before_stop);
        let ones = before_cut.count_ones();
        // With an odd count of ones the bit at the cut is a test, and belongs to this piece. In
        // 2-D a scan that reaches the cut has passed the last coefficient anyway.
        let length = if B < 64 {
            cut - one
        } else {
            cut + (ones & one) - one.with(2)
        };
        let tests = if B < 64 { ones } else { ones - one }.right(1);
        let unfinished = ends.left(1).equals(one.with(0));
        Self {
            bits: before_cut.right(2),
            length,
            coefficients: length - tests,
            unfinished,
        }
    }
}
