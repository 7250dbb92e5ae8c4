//! The modes and sizes of single blocks.

use super::access::tile_stretches;
use super::coding::Purpose;
use super::layout::{Layout, Stretch};
use super::segment::segment_blocks;
use super::{ReadBlocks, SharedStore, Store, WriteBlocks};
use crate::element::{Element, components};
use crate::mode::Mode;
use crate::shape::Tile;

impl<T: Element, const D: usize> Store<T, D> {
    pub fn block_mode(&self, block: usize) -> Mode {
        let segment = self.segment(block / segment_blocks(D), 0);
        segment.codings.get(block % segment_blocks(D)).mode
    }

    /// The length of a block's bits, over all components.
    pub fn block_bits(&self, block: usize) -> usize {
        let (number, block) = (block / segment_blocks(D), block % segment_blocks(D));
        (0..components::<T>())
            .map(|component| self.segment(number, component).block_bits(block))
            .sum()
    }
}

impl<T: Element, const D: usize> SharedStore<'_, T, D> {
    /// The mode of each block in a box of whole blocks.
    pub fn tile_modes(&self, tile: &Tile<D>) -> Vec<Mode> {
        let mut modes = Vec::new();
        for (number, stretch) in tile_stretches(self.geometry(), tile) {
            self.with_segments(number, |segments| {
                let blocks = stretch.blocks.clone();
                modes.extend(blocks.map(|block| segments[0].codings.get(block).mode));
            });
        }
        modes
    }

    /// Encodes a box of whole blocks in new modes, which must be valid. If the purpose is to keep
    /// the values, blocks that stay in their mode keep their bits.
    pub fn retune_tile(&mut self, tile: &Tile<D>, values: &[T], modes: &[Mode], purpose: Purpose) {
        let (settings, layout) = (*self.settings(), Layout::of_tile(tile, components::<T>()));
        let numbering = self.numbering();
        for (number, share) in tile_stretches(&settings.geometry, tile) {
            self.with_segments_mut(number, |segments| {
                let mut runs: Vec<Stretch> = Vec::new();
                for (block, slot) in share.blocks.clone().zip(share.slots()) {
                    if purpose == Purpose::Keep
                        && segments[0].codings.get(block).mode == modes[slot]
                    {
                        continue;
                    }
                    match runs.last_mut() {
                        Some(run) if run.blocks.end == block => run.blocks.end += 1,
                        _ => runs.push(Stretch {
                            blocks: block..block + 1,
                            first_slot: slot,
                        }),
                    }
                }
                if runs.is_empty() {
                    return;
                }
                for (component, segment) in segments.iter_mut().enumerate() {
                    let mut source = settings.source(number, component, &layout, values, purpose);
                    (source.modes, source.numbering) = (Some(modes), numbering.as_ref());
                    segment.encode(&runs, &source);
                }
            });
        }
    }
}
