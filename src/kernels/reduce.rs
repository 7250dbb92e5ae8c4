//! Sums, extremes and norms. They accumulate in `f64`, in an order that only the shape decides.

use super::Zip;
use crate::array::Array;
use crate::element::Float;
use crate::error::Result;

/// Independent accumulators, which let the compiler use vectors without reordering anything.
const LANES: usize = 32;

/// Combines `term(a[i], b[i])` for every `i`.
#[inline(always)]
fn reduce_run<T: Float>(
    [a, b]: [&[T]; 2],
    identity: f64,
    term: impl Fn(f64, f64) -> f64,
    combine: &impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut lanes = [identity; LANES];
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(a[lane].widen(), b[lane].widen()));
        }
    }
    let rest = (a_rest.iter().zip(b_rest)).map(|(a, b)| term(a.widen(), b.widen()));
    lanes.into_iter().chain(rest).fold(identity, combine)
}

impl<T: Float, const D: usize> Array<T, D> {
    fn reduce(
        &self,
        identity: f64,
        term: impl Fn(f64) -> f64 + Sync,
        combine: impl Fn(f64, f64) -> f64 + Sync,
    ) -> f64 {
        let result = Zip::new(self).fold_runs(
            || identity,
            #[inline(always)]
            |so_far, run| {
                combine(
                    so_far,
                    reduce_run([run; 2], identity, |x, _| term(x), &combine),
                )
            },
            &combine,
        );
        result.expect("one array agrees with itself")
    }

    fn sum_of(&self, term: impl Fn(f64) -> f64 + Sync) -> f64 {
        self.reduce(0.0, term, |a, b| a + b)
    }

    /// The sum of the elements.
    pub fn sum(&self) -> T {
        T::narrow(self.sum_of(|x| x))
    }

    /// The largest of the elements times `sign`.
    fn extreme(&self, sign: f64) -> Option<T> {
        // This form is one instruction, and passes over NaN.
        let larger = |best, x| if x > best { x } else { best };
        let best = self.reduce(f64::NEG_INFINITY, |x| sign * x, larger);
        let exists = best > f64::NEG_INFINITY || self.sum_of(|x| f64::from(!x.is_nan())) > 0.0;
        exists.then(|| T::narrow(sign * best))
    }

    /// The smallest element that is not NaN, if there is one.
    pub fn min(&self) -> Option<T> {
        self.extreme(-1.0)
    }

    /// The largest element that is not NaN, if there is one.
    pub fn max(&self) -> Option<T> {
        self.extreme(1.0)
    }

    /// The sum of the products of matching elements.
    ///
    /// # Errors
    ///
    /// If the shapes differ.
    pub fn dot(&self, other: &Self) -> Result<T> {
        let sum = Zip::new((self, other)).fold_runs(
            || 0.0,
            #[inline(always)]
            |sum, (a, b)| sum + reduce_run([a, b], 0.0, |a, b| a * b, &|a, b| a + b),
            |a, b| a + b,
        );
        sum.map(T::narrow)
    }

    /// The sum of the magnitudes.
    pub fn norm_l1(&self) -> T {
        T::narrow(self.sum_of(f64::abs))
    }

    /// The Euclidean norm, which is right even where the squares overflow or underflow.
    pub fn norm_l2(&self) -> T {
        let squares = self.sum_of(|x| x * x);
        let scale = match squares {
            f64::INFINITY => 2.0_f64.powi(-600),
            tiny if tiny < 1e-200 => 2.0_f64.powi(600),
            _ => return T::narrow(squares.sqrt()),
        };
        T::narrow(self.sum_of(|x| (x * scale) * (x * scale)).sqrt() / scale)
    }

    /// The largest magnitude: NaN if any element is, and zero if there are none.
    pub fn norm_max(&self) -> T {
        // Without their sign, floats are ordered as their bits are, with NaN above infinity.
        let larger = |a: f64, b: f64| f64::from_bits(a.to_bits().max(b.to_bits()));
        T::narrow(self.reduce(0.0, f64::abs, larger))
    }
}
