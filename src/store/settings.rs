//! What applies to every block of a store.

use super::coding::{Coding, Purpose, mix};
use super::encode::Source;
use super::layout::{Layout, Stretch};
use super::segment::{Segment, segment_blocks};
use crate::element::{Element, Float, scalars};
use crate::error::Result;
use crate::mode::Mode;
use crate::shape::Geometry;

#[derive(Clone, Copy)]
pub struct Settings<S, const D: usize> {
    pub geometry: Geometry<D>,
    /// The mode of new blocks.
    pub mode: Mode,
    /// A fill value, which is kept exactly.
    pub missing: Option<S>,
    pub stochastic: bool,
    /// With `epoch`, the number of updates so far, this keys the rounding of the next one.
    pub seed: u64,
    pub epoch: u64,
}

impl<S: Float, const D: usize> Settings<S, D> {
    pub fn new(shape: [usize; D], mode: Mode) -> Result<Self> {
        Ok(Self {
            geometry: Geometry::new(shape)?,
            mode: mode.check::<S>(D)?,
            missing: None,
            stochastic: true,
            seed: 0,
            epoch: 0,
        })
    }

    fn next_key(&mut self) -> u64 {
        self.epoch = self.epoch.wrapping_add(1);
        mix(self.seed, self.epoch)
    }

    /// The purpose of one update, which may write each block once.
    pub fn next_update(&mut self) -> Purpose {
        Purpose::Update {
            key: self.stochastic.then(|| self.next_key()),
        }
    }

    /// The same settings with a sequence of keys of their own.
    pub fn fork(&mut self) -> Self {
        let seed = self.next_key();
        Self {
            seed,
            epoch: 0,
            ..*self
        }
    }

    pub(super) fn segment_count(&self) -> usize {
        self.geometry.block_count().div_ceil(segment_blocks(D))
    }

    pub(super) fn blocks_in(&self, segment: usize) -> usize {
        (self.geometry.block_count() - segment * segment_blocks(D)).min(segment_blocks(D))
    }

    /// One component of `values`, bound for the segment with this number.
    pub(super) fn source<'a, T: Element<Scalar = S>>(
        &self,
        number: usize,
        component: usize,
        layout: &Layout,
        values: &'a [T],
        purpose: Purpose,
    ) -> Source<'a, S> {
        Source {
            values: &scalars(values)[component..],
            layout: *layout,
            missing: self.missing,
            modes: None,
            purpose: purpose.salted(component as u64),
            first_block: number * segment_blocks(D),
            numbering: None,
        }
    }

    /// Encodes a whole segment from the slots that start at `first_slot`.
    pub(super) fn new_segment<T: Element<Scalar = S>>(
        &self,
        number: usize,
        component: usize,
        first_slot: usize,
        layout: &Layout,
        values: &[T],
    ) -> Segment<S> {
        let (coding, blocks) = (Coding::new(self.mode), 0..self.blocks_in(number));
        let mut segment = Segment::empty(coding);
        segment.grow(D, blocks.end, coding);
        let source = self.source(number, component, layout, values, Purpose::Load);
        segment.encode(&[Stretch { blocks, first_slot }], &source);
        segment
    }
}
