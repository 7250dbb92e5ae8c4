//! From C's pointers to references and slices, with the checks that can be made.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::Path;
use std::ptr::{null_mut, slice_from_raw_parts_mut};

use crate::status::{Failure, Outcome};

#[inline]
pub fn required<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.ok_or_else(|| Failure::invalid(format!("{name} is null")))
}

/// Makes a result and stores it, having first checked that there is a place for it.
#[inline]
pub fn answer<T>(place: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    required(place, "the result pointer")?.write(make()?);
    Ok(())
}

fn checked<T>(address: *const c_void, bytes: usize) -> Outcome<*mut [T]> {
    let size = size_of::<T>();
    if bytes == 0 {
        return Ok(slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0));
    }
    if address.is_null() || !address.cast::<T>().is_aligned() {
        return Err(Failure::invalid(format!(
            "the buffer at {address:?} is null or is not aligned for values of {size} bytes"
        )));
    }
    if !bytes.is_multiple_of(size) || bytes > isize::MAX as usize {
        return Err(Failure::invalid(format!(
            "{bytes} bytes is not the size of a buffer of {size}-byte values"
        )));
    }
    Ok(slice_from_raw_parts_mut(
        address.cast_mut().cast(),
        bytes / size,
    ))
}

/// # Safety
/// `address` is null, or `bytes` may be read there for `'a`.
pub unsafe fn buffer<'a, T>(address: *const c_void, bytes: usize) -> Outcome<&'a [T]> {
    // SAFETY: it is aligned and not null, and the caller vouches for the rest.
    Ok(unsafe { &*checked(address, bytes)? })
}

/// # Safety
/// `address` is null, or `bytes` may be written there for `'a`.
pub unsafe fn buffer_mut<'a, T>(address: *mut c_void, bytes: usize) -> Outcome<&'a mut [T]> {
    // SAFETY: it is aligned and not null, and the caller vouches for the rest.
    Ok(unsafe { &mut *checked(address, bytes)? })
}

/// # Safety
/// `entries` is null or leads to `D` numbers.
#[inline]
pub unsafe fn per_axis<const D: usize>(entries: *const usize, name: &str) -> Outcome<[usize; D]> {
    // SAFETY: the caller's promise.
    required(unsafe { entries.cast::<[usize; D]>().as_ref() }, name).copied()
}

/// # Safety
/// Each pointer is null or leads to `rank` numbers.
pub unsafe fn region(
    origin: *const usize,
    shape: *const usize,
    rank: usize,
) -> Outcome<impl Iterator<Item = Range<usize>>> {
    let bytes = rank * size_of::<usize>();
    // SAFETY: the caller's promise.
    let (origin, shape): (&[usize], &[usize]) =
        unsafe { (buffer(origin.cast(), bytes)?, buffer(shape.cast(), bytes)?) };
    Ok((origin.iter().zip(shape)).map(|(&start, &length)| start..start.saturating_add(length)))
}

/// # Safety
/// As for [`region`].
pub unsafe fn ranges<const D: usize>(
    origin: *const usize,
    shape: *const usize,
) -> Outcome<[Range<usize>; D]> {
    // SAFETY: the caller's promise.
    let mut ranges = unsafe { region(origin, shape, D) }?;
    Ok(std::array::from_fn(|_| ranges.next().unwrap_or_default()))
}

/// # Safety
/// `name` is null or a string that lives for `'a`.
pub unsafe fn path<'a>(name: *const c_char) -> Outcome<&'a Path> {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(required(name.as_ref(), "the path").map(|_| name)?) };
    #[cfg(unix)]
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name.to_bytes());
    #[cfg(not(unix))]
    let name = (name.to_str()).map_err(|_| Failure::invalid("the path is not UTF-8"))?;
    Ok(Path::new(name))
}

/// Bytes that the library allocated. Release them with zfarray_bytes_free().
#[repr(C)]
pub struct zfarray_bytes {
    pub data: *mut u8,
    pub size: usize,
}

impl From<Vec<u8>> for zfarray_bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            size: bytes.len(),
            data: Box::into_raw(bytes.into_boxed_slice()).cast(),
        }
    }
}

/// Frees the bytes, and sets both members to zero. Null and zeroed arguments are left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_bytes_free(bytes: Option<&mut zfarray_bytes>) {
    if let Some(bytes) = bytes.filter(|bytes| !bytes.data.is_null()) {
        // SAFETY: `from` leaked this very slice.
        drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(bytes.data, bytes.size)) });
        (bytes.data, bytes.size) = (null_mut(), 0);
    }
}
