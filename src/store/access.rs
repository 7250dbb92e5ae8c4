//! Reading and writing by lines and tiles, for a whole store and for shared handles alike.
//!
//! A *line* is `width` slots side by side, `[4, .., 4, 4 * width]` elements. Slot `s` holds block
//! `first + s`, and slots beyond `width` continue in the buffer's next line.

use std::ops::Range;

use bitvec::slice::BitSlice;

use super::coding::Purpose;
use super::layout::{Layout, MAX_BLOCK_LEN, Stretch};
use super::numbering::Numbering;
use super::segment::{Segment, segment_blocks};
use super::{Settings, SharedStore, scattered};
use crate::element::{Element, components, scalars_mut};
use crate::mode::Mode;
use crate::shape::{Geometry, Tile, block_len, copy_overlap};

/// The cells that are decoded at once on the way to or from a box that is not block-aligned.
pub const PIECE_LEN: usize = 8192;

/// One block alone takes about as long to decode as this many in bulk.
pub const BULK_ADVANTAGE: usize = 6;

/// Cuts consecutive blocks, the first of which is in `first_slot`, at the ends of segments.
/// Yields each segment's number and its share.
#[inline]
pub fn stretches(
    rank: usize,
    blocks: Range<usize>,
    first_slot: usize,
) -> impl Iterator<Item = (usize, Stretch)> {
    let size = segment_blocks(rank);
    let mut next = blocks.start;
    std::iter::from_fn(move || {
        let (number, start) = (next / size, next % size);
        let count = (size - start).min(blocks.end.saturating_sub(next));
        let stretch = Stretch {
            blocks: start..start + count,
            first_slot: first_slot + (next - blocks.start),
        };
        next += count;
        (count > 0).then_some((number, stretch))
    })
}

/// The same for a box of whole blocks.
pub fn tile_stretches<const D: usize>(
    geometry: &Geometry<D>,
    tile: &Tile<D>,
) -> impl Iterator<Item = (usize, Stretch)> + use<D> {
    (geometry.block_runs(tile).enumerate())
        .flat_map(|(run, blocks)| stretches(D, blocks.clone(), run * blocks.len()))
}

pub trait ReadBlocks<T: Element, const D: usize>: Sync {
    fn settings(&self) -> &Settings<T::Scalar, D>;

    /// Lends the segments with this number, one for each component.
    fn with_segments(&self, number: usize, read: impl FnMut(&[Segment<T::Scalar>]));

    #[inline(always)]
    fn geometry(&self) -> &Geometry<D> {
        &self.settings().geometry
    }

    /// The mode that was last given to the whole array.
    fn mode(&self) -> Mode {
        self.settings().mode
    }

    /// Decodes some slots of one or more lines. Padding cells get arbitrary values.
    ///
    /// It neither allocates nor waits for its own thread, so a signal handler may call it.
    #[inline]
    fn decode_lines(&self, first: usize, slots: Range<usize>, width: usize, out: &mut [T]) {
        let layout = Layout::of_lines(D, width, slots.end, components::<T>());
        for (number, stretch) in stretches(D, first + slots.start..first + slots.end, slots.start) {
            self.decode_stretch(number, &stretch, &layout, out);
        }
    }

    /// Decodes one block into `4^D` elements, as `decode_lines` does.
    #[inline]
    fn decode_block(&self, block: usize, out: &mut [T]) {
        self.decode_lines(block, 0..1, 1, out);
    }

    #[inline]
    fn decode_stretch(&self, number: usize, stretch: &Stretch, layout: &Layout, out: &mut [T]) {
        let out = scalars_mut(out);
        self.with_segments(number, |segments| {
            for (component, segment) in segments.iter().enumerate() {
                segment.decode(stretch, layout, &mut out[component..]);
            }
        });
    }

    /// Decodes a box of whole blocks.
    fn decode_tile(&self, tile: &Tile<D>, out: &mut [T]) {
        let layout = Layout::of_tile(tile, components::<T>());
        if scattered::decode(self, tile, &layout, out) {
            return;
        }
        for (number, stretch) in tile_stretches(self.geometry(), tile) {
            self.decode_stretch(number, &stretch, &layout, out);
        }
    }

    /// Decodes at least those blocks of a box of whole blocks that `hole` does not cover.
    fn decode_around(&self, tile: &Tile<D>, hole: &Tile<D>, out: &mut [T]) {
        let covered = self.geometry().blocks_within(hole);
        let width = tile.intersect(&covered).map_or(0, |part| part.shape[D - 1]);
        if width < tile.shape[D - 1] && width < 4 * 2 * BULK_ADVANTAGE {
            return self.decode_tile(tile, out);
        }
        for rim in tile.without(&covered) {
            self.decode_tile(&rim, &mut out[tile.offset(rim.origin)..]);
        }
    }

    /// Reads any box, decoding each block once.
    fn read_tile(&self, tile: &Tile<D>, out: &mut [T]) {
        let blocks = self.geometry().blocks_around(tile);
        if blocks.shape == tile.shape {
            return self.decode_tile(tile, out);
        }
        let mut scratch = Vec::new();
        for piece in blocks.pieces(PIECE_LEN) {
            scratch.resize(piece.len(), T::zeroed());
            self.decode_tile(&piece, &mut scratch);
            copy_overlap(&piece, &scratch, tile, out);
        }
    }
}

pub trait WriteBlocks<T: Element, const D: usize>: ReadBlocks<T, D> {
    fn settings_mut(&mut self) -> &mut Settings<T::Scalar, D>;

    fn with_segments_mut(&mut self, number: usize, write: impl FnMut(&mut [Segment<T::Scalar>]));

    /// How blocks are numbered for rounding, if the store is a part of a larger array.
    fn numbering(&self) -> Option<Numbering> {
        None
    }

    /// A handle on the blocks of `tile` that can be forked for other threads.
    fn share(&mut self, tile: &Tile<D>) -> SharedStore<'_, T, D>;

    /// Encodes the dirty slots of one or more lines. Partial blocks are padded in `line`, which
    /// otherwise keeps its values.
    fn write_back(&mut self, first: usize, width: usize, line: &mut [T], dirty: &BitSlice) {
        let layout = Layout::of_lines(D, width, dirty.len(), components::<T>());
        let purpose = self.settings_mut().next_update();
        if self.geometry().shape().iter().any(|length| length % 4 != 0) {
            for slots in runs_of_ones(dirty) {
                pad_partial_blocks(self.geometry(), first, slots, &layout, line);
            }
        }
        self.encode_slots(first, &layout, line, dirty, purpose);
    }

    /// Encodes some blocks of a box of consecutive whole blocks.
    fn encode_touched(
        &mut self,
        tile: &Tile<D>,
        values: &[T],
        touched: &BitSlice,
        purpose: Purpose,
    ) {
        let layout = Layout::of_tile(tile, components::<T>());
        let first = self.geometry().block_of(tile.origin);
        self.encode_slots(first, &layout, values, touched, purpose);
    }

    /// Encodes the chosen slots, rewriting each segment once.
    fn encode_slots(
        &mut self,
        first: usize,
        layout: &Layout,
        values: &[T],
        chosen: &BitSlice,
        purpose: Purpose,
    ) {
        for (number, share) in stretches(D, first..first + chosen.len(), 0) {
            let chosen = &chosen[share.slots()];
            if chosen.all() {
                self.encode_stretches(number, &[share], layout, values, purpose);
            } else if chosen.any() {
                let runs = runs_of_ones(chosen).map(|run| Stretch {
                    blocks: share.blocks.start + run.start..share.blocks.start + run.end,
                    first_slot: share.first_slot + run.start,
                });
                self.encode_stretches(number, &runs.collect::<Vec<_>>(), layout, values, purpose);
            }
        }
    }

    fn encode_stretches(
        &mut self,
        number: usize,
        stretches: &[Stretch],
        layout: &Layout,
        values: &[T],
        purpose: Purpose,
    ) {
        let (settings, numbering) = (*self.settings(), self.numbering());
        self.with_segments_mut(number, |segments| {
            for (component, segment) in segments.iter_mut().enumerate() {
                let mut source = settings.source(number, component, layout, values, purpose);
                source.numbering = numbering.as_ref();
                segment.encode(stretches, &source);
            }
        });
    }

    /// Encodes a box of whole blocks.
    fn encode_tile(&mut self, tile: &Tile<D>, values: &[T], purpose: Purpose) {
        let layout = Layout::of_tile(tile, components::<T>());
        if scattered::encode(self, tile, &layout, values, purpose) {
            return;
        }
        // Repacking a segment costs more than coding a few blocks, so each is rewritten once.
        let (mut stretches, mut held) = (tile_stretches(self.geometry(), tile).peekable(), vec![]);
        while let Some((number, stretch)) = stretches.next() {
            if stretches.peek().is_some_and(|next| next.0 == number) {
                held.push(stretch);
            } else if held.is_empty() {
                self.encode_stretches(number, &[stretch], &layout, values, purpose);
            } else {
                held.push(stretch);
                self.encode_stretches(number, &held, &layout, values, purpose);
                held.clear();
            }
        }
    }

    /// Writes any box. Blocks that it covers in part are decoded first.
    fn write_tile(&mut self, tile: &Tile<D>, values: &[T]) {
        let purpose = self.settings_mut().next_update();
        let geometry = *self.geometry();
        // Going through scratch also keeps the caller's memory, which may belong to a window and
        // fault, from being read while a lock is held.
        let mut scratch = Vec::new();
        for piece in geometry.blocks_around(tile).pieces(PIECE_LEN) {
            scratch.resize(piece.len(), T::zeroed());
            self.decode_around(&piece, tile, &mut scratch);
            copy_overlap(tile, values, &piece, &mut scratch);
            self.encode_tile(&piece, &scratch, purpose);
        }
    }
}

fn runs_of_ones(bits: &BitSlice) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bits[end..].first_one()?;
        end = start + bits[start..].leading_ones();
        Some(start..end)
    })
}

/// Gives the blocks that the array's edge cuts off the padding that a bulk load would.
pub(super) fn pad_partial_blocks<T: Element, const D: usize>(
    geometry: &Geometry<D>,
    first: usize,
    slots: Range<usize>,
    layout: &Layout,
    line: &mut [T],
) {
    let row_blocks = geometry.block_shape()[D - 1];
    let mut slot = slots.start;
    while slot < slots.end {
        let extent = geometry.block_extent(first + slot);
        if extent == [4; D] {
            // Only the last block of this row can be partial.
            slot += (row_blocks - 1 - (first + slot) % row_blocks).max(1);
            continue;
        }
        let whole = layout.slot(slot);
        let mut cells = [num_traits::Zero::zero(); MAX_BLOCK_LEN];
        let cells = &mut cells[..block_len(D)];
        for component in 0..components::<T>() {
            let values = &mut scalars_mut(line)[component..];
            whole.clipped(&extent).gather(values, cells);
            whole.scatter(cells, values);
        }
        slot += 1;
    }
}
