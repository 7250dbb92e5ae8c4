//! Inputs that zfp's own arrays get wrong, for every rank and type, in full and partial blocks.

use zfarray::{Array, Array1, ErrorKind, Float, Mode};

use crate::for_every_kind;

fn scalar<T: Float>(value: f64) -> T {
    T::from(value).unwrap()
}

fn wide<T: Float>(values: Vec<T>) -> Vec<f64> {
    values.iter().map(|value| value.to_f64().unwrap()).collect()
}

/// `values` as they come back from a bulk load, and from being written one by one.
fn stored<T: Float, const D: usize>(side: usize, values: &[T], rate: f64) -> [Vec<f64>; 2] {
    let loaded = Array::from_slice([side; D], values, Mode::Rate(rate)).unwrap();
    let mut written = Array::<T, D>::zeros([side; D], Mode::Rate(rate)).unwrap();
    (0..values.len()).for_each(|i| written[i] = values[i]);
    written.flush();
    let indexed = (0..values.len()).map(|i| written[i]).collect();
    [wide(loaded.to_vec()), wide(indexed)]
}

/// Values from 1.5 to 4.5.
fn ramp<T: Float>(len: usize, scale: f64) -> Vec<T> {
    let value = |i: usize| scalar(scale * (1.5 + 3.0 * i as f64 / (len - 1) as f64));
    (0..len).map(value).collect()
}

#[test]
fn nan_and_infinities_survive_and_leave_their_neighbours_accurate() {
    fn check<T: Float, const D: usize>(side: usize) {
        let clean = ramp::<T>(side.pow(D as u32), 1.0);
        for special in [T::nan(), T::infinity(), T::neg_infinity()] {
            for place in [0, 2, clean.len() - 1] {
                let mut values = clean.clone();
                values[place] = special;
                for read in stored::<T, D>(side, &values, 16.0) {
                    for (i, (read, written)) in read.iter().zip(wide(values.clone())).enumerate() {
                        let is_same = read.to_bits() == written.to_bits();
                        assert!(is_same || i != place && (read - written).abs() < 2e-3);
                    }
                }
            }
        }
    }
    for_every_kind!(check);
}

#[test]
fn overwriting_nan_forgets_it() {
    let mut a = Array1::from_slice([4], &[1.5, 2.5, f64::NAN, 4.5], Mode::Rate(16.0)).unwrap();
    a[0] = 1.0;
    a.flush();
    assert!(a[2].is_nan());
    a[2] = 3.5;
    a.flush();
    assert!((a[2] - 3.5).abs() < 0.01);
    assert_eq!(a.memory().exceptions, 0);
}

#[test]
fn tiny_and_subnormal_values_come_back() {
    fn check<T: Float, const D: usize>(side: usize) {
        let scales = match size_of::<T>() {
            4 => [1e-31, 1e-40],
            _ => [1e-295, 1e-310],
        };
        for scale in scales {
            let values = ramp::<T>(side.pow(D as u32), scale);
            for read in stored::<T, D>(side, &values, 32.0) {
                for (read, written) in read.iter().zip(wide(values.clone())) {
                    assert!((read / written - 1.0).abs() < 1e-4, "{read} for {written}");
                }
            }
        }
    }
    for_every_kind!(check);
}

#[test]
fn the_largest_values_stay_finite() {
    fn check<T: Float, const D: usize>(side: usize) {
        for extreme in [T::max_value(), T::min_value()] {
            let mut values = vec![T::zero(); side.pow(D as u32)];
            values[0] = extreme;
            for read in stored::<T, D>(side, &values, 16.0) {
                assert!(read.iter().all(|value| value.is_finite()));
                assert!(read[0] / extreme.to_f64().unwrap() > 0.99);
            }
        }
    }
    for_every_kind!(check);
}

#[test]
fn writing_back_at_the_lowest_rates_is_stable_or_refused() {
    fn check<T: Float, const D: usize>(side: usize) {
        for bits in 9..40 {
            let mode = Mode::Rate(f64::from(bits) / 4_f64.powi(D as i32));
            let Ok(mut a) = Array::<T, D>::from_elem([side; D], T::one(), mode) else {
                continue;
            };
            for _ in 0..40 {
                a[0] *= T::one();
                a.flush();
            }
            assert!(a.iter().all(|value| value.abs() <= scalar(2.0)), "{a:?}");
        }
    }
    for_every_kind!(check);
}

#[test]
fn the_rate_is_the_one_asked_for() {
    fn bits_per_value<const D: usize>(shape: [usize; D], rate: f64) -> f64 {
        let noise = |index: [usize; D]| (index.iter().sum::<usize>() as f64).sin();
        let a = Array::from_fn(shape, Mode::Rate(rate), noise).unwrap();
        8.0 * a.memory().payload as f64 / a.len() as f64
    }
    for (measured, asked) in [
        (bits_per_value([1 << 16], 4.0), 4.0),
        (bits_per_value([1 << 16], 17.0), 17.0),
        (bits_per_value([1 << 16], 17.25), 17.25),
        (bits_per_value([256, 256], 2.0), 2.0),
        (bits_per_value([40, 40, 40], 33.0), 33.0),
    ] {
        assert!((measured - asked).abs() < 0.1, "{measured} for {asked}");
    }
}

#[test]
fn resizing_and_changing_the_rate_keep_the_data() {
    fn check<T: Float, const D: usize>(side: usize) {
        let values = ramp::<T>(side.pow(D as u32), 1.0);
        let mut a = Array::from_slice([side; D], &values, Mode::Rate(32.0)).unwrap();
        a[0] = scalar(5.0);
        let before = a.clone();
        a.resize([side + 4; D], scalar(3.0)).unwrap();
        a.set_mode(Mode::Rate(24.0)).unwrap();
        for (index, value) in a.indexed_iter() {
            let expected = before.get(index).unwrap_or(scalar(3.0));
            assert!((value - expected).abs() < scalar(1e-3), "{index:?}");
        }
        a.resize([2; D], T::zero()).unwrap();
        assert!((a[0] - scalar(5.0)).abs() < scalar(1e-3) && a.len() == 1 << D);
    }
    for_every_kind!(check);
}

#[test]
fn a_new_view_on_another_thread_sees_earlier_writes() {
    fn check<T: Float, const D: usize>(side: usize) {
        let mut a = Array::<T, D>::zeros([side; D], Mode::Rate(32.0)).unwrap();
        assert_eq!(a.get(0), Some(T::zero()));
        a[0] = scalar(5.0);
        let read = std::thread::scope(|scope| {
            let reader = scope.spawn(|| [a.view()[0], a.reader().at(0), a.get(0).unwrap()]);
            reader.join().unwrap()
        });
        assert_eq!(read, [scalar(5.0); 3]);
        assert!((a.view_mut()[0] - scalar(5.0)).abs() < scalar(1e-4));
    }
    for_every_kind!(check);
}

#[test]
fn a_dropped_view_keeps_its_writes() {
    fn check<T: Float, const D: usize>(side: usize) {
        let mut a = Array::<T, D>::zeros([side; D], Mode::Rate(32.0)).unwrap();
        assert_eq!(
            (a.get([side - 1; D]), a[[side - 1; D]]),
            (Some(T::zero()), T::zero())
        );
        a.view_mut()[[side - 1; D]] = scalar(5.0);
        for read in [a.get([side - 1; D]).unwrap(), a[[side - 1; D]]] {
            assert!((read - scalar(5.0)).abs() < scalar(1e-4));
        }
    }
    for_every_kind!(check);
}

#[test]
fn bad_shapes_and_rates_name_their_cause() {
    let refusal = |result: zfarray::Result<Array<f64, 2>>| {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        error.to_string()
    };
    for rate in [0.0, 0.5, -1.0, 1e9, f64::NAN, f64::INFINITY] {
        assert!(refusal(Array::zeros([4, 4], Mode::Rate(rate))).contains(&format!("rate {rate}")));
    }
    let mode = Mode::Rate(8.0);
    assert!(refusal(Array::zeros([usize::MAX, 2], mode)).contains("too large"));
    assert!(refusal(Array::from_slice([4, 4], &[0.0; 15], mode)).contains("15"));
}

#[test]
fn empty_arrays_work() {
    for shape in [[0, 4], [4, 0], [0, 0]] {
        let mut a = Array::<f32, 2>::zeros(shape, Mode::Rate(8.0)).unwrap();
        assert!(a.is_empty() && a.to_vec().is_empty() && a == a.clone());
        assert_eq!(
            (a.get(0), a.get([0, 0]), a.iter().next()),
            (None, None, None)
        );
        assert_eq!(a.blocks().count(), 0);
        a.for_each_mut(|_, _| panic!("there is no element"));
        assert!(
            a.view_mut()
                .split(0, 3)
                .unwrap()
                .iter()
                .all(|part| part.is_empty())
        );
        a.flush();
        a.resize([2, 2], 1.0).unwrap();
        assert_eq!(a.to_vec(), [1.0; 4]);
    }
}
