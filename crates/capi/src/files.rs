//! `.zfa` files, on disk and in memory.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::mem::MaybeUninit;
use std::path::Path;

use zfarray::Array;
use zfarray::file::{Header, Reader};

use crate::arguments::{self, answer, buffer, buffer_mut, region, zfarray_bytes};
use crate::field::zfarray_field;
use crate::handle::{current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};

fn describe(path: &Path) -> Outcome<zfarray_field> {
    let read = || {
        // A pipe could not be opened a second time, once its type and rank are known.
        if !path.metadata().map_err(zfarray::Error::from)?.is_file() {
            return Err(Failure::invalid("it is not a regular file"));
        }
        let file = File::open(path).map_err(zfarray::Error::from)?;
        Ok(Header::read(file)?.into())
    };
    read().map_err(|failure: Failure| failure.in_file(path))
}

/// Writes a .zfa file, with every block's mode. An old file is replaced in one step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_save(
    array: Option<&zfarray_array>,
    path: *const c_char,
) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's string.
        let path = unsafe { arguments::path(path) }?;
        typed!(current(array)?, lender => Ok(lender.with_array(|array| array.save(path))?))
    })
}

/// Reads a .zfa file of any type and rank, which may decode to `limit` bytes. A limit of zero means
/// 1 GiB or 256 times the stored size, whichever is more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_load(
    path: *const c_char,
    limit: usize,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let load = || {
        // SAFETY: the caller's string.
        let path = unsafe { arguments::path(path) }?;
        let field = describe(path)?;
        make_array!(field => match limit {
            0 => Array::load(path)?,
            _ => Array::load_with_limit(path, limit)?,
        })
    };
    guard(|| answer(result, load))
}

/// Gives the bytes that zfarray_save() would write.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_to_bytes(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<zfarray_bytes>>,
) -> zfarray_status {
    let write = || {
        let mut bytes = Vec::new();
        typed!(current(array)?, lender => lender.with_array(|array| array.write_to(&mut bytes)))?;
        Ok(bytes.into())
    };
    guard(|| answer(result, write))
}

/// As zfarray_load(), from the bytes of a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_from_bytes(
    data: *const c_void,
    size: usize,
    limit: usize,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let read = || {
        // SAFETY: the caller's buffer.
        let bytes: &[u8] = unsafe { buffer(data, size) }?;
        let field = zfarray_field::from(Header::read(bytes)?);
        make_array!(field => match limit {
            0 => Array::read_from(bytes)?,
            _ => Array::read_from_with_limit(bytes, limit)?,
        })
    };
    guard(|| answer(result, read))
}

/// Tells what a .zfa file holds, from its header alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_file_describe(
    path: *const c_char,
    result: Option<&mut MaybeUninit<zfarray_field>>,
) -> zfarray_status {
    // SAFETY: the caller's string.
    guard(|| answer(result, || describe(unsafe { arguments::path(path) }?)))
}

/// Decodes the box of `shape` at `origin` from a .zfa file, without loading the rest. The file must
/// have this `rank`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_file_read_region(
    path: *const c_char,
    rank: usize,
    origin: *const usize,
    shape: *const usize,
    values: *mut c_void,
    bytes: usize,
) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's string.
        let path = unsafe { arguments::path(path) }?;
        let field = describe(path)?;
        if rank != field.rank {
            let message = format!("it has {} axes, not {rank}", field.rank);
            return Err(Failure::invalid(message).in_file(path));
        }
        // SAFETY: the caller's box.
        let region: Vec<_> = unsafe { region(origin, shape, rank) }?.collect();
        with_type!(field, f32 | f64 => {
            // SAFETY: the caller's buffer.
            let values = unsafe { buffer_mut(values, bytes) }?;
            Ok(Reader::<T>::open(path)?.read_into(&region, values)?)
        })
    })
}
