//! A stencil's view of its inputs: a ring of decoded planes, with the edge rules applied.
//!
//! Cells are addressed by *padded* indices, which are the array's plus a margin, so that those
//! before the array's start are not negative.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use super::parts::Ghost;
use crate::array::Array;
use crate::element::Real;
use crate::element::{Element, scalars_mut};
use crate::shape::{Geometry, Tile, indices};

/// What a [`Stencil`](crate::Stencil) reads beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Edge {
    /// The nearest cell of the array.
    Clamp,
    /// The array repeats.
    Periodic,
    /// This value, in every component. In a corner, the first axis with a constant decides.
    Constant(f64),
}

/// The cells around one run of a stencil's input.
#[derive(Clone, Copy)]
pub struct Halo<'r, T, const D: usize> {
    ring: &'r [T],
    start: usize,
    len: usize,
    strides: [usize; D],
    radii: [usize; D],
}

impl<'r, T, const D: usize> Halo<'r, T, D> {
    /// The run moved by `offset`: element `i` is that neighbour of the output's element `i`.
    ///
    /// # Panics
    ///
    /// If `offset` exceeds the stencil's radius.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, offset: [isize; D]) -> &'r [T] {
        if (0..D).any(|axis| offset[axis].unsigned_abs() > self.radii[axis]) {
            beyond_radius(offset, self.radii);
        }
        let steps = (0..D).map(|axis| offset[axis] * self.strides[axis] as isize);
        let (start, size) = (
            self.start as isize + steps.sum::<isize>(),
            self.ring.len() as isize,
        );
        let wrapped = match start {
            ..0 => start + size,
            _ if start >= size => start - size,
            _ => start,
        };
        &self.ring[wrapped as usize..][..self.len]
    }
}

#[cold]
#[track_caller]
fn beyond_radius<const D: usize>(offset: [isize; D], radii: [usize; D]) -> ! {
    panic!("offset {offset:?} is beyond the stencil's radii {radii:?}")
}

/// Stands apart from [`HaloCursor`], where the compiler would demand `Self: 'r` and with it that
/// a closure's inputs live for ever.
pub trait LendsHalo {
    type Halo<'r>;
}

/// One thread's hold on a stencil's inputs. Each thread works with a clone.
pub trait HaloCursor<const D: usize>: LendsHalo + Clone + Send + Sync {
    /// Gets ready for the rows of `step`.
    fn advance(&mut self, step: &Tile<D>);

    fn halo(&self, row: [usize; D], len: usize) -> Self::Halo<'_>;
}

/// The sizes and rules of one stencil call.
#[derive(Clone, Copy)]
pub struct Plan<const D: usize> {
    geometry: Geometry<D>,
    region: Tile<D>,
    pub step: [usize; D],
    pub radii: [usize; D],
    pub edges: [Edge; D],
    /// The radii, in whole blocks.
    margins: [usize; D],
    /// A step and its margins.
    ring_shape: [usize; D],
}

impl<const D: usize> Plan<D> {
    pub const MAX_RING_LEN: usize = 1 << 28;

    pub fn new(
        geometry: Geometry<D>,
        region: Tile<D>,
        step: [usize; D],
        radii: [usize; D],
        edges: [Edge; D],
    ) -> Option<Self> {
        let margins = radii.map(|radius| radius.min(Self::MAX_RING_LEN).next_multiple_of(4));
        let ring_shape: [usize; D] = from_fn(|axis| step[axis] + 2 * margins[axis]);
        let len = (ring_shape.iter()).try_fold(1_usize, |len, &length| len.checked_mul(length))?;
        (len <= Self::MAX_RING_LEN).then_some(Self {
            geometry,
            region,
            step,
            radii,
            edges,
            margins,
            ring_shape,
        })
    }

    /// The padded indices of the array along an axis.
    fn inside(&self, axis: usize) -> Range<usize> {
        self.margins[axis]..self.margins[axis] + self.geometry.shape()[axis]
    }

    /// The padded indices that a step reads along an axis, in whole blocks where they are inside.
    fn reach(&self, step: &Tile<D>, axis: usize) -> Range<usize> {
        let (inside, radius) = (self.inside(axis), self.radii[axis]);
        let start = step.origin[axis].max(self.region.origin[axis]) + inside.start - radius;
        let end = step.end()[axis].min(self.region.end()[axis]) + inside.start + radius;
        let start = if start < inside.start {
            start
        } else {
            start & !3
        };
        start..end.next_multiple_of(4).min(inside.end).max(end)
    }

    /// The padded index inside the array whose value an edge rule gives to `index`.
    fn source(&self, axis: usize, index: usize) -> usize {
        let inside = self.inside(axis);
        match self.edges[axis] {
            Edge::Periodic => {
                let past_start = index as isize - inside.start as isize;
                inside.start + past_start.rem_euclid(inside.len() as isize) as usize
            }
            _ => index.clamp(inside.start, inside.end - 1),
        }
    }

    /// Whether the cells beyond the edges come from elsewhere in the array than `reach`.
    fn wraps_far(&self, axis: usize, reach: &Range<usize>) -> bool {
        let inside = self.inside(axis);
        let has_all = axis > 0 && reach.start <= inside.start && reach.end >= inside.end;
        self.edges[axis] == Edge::Periodic && !has_all
    }

    /// The stretches of `reach` that are decoded, not copied.
    fn decoded(&self, axis: usize, reach: &Range<usize>) -> Vec<Range<usize>> {
        let inside = self.inside(axis);
        let (mut start, end) = if self.wraps_far(axis, reach) {
            (reach.start, reach.end)
        } else {
            (reach.start.max(inside.start), reach.end.min(inside.end))
        };
        let mut stretches = Vec::new();
        while start < end {
            let len = (inside.end - self.source(axis, start)).min(end - start);
            stretches.push(start..start + len);
            start += len;
        }
        stretches
    }
}

#[derive(Clone)]
pub struct Ring<'a, T: Element, const D: usize> {
    array: &'a Array<T, D>,
    /// If the array is a part of a larger one: its origin there, and the blocks around it.
    origin: [usize; D],
    ghosts: Option<Arc<[Ghost<T, D>]>>,
    plan: Plan<D>,
    values: Vec<T>,
    /// The padded indices of the current step with its margins, and the ring's strides.
    frame: Tile<D>,
    /// The plane of the ring that holds the frame's first.
    turn: usize,
    /// The padded index of the first plane that is not loaded yet.
    loaded: usize,
}

impl<'a, T: Element, const D: usize> Ring<'a, T, D> {
    pub fn new(array: &'a Array<T, D>, plan: Plan<D>) -> Self {
        Self {
            array,
            origin: [0; D],
            ghosts: None,
            plan,
            values: Vec::new(),
            frame: Tile::new([0; D], plan.ring_shape),
            turn: 0,
            loaded: 0,
        }
    }

    pub fn among(self, origin: [usize; D], ghosts: Vec<Ghost<T, D>>) -> Self {
        Self {
            origin,
            ghosts: Some(ghosts.into()),
            ..self
        }
    }

    /// Decodes a box of the whole array into the ring, from `start` on.
    fn read(&mut self, source: &Tile<D>, start: usize) {
        let out = &mut self.values[start..];
        let Some(ghosts) = &self.ghosts else {
            return self.array.read_tile(source, out);
        };
        let ghosts = ghosts.iter().map(|ghost| (ghost.origin, &ghost.blocks));
        for (origin, array) in ghosts.chain([(self.origin, self.array)]) {
            if let Some(mut share) = source.intersect(&Tile::new(origin, array.shape())) {
                let out = &mut out[source.offset(share.origin)..];
                share.origin = from_fn(|axis| share.origin[axis] - origin[axis]);
                array.read_tile(&share, out);
            }
        }
    }

    #[inline(always)]
    fn offset(&self, padded: [usize; D]) -> usize {
        let offset = self.frame.offset(padded) + self.turn * self.frame.strides[0];
        offset.checked_sub(self.values.len()).unwrap_or(offset)
    }

    /// Decodes the cells of `reach` that come from the array. Its planes must not wrap in the ring.
    fn decode(&mut self, reach: &[Range<usize>; D]) {
        let plan = self.plan;
        let stretches: [_; D] = from_fn(|axis| plan.decoded(axis, &reach[axis]));
        for choice in indices(stretches.each_ref().map(Vec::len)) {
            let target: [_; D] = from_fn(|axis| &stretches[axis][choice[axis]]);
            let source = Tile {
                origin: from_fn(|axis| plan.source(axis, target[axis].start) - plan.margins[axis]),
                shape: target.map(Range::len),
                strides: self.frame.strides,
            };
            let start = self.offset(target.map(|range| range.start));
            self.read(&source, start);
        }
    }

    /// Fills the cells of `reach` that lie beyond the array along `axis`.
    fn extend(&mut self, axis: usize, reach: &[Range<usize>; D]) {
        let (plan, inside) = (self.plan, self.plan.inside(axis));
        if plan.wraps_far(axis, &reach[axis]) {
            return;
        }
        let before = reach[axis].start..reach[axis].end.min(inside.start);
        let after = reach[axis].start.max(inside.end)..reach[axis].end;
        for index in before.chain(after) {
            let mut face = Tile::new(from_fn(|a| reach[a].start), from_fn(|a| reach[a].len()));
            (face.origin[axis], face.shape[axis]) = (index, 1);
            let (source, width) = (plan.source(axis, index), face.shape[D - 1]);
            for mut row in face.rows() {
                let target = self.offset(row);
                if let Edge::Constant(value) = plan.edges[axis] {
                    scalars_mut(&mut self.values[target..][..width]).fill(Real::narrow(value));
                } else {
                    row[axis] = source;
                    let start = self.offset(row);
                    self.values.copy_within(start..start + width, target);
                }
            }
        }
    }
}

impl<T: Element, const D: usize> LendsHalo for Ring<'_, T, D> {
    type Halo<'r> = Halo<'r, T, D>;
}

impl<T: Element, const D: usize> HaloCursor<D> for Ring<'_, T, D> {
    fn advance(&mut self, step: &Tile<D>) {
        let (plan, planes) = (self.plan, self.plan.ring_shape[0]);
        let mut reach: [_; D] = from_fn(|axis| plan.reach(step, axis));
        let mut next = self.frame.origin;
        next[0] += plan.step[0];
        // In 1-D a run lies along the ring, so the ring may not turn.
        if D > 1 && !self.values.is_empty() && step.origin == next {
            self.turn = (self.turn + plan.step[0]) % planes;
            reach[0].start = self.loaded;
        } else {
            self.values.resize(self.frame.len(), T::zeroed());
            self.turn = 0;
        }
        self.frame.origin = step.origin;
        self.loaded = reach[0].end;

        let wrap = (step.origin[0] + planes - self.turn).clamp(reach[0].start, reach[0].end);
        for planes in [reach[0].start..wrap, wrap..reach[0].end] {
            let mut unwrapped = reach.clone();
            unwrapped[0] = planes;
            self.decode(&unwrapped);
        }
        for axis in (0..D).rev() {
            self.extend(axis, &reach);
        }
    }

    #[inline(always)]
    fn halo(&self, row: [usize; D], len: usize) -> Halo<'_, T, D> {
        Halo {
            ring: &self.values,
            start: self.offset(from_fn(|axis| row[axis] + self.plan.margins[axis])),
            len,
            strides: self.frame.strides,
            radii: self.plan.radii,
        }
    }
}
