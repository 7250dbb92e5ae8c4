//! Coding a box that is only a few blocks wide, such as a column.
//!
//! Its runs of consecutive blocks would each leave most lanes idle. So all blocks are coded in one
//! call, through a buffer, where they are plain enough for that. Otherwise these calls return
//! false, and the box still has to be coded.

use super::access::tile_stretches;
use super::coding::{Coding, Purpose};
use super::layout::Layout;
use super::listed::ListBuffers;
use super::precoded::Precoded;
use super::segment::segment_blocks;
use super::{ReadBlocks, WriteBlocks};
use crate::element::{Element, components, scalars_mut};
use crate::shape::{Geometry, Tile, block_len};

/// Longer runs fill enough lanes by themselves.
const LONGEST_RUN: usize = 8;

/// This bounds the buffer. Writes and kernels come in smaller pieces anyway.
const MOST_CELLS: usize = 1 << 18;

/// The number of blocks in a box of whole blocks, if coding them together pays.
fn scattered_blocks<T: Element, const D: usize>(
    geometry: &Geometry<D>,
    tile: &Tile<D>,
) -> Option<usize> {
    if D == 1 || tile.is_empty() || components::<T>() > 1 {
        return None;
    }
    let blocks: usize = tile.shape.iter().map(|length| length.div_ceil(4)).product();
    let run = geometry.block_runs(tile).next()?.len();
    (run <= LONGEST_RUN && (4 * run..=MOST_CELLS / block_len(D)).contains(&blocks))
        .then_some(blocks)
}

/// Decodes a box of blocks that have the array's coder and no exceptions.
pub fn decode<T: Element, const D: usize>(
    store: &(impl ReadBlocks<T, D> + ?Sized),
    tile: &Tile<D>,
    layout: &Layout,
    out: &mut [T],
) -> bool {
    let Some(blocks) = scattered_blocks::<T, D>(store.geometry(), tile) else {
        return false;
    };
    let (coder, mut buffers) = (Coding::new(store.mode()).coder(D), ListBuffers::default());
    for (number, stretch) in tile_stretches(store.geometry(), tile) {
        let mut is_plain = true;
        store.with_segments(number, |segments| {
            is_plain = buffers.add_plain(&segments[0], stretch.blocks.clone(), D, coder);
        });
        if !is_plain {
            return false;
        }
    }
    buffers.decode(D, coder, layout.blocks_mut(scalars_mut(out), 0..blocks));
    true
}

/// Encodes a box at the array's fixed rate.
pub fn encode<T: Element, const D: usize>(
    store: &mut (impl WriteBlocks<T, D> + ?Sized),
    tile: &Tile<D>,
    layout: &Layout,
    values: &[T],
    purpose: Purpose,
) -> bool {
    let (Some(blocks), Some(bits)) = (
        scattered_blocks::<T, D>(store.geometry(), tile),
        Coding::new(store.mode()).coder(D).fixed_bits(),
    ) else {
        return false;
    };
    let source = store.settings().source(0, 0, layout, values, purpose);
    // The first segment usually tells whether encoding here would be wasted.
    let (first, mut stride) = (store.geometry().block_of(tile.origin), None);
    store.with_segments(first / segment_blocks(D), |segments| {
        stride = segments[0].stride_in_place(&source);
    });
    if stride != Some(bits) {
        return false;
    }
    let coded = Precoded::new(source, blocks, bits);
    for (number, stretch) in tile_stretches(store.geometry(), tile) {
        let mut is_written = false;
        store.with_segments_mut(number, |segments| {
            is_written = coded.place(&mut segments[0], &stretch)
        });
        if !is_written {
            store.encode_stretches(number, &[stretch], layout, values, purpose);
        }
    }
    true
}
