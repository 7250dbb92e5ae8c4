//! Arrays and views, through their public interface.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod interop;
mod lattice;
mod lending;
mod model;
mod vec_like;
mod views;

use zfarray::{Array, Element, Mode};

use common::{flat, indices, same_bits};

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

struct Random(fastrand::Rng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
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
