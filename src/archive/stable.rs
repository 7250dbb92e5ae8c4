//! Archives whose errors do not add up when they are decoded, changed in part and written again.
//!
//! The predictors' own grids follow the data, so each round trip would move every value. Here values
//! are rounded to a grid that is fixed, on which they then stay, and coded without loss.

use zfarray_archive::Limit;
use zfarray_codec::Backend;

use super::writer::write_batches;
use super::{Bound, Encoder, FORMAT, Header, ValueRange};
use crate::element::Float;
use crate::error::Result;
use crate::exponent::{floor_log2, power_of_two};
use crate::file::container::ChunkWriter;

impl Encoder {
    /// As [`compress`](Self::compress), for values of which some may have been through this call
    /// before, with the same bound. Each stays within the bound of its *first* value, however often
    /// that happens. The archive is larger, most of all for smooth fields.
    ///
    /// The range is the widest that any of those calls saw. It leaves out zeros, which may be
    /// padding. `Rmse` and `Psnr` hold for each value, and so for any mean.
    ///
    /// ```
    /// use zfarray::archive::{self, Bound, Encoder};
    ///
    /// let (encoder, mut values) = (Encoder::new(Bound::Absolute(0.01)), vec![0.3_f64; 50]);
    /// for round in 0..20 {
    ///     values[0] = round.into();
    ///     values = archive::decompress(&encoder.compress_stable(values, &[50])?)?.0;
    /// }
    /// assert!((values[1] - 0.3).abs() <= 0.01);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`compress`](super::compress).
    pub fn compress_stable<T: Float>(
        &self,
        mut values: Vec<T>,
        shape: &[usize],
    ) -> Result<Vec<u8>> {
        let is_ordinary = ValueRange::of(&values, self.missing.map(T::narrow)).filter();
        let range = (self.range).or_else(|| {
            (self.bound.needs_range()).then(|| range_without_zeros(&values, &is_ordinary))
        });
        let header = Header::new::<T>(shape, self.bound, range, self.missing)?;
        header.check_len(values.len())?;
        let write = |bound: Bound, values: &[T], measure: bool| -> Result<_> {
            let mut chunks = ChunkWriter::new(Vec::new(), &FORMAT)?;
            header.write_chunk(&mut chunks)?;
            let coding = Header {
                bound,
                ..header.clone()
            };
            let error = write_batches(&mut chunks, &coding, values, measure)?;
            Ok((chunks.finish()?, error))
        };

        let Limit::Pointwise(share) = header.limit() else {
            if let Some(step) = linear_step(&header) {
                // Adding zero turns -0, which is not on the grid, into 0.
                round(&mut values, is_ordinary, |value| {
                    T::narrow((value.widen() / step).round_ties_even() * step + 0.0)
                });
            }
            return Ok(write(Bound::Exact, &values, false)?.0);
        };
        // The most floats, as a power of two, that may lie between two points of the grid.
        let epsilon = T::epsilon().widen();
        let stride = 1u64 << ((2.0 * share.min(0.5) / epsilon) as u64).max(1).ilog2();
        round(&mut values, is_ordinary, |value| match value.is_normal() {
            true => T::from_pattern((value.pattern() + stride / 2) & !(stride - 1)),
            false => value,
        });
        // One fill value would hide the stride from a lossless coder, so try the bound that has it.
        let half = (stride as f64 + 0.5) * epsilon / 2.0;
        match write(Bound::Pointwise(half / (1.0 - half)), &values, true)? {
            (archive, 0.0) => Ok(archive),
            _ => Ok(write(Bound::Pointwise(0.0), &values, false)?.0),
        }
    }
}

fn range_without_zeros<T: Float>(values: &[T], is_ordinary: impl Fn(f64) -> bool) -> f64 {
    let counted =
        (values.iter().map(|value| value.widen())).filter(|&x| x != 0.0 && is_ordinary(x));
    let (low, high) = counted.fold((f64::MAX, f64::MIN), |(low, high), x| {
        (low.min(x), high.max(x))
    });
    (high - low).clamp(0.0, f64::MAX)
}

/// The power of two that values are rounded to multiples of, unless they must be exact.
fn linear_step(header: &Header) -> Option<f64> {
    let tolerance_at = |range: f64| match header.bound.limit(range) {
        Limit::Absolute(number) | Limit::Rmse(number) | Limit::Pointwise(number) => number,
    };
    let most = match header.range {
        None => 2.0 * tolerance_at(0.0),
        // A range that grows rounds a value again, to ever coarser grids. Those half steps add up
        // to less than the last whole one. Earlier errors may also have widened the range.
        Some(range) => tolerance_at((range - 2.0 * tolerance_at(range)).max(0.0)),
    };
    (most > 0.0).then(|| power_of_two(floor_log2(most.min(f64::MAX)).into()))
}

/// Replaces each ordinary value by the `nearest` one of a grid, unless that overflows.
fn round<T: Float>(values: &mut [T], is_ordinary: impl Fn(f64) -> bool, nearest: impl Fn(T) -> T) {
    Backend::current().run(
        #[inline(always)]
        || {
            for value in values {
                let rounded = nearest(*value);
                let moves = is_ordinary(value.widen()) & rounded.is_finite();
                *value = if moves { rounded } else { *value };
            }
        },
    );
}
