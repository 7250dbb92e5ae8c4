//! Blocks that are coded somewhere else, such as on a GPU.
//!
//! Only plain blocks travel. Those with an exception are mended here, by the code that mends any
//! other, so the result cannot differ from the CPU's.

use std::ops::Range;

use rayon::prelude::*;

use super::access::stretches;
use super::coding::{Coder, Coding, Purpose};
use super::draft::Draft;
use super::encode::{Batch, Source};
use super::layout::{Layout, Stretch};
use super::segment::Segment;
use super::{Settings, Store};
use crate::element::Float;
use crate::error::{Error, Result};
use crate::mode::Mode;
use crate::shape::{Tile, block_len};

/// The coders that can run elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCoder {
    /// zfp's, with blocks of one length.
    FixedRate {
        /// That length.
        bits: u32,
    },
    /// The grid coder, rounding to nearest.
    Grid {
        /// That of the step.
        exponent: i16,
    },
}

impl BlockCoder {
    /// The coder of the blocks that are loaded in this mode.
    ///
    /// # Errors
    /// If the mode is not valid, or is neither a rate nor an accuracy.
    pub fn of<S: Float>(mode: Mode, rank: usize) -> Result<Self> {
        let coding = Coding::new(mode.check::<S>(rank)?);
        match coding.coder(rank) {
            Coder::FixedRate { bits } => Ok(Self::FixedRate { bits }),
            Coder::Grid => Ok(Self::Grid {
                exponent: coding.exponent(),
            }),
            _ => Err(Error::invalid(format!(
                "the GPU codes a fixed rate or an accuracy, not {mode}"
            ))),
        }
    }

    pub(super) fn coder(self) -> Coder {
        match self {
            Self::FixedRate { bits } => Coder::FixedRate { bits },
            Self::Grid { .. } => Coder::Grid,
        }
    }
}

/// The blocks of a piece, as their coder wrote them.
#[derive(Clone, Debug)]
pub struct Coded {
    /// What wrote them.
    pub coder: BlockCoder,
    /// The blocks, back to back.
    pub bytes: Vec<u8>,
    /// The bits in each block, unless the rate is fixed.
    pub lengths: Vec<u16>,
    /// The blocks that the coder refused and wrote as zeros, in rising order.
    pub flawed: Vec<usize>,
}

impl Coded {
    /// The first bit of each of these consecutive stretches.
    pub(super) fn starts(&self, shares: &[(usize, Stretch)]) -> Vec<usize> {
        let mut end = 0;
        let start = |(_, share): &(usize, Stretch)| {
            let start = end;
            end += match self.coder {
                BlockCoder::FixedRate { bits } => share.blocks.len() * bits as usize,
                BlockCoder::Grid { .. } => {
                    let lengths = self.lengths[share.slots()].iter();
                    lengths.map(|&length| usize::from(length)).sum()
                }
            };
            start
        };
        shares.iter().map(start).collect()
    }
}

impl<S: Float> Draft<S> {
    /// As [`encode`](Self::encode) for a load, taking the bits from `first_bit` of `coded` on.
    pub(super) fn take_coded(
        &mut self,
        stretch: &Stretch,
        source: &Source<'_, S>,
        coded: &Coded,
        first_bit: usize,
    ) {
        let (blocks, slots) = (stretch.blocks.clone(), stretch.slots());
        let lengths = &mut self.lengths[blocks.clone()];
        match coded.coder {
            BlockCoder::FixedRate { bits } => lengths.fill(bits),
            BlockCoder::Grid { .. } => (lengths.iter_mut().zip(&coded.lengths[slots.clone()]))
                .for_each(|(own, &length)| *own = length.into()),
        }
        self.take_bits(blocks.clone(), &coded.bytes, first_bit);
        let before = |slot| coded.flawed.partition_point(|&flawed| flawed < slot);
        let flawed = &coded.flawed[before(slots.start)..before(slots.end)];
        let batch = Batch {
            coder: coded.coder.coder(),
            source: *source,
            first_slot: slots.start,
            blocks: &blocks.collect::<Vec<_>>(),
        };
        self.settle(&batch, flawed.iter().map(|at| at - slots.start).collect());
    }
}

/// Builds a store of coded pieces, with the bytes of one that is loaded whole.
pub struct Assembler<S, const D: usize> {
    settings: Settings<S, D>,
    segments: Vec<Segment<S>>,
    /// The segment that the last piece ended in. Closing it early could lay out its exceptions
    /// differently.
    open: Option<Draft<S>>,
}

impl<S: Float, const D: usize> Assembler<S, D> {
    pub fn new(settings: Settings<S, D>) -> Result<Self> {
        Ok(Self {
            settings,
            segments: Store::<S, D>::reserve(settings)?.segments,
            open: None,
        })
    }

    /// Adds the next blocks, which fill `tile`.
    pub fn push(&mut self, blocks: Range<usize>, tile: &Tile<4>, coded: &Coded, values: &[S]) {
        let (settings, layout) = (self.settings, Layout::of_tile(tile, 1).with_rank(D));
        let shares: Vec<_> = stretches(D, blocks, 0).collect();
        let mut drafts = Vec::from_iter(self.open.take().map(Some));
        drafts.resize_with(shares.len(), || None);
        let fill = |(((number, stretch), start), open): ((&(_, Stretch), _), &mut Option<_>)| {
            let (coding, count) = (Coding::new(settings.mode), settings.blocks_in(*number));
            let mut segment = Segment::empty(coding);
            segment.grow(D, count, coding);
            let draft = open.get_or_insert_with(|| Draft::replace(&segment, D));
            let source = settings.source(*number, 0, &layout, values, Purpose::Load);
            draft.take_coded(stretch, &source, coded, start);
            open.take_if(|_| stretch.blocks.end == count)?
                .close(&mut segment);
            Some(segment)
        };
        let tasks = shares
            .par_iter()
            .zip(coded.starts(&shares))
            .zip(&mut drafts);
        let closed: Vec<_> = tasks.with_min_len(16).map(fill).collect();
        self.segments.extend(closed.into_iter().flatten());
        self.open = drafts.pop().flatten();
    }

    pub fn finish(self) -> Store<S, D> {
        Store::from_segments(self.settings, self.segments)
    }
}

/// Puts `cells`, which are some padded blocks of a box, in their places among its `values`.
pub fn scatter<S: Float>(
    tile: &Tile<4>,
    rank: usize,
    blocks: &[usize],
    cells: &[S],
    values: &mut [S],
) {
    let layout = Layout::of_tile(tile, 1).with_rank(rank);
    for (&block, cells) in blocks.iter().zip(cells.chunks(block_len(rank))) {
        layout.slot(block).scatter(cells, values);
    }
}
