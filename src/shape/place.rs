//! Where an array lies within a larger one.

use std::array::from_fn;

use super::{Geometry, Tile};
use crate::error::{Error, Result};

/// Where a [`Part`](crate::distributed::Part) lies in the whole array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<const D: usize> {
    /// The shape of the whole array.
    pub whole: [usize; D],
    /// The index there of the part's first element.
    pub origin: [usize; D],
}

impl<const D: usize> Place<D> {
    /// The whole array's geometry, if a part of this shape is whole blocks of it.
    pub(crate) fn check(&self, shape: [usize; D]) -> Result<Geometry<D>> {
        let whole = Geometry::new(self.whole)?;
        whole.check_blocks_at(self.origin, shape).map(|_| whole)
    }

    /// The part's share of a box of the whole, in the part's own indices. It may be empty.
    pub(crate) fn clip(&self, shape: [usize; D], tile: &Tile<D>) -> Tile<D> {
        let inside = |index: [usize; D]| {
            from_fn(|axis| (index[axis].saturating_sub(self.origin[axis])).min(shape[axis]))
        };
        Tile::between(inside(tile.origin), inside(tile.end()))
    }

    /// The index in the whole array of one of the part's.
    #[inline(always)]
    pub(crate) fn index(&self, local: [usize; D]) -> [usize; D] {
        from_fn(|axis| self.origin[axis] + local[axis])
    }

    /// The same for a box.
    pub(crate) fn tile(&self, local: &Tile<D>) -> Tile<D> {
        Tile {
            origin: self.index(local.origin),
            ..*local
        }
    }
}

impl<const D: usize> Geometry<D> {
    /// The place of an array that is not part of another.
    pub fn alone(&self) -> Place<D> {
        Place {
            whole: self.shape,
            origin: [0; D],
        }
    }

    /// The box of this shape from `origin`, if it lies in the array and consists of whole blocks.
    pub fn check_blocks_at(&self, origin: [usize; D], shape: [usize; D]) -> Result<Tile<D>> {
        let region = from_fn(|axis| origin[axis]..origin[axis].saturating_add(shape[axis]));
        self.check_blocks(&region)
    }

    /// The same for a region.
    pub fn check_blocks(&self, region: &[std::ops::Range<usize>; D]) -> Result<Tile<D>> {
        let tile = self.check_region(region)?;
        if tile.is_empty() || self.is_aligned(&tile) {
            return Ok(tile);
        }
        Err(Error::invalid(format!(
            "region {region:?} is not whole blocks of shape {:?}: each range must start at a \
             multiple of 4, and end at one or at the end of its axis",
            self.shape
        )))
    }
}
