//! Kernels against plain loops. Arrays are lossless unless a test is about rounding, so results
//! must match exactly.

mod indexed;
mod pointwise;
mod stencil;

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use zfarray::{Array, Mode};

fn rng() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::XorShift)
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(count: usize, salt: usize) -> Vec<f64> {
    (0..count)
        .map(|at| ((at + salt) * 7919 % 1009) as f64 - 500.0)
        .collect()
}

fn array<const D: usize>(shape: [usize; D], salt: usize) -> (Array<f64, D>, Vec<f64>) {
    let values = numbers(shape.iter().product(), salt);
    (
        Array::from_slice(shape, &values, Mode::Lossless).unwrap(),
        values,
    )
}

fn flatten<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    (0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis])
}

fn indices<const D: usize>(region: &[Range<usize>; D]) -> impl Iterator<Item = [usize; D]> {
    (0..region.iter().map(Range::len).product()).map(|mut flat: usize| {
        let mut index = [0; D];
        for axis in (0..D).rev() {
            index[axis] = region[axis].start + flat % region[axis].len();
            flat /= region[axis].len();
        }
        index
    })
}

fn random_region<const D: usize>(rng: &mut TestRng, shape: [usize; D]) -> [Range<usize>; D] {
    shape.map(|length| match rng.random_ratio(1, 2) {
        true => 0..length,
        false => rng.random_range(0..=length / 2)..rng.random_range(length.div_ceil(2)..=length),
    })
}

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}
