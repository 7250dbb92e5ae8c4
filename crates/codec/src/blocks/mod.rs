//! Values in memory, seen as blocks of 4^d and handed to the coders a line at a time.

mod read;
mod region;
mod write;

pub use read::Blocks;
pub(crate) use read::{AnyBlocks, Rows};
pub use region::{Region, pad_block, padding_source};
pub use write::BlocksMut;
pub(crate) use write::{AnyBlocksMut, RowsMut};

/// Room for a line of `L` blocks of `B` values, side by side, when memory does not hold them so.
type Tile<W, const B: usize, const L: usize> = Option<crate::cube::Aligned<[[W; L]; B]>>;

#[inline(always)]
fn tile_words<W: bytemuck::Pod, const B: usize, const L: usize>(
    tile: &mut Tile<W, B, L>,
) -> &mut [W] {
    let tile = tile.get_or_insert_with(|| crate::cube::Aligned([[W::zeroed(); L]; B]));
    tile.0.as_flattened_mut()
}

/// The distances between the rows of a tile along the three slower axes.
const fn tile_strides(line: usize) -> [isize; 3] {
    let row = 4 * line as isize;
    [row, 4 * row, 16 * row]
}

/// Where row `row` of a block starts, relative to the block.
#[inline(always)]
fn row_offset(strides: [isize; 3], row: usize) -> isize {
    let (y, z, w) = (row % 4, row / 4 % 4, row / 16);
    y as isize * strides[0] + z as isize * strides[1] + w as isize * strides[2]
}
