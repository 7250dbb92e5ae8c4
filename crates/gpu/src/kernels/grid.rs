//! The grid coder, rounding to nearest.
//!
//! A block's length follows from its widths, before any bit is written. A prefix sum over the cube
//! then gives each block its place in the tile.

use cubecl::prelude::*;
use zfarray_codec::format::{SHORTFALL_BITS, grid_groups};

use super::Spec;
use super::exceptions::report_flaw;
use super::field::{Field, largest_magnitude, load, store};
use super::lifting::lift;
use super::offsets::{record_tile, scan};
use super::staging::{Writer, cleared, copy_in, copy_out, peek};
use super::word::{Word, left, low_ones, right, right_signed, to_integer, width};

/// The groups after the mean.
fn details(spec: Spec) -> Vec<Vec<usize>> {
    grid_groups(spec.rank).split_off(1)
}

/// Lays out a block of folded coefficients. Sets each group's width, and returns the header, its
/// length, the mean's width, and the length of the other coefficients.
#[cube]
fn plan<W: Word>(
    block: &Array<W>,
    widths: &mut Array<u32>,
    #[comptime] spec: Spec,
) -> (u64, u32, u32, u32) {
    let groups = comptime!(details(spec).len());
    let mut widest = 0u32;
    #[unroll]
    for group in 0..groups {
        let mut ones = W::new(0);
        #[unroll]
        for member in 0..comptime!(details(spec)[group].len()) {
            ones |= block[comptime!(details(spec)[group][member])];
        }
        widths[group] = width::<W>(ones);
        widest = max(widest, widths[group]);
    }
    let mean_width = max(width::<W>(block[0]), widest);

    let field = min(width::<u32>(widest), SHORTFALL_BITS);
    let mut shortfalls = 0u64;
    let mut saved = 0u32;
    #[unroll]
    for group in 0..groups {
        let shortfall = min(widest - widths[group], (1 << field) - 1);
        widths[group] = widest - shortfall;
        shortfalls |= u64::cast_from(shortfall) << u64::cast_from(field * comptime!(group as u32));
        saved += shortfall * comptime!(details(spec)[group].len() as u32);
    }
    let grading_bits = field * comptime!(groups as u32);
    let graded = grading_bits < saved;
    #[unroll]
    for group in 0..groups {
        widths[group] = select(graded, widths[group], widest);
    }

    let lead = comptime!(spec.bits.ilog2() + 1);
    let sizes = (widest << lead) | (2 * mean_width - 1);
    let sizes_bits = lead + width::<u32>(mean_width);
    let grading = select(graded, 2 * shortfalls + 1, 0u64) << u64::cast_from(sizes_bits);
    (
        u64::cast_from(sizes) | grading,
        sizes_bits + 1 + select(graded, grading_bits, 0u32),
        mean_width,
        widest * comptime!(spec.cells() as u32 - 1) - select(graded, saved, 0u32),
    )
}

/// Writes each tile at the start of its own room in `tiles`, and its blocks' lengths in 16 bits
/// each. A block that does not fit the grid is written as zeros, and reported.
#[cube]
#[expect(clippy::too_many_arguments)]
pub fn encode<W: Word, N: Size>(
    values: &Array<Vector<W, N>>,
    tiles: &mut Array<u32>,
    lengths: &mut Array<u32>,
    tile_bits: &mut Array<u32>,
    status: &mut Array<Atomic<u32>>,
    flaws: &mut Array<u32>,
    field: &Field,
    scale: u32,
    limit: u32,
    #[comptime] spec: Spec,
) {
    let number = ABSOLUTE_POS_X;
    let present = number < field.blocks;
    let mut block = load::<W, N>(values, field, min(number, field.blocks - 1), spec);
    let fits = largest_magnitude::<W>(&block, spec)
        <= left::<W>(W::cast_from(limit), spec.fraction_bits());
    let corner = block[0];
    let mut differences = W::new(0);
    #[unroll]
    for cell in 0..spec.cells() {
        differences |= block[cell] ^ corner;
        block[cell] = to_integer::<W>(block[cell], scale, true, spec);
    }
    let varies = differences != W::new(0);
    if present && varies && !fits {
        report_flaw(status, flaws, number);
    }
    lift::<W>(&mut block, true, spec);
    #[unroll]
    for cell in 0..spec.cells() {
        let signed = block[cell];
        block[cell] = left::<W>(signed, 1u32) ^ right_signed::<W>(signed, comptime!(spec.bits - 1));
    }

    let mut widths = Array::<u32>::new(comptime!(details(spec).len()));
    let (header, header_bits, mean_width, detail_bits) = plan::<W>(&block, &mut widths, spec);
    let ordinary = present && varies && fits && mean_width > 0;
    let uniform = present && !varies && corner != W::new(0);
    let header_bits = select(ordinary, header_bits, select(present, 2u32, 0u32));
    let first_bits = select(ordinary, mean_width, select(uniform, spec.bits, 0u32));
    let length = header_bits + first_bits + select(ordinary, detail_bits, 0u32);

    let mut neighbours = SharedMemory::<u32>::new(spec.threads());
    neighbours[UNIT_POS as usize] = length;
    let (start, total) = scan(length, spec.threads());
    if present && UNIT_POS % 2 == 0 {
        lengths[number as usize / 2] = length | (neighbours[UNIT_POS as usize + 1] << 16);
    }
    record_tile(tile_bits, status, total);

    let count = (total + 31) / 32;
    let mut staged = cleared(count, spec);
    let mut writer = Writer::new(start);
    if ordinary || uniform {
        writer.put::<u64>(
            &mut staged,
            select(ordinary, header, 2u64),
            header_bits,
            spec,
        );
        writer.put::<W>(
            &mut staged,
            select(ordinary, block[0], corner),
            first_bits,
            spec,
        );
    }
    if ordinary {
        #[unroll]
        for group in 0..comptime!(details(spec).len()) {
            let count = widths[group];
            if comptime!(spec.bits == 32) {
                put_group::<W, u32>(&block, group, count, &mut staged, &mut writer, spec);
            } else if count <= 32 {
                put_group::<W, u32>(&block, group, count, &mut staged, &mut writer, spec);
            } else {
                put_group::<W, W>(&block, group, count, &mut staged, &mut writer, spec);
            }
        }
    }
    let room = comptime!(spec.tile_words() as u32);
    copy_out(&mut staged, &writer, tiles, CUBE_POS_X * room, count, spec);
}

/// Sends a group's coefficients in `count` bits each, which fit in a `Narrow`.
#[cube]
fn put_group<W: Word, Narrow: Word>(
    block: &Array<W>,
    #[comptime] group: usize,
    count: u32,
    staged: &mut SharedMemory<u32>,
    writer: &mut Writer,
    #[comptime] spec: Spec,
) {
    #[unroll]
    for member in 0..comptime!(details(spec)[group].len()) {
        let coefficient = block[comptime!(details(spec)[group][member])];
        writer.put::<Narrow>(staged, Narrow::cast_from(coefficient), count, spec);
    }
}

/// One of the 16-bit numbers that lie two to a word.
#[cube]
fn short(packed: &Array<u32>, number: u32) -> u32 {
    packed[number as usize / 2] >> (16 * (number % 2)) & 0xffff
}

/// Reads blocks that lie back to back. `starts` has the first bit of each tile. The blocks share
/// `scale`, unless it is zero and `scales` has one for each.
#[cube]
#[expect(clippy::too_many_arguments)]
pub fn decode<W: Word, N: Size>(
    words: &Array<u32>,
    lengths: &Array<u32>,
    starts: &Array<u32>,
    scales: &Array<u32>,
    values: &mut Array<Vector<W, N>>,
    field: &Field,
    scale: u32,
    #[comptime] spec: Spec,
) {
    let number = ABSOLUTE_POS_X;
    let present = number < field.blocks;
    let length = select(present, short(lengths, min(number, field.blocks - 1)), 0u32);
    let tile = starts[CUBE_POS_X as usize];
    let (before, total) = scan(length, spec.threads());
    let staged = copy_in(words, tile / 32, (tile % 32 + total + 31) / 32, spec);
    if present {
        let mut block = Array::<W>::new(spec.cells());
        let uniform = read_coefficients::<W>(&staged, tile % 32 + before, &mut block, spec);
        lift::<W>(&mut block, false, spec);
        let mut own_scale = scale;
        if scale == 0 {
            own_scale = short(scales, number);
        }
        store::<W, N>(&block, own_scale, uniform, values, field, number, spec);
    }
}

#[cube]
fn unfold<W: Word>(folded: W) -> W {
    right::<W>(folded, 1u32) ^ (W::new(0) - (folded & W::new(1)))
}

/// Reads the block at `start`, and returns whether all its values are the same. The mean is then
/// that value's pattern, which the transform spreads over the block unchanged.
#[cube]
fn read_coefficients<W: Word>(
    staged: &SharedMemory<u32>,
    start: u32,
    block: &mut Array<W>,
    #[comptime] spec: Spec,
) -> bool {
    let (lead, groups) = comptime!((spec.bits.ilog2() + 1, details(spec).len()));
    let header = peek::<u64>(staged, start, spec);
    let uniform = header & 1 == 0;
    let sizes = select(uniform, 0u32, u32::cast_from(header));
    let mean_width = (sizes >> 1) % spec.bits + 1;
    let widest_bits = width::<u32>(mean_width);
    let widest = min(sizes >> lead & ((1 << widest_bits) - 1), mean_width);
    let graded = sizes >> (lead + widest_bits) & 1;
    let field = min(width::<u32>(widest), SHORTFALL_BITS) * graded;
    let sizes_bits = lead + widest_bits + 1;

    let mut position = start + select(uniform, 2u32, sizes_bits + field * comptime!(groups as u32));
    let first = peek::<W>(staged, position, spec);
    let value = select(header & 2 == 2, first, W::new(0));
    block[0] = select(
        uniform,
        value,
        unfold::<W>(first & low_ones::<W>(mean_width)),
    );
    position += mean_width;
    #[unroll]
    for group in 0..groups {
        let place = u64::cast_from(sizes_bits + field * comptime!(group as u32));
        let shortfall = u32::cast_from(header >> place) & ((1 << field) - 1);
        let count = widest - min(shortfall, widest);
        let mask = low_ones::<W>(count);
        #[unroll]
        for member in 0..comptime!(details(spec)[group].len()) {
            let folded = peek::<W>(staged, position, spec) & mask;
            block[comptime!(details(spec)[group][member])] = unfold::<W>(folded);
            position += count;
        }
    }
    uniform
}
