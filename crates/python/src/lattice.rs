//! Ascending indices along each coded axis, and their cutting into pieces of whole blocks.
//!
//! An *entry* is a position in an axis's list of indices, and so an index of the NumPy array that
//! is read into or assigned from.

use std::ops::Range;

use crate::error::Result;

/// Entries along each axis.
pub type Piece = Vec<Range<usize>>;

/// From this many consecutive blocks on, the library's lanes are full when it decodes a box.
const FULL_LINE: usize = 16;

#[derive(Clone, Copy)]
pub struct Steps {
    start: usize,
    pub step: usize,
    pub count: usize,
}

impl Steps {
    pub fn new(start: usize, step: usize, count: usize) -> Self {
        let step = if count > 1 { step } else { 1 };
        Self { start, step, count }
    }

    fn at(self, entry: usize) -> usize {
        self.start + entry * self.step
    }
}

/// The indices along one axis. Only merged axes need a list.
pub enum Picks {
    Steps(Steps),
    List(Vec<usize>),
}

impl Picks {
    /// The indices along the axis that merges this one with an inner one.
    pub fn nest(self, inner: Steps, length: usize) -> Self {
        if let Self::Steps(outer) = self
            && (outer.count == 1
                || inner.count == 1
                || inner.count * inner.step == outer.step * length)
        {
            let step = if inner.count == 1 {
                outer.step * length
            } else {
                inner.step
            };
            let start = outer.start * length + inner.start;
            return Self::Steps(Steps::new(start, step, outer.count * inner.count));
        }
        let outer = self.indices(0..self.len()).into_iter();
        let within = |outer| (0..inner.count).map(move |entry| outer * length + inner.at(entry));
        Self::List(outer.flat_map(within).collect())
    }

    fn len(&self) -> usize {
        match self {
            Self::Steps(steps) => steps.count,
            Self::List(list) => list.len(),
        }
    }

    fn indices(&self, entries: Range<usize>) -> Vec<usize> {
        match self {
            Self::Steps(steps) => entries.map(|entry| steps.at(entry)).collect(),
            Self::List(list) => list[entries].to_vec(),
        }
    }

    /// The indices, if they have no gaps.
    fn range(&self, entries: &Range<usize>) -> Option<Range<usize>> {
        match *self {
            Self::Steps(steps) if steps.step == 1 => {
                Some(steps.at(entries.start)..steps.at(entries.end))
            }
            _ => None,
        }
    }

    /// How many blocks are touched, or for a list, at most that.
    fn blocks(&self) -> usize {
        match *self {
            Self::Steps(steps) if steps.step < 4 => {
                steps.at(steps.count - 1) / 4 - steps.start / 4 + 1
            }
            _ => self.len(),
        }
    }

    /// The first entry in one of those blocks.
    fn first_entry(&self, block: usize) -> usize {
        match *self {
            Self::Steps(Steps { start, step, count }) if step < 4 => (4 * block)
                .saturating_sub(start % 4)
                .div_ceil(step)
                .min(count),
            _ => block,
        }
    }
}

/// Every combination of one index along each axis. It is never empty.
pub struct Lattice(pub Vec<Picks>);

impl Lattice {
    pub fn counts(&self) -> Vec<usize> {
        self.0.iter().map(Picks::len).collect()
    }

    pub fn whole(&self) -> Piece {
        self.0.iter().map(|picks| 0..picks.len()).collect()
    }

    /// The shape of the touched blocks, side by side.
    pub fn padded(&self) -> Vec<usize> {
        self.0.iter().map(|picks| 4 * picks.blocks()).collect()
    }

    /// The values in the touched blocks.
    pub fn work(&self) -> usize {
        self.0.iter().map(|picks| 4 * picks.blocks()).product()
    }

    /// Pieces whose blocks hold at most `values`.
    pub fn pieces(&self, values: usize) -> Result<impl Iterator<Item = Piece>> {
        Ok(
            zfarray::file::pieces(&self.padded(), values)?.map(|mut piece| {
                for (range, picks) in piece.iter_mut().zip(&self.0) {
                    *range = picks.first_entry(range.start / 4)..picks.first_entry(range.end / 4);
                }
                piece
            }),
        )
    }

    pub fn indices(&self, piece: &[Range<usize>]) -> Vec<Vec<usize>> {
        let axes = self.0.iter().zip(piece);
        axes.map(|(picks, entries)| picks.indices(entries.clone()))
            .collect()
    }

    /// The box of the array that a piece is, if it has no gaps.
    pub fn region(&self, piece: &[Range<usize>]) -> Option<Vec<Range<usize>>> {
        let axes = self.0.iter().zip(piece);
        axes.map(|(picks, entries)| picks.range(entries)).collect()
    }

    /// Boxes that together are the lattice, unless an axis after the first has gaps.
    pub fn regions(&self) -> Option<Vec<Vec<Range<usize>>>> {
        let (first, rest) = self.0.split_first()?;
        let rest = rest.iter().map(|picks| picks.range(&(0..picks.len())));
        let rest: Vec<_> = rest.collect::<Option<_>>()?;
        let indices = || first.indices(0..first.len());
        let runs = match first.range(&(0..first.len())) {
            Some(range) => vec![range],
            None => (indices().chunk_by(|a, b| a + 1 == *b))
                .map(|run| run[0]..run[0] + run.len())
                .collect(),
        };
        Some(
            runs.into_iter()
                .map(|run| [&[run], &rest[..]].concat())
                .collect(),
        )
    }
}

/// Whether the blocks of a box follow each other for long enough to be decoded where they lie.
pub fn has_long_runs(region: &[Range<usize>], shape: &[usize]) -> bool {
    let blocks = |range: &Range<usize>| range.end.div_ceil(4) - range.start / 4;
    let mut run = 1;
    for (range, length) in region.iter().zip(shape).rev() {
        run *= blocks(range);
        if blocks(range) < length.div_ceil(4) {
            break;
        }
    }
    run >= FULL_LINE || run == region.iter().map(blocks).product::<usize>()
}
