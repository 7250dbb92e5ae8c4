//! Systems without a window: no mapping can exist, so decoded lines stay on the heap.

use std::convert::Infallible;
use std::ops::Range;

use super::table::Entry;
use super::{Limits, Refill, Usage};

pub(crate) const SUPPORTED: bool = false;

pub(crate) fn granule_lines(_line_bytes: usize) -> usize {
    1
}

pub(super) struct Mapping(Infallible);

impl Mapping {
    pub unsafe fn new(_entries: &[Entry], _line_bytes: usize) -> Option<Self> {
        None
    }

    pub fn address(&self, _line: usize) -> *mut u8 {
        match self.0 {}
    }

    pub fn is_resident(&self, _line: usize) -> bool {
        match self.0 {}
    }

    pub unsafe fn load(&self, _line: usize, _: &dyn Refill, _: Limits) -> Option<Range<usize>> {
        match self.0 {}
    }

    pub unsafe fn trim(&self, _lines: usize) {
        match self.0 {}
    }

    pub fn usage(&self) -> Usage {
        match self.0 {}
    }
}
