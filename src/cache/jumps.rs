//! Telling scattered accesses, for which one block is enough, from those that repay a whole line.

use super::column::Column;

/// Until this many writes in a row have jumped, each fetches its line. So a few scattered values
/// stay in the cache, and read back exactly.
const JUMPS_BEFORE_LOOSE: usize = 64;

#[derive(Default)]
pub(crate) struct Jumps<T> {
    /// The last lines that were read from and not fetched.
    passed_over: [Option<usize>; 8],
    oldest: usize,
    /// How many misses may fetch at once after the next success, and how many still may.
    trust: u8,
    credit: u8,
    last_written: usize,
    jumped_writes: usize,
    /// Written blocks whose lines are not on the heap, oldest first, and their values.
    pub(super) loose: Vec<usize>,
    pub(super) loose_values: Vec<T>,
    pub(super) column: Column<T>,
}

impl<T> Jumps<T> {
    /// A line is fetched when it misses for the second time in a short while. Each such success
    /// lets more of the next misses fetch at once, so that a sweep seldom decodes a block twice.
    pub(super) fn is_scattered_read(&mut self, line: usize) -> bool {
        if let Some(entry) = self.passed_over.iter_mut().find(|it| **it == Some(line)) {
            *entry = None;
            self.credit = self.trust;
            self.trust = self.trust << 1 | 1;
            return false;
        }
        if self.credit > 0 {
            self.credit -= 1;
            return false;
        }
        if self.passed_over[self.oldest].replace(line).is_some() {
            self.trust = 0;
        }
        self.oldest = (self.oldest + 1) % self.passed_over.len();
        true
    }

    pub(super) fn is_scattered_write(&mut self, line: usize) -> bool {
        let is_near = std::mem::replace(&mut self.last_written, line).abs_diff(line) <= 1;
        self.jumped_writes = if is_near { 0 } else { self.jumped_writes + 1 };
        self.jumped_writes > JUMPS_BEFORE_LOOSE
    }

    /// A block that is needed again was not written at random.
    pub(super) fn take_last_loose(&mut self) -> Option<usize> {
        self.loose.pop().inspect(|_| self.jumped_writes = 0)
    }
}
