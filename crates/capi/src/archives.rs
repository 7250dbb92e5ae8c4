//! Error-bounded archives.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use zfarray::archive::{self, Bound, Encoder, Header};

use crate::arguments::{answer, buffer, buffer_mut, required, zfarray_bytes};
use crate::field::zfarray_field;
use crate::status::{Failure, Outcome, guard, zfarray_status};
use crate::threads::parallel;

/// What the `value` of a bound means. The range is the highest value less the lowest.
pub type zfarray_bound_kind = i32;
/// Every bit pattern comes back.
pub const ZFARRAY_BOUND_EXACT: zfarray_bound_kind = 1;
/// The largest error.
pub const ZFARRAY_BOUND_ABSOLUTE: zfarray_bound_kind = 2;
/// The largest error, as a share of the range.
pub const ZFARRAY_BOUND_RELATIVE: zfarray_bound_kind = 3;
/// The largest error, as a share of each value.
pub const ZFARRAY_BOUND_POINTWISE: zfarray_bound_kind = 4;
/// The root of the mean squared error.
pub const ZFARRAY_BOUND_RMSE: zfarray_bound_kind = 5;
/// The least peak signal-to-noise ratio, in decibels.
pub const ZFARRAY_BOUND_PSNR: zfarray_bound_kind = 6;
/// The tighter of an absolute `value` and `relative`.
pub const ZFARRAY_BOUND_BOTH: zfarray_bound_kind = 7;
/// The looser of an absolute `value` and `relative`.
pub const ZFARRAY_BOUND_EITHER: zfarray_bound_kind = 8;

/// The error that an archive may have.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct zfarray_bound {
    pub kind: zfarray_bound_kind,
    pub value: f64,
    pub relative: f64,
}

impl zfarray_bound {
    fn checked(self) -> Outcome<Bound> {
        let (absolute, relative) = (self.value, self.relative);
        Ok(match self.kind {
            ZFARRAY_BOUND_EXACT => Bound::Exact,
            ZFARRAY_BOUND_ABSOLUTE => Bound::Absolute(self.value),
            ZFARRAY_BOUND_RELATIVE => Bound::Relative(self.value),
            ZFARRAY_BOUND_POINTWISE => Bound::Pointwise(self.value),
            ZFARRAY_BOUND_RMSE => Bound::Rmse(self.value),
            ZFARRAY_BOUND_PSNR => Bound::Psnr(self.value),
            ZFARRAY_BOUND_BOTH => Bound::Both { absolute, relative },
            ZFARRAY_BOUND_EITHER => Bound::Either { absolute, relative },
            kind => return Err(Failure::invalid(format!("{kind} is not a kind of bound"))),
        })
    }
}

/// Compresses row-major values as far as `bound` allows. The field's mode is not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_archive_compress(
    field: Option<&zfarray_field>,
    values: *const c_void,
    bytes: usize,
    bound: zfarray_bound,
    result: Option<&mut MaybeUninit<zfarray_bytes>>,
) -> zfarray_status {
    let compress = || {
        let (field, encoder) = (
            required(field, "the field")?,
            Encoder::new(bound.checked()?),
        );
        with_type!(field, f32 | f64 => {
            let encoder = (field.missing()).map_or(encoder, |value| encoder.missing(value as T));
            // SAFETY: the caller's buffer.
            let values = unsafe { buffer::<T>(values, bytes) }?;
            let shape = field.lengths()?;
            Ok(parallel(values.len(), || encoder.compress(values, shape))?.into())
        })
    };
    guard(|| answer(result, compress))
}

/// Tells what an archive holds. The mode is lossless or an accuracy if one bounds every error, and
/// otherwise zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_archive_describe(
    archive: *const c_void,
    size: usize,
    result: Option<&mut MaybeUninit<zfarray_field>>,
) -> zfarray_status {
    // SAFETY: the caller's archive.
    let read = || Ok(Header::read(unsafe { buffer::<u8>(archive, size) }?)?.into());
    guard(|| answer(result, read))
}

/// Decompresses an archive into row-major values of its own type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_archive_decompress(
    archive: *const c_void,
    size: usize,
    values: *mut c_void,
    bytes: usize,
) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's archive.
        let archive: &[u8] = unsafe { buffer(archive, size) }?;
        let field = zfarray_field::from(Header::read(archive)?);
        with_type!(field, f32 | f64 => {
            // SAFETY: the caller's buffer.
            let values = unsafe { buffer_mut::<T>(values, bytes) }?;
            Ok(parallel(values.len(), || archive::decompress_into(archive, values))?)
        })
    })
}
