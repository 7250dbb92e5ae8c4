//! Choosing how each block is kept, and finding out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use zfarray::lend::Lender;
use zfarray::{Float, Mode, Norm, Rounding};

use crate::arguments::{answer, buffer_mut, per_axis, ranges, required};
use crate::arrays::change;
use crate::field::zfarray_mode;
use crate::handle::{current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};
use crate::threads::in_bulk;

/// A measure of the error over a whole array.
pub type zfarray_norm = i32;
pub const ZFARRAY_NORM_MAX: zfarray_norm = 0;
pub const ZFARRAY_NORM_RMS: zfarray_norm = 1;

/// Picks the mode of the block at `origin`, from its `count` values in row-major order.
pub type zfarray_chooser = Option<
    unsafe extern "C" fn(
        origin: *const usize,
        values: *const c_void,
        count: usize,
        context: *mut c_void,
    ) -> zfarray_mode,
>;

/// Changes every block to `mode`, keeping the data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set_mode(
    array: *mut zfarray_array,
    mode: zfarray_mode,
) -> zfarray_status {
    guard(|| {
        let mode = mode.for_array()?;
        typed!(changed!(array), lender => Ok(in_bulk(lender, |array| array.set_mode(mode))?))
    })
}

/// Changes the blocks that the box of `shape` at `origin` touches, keeping the data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set_region_mode(
    array: *mut zfarray_array,
    origin: *const usize,
    shape: *const usize,
    mode: zfarray_mode,
) -> zfarray_status {
    guard(|| {
        let mode = mode.for_array()?;
        typed!(changed!(array), lender => {
            // SAFETY: the caller's box.
            let region = unsafe { ranges(origin, shape) }?;
            Ok(lender.with_array(|array| array.set_region_mode(region, mode))?)
        })
    })
}

/// Gives each block the mode that `choose` picks. Several threads call it at once, and it must not
/// use this array. A block whose new mode is not valid stays as it is, and the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_retune(
    array: *mut zfarray_array,
    choose: zfarray_chooser,
    context: *mut c_void,
) -> zfarray_status {
    guard(|| {
        let (choose, context) = (
            required(choose, "the chooser")?,
            context.expose_provenance(),
        );
        let invalid = std::sync::OnceLock::new();
        let retuned = typed!(changed!(array), lender => in_bulk(lender, |array| {
            array.retune(|origin, values| {
                let context = std::ptr::with_exposed_provenance_mut(context);
                // SAFETY: the caller's function, which is documented to run on any thread.
                let mode =
                    unsafe { choose(origin.as_ptr(), values.as_ptr().cast(), values.len(), context) };
                mode.for_array().unwrap_or_else(|failure| {
                    invalid.get_or_init(|| failure);
                    // The library refuses this one too, and so leaves the block alone.
                    Mode::Precision(0)
                })
            })
        }));
        invalid.into_inner().map_or_else(|| Ok(retuned?), Err)
    })
}

/// Gives the blocks the tolerances that minimise the error within `bytes` of memory. The error
/// reached is measured from the present values, so start from a lossless or finely kept array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_fit_to_bytes(
    array: *mut zfarray_array,
    bytes: usize,
    norm: zfarray_norm,
    error: Option<&mut MaybeUninit<f64>>,
) -> zfarray_status {
    let fit = || {
        let norm = match norm {
            ZFARRAY_NORM_MAX => Norm::Max,
            ZFARRAY_NORM_RMS => Norm::Rms,
            _ => return Err(Failure::invalid(format!("{norm} is not a norm"))),
        };
        typed!(changed!(array), lender => {
            Ok(in_bulk(lender, |array| array.fit_to_bytes(bytes, norm))?)
        })
    };
    guard(|| answer(error, fit))
}

/// Gives the mode of the block that holds `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_block_mode(
    array: Option<&zfarray_array>,
    index: *const usize,
    result: Option<&mut MaybeUninit<zfarray_mode>>,
) -> zfarray_status {
    let ask = || {
        typed!(required(array, "the array")?, lender => {
            // SAFETY: the caller's index.
            let index = unsafe { per_axis(index, "the index") }?;
            let outside = || Failure::invalid(format!("index {index:?} is out of bounds"));
            lender.inspect(|array| array.block_mode(index)).ok_or_else(outside)
        })
    };
    guard(|| answer(result, || ask().map(Into::into)))
}

/// Gives the bits per value of each block, in row-major order. An axis of n has (n + 3) / 4 blocks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_rate_map(
    array: Option<&zfarray_array>,
    rates: *mut f32,
    bytes: usize,
) -> zfarray_status {
    fn map<T: Float, const D: usize>(lender: &Lender<T, D>, rates: &mut [f32]) -> Outcome {
        Ok(lender.with_array(|array| array.rate_map()?.copy_to_slice(rates))?)
    }
    guard(|| {
        // SAFETY: the caller's buffer.
        let rates = unsafe { buffer_mut(rates.cast(), bytes) }?;
        typed!(current(array)?, lender => map(lender, rates))
    })
}

/// Declares a fill value for what is written from now on, or none if `value` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set_missing(
    array: *mut zfarray_array,
    value: Option<&f64>,
) -> zfarray_status {
    guard(|| {
        typed!(changed!(array), lender => {
            change(lender, |array| array.set_missing(value.map(|&value| value as T)))
        })
    })
}

/// Chooses how accuracy blocks round what is written: stochastically, so that small changes add up,
/// or to nearest. The default is stochastic with seed 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set_rounding(
    array: *mut zfarray_array,
    stochastic: bool,
    seed: u64,
) -> zfarray_status {
    let rounding = match stochastic {
        true => Rounding::Stochastic { seed },
        false => Rounding::Nearest,
    };
    guard(
        || typed!(changed!(array), lender => change(lender, |array| array.set_rounding(rounding))),
    )
}
