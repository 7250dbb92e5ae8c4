//! Owned anonymous memory, and the system calls that move it in and out of a reservation.

use std::ops::Range;
use std::ptr::null_mut;

use libc::{MAP_FAILED, MREMAP_FIXED, MREMAP_MAYMOVE, PROT_NONE, PROT_READ, PROT_WRITE};
use libc::{c_int, c_void};

const ANONYMOUS: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
/// Moves pages but keeps the old range mapped, so that no hole opens. Since Linux 5.7.
const MREMAP_DONTUNMAP: c_int = 4;

pub(super) fn page_size() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A range of addresses that is unmapped on drop.
struct Owned {
    start: *mut c_void,
    len: usize,
}

impl Owned {
    fn map(len: usize, protection: c_int, flags: c_int) -> Option<Self> {
        // SAFETY: the kernel picks unused addresses.
        let start = unsafe { libc::mmap(null_mut(), len, protection, ANONYMOUS | flags, -1, 0) };
        (start != MAP_FAILED).then(|| Self { start, len })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and whatever borrowed it has ended.
        unsafe { libc::munmap(self.start, self.len) };
    }
}

/// Writable pages that no other thread can see.
pub(super) struct Pages(Owned);

impl Pages {
    /// Pages that are about to be filled, faulted in by one call.
    pub fn populated(len: usize) -> Option<Self> {
        Owned::map(len, PROT_READ | PROT_WRITE, libc::MAP_POPULATE).map(Self)
    }

    /// Pages that cost memory only once touched.
    pub fn stack(len: usize) -> Option<Self> {
        Owned::map(len, PROT_READ | PROT_WRITE, libc::MAP_STACK).map(Self)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are ours, readable and writable.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.cast(), self.0.len) }
    }
}

/// Inaccessible address space. Every part of it stays mapped until drop, so that another thread's
/// `mmap` can never land inside.
pub(super) struct Reservation(Owned);

impl Reservation {
    pub fn new(len: usize) -> Option<Self> {
        Owned::map(len, PROT_NONE, 0).map(Self)
    }

    #[inline]
    pub fn address(&self, offset: usize) -> *mut u8 {
        self.0.start.cast::<u8>().wrapping_add(offset)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.start.addr()..self.0.start.addr() + self.0.len
    }

    fn start_of(&self, bytes: &Range<usize>) -> *mut c_void {
        assert!(bytes.end <= self.0.len);
        self.address(bytes.start).cast()
    }

    /// Moves `pages` to `offset` in one step: a reader either faults or sees all of them.
    ///
    /// # Safety
    /// The pages hold what references into that range expect.
    pub unsafe fn install(&self, offset: usize, pages: Pages) -> Option<()> {
        let Owned { start, len } = pages.0;
        let target = self.start_of(&(offset..offset + len));
        // SAFETY: both ranges are ours.
        unsafe {
            if libc::mremap(start, len, len, MREMAP_MAYMOVE | MREMAP_FIXED, target) == MAP_FAILED {
                // A kernel that runs out of memory half-way may have unmapped the target.
                let flags = ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
                libc::mmap(target, len, PROT_NONE, flags, -1, 0);
                return None;
            }
        }
        std::mem::forget(pages);
        Some(())
    }

    /// Frees the pages at `bytes`. The fresh mapping merges with its inaccessible neighbours,
    /// which keeps the kernel's list of mappings short.
    ///
    /// # Safety
    /// A read of that range is served by the fault handler, or cannot happen.
    pub unsafe fn release(&self, bytes: Range<usize>) {
        let (start, flags) = (self.start_of(&bytes), ANONYMOUS | libc::MAP_FIXED);
        // SAFETY: the range is ours. On failure the pages stay, and still hold the right values.
        unsafe { libc::mmap(start, bytes.len(), PROT_NONE, flags, -1, 0) };
    }

    /// Like [`release`](Self::release), but returns the pages if the kernel can move them out.
    /// Reusing 256 KiB takes a quarter of the time of freeing it and zeroing new pages.
    ///
    /// # Safety
    /// As for `release`.
    pub unsafe fn reclaim(&self, bytes: Range<usize>) -> Option<Pages> {
        let (old, len) = (self.start_of(&bytes), bytes.len());
        let flags = MREMAP_MAYMOVE | MREMAP_DONTUNMAP;
        // SAFETY: the range is ours. It is locked first, or it would read as zeros once moved.
        unsafe {
            let start = match libc::mprotect(old, len, PROT_NONE) {
                0 => libc::mremap(old, len, len, flags, null_mut::<c_void>()),
                _ => MAP_FAILED,
            };
            self.release(bytes);
            let moved = (start != MAP_FAILED).then(|| Owned { start, len })?;
            (libc::mprotect(start, len, PROT_READ | PROT_WRITE) == 0).then_some(Pages(moved))
        }
    }
}
