//! Making arrays, and reading and writing them in bulk.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use zfarray::lend::Lender;
use zfarray::zfp::Value;
use zfarray::{Array, Float, Zip};

use crate::arguments::{answer, buffer, buffer_mut, per_axis, ranges, required};
use crate::field::zfarray_field;
use crate::handle::{AnyLender, current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};
use crate::threads::{in_bulk, parallel};

/// The bytes that an array holds.
#[repr(C)]
pub struct zfarray_memory {
    /// The compressed blocks.
    pub payload: usize,
    /// What finds a block in the payload.
    pub index: usize,
    /// Values kept exactly beside their blocks, such as NaN.
    pub exceptions: usize,
    /// Allocated and not used.
    pub slack: usize,
    /// Decoded values in the array's own cache. Private caches are not counted.
    pub cache: usize,
    /// Structs and tables, and the copy that zfarray_compressed_data() lends.
    pub overhead: usize,
    pub total: usize,
}

/// Makes an array of `values`, or of zeros if that is null. Release it with zfarray_free().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_create(
    field: Option<&zfarray_field>,
    values: *const c_void,
    bytes: usize,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let create = || {
        let field = required(field, "the field")?;
        let (mode, missing) = (field.mode.for_array()?, field.missing());
        make_array!(field => {
            let shape = std::array::from_fn(|axis| field.shape[axis]);
            // SAFETY: the caller's buffer.
            let values = unsafe { (!values.is_null()).then(|| buffer(values, bytes)) };
            match (values.transpose()?, missing.map(|missing| missing as T)) {
                (Some(values), missing) => parallel(values.len(), || match missing {
                    Some(missing) => Array::from_slice_with_missing(shape, values, mode, missing),
                    None => Array::from_slice(shape, values, mode),
                })?,
                (None, missing) => {
                    let mut zeros = Array::zeros(shape, mode)?;
                    zeros.set_missing(missing);
                    zeros
                }
            }
        })
    };
    guard(|| answer(result, create))
}

/// Makes an independent copy, with the writes that are still in the cache.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_clone(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let clone = || {
        typed!(current(array)?, lender => {
            let copy = lender.with_array(|array| Ok(array.clone()))?;
            Ok(Box::new(Lender::new(copy).into()))
        })
    };
    guard(|| answer(result, clone))
}

/// Releases a handle, after storing its writes if it is a private one. The array goes with its last
/// handle. Null is left alone.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_free(array: Option<Box<zfarray_array>>) {
    guard(|| {
        drop(array);
        Ok(())
    });
}

/// Exchanges the contents of two arrays of one type and rank, without copying them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_swap(
    first: *mut zfarray_array,
    second: *mut zfarray_array,
) -> zfarray_status {
    macro_rules! swap {
        ($pair:expr; $($kind:ident $type:ident $rank:literal),*) => {
            match $pair {
                $((AnyLender::$kind(first), AnyLender::$kind(second)) => Ok(first.swap(second)?),)*
                _ => Err(Failure::invalid("the arrays differ in type or rank")),
            }
        };
    }
    guard(|| with_kinds!(swap(&changed!(first).lender, &changed!(second).lender);))
}

/// Gives the type, shape and fill value, and the mode that the array last had as a whole.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_describe(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<zfarray_field>>,
) -> zfarray_status {
    let describe = || {
        typed!(required(array, "the array")?, lender => Ok(lender.inspect(|array| {
            let missing = array.missing().map(f64::from);
            zfarray_field::new(T::TYPE, &array.shape(), array.mode().into(), missing)
        })))
    };
    guard(|| answer(result, describe))
}

/// Counts the bytes that the array holds now.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_get_memory(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<zfarray_memory>>,
) -> zfarray_status {
    let count = || {
        let array = required(array, "the array")?;
        let memory = typed!(array, lender => lender.inspect(Array::memory));
        let lent = array.payload.len();
        Ok(zfarray_memory {
            payload: memory.payload,
            index: memory.index,
            exceptions: memory.exceptions,
            slack: memory.slack,
            cache: memory.decoded(),
            overhead: memory.overhead + lent,
            total: memory.total() + lent,
        })
    };
    guard(|| answer(result, count))
}

/// Decodes all values, on several threads if they are many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_read(
    array: Option<&zfarray_array>,
    values: *mut c_void,
    bytes: usize,
) -> zfarray_status {
    guard(|| {
        typed!(current(array)?, lender => {
            // SAFETY: the caller's buffer.
            let values = unsafe { buffer_mut(values, bytes) }?;
            Ok(in_bulk(lender, |array| array.copy_to_slice(values))?)
        })
    })
}

/// Replaces all values, on several threads if they are many. Each block keeps its mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_write(
    array: *mut zfarray_array,
    values: *const c_void,
    bytes: usize,
) -> zfarray_status {
    // SAFETY: the caller's buffer.
    guard(|| typed!(changed!(array), lender => write(lender, unsafe { buffer(values, bytes) }?)))
}

fn write<T: Float, const D: usize>(lender: &Lender<T, D>, values: &[T]) -> Outcome {
    Ok(in_bulk(lender, |array| {
        let shape = array.shape();
        if values.len() != array.len() {
            // It fails, with the usual message.
            return array.write_region([..; D], values);
        }
        Zip::new(array.overwrite()).for_each_row(|index, row| {
            let start = (0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis]);
            row.copy_from_slice(&values[start..][..row.len()]);
        })
    })?)
}

/// Decodes the box of `shape` at `origin`, and only the blocks that it touches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_read_region(
    array: Option<&zfarray_array>,
    origin: *const usize,
    shape: *const usize,
    values: *mut c_void,
    bytes: usize,
) -> zfarray_status {
    guard(|| {
        typed!(current(array)?, lender => {
            // SAFETY: the caller's box and buffer.
            let (region, values) = unsafe { (ranges(origin, shape)?, buffer_mut(values, bytes)?) };
            Ok(lender.with_array(|array| array.read_region(region, values))?)
        })
    })
}

/// Writes the box of `shape` at `origin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_write_region(
    array: *mut zfarray_array,
    origin: *const usize,
    shape: *const usize,
    values: *const c_void,
    bytes: usize,
) -> zfarray_status {
    guard(|| {
        typed!(changed!(array), lender => {
            // SAFETY: the caller's box and buffer.
            let (region, values) = unsafe { (ranges(origin, shape)?, buffer(values, bytes)?) };
            Ok(lender.with_array(|array| array.write_region(region, values))?)
        })
    })
}

/// Sets every value. Each block keeps its mode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_fill(array: *mut zfarray_array, value: f64) -> zfarray_status {
    guard(|| typed!(changed!(array), lender => change(lender, |array| array.fill(value as T))))
}

/// Changes the shape, but not the rank. Values keep their indices, and new ones are `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_resize(
    array: *mut zfarray_array,
    shape: *const usize,
    value: f64,
) -> zfarray_status {
    guard(|| {
        typed!(changed!(array), lender => {
            // SAFETY: the caller's shape.
            Ok(lender.resize(unsafe { per_axis(shape, "the shape") }?, value as T)?)
        })
    })
}

/// Makes a change that cannot fail.
pub fn change<T: Float, const D: usize>(
    lender: &Lender<T, D>,
    change: impl FnOnce(&mut Array<T, D>),
) -> Outcome {
    Ok(lender.with_array(|array| {
        change(array);
        Ok(())
    })?)
}
