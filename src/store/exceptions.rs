//! Values that the block coders cannot hold, kept exactly beside a segment's blocks.
//!
//! A *position* numbers a segment's cells block after block. A value that recurs, such as NaN
//! over land, is kept once with a mask of its positions, and the mask keeps only those of its
//! 64-bit words that are neither empty nor full. Other values are listed one by one.

use std::ops::Range;

use super::layout::{Layout, Stretch};
use super::record::{Reader, Writer, ensure};
use crate::element::Float;
use crate::error::Result;
use crate::shape::block_len;

/// Enough for the cells of the largest segment.
const WORDS: usize = u128::BITS as usize;
/// The most recurring values in a segment, which bounds the search for each exception.
const MAX_MASKS: usize = 4;
/// A value with fewer positions takes less room in the list than in a mask.
const MIN_MASKED: u32 = 8;

#[derive(Clone)]
pub struct Exceptions<S> {
    masks: Box<[Mask<S>]>,
    /// Sorted.
    positions: Box<[u16]>,
    values: Box<[S]>,
}

#[derive(Clone)]
struct Mask<S> {
    value: S,
    /// One bit for each word: whether it is full, and whether it is in `words`.
    full: u128,
    mixed: u128,
    words: Box<[u64]>,
}

impl<S> Mask<S> {
    #[inline]
    fn word(&self, number: usize) -> u64 {
        if self.mixed >> number & 1 == 1 {
            self.words[(self.mixed & ((1 << number) - 1)).count_ones() as usize]
        } else {
            0_u64.wrapping_sub((self.full >> number) as u64 & 1)
        }
    }
}

impl<S: Float> Exceptions<S> {
    /// Lays the exceptions of some blocks over their decoded values. Does not allocate.
    pub fn restore(&self, stretch: &Stretch, layout: &Layout, out: &mut [S]) {
        let len = block_len(layout.rank());
        for mask in &self.masks {
            for block in stretch.blocks.clone() {
                let first = block * len;
                let mut cells = [0; 4];
                for (number, word) in cells[..len.div_ceil(64)].iter_mut().enumerate() {
                    *word = mask.word(first / 64 + number) >> (first % 64) & low_bits(len);
                }
                if cells != [0; 4] {
                    let slot = layout.slot(stretch.slot_of(block));
                    slot.for_each_cell(|cell, offset| {
                        let masked = cells[cell / 64 % 4] >> (cell % 64) & 1 == 1;
                        out[offset] = if masked { mask.value } else { out[offset] };
                    });
                }
            }
        }
        let positions = stretch.blocks.start * len..stretch.blocks.end * len;
        for (position, value) in self.listed(positions) {
            let slot = layout.slot(stretch.slot_of(position / len));
            if let Some(offset) = slot.offset(position % len) {
                out[offset] = value;
            }
        }
    }

    fn listed(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, S)> {
        let rank_of = |end| (self.positions).partition_point(|&at| usize::from(at) < end);
        (rank_of(positions.start)..rank_of(positions.end))
            .map(|entry| (self.positions[entry].into(), self.values[entry]))
    }

    /// The exceptions at some positions, in no particular order.
    pub fn entries(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, S)> {
        let listed = self.listed(positions.clone());
        let masked = self.masks.iter().flat_map(move |mask| {
            (positions.clone())
                .filter(|position| mask.word(position / 64) >> (position % 64) & 1 == 1)
                .map(|position| (position, mask.value))
        });
        masked.chain(listed)
    }

    /// The bytes held, this struct included.
    pub fn memory(&self) -> usize {
        let words: usize = self.masks.iter().map(|mask| mask.words.len()).sum();
        size_of::<Self>()
            + size_of_val(&*self.masks)
            + words * size_of::<u64>()
            + size_of_val(&*self.positions)
            + size_of_val(&*self.values)
    }
}

fn low_bits(count: usize) -> u64 {
    if count >= 64 { !0 } else { (1 << count) - 1 }
}

/// A segment's exceptions, unpacked for editing.
#[derive(Default)]
pub struct ExceptionDraft<S> {
    masks: Vec<(S, [u64; WORDS])>,
    listed: Vec<(u16, S)>,
}

impl<S: Float> ExceptionDraft<S> {
    pub fn open(exceptions: &Exceptions<S>) -> Self {
        let unpack = |mask: &Mask<S>| (mask.value, std::array::from_fn(|word| mask.word(word)));
        Self {
            masks: exceptions.masks.iter().map(unpack).collect(),
            listed: std::iter::zip(&exceptions.positions, &exceptions.values)
                .map(|(&position, &value)| (position, value))
                .collect(),
        }
    }

    pub fn clear(&mut self, positions: Range<usize>) {
        for (_, words) in &mut self.masks {
            let numbers = positions.start / 64..positions.end.div_ceil(64);
            for (number, word) in numbers.clone().zip(&mut words[numbers]) {
                let below = |position: usize| low_bits(position.saturating_sub(64 * number));
                *word &= below(positions.start) | !below(positions.end);
            }
        }
        (self.listed).retain(|&(position, _)| !positions.contains(&position.into()));
    }

    /// Whether a value that recurs would get a mask, and so cost next to nothing.
    pub fn can_mask(&self, value: S) -> bool {
        let same = |mask: &(S, _)| mask.0.pattern() == value.pattern();
        self.masks.len() < MAX_MASKS || self.masks.iter().any(same)
    }

    /// Records one value at the positions `first + n` for each bit `n` of `cells`. They must lie in
    /// one word and have no value yet.
    pub fn insert_many(&mut self, first: usize, mut cells: u64, value: S) {
        while cells != 0 {
            let same = |mask: &&mut (S, _)| mask.0.pattern() == value.pattern();
            if let Some((_, words)) = self.masks.iter_mut().find(same) {
                words[first / 64] |= cells << (first % 64);
                return;
            }
            self.insert(first + cells.trailing_zeros() as usize, value);
            cells &= cells - 1;
        }
    }

    /// Records a value at a position that has none.
    #[inline]
    pub fn insert(&mut self, position: usize, value: S) {
        let same = |other: S| other.pattern() == value.pattern();
        if let Some((_, words)) = self.masks.iter_mut().find(|mask| same(mask.0)) {
            words[position / 64] |= 1 << (position % 64);
            return;
        }
        let recent = self.listed.iter().rev().take(MIN_MASKED as usize);
        if self.masks.len() < MAX_MASKS && recent.filter(|entry| same(entry.1)).count() >= 2 {
            self.promote(position, value);
        } else {
            self.listed.push((position as u16, value));
        }
    }

    /// Starts a mask for a value that has turned out to recur.
    #[cold]
    fn promote(&mut self, position: usize, value: S) {
        let mut words = [0; WORDS];
        let earlier = (self.listed).extract_if(.., |entry| entry.1.pattern() == value.pattern());
        for position in earlier.map(|entry| entry.0.into()).chain([position]) {
            words[position / 64] |= 1 << (position % 64);
        }
        self.masks.push((value, words));
    }

    pub fn close(mut self) -> Option<Box<Exceptions<S>>> {
        let mut masks = Vec::new();
        for (value, words) in self.masks {
            if words.iter().map(|word| word.count_ones()).sum::<u32>() >= MIN_MASKED {
                masks.push(pack(value, &words));
                continue;
            }
            for (number, mut word) in words.into_iter().enumerate() {
                while word != 0 {
                    let position = 64 * number + word.trailing_zeros() as usize;
                    self.listed.push((position as u16, value));
                    word &= word - 1;
                }
            }
        }
        self.listed.sort_by_key(|entry| entry.0);
        (!masks.is_empty() || !self.listed.is_empty()).then(|| {
            Box::new(Exceptions {
                masks: masks.into(),
                positions: self.listed.iter().map(|entry| entry.0).collect(),
                values: self.listed.iter().map(|entry| entry.1).collect(),
            })
        })
    }
}

fn pack<S>(value: S, words: &[u64; WORDS]) -> Mask<S> {
    let is_mixed = |word: u64| word != 0 && word != !0;
    let summary = |test: &dyn Fn(u64) -> bool| {
        (words.iter().rev()).fold(0, |bits, &word| bits << 1 | u128::from(test(word)))
    };
    Mask {
        value,
        full: summary(&|word| word == !0),
        mixed: summary(&is_mixed),
        words: words.iter().copied().filter(|&w| is_mixed(w)).collect(),
    }
}

impl<S: Float> Exceptions<S> {
    pub fn write(&self, writer: &mut Writer) {
        writer.number(1, self.masks.len() as u64);
        for mask in &self.masks {
            writer.float(mask.value);
            writer.bytes(&mask.full.to_le_bytes());
            writer.bytes(&mask.mixed.to_le_bytes());
            mask.words.iter().for_each(|&word| writer.number(8, word));
        }
        writer.number(2, self.positions.len() as u64);
        for (&position, &value) in self.positions.iter().zip(&self.values) {
            writer.number(2, position.into());
            writer.float(value);
        }
    }

    /// Reads the exceptions of a segment with this many cells.
    pub fn read(reader: &mut Reader<'_>, cells: usize) -> Result<Self> {
        let mut masks = Vec::new();
        for _ in 0..reader.number(1)? {
            let value = reader.float()?;
            let mut summary = || -> Result<u128> {
                Ok(u128::from(reader.number(8)?) | u128::from(reader.number(8)?) << 64)
            };
            let (full, mixed) = (summary()?, summary()?);
            let words = (0..mixed.count_ones()).map(|_| reader.number(8));
            masks.push(Mask {
                value,
                full,
                mixed,
                words: words.collect::<Result<_>>()?,
            });
        }
        let listed =
            (0..reader.number(2)?).map(|_| Ok((reader.number(2)? as u16, reader.float::<S>()?)));
        let (positions, values): (Vec<_>, Vec<_>) = listed.collect::<Result<_>>()?;
        let in_order = positions.is_sorted_by(|a, b| a < b);
        let in_range = positions
            .last()
            .is_none_or(|&last| usize::from(last) < cells);
        ensure(in_order && in_range, "exceptions are out of order")?;
        Ok(Self {
            masks: masks.into(),
            positions: positions.into(),
            values: values.into(),
        })
    }
}
