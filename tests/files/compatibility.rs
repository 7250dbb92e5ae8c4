//! Files of every format version, which every later release must read to the same values.
//!
//! The files are never written again. A new version gets a directory of its own.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use zfarray::file::Reader;
use zfarray::{Array, Array1, Array2, Array3, Array4, Element, Mode, Rounding};

use crate::{MODES, same_bits};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/files/version1/{name}.zfa"))
}

/// Exact in every float type, so the same on every machine.
fn ramp(n: usize) -> f32 {
    (n * n % 97) as f32 / 8.0 - 3.0
}

/// Two segments, one of runs and one of a repeated block.
fn sparse() -> Array1<f64> {
    let value = |[i]: [usize; 1]| {
        if i % 1000 < 9 && i < 4000 {
            ramp(i).into()
        } else {
            0.0
        }
    };
    Array1::from_fn([4200], Mode::Precision(24), value).unwrap()
}

/// Every mode, a fill value, NaN and an infinity.
fn mixed() -> Array2<f32> {
    let mut values: Vec<_> = (0..9 * 18).map(ramp).collect();
    values[20..34].fill(-9999.0);
    (values[77], values[140]) = (f32::INFINITY, f32::NAN);
    let mut array =
        Array2::from_slice_with_missing([9, 18], &values, Mode::Rate(12.0), -9999.0).unwrap();
    for (column, mode) in MODES.into_iter().enumerate() {
        array.set_block_mode([4, 4 * column], mode).unwrap();
    }
    array
}

/// Grid blocks that are fresh, rounded again, and too fine for the grid.
fn vectors() -> Array3<[f64; 2]> {
    let value = |[k, j, i]: [usize; 3]| {
        [
            ramp(k + j + i).into(),
            f64::from(ramp(i + j)) * [1.0, 1e30][i / 8],
        ]
    };
    let mut array = Array3::from_fn([5, 4, 10], Mode::Accuracy(0.01), value).unwrap();
    array.set_rounding(Rounding::Nearest);
    array[[0, 0, 0]] = [0.3, 0.7];
    array.flush();
    array
}

fn lossless() -> Array4<f32> {
    Array4::from_fn([2, 3, 4, 5], Mode::Lossless, |[w, z, y, x]| {
        ramp(w + 2 * z + 3 * y + x)
    })
    .unwrap()
}

/// `checksum` is the CRC-32 of the values that the file held when it was written.
fn check<T: Element, const D: usize>(name: &str, made_now: Array<T, D>, checksum: u32) {
    let array = Array::<T, D>::load(path(name)).unwrap();
    let values = array.to_vec();
    assert_eq!(
        crc32fast::hash(bytemuck::cast_slice(&values)),
        checksum,
        "{name}"
    );
    assert_eq!(
        (array.shape(), array.mode()),
        (made_now.shape(), made_now.mode())
    );
    assert!(array.missing() == made_now.missing());

    let mut reader = Reader::<T, _>::new(Cursor::new(std::fs::read(path(name)).unwrap())).unwrap();
    let read = reader.read(&array.shape().map(|length| 0..length)).unwrap();
    assert!(same_bits(&read, &values));
}

#[test]
fn version_1_files_still_hold_their_values() {
    check("sparse", sparse(), 0x75d5_3479);
    check("mixed", mixed(), 0xcabf_95a0);
    check("vectors", vectors(), 0x9fb8_3b89);
    check("lossless", lossless(), 0xbb3a_64a3);
}
