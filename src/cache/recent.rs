//! A private cache of blocks for by-value reads: one per thread for `get`, and one per `Reader`.
//!
//! Nobody else sees it, so it needs no lock and no window.
//! A jump decodes one block. A sweep, or repeated visits to a line, decode the whole line.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::layout::{line_len, line_width};
use crate::element::Element;
use crate::window::Place;

/// Enough for the rows of blocks that a stencil reads.
const LINES_PER_THREAD: usize = 64;

thread_local! {
    static OF_THIS_THREAD: RefCell<Recent> = const { RefCell::new(Recent::new(LINES_PER_THREAD)) };
}

/// Names one state of one store. No two are equal, so stale blocks are simply never found.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Version(u64);

impl Version {
    /// Versions are taken in batches, so that threads that write back do not share a counter.
    const BATCH: u64 = 1 << 16;
    /// For empty ways, and for a cache that only ever sees one state.
    pub const NONE: Self = Self(0);

    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(Version::BATCH);
        Self(NEXT.fetch_add(Self::BATCH, Relaxed))
    }

    pub fn advance(&mut self) {
        self.0 += 1;
        if self.0.is_multiple_of(Self::BATCH) {
            *self = Self::fresh();
        }
    }
}

#[derive(Clone)]
struct Way {
    version: Version,
    line: usize,
    /// One bit per block that has been decoded.
    valid: u64,
    /// Untyped, since one thread reads arrays of many types. The line begins at `start`.
    bytes: Vec<u8>,
    start: u16,
}

impl Way {
    const EMPTY: Self = Self {
        version: Version::NONE,
        line: usize::MAX,
        valid: 0,
        bytes: Vec::new(),
        start: 0,
    };

    #[inline(always)]
    fn holds(&self, version: Version, line: usize) -> bool {
        self.line == line && self.version == version
    }

    #[inline(always)]
    fn read<T: Element>(&self, offset: usize) -> T {
        let at = usize::from(self.start) + offset * size_of::<T>();
        bytemuck::pod_read_unaligned(&self.bytes[at..at + size_of::<T>()])
    }

    fn values<T: Element, const D: usize>(&mut self) -> &mut [T] {
        let len = line_len::<T, D>() * size_of::<T>();
        let alignment = align_of::<T>().max(64);
        if self.bytes.len() < len + alignment {
            self.bytes = vec![0; len + alignment];
        }
        self.start = (self.bytes.as_ptr().addr().wrapping_neg() % alignment) as u16;
        bytemuck::cast_slice_mut(&mut self.bytes[self.start.into()..][..len])
    }
}

/// Two-way set-associative; the first way of a set is the one that missed last.
pub(crate) struct Recent {
    sets: Vec<[Way; 2]>,
    set_count: usize,
}

impl Recent {
    /// Nothing is allocated until it is needed.
    pub(super) const fn new(lines: usize) -> Self {
        Self {
            sets: Vec::new(),
            set_count: if lines < 2 { 1 } else { lines / 2 },
        }
    }

    /// The element, if the calling thread has its block.
    #[inline(always)]
    pub(super) fn find_on_this_thread<T: Element>(version: Version, place: Place) -> Option<T> {
        let found = OF_THIS_THREAD.try_with(
            #[inline(always)]
            |recent| recent.try_borrow().ok()?.find(version, place),
        );
        found.ok()?
    }

    /// As [`load`](Self::load), in the calling thread's cache.
    pub(super) fn load_on_this_thread<T: Element, const D: usize>(
        version: Version,
        line: usize,
        offset: usize,
        decode: impl Fn(Range<usize>, &mut [T]),
    ) -> T {
        let load = |recent: &mut Self| recent.load::<T, D>(version, line, offset, &decode);
        // A thread that is exiting may have dropped its cache already.
        let loaded = OF_THIS_THREAD.try_with(|it| it.try_borrow_mut().map(|mut it| load(&mut it)));
        match loaded {
            Ok(Ok(value)) => value,
            _ => load(&mut Self::new(0)),
        }
    }

    /// Frees what the calling thread keeps of `version`.
    pub(super) fn release_on_this_thread(version: Version) {
        let _ = OF_THIS_THREAD.try_with(|recent| {
            let batch = |version: Version| version.0 / Version::BATCH;
            for way in recent.borrow_mut().sets.as_flattened_mut() {
                if batch(way.version) == batch(version) {
                    *way = Way::EMPTY;
                }
            }
        });
    }

    /// Fibonacci hashing spreads consecutive lines evenly, whatever the strides between rows.
    #[inline(always)]
    fn set_of(&self, version: Version, line: usize) -> usize {
        let hash = (line as u64 + version.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((u128::from(hash) * self.set_count as u128) >> 64) as usize
    }

    #[inline(always)]
    fn way(&self, version: Version, line: usize) -> Option<&Way> {
        let [first, second] = self.sets.get(self.set_of(version, line))?;
        if first.holds(version, line) {
            return Some(first);
        }
        second.holds(version, line).then_some(second)
    }

    #[inline(always)]
    pub(super) fn find<T: Element>(&self, version: Version, place: Place) -> Option<T> {
        let way = self.way(version, place.line)?;
        (way.valid >> place.slot & 1 != 0).then(|| way.read(place.offset))
    }

    /// Has `decode` fill in the element's slot of a line, or all slots, and returns the element.
    #[inline]
    pub(super) fn load<T: Element, const D: usize>(
        &mut self,
        version: Version,
        line: usize,
        offset: usize,
        decode: impl Fn(Range<usize>, &mut [T]),
    ) -> T {
        let width = line_width::<T, D>();
        let slot = offset / 4 % width;
        if self.sets.is_empty() {
            self.sets = vec![[Way::EMPTY; 2]; self.set_count];
        }
        let is_whole = |way: &Way| way.valid == u64::MAX;
        let continues_sweep =
            slot == 0 && line > 0 && self.way(version, line - 1).is_some_and(is_whole);

        let set = self.set_of(version, line);
        let [way, other] = &mut self.sets[set];
        if !way.holds(version, line) {
            std::mem::swap(way, other);
        }
        if !way.holds(version, line) {
            (way.version, way.line, way.valid) = (version, line, 0);
        }
        // By now the single blocks have cost a good part of what the whole line does.
        let is_popular = way.valid.count_ones() as usize >= width.div_ceil(16);
        let (slots, valid) = match continues_sweep || is_popular {
            true => (0..width, u64::MAX),
            false => (slot..slot + 1, 1 << slot),
        };
        let values = way.values::<T, D>();
        decode(slots, values);
        let value = values[offset];
        way.valid |= valid;
        value
    }
}
