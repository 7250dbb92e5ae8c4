//! Regions in compressed form, and kernels on the parts of an array, all within one process.

mod blocks;
#[path = "../common/mod.rs"]
mod common;
mod kernels;

use zfarray::{Array, Mode};

use common::same_bits;

const MODES: [Mode; 5] = [
    Mode::Rate(11.3),
    Mode::Precision(17),
    Mode::Accuracy(1e-4),
    Mode::Accuracy(0.1),
    Mode::Lossless,
];

/// Rough values, among them NaN, a fill value and outliers that recur.
fn awkward<const D: usize>(index: [usize; D]) -> f32 {
    let hash = index.iter().fold(7, |hash, at| (hash * 31 + at) % 1013);
    match index[0] % 16 {
        5 if hash % 9 == 0 => f32::NAN,
        6 if hash % 5 == 0 => -9999.0,
        8..12 if hash % 3 > 0 => 1e30 * (1 + index[D - 1] / 4 % 7) as f32,
        _ => (hash as f32).sin(),
    }
}

/// An array with exceptions, whose blocks are in several modes.
fn tuned<const D: usize>(shape: [usize; D], mode: Mode) -> Array<[f32; 2], D> {
    let mut array = Array::from_fn(shape, mode, |at| [awkward(at), at[D - 1] as f32]).unwrap();
    array.set_missing(Some(-9999.0));
    let choose = |origin: [usize; D], _: &[_]| match origin[0] % 24 {
        0..12 => mode,
        _ => MODES[origin[D - 1] / 8 % MODES.len()],
    };
    array.retune(choose).unwrap();
    array
}

/// Equal in every bit and every block's mode.
#[track_caller]
fn assert_same<const D: usize>(a: &Array<[f32; 2], D>, b: &Array<[f32; 2], D>) {
    assert_eq!(a.shape(), b.shape());
    assert!(same_bits(&a.to_vec(), &b.to_vec()), "the values differ");
    let corners = a
        .indexed_iter()
        .filter(|(at, _)| at.iter().all(|at| at % 4 == 0));
    for (index, _) in corners {
        assert_eq!(a.block_mode(index), b.block_mode(index));
    }
}
