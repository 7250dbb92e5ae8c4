//! The accuracy bound under random writes, flushes, retunes and resizes.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRng};
use zfarray::{Array, Mode, Rounding, Zip};

use super::*;

/// The array, and for each element the value last written and the loosest tolerance since.
struct Trial<'r, T: Float, const D: usize> {
    rng: &'r mut TestRng,
    /// The size of ordinary values.
    scale: f64,
    array: Array<T, D>,
    model: BTreeMap<[usize; D], (T, f64)>,
}

fn random_value<T: Float>(rng: &mut TestRng, scale: f64) -> T {
    let sign = narrow::<T>([1.0, -1.0][rng.random_range(0..2)]);
    sign * match rng.random_range(0..60) {
        0 => T::nan(),
        1 => T::infinity(),
        2 => T::max_value(),
        3 => T::min_positive_value() * narrow(rng.random_range(0.0..1.0)),
        4 => narrow(scale * 2.0_f64.powi(rng.random_range(0..70))),
        5..10 => T::zero(),
        _ => narrow(scale * rng.random_range(0.0..1.0)),
    }
}

fn random_mode(rng: &mut TestRng, scale: f64) -> Mode {
    let tolerance = match rng.random_range(0..20) {
        0 | 1 => return Mode::Lossless,
        2 => f64::MAX,
        3 => 0.0,
        4..8 => scale * 2.0_f64.powi(-rng.random_range(20..70)),
        // Just at a power of two, the bound has nothing to spare.
        8..14 => 2.0_f64.powi(scale.log2() as i32 - rng.random_range(0..6)),
        _ => scale * rng.random_range(0.001..0.5),
    };
    Mode::Accuracy(tolerance.clamp(5e-324, f64::MAX))
}

fn is_in<const D: usize>(region: &[Range<usize>; D], index: &[usize; D]) -> bool {
    region
        .iter()
        .zip(index)
        .all(|(range, at)| range.contains(at))
}

impl<T: Float, const D: usize> Trial<'_, T, D> {
    fn random_region(&mut self) -> [Range<usize>; D] {
        self.array.shape().map(|length| {
            let start = self.rng.random_range(0..length);
            start..self.rng.random_range(start..length) + 1
        })
    }

    fn step(&mut self, longest: usize) {
        let (region, value) = (self.random_region(), random_value(self.rng, self.scale));
        let index = from_fn(|axis| region[axis].start);
        let mode = random_mode(self.rng, self.scale);
        match self.rng.random_range(0..10) {
            0..3 => {
                self.array[index] = value;
                self.model.insert(index, (value, 0.0));
            }
            3 => self.array.flush(),
            4 => self.array.set_region_mode(region, mode).unwrap(),
            5 => self.array.set_mode(mode).unwrap(),
            6 => self.array.map_inplace(|_| ()),
            7 => {
                let zip = Zip::new(self.array.update().retune(|_, _| mode)).within(region.clone());
                zip.for_each(|element| *element = value).unwrap();
                let written = self
                    .model
                    .iter_mut()
                    .filter(|entry| is_in(&region, entry.0));
                written.for_each(|(_, entry)| *entry = (value, 0.0));
            }
            8 => {
                let choices = [Rounding::Nearest, Rounding::Stochastic { seed: 7 }];
                self.array
                    .set_rounding(choices[self.rng.random_range(0..2)]);
            }
            _ => {
                let shape = [0; D].map(|_| self.rng.random_range(1..=longest));
                self.array.resize(shape, value).unwrap();
                let old = |index| *self.model.get(&index).unwrap_or(&(value, 0.0));
                let indices = self.array.indexed_iter().map(|(index, _)| index);
                self.model = indices.map(|index| (index, old(index))).collect();
            }
        }
    }

    fn check(&mut self) {
        for ((index, (written, bound)), stored) in self.model.iter_mut().zip(self.array.to_vec()) {
            if let Some(Mode::Accuracy(tolerance)) = self.array.block_mode(*index) {
                *bound = bound.max(tolerance);
            }
            let (written, stored) = (widen(*written), widen(stored));
            let keeps_sign = stored == 0.0 || written != 0.0 && written.signum() == stored.signum();
            let is_close = (stored - written).abs() <= *bound && keeps_sign;
            assert!(
                is_close || stored.to_bits() == written.to_bits(),
                "{index:?} holds {stored:e} for {written:e}, with a bound of {bound:e}"
            );
        }
    }
}

fn bound_holds<T: Float, const D: usize>(rng: &mut TestRng, longest: usize) {
    let extremes = [T::min_positive_value(), T::max_value()].map(widen);
    let scale = [1.0, 3e4, 1e-9, extremes[0], extremes[1]][rng.random_range(0..5)];
    let (shape, mode) = (
        [0; D].map(|_| rng.random_range(1..=longest)),
        random_mode(rng, scale),
    );
    let mut model = BTreeMap::new();
    let array = Array::<T, D>::from_fn(shape, mode, |index| {
        model
            .entry(index)
            .or_insert((random_value(rng, scale), 0.0))
            .0
    });
    let mut trial = Trial {
        rng,
        scale,
        array: array.unwrap(),
        model,
    };
    for _ in 0..30 {
        trial.check();
        trial.step(longest);
    }
    trial.array.flush();
    trial.check();
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::with_cases(std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap()))
    })]

    #[test]
    fn the_bound_holds_for_any_history(mut rng in Just(()).prop_perturb(|(), rng| rng)) {
        bound_holds::<f32, 1>(&mut rng, 150);
        bound_holds::<f64, 1>(&mut rng, 150);
        bound_holds::<f32, 2>(&mut rng, 22);
        bound_holds::<f64, 2>(&mut rng, 22);
        bound_holds::<f32, 3>(&mut rng, 10);
        bound_holds::<f64, 3>(&mut rng, 10);
        bound_holds::<f32, 4>(&mut rng, 6);
        bound_holds::<f64, 4>(&mut rng, 6);
    }
}
