//! One entry per line, allocated on first use so that an idle array does not pay for it.

use std::ptr::{null_mut, slice_from_raw_parts_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// Where a line is, and which of its blocks were written. C++ code reads these in place.
#[repr(C)]
pub(super) struct Entry {
    /// The decoded line, or null.
    pub address: AtomicPtr<u8>,
    /// One bit per block. Only a line on the heap has any set.
    pub dirty: u64,
}

impl Entry {
    /// Points the entry at `new` if it still points at `old`; otherwise gives what it points at.
    pub fn replace(&self, old: *mut u8, new: *mut u8) -> Result<*mut u8, *mut u8> {
        self.address.compare_exchange(old, new, AcqRel, Acquire)
    }
}

/// A slice of entries that any reader may allocate, without a lock that `fork` could strand.
#[derive(Default)]
pub(super) struct Table {
    /// Zero until `entries` is set, so one comparison checks both the index and the allocation.
    len: AtomicUsize,
    entries: AtomicPtr<Entry>,
}

impl Table {
    #[inline(always)]
    pub fn get(&self, line: usize) -> Option<&Entry> {
        // SAFETY: `len` is published after the `len` entries, which live as long as the table.
        (line < self.len.load(Acquire)).then(|| unsafe { &*self.entries.load(Relaxed).add(line) })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, line: usize) -> Option<&mut Entry> {
        // SAFETY: as in `get`.
        (line < *self.len.get_mut()).then(|| unsafe { &mut *self.entries.get_mut().add(line) })
    }

    /// # Safety
    /// `line` is less than [`Table::len`].
    #[inline(always)]
    pub unsafe fn get_unchecked_mut(&mut self, line: usize) -> &mut Entry {
        // SAFETY: the caller checked the index.
        unsafe { &mut *self.entries.get_mut().add(line) }
    }

    pub fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    pub fn address(&self) -> *mut Entry {
        self.entries.load(Relaxed)
    }

    /// All entries, allocating them if nobody has.
    ///
    /// # Safety
    /// Every call on one table gives the same `len`.
    pub unsafe fn allocate(&self, len: usize) -> &[Entry] {
        if self.len() == 0 {
            let fresh = Box::into_raw(bytemuck::zeroed_slice_box::<Entry>(len));
            let race = self
                .entries
                .compare_exchange(null_mut(), fresh.cast(), AcqRel, Acquire);
            if race.is_err() {
                // SAFETY: it came from `into_raw` and was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
            self.len.store(len, Release);
        }
        // SAFETY: whoever allocated the entries made `len` of them.
        unsafe { std::slice::from_raw_parts(self.entries.load(Relaxed), len) }
    }
}

// SAFETY: a null pointer and a zero mask are valid.
unsafe impl bytemuck::Zeroable for Entry {}

impl Drop for Table {
    fn drop(&mut self) {
        let (entries, len) = (*self.entries.get_mut(), *self.len.get_mut());
        if len != 0 {
            // SAFETY: `allocate` leaked this very slice.
            drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(entries, len)) });
        }
    }
}
