//! What an array tells about its memory and its cache.

/// The bytes that an array holds, from [`Array::memory`](crate::Array::memory).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// The compressed blocks.
    pub payload: usize,
    /// What finds a block in the payload.
    pub index: usize,
    /// Values kept exactly beside their blocks, such as NaN.
    pub exceptions: usize,
    /// Room that the store has allocated and does not use.
    pub slack: usize,
    /// Decoded lines on the heap. With `window`, this is what the budget limits.
    pub cache: usize,
    /// Decoded pages in the window.
    pub window: usize,
    /// The array's own structs, the tables of its cache and window, and values just pushed.
    pub overhead: usize,
}

impl Memory {
    /// Everything that the array holds.
    pub fn total(&self) -> usize {
        self.compressed() + self.decoded() + self.overhead
    }

    /// The part that stays after a flush, apart from `overhead`.
    pub fn compressed(&self) -> usize {
        self.payload + self.index + self.exceptions + self.slack
    }

    /// The part that the budget limits.
    pub fn decoded(&self) -> usize {
        self.cache + self.window
    }
}

/// The work that indexing has caused, from [`Array::cache_stats`](crate::Array::cache_stats).
///
/// Hits are not counted, since that would cost as much as the hit. Nor is the decoding that `get`,
/// iterators, readers and kernels do for themselves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Accesses that brought a line onto the heap.
    pub cache_misses: u64,
    /// Reads that brought pages into the window.
    pub window_misses: u64,
    /// Reads through a held reference whose page had been taken away.
    pub faults: u64,
    /// Blocks that the misses fetched. A sweep that fits the budget fetches each block once.
    pub blocks_fetched: u64,
    /// Blocks encoded because they had been written.
    pub blocks_written_back: u64,
}
