//! Constant-time access to the blocks of a segment.
//!
//! A block starts where it would if all were of average length, plus a correction. The
//! corrections are packed at the width that the largest needs, which is nothing at all when the
//! blocks are equally long. Identical blocks are stored once, and all start at bit 0.

use std::ops::Range;

use super::bits::{self, BitWriter};
use {
    super::record::{Reader, Writer, ensure},
    crate::error::Result,
};

/// The fractional bits of the average length.
const FRACTION: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Index {
    payload_bits: u32,
    /// The average length of a block, in fixed point; zero if one block stands for all.
    slope: u32,
    /// What was added to the corrections to make them positive.
    bias: u32,
    blocks: u16,
    width: u8,
    repeated: bool,
}

impl Index {
    /// For `blocks` blocks of `bits` each.
    pub fn strided(blocks: usize, bits: u32) -> Self {
        Self {
            payload_bits: blocks as u32 * bits,
            slope: bits << FRACTION,
            blocks: blocks as u16,
            ..Self::default()
        }
    }

    /// For one block of `bits` that stands for `blocks`.
    pub fn repeated(blocks: usize, bits: u32) -> Self {
        Self {
            payload_bits: bits,
            repeated: true,
            blocks: blocks as u16,
            ..Self::default()
        }
    }

    fn averaged(blocks: usize, payload_bits: u32) -> Self {
        Self {
            payload_bits,
            slope: ((u64::from(payload_bits) << FRACTION) / blocks as u64) as u32,
            blocks: blocks as u16,
            ..Self::default()
        }
    }

    /// For one or more blocks of these lengths, back to back.
    pub fn fit(lengths: &[u32]) -> Self {
        let mut index = Self::averaged(lengths.len(), lengths.iter().sum());
        let (lowest, highest) = (index.corrections(lengths))
            .fold((0, 0), |(low, high), next| (next.min(low), next.max(high)));
        index.bias = lowest.unsigned_abs();
        index.width = bits::width_of(highest.abs_diff(lowest));
        index
    }

    fn corrections(self, lengths: &[u32]) -> impl Iterator<Item = i32> {
        let mut start = 0;
        lengths.iter().enumerate().map(move |(block, length)| {
            let correction = start as i32 - self.estimate(block) as i32;
            start += length;
            correction
        })
    }

    /// Packs the corrections for the lengths that were fitted, after the payload in `bytes`.
    pub fn write_table(self, lengths: &[u32], bytes: &mut [u8]) {
        if self.width > 0 {
            let mut writer = BitWriter::new(&mut bytes[self.payload_bytes()..]);
            for correction in self.corrections(lengths) {
                writer.push((correction + self.bias as i32) as u64, self.width.into());
            }
        }
    }

    #[inline(always)]
    fn estimate(self, block: usize) -> u32 {
        ((block as u64 * u64::from(self.slope)) >> FRACTION) as u32
    }

    /// The first bit of a block. `bytes` holds the payload and then the table.
    #[inline(always)]
    pub fn start(self, bytes: &[u8], block: usize) -> u32 {
        if self.width == 0 {
            return self.estimate(block);
        }
        let table = &bytes[self.payload_bytes()..];
        self.estimate(block) + bits::field(table, self.width, block) - self.bias
    }

    /// The first bits of the blocks from `first` on.
    #[inline]
    pub fn starts(self, bytes: &[u8], first: usize, starts: &mut [u32]) {
        let table = &bytes[self.payload_bytes()..];
        for (block, start) in (first..).zip(starts) {
            *start = self.estimate(block) + bits::field(table, self.width, block) - self.bias;
        }
    }

    #[inline(always)]
    pub fn is_repeated(self) -> bool {
        self.repeated
    }

    /// The bits of a block.
    #[inline]
    pub fn span(self, bytes: &[u8], block: usize) -> Range<u32> {
        let start = self.start(bytes, block);
        if self.repeated || block + 1 == self.blocks() {
            start..self.payload_bits
        } else {
            start..self.start(bytes, block + 1)
        }
    }

    #[inline(always)]
    pub fn blocks(self) -> usize {
        self.blocks.into()
    }

    #[inline(always)]
    pub fn payload_bytes(self) -> usize {
        (self.payload_bits as usize).div_ceil(8)
    }

    pub fn table_bytes(self) -> usize {
        (self.blocks() * usize::from(self.width)).div_ceil(8)
    }
}

impl Index {
    /// Writes the index, with the payload and table that `bytes` holds.
    pub fn write(self, bytes: &[u8], writer: &mut Writer) {
        writer.number(4, self.payload_bits.into());
        writer.number(4, self.bias.into());
        writer.number(1, self.width.into());
        writer.number(1, self.repeated.into());
        writer.bytes(&bytes[..self.payload_bytes() + self.table_bytes()]);
    }

    /// Reads them back, and checks that the blocks follow each other within the payload.
    pub fn read<'a>(reader: &mut Reader<'a>, blocks: usize) -> Result<(Self, &'a [u8])> {
        /// More than any segment's bits, and small enough that no sum overflows.
        const MAX_WIDTH: u8 = 22;
        let (payload_bits, bias) = (reader.number(4)? as u32, reader.number(4)? as u32);
        let (width, repeated) = (reader.number(1)? as u8, reader.number(1)? != 0);
        let small = width <= MAX_WIDTH && (payload_bits | bias) >> MAX_WIDTH == 0;
        ensure(small, "an index is out of range")?;
        let index = if repeated {
            Self::repeated(blocks, payload_bits)
        } else {
            Self {
                bias,
                width,
                ..Self::averaged(blocks, payload_bits)
            }
        };
        let bytes = reader.bytes(index.payload_bytes() + index.table_bytes())?;
        let table = &bytes[index.payload_bytes()..];
        ensure(
            index.width > 0 || index.bias == 0,
            "an index is out of range",
        )?;
        let mut previous = index.bias;
        for block in 0..blocks {
            let start = index.estimate(block) + bits::field(table, index.width, block);
            let latest = index.bias + if block == 0 { 0 } else { payload_bits };
            ensure(
                (previous..=latest).contains(&start),
                "blocks are out of order",
            )?;
            previous = start;
        }
        Ok((index, bytes))
    }
}
