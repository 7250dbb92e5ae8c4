//! Inputs on which zfp's accuracy and rate modes go wrong, in every rank and both types, with
//! whole and partial blocks.

use zfarray::{Array, Array1, Mode, Rounding};

use super::*;

macro_rules! for_every_kind {
    ($check:ident) => {
        for side in [4, 5] {
            for_every_kind!($check, side, 1, 2, 3, 4);
        }
    };
    ($check:ident, $side:ident, $($rank:literal),*) => {
        $($check::<f32, $rank>([$side; $rank]); $check::<f64, $rank>([$side; $rank]);)*
    };
}

fn tiled<T: Float, const D: usize>(shape: [usize; D], pattern: [f64; 4]) -> Vec<T> {
    let values = pattern.into_iter().cycle().map(narrow);
    values.take(shape.iter().product()).collect()
}

#[test]
fn neighbours_of_a_rewritten_cell_do_not_drift() {
    fn check<T: Float, const D: usize>(shape: [usize; D]) {
        let mut values = tiled::<T, D>(shape, [0.0, 0.3, 0.6, 0.9]);
        let mut a = Array::from_slice(shape, &values, Mode::Accuracy(0.01)).unwrap();
        for i in 1..=1000 {
            values[0] = narrow((37 * i % 100) as f64 / 100.0);
            a[[0; D]] = values[0];
            a.flush();
        }
        assert!(largest_error(&a.to_vec(), &values) <= 0.01);
    }
    for_every_kind!(check);
}

#[test]
fn small_increments_to_a_constant_add_up() {
    fn check<T: Float, const D: usize>(shape: [usize; D]) {
        let mut a = Array::from_elem(shape, T::one(), Mode::Accuracy(0.01)).unwrap();
        for _ in 0..1000 {
            a.map_inplace(|x| *x += narrow(1e-4));
        }
        assert!((widen(a.sum()) / a.len() as f64 - 1.1).abs() < 0.001);
    }
    for_every_kind!(check);
}

/// How far the mean of a ramp rises when `add` adds 1e-4 to each element a thousand times.
fn rise(slope: f64, rounding: Rounding, add: impl Fn(&mut Array1<f64>)) -> f64 {
    let mut a = Array1::from_fn([4096], Mode::Accuracy(0.01), |[i]| i as f64 * slope).unwrap();
    a.set_rounding(rounding);
    let before = a.sum();
    (0..1000).for_each(|_| add(&mut a));
    (a.sum() - before) / 4096.0
}

#[test]
fn small_increments_to_a_ramp_add_up_unless_rounding_is_to_nearest() {
    let by_kernel = |a: &mut Array1<f64>| *a += 1e-4;
    let by_index = |a: &mut Array1<f64>| {
        (0..4096).for_each(|i| a[i] += 1e-4);
        a.flush();
    };
    let stochastic = Rounding::Stochastic { seed: 0 };
    // The mean of 4096 random walks has a standard deviation of 0.0004.
    assert!((rise(1e-4, stochastic, by_kernel) - 0.1).abs() < 0.002);
    assert!((rise(0.1, stochastic, by_index) - 0.1).abs() < 0.002);
    assert_eq!(rise(0.1, Rounding::Nearest, by_kernel), 0.0);
}

#[test]
fn a_run_repeats_for_one_seed_and_differs_for_another() {
    let run = |seed| {
        let mut a = Array::from_fn([30, 70], Mode::Accuracy(0.01), front).unwrap();
        a.set_rounding(Rounding::Stochastic { seed });
        for step in 0..5 {
            a *= 1.01;
            a[[step, 3]] += 0.123;
        }
        a.flush();
        a.to_vec()
    };
    assert!(run(1) == run(1) && run(1) != run(2));
}

#[test]
fn outliers_cost_their_neighbours_nothing() {
    fn check<T: Float, const D: usize>(shape: [usize; D]) {
        for (pattern, tolerance) in [
            ([280.5, 281.25, 1e35, 282.0], 0.01),
            ([3e7, 0.01, 0.02, 0.03], 1e-3),
            ([1e20, 1.0, 2.0, 3.0], 1e-3),
        ] {
            let values = tiled::<T, D>(shape, pattern);
            let a = Array::from_slice(shape, &values, Mode::Accuracy(tolerance)).unwrap();
            assert!(
                largest_error(&a.to_vec(), &values) <= tolerance,
                "{pattern:?}"
            );
        }
    }
    for_every_kind!(check);
}

#[test]
fn a_declared_fill_value_is_exact_and_harmless_in_every_mode() {
    fn check<T: Float, const D: usize>(shape: [usize; D]) {
        let (values, fill) = (
            tiled::<T, D>(shape, [0.25, 0.5, -9999.0, 0.75]),
            narrow(-9999.0),
        );
        for mode in [
            Mode::Rate(16.0),
            Mode::Precision(20),
            Mode::Accuracy(1e-3),
            Mode::Lossless,
        ] {
            let loaded = Array::from_slice_with_missing(shape, &values, mode, fill).unwrap();
            let mut written = Array::zeros(shape, mode).unwrap();
            written.set_missing(Some(fill));
            for ((index, _), &value) in loaded.indexed_iter().zip(&values) {
                written[index] = value;
            }
            written.flush();
            for stored in [loaded.to_vec(), written.to_vec()] {
                assert!(largest_error(&stored, &values) < 2e-3, "{mode} {shape:?}");
                assert!(stored.iter().skip(2).step_by(4).all(|&value| value == fill));
            }
        }
    }
    for_every_kind!(check);
}

#[test]
fn zero_stays_zero_and_no_sign_flips() {
    fn check<T: Float, const D: usize>(shape: [usize; D]) {
        let values = tiled::<T, D>(shape, [0.001, 0.0, 0.001, 5.1]);
        let mut a = Array::from_slice(shape, &values, Mode::Accuracy(0.01)).unwrap();
        for _ in 0..2 {
            assert!(a.iter().all(|value| value >= T::zero()));
            assert!(a.iter().skip(1).step_by(4).all(|value| value == T::zero()));
            a.map_inplace(|x| *x *= narrow(0.3));
        }
    }
    for_every_kind!(check);
}

#[test]
fn lossless_arrays_return_every_bit_pattern() {
    let special = [
        0,
        1 << 63,
        1,
        0x7ff0 << 48 | 1,
        0xfff8 << 48 | 77,
        0x7ff0 << 48,
    ];
    let scrambled = (1..500_u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let patterns: Vec<u64> = special.into_iter().chain(scrambled).collect();
    let doubles: &[f64] = bytemuck::cast_slice(&patterns);
    let mut a = Array::from_slice([5, 101], doubles, Mode::Lossless).unwrap();
    a.map_inplace(|_| ());
    assert_eq!(bytemuck::cast_slice::<_, u64>(&a.to_vec()), patterns);
    let singles: &[f32] = bytemuck::cast_slice(&patterns);
    let b = Array::from_slice([2, 5, 101], singles, Mode::Lossless).unwrap();
    assert_eq!(
        bytemuck::cast_slice::<_, u32>(&b.to_vec()),
        bytemuck::cast_slice::<_, u32>(singles)
    );
}

#[test]
fn impossible_modes_are_refused_by_name() {
    let tolerances = [0.0, -1.0, f64::NAN, f64::INFINITY].map(Mode::Accuracy);
    let causes = tolerances
        .into_iter()
        .map(|mode| (mode, "not positive and finite"));
    let others = [
        (Mode::Precision(0), "from 1 to 64"),
        (Mode::Precision(65), "from 1 to 64"),
    ];
    let mut a = Array1::from_elem([9], 1.5_f32, Mode::Lossless).unwrap();
    for (mode, cause) in causes.chain(others) {
        let errors = [Array1::<f32>::zeros([9], mode).map(drop), a.set_mode(mode)];
        assert!(
            errors
                .into_iter()
                .all(|error| error.unwrap_err().to_string().contains(cause))
        );
    }
    assert_eq!((a.mode(), a.to_vec()), (Mode::Lossless, vec![1.5; 9]));
}
