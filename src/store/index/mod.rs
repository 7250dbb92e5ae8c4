//! Constant-time access to the blocks of a segment.
//!
//! Blocks of one length need no table, and identical ones are stored once. Otherwise a table follows
//! the payload, in whichever of two forms suits the lengths. Both record the start of each *group*
//! of 32 blocks, and each block's *excess* over the shortest, in the bits that the largest needs.

mod planes;
mod record;
mod runs;

use std::ops::Range;

use crate::bits;

const GROUP_BLOCKS: usize = u32::BITS as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Index {
    payload_bits: u32,
    shortest: u32,
    blocks: u16,
    width: u8,
    form: Form,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Form {
    #[default]
    Strided,
    /// One block stands for all.
    Repeated,
    Planes,
    Runs(u16),
}

impl Index {
    /// For `blocks` blocks of `bits` each.
    pub fn strided(blocks: usize, bits: u32) -> Self {
        Self {
            payload_bits: blocks as u32 * bits,
            shortest: bits,
            blocks: blocks as u16,
            ..Self::default()
        }
    }

    /// For one block of `bits` that stands for `blocks`.
    pub fn repeated(blocks: usize, bits: u32) -> Self {
        Self {
            payload_bits: bits,
            form: Form::Repeated,
            ..Self::strided(blocks, bits)
        }
    }

    /// For one or more blocks of these lengths, back to back.
    #[inline(always)]
    pub fn fit(lengths: &[u32]) -> Self {
        let (mut sum, mut shortest, mut longest) = (0, u32::MAX, 0);
        for &length in lengths {
            (sum, shortest, longest) = (sum + length, shortest.min(length), longest.max(length));
        }
        if shortest == longest {
            return Self::strided(lengths.len(), shortest);
        }
        let mut runs = 1_u32;
        for (length, next) in lengths.iter().zip(&lengths[1..]) {
            runs += u32::from(length != next);
        }
        let mut index = Self {
            payload_bits: sum,
            shortest,
            blocks: lengths.len() as u16,
            width: bits::width_of(longest - shortest),
            form: Form::Planes,
        };
        // Runs are slower to read, so they must save a good part of the table and of the whole.
        let saved = (index.planes_bytes()).saturating_sub(index.runs_bytes(runs as u16));
        if saved > (index.planes_bytes() / 3).max(index.payload_bytes() / 20) {
            index.form = Form::Runs(runs as u16);
        }
        index
    }

    /// Writes the table for the lengths that were fitted, after the payload in `bytes`.
    #[inline(always)]
    pub fn write_table(self, lengths: &[u32], bytes: &mut [u8]) {
        let table = &mut bytes[self.payload_bytes()..];
        match self.form {
            Form::Strided | Form::Repeated => {}
            Form::Planes => self.write_planes(lengths, table),
            Form::Runs(_) => self.write_runs(lengths, table),
        }
    }

    /// Where a group starts, and the excesses of its blocks.
    #[inline(always)]
    fn group(self, bytes: &[u8], group: usize) -> (u32, [u32; GROUP_BLOCKS]) {
        let table = &bytes[self.payload_bytes()..];
        match self.form {
            Form::Strided | Form::Repeated => (
                (group * GROUP_BLOCKS) as u32 * self.least_stride(),
                [0; GROUP_BLOCKS],
            ),
            Form::Planes => self.planes_group(table, group),
            Form::Runs(_) => self.runs_group(table, group),
        }
    }

    #[inline(always)]
    fn least_stride(self) -> u32 {
        if self.is_repeated() { 0 } else { self.shortest }
    }

    /// The bits of one block. `bytes` holds the payload and then the table.
    #[inline(always)]
    pub fn span(self, bytes: &[u8], block: usize) -> Range<u32> {
        match self.form {
            Form::Strided | Form::Repeated => {
                let start = block as u32 * self.least_stride();
                start..start + self.shortest
            }
            Form::Planes => self.planes_span(&bytes[self.payload_bytes()..], block),
            Form::Runs(_) => self.runs_span(&bytes[self.payload_bytes()..], block),
        }
    }

    /// The first bits of the blocks from `first` on.
    #[inline(always)]
    pub fn starts(self, bytes: &[u8], mut first: usize, mut starts: &mut [u32]) {
        let stride = self.least_stride();
        while !starts.is_empty() {
            let (mut start, excesses) = self.group(bytes, first / GROUP_BLOCKS);
            let mut all = [0; GROUP_BLOCKS];
            for (out, excess) in all.iter_mut().zip(excesses) {
                *out = start;
                start += stride + excess;
            }
            let wanted = &all[first % GROUP_BLOCKS..];
            let (share, rest) = starts.split_at_mut(wanted.len().min(starts.len()));
            share.copy_from_slice(&wanted[..share.len()]);
            starts = rest;
            first += share.len();
        }
    }

    /// The first bits and the lengths of one or more blocks from `first` on.
    #[inline(always)]
    pub fn spans(self, bytes: &[u8], first: usize, starts: &mut [u32], lengths: &mut [u32]) {
        self.starts(bytes, first, starts);
        lengths.fill(self.span(bytes, first + starts.len() - 1).len() as u32);
        if !self.is_repeated() {
            for ((length, start), next) in lengths.iter_mut().zip(&*starts).zip(&starts[1..]) {
                *length = next - start;
            }
        }
    }

    #[inline(always)]
    pub fn is_repeated(self) -> bool {
        self.form == Form::Repeated
    }

    #[inline(always)]
    pub fn blocks(self) -> usize {
        self.blocks.into()
    }

    #[inline(always)]
    fn groups(self) -> usize {
        self.blocks().div_ceil(GROUP_BLOCKS)
    }

    #[inline(always)]
    pub fn payload_bytes(self) -> usize {
        (self.payload_bits as usize).div_ceil(8)
    }

    pub fn table_bytes(self) -> usize {
        match self.form {
            Form::Strided | Form::Repeated => 0,
            Form::Planes => self.planes_bytes(),
            Form::Runs(runs) => self.runs_bytes(runs),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tables_find_every_range_of_blocks() {
        for (run, form) in [(1, Form::Planes), (5, Form::Runs(21))] {
            let length = |block: usize| [1, 2, 1, 30, 3, 30, 31][block / run % 7];
            let mut lengths: Vec<u32> = (0..100).map(length).collect();
            lengths[99] = 2000;
            let index = Index::fit(&lengths);
            assert_eq!(index.form, form);
            let mut bytes = vec![0; index.payload_bytes() + index.table_bytes()];
            index.write_table(&lengths, &mut bytes);
            let starts: Vec<u32> = (0..100)
                .map(|block| lengths[..block].iter().sum())
                .collect();
            for (first, end) in (0..100).flat_map(|first| [(first, first + 1), (first, 100)]) {
                let mut found = (vec![0; end - first], vec![0; end - first]);
                index.spans(&bytes, first, &mut found.0, &mut found.1);
                assert_eq!(found.0, starts[first..end]);
                assert_eq!(found.1, lengths[first..end]);
            }
        }
    }
}
