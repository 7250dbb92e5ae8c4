//! A tile's bits in shared memory.
//!
//! Each thread reads or writes its own block there, at any bit. The cube moves the tile to and from
//! global memory in consecutive words.

use cubecl::prelude::*;

use super::Spec;
use super::word::{Word, right};

/// Where a word is staged. The usual fixed rates would start every block in the same bank, so a
/// gap follows every 32 words.
#[cube]
fn slot(word: u32, #[comptime] spec: Spec) -> usize {
    if comptime!(spec.rate_bound.is_some()) {
        (word + word / 32) as usize
    } else {
        word as usize
    }
}

/// The cube's room for a tile, with its first `count` words zero.
#[cube]
pub fn cleared(count: u32, #[comptime] spec: Spec) -> SharedMemory<u32> {
    let mut staged = SharedMemory::<u32>::new(comptime!(spec.staging_words() + spec.threads()));
    for word in range_stepped(UNIT_POS, count, CUBE_DIM) {
        staged[slot(word, spec)] = 0;
    }
    sync_cube();
    staged
}

/// Adds the words that the cube's writers left unfinished. Of those that stopped in one word, the
/// first merges all.
#[cube]
fn merge_tails(staged: &mut SharedMemory<u32>, writer: &Writer, #[comptime] spec: Spec) {
    let (own, word) = (UNIT_POS as usize, writer.position / 32);
    let mut tails = SharedMemory::<u32>::new(spec.threads());
    let mut last_words = SharedMemory::<u32>::new(comptime!(spec.threads() + 1));
    tails[own] = writer.pending;
    last_words[own] = word;
    if own == 0 {
        last_words[spec.threads()] = u32::MAX;
    }
    sync_cube();
    if own == 0 || last_words[max(own, 1) - 1] != word {
        let mut merged = staged[slot(word, spec)];
        let mut next = own;
        while last_words[next] == word {
            merged |= tails[next];
            next += 1;
        }
        staged[slot(word, spec)] = merged;
    }
    sync_cube();
}

/// Ends the cube's writers, and copies `count` words to `words` from `first` on.
#[cube]
pub fn copy_out(
    staged: &mut SharedMemory<u32>,
    writer: &Writer,
    words: &mut Array<u32>,
    first: u32,
    count: u32,
    #[comptime] spec: Spec,
) {
    merge_tails(staged, writer, spec);
    for word in range_stepped(UNIT_POS, count, CUBE_DIM) {
        words[(first + word) as usize] = staged[slot(word, spec)];
    }
}

/// Stages `count` of `words` from `first` on.
#[cube]
pub fn copy_in(
    words: &Array<u32>,
    first: u32,
    count: u32,
    #[comptime] spec: Spec,
) -> SharedMemory<u32> {
    let mut staged = SharedMemory::<u32>::new(spec.staging_words());
    for word in range_stepped(UNIT_POS, count, CUBE_DIM) {
        staged[slot(word, spec)] = words[(first + word) as usize];
    }
    sync_cube();
    staged
}

/// A word of the bits from `position` on. Those beyond the tile are arbitrary.
#[cube]
pub fn peek<W: Word>(staged: &SharedMemory<u32>, position: u32, #[comptime] spec: Spec) -> W {
    let (word, shift) = (position / 32, u64::cast_from(position % 32));
    let second = u64::cast_from(staged[slot(word + 1, spec)]);
    let low = ((second << 32) | u64::cast_from(staged[slot(word, spec)])) >> shift;
    if comptime!(W::BITS == 32) {
        W::cast_from(low)
    } else {
        let high = ((u64::cast_from(staged[slot(word + 2, spec)]) << 32) | second) >> shift;
        W::cast_from(low | (high << 32))
    }
}

/// Appends to one block. A word is stored by the writer that fills its last bit, so none needs an
/// atomic operation, and [`copy_out`] adds what earlier blocks have in it.
#[derive(CubeType, CubeTypeMut)]
pub struct Writer {
    pub position: u32,
    /// The bits of the word that `position` is in.
    pending: u32,
}

#[cube]
impl Writer {
    pub fn new(position: u32) -> Writer {
        Writer {
            position,
            pending: 0u32,
        }
    }

    /// Appends up to 32 bits. The higher ones of `bits` must be zero.
    pub fn put_short(
        &mut self,
        staged: &mut SharedMemory<u32>,
        bits: u32,
        count: u32,
        #[comptime] spec: Spec,
    ) {
        let filled = self.position % 32;
        let shifted = u64::cast_from(bits) << u64::cast_from(filled);
        let (word, full) = (self.pending | u32::cast_from(shifted), filled + count >= 32);
        // A branch for each field would overflow the stack of CubeCL's SPIR-V compiler, so a word
        // that is not full goes to a spare one of this thread's.
        let spare = comptime!(spec.staging_words()) + UNIT_POS as usize;
        staged[select(full, slot(self.position / 32, spec), spare)] = word;
        self.pending = select(full, u32::cast_from(shifted >> 32), word);
        self.position += count;
    }

    /// Appends up to a word of bits.
    pub fn put<W: Word>(
        &mut self,
        staged: &mut SharedMemory<u32>,
        bits: W,
        count: u32,
        #[comptime] spec: Spec,
    ) {
        if comptime!(W::BITS == 32) {
            self.put_short(staged, u32::cast_from(bits), count, spec);
        } else {
            let (low_count, high) = (min(count, 32), right::<W>(bits, 32u32));
            self.put_short(staged, u32::cast_from(bits), low_count, spec);
            self.put_short(staged, u32::cast_from(high), count - low_count, spec);
        }
    }
}
