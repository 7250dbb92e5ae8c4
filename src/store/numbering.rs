//! The numbers that blocks have in the whole array, on which stochastic rounding is keyed.

use crate::shape::{Place, flatten, unflatten};

/// Shapes and an origin, in blocks. Ranks below 4 get leading axes of length 1.
#[derive(Clone, Copy)]
pub struct Numbering {
    own: [usize; 4],
    whole: [usize; 4],
    origin: [usize; 4],
    /// Each stretch of this many blocks is consecutive in the whole array too.
    run: usize,
}

impl Numbering {
    /// For a store of this shape that is a part of a larger array.
    pub fn new<const D: usize>(shape: [usize; D], place: &Place<D>) -> Self {
        let in_blocks = |lengths: [usize; D], filler| {
            let mut padded = [filler; 4];
            padded[4 - D..].copy_from_slice(&lengths.map(|length| length.div_ceil(4)));
            padded
        };
        let (own, whole) = (in_blocks(shape, 1), in_blocks(place.whole, 1));
        let last_cut = (0..4).rfind(|&axis| own[axis] != whole[axis]);
        Self {
            own,
            whole,
            origin: in_blocks(place.origin, 0),
            run: own[last_cut.unwrap_or(0)..].iter().product(),
        }
    }

    /// A block's number in the whole array, and how many from it on are consecutive there.
    pub fn locate(&self, block: usize) -> (usize, usize) {
        let position = unflatten(self.own, block);
        let position = std::array::from_fn(|axis| self.origin[axis] + position[axis]);
        (flatten(self.whole, position), self.run - block % self.run)
    }
}
