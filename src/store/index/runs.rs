//! The table for blocks whose lengths seldom change, as in the still parts of a field.
//!
//! Each group has a 64-bit header: where it starts, how many lengths were listed before it, and
//! which of its blocks differ from the one before. The list of those excess lengths follows.

use super::{GROUP_BLOCKS, Index};
use crate::store::bits::{self, BitWriter};

const HEADER_BYTES: usize = size_of::<u64>();
/// Enough for the bits of a segment at the highest rate. The rest of a `u32` counts its blocks.
const START_BITS: u32 = 21;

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

    #[inline(always)]
    pub(super) fn runs_group(self, table: &[u8], group: usize) -> (u32, [u32; GROUP_BLOCKS]) {
        let (headers, list) = table.split_at(self.groups() * HEADER_BYTES);
        let header = u64::from_le_bytes(headers.as_chunks().0[group]);
        let (mut listed, mut changes) = (header as u32 >> START_BITS, (header >> 32) as u32);
        let excess = |entry: u32| bits::field(list, self.width, entry as usize);
        // Each run is written to the end of the group, and the next one overwrites it.
        let mut excesses = [excess(listed.saturating_sub(1)); 2 * GROUP_BLOCKS];
        while changes != 0 {
            excesses[changes.trailing_zeros() as usize..][..GROUP_BLOCKS].fill(excess(listed));
            (listed, changes) = (listed + 1, changes & (changes - 1));
        }
        (
            header as u32 % (1 << START_BITS),
            std::array::from_fn(|place| excesses[place]),
        )
    }
}
