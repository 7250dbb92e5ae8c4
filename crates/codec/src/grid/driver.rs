//! Runs the stages of the grid coder over a range of blocks, a line at a time.

use super::fields::{self, Line};
use super::transform::{self, step_exponent};
use super::{Rounding, scramble};
use crate::blocks::{Blocks, BlocksMut};
use crate::cube::for_blocks;
use crate::simd::{Isa, Lanes, Pair, Peekable, Task, Word};
use crate::streams::{Sink, Slot};

pub(super) struct Encode<'a, 'b, W> {
    pub blocks: Blocks<'b, W>,
    pub exponents: &'b [i16],
    pub rounding: Rounding,
    pub first_block: u64,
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
        blocks,
        exponents,
        rounding,
        first_block,
        mut sink,
    } = job;
    let (mut line, mut slots) = (Line::<L, B>::EMPTY, [Slot::<B>::EMPTY; L]);
    let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut slots);
    let lanes = <W::Lanes<I>>::LEN;
    let first_counter = match rounding {
        Rounding::Nearest => None,
        Rounding::Stochastic { key } => Some(scramble(key).wrapping_add(first_block)),
    };
    blocks.for_each_line::<B, L>(lanes, |range, rows| {
        let unfit = isa.run(
            #[inline(always)]
            || {
                for (own, &exponent) in line.exponent.iter_mut().zip(&exponents[range.clone()]) {
                    *own = step_exponent::<W>(exponent) as u64;
                }
                if let Some(counter) = first_counter {
                    for (lane, seed) in line.seed.iter_mut().enumerate() {
                        *seed = scramble(counter.wrapping_add((range.start + lane) as u64));
                    }
                }
                let mut unfit = false;
                for first in (0..range.len()).step_by(lanes) {
                    unfit |= transform::forward::<W::Lanes<I>, L, B>(
                        isa,
                        first_counter.is_some(),
                        &rows,
                        first,
                        &mut line,
                    );
                }
                unfit
            },
        );
        isa.run(
            #[inline(always)]
            || {
                for lane in (0..range.len()).step_by(I::Bits::LEN) {
                    fields::encode::<I::Bits, L, B>(isa, W::BITS, &mut line, lane, slots);
                }
                sink.append::<B>(range.clone(), slots, &line.place, 0);
            },
        );
        if unfit {
            sink.refuse(range, &line.unfit);
        }
    });
}

pub(super) struct Decode<'a, 'b, W> {
    pub bytes: &'a [u8],
    pub starts: &'a [u32],
    pub exponents: &'a [i16],
    pub blocks: &'a mut BlocksMut<'b, W>,
}

impl<W: Word> Task for &mut Decode<'_, '_, W> {
    type Output = ();

    #[inline]
    fn run<I: Isa>(self, isa: I) {
        for_blocks!(self.blocks, decode::<W>(isa, self));
    }
}

#[inline(never)]
fn decode<I: Isa, W: Word, const L: usize, const B: usize>(isa: I, job: &mut Decode<'_, '_, W>) {
    let mut spare = [0; Peekable::LOAD];
    let (bytes, starts, exponents) = (
        Peekable::new(job.bytes, &mut spare),
        job.starts,
        job.exponents,
    );
    let mut line = Line::<L, B>::EMPTY;
    let lanes = <W::Lanes<I>>::LEN;
    job.blocks.for_each_line::<B, L>(lanes, |range, mut rows| {
        isa.run(
            #[inline(always)]
            || {
                for (own, &start) in line.place.iter_mut().zip(&starts[range.clone()]) {
                    *own = start.into();
                }
                for (own, &exponent) in line.exponent.iter_mut().zip(&exponents[range.clone()]) {
                    *own = step_exponent::<W>(exponent) as u64;
                }
                if B > 4 {
                    bytes.prefetch_after(&line.place);
                }
                // A short block is mostly its header, whose fields wait for each other.
                if const { L > 1 && B <= 16 && I::Bits::LEN > 1 } {
                    for lane in (0..range.len()).step_by(2 * I::Bits::LEN) {
                        fields::decode::<Pair<I::Bits>, L, B>(isa, W::BITS, bytes, &mut line, lane);
                    }
                } else {
                    for lane in (0..range.len()).step_by(I::Bits::LEN) {
                        fields::decode::<I::Bits, L, B>(isa, W::BITS, bytes, &mut line, lane);
                    }
                }
                for first in (0..range.len()).step_by(lanes) {
                    transform::inverse::<W::Lanes<I>, L, B>(isa, &line, first, &mut rows);
                }
            },
        );
    });
}
