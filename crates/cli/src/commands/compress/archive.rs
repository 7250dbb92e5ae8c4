//! Compressing to an archive.

use std::io::Write;

use anyhow::{Context, Result, bail};
use bytemuck::cast_slice;
use zfarray::archive::{Bound, Encoder, ValueRange};

use super::Target;
use crate::plain::PlainInput;
use crate::value::Value;

impl Target {
    pub(super) fn bound(&self, either: bool) -> Result<Bound> {
        Ok(match (self.accuracy, self.relative) {
            (Some(absolute), Some(relative)) if either => Bound::Either { absolute, relative },
            (Some(absolute), Some(relative)) => Bound::Both { absolute, relative },
            (Some(tolerance), None) => Bound::Absolute(tolerance),
            (None, Some(share)) => Bound::Relative(share),
            (None, None) => match (self.pointwise, self.rmse, self.psnr) {
                (Some(share), ..) => Bound::Pointwise(share),
                (_, Some(rmse), _) => Bound::Rmse(rmse),
                (.., Some(decibels)) => Bound::Psnr(decibels),
                _ if self.lossless => Bound::Exact,
                _ => bail!(
                    "an archive takes a bound on its error, not --rate, --precision or --budget"
                ),
            },
        })
    }

    pub(super) fn needs_archive(&self) -> bool {
        self.accuracy
            .and(self.relative)
            .or(self.pointwise)
            .or(self.rmse)
            .or(self.psnr)
            .is_some()
    }
}

/// Returns the largest error, or zero if it is not to be measured.
pub fn encode<T: Value>(
    input: &mut PlainInput,
    bound: Bound,
    missing: Option<f64>,
    sink: &mut (dyn Write + Send),
    measure: bool,
) -> Result<f64> {
    let mut encoder = Encoder::new(bound).missing(missing.unwrap_or(f64::NAN));
    if bound.needs_range() {
        let mut range = ValueRange::of::<f64>(&[], missing);
        input.make_seekable()?;
        input.for_each_stretch::<T>("finding the range", |values| {
            range.add::<T::Float>(cast_slice(values));
            Ok(())
        })?;
        encoder = encoder.range(range.width());
    }
    let writer = encoder.writer::<T::Float, _>(sink, &input.original_shape);
    let mut writer = writer.context(input.name.clone())?;
    if measure {
        writer.measure_errors();
    }
    input.for_each_stretch::<T>(
        "compressing",
        |values| Ok(writer.write(cast_slice(values))?),
    )?;
    let largest_error = writer.largest_error();
    writer.finish()?;
    Ok(largest_error.unwrap_or(0.0))
}
