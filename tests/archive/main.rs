//! Archives, checkpoints and the measures of quality.

mod bounds;
mod checkpoints;
#[path = "../common/mod.rs"]
mod common;
mod damage;
#[path = "../../benches/common/fields.rs"]
mod fields;
mod quality;
mod released;
mod streaming;

use zfarray::Float;
use zfarray::archive::{self, Bound};

use common::same_bits;

/// A seeded generator of numbers from -1 to 1.
fn noise(mut state: u64) -> impl FnMut() -> f64 {
    move || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

fn wide<T: Float>(value: T) -> f64 {
    value.to_f64().unwrap()
}

/// The decoded values, and the bits that each took.
fn round_trip<T: Float>(values: &[T], shape: &[usize], bound: Bound) -> (Vec<T>, f64) {
    let packed = archive::compress(values, shape, bound).unwrap();
    let (decoded, decoded_shape) = archive::decompress(&packed).unwrap();
    assert_eq!(decoded_shape, shape);
    (decoded, 8.0 * packed.len() as f64 / values.len() as f64)
}

/// Checks a bound from its definition, with the range of all finite values.
fn assert_holds<T: Float>(values: &[T], decoded: &[T], bound: Bound) {
    assert_eq!(values.len(), decoded.len());
    let finite = || {
        values
            .iter()
            .map(|&value| wide(value))
            .filter(|value| value.is_finite())
    };
    let range = (finite().fold(f64::MIN, f64::max) - finite().fold(f64::MAX, f64::min))
        .clamp(0.0, f64::MAX);
    let rmse = match bound {
        Bound::Rmse(rmse) => rmse,
        Bound::Psnr(decibels) => range * 10f64.powf(-decibels / 20.0),
        _ => f64::INFINITY,
    };
    let mut squares = 0.0;
    for (index, (&value, &decoded)) in values.iter().zip(decoded).enumerate() {
        if same_bits(&[value], &[decoded]) {
            continue;
        }
        let error = (wide(value) - wide(decoded)).abs();
        let allowed = match bound {
            Bound::Absolute(tolerance) => tolerance,
            Bound::Relative(share) => share * range,
            Bound::Pointwise(share) => share * wide(value).abs(),
            Bound::Both { absolute, relative } => absolute.min(relative * range),
            Bound::Either { absolute, relative } => absolute.max(relative * range),
            Bound::Rmse(_) | Bound::Psnr(_) => f64::MAX,
            _ => -1.0,
        };
        assert!(
            value.is_finite() && error <= allowed,
            "{bound}: value {index} went from {value:?} to {decoded:?}"
        );
        squares += if error > 0.0 {
            (error / rmse).powi(2)
        } else {
            0.0
        };
    }
    assert!(
        squares <= finite().count() as f64,
        "{bound}: the RMSE is too large"
    );
}
