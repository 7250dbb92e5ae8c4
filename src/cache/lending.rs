//! A cache whose lines are read and written in place by code in another language.
//!
//! That code copies values and holds no reference across a miss, so reads may evict as writes do.
//! The heap then gets the whole budget, and the window is never needed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::layout::{line_len, line_width};
use super::whole::whole;
use super::{Backing, Cached, Core};
use crate::element::Element;
use crate::store::{ReadBlocks, SharedStore, Store};

/// Where the decoded lines of a [`Lender`](crate::lend::Lender) are, laid out for C as
/// `{ entry *entries; size_t len, row_len, steps[3]; }` with `entry` being
/// `{ T *values; uint64_t written; }`.
///
/// Counting axes from the last, the element at `(x, y, z, w)` is
/// `along = x + y / 4 * steps[0] + z / 4 * steps[1] + w / 4 * steps[2]` into line
/// `along / row_len`. If that is less than `len` and its `values` are not null, the element is at
/// `(y % 4 + z % 4 * 4 + w % 4 * 16) * row_len + along % row_len`. It may be written there if
/// `written` is not zero, and bit `along % row_len / 4` must then be set.
#[derive(Default)]
#[repr(C)]
pub struct LineTable {
    entries: AtomicPtr<()>,
    len: AtomicUsize,
    row_len: AtomicUsize,
    steps: [AtomicUsize; 3],
}

impl LineTable {
    pub(crate) fn new<T: Element, const D: usize>() -> Self {
        Self {
            row_len: AtomicUsize::new(4 * line_width::<T, D>()),
            ..Self::default()
        }
    }

    /// Turns the borrower's next access into a miss. Its lines stay where they are.
    pub(crate) fn withdraw(&self) {
        self.len.store(0, Relaxed);
    }
}

/// Tells scattered reads, for which one block is enough, from those that repay a whole line.
///
/// A line is fetched when it misses for the second time in a short while. Each such success lets
/// more of the next misses fetch at once, so that a sweep seldom decodes a block twice.
#[derive(Default)]
pub(crate) struct Jumps<T> {
    passed_over: [Option<usize>; 8],
    oldest: usize,
    trust: u8,
    credit: u8,
    scratch: Vec<T>,
}

impl<T> Jumps<T> {
    fn is_worth_fetching(&mut self, line: usize) -> bool {
        if let Some(entry) = self.passed_over.iter_mut().find(|it| **it == Some(line)) {
            *entry = None;
            self.credit = self.trust;
            self.trust = self.trust << 1 | 1;
            return true;
        }
        if self.credit > 0 {
            self.credit -= 1;
            return true;
        }
        if self.passed_over[self.oldest].replace(line).is_some() {
            self.trust = 0;
        }
        self.oldest = (self.oldest + 1) % self.passed_over.len();
        false
    }
}

impl<T: Element, const D: usize> Cached<'static, T, D> {
    /// One of many caches over all of a shared store.
    pub fn private(store: SharedStore<'static, T, D>, budget: Option<usize>) -> Self {
        let everything = store.geometry().tile();
        let mut cached = Self::new(Backing::part(store, &everything), budget);
        cached.core.policy.budget.start_small();
        cached
    }

    pub fn publish(&self, table: &LineTable) {
        let (entries, len) = self.core.lines.raw_table();
        table.entries.store(entries, Relaxed);
        table.len.store(len, Relaxed);
        for (shown, &step) in (table.steps.iter()).zip(self.layout.steps[..D - 1].iter().rev()) {
            shown.store(step, Relaxed);
        }
    }

    /// An element, whose line is on the heap afterwards unless the read seems to be a jump.
    pub fn lend_value(&mut self, jumps: &mut Jumps<T>, index: [usize; D]) -> Option<T> {
        let place = (self.layout.contains(index)).then(|| self.layout.place::<T>(index))?;
        let Core { lines, policy } = &mut *self.core;
        if let Some((values, _)) = lines.on_heap(place.line) {
            return Some(values[place.offset]);
        }
        if policy.budget.holds_everything() || jumps.is_worth_fetching(place.line) {
            return Some(policy.hold(lines, place.line, 0, policy.budget.lines())[place.offset]);
        }
        jumps.scratch.resize(line_len::<T, D>(), T::zeroed());
        let slots = place.slot..place.slot + 1;
        (lines.source()).decode_slots(place.line, slots, &mut jumps.scratch);
        Some(jumps.scratch[place.offset])
    }

    /// An element on the heap, with its block marked as written.
    pub fn lend_element(&mut self, index: [usize; D]) -> Option<&mut T> {
        let place = (self.layout.contains(index)).then(|| self.layout.place::<T>(index))?;
        let Core { lines, policy } = &mut *self.core;
        Some(lines.get_mut(place, |lines| {
            policy.hold(lines, place.line, 1 << place.slot, policy.budget.lines());
        }))
    }

    /// Frees every decoded line without writing it back.
    pub fn discard(&mut self) {
        self.core.lines.clear();
        self.flush();
    }

    pub fn requested_budget(&self) -> Option<usize> {
        self.core.policy.budget.requested()
    }

    /// The blocks, with no flush. Decoded lines do not follow what is changed in them.
    pub fn store_behind_lines(&mut self) -> &mut Store<T, D> {
        whole(self.core.lines.source_mut())
    }
}
