//! Inputs for the benchmarks: generated fields, and real ones from `$ZFARRAY_DATA`.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs::File;
use std::io::BufReader;

use num_traits::{Float, NumCast};

/// Row-major values with a name.
pub struct Field<T> {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<T>,
}

/// A turbulence-like field: plane waves whose strength falls with their wavelength.
pub fn waves<T: Float>(shape: &[usize]) -> Vec<T> {
    let (&row, outer) = shape.split_last().expect("at least one axis");
    let mut sums = vec![0.0; shape.iter().product()];
    for wave in (1..=24).map(<f64 as From<i32>>::from) {
        let (number, strength) = (0.01 * 1.2f64.powf(wave), 0.76f64.powf(wave));
        let slope = |axis: usize| number * (wave * (1.7 + 0.6 * axis as f64)).cos();
        let along: Vec<_> = (0..row).map(|x| (slope(0) * x as f64).sin_cos()).collect();
        for (mut index, sums) in sums.chunks_mut(row.max(1)).enumerate() {
            let mut phase = wave;
            for (axis, length) in outer.iter().rev().enumerate() {
                phase += slope(axis + 1) * (index % length) as f64;
                index /= length;
            }
            let (sin, cos) = phase.sin_cos();
            for (sum, (sin_x, cos_x)) in sums.iter_mut().zip(&along) {
                *sum += strength * (sin * cos_x + cos * sin_x);
            }
        }
    }
    sums.into_iter()
        .map(|sum| NumCast::from(sum).expect("in range"))
        .collect()
}

/// [`waves`] under a name that gives its shape.
pub fn generated<T: Float>(shape: &[usize]) -> Field<T> {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    Field {
        name: format!("waves_{}", lengths.join("x")),
        shape: shape.to_vec(),
        values: waves(shape),
    }
}

/// The `.npy` files of type `T` in the directory `$ZFARRAY_DATA`, by name. NaN and fill values are
/// kept. Without the variable there are none, which is reported.
pub fn real<T: npyz::Deserialize>() -> Vec<Field<T>> {
    let Some(directory) = std::env::var_os("ZFARRAY_DATA") else {
        eprintln!("skipped: real fields, because ZFARRAY_DATA is not set");
        return Vec::new();
    };
    let entries = std::fs::read_dir(directory).expect("ZFARRAY_DATA is a directory");
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "npy"));
    paths.sort();
    let fields = paths.iter().filter_map(|path| {
        let file = npyz::NpyFile::new(BufReader::new(File::open(path).unwrap())).unwrap();
        let shape = file.shape().iter().map(|&length| length as usize).collect();
        let values = file.data::<T>().ok()?.collect::<Result<_, _>>().unwrap();
        Some(Field {
            name: path.file_stem()?.to_string_lossy().into_owned(),
            shape,
            values,
        })
    });
    fields.collect()
}
