//! What other modes would cost and lose, found one segment at a time without a second store.

use rayon::prelude::*;

use super::access::pad_partial_blocks;
use super::coding::Purpose;
use super::layout::{Layout, Stretch};
use super::segment::{Segment, segment_blocks};
use super::{Settings, Store, StoreMemory};
use crate::element::Real;
use crate::element::{Element, components, scalars, scalars_mut};
use crate::mode::Mode;
use crate::shape::block_len;

/// How far a block's finite values moved.
#[derive(Clone, Copy, Default)]
pub struct BlockError {
    pub largest: f64,
    /// In units of the scale that was asked for, so that it neither overflows nor underflows.
    pub squares: f64,
    pub values: usize,
}

impl BlockError {
    pub fn merge(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            squares: self.squares + other.squares,
            values: self.values + other.values,
        }
    }
}

/// The segments with one number, and their values.
pub struct Trial<'a, T: Element, const D: usize> {
    settings: &'a Settings<T::Scalar, D>,
    number: usize,
    segments: &'a [Segment<T::Scalar>],
    whole: Stretch,
    layout: Layout,
    values: Vec<T>,
}

/// The same blocks in other modes.
pub struct Recoded<T: Element>(Vec<Segment<T::Scalar>>);

impl<T: Element> Recoded<T> {
    pub fn bytes(&self) -> usize {
        let mut memory = StoreMemory::default();
        (self.0.iter()).for_each(|segment| segment.count_memory(&mut memory));
        memory.total()
    }

    pub fn block_bits(&self, block: usize) -> usize {
        self.0.iter().map(|segment| segment.block_bits(block)).sum()
    }
}

impl<'a, T: Element, const D: usize> Trial<'a, T, D> {
    fn new(
        settings: &'a Settings<T::Scalar, D>,
        number: usize,
        segments: &'a [Segment<T::Scalar>],
    ) -> Self {
        let blocks = settings.blocks_in(number);
        let mut trial = Self {
            settings,
            number,
            segments,
            whole: Stretch {
                blocks: 0..blocks,
                first_slot: 0,
            },
            layout: Layout::of_lines(D, blocks, blocks, components::<T>()),
            values: Vec::new(),
        };
        let mut values = trial.decode(segments);
        let first = trial.first_block();
        pad_partial_blocks(
            &settings.geometry,
            first,
            0..blocks,
            &trial.layout,
            &mut values,
        );
        trial.values = values;
        trial
    }

    fn first_block(&self) -> usize {
        self.number * segment_blocks(D)
    }

    fn decode(&self, segments: &[Segment<T::Scalar>]) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.whole.blocks.len() * block_len(D)];
        for (component, segment) in segments.iter().enumerate() {
            segment.decode(
                &self.whole,
                &self.layout,
                &mut scalars_mut(&mut values)[component..],
            );
        }
        values
    }

    /// The present values in no particular order, with those of partial blocks repeated.
    pub fn scalars(&self) -> &[T::Scalar] {
        scalars(&self.values)
    }

    /// Encodes each block in the mode given for its number in the array.
    pub fn recode(&self, mode_of: impl Fn(usize) -> Mode) -> Recoded<T> {
        let blocks = self.whole.blocks.clone();
        let modes: Vec<_> = blocks
            .map(|block| mode_of(self.first_block() + block))
            .collect();
        let mut segments = self.segments.to_vec();
        for (component, segment) in segments.iter_mut().enumerate() {
            let (layout, values) = (&self.layout, &self.values);
            let mut source =
                (self.settings).source(self.number, component, layout, values, Purpose::Keep);
            source.modes = Some(&modes);
            segment.encode(std::slice::from_ref(&self.whole), &source);
        }
        Recoded(segments)
    }

    pub fn errors(&self, recoded: &Recoded<T>, scale: f64) -> Vec<BlockError> {
        let decoded = self.decode(&recoded.0);
        let (old, new) = (scalars(&self.values), scalars(&decoded));
        let measure = |block| {
            let extent = (self.settings.geometry).block_extent(self.first_block() + block);
            let mut error = BlockError::default();
            (self.layout.slot(block).clipped(&extent)).for_each_cell(|_, offset| {
                for at in offset..offset + components::<T>() {
                    if old[at].widen().is_finite() && Some(old[at]) != self.settings.missing {
                        let distance = (new[at].widen() - old[at].widen()).abs();
                        error.largest = error.largest.max(distance);
                        error.squares += (distance / scale).powi(2);
                        error.values += 1;
                    }
                }
            });
            error
        };
        self.whole.blocks.clone().map(measure).collect()
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    /// A trial of each segment number, in order.
    pub fn trials(&self) -> impl IndexedParallelIterator<Item = Trial<'_, T, D>> {
        let groups = self.segments.par_chunks(components::<T>()).enumerate();
        groups.map(|(number, segments)| Trial::new(&self.settings, number, segments))
    }

    /// Makes a recoding final, and returns how far the values moved.
    pub fn commit(&mut self, mode_of: impl Fn(usize) -> Mode + Sync, scale: f64) -> BlockError {
        let total = |errors: Vec<_>| {
            errors
                .into_iter()
                .fold(BlockError::default(), BlockError::merge)
        };
        let groups = self.segments.par_chunks_mut(components::<T>()).enumerate();
        let errors = groups.map(|(number, segments)| {
            let trial = Trial::<T, D>::new(&self.settings, number, segments);
            let mut recoded = trial.recode(&mode_of);
            let error = total(trial.errors(&recoded, scale));
            segments.swap_with_slice(&mut recoded.0);
            error
        });
        total(errors.collect())
    }
}
