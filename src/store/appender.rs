//! Segments that are filled in order, on their way to a file or a new store.

use std::ops::Range;

use rayon::prelude::*;

use super::access::stretches;
use super::bulk::is_worth_threads;
use super::coded::Coded;
use super::coding::{Coding, Purpose};
use super::draft::Draft;
use super::encode::Source;
use super::layout::Stretch;
use super::segment::{Segment, segment_blocks};
use super::{Segmenting, Settings, Store};
use crate::element::{Element, Float, components};
use crate::error::Result;
use crate::mode::Mode;
use crate::shape::Tile;

/// Encodes an array piece by piece, and keeps only the segments that are not yet full.
pub struct Appender<S> {
    pub segmenting: Segmenting,
    pub mode: Mode,
    pub missing: Option<S>,
    unfinished: Vec<Segment<S>>,
}

impl<S: Float> Appender<S> {
    pub fn new(segmenting: Segmenting, mode: Mode, missing: Option<S>) -> Self {
        Self {
            segmenting,
            mode,
            missing,
            unfinished: Vec::new(),
        }
    }

    /// Encodes the next blocks, which fill `tile`, and returns the segments that this completes.
    /// `decoded` gets the values as they will read back.
    pub fn append(
        &mut self,
        blocks: Range<usize>,
        tile: &Tile<4>,
        values: &[S],
        decoded: Option<&mut [S]>,
    ) -> Vec<Segment<S>> {
        self.append_coded(blocks, tile, None, values, decoded)
    }

    /// The same, taking the bits of a single component from `coded` if it is given.
    pub fn append_coded(
        &mut self,
        blocks: Range<usize>,
        tile: &Tile<4>,
        coded: Option<&Coded>,
        values: &[S],
        decoded: Option<&mut [S]>,
    ) -> Vec<Segment<S>> {
        let (segmenting, coding) = (self.segmenting, Coding::new(self.mode));
        let (rank, components) = (segmenting.rank, segmenting.components);
        let shares: Vec<_> = stretches(rank, blocks.clone(), 0).collect();
        let (Some(&(first, _)), Some(&(last, _))) = (shares.first(), shares.last()) else {
            return Vec::new();
        };
        let mut segments = std::mem::take(&mut self.unfinished);
        segments.resize(shares.len() * components, Segment::empty(coding));
        let coded = coded.map(|coded| (coded, coded.starts(&shares)));
        let encode = |(place, segment): (usize, &mut Segment<S>)| {
            let (number, stretch): &(usize, Stretch) = &shares[place / components];
            let source = Source {
                values: &values[place % components..],
                layout: segmenting.layout(tile),
                missing: self.missing,
                modes: None,
                purpose: Purpose::Load,
                first_block: number * segment_blocks(rank),
                numbering: None,
            };
            segment.grow(rank, stretch.blocks.end, coding);
            let Some((coded, starts)) = &coded else {
                return segment.encode(std::slice::from_ref(stretch), &source);
            };
            let mut draft = Draft::open(segment, rank);
            draft.take_coded(stretch, &source, coded, starts[place]);
            draft.close(segment);
        };
        if is_worth_threads(values.len()) {
            segments.par_iter_mut().enumerate().for_each(encode);
        } else {
            segments.iter_mut().enumerate().for_each(encode);
        }
        if let Some(decoded) = decoded {
            let group = |number: usize| &segments[(number - first) * components..][..components];
            segmenting.decode(&group, blocks, 0, tile, decoded);
        }
        self.keep_unfinished(segments, last)
    }

    /// As `append`, for blocks that are all those of another array. `group` gives its segments with
    /// some number, one for each component.
    pub fn adopt<'a>(
        &mut self,
        blocks: Range<usize>,
        group: impl Fn(usize) -> &'a [Segment<S>],
    ) -> Vec<Segment<S>> {
        let (rank, components) = (self.segmenting.rank, self.segmenting.components);
        if blocks.is_empty() {
            return Vec::new();
        }
        let (last, coding) = (
            self.segmenting.locate(blocks.end - 1).0,
            Coding::new(self.mode),
        );
        let mut segments = std::mem::take(&mut self.unfinished);
        for (place, (_, target)) in stretches(rank, blocks, 0).enumerate() {
            segments.resize((place + 1) * components, Segment::empty(coding));
            for (component, segment) in segments[place * components..].iter_mut().enumerate() {
                let mut draft = Draft::open(segment, rank);
                draft.resize(target.blocks.end, coding);
                for (number, source) in stretches(rank, target.slots(), target.blocks.start) {
                    draft.adopt(source.first_slot, &group(number)[component], source.blocks);
                }
                draft.close(segment);
            }
        }
        self.keep_unfinished(segments, last)
    }

    /// Holds back the segments with the `last` number, unless they are full.
    fn keep_unfinished(&mut self, mut segments: Vec<Segment<S>>, last: usize) -> Vec<Segment<S>> {
        let tail = segments.len() - self.segmenting.components;
        if segments[tail].blocks() < self.segmenting.blocks_in(last) {
            self.unfinished = segments.split_off(tail);
        }
        segments
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    /// An empty list with room for the segments that `settings` call for, if memory can hold them.
    pub fn room_for_segments(settings: Settings<T::Scalar, D>) -> Result<Vec<Segment<T::Scalar>>> {
        Self::reserve(settings).map(|store| store.segments)
    }

    /// A store of all the segments that `settings` call for.
    pub fn from_segments(
        settings: Settings<T::Scalar, D>,
        mut segments: Vec<Segment<T::Scalar>>,
    ) -> Self {
        assert_eq!(segments.len(), settings.segment_count() * components::<T>());
        segments.shrink_to_fit();
        Self { settings, segments }
    }
}
