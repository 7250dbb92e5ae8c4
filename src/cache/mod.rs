//! Element access to compressed blocks, through decoded lines that stay within a budget.

mod backing;
mod batch;
mod budget;
mod column;
mod jumps;
mod layout;
mod lending;
mod policy;
mod recent;
mod report;
mod slow_path;
mod tiles;
mod whole;

pub(crate) use backing::Backing;
pub(crate) use jumps::Jumps;
pub use lending::LineTable;
pub(crate) use recent::Recent;
pub use report::{CacheStats, Memory};
pub(crate) use slow_path::slow_path;

use crate::element::Element;
use crate::shape::Tile;
use crate::window::{Lines, Source};
use budget::Budget;
use layout::{Layout, line_width};
use policy::{LinesOf, Policy};
use recent::Version;

/// Compressed blocks with a write-back cache and a window. Arrays and mutable views each own one.
pub(crate) struct Cached<'a, T: Element, const D: usize> {
    // Everything that a miss changes is boxed, and the slow paths get only the box. The compiler
    // can then tell that the layout stays the same, and hoist index arithmetic out of loops.
    layout: Layout<D>,
    /// In one dimension, pushed values that follow those of `layout`. The store lacks them, and may
    /// still have popped ones in their place.
    tail: Vec<T>,
    core: Box<Core<'a, T, D>>,
}

struct Core<'a, T: Element, const D: usize> {
    lines: LinesOf<'a, T, D>,
    policy: Policy,
}

impl<'a, T: Element, const D: usize> Cached<'a, T, D> {
    /// `budget` is in bytes; without one, the default applies.
    pub fn new(backing: Backing<'a, T, D>, budget: Option<usize>) -> Self {
        Self {
            layout: Layout::new(backing.geometry()),
            tail: Vec::new(),
            core: Box::new(Core {
                policy: Policy::new(Self::budget_for(&backing, budget)),
                lines: Lines::new(backing),
            }),
        }
    }

    fn budget_for(backing: &Backing<T, D>, requested: Option<usize>) -> Budget {
        let layer: usize = backing.geometry().block_shape()[1..].iter().product();
        Budget::new(
            LinesOf::<T, D>::LINE_BYTES,
            backing.line_count(),
            layer / line_width::<T, D>(),
            requested,
        )
    }

    #[inline(always)]
    pub fn shape(&self) -> [usize; D] {
        let mut shape = self.layout.shape;
        if D == 1 {
            shape[0] += self.tail.len();
        }
        shape
    }

    /// The array's index of element zero.
    pub fn origin(&self) -> [usize; D] {
        self.backing().origin()
    }

    #[inline(always)]
    fn backing(&self) -> &Backing<'a, T, D> {
        self.core.lines.source()
    }

    #[inline(always)]
    pub fn element(&self, index: [usize; D]) -> Option<&T> {
        if !self.layout.contains(index) {
            return self.in_tail(index);
        }
        let (Core { lines, policy }, place) = (&*self.core, self.layout.place::<T>(index));
        Some(match lines.get(place) {
            Some(element) => element,
            None => slow_path(move || policy.read(lines, place.line, place.offset)),
        })
    }

    #[inline(always)]
    pub fn element_mut(&mut self, index: [usize; D]) -> Option<&mut T> {
        if !self.layout.contains(index) {
            let position = self.tail_position(index)?;
            return self.tail.get_mut(position);
        }
        let (Core { lines, policy }, place) = (&mut *self.core, self.layout.place::<T>(index));
        Some(lines.get_mut(place, |lines| {
            slow_path(move || {
                policy.write(lines, place.line, 1 << place.slot);
            });
        }))
    }

    /// An element by value, through the calling thread's blocks. This never uses the window.
    #[inline(always)]
    pub fn value(&self, index: [usize; D]) -> Option<T> {
        if !self.layout.contains(index) {
            return self.in_tail(index).copied();
        }
        let (Core { lines, policy }, place) = (&*self.core, self.layout.place::<T>(index));
        if policy.values_use_heap()
            && let Some((line, _)) = lines.on_heap(place.line)
        {
            return Some(line[place.offset]);
        }
        Some(match Recent::find_on_this_thread(policy.version, place) {
            Some(value) => value,
            None => slow_path(move || policy.read_value(lines, place.line, place.offset)),
        })
    }

    /// An element by value, through the caller's own blocks.
    #[inline(always)]
    pub fn value_through(&self, recent: &mut Recent, index: [usize; D]) -> Option<T> {
        if !self.layout.contains(index) {
            return self.in_tail(index).copied();
        }
        let (lines, place) = (&self.core.lines, self.layout.place::<T>(index));
        Some(match recent.find(Version::NONE, place) {
            Some(value) => value,
            None => slow_path(move || Policy::read_into(recent, lines, place.line, place.offset)),
        })
    }

    /// A cache of at most `bytes` for [`value_through`](Self::value_through).
    pub fn recent(&self, bytes: usize) -> Recent {
        let lines = bytes / LinesOf::<T, D>::LINE_BYTES;
        // Twice the array's lines, since they do not spread over the sets quite evenly.
        Recent::new(lines.min(2 * self.core.lines.count() + 2))
    }

    #[inline(always)]
    fn tail_position(&self, index: [usize; D]) -> Option<usize> {
        #[cold]
        fn is_rare() {}
        is_rare();
        (D == 1).then(|| index[0] - self.layout.shape[0])
    }

    #[inline(always)]
    fn in_tail(&self, index: [usize; D]) -> Option<&T> {
        self.tail.get(self.tail_position(index)?)
    }

    /// Writes back, frees every decoded line, and lends the blocks, which must keep their shape.
    pub fn flush(&mut self) -> &mut Backing<'a, T, D> {
        self.settle_end();
        self.flush_lines()
    }

    fn flush_lines(&mut self) -> &mut Backing<'a, T, D> {
        let Core { lines, policy } = &mut *self.core;
        policy.flush(lines);
        lines.source_mut()
    }

    /// A cache of its own over the blocks around `tile`, with its share of a budget that was set.
    pub fn lend(&mut self, tile: &Tile<D>) -> Cached<'_, T, D> {
        let budget = self.core.policy.budget.requested();
        Cached::new(self.flush().lend(tile), budget)
    }

    /// As [`lend`](Self::lend), for one of several parts that outlive this one.
    pub fn split_off(&mut self, tile: &Tile<D>) -> Self {
        let share = tile.len() as f64 / self.shape().iter().product::<usize>().max(1) as f64;
        let budget = self.core.policy.budget.requested();
        let budget = budget.map(|bytes| (bytes as f64 * share) as usize);
        Self::new(self.flush().split_off(tile), budget)
    }

    pub fn budget(&self) -> usize {
        self.core.policy.budget.bytes()
    }

    /// Whether [`element`](Self::element) keeps to the heap.
    pub fn fits_budget(&self) -> bool {
        self.core.policy.budget.holds_everything()
    }

    pub fn set_budget(&mut self, bytes: Option<usize>) {
        self.flush();
        self.core.policy.budget = Self::budget_for(self.backing(), bytes);
    }

    /// Gives back what the budget has grown by, until the next miss.
    pub fn rest_budget(&mut self) {
        self.core.policy.budget.rest();
    }

    pub fn stats(&self) -> CacheStats {
        self.core.policy.stats(&self.core.lines)
    }

    /// Everything but the store's share.
    pub fn decoded_memory(&self) -> Memory {
        let Core { lines, policy } = &*self.core;
        let (usage, heap_lines) = (lines.usage(), lines.heap_lines());
        Memory {
            cache: heap_lines * LinesOf::<T, D>::LINE_BYTES,
            window: usage.resident_bytes,
            overhead: size_of::<Self>()
                + size_of::<Core<T, D>>()
                + self.tail.capacity() * size_of::<T>()
                + usage.bookkeeping_bytes
                + policy.bookkeeping_bytes(heap_lines),
            ..Memory::default()
        }
    }
}
