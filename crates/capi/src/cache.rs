//! Single elements, and the caches that they go through.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use zfarray::lend::LineTable;

use crate::arguments::{answer, per_axis, required};
use crate::handle::{current, zfarray_array};
use crate::status::{Failure, Outcome, guard, zfarray_status};

/// A line of a cache: the decoded values of some consecutive blocks.
#[repr(C)]
pub struct zfarray_line {
    /// Null unless the line is in the cache.
    pub values: *mut c_void,
    /// One bit for each block that has been written.
    pub written: u64,
}

/// Where a handle's cached values are. The C++ arrays serve their hits from it, in
/// zfarray/detail/cache.hpp.
#[repr(C)]
pub struct zfarray_line_table {
    pub lines: *mut zfarray_line,
    pub count: usize,
    pub row_length: usize,
    pub steps: [usize; 3],
    /// Single blocks, for a walk down columns whose lines do not fit. None if `first_tag` is zero.
    pub tags: *const u64,
    pub blocks: *const c_void,
    pub mask: usize,
    pub first_tag: u64,
}

const _: () = assert!(size_of::<zfarray_line_table>() == size_of::<LineTable>());

/// Reads one value through the handle's cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_get(
    array: Option<&zfarray_array>,
    index: *const usize,
    result: Option<&mut MaybeUninit<f64>>,
) -> zfarray_status {
    let get = || {
        typed!(current(array)?, lender => {
            // SAFETY: the caller's index.
            Ok(lender.read(unsafe { per_axis(index, "the index") }?)?.into())
        })
    };
    guard(|| answer(result, get))
}

/// Writes one value into the handle's cache. It reads back exactly until its block is encoded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set(
    array: *mut zfarray_array,
    index: *const usize,
    value: f64,
) -> zfarray_status {
    guard(|| {
        typed!(changed!(array), lender => {
            // SAFETY: the caller's index.
            let index = unsafe { per_axis(index, "the index") }?;
            Ok(lender.write(index, |element| *element = value as T)?)
        })
    })
}

/// Encodes what the handle has written, and empties its cache.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_flush(array: *mut zfarray_array) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's handle.
        let array = required(unsafe { array.as_ref() }, "the array")?;
        array.import_if_changed()?;
        typed!(array, lender => lender.flush())?;
        array.renew_payload()
    })
}

/// Empties the handle's cache, and forgets the writes that are still in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_discard(array: *mut zfarray_array) -> zfarray_status {
    guard(|| {
        // SAFETY: the caller's handle.
        let array = required(unsafe { array.as_ref() }, "the array")?;
        array.import_if_changed()?;
        typed!(array, lender => lender.discard());
        array.renew_payload()
    })
}

/// Gives the most decoded bytes that the handle's cache may hold now.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_cache_budget(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<usize>>,
) -> zfarray_status {
    let budget = || typed!(required(array, "the array")?, lender => Ok(lender.cache_budget()));
    guard(|| answer(result, budget))
}

/// Flushes, and fixes the handle's budget. Zero returns to the default, which suits stencils and
/// grows if it proves too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_set_cache_budget(
    array: *mut zfarray_array,
    bytes: usize,
) -> zfarray_status {
    let bytes = (bytes != 0).then_some(bytes);
    guard(|| typed!(changed!(array), lender => Ok(lender.set_cache_budget(bytes)?)))
}

/// Makes another handle on the same array, with a private cache, so that a thread can get and set
/// values without waiting for others. No two handles may write to one block of 4^rank values.
///
/// It sees all that `array` has written. Its own writes reach the array when it is flushed or
/// freed, if not before, and reach another private handle when that is next flushed.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_private(
    array: Option<&zfarray_array>,
    result: Option<&mut MaybeUninit<Box<zfarray_array>>>,
) -> zfarray_status {
    let share = || typed!(current(array)?, lender => Ok(Box::new(lender.private().into())));
    guard(|| answer(result, share))
}

/// For the C++ arrays: the handle's table, whose address never changes, or null for null.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_lines(array: Option<&zfarray_array>) -> *const zfarray_line_table {
    array.map_or(
        std::ptr::null(),
        |array| typed!(array, lender => std::ptr::from_ref(lender.table()).cast()),
    )
}

/// Serves a miss of a C++ array. It may free a line that another thread is reading inline, so two
/// misses at once show that the program is wrong. The check may overlook some, but costs no lock.
#[inline]
fn miss<R>(array: &zfarray_array, serve: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
    struct Ends<'a>(&'a zfarray_array);
    impl Drop for Ends<'_> {
        fn drop(&mut self) {
            self.0.is_missing.store(false, Relaxed);
        }
    }
    if array.is_missing.load(Relaxed) {
        return Err(Failure::invalid(
            "two threads are indexing one array or view at once; give each a private view",
        ));
    }
    array.is_missing.store(true, Relaxed);
    let _ends = Ends(array);
    serve()
}

/// For the C++ arrays, one thread at a time: as zfarray_get(), into a value of the array's type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_fetch(
    array: Option<&zfarray_array>,
    index: *const usize,
    result: *mut c_void,
) -> zfarray_status {
    guard(|| {
        let array = current(array)?;
        // SAFETY: the caller's index and value.
        typed!(array, lender => unsafe {
            let (index, result) = (per_axis(index, "the index")?, result.cast::<MaybeUninit<T>>());
            answer(result.as_mut(), || miss(array, || Ok(lender.read(index)?)))
        })
    })
}

/// For the C++ arrays, one thread at a time: where to write a value, until the handle's next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zfarray_open(
    array: *mut zfarray_array,
    index: *const usize,
    result: Option<&mut MaybeUninit<*mut c_void>>,
) -> zfarray_status {
    let open = || {
        let array = changed!(array);
        typed!(array, lender => {
            // SAFETY: the caller's index.
            let index = unsafe { per_axis(index, "the index") }?;
            miss(array, || Ok(lender.write(index, |element| std::ptr::from_mut(element).cast())?))
        })
    };
    guard(|| answer(result, open))
}
