//! A segment under edit.
//!
//! Old and newly encoded blocks collect in an arena, in any order. Closing the draft copies the
//! live ones back without gaps, so a segment is always compact and no other pass is needed.

use std::cell::Cell;
use std::ops::Range;

use zfarray_codec::Backend;

use super::coding::Coding;
use super::exceptions::ExceptionDraft;
use super::index::Index;
use super::palette::{CodingDraft, Codings};
use super::segment::Segment;
use crate::bits::{self, BitWriter};
use crate::element::Float;
use crate::shape::block_len;

thread_local! {
    /// The last arena's bytes, which are kept to save allocating and clearing them.
    static SPARE_ARENA: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub struct Draft<S> {
    pub(super) rank: usize,
    pub(super) arena: Arena,
    /// Where each block's bits are in the arena.
    pub(super) starts: Vec<u32>,
    pub(super) lengths: Vec<u32>,
    pub(super) codings: CodingDraft,
    pub(super) exceptions: ExceptionDraft<S>,
}

pub struct Arena {
    pub bytes: Vec<u8>,
    /// The bytes in use.
    end: usize,
}

impl Arena {
    /// The unused bytes, of which there are enough for `bits`.
    pub fn room(&mut self, bits: usize) -> &mut [u8] {
        let needed = self.end + bits.div_ceil(8) + 64;
        if self.bytes.len() < needed {
            self.bytes.resize(needed, 0);
        }
        &mut self.bytes[self.end..]
    }

    /// Takes the first `bits` of the room into use, and returns where they start.
    pub fn commit(&mut self, bits: usize) -> u32 {
        let start = 8 * self.end as u32;
        self.end += bits.div_ceil(8);
        start
    }
}

impl<S: Float> Draft<S> {
    /// For rewriting every block: only the codings are kept.
    pub fn replace(segment: &Segment<S>, rank: usize) -> Self {
        Self {
            rank,
            arena: Arena {
                bytes: SPARE_ARENA.try_with(Cell::take).unwrap_or_default(),
                end: 0,
            },
            starts: vec![0; segment.blocks()],
            lengths: vec![0; segment.blocks()],
            codings: CodingDraft::open(&segment.codings, segment.blocks()),
            exceptions: ExceptionDraft::default(),
        }
    }

    pub fn open(segment: &Segment<S>, rank: usize) -> Self {
        let mut draft = Self::replace(segment, rank);
        draft.copy_bits(0, segment, 0..segment.blocks());
        if let Some(exceptions) = &segment.exceptions {
            draft.exceptions = ExceptionDraft::open(exceptions);
        }
        draft
    }

    /// Drops blocks from the end, or adds some that must still be written.
    pub fn resize(&mut self, blocks: usize, coding: Coding) {
        let kept = blocks.min(self.lengths.len());
        self.clear_exceptions(kept..self.lengths.len());
        self.starts.resize(blocks, 0);
        self.lengths.resize(blocks, 0);
        self.codings.resize(blocks, coding);
    }

    /// Replaces the blocks from `first` on with some of another segment, bit for bit.
    pub fn adopt(&mut self, first: usize, from: &Segment<S>, blocks: Range<usize>) {
        self.copy_bits(first, from, blocks.clone());
        if let Codings::Uniform(coding) = from.codings {
            self.codings.set(first..first + blocks.len(), coding);
        } else {
            for (to, block) in (first..).zip(blocks.clone()) {
                self.codings.set(to..to + 1, from.codings.get(block));
            }
        }
        self.clear_exceptions(first..first + blocks.len());
        if let Some(exceptions) = &from.exceptions {
            let len = block_len(self.rank);
            for (position, value) in exceptions.entries(blocks.start * len..blocks.end * len) {
                (self.exceptions).insert(position - blocks.start * len + first * len, value);
            }
        }
    }

    /// Gives some blocks, whose lengths are set, the bits of `bytes` from `first_bit` on.
    pub(super) fn take_bits(&mut self, blocks: Range<usize>, bytes: &[u8], first_bit: usize) {
        let lengths = &self.lengths[blocks.clone()];
        let bits = lengths.iter().sum::<u32>() as usize;
        BitWriter::new(self.arena.room(bits)).copy(bytes, first_bit, bits);
        let mut next = self.arena.commit(bits);
        for (start, length) in self.starts[blocks].iter_mut().zip(lengths) {
            *start = next;
            next += length;
        }
    }

    fn copy_bits(&mut self, first: usize, from: &Segment<S>, blocks: Range<usize>) {
        if blocks.is_empty() {
            return;
        }
        let targets = first..first + blocks.len();
        let (starts, lengths) = (
            &mut self.starts[targets.clone()],
            &mut self.lengths[targets],
        );
        Backend::current().run(
            #[inline(always)]
            || from.index.spans(&from.bytes, blocks.start, starts, lengths),
        );
        let end = starts[blocks.len() - 1] + lengths[blocks.len() - 1];
        let skipped = starts[0] & !7;
        let bytes = &from.bytes[skipped as usize / 8..(end as usize).div_ceil(8)];
        self.arena.room(8 * bytes.len())[..bytes.len()].copy_from_slice(bytes);
        let base = self.arena.commit(8 * bytes.len());
        for start in starts {
            *start = *start - skipped + base;
        }
    }

    pub(super) fn clear_exceptions(&mut self, blocks: Range<usize>) {
        let len = block_len(self.rank);
        self.exceptions.clear(blocks.start * len..blocks.end * len);
    }

    /// Packs the draft, which must have a block, into `segment`.
    pub fn close(self, segment: &mut Segment<S>) {
        let (arena, starts, lengths) = (&self.arena.bytes, &self.starts, &self.lengths);
        segment.codings = self.codings.close();
        segment.exceptions = self.exceptions.close();
        // A fixed rate keeps its size whatever the values, and can then be rewritten in place.
        let repeated = matches!(segment.codings, Codings::Uniform(_))
            && segment.codings.stride(self.rank).is_none()
            && all_alike(arena, starts, lengths);
        Backend::current().run(
            #[inline(always)]
            || {
                let (stored, index) = match repeated {
                    true => (1, Index::repeated(lengths.len(), lengths[0])),
                    false => (lengths.len(), Index::fit(lengths)),
                };
                segment.index = index;
                segment.make_room();
                pack(
                    arena,
                    &starts[..stored],
                    &lengths[..stored],
                    &mut segment.bytes,
                );
                index.write_table(lengths, &mut segment.bytes);
            },
        );

        // A thread that is ending has nowhere to keep the arena, and simply frees it.
        let _ = SPARE_ARENA.try_with(|spare| spare.set(self.arena.bytes));
    }
}

/// Whether every block has the bits of the first.
fn all_alike(arena: &[u8], starts: &[u32], lengths: &[u32]) -> bool {
    let (first, length) = (starts[0] as usize, lengths[0] as usize);
    if lengths[lengths.len() - 1] != lengths[0] {
        return false;
    }
    let (mut uneven, mut gaps) = (0, 0);
    for ((start, next), other) in starts.iter().zip(&starts[1..]).zip(&lengths[1..]) {
        uneven |= other ^ lengths[0];
        gaps |= (start + lengths[0]) ^ next;
    }
    match (uneven, gaps) {
        // Adjoining blocks are alike if their bits repeat with that period.
        (0, 0) => bits::same(arena, first, first + length, (lengths.len() - 1) * length),
        (0, _) => (starts.iter()).all(|&other| bits::same(arena, first, other as usize, length)),
        _ => false,
    }
}

/// Copies blocks from the arena, back to back. Those that already adjoin go in one piece.
#[inline(always)]
fn pack(arena: &[u8], starts: &[u32], lengths: &[u32], out: &mut [u8]) {
    const CHUNK: usize = 64;
    let mut writer = BitWriter::new(out);
    let mut joined = starts[0]..starts[0];
    for (starts, lengths) in starts.chunks(CHUNK).zip(lengths.chunks(CHUNK)) {
        let mut gaps = starts[0] ^ joined.end;
        for ((start, length), next) in starts.iter().zip(lengths).zip(&starts[1..]) {
            gaps |= (start + length) ^ next;
        }
        if gaps == 0 {
            joined.end = starts[starts.len() - 1] + lengths[starts.len() - 1];
            continue;
        }
        for (&start, &length) in starts.iter().zip(lengths) {
            if start != joined.end {
                writer.copy(arena, joined.start as usize, joined.len());
                joined.start = start;
            }
            joined.end = start + length;
        }
    }
    writer.copy(arena, joined.start as usize, joined.len());
}
