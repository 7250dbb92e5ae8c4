//! Every kernel against the CPU codec, on the device that `Gpu::new` finds.

mod arrays;
mod bytes;
mod failures;
#[path = "../../../../benches/common/fields.rs"]
mod fields;

use std::fmt::Debug;
use std::sync::LazyLock;

use zfarray::{Array, Float, Mode, zfp};
use zfarray_codec::scramble;
use zfarray_gpu::Gpu;

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().unwrap());

trait Value: Float + zfp::Value + Debug {}

impl Value for f32 {}
impl Value for f64 {}

fn of<T: Value>(number: f64) -> T {
    T::from(number).unwrap()
}

/// Any float at all, which depends on every bit of `seed`.
fn any_pattern<T: Value>(seed: u64) -> T {
    bytemuck::pod_read_unaligned(&scramble(seed).to_le_bytes()[..size_of::<T>()])
}

/// A number from -1 to 1.
fn noise(seed: u64) -> f64 {
    scramble(seed) as i64 as f64 / i64::MAX as f64
}

/// A field in which stretches of the slowest axis have different characters.
fn patchwork<T: Value>(shape: &[usize], with_exceptions: bool) -> Vec<T> {
    let layer: usize = shape[1..].iter().product();
    let smallest = T::min_positive_value() * T::epsilon();
    let value = |(index, wave): (usize, T)| {
        let (band, seed) = (index / layer / 4, index as u64);
        let (rough, any) = (of::<T>(noise(seed)), any_pattern::<T>(seed));
        let power = of::<T>(2.0).powi((scramble(band as u64) % 70) as i32);
        let sometimes = |value: T| {
            if scramble(seed).is_multiple_of(9) {
                value
            } else {
                wave
            }
        };
        match band % if with_exceptions { 16 } else { 12 } {
            0 => wave,
            1 => rough,
            2 => T::zero(),
            3 => of(-0.3),
            4 => rough * (smallest * power),
            5 => rough * T::min_positive_value(),
            6 => (rough * of(8.0)).round() / of(1024.0),
            7 => -T::zero(),
            8 => (sometimes(T::zero()) - wave) * power,
            9 if any.is_finite() => any,
            10 => rough.signum() * (T::max_value() / power.min(of(1.0 + band as f64 % 3.0))),
            9 | 11 => rough * power,
            12 => sometimes(T::nan()),
            13 => T::nan(),
            14 => sometimes(rough.signum() * T::infinity()),
            _ => any,
        }
    };
    let waves = fields::waves::<T>(shape);
    waves.into_iter().enumerate().map(value).collect()
}

fn file_of<T: Value, const D: usize>(array: &Array<T, D>) -> Vec<u8> {
    let mut file = Vec::new();
    array.write_to(&mut file).unwrap();
    file
}

/// Compares bit patterns, and names the first that differs.
#[track_caller]
fn assert_same<T: bytemuck::Pod + Debug>(actual: &[T], expected: &[T], case: &str) {
    assert_eq!(actual.len(), expected.len(), "{case}");
    let differs = |(a, b): (&T, &T)| bytemuck::bytes_of(a) != bytemuck::bytes_of(b);
    if let Some(at) = actual.iter().zip(expected).position(differs) {
        panic!("{case}: {:?} at {at} is not {:?}", actual[at], expected[at]);
    }
}

/// Compresses and decompresses from both kinds of memory, and expects the CPU's bytes and values.
fn check<T: Value, const D: usize>(gpu: &Gpu, shape: [usize; D], values: &[T], mode: Mode) {
    let case = format!("{} {shape:?} at {mode}", T::TYPE);
    let expected = Array::from_slice(shape, values, mode).unwrap();
    let (file, decoded) = (file_of(&expected), expected.to_vec());

    let encoded = gpu
        .encode(shape, &gpu.upload(values).unwrap(), mode)
        .unwrap();
    assert_same(&file_of(&encoded.to_array().unwrap()), &file, &case);
    assert_same(
        &encoded.decode().unwrap().to_vec().unwrap(),
        &decoded,
        &case,
    );

    assert_same(
        &file_of(&gpu.compress(shape, values, mode).unwrap()),
        &file,
        &case,
    );
    let mut out = vec![T::one(); values.len()];
    gpu.decompress(&expected, &mut out).unwrap();
    assert_same(&out, &decoded, &case);
}
