//! A bit stream in each lane: one block's bits, being read or written.

use std::ops::Range;

use crate::bits::BitWriter;
use crate::simd::{BitLanes, Fetched, Peekable};

/// The bits of one block in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a, V> {
    pub bytes: Peekable<'a>,
    pub start: V,
    pub max_bits: V,
}

impl<V: BitLanes> Source<'_, V> {
    /// The 64 bits from `position` in the block, with zeros past its end.
    #[inline(always)]
    pub fn peek(self, position: V) -> V {
        self.clip((self.start + position).peek(self.bytes), position)
    }

    /// Loads the bits at `position` and after, for a later [`peek_ahead`](Self::peek_ahead).
    #[inline(always)]
    pub fn fetch(self, position: V) -> Fetched<V> {
        (self.start + position).fetch(self.bytes)
    }

    /// [`peek`](Self::peek) at most 57 bits after a fetch, without waiting for memory.
    #[inline(always)]
    pub fn peek_ahead(self, fetched: Fetched<V>, position: V) -> V {
        self.clip(fetched.word_at(self.start + position), position)
    }

    #[inline(always)]
    fn clip(self, bits: V, position: V) -> V {
        bits.low((self.max_bits - position).max(position.with(0)))
    }
}

/// Room for the longest block of `B` values: 64 bits for each, and headers and tests.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Slot<const B: usize>([u64; B], [u64; 8]);

impl<const B: usize> Slot<B> {
    pub const WORDS: usize = B + 8;
    pub const EMPTY: Self = Self([0; B], [0; 8]);
}

#[allow(unsafe_code)]
// SAFETY: it is two arrays of words in C layout, so it has no padding and no invalid values.
unsafe impl<const B: usize> bytemuck::Zeroable for Slot<B> {}
#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl<const B: usize> bytemuck::Pod for Slot<B> {}

/// Appends to a different [`Slot`] in each lane.
pub(crate) struct Writer<'a, V> {
    slots: &'a mut [u64],
    first_word: V,
    pub length: V,
    /// The bits of the word that `length` points into.
    pending: V,
}

impl<'a, V: BitLanes> Writer<'a, V> {
    /// Starts the slots from `lane` on, of `L` in all, with a header of under 64 bits.
    #[inline(always)]
    pub fn new<const L: usize, const B: usize>(
        slots: &'a mut [u64],
        lane: usize,
        header: V,
        length: V,
    ) -> Self {
        let first_words: [u64; L] = std::array::from_fn(|lane| (lane * Slot::<B>::WORDS) as u64);
        Self {
            slots,
            first_word: V::load(header.isa(), &first_words[lane..]),
            length,
            pending: header,
        }
    }

    /// Appends `count` bits, at most 64. Higher bits of `code` must be zero.
    #[inline(always)]
    pub fn put(&mut self, code: V, count: V) {
        let filled = self.length & code.with(63);
        let word = self.pending | code.left_within(filled);
        word.scatter(self.first_word + self.length.right(6), self.slots);
        let room = code.with(63) - filled;
        self.pending = V::select(room.less(count), code.right(1).right_within(room), word);
        self.length = self.length + count;
    }

    #[inline(always)]
    pub fn finish(self) {
        self.pending
            .scatter(self.first_word + self.length.right(6), self.slots);
    }
}

/// Where encoded blocks go.
pub(crate) struct Sink<'a, 'b> {
    pub writer: &'b mut BitWriter<'a>,
    /// Receives each block's length, unless it is empty.
    pub lengths: &'b mut [u32],
    /// Is told of each block that the coder cannot hold.
    pub refused: &'b mut dyn FnMut(usize),
}

impl Sink<'_, '_> {
    /// Appends `blocks` from their slots, each padded to `min_bits`.
    #[inline(always)]
    pub fn append<const B: usize>(
        &mut self,
        blocks: Range<usize>,
        slots: &[u64],
        lengths: &[u64],
        min_bits: u32,
    ) {
        let lengths = &lengths[..blocks.len()];
        // A copy stays in registers, where the original would be stored after every block.
        let mut writer = std::mem::take(self.writer);
        for (slot, &length) in slots.chunks_exact(Slot::<B>::WORDS).zip(lengths) {
            let padded = length.max(min_bits.into());
            if B <= 16 && padded <= 64 {
                writer.put(
                    slot[0] & !u64::MAX.unbounded_shl(length as u32),
                    padded as u32,
                );
                continue;
            }
            writer.put_words(slot, length as usize);
            writer.put_zeros((min_bits as usize).saturating_sub(length as usize));
        }
        *self.writer = writer;
        if !self.lengths.is_empty() {
            for (padded, &length) in self.lengths[blocks].iter_mut().zip(lengths) {
                *padded = min_bits.max(length as u32);
            }
        }
    }

    /// Reports those of `blocks` whose flag is set.
    #[cold]
    pub fn refuse(&mut self, blocks: Range<usize>, flags: &[u64]) {
        let flagged = blocks.zip(flags).filter(|(_, flag)| **flag != 0);
        flagged.for_each(|(block, _)| (self.refused)(block));
    }
}
