//! What compression did to a field, and which tolerance keeps a statistic in place.
//!
//! ```
//! use zfarray::archive::{self, Bound};
//! use zfarray::quality::{self, Statistic};
//!
//! let values: Vec<f64> = (0..6000).map(|i| (0.01 * i as f64).sin()).collect();
//! let tolerance = quality::tolerance_for(&values, Statistic::Variance, 1e-4)?;
//! let packed = archive::compress(&values, &[6000], Bound::Absolute(tolerance))?;
//!
//! let report = quality::compare(&values, &archive::decompress(&packed)?.0)?;
//! assert!(report.change(Statistic::Variance).abs() <= 1e-4);
//! # Ok::<(), zfarray::Error>(())
//! ```
//!
//! Statistics cover the places whose original is an ordinary value: not NaN, an infinity or a
//! [fill value](ValueRange). They are computed in `f64`, on a copy of the values.

mod summaries;

use std::fmt;

use crate::archive::ValueRange;
use crate::element::Float;
use crate::error::{Error, Result};
use crate::store::is_worth_threads;
use summaries::{largest, moments, quartiles};

/// A number that sums up a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Statistic {
    /// The arithmetic mean.
    Mean,
    /// The root of the mean square.
    Rms,
    /// The mean squared distance from the mean.
    Variance,
    /// The root of the variance.
    StandardDeviation,
    /// The middle value, or the mean of the middle two.
    Median,
    /// The upper quartile less the lower, each interpolated linearly as NumPy does.
    InterquartileRange,
}

impl Statistic {
    /// Every statistic.
    pub const ALL: [Self; 6] = [
        Self::Mean,
        Self::Rms,
        Self::Variance,
        Self::StandardDeviation,
        Self::Median,
        Self::InterquartileRange,
    ];
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            [
                "mean",
                "RMS",
                "variance",
                "standard deviation",
                "median",
                "interquartile range",
            ][*self as usize],
        )
    }
}

/// How a decoded field differs from its original. With no ordinary values, errors and statistics
/// are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The places that hold ordinary values.
    pub count: usize,
    /// The other places, at which the decoded field has something else than the original.
    pub mismatches: usize,
    /// The original's highest ordinary value less its lowest.
    pub range: f64,
    /// The largest error. Infinite if an ordinary value came back as NaN or an infinity.
    pub max_error: f64,
    /// The largest error as a share of its own value. Infinite if a zero changed.
    pub max_pointwise_error: f64,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// `20 log10(range / rmse)` in decibels. Infinite if nothing changed.
    pub psnr: f64,
    /// The mean of decoded less original.
    pub bias: f64,
    original: [f64; 6],
    decoded: [f64; 6],
}

impl Comparison {
    /// A statistic of the original.
    pub fn original(&self, statistic: Statistic) -> f64 {
        self.original[statistic as usize]
    }

    /// A statistic of the decoded field.
    pub fn decoded(&self, statistic: Statistic) -> f64 {
        self.decoded[statistic as usize]
    }

    /// How far a statistic rose.
    pub fn change(&self, statistic: Statistic) -> f64 {
        let (original, decoded) = (self.original(statistic), self.decoded(statistic));
        if original == decoded {
            0.0
        } else {
            decoded - original
        }
    }
}

/// Compares a decoded field with its original.
///
/// # Errors
/// If they differ in length.
pub fn compare<T: Float>(original: &[T], decoded: &[T]) -> Result<Comparison> {
    compare_with_missing(original, decoded, None)
}

/// [`compare`] with a declared fill value.
///
/// # Errors
/// As [`compare`].
pub fn compare_with_missing<T: Float>(
    original: &[T],
    decoded: &[T],
    missing: Option<T>,
) -> Result<Comparison> {
    if original.len() != decoded.len() {
        let (original, decoded) = (original.len(), decoded.len());
        return Err(Error::invalid(format!(
            "the original has {original} values, but the decoded field has {decoded}"
        )));
    }
    let range = ValueRange::of(original, missing);
    let (is_ordinary, range) = (range.filter(), range.width());
    let empty = || Vec::with_capacity(original.len());
    let (mut before, mut after, mut mismatches) = (empty(), empty(), 0);
    for (a, b) in std::iter::zip(original, decoded).map(|(a, b)| (a.widen(), b.widen())) {
        if is_ordinary(a) {
            before.push(a);
            after.push(b);
        } else if a != b && !(a.is_nan() && b.is_nan()) {
            mismatches += 1;
        }
    }
    let size = |a: f64, b: f64| {
        if b.is_nan() {
            f64::INFINITY
        } else {
            (b - a).abs()
        }
    };
    let max_error = largest(&before, &after, size);
    let max_pointwise_error = largest(&before, &after, |a, b| size(a, b) / a.abs());
    let [bias, rmse, _] = moments(&before, &after, |a, b| b - a);
    let rmse = if max_error.is_finite() {
        rmse
    } else {
        max_error
    };
    let (original, decoded) = match is_worth_threads(before.len()) {
        true => rayon::join(|| statistics(&mut before), || statistics(&mut after)),
        false => (statistics(&mut before), statistics(&mut after)),
    };
    Ok(Comparison {
        original,
        decoded,
        count: before.len(),
        mismatches,
        range,
        max_error,
        max_pointwise_error,
        rmse,
        psnr: if rmse == 0.0 {
            f64::INFINITY
        } else {
            20.0 * (range.log10() - rmse.log10())
        },
        bias,
    })
}

/// The largest absolute tolerance under which `statistic` cannot move by more than `change`,
/// whatever the signs and pattern of the errors.
///
/// | statistic | tolerance `e` | because |
/// |---|---|---|
/// | mean, median | `change` | no mean or order statistic moves further than the values do |
/// | RMS, standard deviation | `change` | both are norms, and that of the errors is at most `e` |
/// | interquartile range | `change / 2` | the quartiles can move apart |
/// | variance | `√(σ² + change) − σ` | the standard deviation `σ` can reach `σ + e` |
///
/// The guarantee is for the exact statistic. One computed in floats has its own rounding.
///
/// # Errors
/// If `change` is negative or not finite.
pub fn tolerance_for<T: Float>(values: &[T], statistic: Statistic, change: f64) -> Result<f64> {
    tolerance_for_with_missing(values, None, statistic, change)
}

/// [`tolerance_for`] with a declared fill value.
///
/// # Errors
/// As [`tolerance_for`].
pub fn tolerance_for_with_missing<T: Float>(
    values: &[T],
    missing: Option<T>,
    statistic: Statistic,
    change: f64,
) -> Result<f64> {
    /// Covers the rounding in `σ` and in the formula.
    const MARGIN: f64 = 1.0 - 1e-9;
    if !(0.0..=f64::MAX).contains(&change) {
        return Err(Error::invalid(format!(
            "the {statistic} may move by {change}, which must be finite and not negative"
        )));
    }
    Ok(match statistic {
        Statistic::Mean | Statistic::Median | Statistic::Rms | Statistic::StandardDeviation => {
            change
        }
        Statistic::InterquartileRange => change / 2.0,
        Statistic::Variance if change == 0.0 => 0.0,
        Statistic::Variance => {
            let is_ordinary = ValueRange::of(values, missing).filter();
            let ordinary = values
                .iter()
                .map(|value| value.widen())
                .filter(|&value| is_ordinary(value));
            let ordinary: Vec<_> = ordinary.collect();
            let [.., deviation] = moments(&ordinary, &ordinary, |value, _| value);
            // The same as in the table, without the cancellation.
            MARGIN * change / (deviation.hypot(change.sqrt()) + deviation)
        }
    })
}

/// In the order of [`Statistic::ALL`]. Overwrites the values.
fn statistics(values: &mut [f64]) -> [f64; 6] {
    let [mean, rms, deviation] = moments(values, values, |value, _| value);
    let [lower, median, upper] = quartiles(values);
    [
        mean,
        rms,
        deviation * deviation,
        deviation,
        median,
        upper - lower,
    ]
}
