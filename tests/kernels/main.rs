//! Kernels against plain loops. Arrays are lossless unless a test is about rounding, so results
//! must match exactly.

#[path = "../common/mod.rs"]
mod common;
mod indexed;
mod pointwise;
mod stencil;

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use zfarray::{Array, Mode};

use common::{flat, indices_in};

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
