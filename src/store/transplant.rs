//! Moving blocks between stores, with their bits, modes and exceptions.

use std::ops::{Deref, Range};

use super::access::stretches;
use super::coding::Coding;
use super::draft::Draft;
use super::segment::Segment;
use super::{ReadBlocks, Settings, Store};
use crate::element::{Element, components};
use crate::error::Result;
use crate::shape::{Geometry, Tile};

impl<T: Element, const D: usize> Store<T, D> {
    /// A store of one box of whole blocks of an array that has these settings. `group` gives that
    /// array's segments with some number, one for each component.
    pub fn cut_out<G: Deref<Target = [Segment<T::Scalar>]>>(
        from: &Settings<T::Scalar, D>,
        tile: &Tile<D>,
        group: impl FnMut(usize) -> Result<G>,
    ) -> Result<Self> {
        let mut store = Self::reserve(Settings {
            geometry: Geometry::new(tile.shape)?,
            ..*from
        })?;
        store.push_unwritten();
        store.transplant([0; D], &from.geometry, tile, group)?;
        Ok(store)
    }

    /// Replaces the blocks from `origin` on with those that hold `tile` in another array.
    pub fn transplant<G: Deref<Target = [Segment<T::Scalar>]>>(
        &mut self,
        origin: [usize; D],
        from: &Geometry<D>,
        tile: &Tile<D>,
        mut group: impl FnMut(usize) -> Result<G>,
    ) -> Result<()> {
        let boxes = [
            (*self.geometry(), Tile::new(origin, tile.shape)),
            (*from, *tile),
        ];
        // A run is a whole number of rows or layers, so the shorter divides the longer.
        let first_runs = boxes
            .iter()
            .flat_map(|(all, tile)| all.block_runs(tile).next());
        let Some(run) = first_runs.map(|run| run.len()).min() else {
            return Ok(());
        };
        let [targets, sources] =
            boxes.map(|(all, tile)| all.block_runs(&tile).flat_map(|long| long.step_by(run)));

        let (mut drafts, mut open) = (Vec::new(), None);
        let mut fetched: Option<(usize, G)> = None;
        for (to, from) in targets.zip(sources) {
            for (number, target) in stretches(D, to..to + run, from) {
                if open != Some(number) {
                    self.close_drafts(open.replace(number), &mut drafts);
                    let segments = self.group(number).iter();
                    drafts.extend(segments.map(|segment| Draft::open(segment, D)));
                }
                for (number, source) in stretches(D, target.slots(), target.blocks.start) {
                    let (_, segments) = match fetched.take_if(|kept| kept.0 == number) {
                        Some(kept) => fetched.insert(kept),
                        None => fetched.insert((number, group(number)?)),
                    };
                    for (draft, segment) in drafts.iter_mut().zip(segments.iter()) {
                        draft.adopt(source.first_slot, segment, source.blocks.clone());
                    }
                }
            }
        }
        self.close_drafts(open, &mut drafts);
        Ok(())
    }

    fn close_drafts(&mut self, number: Option<usize>, drafts: &mut Vec<Draft<T::Scalar>>) {
        let segments = &mut self.segments[number.unwrap_or(0) * components::<T>()..];
        for (draft, segment) in drafts.drain(..).zip(segments) {
            draft.close(segment);
        }
    }

    /// A copy of the segments that hold these blocks. The others are left empty, so only those
    /// blocks may be read or written.
    pub fn excerpt(&self, blocks: impl Iterator<Item = Range<usize>>) -> Self {
        let (settings, empty) = (
            self.settings,
            Segment::empty(Coding::new(self.settings.mode)),
        );
        let mut segments = vec![empty; self.segments.len()];
        for blocks in blocks {
            let blocks = blocks.start..blocks.end.min(settings.geometry.block_count());
            for (number, _) in stretches(D, blocks, 0) {
                let group = number * components::<T>()..(number + 1) * components::<T>();
                if segments[group.start].blocks() == 0 {
                    segments[group.clone()].clone_from_slice(&self.segments[group]);
                }
            }
        }
        Self { settings, segments }
    }
}
