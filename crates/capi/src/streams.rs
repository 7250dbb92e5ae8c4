//! Standard zfp streams.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use zfarray::zfp::{Decoder, Encoder, Header, Padding};

use crate::arguments::{answer, buffer, buffer_mut, required, zfarray_bytes};
use crate::field::{zfarray_field, zfarray_field_bytes};
use crate::handle::{current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};
use crate::threads::{in_bulk, parallel};

/// A flag for writing a stream: leave out the header, and its limits on the shape.
pub const ZFARRAY_ZFP_NO_HEADER: u32 = 1;
/// A flag for writing a stream: pad to a byte, as the HDF5 filter does, and not to 64 bits.
pub const ZFARRAY_ZFP_BYTE_PADDING: u32 = 2;

fn encoder(field: &zfarray_field, flags: u32) -> Outcome<Encoder> {
    if flags & !(ZFARRAY_ZFP_NO_HEADER | ZFARRAY_ZFP_BYTE_PADDING) != 0 {
        return Err(Failure::invalid(format!("flags {flags} are not known")));
    }
    let mut encoder = Encoder::new(field.mode.for_stream()?);
    if flags & ZFARRAY_ZFP_NO_HEADER != 0 {
        encoder = encoder.without_header();
    }
    if flags & ZFARRAY_ZFP_BYTE_PADDING != 0 {
        encoder = encoder.padding(Padding::Byte);
    }
    Ok(encoder)
}

fn decoder(stream: &[u8], known: Option<&zfarray_field>) -> Outcome<(Decoder, zfarray_field)> {
    Ok(match known {
        Some(field) => (
            Decoder::new().without_header(field.stream_header()?),
            *field,
        ),
        None => (Decoder::new(), Header::read(stream)?.into()),
    })
}

/// # Safety
/// `strides` is null or has an entry for each axis.
unsafe fn optional<'a>(
    strides: *const isize,
    field: &zfarray_field,
) -> Outcome<Option<&'a [isize]>> {
    let bytes = size_of_val(field.lengths()?);
    // SAFETY: the caller's promise.
    (!strides.is_null())
        .then(|| unsafe { buffer(strides.cast(), bytes) })
        .transpose()
}

/// Compresses values into a stream that zfp reads. It cannot hold a fill value, nor NaN unless it
/// is lossless.
///
/// `strides` is null for row-major values. Otherwise it gives the distance along each axis, counted
/// in values, and `values` is the lowest address in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_zfp_compress(
    field: Option<&zfarray_field>,
    values: *const c_void,
    bytes: usize,
    strides: *const isize,
    flags: u32,
    result: Option<&mut MaybeUninit<zfarray_bytes>>,
) -> zfarray_status {
    let compress = || {
        let field = required(field, "the field")?;
        if field.has_missing {
            return Err(Failure::invalid("a zfp stream cannot keep a fill value"));
        }
        let (encoder, shape) = (encoder(field, flags)?, field.lengths()?);
        let stream = with_type!(field, f32 | f64 | i32 | i64 => {
            // SAFETY: the caller's buffer and strides.
            let (values, strides) = unsafe { (buffer(values, bytes)?, optional(strides, field)?) };
            parallel(values.len(), || match strides {
                Some(strides) => encoder.compress_strided::<T>(values, shape, strides),
                None => encoder.compress(values, shape),
            })?
        });
        Ok(stream.into())
    };
    guard(|| answer(result, compress))
}

/// Decompresses a stream. `known` is null if it has a header, and otherwise says what it holds.
/// `strides` is as for zfarray_zfp_compress().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_zfp_decompress(
    stream: *const c_void,
    size: usize,
    known: Option<&zfarray_field>,
    values: *mut c_void,
    bytes: usize,
    strides: *const isize,
) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's stream.
        let stream = unsafe { buffer(stream, size) }?;
        let (decoder, field) = decoder(stream, known)?;
        with_type!(field, f32 | f64 | i32 | i64 => {
            // SAFETY: the caller's buffer and strides.
            let (values, strides) =
                unsafe { (buffer_mut::<T>(values, bytes)?, optional(strides, &field)?) };
            Ok(parallel(values.len(), || match strides {
                Some(strides) => decoder.decompress_strided(stream, values, strides),
                None => decoder.decompress_into(stream, values),
            })?)
        })
    })
}

/// Tells what a stream holds. Its first 19 bytes are always enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_zfp_describe(
    stream: *const c_void,
    size: usize,
    result: Option<&mut MaybeUninit<zfarray_field>>,
) -> zfarray_status {
    // SAFETY: the caller's stream.
    let read = || Ok(Header::read(unsafe { buffer(stream, size) }?)?.into());
    guard(|| answer(result, read))
}

/// Gives the header alone of a stream of this field: 12 bytes, or 19 for an unusual mode.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_zfp_header(
    field: Option<&zfarray_field>,
    result: Option<&mut MaybeUninit<zfarray_bytes>>,
) -> zfarray_status {
    let write = || Ok((required(field, "the field")?.stream_header()?.to_bytes()?).into());
    guard(|| answer(result, write))
}

/// Gives the size of the longest stream of this field, which every fixed-rate one has.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_zfp_max_size(
    field: Option<&zfarray_field>,
    flags: u32,
    result: Option<&mut MaybeUninit<usize>>,
) -> zfarray_status {
    let size = || {
        let field = required(field, "the field")?;
        let (encoder, shape) = (encoder(field, flags)?, field.lengths()?);
        with_type!(field, f32 | f64 | i32 | i64 => Ok(encoder.max_size::<T>(shape)?))
    };
    guard(|| answer(result, size))
}

/// Writes an array as a stream with a header, losing nothing. Blocks that are all of one rate or
/// precision are copied. Any other array gives a lossless stream.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_to_zfp(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<zfarray_bytes>>,
) -> zfarray_status {
    let write =
        || typed!(current(array)?, lender => Ok(in_bulk(lender, |array| array.to_zfp())?.into()));
    guard(|| answer(result, write))
}

/// Makes an array of exactly the values that a stream decodes to. `known` is as for
/// zfarray_zfp_decompress(), and `limit` as for zfarray_load().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_from_zfp(
    stream: *const c_void,
    size: usize,
    known: Option<&zfarray_field>,
    limit: usize,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let read = || {
        // SAFETY: the caller's stream.
        let stream = unsafe { buffer(stream, size) }?;
        let (mut decoder, field) = decoder(stream, known)?;
        if limit != 0 {
            decoder = decoder.limit(limit);
        }
        let bytes = zfarray_field_bytes(Some(&field));
        make_array!(field => {
            parallel(bytes / size_of::<T>(), || decoder.decompress_array(stream, None))?
        })
    };
    guard(|| answer(result, read))
}
