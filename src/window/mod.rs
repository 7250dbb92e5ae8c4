//! Decoded lines at stable addresses, so that indexing can return real references.
//!
//! A [`Lines`] table says where each decoded line is: on the heap, in the *window*, or nowhere.
//! The window is reserved address space in which every line has a fixed place. Its pages can be
//! taken away while references point into them, because a fault decodes them again.
//!
//! This module holds the mechanism and all of the pointers. `cache` decides what goes where.
#![allow(unsafe_code)]

mod lines;
mod table;

#[cfg(all(target_os = "linux", not(miri)))]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(all(target_os = "linux", not(miri))))]
#[path = "unsupported.rs"]
mod system;

use std::ops::Range;

pub(crate) use lines::{Lines, Place};
pub(crate) use system::{SUPPORTED, granule_lines};

/// Where the values of lines come from.
pub(crate) trait Source<T>: Sync {
    /// Elements in a line.
    const LINE_LEN: usize;

    fn line_count(&self) -> usize;

    /// Decodes `lines`, always to the same values. A signal handler calls this, so it must not
    /// allocate or wait for a lock that the interrupted thread may hold.
    fn decode(&self, lines: Range<usize>, out: &mut [T]);
}

/// A [`Source`] without its types, as the fault handler needs it.
trait Refill: Sync {
    /// Decodes `lines` to the start of `pages`.
    #[cfg_attr(not(all(target_os = "linux", not(miri))), expect(dead_code))]
    fn refill(&self, lines: Range<usize>, pages: &mut [u8]);
}

/// How much of the window may be resident, in lines.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(all(target_os = "linux", not(miri))), expect(dead_code))]
pub(crate) struct Limits {
    pub resident: usize,
    /// The most that one miss decodes ahead of a sweep.
    pub read_ahead: usize,
}

/// What a window holds and has done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub resident_bytes: usize,
    pub bookkeeping_bytes: usize,
    pub faults: u64,
}
