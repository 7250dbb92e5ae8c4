//! The values that the coders cannot hold, on their way to and from the host.

use cubecl::prelude::*;

use super::Spec;
use super::field::{Field, address, holds, locate};
use super::word::Word;

/// The cells that one patch covers.
pub const PATCH_CELLS: u32 = u64::BITS;

/// Lists a block that the host must mend, in no particular order.
#[cube]
pub fn report_flaw(status: &mut Array<Atomic<u32>>, flaws: &mut Array<u32>, block: u32) {
    let place = status[0].fetch_add(1);
    flaws[place as usize] = block;
}

/// Copies the listed blocks, padded, into the first `count` of `cells`.
#[cube]
pub fn gather<W: Word>(
    values: &Array<W>,
    blocks: &Array<u32>,
    cells: &mut Array<W>,
    field: &Field,
    count: u32,
    #[comptime] spec: Spec,
) {
    let block_len = comptime!(spec.cells() as u32);
    for cell in range_stepped(ABSOLUTE_POS_X, count, CUBE_COUNT_X * CUBE_DIM) {
        let place = locate(field, blocks[(cell / block_len) as usize], spec);
        cells[cell as usize] = values[address(field, &place, cell % block_len) as usize];
    }
}

/// Lays patches over decoded values, with a thread for each of their `count` cells.
///
/// A patch is four words: its number among the field's cells, a mask of 64 bits, and twice the place
/// of its first value in `kept`, plus one if each cell in the mask has a value of its own.
#[cube]
pub fn restore<W: Word>(
    patches: &Array<u32>,
    kept: &Array<W>,
    values: &mut Array<W>,
    field: &Field,
    count: u32,
    #[comptime] spec: Spec,
) {
    let block_len = comptime!(spec.cells() as u32);
    for task in range_stepped(ABSOLUTE_POS_X, count, CUBE_COUNT_X * CUBE_DIM) {
        let (patch, bit) = ((task / PATCH_CELLS * 4) as usize, task % PATCH_CELLS);
        let mask = (u64::cast_from(patches[patch + 2]) << 32) | u64::cast_from(patches[patch + 1]);
        let own = 1u64 << u64::cast_from(bit);
        let cell = patches[patch] * PATCH_CELLS + bit;
        if mask & own != 0 && cell / block_len < field.blocks {
            let place = locate(field, cell / block_len, spec);
            let source = patches[patch + 3];
            let entry = source / 2 + source % 2 * u64::count_ones(mask & (own - 1));
            if holds(&place, cell % block_len) {
                values[address(field, &place, cell % block_len) as usize] = kept[entry as usize];
            }
        }
    }
}
