//! The measures against worked answers, and the guarantees against the worst errors.

use approx::assert_relative_eq;
use zfarray::archive::Bound;
use zfarray::quality::{Statistic, compare, compare_with_missing, tolerance_for};

use crate::fields::waves;
use crate::{noise, round_trip};

#[test]
fn measures_match_a_worked_example_at_any_scale() {
    for scale in [1.0, 1e-200] {
        let original = [1.0, 2.0, 3.0, 6.0, f64::NAN].map(|value| value * scale);
        let decoded = [1.5, 2.0, 2.0, 8.0, f64::NAN].map(|value| value * scale);
        let report = compare(&original, &decoded).unwrap();
        assert_eq!((report.count, report.mismatches), (4, 0));
        let rmse = (5.25f64 / 4.0).sqrt();
        let measured =
            [report.range, report.max_error, report.rmse, report.bias].map(|value| value / scale);
        assert_relative_eq!(measured[..], [5.0, 2.0, rmse, 0.375], max_relative = 1e-12);
        assert_relative_eq!(
            report.psnr,
            20.0 * (5.0 / rmse).log10(),
            max_relative = 1e-12
        );
        assert_relative_eq!(report.max_pointwise_error, 0.5, max_relative = 1e-12);
        let statistics = Statistic::ALL.map(|statistic| report.original(statistic) / scale);
        let variance = 3.5 * scale * scale / scale;
        assert_relative_eq!(
            statistics[..],
            [3.0, 12.5f64.sqrt(), variance, 3.5f64.sqrt(), 2.5, 2.0],
            max_relative = 1e-12
        );
        assert_relative_eq!(
            report.change(Statistic::Median) / scale,
            -0.5,
            max_relative = 1e-12
        );
    }
}

#[test]
fn lost_values_and_fills_are_reported() {
    let report = compare(&[1.0, 2.0, 1e35, f32::NAN], &[1.0, f32::NAN, 1e35, 0.0]).unwrap();
    assert_eq!((report.count, report.mismatches, report.range), (2, 1, 1.0));
    assert_eq!(
        (report.max_error, report.rmse),
        (f64::INFINITY, f64::INFINITY)
    );
    let report = compare_with_missing(&[1.0, -5.0, 3.0], &[1.0, -5.0, 3.0], Some(-5.0)).unwrap();
    assert_eq!((report.range, report.psnr), (2.0, f64::INFINITY));
    assert_eq!(
        compare::<f32>(&[], &[]).unwrap().change(Statistic::Median),
        0.0
    );
    assert!(compare(&[1.0], &[1.0, 2.0]).is_err());
    assert!(tolerance_for(&[1.0], Statistic::Mean, -1.0).is_err());
}

/// The largest move of a statistic under errors of size `tolerance`: all one way, away from or
/// towards zero, the mean and the median, and with random signs.
fn worst_change(values: &[f64], statistic: Statistic, tolerance: f64) -> f64 {
    let own = compare(values, values).unwrap();
    let centres = [
        f64::MIN,
        0.0,
        own.original(Statistic::Mean),
        own.original(Statistic::Median),
    ];
    let mut patterns: Vec<Vec<f64>> = centres
        .map(|centre| {
            values
                .iter()
                .map(|value| (value - centre).signum())
                .collect()
        })
        .into();
    patterns.extend((0..4).map(|seed| {
        std::iter::repeat_with(noise(seed))
            .map(f64::signum)
            .take(values.len())
            .collect()
    }));
    let change = |signs: &[f64], size: f64| {
        let moved: Vec<f64> = values
            .iter()
            .zip(signs)
            .map(|(value, sign)| value + sign * size)
            .collect();
        compare(values, &moved).unwrap().change(statistic).abs()
    };
    patterns
        .iter()
        .flat_map(|signs| [change(signs, tolerance), change(signs, -tolerance)])
        .fold(0.0, f64::max)
}

#[test]
fn guarantees_hold_against_adversarial_errors_and_are_tight() {
    let two_valued: Vec<f64> = (0..400)
        .map(|i| if i % 2 == 0 { 3.0 } else { -3.0 })
        .collect();
    let skewed: Vec<f64> = std::iter::repeat_with(noise(5))
        .map(|x| (4.0 * x).exp())
        .take(401)
        .collect();
    let fields = [
        two_valued,
        skewed,
        waves(&[20, 20]),
        vec![2.5; 50],
        vec![-1.0],
    ];
    for statistic in Statistic::ALL {
        for change in [1e-4, 0.1, 50.0] {
            let shares = fields.each_ref().map(|values| {
                worst_change(
                    values,
                    statistic,
                    tolerance_for(values, statistic, change).unwrap(),
                ) / change
            });
            assert!(
                shares.iter().all(|&share| share <= 1.0 + 1e-9),
                "{statistic}: {shares:?}"
            );
            assert!(
                shares[0] > 0.999,
                "{statistic} could have a larger tolerance: {shares:?}"
            );
        }
    }
}

#[test]
fn guarantees_hold_through_an_archive() {
    let values = waves::<f32>(&[60, 70]);
    for statistic in Statistic::ALL {
        let bound = Bound::Absolute(tolerance_for(&values, statistic, 1e-3).unwrap());
        let report = compare(&values, &round_trip(&values, &[60, 70], bound).0).unwrap();
        assert!(report.max_error > 0.0 && report.change(statistic).abs() <= 1e-3);
    }
}
