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
mod threads;
mod tuning;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets the bytes by which all default cache budgets together may grow. It starts at 256 MiB.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_set_growth_allowance(bytes: usize) {
    zfarray::settings::set_growth_allowance(bytes);
}
