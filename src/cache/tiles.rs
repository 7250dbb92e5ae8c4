//! Reading and writing boxes of elements in step with the cache.

use super::layout::Stretch;
use super::policy::LinesOf;
use super::{Cached, Core};
use crate::element::Element;
use crate::shape::{Tile, copy_overlap};

/// Whole blocks go straight to the store from this many elements on; fewer do not repay a flush.
const FEWEST_DIRECT: usize = 4096;

impl<T: Element, const D: usize> Cached<'_, T, D> {
    /// Decodes a box, with the latest value of each element. This never uses the window.
    pub fn read_tile(&self, tile: &Tile<D>, out: &mut [T]) {
        if let Some(stored) = tile.intersect(&Tile::new([0; D], self.layout.shape)) {
            self.backing().read_tile(&stored, out);
        }
        self.overlay_unstored(tile, out);
    }

    /// Whether [`overlay_unstored`](Self::overlay_unstored) could change anything.
    pub fn may_have_unstored(&self) -> bool {
        self.core.policy.has_been_written() || !self.tail.is_empty()
    }

    /// Copies what has been written or pushed, but not yet encoded, over a decoded box.
    pub fn overlay_unstored(&self, tile: &Tile<D>, out: &mut [T]) {
        let Core { lines, policy } = &*self.core;
        if policy.has_been_written() {
            self.layout.for_each_stretch::<T>(tile, |stretch| {
                if let Some((line, dirty)) = lines.on_heap(stretch.place.line)
                    && dirty & stretch.slots != 0
                {
                    copy_overlap(&stretch.tile, &line[stretch.place.offset..], tile, out);
                }
            });
        }
        if !self.tail.is_empty() {
            let tail = Tile::new(self.layout.shape, [self.tail.len(); D]);
            copy_overlap(&tail, &self.tail, tile, out);
        }
    }

    /// Writes a box. A small one goes through the cache, so that writing an array row by row
    /// encodes each block once and not once for each of its rows.
    pub fn write_tile(&mut self, tile: &Tile<D>, values: &[T]) {
        if tile.is_empty() {
            return;
        }
        if tile.end()[0] > self.layout.shape[0] {
            self.settle_end();
        }
        let geometry = self.backing().geometry();
        let bytes = geometry.blocks_around(tile).len() * size_of::<T>();
        let Core { lines, policy } = &mut *self.core;
        let fits = bytes <= policy.budget.kept_by_writer() * LinesOf::<T, D>::LINE_BYTES;
        if !fits || tile.len() >= FEWEST_DIRECT && lines.source().geometry().is_aligned(tile) {
            return self.flush_lines().write_tile(tile, values);
        }
        self.layout.for_each_stretch::<T>(tile, |stretch| {
            let Stretch { place, slots, .. } = stretch;
            let line = policy.write(lines, place.line, slots);
            copy_overlap(tile, values, &stretch.tile, &mut line[place.offset..]);
        });
    }
}
