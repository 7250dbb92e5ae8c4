//! The range of a field's values.

use rayon::prelude::*;
use zfarray_archive::{Coded, Extremes};

use crate::element::Float;

/// Values are surveyed this many at a time, so that the second look finds them in cache.
const PIECE: usize = 1 << 15;

/// The range that relative bounds refer to, gathered piece by piece.
///
/// NaN, infinities and fill values do not count. The lowest or highest value is taken for a fill
/// value if it is a customary one such as -9999, or if its magnitude is at least 10⁶ and 10⁶ times
/// that of all others, as 1e20 and 9.97e36 usually are. Any other can be declared as `missing`.
#[derive(Clone, Copy, Debug)]
pub struct ValueRange {
    /// NaN if none was declared.
    missing: f64,
    /// The extremes, and the next ones in.
    extremes: [Extremes; 2],
}

impl ValueRange {
    /// The range of `values`, other than `missing`.
    pub fn of<T: Float>(values: &[T], missing: Option<T>) -> Self {
        let missing = missing.map_or(f64::NAN, T::widen);
        let mut range = Self {
            missing,
            extremes: [Extremes::NONE; 2],
        };
        range.add(values);
        range
    }

    /// Takes in more values.
    pub fn add<T: Float>(&mut self, values: &[T]) {
        let survey = |piece: &[T]| match size_of::<T>() {
            4 => f32::survey(bytemuck::cast_slice(piece), self.missing),
            _ => f64::survey(bytemuck::cast_slice(piece), self.missing),
        };
        self.extremes = if values.len() > 32 * PIECE {
            let pieces = values.par_chunks(PIECE).map(survey);
            join(self.extremes, pieces.reduce(|| [Extremes::NONE; 2], join))
        } else {
            values.chunks(PIECE).map(survey).fold(self.extremes, join)
        };
    }

    /// The highest value less the lowest, or zero if none counts.
    pub fn width(&self) -> f64 {
        let Extremes { low, high } = self.ordinary();
        (high - low).clamp(0.0, f64::MAX)
    }

    /// Tells the values that count from NaN, infinities and fill values.
    pub(crate) fn filter(&self) -> impl Fn(f64) -> bool + use<> {
        let (Extremes { low, high }, missing) = (self.ordinary(), self.missing);
        move |value| (low..=high).contains(&value) && value != missing
    }

    fn ordinary(&self) -> Extremes {
        self.extremes[0].without_fills(self.extremes[1])
    }
}

fn join(a: [Extremes; 2], b: [Extremes; 2]) -> [Extremes; 2] {
    let outer = a[0].join(b[0]);
    let ends = [a, b]
        .into_iter()
        .flatten()
        .flat_map(|extremes| [extremes.low, extremes.high]);
    let inside = ends.filter(|&end| outer.low < end && end < outer.high);
    [
        outer,
        inside
            .map(|end| Extremes {
                low: end,
                high: end,
            })
            .fold(Extremes::NONE, Extremes::join),
    ]
}
