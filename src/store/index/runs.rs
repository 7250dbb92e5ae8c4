//! The table for blocks whose lengths seldom change, as in the still parts of a field.
//!
//! Each group has a 64-bit header: where it starts, how many lengths were listed before it, and
//! which of its blocks differ from the one before. The list of those excess lengths follows.

use std::ops::Range;

use super::{GROUP_BLOCKS, Index};
use crate::bits::{self, BitWriter};

const HEADER_BYTES: usize = size_of::<u64>();
/// Enough for the bits of a segment at the highest rate. The rest of a `u32` counts its blocks.
pub(super) const START_BITS: u32 = 21;

impl Index {
    pub(super) fn runs_bytes(self, runs: u16) -> usize {
        self.groups() * HEADER_BYTES + (usize::from(runs) * usize::from(self.width)).div_ceil(8)
    }

    pub(super) fn write_runs(self, lengths: &[u32], table: &mut [u8]) {
        let (headers, list) = table.split_at_mut(self.groups() * HEADER_BYTES);
        let mut writer = BitWriter::new(list);
        let (mut start, mut listed, mut previous) = (0, 0, u32::MAX);
        for (header, lengths) in headers
            .chunks_mut(HEADER_BYTES)
            .zip(lengths.chunks(GROUP_BLOCKS))
        {
            let mut word = u64::from(start | listed << START_BITS);
            for (place, &length) in lengths.iter().enumerate() {
                if length != previous {
                    word |= 1 << (32 + place);
                    writer.push((length - self.shortest).into(), self.width.into());
                    listed += 1;
                }
                (start, previous) = (start + length, length);
            }
            header.copy_from_slice(&word.to_le_bytes());
        }
    }

    /// Where a group starts, and the place and excess of each of its runs, the first at place 0.
    #[inline(always)]
    fn runs(self, table: &[u8], group: usize) -> (u32, impl Iterator<Item = (u32, u32)>) {
        let (headers, list) = table.split_at(self.groups() * HEADER_BYTES);
        let header = u64::from_le_bytes(headers.as_chunks().0[group]);
        let (listed, changes) = (header as u32 >> START_BITS, (header >> 32) as u32);
        // Unless the first block differs, it continues the last run of the group before.
        let entries = (listed + (changes & 1) - 1) as usize..;
        let later = |&left: &u32| Some(left & (left - 1)).filter(|&left| left != 0);
        let places = std::iter::successors(Some(changes | 1), later).map(u32::trailing_zeros);
        let excesses = entries.map(move |entry| bits::field(list, self.width, entry));
        (header as u32 % (1 << START_BITS), places.zip(excesses))
    }

    #[inline(always)]
    pub(super) fn runs_span(self, table: &[u8], block: usize) -> Range<u32> {
        let (mut start, runs) = self.runs(table, block / GROUP_BLOCKS);
        let (own, mut length) = ((block % GROUP_BLOCKS) as u32, 0);
        for (place, excess) in runs.take_while(|run| run.0 <= own) {
            // The blocks from `place` on were counted at the length before.
            start = start + (own - place) * (self.shortest + excess) - (own - place) * length;
            length = self.shortest + excess;
        }
        start..start + length
    }

    #[inline(always)]
    pub(super) fn runs_group(self, table: &[u8], group: usize) -> (u32, [u32; GROUP_BLOCKS]) {
        let (start, runs) = self.runs(table, group);
        let mut excesses = [0; GROUP_BLOCKS];
        for (first, excess) in runs {
            for (place, own) in (0..).zip(&mut excesses) {
                *own = if place >= first { excess } else { *own };
            }
        }
        (start, excesses)
    }
}
