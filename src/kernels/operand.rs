//! What kernels run over: compressed arrays and plain slices.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::PIECE_LEN;
use crate::array::{Array, Region};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::shape::{Geometry, Place, Tile};

/// One operand of a [`Zip`](crate::Zip) or [`Stencil`](crate::Stencil), or a tuple of up to eight.
///
/// | operand | a row of it | an element of it |
/// |---|---|---|
/// | `&Array<T, D>`, `&[T]`, `&Vec<T>` | `&[T]` | `&T` |
/// | `&mut Array<T, D>`, [`Output`](crate::Output), `&mut [T]`, `&mut Vec<T>` | `&mut [T]` | `&mut T` |
///
/// A plain slice holds a whole array of the same shape, row-major. A
/// [`Part`](crate::distributed::Part) can stand for an array.
pub trait Operands<const D: usize> {
    #[doc(hidden)]
    type Cursor: Cursor<D>;

    #[doc(hidden)]
    fn sizes(&self, sizes: &mut Sizes<D>);

    #[doc(hidden)]
    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor;
}

/// A row of each operand.
pub type Rows<'r, O, const D: usize> = <<O as Operands<D>>::Cursor as Cursor<D>>::Row<'r>;

/// An element of each operand.
pub type Items<'r, O, const D: usize> = <<O as Operands<D>>::Cursor as Cursor<D>>::Item<'r>;

/// One thread's hold on an operand. Each thread works with a clone.
pub trait Cursor<const D: usize>: Clone + Send + Sync {
    type Row<'r>;
    type Item<'r>;

    /// Whether all rows of a piece lie back to back.
    const BUFFERED: bool = true;

    /// The scalars that are encoded for each cell, or 0 if nothing is.
    const ENCODED: usize = 0;

    /// Gets ready for the rows of `part`, which is the share of `piece` within the region.
    fn load(&mut self, piece: &Tile<D>, part: &Tile<D>);

    fn row(&mut self, span: Span) -> Self::Row<'_>;

    fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>>;

    fn store(&mut self, _piece: &Tile<D>, _part: &Tile<D>) -> Result<()> {
        Ok(())
    }
}

/// Where a row is.
#[derive(Clone, Copy)]
pub struct Span {
    pub in_piece: usize,
    pub in_array: usize,
    pub len: usize,
}

/// The end of a range that runs to the end of an axis whose length is not known yet.
const OPEN: usize = usize::MAX;

/// A region for [`Sizes::check`].
pub fn unclosed<const D: usize>(region: impl Region<D>) -> [Range<usize>; D] {
    region.ranges([OPEN; D])
}

/// The shapes of a kernel's arrays and the lengths of its slices.
#[derive(Default)]
pub struct Sizes<const D: usize> {
    pub shapes: Vec<[usize; D]>,
    pub lengths: Vec<usize>,
    /// One for each array that is a part of a larger one.
    pub places: Vec<Place<D>>,
}

/// What a kernel works on.
#[derive(Clone, Copy)]
pub struct Domain<const D: usize> {
    /// The operands' shape, and the box of it to work on.
    pub geometry: Geometry<D>,
    pub region: Tile<D>,
    /// Where the operands lie in the whole array, whose indices the caller uses.
    pub place: Place<D>,
    /// Whether no part of the whole array has anything to do.
    pub is_idle: bool,
}

impl<const D: usize> Sizes<D> {
    /// The shape that all agree on, and the box of it to work on.
    pub fn check(&self, region: &[Range<usize>; D]) -> Result<Domain<D>> {
        let Some(&shape) = self.shapes.first() else {
            return Err(Error::invalid(
                "a kernel needs a compressed array among its operands, to give it a shape",
            ));
        };
        if !self.places.is_empty() && self.places.len() < self.shapes.len() {
            return Err(Error::invalid(
                "a kernel's arrays must be all distributed or all plain",
            ));
        }
        if let Some(other) = self.places.iter().find(|&other| *other != self.places[0]) {
            return Err(Error::invalid(format!(
                "the operands' shapes or decompositions differ: {:?} and {other:?}",
                self.places[0]
            )));
        }
        if let Some(other) = self.shapes.iter().find(|&&other| other != shape) {
            return Err(Error::invalid(format!(
                "the operands' shapes differ: {shape:?} and {other:?}"
            )));
        }
        let geometry = Geometry::new(shape)?;
        if let Some(length) = self.lengths.iter().find(|&&len| len != geometry.len()) {
            return Err(Error::invalid(format!(
                "shape {shape:?} has {} elements, but a slice has {length}",
                geometry.len()
            )));
        }
        let place = self.places.first().copied().unwrap_or(geometry.alone());
        let whole = place.check(shape)?;
        let closed = std::array::from_fn(|axis| match region[axis].end {
            OPEN => region[axis].start..place.whole[axis],
            _ => region[axis].clone(),
        });
        let region = whole.check_region(&closed)?;
        Ok(Domain {
            geometry,
            region: place.clip(shape, &region),
            place,
            is_idle: region.is_empty(),
        })
    }
}

#[derive(Clone)]
pub struct ArrayCursor<'a, T: Element, const D: usize> {
    array: &'a Array<T, D>,
    values: Vec<T>,
}

impl<'a, T: Element, const D: usize> Operands<D> for &'a Array<T, D> {
    type Cursor = ArrayCursor<'a, T, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.shapes.push(self.shape());
    }

    fn open(self, _: &Geometry<D>, _: &Tile<D>) -> Self::Cursor {
        ArrayCursor {
            array: self,
            values: Vec::new(),
        }
    }
}

impl<T: Element, const D: usize> Cursor<D> for ArrayCursor<'_, T, D> {
    type Row<'r> = &'r [T];
    type Item<'r> = &'r T;

    fn load(&mut self, piece: &Tile<D>, _: &Tile<D>) {
        self.array.read_tile(piece, room(&mut self.values, piece));
    }

    #[inline(always)]
    fn row(&mut self, span: Span) -> &[T] {
        &self.values[span.in_piece..][..span.len]
    }

    #[inline(always)]
    fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>> {
        row.iter()
    }
}

/// The start of a buffer that only ever grows, with room for `piece`.
pub fn room<'v, T: Element, const D: usize>(
    values: &'v mut Vec<T>,
    piece: &Tile<D>,
) -> &'v mut [T] {
    if values.len() < piece.len() {
        values.resize(piece.len(), T::zeroed());
    }
    &mut values[..piece.len()]
}

impl<T: Copy + Sync + 'static, const D: usize> Operands<D> for &[T] {
    type Cursor = Self;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.lengths.push(self.len());
    }

    fn open(self, _: &Geometry<D>, _: &Tile<D>) -> Self {
        self
    }
}

impl<'a, T: Copy + Sync + 'static, const D: usize> Operands<D> for &'a Vec<T> {
    type Cursor = &'a [T];

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.lengths.push(self.len());
    }

    fn open(self, _: &Geometry<D>, _: &Tile<D>) -> &'a [T] {
        self
    }
}

impl<T: Copy + Sync + 'static, const D: usize> Cursor<D> for &[T] {
    type Row<'r> = &'r [T];
    type Item<'r> = &'r T;

    const BUFFERED: bool = false;

    fn load(&mut self, _: &Tile<D>, _: &Tile<D>) {}

    #[inline(always)]
    fn row(&mut self, span: Span) -> &[T] {
        &self[span.in_array..][..span.len]
    }

    #[inline(always)]
    fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>> {
        row.iter()
    }
}

/// A mutable slice. The rows of different pieces interleave in it, so it is locked in chunks and
/// each thread works on a copy of its piece.
#[derive(Clone)]
pub struct SliceCursor<'a, T, const D: usize> {
    chunks: Arc<[Mutex<&'a mut [T]>]>,
    whole: Tile<D>,
    values: Vec<T>,
}

impl<'a, T: Copy + Send + Sync + 'static, const D: usize> Operands<D> for &'a mut [T] {
    type Cursor = SliceCursor<'a, T, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.lengths.push(self.len());
    }

    fn open(self, geometry: &Geometry<D>, _: &Tile<D>) -> Self::Cursor {
        SliceCursor {
            values: self.first().into_iter().copied().collect(),
            chunks: self.chunks_mut(PIECE_LEN).map(Mutex::new).collect(),
            whole: geometry.tile(),
        }
    }
}

impl<'a, T: Copy + Send + Sync + 'static, const D: usize> Operands<D> for &'a mut Vec<T> {
    type Cursor = SliceCursor<'a, T, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.lengths.push(self.len());
    }

    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor {
        self.as_mut_slice().open(geometry, region)
    }
}

impl<T, const D: usize> SliceCursor<'_, T, D> {
    /// Calls `copy(in the slice, in the buffer)` on runs that together make up `part`.
    fn exchange(&mut self, piece: &Tile<D>, part: &Tile<D>, copy: impl Fn(&mut [T], &mut [T])) {
        for row in part.rows() {
            let mut flat = self.whole.offset(row);
            let mut rest = &mut self.values[piece.offset(row)..][..part.shape[D - 1]];
            while !rest.is_empty() {
                let chunk = self.chunks[flat / PIECE_LEN].lock();
                let chunk = &mut chunk.unwrap_or_else(PoisonError::into_inner)[flat % PIECE_LEN..];
                let (run, later) = rest.split_at_mut(rest.len().min(chunk.len()));
                copy(&mut chunk[..run.len()], run);
                flat += run.len();
                rest = later;
            }
        }
    }
}

impl<T: Copy + Send + Sync + 'static, const D: usize> Cursor<D> for SliceCursor<'_, T, D> {
    type Row<'r> = &'r mut [T];
    type Item<'r> = &'r mut T;

    fn load(&mut self, piece: &Tile<D>, part: &Tile<D>) {
        self.values.resize(piece.len(), self.values[0]);
        self.exchange(piece, part, |plain, buffer| buffer.copy_from_slice(plain));
    }

    #[inline(always)]
    fn row(&mut self, span: Span) -> &mut [T] {
        &mut self.values[span.in_piece..][..span.len]
    }

    #[inline(always)]
    fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>> {
        row.iter_mut()
    }

    fn store(&mut self, piece: &Tile<D>, part: &Tile<D>) -> Result<()> {
        self.exchange(piece, part, |plain, buffer| plain.copy_from_slice(buffer));
        Ok(())
    }
}
