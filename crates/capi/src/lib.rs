//! zfarray for C, and the base of its C++ header. `include/zfarray.h` is generated from this crate.
//!
//! # Safety
//! Every function trusts that a pointer which is not null leads to what its documentation says.
#![allow(unsafe_code, non_camel_case_types)]
#![allow(clippy::missing_safety_doc, reason = "one contract covers them all")]
#![allow(clippy::useless_conversion, reason = "one body serves f32 and f64")]

#[macro_use]
mod handle;

mod archives;
mod arguments;
mod arrays;
mod cache;
mod field;
mod files;
mod payload;
mod status;
mod streams;
mod tuning;

use std::ffi::c_char;

use status::{Failure, guard, zfarray_status};

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets how many threads work on large inputs. It fails once they have started. The default is one
/// per core, or RAYON_NUM_THREADS.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_set_threads(count: usize) -> zfarray_status {
    guard(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count);
        let refused = |error| Failure::invalid(format!("cannot set the threads: {error}"));
        pool.build_global().map_err(refused)
    })
}

/// Sets the bytes by which all default cache budgets together may grow. It starts at 256 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_set_growth_allowance(bytes: usize) {
    zfarray::settings::set_growth_allowance(bytes);
}
