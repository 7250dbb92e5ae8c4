//! How many decoded bytes an array may hold, and how the heap and the window share them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use bitvec::boxed::BitBox;
use bitvec::vec::BitVec;
use once_cell::race::OnceBox;

use crate::settings;
use crate::window::{Limits, granule_lines};

/// What a default budget has besides its block layers. It keeps remaps long enough to be cheap:
/// there is room for two full read-aheads beside the guests.
const DEFAULT_MINIMUM: usize = 576 << 10;
/// A stencil sweep needs two layers in the window or in the heap, and each has half the budget.
const DEFAULT_LAYERS: usize = 5;
/// The window needs a few granules to make progress.
const FEWEST_GRANULES: usize = 8;
/// A remap takes about 14 µs plus 0.12 µs per page. Longer runs gain little, and spill from L2.
const READ_AHEAD_BYTES: usize = 256 << 10;
const MOST_GUESTS: usize = 32;
/// An array of up to this many decoded bytes is held whole if its misses keep jumping about.
const SMALL_ARRAY_BYTES: usize = 4 << 20;

/// Sizes are in lines unless named bytes.
pub(super) struct Budget {
    line_bytes: usize,
    total: usize,
    layer: usize,
    initial: usize,
    /// What the user set, in bytes. Such a budget never grows.
    requested: Option<usize>,
    /// Whether lines have been missed again soon after leaving. A plain sweep never does that.
    sees_reuse: AtomicBool,
    grown: AtomicUsize,
    /// Growth that a flush gave back, and that the next miss asks for again.
    dormant: AtomicUsize,
    history: OnceBox<History>,
}

fn sweep_lines(line_bytes: usize, layer: usize) -> usize {
    DEFAULT_LAYERS * layer + DEFAULT_MINIMUM / line_bytes
}

impl Budget {
    pub fn new(line_bytes: usize, total: usize, layer: usize, requested: Option<usize>) -> Self {
        let default = (total / 16).max(sweep_lines(line_bytes, layer));
        let initial = requested.map_or(default, |bytes| bytes / line_bytes);
        Self {
            line_bytes,
            total,
            layer,
            initial: initial.max(FEWEST_GRANULES * granule_lines(line_bytes)),
            requested,
            sees_reuse: AtomicBool::new(requested.is_some()),
            grown: AtomicUsize::new(0),
            dormant: AtomicUsize::new(0),
            history: OnceBox::new(),
        }
    }

    /// Starts a default budget at what a stencil sweep needs on the heap alone. It is for one of
    /// many caches over a whole array, none of which shares its budget with a window.
    pub fn start_small(&mut self) {
        if self.requested.is_none() {
            self.initial = DEFAULT_LAYERS * self.layer / 2 + DEFAULT_MINIMUM / self.line_bytes;
        }
    }

    pub fn requested(&self) -> Option<usize> {
        self.requested
    }

    fn granted(&self) -> usize {
        self.initial + self.grown.load(Relaxed)
    }

    /// The lines to hold now. Until more prove useful, dozens of large arrays that are only swept
    /// should not each fill a sixteenth of their size with lines that are never read again.
    pub fn lines(&self) -> usize {
        let first = match self.sees_reuse.load(Relaxed) {
            true => self.initial,
            false => sweep_lines(self.line_bytes, self.layer),
        };
        first.min(self.initial) + self.grown.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.granted() * self.line_bytes
    }

    /// Whether every line may be on the heap at once, so that no window is needed.
    pub fn holds_everything(&self) -> bool {
        self.total <= self.granted()
    }

    /// The lines that readers may add to the heap between two writes. With these, a loop that
    /// reads and writes one array never needs the window.
    pub fn guests(&self) -> usize {
        (self.lines() / 16).clamp(1, MOST_GUESTS)
    }

    /// The heap lines that a writer keeps. Readers cannot evict them, so the window needs the
    /// other half.
    pub fn kept_by_writer(&self) -> usize {
        match self.holds_everything() {
            true => self.total,
            false => self.lines() / 2 - self.guests(),
        }
    }

    /// What is left for the window beside `heap` lines and their guests.
    pub fn window(&self, heap: usize) -> Limits {
        let resident = self.lines().saturating_sub(heap + self.guests());
        let spare = resident.saturating_sub(2 * self.layer);
        Limits {
            resident,
            read_ahead: (spare / 2)
                .max(resident / 8)
                .min(READ_AHEAD_BYTES / self.line_bytes),
        }
    }

    /// Records that a miss decoded `run`, and doubles a default budget that is thrashing. Unless the
    /// array is small, it stops at half of it, beyond which compression has little point.
    pub fn note_miss(&self, run: Range<usize>) {
        self.note_jump(&run);
        if self.requested.is_some() || self.holds_everything() {
            return;
        }
        let (lines, history) = (self.granted(), self.history());
        // A sweep over the whole array must be forgotten before it comes round again.
        if lines < self.total / 2 && history.is_thrashing(run, (2 * lines).min(self.total / 4)) {
            self.grow(lines.min(self.total / 2 - lines));
        }
        if history.repeats.load(Relaxed) > MOST_GUESTS {
            self.sees_reuse.store(true, Relaxed);
        }
    }

    /// The part of [`note_miss`](Self::note_miss) that also concerns reads by value: a small array
    /// whose misses keep jumping about gets room for all its lines.
    pub fn note_jump(&self, run: &Range<usize>) {
        if self.dormant.load(Relaxed) != 0 {
            self.grow(self.dormant.swap(0, Relaxed));
        }
        let may_grow =
            self.requested.is_none() && self.total * self.line_bytes <= SMALL_ARRAY_BYTES;
        if may_grow && !self.holds_everything() && self.history().jumped(run) > 2 * self.total {
            self.history().jumped.store(0, Relaxed);
            self.grow(self.total.saturating_sub(self.granted()));
        }
    }

    fn history(&self) -> &History {
        self.history.get_or_init(|| History::new(self.total))
    }

    /// Grows to the size of `other`, as far as the allowance goes.
    pub fn match_growth(&self, other: &Self) {
        (self.sees_reuse).store(other.sees_reuse.load(Relaxed), Relaxed);
        self.grow(other.grown.load(Relaxed));
    }

    fn grow(&self, lines: usize) {
        let granted = settings::claim_growth(lines * self.line_bytes);
        settings::return_growth(granted % self.line_bytes);
        self.grown.fetch_add(granted / self.line_bytes, Relaxed);
    }

    /// Gives back what growth took, for as long as the array is idle.
    pub fn rest(&mut self) {
        let grown = std::mem::take(self.grown.get_mut());
        settings::return_growth(grown * self.line_bytes);
        *self.dormant.get_mut() += grown;
        self.history = OnceBox::new();
    }

    pub fn bookkeeping_bytes(&self) -> usize {
        let bytes =
            |it: &History| size_of::<History>() + 2 * size_of_val(it.seen[0].as_raw_slice());
        self.history.get().map_or(0, bytes)
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.rest();
    }
}

/// The lines that missed in this period and the last. Racing readers may lose a count, which only
/// delays a decision.
struct History {
    seen: [BitBox<AtomicUsize>; 2],
    period: AtomicUsize,
    misses: AtomicUsize,
    repeats: AtomicUsize,
    bad_periods: AtomicUsize,
    /// The first and the end line of the last few misses.
    trails: [[AtomicUsize; 2]; 4],
    jumped: AtomicUsize,
}

impl History {
    fn new(lines: usize) -> Box<Self> {
        Box::new(Self {
            seen: [(); 2].map(|()| BitVec::repeat(false, lines).into_boxed_bitslice()),
            period: AtomicUsize::new(0),
            misses: AtomicUsize::new(0),
            repeats: AtomicUsize::new(0),
            bad_periods: AtomicUsize::new(0),
            trails: Default::default(),
            jumped: AtomicUsize::new(0),
        })
    }

    /// The lines fetched lately by jumps, less those fetched by up to four sweeps at a time.
    fn jumped(&self, run: &Range<usize>) -> usize {
        let (mut newer, mut is_sweep) = ([run.start, run.end], false);
        for trail in &self.trails {
            let older = [0, 1].map(|end| trail[end].load(Relaxed));
            (0..2).for_each(|end| trail[end].store(newer[end], Relaxed));
            newer = older;
            is_sweep |= run.start <= newer[1] && newer[0] <= run.end;
        }
        let jumped = match (self.jumped.load(Relaxed), is_sweep) {
            (jumped, true) => jumped.saturating_sub(run.len()),
            (jumped, false) => jumped + run.len(),
        };
        self.jumped.store(jumped, Relaxed);
        jumped
    }

    /// True at the end of a second period in a row in which most misses were on recent lines. One
    /// such period is normal where a sweep turns round.
    fn is_thrashing(&self, run: Range<usize>, period_len: usize) -> bool {
        let add = |counter: &AtomicUsize, amount| {
            let sum = counter.load(Relaxed) + amount;
            counter.store(sum, Relaxed);
            sum
        };
        let misses = add(&self.misses, run.len());
        let current = &self.seen[self.period.load(Relaxed) % 2];
        let mut repeats = 0;
        for line in run {
            repeats += usize::from(self.seen.iter().any(|seen| seen[line]));
            current.set_aliased(line, true);
        }
        let repeats = add(&self.repeats, repeats);
        if misses < period_len {
            return false;
        }
        self.misses.store(0, Relaxed);
        self.repeats.store(0, Relaxed);
        for word in self.seen[add(&self.period, 1) % 2].as_raw_slice() {
            word.store(0, Relaxed);
        }
        let is_bad = 2 * repeats > misses;
        if is_bad && add(&self.bad_periods, 1) < 2 {
            return false;
        }
        self.bad_periods.store(0, Relaxed);
        is_bad
    }
}
