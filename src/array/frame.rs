//! Where a view lies among the elements of its cache.

use std::array::from_fn;
use std::ops::Range;

use super::{ArrayIndex, Region};
use crate::error::{Error, Result};
use crate::shape::{Geometry, Tile};

/// A box of rank `R` in a space of rank `D`, one element thick along the other axes.
#[derive(Clone, Copy)]
pub(super) struct Frame<const D: usize, const R: usize> {
    pub origin: [usize; D],
    pub shape: [usize; R],
    /// The axis of the space that each axis of the box runs along, in rising order.
    pub axes: [usize; R],
}

impl<const D: usize> Frame<D, D> {
    #[inline(always)]
    pub fn whole(shape: [usize; D]) -> Self {
        Self {
            origin: [0; D],
            shape,
            axes: from_fn(|axis| axis),
        }
    }
}

impl<const D: usize, const R: usize> Frame<D, R> {
    /// The index in the space, if `index` lies in the box.
    #[inline(always)]
    pub fn locate(&self, index: impl ArrayIndex<R>) -> Option<[usize; D]> {
        let index = index.position(self.shape);
        if !(0..R).all(|axis| index[axis] < self.shape[axis]) {
            return None;
        }
        let steps = self.spread(index, 0);
        Some(from_fn(|axis| self.origin[axis] + steps[axis]))
    }

    /// Puts one value per axis of the box on its axis of the space, and `rest` on the others.
    #[inline(always)]
    fn spread(&self, values: [usize; R], rest: usize) -> [usize; D] {
        from_fn(|outer| match R == D {
            true => values[outer % R],
            // Selects, where indexing by `axes` would go through memory.
            false => (0..R).fold(rest, |found, axis| match self.axes[axis] == outer {
                true => values[axis],
                false => found,
            }),
        })
    }

    /// The box in the space. Its elements are in the same order there as here.
    pub fn tile(&self) -> Tile<D> {
        Tile::new(self.origin, self.spread(self.shape, 1))
    }

    pub fn slice(&self, region: impl Region<R>) -> Result<Self> {
        let part = Geometry::new(self.shape)?.check_region(&region.ranges(self.shape))?;
        let steps = self.spread(part.origin, 0);
        Ok(Self {
            origin: from_fn(|axis| self.origin[axis] + steps[axis]),
            shape: part.shape,
            axes: self.axes,
        })
    }

    /// The part of the box that lies in `range` along `axis`.
    pub fn slice_axis(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.check_axis(axis)?;
        let mut region = self.shape.map(|length| 0..length);
        region[axis] = range;
        self.slice(region)
    }

    /// The slice at `index` along `axis`, whose rank `S` is one less.
    pub fn index_axis<const S: usize>(&self, axis: usize, index: usize) -> Result<Frame<D, S>> {
        let slab = self.slice_axis(axis, index..index.saturating_add(1))?;
        let kept: [usize; S] = from_fn(|kept| kept + usize::from(kept >= axis));
        Ok(Frame {
            origin: slab.origin,
            shape: kept.map(|axis| self.shape[axis]),
            axes: kept.map(|axis| self.axes[axis]),
        })
    }

    pub fn check_axis(&self, axis: usize) -> Result<()> {
        match axis < R {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "there is no axis {axis} in shape {:?}",
                self.shape
            ))),
        }
    }
}

pub(super) fn check_len<const R: usize>(shape: [usize; R], len: usize) -> Result<()> {
    let needed: usize = shape.iter().product();
    match len == needed {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "shape {shape:?} has {needed} elements, but the slice has {len}"
        ))),
    }
}
