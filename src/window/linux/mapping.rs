//! One window: a reservation in which a bounded number of granules are resident.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::pages::{Pages, Reservation};
use super::registry::{self, Locked};
use super::residency::Residency;
use super::{fault, granule_lines};
use crate::window::table::Entry;
use crate::window::{Limits, Refill, Usage};

/// With this many runs in the process, a window keeps only as many as its sweeps need. A walk by
/// columns needs one for each row of blocks.
const CROWDED: usize = 10240;
/// With this many, no window adds to its runs. `vm.max_map_count` is 65530 by default.
const FULL: usize = 12288;

pub(in crate::window) struct Mapping {
    reservation: Reservation,
    entries: *const [Entry],
    line_bytes: usize,
    granule_lines: usize,
    residency: Residency,
    /// Granules that are resident or being decoded.
    held: AtomicUsize,
    faults: AtomicU64,
    state: UnsafeCell<State>,
}

/// What the registry's lock guards. Sizes are in granules.
#[derive(Default)]
struct State {
    /// Resident runs, oldest first. The fault handler never makes it grow.
    runs: VecDeque<Range<usize>>,
    decoding: usize,
    limit: usize,
    read_ahead: usize,
    /// Set by each miss. Only a miss takes pages from readers, so a fault finds it current.
    source: Option<*const dyn Refill>,
}

// SAFETY: `state` is only reached through the lock, and all that the pointers lead to is `Sync`.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Reserves a place for each entry's line, if the system allows.
    ///
    /// # Safety
    /// `entries` outlive the mapping.
    pub unsafe fn new(entries: &[Entry], line_bytes: usize) -> Option<Self> {
        registry::watch_forks()?;
        let granule_lines = granule_lines(line_bytes);
        let granules = entries.len().div_ceil(granule_lines);
        Some(Self {
            reservation: Reservation::new(granules.checked_mul(granule_lines * line_bytes)?)?,
            entries,
            line_bytes,
            granule_lines,
            residency: Residency::new(granules),
            held: AtomicUsize::new(0),
            faults: AtomicU64::new(0),
            state: UnsafeCell::default(),
        })
    }

    #[inline]
    pub fn address(&self, line: usize) -> *mut u8 {
        self.reservation.address(line * self.line_bytes)
    }

    pub fn is_resident(&self, line: usize) -> bool {
        self.residency.contains(line / self.granule_lines)
    }

    pub fn usage(&self) -> Usage {
        let runs = self.state(&mut registry::lock()).runs.capacity();
        Usage {
            resident_bytes: self.bytes(&(0..self.held.load(Relaxed))).end,
            bookkeeping_bytes: size_of::<Self>()
                + self.residency.bytes()
                + runs * size_of::<Range<usize>>(),
            faults: self.faults.load(Relaxed),
        }
    }

    /// Makes `line` resident, and returns the lines that this decoded.
    ///
    /// # Safety
    /// Neither `self` nor `source` moves or changes while a reference into the window is alive,
    /// and `self` never moves again.
    pub unsafe fn load(
        &self,
        line: usize,
        source: &dyn Refill,
        limits: Limits,
    ) -> Option<Range<usize>> {
        // SAFETY: this only erases the lifetime, for which the caller answers.
        let source: &'static dyn Refill = unsafe { std::mem::transmute(source) };
        let mut locked = registry::lock();
        let state = self.state(&mut locked);
        state.limit = (limits.resident / self.granule_lines).max(1);
        state.read_ahead = (limits.read_ahead / self.granule_lines).max(1);
        state.runs.reserve(2);
        let read_ahead = state.read_ahead;
        if state.source.replace(source).is_none() {
            locked.add(self.reservation.addresses(), self);
        }
        self.fill(locked, line / self.granule_lines, read_ahead)
    }

    /// Brings back the page at `address` for the fault handler, without allocating.
    pub(super) fn restore(&self, address: usize) -> Option<()> {
        self.faults.fetch_add(1, Relaxed);
        let line = (address - self.reservation.addresses().start) / self.line_bytes;
        self.fill(registry::lock(), line / self.granule_lines, 1)
            .map(drop)
    }

    /// Frees the oldest runs until at most `lines` are resident.
    ///
    /// # Safety
    /// No reference into the window is alive.
    pub unsafe fn trim(&self, lines: usize) {
        while self.held.load(Relaxed) > lines / self.granule_lines {
            let mut locked = registry::lock();
            let Some(run) = self.retire(&mut locked, usize::MAX) else {
                return;
            };
            // SAFETY: nothing reads these pages any more.
            unsafe { self.reservation.release(self.bytes(&run)) };
        }
    }

    /// In a forked child, forgets the decodes of threads that no longer exist.
    pub(super) fn abandon_fills(&self, locked: &mut Locked) {
        let decoding = std::mem::take(&mut self.state(locked).decoding);
        self.held.fetch_sub(decoding, Relaxed);
    }

    fn fill(&self, mut locked: Locked, granule: usize, mut most: usize) -> Option<Range<usize>> {
        let mut decoded = 0..0;
        while !self.residency.contains(granule) {
            let state = self.state(&mut locked);
            // SAFETY: `load` set it, and its caller keeps it alive for every reader.
            let source = unsafe { &*state.source? };
            // Many threads at once each read less far ahead, so that together they fit.
            let room = state.limit.saturating_sub(state.decoding);
            let run = self.residency.run_for(granule, most.min(room));
            let reclaimed = self.make_room(&mut locked, run.len());
            self.held.fetch_add(run.len(), Relaxed);
            self.state(&mut locked).decoding += run.len();
            drop(locked);

            decoded = self.lines(&run);
            let mut pages = reclaimed.or_else(|| Pages::populated(self.bytes(&run).len()));
            if let Some(pages) = &mut pages {
                source.refill(decoded.clone(), pages.bytes());
            }

            locked = registry::lock();
            self.state(&mut locked).decoding -= run.len();
            self.held.fetch_sub(run.len(), Relaxed);
            // Threads never wait for each other's decodes; the slower one discards its pages.
            if !self.residency.contains_any(run.clone()) {
                self.install(&mut locked, run, pages?)?;
            }
            most = 1;
        }
        Some(decoded)
    }

    fn install(&self, locked: &mut Locked, run: Range<usize>, pages: Pages) -> Option<()> {
        let runs = &self.state(locked).runs;
        if runs.len() == runs.capacity() {
            self.evict(locked, usize::MAX, false);
        }
        // SAFETY: the pages hold these lines, decoded from the unchanged source.
        unsafe { self.reservation.install(self.bytes(&run).start, pages) }?;
        for line in self.lines(&run) {
            // An entry that points at the heap keeps doing so: that copy may be newer.
            let _ = self.entry(line).replace(null_mut(), self.address(line));
        }
        self.residency.set(run.clone(), true);
        self.held.fetch_add(run.len(), Relaxed);
        self.state(locked).runs.push_back(run);
        locked.runs += 1;
        Some(())
    }

    /// Evicts until a run of `needed` granules fits, and returns pages for it if any can be reused.
    fn make_room(&self, locked: &mut Locked, needed: usize) -> Option<Pages> {
        let all_runs = locked.runs;
        let state = self.state(locked);
        let limit = state.limit;
        let sweep_runs = 2 * limit / state.read_ahead + 8;
        let most_runs = match all_runs {
            ..CROWDED => usize::MAX,
            CROWDED..FULL => sweep_runs,
            FULL.. => state.runs.len().clamp(4, sweep_runs),
        };
        let mut pages = None;
        loop {
            let runs = &self.state(locked).runs;
            let Some(oldest) = runs.front().map(Range::len) else {
                return pages;
            };
            let crowded = runs.len() >= most_runs;
            if !crowded && self.held.load(Relaxed) + needed <= limit {
                return pages;
            }
            if pages.is_none() && oldest >= needed {
                pages = self.evict(locked, needed, true);
            } else {
                self.evict(locked, usize::MAX, false);
            }
        }
    }

    /// Takes up to `most` granules of the oldest run away from any readers that they still have.
    fn evict(&self, locked: &mut Locked, most: usize, reuse: bool) -> Option<Pages> {
        fault::install_handler(locked);
        let bytes = self.bytes(&self.retire(locked, most)?);
        // SAFETY: the handler is in place.
        unsafe {
            if reuse {
                return self.reservation.reclaim(bytes);
            }
            self.reservation.release(bytes);
        }
        None
    }

    /// Strikes up to `most` granules of the oldest run from the books. The caller frees them.
    fn retire(&self, locked: &mut Locked, most: usize) -> Option<Range<usize>> {
        let runs = &mut self.state(locked).runs;
        let oldest = runs.front_mut()?;
        let run = oldest.start..oldest.start + most.min(oldest.len());
        oldest.start = run.end;
        if oldest.start == oldest.end {
            runs.pop_front();
            locked.runs -= 1;
        }
        for line in self.lines(&run) {
            let _ = self.entry(line).replace(self.address(line), null_mut());
        }
        self.residency.set(run.clone(), false);
        self.held.fetch_sub(run.len(), Relaxed);
        Some(run)
    }

    fn state<'a>(&'a self, _proof: &'a mut Locked) -> &'a mut State {
        // SAFETY: there is one lock, and the result borrows it exclusively.
        unsafe { &mut *self.state.get() }
    }

    fn entry(&self, line: usize) -> &Entry {
        // SAFETY: the entries outlive the mapping.
        unsafe { &(&*self.entries)[line] }
    }

    fn lines(&self, run: &Range<usize>) -> Range<usize> {
        run.start * self.granule_lines..(run.end * self.granule_lines).min(self.entries.len())
    }

    fn bytes(&self, run: &Range<usize>) -> Range<usize> {
        let granule_bytes = self.granule_lines * self.line_bytes;
        run.start * granule_bytes..run.end * granule_bytes
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let mut locked = registry::lock();
        locked.remove(self.reservation.addresses());
        locked.runs -= self.state.get_mut().runs.len();
    }
}
