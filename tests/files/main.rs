//! `.zfa` files, and arrays to and from zfp streams.

mod arrays;
mod atomic;
#[path = "../common/mod.rs"]
mod common;
mod compatibility;
mod damage;
mod slabs;
mod streams;

use zfarray::{Array, Array2, Element, Float, Mode};

use common::same_bits;

const MODES: [Mode; 4] = [
    Mode::Rate(9.25),
    Mode::Precision(14),
    Mode::Accuracy(1e-3),
    Mode::Lossless,
];

/// Smooth stretches, noisy ones and runs of zeros, so that every form of index occurs.
fn field<T: Float>(len: usize) -> Vec<T> {
    let value = |i: usize| match i / 1500 % 6 {
        0 => (0.01 * i as f64).sin(),
        1 => (i * i % 1013) as f64,
        _ if i.is_multiple_of(3001) => 7.5,
        _ => 0.0,
    };
    (0..len).map(|i| T::from(value(i)).unwrap()).collect()
}

/// A small array with several modes, a mask of fill values and a listed exception.
fn motley() -> Array2<f32> {
    let mut values = field(9 * 14);
    values[20..34].fill(-9999.0);
    values[77] = f32::INFINITY;
    let mut array =
        Array2::from_slice_with_missing([9, 14], &values, Mode::Rate(6.0), -9999.0).unwrap();
    for (column, mode) in MODES.into_iter().enumerate() {
        array.set_block_mode([4, 4 * column], mode).unwrap();
    }
    array
}

fn bytes_of<T: Element, const D: usize>(array: &Array<T, D>) -> Vec<u8> {
    let mut bytes = Vec::new();
    array.write_to(&mut bytes).unwrap();
    bytes
}
