//! A cache whose lines are read and written in place by code in another language.
//!
//! That code copies values and holds no reference across a miss, so reads may evict as writes do.
//! The heap then gets the whole budget, and the window is never needed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use super::jumps::Jumps;
use super::layout::line_width;
use super::whole::whole;
use super::{Backing, Cached, Core};
use crate::element::Element;
use crate::shape::block_len;
use crate::store::{ReadBlocks, SharedStore, Store};
use crate::window::Place;

/// Scattered writes wait until there are enough to fill the coder's lanes.
const MOST_LOOSE: usize = 32;

/// Where the decoded lines of a [`Lender`](crate::lend::Lender) are, laid out for C as
/// `{ entry *entries; size_t len, row_len, steps[3]; uint64_t *tags; T *blocks; size_t mask;
/// uint64_t first_tag; }` with `entry` being `{ T *values; uint64_t written; }`.
///
/// Counting axes from the last, the element at `(x, y, z, w)` is
/// `along = x + y / 4 * steps[0] + z / 4 * steps[1] + w / 4 * steps[2]` into line
/// `along / row_len`. If that is less than `len` and its `values` are not null, the element is at
/// `(y % 4 + z % 4 * 4 + w % 4 * 16) * row_len + along % row_len`. It may be written there if
/// `written` is not zero, and bit `along % row_len / 4` must then be set.
///
/// Failing that, its block alone may be there to read, in way `(y / 4 + z / 4 + w / 4) & mask` of
/// `blocks`. It is if `first_tag` is not zero, and the way's tag is `first_tag + along / 4`.
#[derive(Default)]
#[repr(C)]
pub struct LineTable {
    entries: AtomicPtr<()>,
    len: AtomicUsize,
    row_len: AtomicUsize,
    steps: [AtomicUsize; 3],
    tags: AtomicPtr<u64>,
    blocks: AtomicPtr<()>,
    mask: AtomicUsize,
    first_tag: AtomicU64,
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
        self.first_tag.store(0, Relaxed);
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

    pub fn publish(&self, jumps: &Jumps<T>, table: &LineTable) {
        let (entries, len) = self.core.lines.raw_table();
        table.entries.store(entries, Relaxed);
        table.len.store(len, Relaxed);
        for (shown, &step) in (table.steps.iter()).zip(self.layout.steps[..D - 1].iter().rev()) {
            shown.store(step, Relaxed);
        }
        let column = &jumps.column;
        let is_current = column.version == Some(self.core.policy.version);
        // A lone way is not shown, so that a block that is read again has its line fetched.
        if column.tags.len() < 2 || !is_current || !jumps.loose.is_empty() {
            return table.first_tag.store(0, Relaxed);
        }
        table.tags.store(column.tags.as_ptr().cast_mut(), Relaxed);
        (table.blocks).store(column.values.as_ptr().cast_mut().cast(), Relaxed);
        table.mask.store(column.tags.len() - 1, Relaxed);
        table.first_tag.store(column.first_tag, Relaxed);
    }

    /// An element, whose line is on the heap afterwards unless the read seems to be a jump.
    pub fn lend_value(&mut self, jumps: &mut Jumps<T>, index: [usize; D]) -> Option<T> {
        let place = self.place_beside(jumps, index)?;
        if let Some((values, _)) = self.core.lines.on_heap(place.line) {
            return Some(values[place.offset]);
        }
        if !self.core.policy.budget.holds_everything() {
            let (ways, (block, cell)) = (self.column_ways(), Self::block_and_cell(place));
            let blocks = self.core.lines.count() * line_width::<T, D>();
            (jumps.column).renew::<D>(ways, self.core.policy.version, blocks);
            let wanted = jumps.column.first_tag + block as u64;
            let is_there = ways > 1 && *jumps.column.way(index).0 == wanted;
            if is_there || jumps.is_scattered_read(place.line) {
                let (tag, values) = jumps.column.way(index);
                if !is_there {
                    (self.core.policy.budget).note_jump(&(place.line..place.line + 1));
                    self.backing().decode_block(block, values);
                    *tag = wanted;
                }
                return Some(values[cell]);
            }
        }
        let Core { lines, policy } = &mut *self.core;
        Some(policy.hold(lines, place.line, 0, policy.budget.lines())[place.offset])
    }

    /// How many single blocks to keep: one, unless a column's lines overflow a fixed budget.
    #[inline]
    fn column_ways(&self) -> usize {
        let (budget, width) = (&self.core.policy.budget, line_width::<T, D>());
        if budget.requested().is_none() {
            return 1;
        }
        let overflowing = (0..D - 1).filter_map(|axis| {
            let blocks = self.layout.shape[axis].div_ceil(4);
            let lines = blocks.min(blocks * self.layout.steps[axis] / (4 * width) + 1);
            (lines > budget.lines()).then_some(blocks)
        });
        let within_budget = || 1 << (budget.lines() * width).ilog2();
        (overflowing.max()).map_or(1, |blocks| blocks.next_power_of_two().min(within_budget()))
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
            // A budget that thrashes must still learn of it.
            policy.budget.note_miss(place.line..place.line + 1);
            if jumps.loose.len() == MOST_LOOSE {
                self.store_loose(jumps);
            }
            let (block, cell) = Self::block_and_cell(place);
            (jumps.loose_values).resize(MOST_LOOSE * block_len(D), T::zeroed());
            let start = jumps.loose.len() * block_len(D);
            let values = &mut jumps.loose_values[start..][..block_len(D)];
            self.backing().decode_block(block, values);
            jumps.loose.push(block);
            return Some(&mut values[cell]);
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
        let is_beside = |block: &usize| block / line_width::<T, D>() == place.line;
        if jumps.loose.last().is_some_and(is_beside) {
            self.take_in(jumps);
        } else if jumps.loose.iter().any(is_beside) {
            self.store_loose(jumps);
        }
        Some(place)
    }

    /// The number of an element's block, and the element's within that block.
    #[inline]
    fn block_and_cell(place: Place) -> (usize, usize) {
        let width = line_width::<T, D>();
        let cell = place.offset / (4 * width) * 4 + place.offset % 4;
        (place.line * width + place.slot, cell)
    }

    fn store_loose(&mut self, jumps: &mut Jumps<T>) {
        let values = &mut jumps.loose_values[..jumps.loose.len() * block_len(D)];
        (self.core.lines.source_mut()).write_blocks(&jumps.loose, values);
        self.core.policy.version.advance();
        jumps.loose.clear();
    }

    /// Moves the last loose block, if any, into its line on the heap, and stores the others. This
    /// must come before any use of the cache but `lend_value` and `lend_element`.
    pub fn take_in(&mut self, jumps: &mut Jumps<T>) {
        let Some(block) = jumps.take_last_loose() else {
            return;
        };
        let (start, width) = (jumps.loose.len() * block_len(D), line_width::<T, D>());
        self.store_loose(jumps);
        let (Core { lines, policy }, slot) = (&mut *self.core, block % width);
        let line = policy.hold(lines, block / width, 1 << slot, policy.budget.lines());
        let rows = jumps.loose_values[start..].chunks(4);
        for (target, row) in line.chunks_mut(4 * width).zip(rows) {
            target[4 * slot..][..4].copy_from_slice(row);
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
