use zfarray::{Mode, Storage};

use super::*;
use study::Simulation;

/// Four cycles in eight domains: what failed, and the mean bytes after a flush.
fn outcome<S: Storage<f64>>(photons: usize, mode: Option<Mode>) -> (Option<String>, f64) {
    let mut cube = Cube::<S>::new(2, photons, true, mode).unwrap();
    let mut study = Study::new(4).unwrap();
    let run = study.run("test", &mut cube).unwrap();
    (run.failure(), run.mean_bytes)
}

#[test]
fn the_law_matches_tables_of_the_exponential_integral() {
    for (depth, integral) in [(0.0, 0.5), (0.5, 0.221_604_4), (2.0, 0.030_133_4)] {
        approx::assert_abs_diff_eq!(cube::transmission(depth), 2.0 * integral, epsilon = 1e-6);
    }
}

#[test]
fn direct_light_follows_the_law_and_energy_balances() {
    assert_eq!(outcome::<Vec<f64>>(5000, None).0, None);
}

#[test]
fn lossless_arrays_give_the_bits_of_the_vec() {
    let mut plain = Cube::<Vec<f64>>::new(2, 100, true, None).unwrap();
    let mut lossless = Cube::<Array3<f64>>::new(2, 100, true, Some(Mode::Lossless)).unwrap();
    plain.cycle().unwrap();
    lossless.cycle().unwrap();
    assert_eq!(lossless.field(), plain.field());
}

#[test]
fn flushed_arrays_are_smaller_and_keep_the_physics_unless_too_coarse() {
    let (_, plain) = outcome::<Vec<f64>>(1, None);
    for (mode, share) in [(Some(Mode::Rate(32.0)), 0.55), (None, 0.25)] {
        let (failure, bytes) = outcome::<Array3<f64>>(1000, mode);
        assert!(
            failure.is_none() && bytes < share * plain,
            "{mode:?}: {failure:?}, {bytes}"
        );
    }
    assert_ne!(
        outcome::<Array3<f64>>(200, Some(Mode::Accuracy(0.5))).0,
        None
    );
}
