//! How an array is cut into boxes of whole blocks, one for each rank.

use std::array::from_fn;
use std::ops::Range;

use zfarray::{Error, Result};

/// The shape of a distributed array, and the number of ranks along each axis.
///
/// A plain shape converts to a layout whose grid is left to the library. Ranks fill the grid in
/// row-major order, and share each axis's blocks as evenly as they can. If an axis has fewer blocks
/// than ranks, some ranks hold nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<const D: usize> {
    shape: [usize; D],
    grid: [usize; D],
}

impl<const D: usize> From<[usize; D]> for Layout<D> {
    fn from(shape: [usize; D]) -> Self {
        Self::new(shape, [0; D])
    }
}

/// A box of the array, and the other rank that it concerns.
pub(crate) type Share<const D: usize> = (usize, [Range<usize>; D]);

impl<const D: usize> Layout<D> {
    /// A layout with `grid` ranks along each axis. Where it has a zero, the library picks the number
    /// that makes the largest part with its halo smallest.
    pub fn new(shape: [usize; D], grid: [usize; D]) -> Self {
        Self { shape, grid }
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The number of ranks along each axis.
    pub fn grid(&self) -> [usize; D] {
        self.grid
    }

    /// The same layout with its zeros filled in.
    pub(crate) fn fit(self, ranks: usize) -> Result<Self> {
        // This refuses shapes that no array can have.
        let _ = zfarray::file::pieces(&self.shape, usize::MAX)?;
        let divisors: Vec<_> = (1..=ranks).filter(|&n| ranks.is_multiple_of(n)).collect();
        let choices = self.grid.map(|count| match count {
            // Of equal grids, the first wins: it cuts early axes, which keeps rows long.
            0 => divisors.iter().rev().copied().collect(),
            given => vec![given],
        });
        let uses_all = |grid: &[usize; D]| {
            grid.iter().try_fold(1, |all: usize, &n| all.checked_mul(n)) == Some(ranks)
        };
        let blocks_with_halo = |grid: &[usize; D]| {
            let along = |axis: usize| {
                let blocks = self.shape[axis].div_ceil(4);
                (blocks.div_ceil(grid[axis]) + (grid[axis] - 1).min(2)) as u128
            };
            (0..D).map(along).product::<u128>()
        };
        let best = combinations(&choices)
            .filter(uses_all)
            .min_by_key(blocks_with_halo);
        let unfit = || Error::invalid(format!("grid {:?} does not fit {ranks} ranks", self.grid));
        Ok(Self::new(self.shape, best.ok_or_else(unfit)?))
    }

    fn position(&self, mut rank: usize) -> [usize; D] {
        let mut position = [0; D];
        for axis in (0..D).rev() {
            (position[axis], rank) = (rank % self.grid[axis], rank / self.grid[axis]);
        }
        position
    }

    /// The cells that the ranks at one position of an axis hold.
    fn range(&self, axis: usize, position: usize) -> Range<usize> {
        let (length, count) = (self.shape[axis], self.grid[axis] as u128);
        let start = |position: usize| {
            let block = position as u128 * length.div_ceil(4) as u128 / count;
            (4 * block as usize).min(length)
        };
        start(position)..start(position + 1)
    }

    pub(crate) fn region(&self, rank: usize) -> [Range<usize>; D] {
        let position = self.position(rank);
        from_fn(|axis| self.range(axis, position[axis]))
    }

    /// The boxes that are made of one of `ranges(axis, position)` along each axis, with the ranks at
    /// those positions.
    fn shares(&self, ranges: impl Fn(usize, usize) -> Vec<Range<usize>>) -> Vec<Share<D>> {
        let along: [Vec<_>; D] = from_fn(|axis| {
            let at = |position| (ranges(axis, position).into_iter()).map(move |r| (position, r));
            let all = (0..self.grid[axis]).flat_map(at);
            all.filter(|(_, range)| !range.is_empty()).collect()
        });
        let share = |choice: [(usize, Range<usize>); D]| {
            let rank = (0..D).fold(0, |rank, axis| rank * self.grid[axis] + choice[axis].0);
            (rank, choice.map(|(_, range)| range))
        };
        combinations(&along).map(share).collect()
    }

    /// Who holds which part of `region`.
    pub(crate) fn owners(&self, region: &[Range<usize>; D]) -> Vec<Share<D>> {
        self.shares(|axis, position| vec![overlap(&self.range(axis, position), &region[axis])])
    }

    /// What a rank receives and what it sends in a halo exchange. Two ranks list the boxes that pass
    /// between them in the same order.
    pub(crate) fn halo(
        &self,
        rank: usize,
        radii: [usize; D],
        periodic: [bool; D],
    ) -> [Vec<Share<D>>; 2] {
        let own = self.position(rank);
        let passing = |axis: usize, reader: usize, owner: usize| {
            let (held, length) = (self.range(axis, owner), self.shape[axis]);
            let read = reach(
                self.range(axis, reader),
                radii[axis],
                periodic[axis],
                length,
            );
            read.iter().map(|read| overlap(read, &held)).collect()
        };
        let mut both = [
            self.shares(|axis, other| passing(axis, own[axis], other)),
            self.shares(|axis, other| passing(axis, other, own[axis])),
        ];
        for shares in &mut both {
            shares.retain(|share| share.0 != rank);
        }
        both
    }
}

/// The whole blocks within `radius` of `own` on an axis of this length, as disjoint rising ranges.
fn reach(own: Range<usize>, radius: usize, periodic: bool, length: usize) -> Vec<Range<usize>> {
    if own.is_empty() {
        return Vec::new();
    }
    let radius = radius.min(length);
    let around = own.start.saturating_sub(radius)..length.min(own.end + radius);
    let past_end = 0..(own.end + radius).saturating_sub(length);
    let before_start = length - radius.saturating_sub(own.start)..length;
    let mut ranges = match periodic {
        true => vec![past_end, around, before_start],
        false => vec![around],
    };
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        let (start, end) = (range.start & !3, range.end.next_multiple_of(4).min(length));
        match merged.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => merged.push(start..end),
        }
    }
    merged
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Every way to take one item of each list, in row-major order.
fn combinations<T: Clone, const D: usize>(lists: &[Vec<T>; D]) -> impl Iterator<Item = [T; D]> {
    (0..lists.iter().map(Vec::len).product()).map(|number: usize| {
        from_fn(|axis| {
            let later: usize = lists[axis + 1..].iter().map(Vec::len).product();
            lists[axis][number / later % lists[axis].len()].clone()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid<const D: usize>(layout: impl Into<Layout<D>>, ranks: usize) -> Result<[usize; D]> {
        layout.into().fit(ranks).map(|layout| layout.grid)
    }

    #[test]
    fn grids_suit_the_shape() {
        assert_eq!(grid([256; 3], 2).unwrap(), [2, 1, 1]);
        assert_eq!(grid([256; 3], 64).unwrap(), [4, 4, 4]);
        assert_eq!(grid([3, 1000], 4).unwrap(), [1, 4]);
        assert_eq!(grid(Layout::new([64; 3], [1, 0, 3]), 6).unwrap(), [1, 2, 3]);
        assert!(grid(Layout::new([64, 64], [3, 0]), 4).is_err());
        assert!(grid([usize::MAX, 2], 4).is_err());
    }

    #[test]
    fn what_one_rank_sends_the_other_expects() {
        for (ranks, radius) in (1..=12).flat_map(|ranks| [0, 1, 5, 40].map(|r| (ranks, r))) {
            let layout = Layout::from([13, 30]).fit(ranks).unwrap();
            let between = |rank, side: usize, other| {
                let shares = layout.halo(rank, [radius; 2], [true, ranks % 2 == 0])[side].clone();
                let shares = shares.into_iter().filter(|share| share.0 == other);
                shares.map(|share| share.1).collect::<Vec<_>>()
            };
            for (a, b) in (0..ranks).flat_map(|a| (0..ranks).map(move |b| (a, b))) {
                assert_eq!(between(a, 0, b), between(b, 1, a));
            }
            let cells = |rank| {
                layout
                    .region(rank)
                    .map(|r| r.len())
                    .iter()
                    .product::<usize>()
            };
            assert_eq!((0..ranks).map(cells).sum::<usize>(), 13 * 30);
        }
    }
}
