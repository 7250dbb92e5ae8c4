//! An index in a record: the table without the groups' starts, which are rebuilt, so that none has
//! to be trusted. The work is per group or per run, not per block.

use super::runs::START_BITS;
use super::{Form, GROUP_BLOCKS, Index};
use crate::bits;
use crate::error::Result;
use crate::store::record::{Reader, Writer, corrupt, ensure};

const WORD: usize = size_of::<u32>();

impl Index {
    /// Writes the blocks' lengths and then the payload.
    pub fn write(self, bytes: &[u8], writer: &mut Writer) {
        let (payload, table) = bytes.split_at(self.payload_bytes());
        let (form, group_bytes) = match self.form {
            Form::Strided => (0, 0),
            Form::Repeated => (1, 0),
            Form::Planes => (2, WORD * (1 + usize::from(self.width))),
            Form::Runs(_) => (3, 2 * WORD),
        };
        writer.number(1, form);
        writer.number(2, self.shortest.into());
        if group_bytes > 0 {
            writer.number(1, self.width.into());
            let (groups, list) = table[..self.table_bytes()].split_at(self.groups() * group_bytes);
            for group in groups.chunks_exact(group_bytes) {
                writer.bytes(&group[WORD..]);
            }
            writer.bytes(list);
        }
        writer.bytes(payload);
    }

    /// Reads an index of blocks of at most `longest` bits. Returns it with its payload and table.
    #[inline(always)]
    pub fn read<'a>(
        reader: &mut Reader<'a>,
        blocks: usize,
        longest: u32,
    ) -> Result<(Self, &'a [u8], Vec<u8>)> {
        let (form, shortest) = (reader.number(1)?, reader.number(2)? as u32);
        let (mut index, mut table) = (Self::strided(blocks, shortest), Vec::new());
        let mut largest_excess = 0;
        match form {
            0 => {}
            1 => index = Self::repeated(blocks, shortest),
            2 | 3 => {
                index.width = reader.number(1)? as u8;
                ensure((1..=16).contains(&index.width), "an index is out of range")?;
                largest_excess = match form {
                    2 => index.read_planes(reader, &mut table)?,
                    _ => index.read_runs(reader, &mut table)?,
                };
            }
            _ => return Err(corrupt("an index has an unknown form")),
        }
        ensure(shortest + largest_excess <= longest, "a block is too long")?;
        Ok((index, reader.bytes(index.payload_bytes())?, table))
    }

    /// The blocks in a group, and a bit for each place beyond them.
    #[inline(always)]
    fn group_places(self, group: usize) -> (u32, u32) {
        let count = (self.blocks() - group * GROUP_BLOCKS).min(GROUP_BLOCKS) as u32;
        (count, u32::MAX.checked_shl(count).unwrap_or(0))
    }

    /// Returns the largest excess.
    #[inline(always)]
    fn read_planes(&mut self, reader: &mut Reader<'_>, table: &mut Vec<u8>) -> Result<u32> {
        self.form = Form::Planes;
        let width = usize::from(self.width);
        let words = reader.bytes(self.groups() * width * WORD)?.as_chunks().0;
        table.resize(self.table_bytes(), 0);
        let records = table.as_chunks_mut().0.chunks_exact_mut(1 + width);
        let (mut start, mut largest, mut stray) = (0_u32, 0, 0);
        for (group, (planes, record)) in words.chunks_exact(width).zip(records).enumerate() {
            let (count, beyond) = self.group_places(group);
            record[0] = start.to_le_bytes();
            // The blocks that can still have the largest excess, from its top bit down.
            let (mut leaders, mut excess, mut sum) = (u32::MAX, 0, 0);
            for (&plane, kept) in planes.iter().zip(&mut record[1..]).rev() {
                *kept = plane;
                let plane = u32::from_le_bytes(plane);
                let leads = plane & leaders != 0;
                leaders &= if leads { plane } else { u32::MAX };
                (excess, sum) = (2 * excess + u32::from(leads), 2 * sum + plane.count_ones());
                stray |= plane & beyond;
            }
            (start, largest) = (start + count * self.shortest + sum, largest.max(excess));
        }
        self.payload_bits = start;
        ensure(stray == 0, "an index has too many blocks").map(|()| largest)
    }

    /// Returns the largest excess.
    #[inline(always)]
    fn read_runs(&mut self, reader: &mut Reader<'_>, table: &mut Vec<u8>) -> Result<u32> {
        let masks = reader.bytes(self.groups() * WORD)?.as_chunks().0;
        let masks = masks.iter().map(|&mask| u32::from_le_bytes(mask));
        let runs: u32 = masks.clone().map(u32::count_ones).sum();
        self.form = Form::Runs(runs as u16);
        let list = reader.bytes((runs as usize * usize::from(self.width)).div_ceil(8))?;
        table.reserve_exact(self.table_bytes());
        let (mut start, mut listed, mut excess, mut largest) = (0_u32, 0, 0, 0);
        for (group, mask) in masks.enumerate() {
            let (count, beyond) = self.group_places(group);
            let is_sound = mask & beyond == 0 && (group > 0 || mask & 1 == 1);
            ensure(is_sound, "an index's runs do not cover its blocks")?;
            table.extend((start | listed << START_BITS).to_le_bytes());
            table.extend(mask.to_le_bytes());
            let (mut changes, mut done) = (mask, 0);
            while changes != 0 {
                let place = changes.trailing_zeros();
                start += (place - done) * excess;
                excess = bits::field(list, self.width, listed as usize);
                largest = largest.max(excess);
                (listed, done, changes) = (listed + 1, place, changes & (changes - 1));
            }
            start += (count - done) * excess + count * self.shortest;
        }
        table.extend_from_slice(list);
        self.payload_bits = start;
        Ok(largest)
    }
}
