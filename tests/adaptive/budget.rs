use zfarray::{Array2, Mode, Norm};

use super::*;

const SHAPE: [usize; 2] = [101, 122];

fn exact(value_at: impl FnMut([usize; 2]) -> f64) -> Array2<f64> {
    Array2::from_fn(SHAPE, Mode::Lossless, value_at).unwrap()
}

#[test]
fn a_budget_is_met_used_and_truly_reported() {
    let values = exact(front).to_vec();
    let mut previous = [f64::INFINITY; 2];
    for bytes in [3000, 7000, 7500, 20_000] {
        for (norm, previous) in [Norm::Max, Norm::Rms].into_iter().zip(&mut previous) {
            let mut a = exact(front);
            let reported = a.fit_to_bytes(bytes, norm).unwrap();
            let total = a.memory().total();
            assert!(
                total <= bytes && total > bytes * 9 / 10,
                "{total} of {bytes}"
            );
            let squares: f64 = a.iter().zip(&values).map(|(a, b)| (a - b).powi(2)).sum();
            let measured = match norm {
                Norm::Max => largest_error(&a.to_vec(), &values),
                _ => (squares / values.len() as f64).sqrt(),
            };
            approx::assert_relative_eq!(reported, measured, max_relative = 1e-9);
            assert!(reported <= *previous);
            *previous = reported;
        }
    }
}

#[test]
fn a_budget_beats_a_uniform_rate_of_the_same_size() {
    let uniform = Array2::from_fn(SHAPE, Mode::Rate(8.0), front).unwrap();
    let uniform_error = largest_error(&uniform.to_vec(), &exact(front).to_vec());
    let error = exact(front).fit_to_bytes(uniform.memory().total(), Norm::Max);
    assert!(error.unwrap() < uniform_error / 4.0);
}

#[test]
fn outliers_and_scale_do_not_mislead_the_search() {
    let plain = exact(front).fit_to_bytes(12_000, Norm::Rms).unwrap();
    for scale in [1e-290, 1.0, 1e270] {
        let mut a = exact(|[j, i]| match (j + i) / 7 % 8 {
            0 => 1e35 * scale,
            1 if j < 50 => f64::NAN,
            _ => scale * front([j, i]),
        });
        let error = a.fit_to_bytes(14_000, Norm::Rms).unwrap() / scale;
        assert!(
            error > 0.0 && error < 4.0 * plain,
            "{error} against {plain}"
        );
        assert_eq!(a[[0, 0]], 1e35 * scale);
    }
}

#[test]
fn ample_budgets_lose_nothing_and_impossible_ones_change_nothing() {
    let mut a = exact(front);
    let message = a.fit_to_bytes(100, Norm::Max).unwrap_err().to_string();
    assert!(message.contains("100 bytes are too few"), "{message}");
    assert_eq!(a.fit_to_bytes(usize::MAX, Norm::Max).unwrap(), 0.0);
    assert!(a.to_vec() == exact(front).to_vec());
    let least: usize = message.rsplit(' ').next().unwrap().parse().unwrap();
    assert!(a.fit_to_bytes(least, Norm::Max).is_ok() && a.memory().total() <= least);

    let mut empty = Array2::<f32>::zeros([0, 3], Mode::Rate(8.0)).unwrap();
    assert_eq!(empty.fit_to_bytes(1000, Norm::Rms).unwrap(), 0.0);
    assert!(empty.fit_to_bytes(1, Norm::Rms).is_err());
}
