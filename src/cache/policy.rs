//! What happens on a miss: where the line goes, and what makes room for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use bitvec::view::BitView;
use lru::LruCache;

use super::backing::Backing;
use super::batch::{Batch, batch_lines, batches};
use super::budget::Budget;
use super::layout::{line_len, line_width};
use super::recent::{Recent, Version};
use super::report::CacheStats;
use crate::element::Element;
use crate::settings;
use crate::window::Lines;

pub(super) type LinesOf<'a, T, const D: usize> = Lines<T, Backing<'a, T, D>>;

/// A node of the eviction order and its share of the hash table, or a guest's note.
const BYTES_PER_HEAP_LINE: usize = 56;

/// How many of the oldest lines may leave early, to share the write-back of the very oldest.
const MOST_COMPANIONS: usize = 48;

pub(super) struct Policy {
    pub budget: Budget,
    pub version: Version,
    /// The heap lines that a writer has seen. Hits do not reorder it; first writes do.
    order: Option<Box<LruCache<usize, ()>>>,
    /// Heap lines that readers have asked for since the last write.
    guests: AtomicUsize,
    /// Always set once a writer has a line.
    values_use_heap: AtomicBool,
    value_misses: AtomicUsize,
    cache_misses: AtomicU64,
    window_misses: AtomicU64,
    window_lines: AtomicU64,
    earlier_faults: u64,
    blocks_written_back: u64,
}

impl Policy {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            version: Version::fresh(),
            order: None,
            guests: AtomicUsize::new(0),
            values_use_heap: AtomicBool::new(false),
            value_misses: AtomicUsize::new(0),
            cache_misses: AtomicU64::new(0),
            window_misses: AtomicU64::new(0),
            window_lines: AtomicU64::new(0),
            earlier_faults: 0,
            blocks_written_back: 0,
        }
    }

    /// Whether the heap may hold values that the store lacks.
    #[inline(always)]
    pub fn has_been_written(&self) -> bool {
        self.order.is_some()
    }

    /// The heap lines that may have been written, oldest first.
    pub fn writers_lines(&self) -> impl Iterator<Item = usize> {
        let order = self.order.iter().flat_map(|order| order.iter().rev());
        order.map(|(&line, ())| line)
    }

    /// Decodes a line for a reader, who may hold references into every other line.
    #[inline(never)]
    pub fn read<'l, T: Element, const D: usize>(
        &self,
        lines: &'l LinesOf<T, D>,
        line: usize,
        offset: usize,
    ) -> &'l T {
        if !self.admits_guest() && settings::window() {
            let kept = self.order.as_ref().map_or(0, |order| order.len());
            if let Some((values, run)) = lines.map(line, self.budget.window(kept)) {
                self.window_misses.fetch_add(1, Relaxed);
                self.window_lines.fetch_add(run.len() as u64, Relaxed);
                self.budget.note_miss(run);
                return &values[offset];
            }
        }
        &self.add_guest(lines, line)[offset]
    }

    /// Whether `get` should look on the heap before the thread's own blocks.
    #[inline(always)]
    pub fn values_use_heap(&self) -> bool {
        self.values_use_heap.load(Relaxed)
    }

    /// Decodes an element for `get`, as a rule among the thread's own blocks.
    ///
    /// The heap serves better in two cases. Each write-back outdates the thread's blocks, which
    /// would slow a loop of `get` and `set`. And an array within its budget may as well be decoded
    /// once, when it has missed more often than a few sweeps explain.
    pub fn read_value<T: Element, const D: usize>(
        &self,
        lines: &LinesOf<T, D>,
        line: usize,
        offset: usize,
    ) -> T {
        if self.values_use_heap() {
            if !lines.is_decoded(line) && self.admits_guest() {
                self.add_guest(lines, line);
            }
            // Another thread may have put it in the window, on whose pages `get` must not depend.
            if let Some((values, _)) = lines.on_heap(line) {
                return values[offset];
            }
        } else if !self.budget.holds_everything() {
            self.budget.note_jump(&(line..line + 1));
        } else if self.value_misses.fetch_add(1, Relaxed) > 16 * lines.count() {
            self.values_use_heap.store(true, Relaxed);
        }
        Recent::load_on_this_thread::<T, D>(self.version, line, offset, |slots, out| {
            lines.source().decode_slots(line, slots, out);
        })
    }

    /// Decodes an element for a `Reader`, or copies it if it may have been written.
    pub fn read_into<T: Element, const D: usize>(
        recent: &mut Recent,
        lines: &LinesOf<T, D>,
        line: usize,
        offset: usize,
    ) -> T {
        recent.load::<T, D>(Version::NONE, line, offset, |slots, out| {
            match lines.on_heap(line) {
                Some((values, _)) => out.copy_from_slice(values),
                None => lines.source().decode_slots(line, slots, out),
            }
        })
    }

    /// Claims room on the heap for one more line of a reader's.
    fn admits_guest(&self) -> bool {
        let claim = |guests| (guests < self.budget.guests()).then_some(guests + 1);
        self.budget.holds_everything() || self.guests.fetch_update(Relaxed, Relaxed, claim).is_ok()
    }

    fn add_guest<'l, T: Element, const D: usize>(
        &self,
        lines: &'l LinesOf<T, D>,
        line: usize,
    ) -> &'l [T] {
        self.cache_misses.fetch_add(1, Relaxed);
        self.budget.note_miss(line..line + 1);
        lines.add_guest(line)
    }

    /// Brings a line onto the heap and marks `slots` as written. No reference is alive, so this is
    /// also when the heap and the window are cut back to the budget.
    #[inline]
    pub fn write<'l, T: Element, const D: usize>(
        &mut self,
        lines: &'l mut LinesOf<T, D>,
        line: usize,
        slots: u64,
    ) -> &'l mut [T] {
        self.hold(lines, line, slots, self.budget.kept_by_writer())
    }

    /// As [`write`](Self::write), leaving at most `kept` lines on the heap.
    #[inline(never)]
    pub fn hold<'l, T: Element, const D: usize>(
        &mut self,
        lines: &'l mut LinesOf<T, D>,
        line: usize,
        slots: u64,
        kept: usize,
    ) -> &'l mut [T] {
        let mut order = (self.order.take()).unwrap_or_else(|| Box::new(LruCache::unbounded()));
        while let Some(guest) = lines.pop_guest() {
            order.put(guest, ());
        }
        *self.guests.get_mut() = 0;
        let is_miss = order.put(line, ()).is_none();
        self.order = Some(order);
        *self.values_use_heap.get_mut() = true;

        let mut spare = None;
        while self.order.as_ref().is_some_and(|order| order.len() > kept) {
            spare = self.evict_oldest(lines, kept / 2);
        }
        if is_miss {
            *self.cache_misses.get_mut() += 1;
            self.budget.note_miss(line..line + 1);
            let fresh = || bytemuck::zeroed_slice_box(line_len::<T, D>());
            lines.insert(line, spare.unwrap_or_else(fresh));
        }
        lines.trim_window(self.budget.window(lines.heap_lines()).resident);
        lines.open(line, slots)
    }

    /// Writes back and frees every line, and gives up the window.
    pub fn flush<T: Element, const D: usize>(&mut self, lines: &mut LinesOf<T, D>) {
        self.earlier_faults += lines.usage().faults;
        lines.trim_window(0);
        if self.has_been_written() {
            let mut numbers: Vec<_> = self.writers_lines().collect();
            for batch in batches(lines, &mut numbers) {
                self.evict(lines, batch);
            }
            self.order = None;
        }
        *self.values_use_heap.get_mut() = false;
        *self.value_misses.get_mut() = 0;
        *self.guests.get_mut() = 0;
        lines.clear();
        Recent::release_on_this_thread(self.version);
        // The caller may be about to change the store.
        self.version.advance();
    }

    /// Evicts the oldest line, and if it was written, those of its batch among the `reach` next.
    fn evict_oldest<T: Element, const D: usize>(
        &mut self,
        lines: &mut LinesOf<T, D>,
        reach: usize,
    ) -> Option<Box<[T]>> {
        let (order, size) = (self.order.as_mut()?, batch_lines(lines));
        let (oldest, ()) = order.pop_lru()?;
        if size == 1 || lines.on_heap(oldest).is_none_or(|(_, dirty)| dirty == 0) {
            return self.evict(lines, &[oldest]);
        }
        let next = order.iter().rev().take(reach.min(MOST_COMPANIONS));
        let companions = next
            .map(|(&line, ())| line)
            .filter(|line| line / size == oldest / size);
        let mut batch: Vec<_> = companions.collect();
        batch.iter().for_each(|line| _ = order.pop(line));
        batch.push(oldest);
        batch.sort_unstable();
        self.evict(lines, &batch)
    }

    /// Writes back and removes the lines of a batch, and returns the buffer of one.
    fn evict<T: Element, const D: usize>(
        &mut self,
        lines: &mut LinesOf<T, D>,
        numbers: &[usize],
    ) -> Option<Box<[T]>> {
        let width = line_width::<T, D>();
        if numbers.len() > 1 {
            let mut batch = Batch::gather(lines, numbers);
            if let (first, (values @ [_, ..], dirty)) = (batch.first_block, batch.parts::<D>()) {
                lines.source_mut().write_back(first, values, dirty);
            }
        }
        let remove = |_, &line| {
            lines.remove(line, |backing, values, dirty| {
                self.version.advance();
                self.blocks_written_back += u64::from(dirty.count_ones());
                if numbers.len() == 1 {
                    // The second word matters only where `usize` has 32 bits.
                    let words = [dirty as usize, (dirty >> 32) as usize];
                    backing.write_back(line * width, values, &words.view_bits()[..width]);
                }
            })
        };
        numbers.iter().fold(None, remove)
    }

    pub fn stats<T: Element, const D: usize>(&self, lines: &LinesOf<T, D>) -> CacheStats {
        let cache_misses = self.cache_misses.load(Relaxed);
        let fetched = cache_misses + self.window_lines.load(Relaxed);
        CacheStats {
            cache_misses,
            window_misses: self.window_misses.load(Relaxed),
            faults: self.earlier_faults + lines.usage().faults,
            blocks_fetched: fetched * line_width::<T, D>() as u64,
            blocks_written_back: self.blocks_written_back,
        }
    }

    pub fn bookkeeping_bytes(&self, heap_lines: usize) -> usize {
        let order = self.order.as_deref().map_or(0, size_of_val);
        order + heap_lines * BYTES_PER_HEAP_LINE + self.budget.bookkeeping_bytes()
    }
}
