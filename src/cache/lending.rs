//! A cache whose lines are read and written in place by code in another language.
//!
//! That code copies values and holds no reference across a miss, so reads may evict as writes do.
//! The heap then gets the whole budget, and the window is never needed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::batch::Slots;
use super::jumps::Jumps;
use super::layout::{line_len, line_width};
use super::whole::whole;
use super::{Backing, Cached, Core};
use crate::element::Element;
use crate::store::{ReadBlocks, SharedStore, Store};
use crate::window::Place;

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
        let place = self.place_beside(jumps, index)?;
        let Core { lines, policy } = &mut *self.core;
        if let Some((values, _)) = lines.on_heap(place.line) {
            return Some(values[place.offset]);
        }
        if policy.budget.holds_everything() || !jumps.is_scattered_read(place.line) {
            return Some(policy.hold(lines, place.line, 0, policy.budget.lines())[place.offset]);
        }
        Some(*self.decode_alone(place, &mut jumps.read))
    }

    /// An element whose block counts as written: on the heap, or amid jumps in `jumps`.
    pub fn lend_element<'s>(
        &'s mut self,
        jumps: &'s mut Jumps<T>,
        index: [usize; D],
    ) -> Option<&'s mut T> {
        let place = self.place_beside(jumps, index)?;
        let Core { lines, policy } = &mut *self.core;
        if !lines.is_decoded(place.line)
            && jumps.is_scattered_write(place.line)
            && lines.heap_lines() >= policy.budget.lines()
            && !policy.budget.holds_everything()
        {
            if let Some(Place { line, slot, .. }) = jumps.loose.replace(place) {
                let (first, mut dirty) = (line * line_width::<T, D>(), Slots::ZERO);
                dirty.set(slot, true);
                (lines.source_mut()).write_back(first, &mut jumps.written, &dirty[..=slot]);
                policy.version.advance();
            }
            // A budget that thrashes must still learn of it.
            policy.budget.note_miss(place.line..place.line + 1);
            return Some(self.decode_alone(place, &mut jumps.written));
        }
        let Core { lines, policy } = &mut *self.core;
        Some(lines.get_mut(place, |lines| {
            policy.hold(lines, place.line, 1 << place.slot, policy.budget.lines());
        }))
    }

    /// The place of an element, whose line no longer has a loose block.
    #[inline]
    fn place_beside(&mut self, jumps: &mut Jumps<T>, index: [usize; D]) -> Option<Place> {
        let place = (self.layout.contains(index)).then(|| self.layout.place::<T>(index))?;
        if jumps.loose.is_some_and(|loose| loose.line == place.line) {
            self.take_in(jumps);
        }
        Some(place)
    }

    /// Decodes only the block of `place`, into its slot in `line`.
    fn decode_alone<'l>(&self, place: Place, line: &'l mut Vec<T>) -> &'l mut T {
        line.resize(line_len::<T, D>(), T::zeroed());
        (self.backing()).decode_slots(place.line, place.slot..place.slot + 1, line);
        &mut line[place.offset]
    }

    /// Moves the loose block, if any, into its line on the heap. This must come before any use of
    /// the cache but the two above.
    pub fn take_in(&mut self, jumps: &mut Jumps<T>) {
        if let Some(Place { line, slot, .. }) = jumps.take_loose() {
            let Core { lines, policy } = &mut *self.core;
            let values = policy.hold(lines, line, 1 << slot, policy.budget.lines());
            for row in (4 * slot..values.len()).step_by(4 * line_width::<T, D>()) {
                values[row..row + 4].copy_from_slice(&jumps.written[row..row + 4]);
            }
        }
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
