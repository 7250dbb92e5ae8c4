use zfarray::{Array2, Array3, Mode, Zip};

#[test]
fn constant_arrays_take_under_a_tenth_of_a_bit_per_value() {
    for mode in [Mode::Accuracy(1e-6), Mode::Precision(30), Mode::Lossless] {
        for value in [0.0, 273.15, 1e30] {
            let a = Array3::<f64>::from_elem([256; 3], value, mode).unwrap();
            assert!(
                80 * a.memory().total() < a.len(),
                "{mode}: {:?}",
                a.memory()
            );
            assert!((a[[255, 7, 100]] - value).abs() <= 1e-7 * value);
        }
    }
}

#[test]
fn space_follows_a_moving_front() {
    let mut a = Array2::<f32>::zeros([64, 256], Mode::Accuracy(1e-5)).unwrap();
    let empty = a.memory().total();
    for step in 0..60 {
        let pulse = |j: usize, i: usize| {
            let behind = (4 * step + j / 2) as f32 - i as f32;
            if behind > 0.0 {
                (0.8 * behind).sin() * (-0.03 * behind).exp()
            } else {
                0.0
            }
        };
        let moved = Zip::new(a.overwrite()).for_each_row(|[j, start], row| {
            (start..).zip(row).for_each(|(i, x)| *x = pulse(j, i));
        });
        moved.unwrap();
        assert!(a.memory().slack <= a.memory().payload / 30);
    }
    let memory = a.memory();
    assert!(
        memory.slack + memory.index < memory.payload * 15 / 100,
        "{memory:?}"
    );
    a.fill(0.0);
    a.flush();
    assert_eq!(a.memory().total(), empty);
}

#[test]
fn a_tolerance_below_the_resolution_costs_about_as_much_as_lossless() {
    let size = |mode| {
        Array2::from_fn([80, 80], mode, super::front)
            .unwrap()
            .memory()
            .total()
    };
    assert!(size(Mode::Accuracy(1e-300)) < size(Mode::Lossless) * 11 / 10);
}
