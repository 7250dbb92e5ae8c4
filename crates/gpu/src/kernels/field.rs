//! Between a field in global memory and a block in registers.
//!
//! Neighbouring threads take neighbouring blocks, so for each row a warp touches one run of memory.

use cubecl::prelude::*;
use zfarray_codec::format::padding_source;

use super::Spec;
use super::word::{Word, is_extreme, magnitude, to_float};

/// A box of values within a buffer, cut into blocks. Missing axes have length 1.
#[derive(CubeType, Clone, Copy, Debug)]
pub struct Field {
    pub first: u32,
    pub row_stride: u32,
    pub layer_stride: u32,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub blocks: u32,
}

/// Where one block starts, and how many values it has along each axis.
#[derive(CubeType, Clone, Copy)]
pub struct Place {
    first: u32,
    width: u32,
    height: u32,
    depth: u32,
}

#[cube]
pub fn locate(field: &Field, block: u32, #[comptime] spec: Spec) -> Place {
    let mut x = block;
    let mut y = 0u32;
    let mut z = 0u32;
    if comptime!(spec.rank > 1) {
        let across = (field.width + 3) / 4;
        y = block / across;
        x = block - y * across;
    }
    if comptime!(spec.rank > 2) {
        let down = (field.height + 3) / 4;
        z = y / down;
        y -= z * down;
    }
    Place {
        first: field.first + 4 * (x + y * field.row_stride + z * field.layer_stride),
        width: min(field.width - 4 * x, 4),
        height: min(field.height - 4 * y, 4),
        depth: min(field.depth - 4 * z, 4),
    }
}

/// [`padding_source`] for each extent and index, in two bits each.
fn padding_table() -> u32 {
    let source = |entry: usize| padding_source(entry / 4 + 1, entry % 4) as u32;
    (0..16).fold(0, |table, entry| table | source(entry) << (2 * entry))
}

#[cube]
fn source(extent: u32, index: u32) -> u32 {
    (comptime!(padding_table()) >> (8 * (extent - 1) + 2 * index)) & 3
}

/// The value that a cell holds, or repeats if it is padding.
#[cube]
pub fn address(field: &Field, place: &Place, cell: u32) -> u32 {
    place.first
        + source(place.width, cell % 4)
        + source(place.height, cell / 4 % 4) * field.row_stride
        + source(place.depth, cell / 16) * field.layer_stride
}

/// Whether a cell is not padding.
#[cube]
pub fn holds(place: &Place, cell: u32) -> bool {
    cell % 4 < place.width && cell / 4 % 4 < place.height && cell / 16 < place.depth
}

/// The vector that each access of a block moves.
#[cube]
fn accesses(field: &Field, block: u32, #[comptime] spec: Spec) -> Array<u32> {
    let place = locate(field, block, spec);
    let (lanes, per_row) = comptime!((spec.lanes as u32, 4 / spec.lanes));
    let mut vectors = Array::<u32>::new(comptime!(spec.cells() / spec.lanes));
    let mut columns = Array::<u32>::new(per_row);
    #[unroll]
    for x in 0..per_row {
        columns[x] = source(place.width, comptime!(x as u32));
    }
    #[unroll]
    for row in 0..comptime!(spec.cells() / 4) {
        let start = address(field, &place, comptime!(4 * row as u32)) / lanes;
        #[unroll]
        for x in 0..per_row {
            vectors[comptime!(row * per_row + x)] = start + columns[x];
        }
    }
    vectors
}

/// Reads a block, padded as on the CPU.
#[cube]
pub fn load<W: Word, N: Size>(
    values: &Array<Vector<W, N>>,
    field: &Field,
    number: u32,
    #[comptime] spec: Spec,
) -> Array<W> {
    let vectors = accesses(field, number, spec);
    let mut block = Array::<W>::new(spec.cells());
    #[unroll]
    for access in 0..comptime!(spec.cells() / spec.lanes) {
        let vector = values[vectors[access] as usize];
        #[unroll]
        for lane in 0..spec.lanes {
            block[comptime!(access * spec.lanes + lane)] = vector[lane];
        }
    }
    block
}

/// Writes the values of a block of integers, or its words as they are if it is `raw`.
///
/// It needs no branch at the edges: padding goes to the value that it repeats, which comes earlier
/// in the block and so, going backwards, is written after it.
#[cube]
pub fn store<W: Word, N: Size>(
    block: &Array<W>,
    scale: u32,
    raw: bool,
    values: &mut Array<Vector<W, N>>,
    field: &Field,
    number: u32,
    #[comptime] spec: Spec,
) {
    let extreme = !raw && is_extreme(scale, spec);
    let ordinary = !raw && !extreme;
    let vectors = accesses(field, number, spec);
    let count = comptime!(spec.cells() / spec.lanes);
    #[unroll]
    for done in 0..count {
        let access = comptime!(count - 1 - done);
        let mut vector = Vector::<W, N>::empty();
        #[unroll]
        for lane in 0..spec.lanes {
            let word = block[comptime!(access * spec.lanes + lane)];
            vector[lane] = select(ordinary, to_float::<W>(word, scale, false, spec), word);
        }
        let target = vectors[access] as usize;
        values[target] = vector;
    }
    if extreme {
        convert_in_place::<W, N>(scale, values, field, number, spec);
    }
}

/// Turns the integers of an extreme block into values, in memory. Such blocks are rare, and a second
/// unrolled path would take registers from all the others.
#[cube]
fn convert_in_place<W: Word, N: Size>(
    scale: u32,
    values: &mut Array<Vector<W, N>>,
    field: &Field,
    number: u32,
    #[comptime] spec: Spec,
) {
    let (place, lanes) = (locate(field, number, spec), comptime!(spec.lanes as u32));
    for access in 0..comptime!(spec.cells() as u32 / lanes) {
        if holds(&place, access * lanes) {
            let target = (address(field, &place, access * lanes) / lanes) as usize;
            let integers = values[target];
            let mut vector = Vector::<W, N>::empty();
            #[unroll]
            for lane in 0..spec.lanes {
                vector[lane] = to_float::<W>(integers[lane], scale, true, spec);
            }
            values[target] = vector;
        }
    }
}

#[cube]
pub fn largest_magnitude<W: Word>(block: &Array<W>, #[comptime] spec: Spec) -> W {
    let mut largest = W::new(0);
    #[unroll]
    for cell in 0..spec.cells() {
        largest = max(largest, magnitude::<W>(block[cell]));
    }
    largest
}
