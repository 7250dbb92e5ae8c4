//! Reductions over all ranks. Each rank's result is merged in `f64`, in the order of the ranks.

use num_traits::NumCast;
use zfarray::{Error, Float, Result};

use super::DistributedArray;

/// These are collective, and fail if a rank makes another call. Every rank gets the same bits.
/// Extremes are exact, while the rounding of sums depends on the layout.
impl<T: Float, const D: usize> DistributedArray<T, D> {
    fn merge(&self, call: &str, own: Result<T>, merge: fn(f64, f64) -> f64) -> Result<T> {
        let (call, own) = self.ballot(call, own);
        let all = self.comm.all_gather(&call, own)?;
        let merged = all.iter().filter_map(T::to_f64).reduce(merge);
        Ok(merged.and_then(NumCast::from).expect("floats convert"))
    }

    fn extreme(&self, call: &str, own: Option<T>, merge: fn(f64, f64) -> f64) -> Result<Option<T>> {
        let best = self.merge(call, Ok(own.unwrap_or(T::nan())), merge)?;
        Ok((!best.is_nan()).then_some(best))
    }

    /// The sum of the elements.
    pub fn sum(&self) -> Result<T> {
        self.merge("a sum", Ok(self.local.sum()), |a, b| a + b)
    }

    /// The smallest element that is not NaN, if there is one.
    pub fn min(&self) -> Result<Option<T>> {
        self.extreme("a minimum", self.local.min(), f64::min)
    }

    /// The largest element that is not NaN, if there is one.
    pub fn max(&self) -> Result<Option<T>> {
        self.extreme("a maximum", self.local.max(), f64::max)
    }

    /// The sum of the products of matching elements. It also fails if the layouts differ.
    pub fn dot(&self, other: &Self) -> Result<T> {
        let layouts = [self.layout, other.layout];
        let own = match layouts[0] == layouts[1] {
            true => self.local.dot(&other.local),
            false => Err(Error::invalid(format!("the layouts differ: {layouts:?}"))),
        };
        self.merge("a dot product", own, |a, b| a + b)
    }

    /// The sum of the magnitudes.
    pub fn norm_l1(&self) -> Result<T> {
        self.merge("an L1 norm", Ok(self.local.norm_l1()), |a, b| a + b)
    }

    /// The Euclidean norm, which is right even where the squares overflow or underflow.
    pub fn norm_l2(&self) -> Result<T> {
        self.merge("an L2 norm", Ok(self.local.norm_l2()), f64::hypot)
    }

    /// The largest magnitude: NaN if any element is, and zero if there are none.
    pub fn norm_max(&self) -> Result<T> {
        let larger = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
        self.merge("a maximum norm", Ok(self.local.norm_max()), larger)
    }
}
