//! The table for blocks whose lengths keep changing.
//!
//! Each group has one record of 32-bit words: where the group starts, and then one word for each
//! bit of its blocks' excess lengths. The sum of any first few is then a popcount per word.

use std::ops::Range;

use super::{GROUP_BLOCKS, Index};

impl Index {
    #[inline(always)]
    fn record_words(self) -> usize {
        1 + usize::from(self.width)
    }

    pub(super) fn planes_bytes(self) -> usize {
        self.groups() * self.record_words() * size_of::<u32>()
    }

    #[inline(always)]
    pub(super) fn write_planes(self, lengths: &[u32], table: &mut [u8]) {
        let records = table.as_chunks_mut().0.chunks_mut(self.record_words());
        let mut start = 0_u32;
        for (record, lengths) in records.zip(lengths.chunks(GROUP_BLOCKS)) {
            let mut padded = [self.shortest; GROUP_BLOCKS];
            match lengths.first_chunk() {
                Some(&group) => padded = group,
                None => padded[..lengths.len()].copy_from_slice(lengths),
            }
            record[0] = start.to_le_bytes();
            for (plane, word) in record[1..].iter_mut().enumerate() {
                let mut bits = 0;
                for (place, length) in padded.into_iter().enumerate() {
                    bits |= ((length - self.shortest) >> plane & 1) << place;
                }
                *word = bits.to_le_bytes();
            }
            start += padded.iter().sum::<u32>();
        }
    }

    #[inline(always)]
    fn record(self, table: &[u8], group: usize) -> (u32, impl DoubleEndedIterator<Item = u32>) {
        let record = &table.as_chunks().0[group * self.record_words()..][..self.record_words()];
        let planes = record[1..].iter().map(|&word| u32::from_le_bytes(word));
        (u32::from_le_bytes(record[0]), planes)
    }

    #[inline(always)]
    pub(super) fn planes_span(self, table: &[u8], block: usize) -> Range<u32> {
        let (first, planes) = self.record(table, block / GROUP_BLOCKS);
        let place = (block % GROUP_BLOCKS) as u32;
        let (before, own) = planes.rev().fold((0, 0), |(before, own), plane| {
            let earlier = (plane & ((1 << place) - 1)).count_ones();
            (2 * before + earlier, 2 * own + (plane >> place & 1))
        });
        let start = first + place * self.shortest + before;
        start..start + self.shortest + own
    }

    #[inline(always)]
    pub(super) fn planes_group(self, table: &[u8], group: usize) -> (u32, [u32; GROUP_BLOCKS]) {
        let (start, planes) = self.record(table, group);
        let mut excesses = [0; GROUP_BLOCKS];
        for plane in planes.rev() {
            for (place, excess) in excesses.iter_mut().enumerate() {
                *excess = 2 * *excess + (plane >> place & 1);
            }
        }
        (start, excesses)
    }
}
