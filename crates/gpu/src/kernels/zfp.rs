//! zfp's coder at a fixed rate. `P` is the word that holds a bit plane.

use cubecl::prelude::*;
use zfarray_codec::Params;
use zfarray_codec::format::{NEGABINARY_MASK, zfp_order};

use super::Spec;
use super::exceptions::report_flaw;
use super::field::{Field, largest_magnitude, load, store};
use super::lifting::lift;
use super::planes::{self, Progress, row_slot, transpose};
use super::staging::{Writer, cleared, copy_in, copy_out, peek};
use super::word::{Word, constant, left, right, to_integer};

/// The cube's first word, and how many it has.
#[cube]
fn tile_words(field: &Field, block_bits: u32) -> (u32, u32) {
    let blocks = min(field.blocks - CUBE_POS_X * CUBE_DIM, CUBE_DIM);
    let first = CUBE_POS_X * (CUBE_DIM / 32 * block_bits);
    (first, (blocks * block_bits + 31) / 32)
}

/// The start of this thread's block. One of scale zero has no planes, and a tiny `f64` block none
/// that lie far below the smallest subnormal.
#[cube]
fn start_block(scale: u32, block_bits: u32, #[comptime] spec: Spec) -> Progress {
    let gain = comptime!(2 * spec.rank as u32 + 2 + Params::MIN_EXPONENT.unsigned_abs());
    let planes = min(scale + comptime!(gain - spec.bias()), spec.bits);
    Progress {
        end: (UNIT_POS + 1) * block_bits,
        planes: select(scale > 0, planes, 0u32),
        significant: 0u32,
    }
}

#[cube]
fn odd_bits<W: Word>() -> W {
    constant::<W>(comptime!(NEGABINARY_MASK >> (64 - W::BITS)))
}

/// Writes the blocks back to back. One that is not finite is written as zeros, and reported.
#[cube]
pub fn encode<W: Word, N: Size, P: Word>(
    values: &Array<Vector<W, N>>,
    words: &mut Array<u32>,
    status: &mut Array<Atomic<u32>>,
    flaws: &mut Array<u32>,
    field: &Field,
    block_bits: u32,
    #[comptime] spec: Spec,
) {
    let (first, count) = tile_words(field, block_bits);
    let mut staged = cleared(count, spec);
    let mut rows = SharedMemory::<u32>::new(comptime!(spec.cells() * spec.threads()));
    let mut writer = Writer::new(UNIT_POS * block_bits);
    let number = ABSOLUTE_POS_X;
    if number < field.blocks {
        let mut block = load::<W, N>(values, field, number, spec);
        let largest = largest_magnitude::<W>(&block, spec);
        if largest >= constant::<W>(spec.infinity()) {
            report_flaw(status, flaws, number);
        } else if largest > W::new(0) {
            let scale = u32::cast_from(right::<W>(largest, spec.fraction_bits())) + 1;
            #[unroll]
            for cell in 0..spec.cells() {
                block[cell] = to_integer::<W>(block[cell], scale, false, spec);
            }
            lift::<W>(&mut block, true, spec);
            let header = comptime!(spec.exponent_bits() + 1);
            writer.put_short(&mut staged, 2 * scale + 1, header, spec);
            let mut progress = start_block(scale, block_bits, spec);
            #[unroll]
            for pass in 0..comptime!(spec.bits / 32) {
                if writer.position < progress.end {
                    let lowest = comptime!(spec.bits - 32 * (pass + 1));
                    park_planes::<W>(&block, &mut rows, lowest, spec);
                    planes::encode::<P>(&rows, &mut staged, &mut writer, &mut progress, spec);
                }
            }
        }
    }
    copy_out(&mut staged, &writer, words, first, count, spec);
}

/// Puts the coefficients' 32 planes from `lowest` up into shared memory.
#[cube]
fn park_planes<W: Word>(
    block: &Array<W>,
    rows: &mut SharedMemory<u32>,
    #[comptime] lowest: u32,
    #[comptime] spec: Spec,
) {
    let mut own = Array::<u32>::new(spec.cells());
    #[unroll]
    for sent in 0..spec.cells() {
        let coefficient = block[comptime!(zfp_order(spec.rank)[sent])];
        let negabinary = (coefficient + odd_bits::<W>()) ^ odd_bits::<W>();
        own[sent] = u32::cast_from(right::<W>(negabinary, lowest));
    }
    transpose(&mut own, spec);
    #[unroll]
    for row in 0..spec.cells() {
        rows[row_slot(comptime!(row as u32), spec)] = own[row];
    }
}

/// The reverse: adds the planes in shared memory to negabinary coefficients.
#[cube]
fn collect_planes<W: Word>(
    rows: &SharedMemory<u32>,
    block: &mut Array<W>,
    #[comptime] lowest: u32,
    #[comptime] spec: Spec,
) {
    let mut own = Array::<u32>::new(spec.cells());
    #[unroll]
    for row in 0..spec.cells() {
        own[row] = rows[row_slot(comptime!(row as u32), spec)];
    }
    transpose(&mut own, spec);
    #[unroll]
    for sent in 0..spec.cells() {
        let cell = comptime!(zfp_order(spec.rank)[sent]);
        block[cell] = block[cell] | left::<W>(W::cast_from(own[sent]), lowest);
    }
}

#[cube]
pub fn decode<W: Word, N: Size, P: Word>(
    words: &Array<u32>,
    values: &mut Array<Vector<W, N>>,
    field: &Field,
    block_bits: u32,
    #[comptime] spec: Spec,
) {
    let (first, count) = tile_words(field, block_bits);
    let staged = copy_in(words, first, count, spec);
    let mut rows = SharedMemory::<u32>::new(comptime!(spec.cells() * spec.threads()));
    let number = ABSOLUTE_POS_X;
    if number < field.blocks {
        let header = peek::<u32>(&staged, UNIT_POS * block_bits, spec);
        let scale = (header >> 1 & comptime!(2 * spec.bias() + 1)) * (header & 1);
        let mut position = UNIT_POS * block_bits + comptime!(spec.exponent_bits() + 1);
        let mut progress = start_block(scale, block_bits, spec);
        let mut block = Array::<W>::new(spec.cells());
        #[unroll]
        for cell in 0..spec.cells() {
            block[cell] = W::new(0);
        }
        #[unroll]
        for pass in 0..comptime!(spec.bits / 32) {
            if progress.planes > 0 && position < progress.end {
                for row in 0..comptime!(spec.cells() as u32) {
                    rows[row_slot(row, spec)] = 0;
                }
                position = planes::decode::<P>(&staged, position, &mut rows, &mut progress, spec);
                let lowest = comptime!(spec.bits - 32 * (pass + 1));
                collect_planes::<W>(&rows, &mut block, lowest, spec);
            }
        }
        #[unroll]
        for cell in 0..spec.cells() {
            block[cell] = (block[cell] ^ odd_bits::<W>()) - odd_bits::<W>();
        }
        lift::<W>(&mut block, false, spec);
        store::<W, N>(&block, scale, scale == 0, values, field, number, spec);
    }
}
