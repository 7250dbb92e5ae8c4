//! Runs the stages of the zfp coder over a range of blocks, a line at a time.

use std::cell::Cell;
use std::ops::Range;

use super::line::Line;
use super::params::Format;
use super::planes;
use super::{tolerance, transform};

use crate::LINE;
use crate::blocks::{Blocks, BlocksMut};
use crate::cube::for_blocks;
use crate::simd::{Isa, Lanes, Pair, Peekable, Task, Word};
use crate::streams::{Sink, Slot};

pub(super) struct Encode<'a, 'b, W> {
    pub format: Format,
    pub blocks: Blocks<'b, W>,
    pub sink: Sink<'a, 'b>,
}

impl<W: Word> Task for Encode<'_, '_, W> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        for_blocks!(self.blocks, encode::<W>(isa, self));
    }
}

#[inline(never)]
fn encode<I: Isa, W: Word, const L: usize, const B: usize>(isa: I, job: Encode<'_, '_, W>) {
    let Encode {
        format,
        blocks,
        mut sink,
    } = job;
    let (mut line, mut slots) = (Line::<L, B>::EMPTY, [Slot::<B>::EMPTY; L]);
    let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut slots);
    let lanes = <W::Lanes<I>>::LEN;
    blocks.for_each_line::<B, L>(lanes, |range, rows| {
        let refused = isa.run(
            #[inline(always)]
            || {
                let mut refused = false;
                for first in (0..range.len()).step_by(lanes) {
                    refused |= transform::forward::<W::Lanes<I>, L, B>(
                        isa, &format, &rows, first, &mut line,
                    );
                }
                refused
            },
        );

        line.precision[range.len()..].fill(0);
        encode_planes(
            isa,
            W::BITS as usize,
            &format,
            &mut line,
            range.clone(),
            slots,
            &mut sink,
        );
        let doubtful = format.tolerance.is_some() && tolerance::is_doubtful::<W>(&line.precision);
        if doubtful {
            tolerance::flag_misses::<I, W, L, B>(
                isa,
                &format,
                &rows,
                range.len(),
                slots,
                &mut line.refused,
            );
        }
        if refused || doubtful {
            sink.refuse(range, &line.refused);
        }
    });
}

/// Appends `blocks`, which are in `line`, to the stream.
#[inline(never)]
fn encode_planes<I: Isa, const L: usize, const B: usize>(
    isa: I,
    top: usize,
    format: &Format,
    line: &mut Line<L, B>,
    blocks: Range<usize>,
    slots: &mut [u64],
    sink: &mut Sink<'_, '_>,
) {
    let (count, max_bits) = (blocks.len(), format.params.max_bits);
    isa.run(
        #[inline(always)]
        || {
            // Narrow planes leave the vector units idle, so two vectors are in flight.
            if L > 1 && B <= 16 && I::Bits::LEN > 1 {
                for lane in (0..count).step_by(2 * I::Bits::LEN) {
                    planes::encode::<Pair<I::Bits>, L, B>(isa, top, max_bits, line, lane, slots);
                }
            } else {
                for lane in (0..count).step_by(I::Bits::LEN) {
                    planes::encode::<I::Bits, L, B>(isa, top, max_bits, line, lane, slots);
                }
            }
            sink.append::<B>(blocks, slots, &line.length, format.params.min_bits);
        },
    );
}

/// Where the blocks to decode start.
#[derive(Clone, Copy)]
pub(super) enum Starts<'a> {
    /// From this bit on, `min_bits` apart.
    Regular(usize),
    Listed(&'a [u32]),
    /// From this bit on, each where the last one ends.
    InSequence(&'a Cell<usize>),
}

pub(super) struct Decode<'a, 'b, W> {
    pub format: &'a Format,
    pub bytes: &'a [u8],
    pub starts: Starts<'a>,
    pub blocks: &'a mut BlocksMut<'b, W>,
}

impl<W: Word> Task for &mut Decode<'_, '_, W> {
    type Output = ();

    #[inline]
    fn run<I: Isa>(self, isa: I) {
        for_blocks!(self.blocks, decode_in_lines::<W>(isa, self));
    }
}

/// Parsing is one long chain of dependent steps, which four vectors in flight hide: it is 25%
/// faster than with two. So the planes of two lines are read at once in 1-D and 2-D.
#[inline(always)]
fn decode_in_lines<I: Isa, W: Word, const L: usize, const B: usize>(
    isa: I,
    job: &mut Decode<'_, '_, W>,
) {
    if const { L > 1 && B <= 16 && 4 * I::Bits::LEN > LINE } {
        decode::<I, W, L, { 2 * LINE }, B>(isa, job);
    } else {
        decode::<I, W, L, L, B>(isa, job);
    }
}

/// Reads the planes of `P` blocks at a time, and makes values of `L`.
#[inline(never)]
fn decode<I: Isa, W: Word, const L: usize, const P: usize, const B: usize>(
    isa: I,
    job: &mut Decode<'_, '_, W>,
) {
    let (format, bytes, starts, len) = (job.format, job.bytes, job.starts, job.blocks.len());
    let mut spare = [0; Peekable::LOAD];
    let bytes = Peekable::new(bytes, &mut spare);
    let mut line = Line::<P, B>::EMPTY;
    let lanes = <W::Lanes<I>>::LEN;
    job.blocks.for_each_line::<B, L>(lanes, |range, mut rows| {
        let lane = range.start % P;
        if lane == 0 {
            let blocks = range.start..len.min(range.start + P);
            decode_planes::<I, W, P, B>(isa, format, bytes, starts, blocks, &mut line);
        }
        isa.run(
            #[inline(always)]
            || {
                for first in (0..range.len()).step_by(lanes) {
                    transform::inverse::<W::Lanes<I>, P, B>(
                        isa,
                        format,
                        &line,
                        lane + first,
                        &mut rows,
                        first,
                    );
                }
            },
        );
    });
}

#[inline(always)]
fn decode_planes<I: Isa, W: Word, const L: usize, const B: usize>(
    isa: I,
    format: &Format,
    bytes: Peekable<'_>,
    starts: Starts<'_>,
    blocks: Range<usize>,
    line: &mut Line<L, B>,
) {
    let (count, lanes) = (blocks.len(), I::Bits::LEN);
    isa.run(
        #[inline(always)]
        || {
            let mut next = None;
            match starts {
                Starts::Regular(first) => {
                    for (lane, start) in line.start.iter_mut().enumerate() {
                        *start = first as u64
                            + (blocks.start + lane) as u64 * u64::from(format.params.min_bits);
                    }
                }
                Starts::Listed(starts) => {
                    for (own, &start) in line.start.iter_mut().zip(&starts[blocks]) {
                        *own = start.into();
                    }
                }
                Starts::InSequence(position) => next = Some(position.get()),
            }
            if let (4, Some(next)) = (B, &mut next) {
                planes::find_starts::<I, W, 4>(isa, format, bytes, next, &mut line.start[..count]);
            }
            // Spare lanes repeat the last block, so that they are done when it is.
            let last = line.start[count - 1];
            line.start[count..].fill(last);
            if B > 4 {
                bytes.prefetch_after(&line.start);
            }

            let top = W::BITS as usize;
            if B > 4 && (lanes == 1 || next.is_some()) {
                planes::decode_singly::<I, W, L, B>(isa, format, bytes, next.as_mut(), line, count);
            } else if L == 1 {
                planes::read_headers::<I::Bits, W, L, B>(isa, format, bytes, line, 0);
                planes::decode::<I::Bits, L, B>(isa, top, format, bytes, line, 0);
            } else {
                for lane in (0..count.next_power_of_two().max(2 * lanes)).step_by(lanes) {
                    planes::read_headers::<I::Bits, W, L, B>(isa, format, bytes, line, lane);
                }
                decode_lanes(isa, top, format, bytes, line, count);
            }
            if let (Starts::InSequence(position), Some(next)) = (starts, next) {
                position.set(next);
            }
        },
    );
}

/// Reads the planes of the first `count` blocks, whose headers are in `line`.
#[inline(never)]
fn decode_lanes<I: Isa, const L: usize, const B: usize>(
    isa: I,
    top: usize,
    format: &Format,
    bytes: Peekable<'_>,
    line: &mut Line<L, B>,
    count: usize,
) {
    isa.run(
        #[inline(always)]
        || {
            let lanes = I::Bits::LEN;
            if const { B >= 64 } && count <= lanes {
                planes::decode::<I::Bits, L, B>(isa, top, format, bytes, line, 0);
            } else if const { I::Bits::LEN > 1 && L >= 4 * I::Bits::LEN } && count > 2 * lanes {
                planes::decode::<Pair<Pair<I::Bits>>, L, B>(isa, top, format, bytes, line, 0);
            } else {
                for lane in (0..count).step_by(2 * lanes) {
                    planes::decode::<Pair<I::Bits>, L, B>(isa, top, format, bytes, line, lane);
                }
            }
        },
    );
}
