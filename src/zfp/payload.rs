//! The blocks of a stream, back to back, shared among threads where that gains.

use std::ops::Range;

use rayon::prelude::*;
use zfarray_codec::{Blocks, BlocksMut, LINE, Params, Region, ZfpCoder};

use super::bits::Bits;
use super::search::Search;
use super::{Mode, Value, refusal};
use crate::bits::BitWriter;
use crate::{Error, ErrorKind, Result};

/// About 50 µs of work: less is not worth a thread.
const VALUES_PER_TASK: usize = 1 << 16;

/// Cuts blocks into tasks of this many.
fn split<T: Value>(mut blocks: BlocksMut<'_, T>, task: usize) -> Vec<BlocksMut<'_, T>> {
    let mut tasks = Vec::new();
    while !blocks.is_empty() {
        let count = task.min(blocks.len());
        let (front, rest) = blocks.split_at(count);
        tasks.push(front);
        blocks = rest;
    }
    tasks
}

/// The coding of one stream's blocks.
pub(super) struct Payload<T> {
    coder: ZfpCoder<T>,
    rank: usize,
    tolerance: Option<f64>,
    params: Params,
}

/// Values to encode, whose first has index `origin` in the whole field.
#[derive(Clone, Copy)]
pub(super) struct Input<'a, T> {
    pub values: &'a [T],
    pub region: Region,
    pub origin: [usize; 4],
}

impl<T: Value> Payload<T> {
    pub fn new(mode: Mode, rank: usize) -> Result<Self> {
        Ok(Self {
            coder: mode.coder(rank)?,
            rank,
            tolerance: mode.tolerance(),
            params: mode.params(rank)?,
        })
    }

    /// The fewest and the most bits that this many blocks can take.
    pub fn bits(&self, blocks: usize) -> (usize, usize) {
        (
            blocks.saturating_mul(self.params.min_bits as usize),
            blocks.saturating_mul(self.coder.max_block_bits()),
        )
    }

    fn is_fixed_rate(&self) -> bool {
        self.params.min_bits as usize == self.coder.max_block_bits()
    }

    /// The blocks in each thread's task, in whole lines, or `None` if one thread should do all.
    fn task_blocks(&self, blocks: usize) -> Option<usize> {
        let least = VALUES_PER_TASK >> (2 * self.rank);
        let threads = if blocks < 2 * least {
            1
        } else {
            rayon::current_num_threads()
        };
        (threads > 1).then(|| (blocks / (16 * threads)).max(least).next_multiple_of(LINE))
    }

    /// Appends fixed-rate blocks that were coded elsewhere.
    pub fn adopt(&self, bytes: &[u8], blocks: usize, out: &mut Bits) -> Result<()> {
        let bits = self.bits(blocks).0;
        out.make_room(bits)?;
        BitWriter::after(&mut out.bytes, out.length).copy(bytes, 0, bits);
        out.length += bits;
        Ok(())
    }

    /// Appends the input's blocks to `out`.
    pub fn encode(&self, input: Input<'_, T>, out: &mut Bits) -> Result<()> {
        let blocks = input.region.blocks();
        let task = self.task_blocks(blocks);
        if self.is_fixed_rate() {
            out.make_room(self.bits(blocks).0)?;
            match task {
                Some(task) => self.encode_fixed_rate(input, task, out)?,
                None => self.encode_range(input, 0..blocks, &mut out.bytes, out.length, &mut [])?,
            }
            out.length += self.bits(blocks).0;
            return Ok(());
        }
        let Some(task) = task else {
            return self.encode_variable_rate(input, 0..blocks, out);
        };
        let encode_task = |first: usize| {
            let mut piece = Bits::default();
            self.encode_variable_rate(input, first..blocks.min(first + task), &mut piece)
                .map(|()| piece)
        };
        let pieces: Vec<_> = (0..blocks)
            .into_par_iter()
            .step_by(task)
            .map(encode_task)
            .collect();
        out.append(pieces)
    }

    /// The same, and decodes the blocks again. Their lengths are then known, so that all lanes and
    /// threads can decode at once.
    pub fn round_trip(
        &self,
        input: Input<'_, T>,
        out: &mut Bits,
        decoded: BlocksMut<'_, T>,
    ) -> Result<()> {
        if self.is_fixed_rate() {
            let first_bit = out.length;
            self.encode(input, out)?;
            return self.decode(&out.bytes, first_bit, decoded).map(drop);
        }
        let task = (VALUES_PER_TASK / 2) >> (2 * self.rank);
        let run_task = |scratch: &mut Bits, (index, decoded): (usize, BlocksMut<'_, T>)| {
            let (first, mut lengths) = (index * task, vec![0; decoded.len()]);
            scratch.make_room(self.bits(task).1)?;
            let blocks = first..first + decoded.len();
            self.encode_range(input, blocks, &mut scratch.bytes, 0, &mut lengths)?;
            let mut end = 0;
            let mut starts = lengths;
            for start in &mut starts {
                (*start, end) = (end, end + *start);
            }
            self.coder.decode_at(&scratch.bytes, &starts, decoded);
            Ok(Bits {
                bytes: scratch.bytes[..end.div_ceil(8) as usize].to_vec(),
                length: end as usize,
            })
        };
        let tasks = split(decoded, task).into_par_iter().enumerate();
        out.append(tasks.map_init(Bits::default, run_task).collect())
    }

    fn encode_fixed_rate(&self, input: Input<'_, T>, task: usize, out: &mut Bits) -> Result<()> {
        let (blocks, shift) = (input.region.blocks(), out.length % 8);
        let bytes = &mut out.bytes[out.length / 8..];
        // After a long header, tasks meet in the middle of a byte, so each leaves its last line.
        let held_back = if shift == 0 { 0 } else { LINE };
        let results: Vec<_> = bytes
            .par_chunks_mut(self.bits(task).0 / 8)
            .zip((0..blocks).into_par_iter().step_by(task))
            .map(|(bytes, first)| {
                self.encode_range(
                    input,
                    first..blocks.min(first + task - held_back),
                    bytes,
                    shift,
                    &mut [],
                )
            })
            .collect();
        for (result, first) in results.into_iter().zip((0..blocks).step_by(task)) {
            result?;
            let rest = first + task - held_back..blocks.min(first + task);
            if !rest.is_empty() {
                self.encode_range(
                    input,
                    rest.clone(),
                    bytes,
                    shift + self.bits(rest.start).0,
                    &mut [],
                )?;
            }
        }
        Ok(())
    }

    fn encode_variable_rate(
        &self,
        input: Input<'_, T>,
        blocks: Range<usize>,
        out: &mut Bits,
    ) -> Result<()> {
        let batch = (VALUES_PER_TASK / 2) >> (2 * self.rank);
        let (start, mut lengths) = (out.length, vec![0; batch.min(blocks.len())]);
        for first in blocks.clone().step_by(batch) {
            let lengths = &mut lengths[..batch.min(blocks.end - first)];
            out.make_room(self.bits(lengths.len()).1)?;
            self.encode_range(
                input,
                first..first + lengths.len(),
                &mut out.bytes,
                out.length,
                lengths,
            )?;
            out.length += lengths.iter().sum::<u32>() as usize;
            // Growing once to about the final size saves copies, and faults on fresh pages.
            let (done, rest) = (
                first + lengths.len() - blocks.start,
                blocks.end - first - lengths.len(),
            );
            let room = self.bits(batch.min(rest)).1;
            if out.bytes.capacity() < (out.length + room).div_ceil(8) {
                let expected = (out.length - start)
                    .div_ceil(done)
                    .saturating_mul(rest + rest / 8);
                // Without this room, `make_room` asks for less.
                _ = out
                    .bytes
                    .try_reserve(expected.min(self.bits(rest).1).saturating_add(room) / 8);
            }
        }
        Ok(())
    }

    fn encode_range(
        &self,
        input: Input<'_, T>,
        range: Range<usize>,
        out: &mut [u8],
        first_bit: usize,
        lengths: &mut [u32],
    ) -> Result<()> {
        let mut result = Ok(());
        let blocks = Blocks::new(input.values, input.region).range(range.clone());
        self.coder
            .encode_variable(blocks, out, first_bit, lengths, &mut |block| {
                if result.is_ok() {
                    result = refusal::explain(
                        &self.coder,
                        self.rank,
                        self.tolerance,
                        input,
                        range.start + block,
                    );
                }
            });
        result
    }

    /// Fails if `bytes` cannot hold this many blocks from `first_bit`, however short they are.
    pub fn check_length(&self, bytes: &[u8], first_bit: usize, blocks: usize) -> Result<()> {
        check_end(bytes, first_bit.saturating_add(self.bits(blocks).0))
    }

    /// Decodes the blocks from `first_bit`, and returns where they end.
    pub fn decode(
        &self,
        bytes: &[u8],
        first_bit: usize,
        blocks: BlocksMut<'_, T>,
    ) -> Result<usize> {
        self.check_length(bytes, first_bit, blocks.len())?;
        if !self.is_fixed_rate() {
            let end = self.decode_variable_rate(bytes, first_bit, blocks);
            return check_end(bytes, end).map(|()| end);
        }
        let end = first_bit + self.bits(blocks.len()).0;
        self.share_out(blocks, &|first, blocks| {
            self.coder
                .decode(bytes, first_bit + self.bits(first).0, blocks)
        });
        Ok(end)
    }

    fn decode_variable_rate(
        &self,
        bytes: &[u8],
        mut next_bit: usize,
        mut blocks: BlocksMut<'_, T>,
    ) -> usize {
        let threads = self
            .task_blocks(blocks.len())
            .map_or(1, |_| rayon::current_num_threads());
        if self.params.min_bits == 1
            && let Some(mut search) = Search::new(
                self.coder,
                self.rank,
                self.params.is_reversible(),
                blocks.len(),
                threads,
            )
        {
            while let Some((bytes, starts)) = search.next_round(bytes, &mut next_bit, blocks.len())
            {
                let found;
                (found, blocks) = blocks.split_at(starts.len());
                self.share_out(found, &|first, blocks| {
                    self.coder.decode_at(bytes, &starts[first..], blocks)
                });
            }
        }
        self.coder.decode_in_sequence(bytes, next_bit, blocks)
    }

    /// Calls `decode` with parts of the blocks, and the number of each part's first.
    fn share_out(
        &self,
        blocks: BlocksMut<'_, T>,
        decode: &(dyn Fn(usize, BlocksMut<'_, T>) + Sync),
    ) {
        let Some(task) = self.task_blocks(blocks.len()) else {
            return decode(0, blocks);
        };
        let tasks = split(blocks, task).into_par_iter().enumerate();
        tasks.for_each(|(index, blocks)| decode(index * task, blocks));
    }
}

fn check_end(bytes: &[u8], end_bit: usize) -> Result<()> {
    let (needed, present) = (end_bit.div_ceil(8), bytes.len());
    if needed <= present {
        return Ok(());
    }
    let missing = needed - present;
    Err(Error::new(
        ErrorKind::Truncated,
        format!("the zfp stream is cut short, by at least {missing} bytes"),
    ))
}
