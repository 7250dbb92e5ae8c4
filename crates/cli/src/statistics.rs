//! What is measured of values as they pass by in pieces.

use rayon::prelude::*;

use crate::value::Value;

/// The values in one thread's task.
const TASK_LEN: usize = 1 << 16;

/// The largest difference. A NaN or an infinity that came back as it was has none.
pub fn largest_error<T: Value>(values: &[T], decoded: &[T]) -> f64 {
    /// Independent maxima, which the compiler keeps in vectors.
    const LANES: usize = 16;
    let larger = |largest: f64, error: f64| if error > largest { error } else { largest };
    let tasks = values
        .par_chunks(TASK_LEN)
        .zip(decoded.par_chunks(TASK_LEN));
    let largest_of_task = |(values, decoded): (&[T], &[T])| {
        let mut largest = [0.0; LANES];
        let ((lines, rest), (decoded, decoded_rest)) =
            (values.as_chunks::<LANES>(), decoded.as_chunks::<LANES>());
        for (line, decoded) in lines.iter().zip(decoded) {
            for lane in 0..LANES {
                largest[lane] = larger(largest[lane], line[lane].distance(decoded[lane]));
            }
        }
        let rest = rest.iter().zip(decoded_rest).map(|(a, &b)| a.distance(b));
        rest.chain(largest).fold(0.0, larger)
    };
    tasks.map(largest_of_task).reduce(|| 0.0, larger)
}

/// The extremes of the values that are finite and not missing.
#[derive(Clone, Copy, Debug)]
pub struct Extremes {
    pub least: f64,
    pub greatest: f64,
}

impl Extremes {
    pub const NONE: Self = Self {
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
    };

    pub fn add<T: Value>(&mut self, values: &[T], missing: Option<f64>) {
        let of_task = |values: &[T]| {
            let points = ordinary(values, missing).map(|value| Self {
                least: value,
                greatest: value,
            });
            points.fold(Self::NONE, Self::join)
        };
        let tasks = values.par_chunks(TASK_LEN).map(of_task);
        *self = self.join(tasks.reduce(|| Self::NONE, Self::join));
    }

    fn join(self, other: Self) -> Self {
        Self {
            least: if other.least < self.least {
                other.least
            } else {
                self.least
            },
            greatest: if other.greatest > self.greatest {
                other.greatest
            } else {
                self.greatest
            },
        }
    }

    /// This fraction of the range, which may itself be too large for a float. Zero if there is none.
    pub fn share(self, fraction: f64) -> f64 {
        match self.greatest - self.least {
            range if range.is_finite() => fraction * range,
            _ => 2.0 * fraction * (self.greatest / 2.0 - self.least / 2.0),
        }
        .clamp(0.0, f64::MAX)
    }
}

/// The values that are finite and not missing.
pub fn ordinary<T: Value>(values: &[T], missing: Option<f64>) -> impl Iterator<Item = f64> {
    let missing = missing.unwrap_or(f64::NAN);
    let values = values.iter().map(|value| value.as_());
    values.filter(move |value: &f64| value.is_finite() && *value != missing)
}
