//! Arrays and views, through their public interface.

mod cases;
mod interop;
mod lattice;
mod lending;
mod model;
mod vec_like;
mod views;

use zfarray::{Array, Element, Mode};

/// Calls `$check::<T, D>(side)` for each float type and rank, with whole and with partial blocks.
macro_rules! for_every_kind {
    ($check:ident) => {
        for side in [4, 5] {
            for_every_kind!($check, side, 1, 2, 3, 4);
        }
    };
    ($check:ident, $side:ident, $($rank:literal),*) => {
        $($check::<f32, $rank>($side); $check::<f64, $rank>($side);)*
    };
}
use for_every_kind;

/// A lossless array in which each element is its flat index.
fn numbered<const D: usize>(shape: [usize; D]) -> Array<f64, D> {
    Array::from_fn(shape, Mode::Lossless, |index| flat(shape, index) as f64).unwrap()
}

/// A small seeded generator (SplitMix64).
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn index<const D: usize>(&mut self, shape: [usize; D]) -> [usize; D] {
        shape.map(|length| self.below(length))
    }

    /// An element whose components lie between -1 and 1.
    fn element<T: Element>(&mut self) -> T {
        let mut element = [T::zeroed()];
        for component in bytemuck::cast_slice_mut::<T, T::Scalar>(&mut element) {
            *component = num_traits::cast(self.below(2_000_001) as f64 / 1e6 - 1.0).unwrap();
        }
        element[0]
    }
}

/// Every index of `shape`, in row-major order.
fn indices<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = [0; D];
        for axis in (0..D).rev() {
            (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
        }
        index
    })
}

fn flat<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    (0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis])
}
