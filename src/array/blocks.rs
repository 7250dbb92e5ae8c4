//! Iteration block by block.

use std::array::from_fn;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;
use std::rc::Rc;

use super::View;
use crate::cache::slow_path;
use crate::element::Element;
use crate::shape::{Tile, block_len};

/// The elements decoded at a time.
const PIECE_LEN: usize = 4096;

/// The decoded elements of one block, from [`Array::blocks`](crate::Array::blocks).
///
/// It stays on its thread. To work in parallel, give each thread a view.
#[derive(Clone)]
pub struct Block<T, const R: usize> {
    origin: [usize; R],
    shape: [usize; R],
    /// Shared with the neighbours that were decoded with it, which saves an allocation per block.
    piece: Rc<Vec<T>>,
    range: Range<usize>,
}

impl<T, const R: usize> Block<T, R> {
    /// The index of the first element.
    pub fn origin(&self) -> [usize; R] {
        self.origin
    }

    /// Four along each axis, or less at an edge.
    pub fn shape(&self) -> [usize; R] {
        self.shape
    }

    /// The elements, in row-major order.
    pub fn values(&self) -> &[T] {
        &self.piece[self.range.clone()]
    }
}

impl<T: fmt::Debug, const R: usize> fmt::Debug for Block<T, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Block"))
            .field("origin", &self.origin)
            .field("shape", &self.shape)
            .field("values", &self.values())
            .finish()
    }
}

/// The blocks of an array or view, from [`Array::blocks`](crate::Array::blocks).
pub struct Blocks<'a, T: Element, const D: usize, const R: usize = D> {
    // Boxed, so that the compiler can keep the other fields in registers.
    pieces: Box<Pieces<'a, T, D, R>>,
    walk: Walk<R>,
    remaining: usize,
    /// The current piece's elements, block after block.
    piece: Rc<Vec<T>>,
    /// What is left of `piece`.
    unread: Range<usize>,
}

impl<'a, T: Element, const D: usize, const R: usize> Blocks<'a, T, D, R> {
    #[inline]
    pub(super) fn new(view: View<'a, T, D, R>) -> Self {
        let (frame, tile) = (view.frame, view.frame.tile());
        let cover = Tile::between(tile.origin.map(|start| start & !3), tile.end());
        let blocks = cover.piece_counts([4; D]).iter().product();
        Self {
            pieces: Box::new(Pieces {
                view,
                cover,
                next: 0,
                decoded: Vec::new(),
            }),
            walk: Walk::new(frame.axes.map(|axis| frame.origin[axis]), frame.shape),
            remaining: if tile.is_empty() { 0 } else { blocks },
            piece: Rc::default(),
            unread: 0..0,
        }
    }
}

/// Steps through the blocks of a box in raster order, clipping each to the box.
struct Walk<const R: usize> {
    shape: [usize; R],
    /// How far into its block the box starts.
    lead: [usize; R],
    next: [usize; R],
}

impl<const R: usize> Walk<R> {
    #[inline]
    fn new(origin: [usize; R], shape: [usize; R]) -> Self {
        Self {
            shape,
            lead: origin.map(|start| start % 4),
            next: [0; R],
        }
    }

    /// The next block's origin within the box, and its shape.
    #[inline(always)]
    fn step(&mut self) -> ([usize; R], [usize; R]) {
        let origin = self.next;
        let room = |axis: usize| 4 - (origin[axis] + self.lead[axis]) % 4;
        let shape: [usize; R] = from_fn(|axis| room(axis).min(self.shape[axis] - origin[axis]));
        for axis in (0..R).rev() {
            self.next[axis] += shape[axis];
            if self.next[axis] < self.shape[axis] {
                break;
            }
            self.next[axis] = 0;
        }
        (origin, shape)
    }
}

/// Decodes runs of consecutive blocks.
struct Pieces<'a, T: Element, const D: usize, const R: usize> {
    view: View<'a, T, D, R>,
    /// The view's box, grown to start at a block's corner.
    cover: Tile<D>,
    next: usize,
    decoded: Vec<T>,
}

impl<T: Element, const D: usize, const R: usize> Pieces<'_, T, D, R> {
    /// The next run, block after block, in `last` if none of its blocks is still held.
    fn decode(&mut self, last: Rc<Vec<T>>) -> Rc<Vec<T>> {
        let whole = (self.cover).piece(self.cover.piece_shape(PIECE_LEN), self.next);
        let start = from_fn(|axis| whole.origin[axis].max(self.view.frame.origin[axis]));
        let piece = Tile::between(start, whole.end());
        self.next += 1;
        self.decoded.resize(piece.len(), T::zeroed());
        self.view.cached.read_tile(&piece, &mut self.decoded);

        let mut regrouped = Rc::try_unwrap(last).unwrap_or_default();
        if D == 1 {
            return Rc::new(std::mem::replace(&mut self.decoded, regrouped));
        }
        regrouped.resize(piece.len(), T::zeroed());
        let (mut walk, mut out) = (Walk::new(piece.origin, piece.shape), &mut regrouped[..]);
        while !out.is_empty() {
            let (origin, shape) = walk.step();
            let first: usize = (0..D).map(|axis| origin[axis] * piece.strides[axis]).sum();
            let block;
            (block, out) = out.split_at_mut(shape.iter().product());
            copy_block(&self.decoded[first..], piece.strides, shape, block);
        }
        Rc::new(regrouped)
    }
}

#[inline(always)]
fn copy_block<T: Copy, const D: usize>(
    values: &[T],
    strides: [usize; D],
    shape: [usize; D],
    out: &mut [T],
) {
    if out.len() == block_len(D) {
        // Constant sizes turn each row into one move.
        for (row, out) in out[..block_len(D)].chunks_exact_mut(4).enumerate() {
            let step = |axis: usize| (row >> (2 * (D - 2 - axis)) & 3) * strides[axis];
            out.copy_from_slice(&values[(0..D - 1).map(step).sum()..][..4]);
        }
        return;
    }
    let block = Tile {
        origin: [0; D],
        shape,
        strides,
    };
    for (row, out) in block.rows().zip(out.chunks_exact_mut(shape[D - 1])) {
        let row = &values[block.offset(row)..];
        match out.len() {
            4 => out.copy_from_slice(&row[..4]),
            len => (0..3)
                .filter(|&at| at < len)
                .for_each(|at| out[at] = row[at]),
        }
    }
}

impl<T: Element, const D: usize, const R: usize> Iterator for Blocks<'_, T, D, R> {
    type Item = Block<T, R>;

    #[inline(always)]
    fn next(&mut self) -> Option<Block<T, R>> {
        self.remaining = self.remaining.checked_sub(1)?;
        if self.unread.is_empty() {
            let (pieces, last) = (&mut *self.pieces, std::mem::take(&mut self.piece));
            self.piece = slow_path(move || pieces.decode(last));
            self.unread = 0..self.piece.len();
        }
        let (origin, shape) = self.walk.step();
        let start = self.unread.start;
        self.unread.start += shape.iter().product::<usize>();
        Some(Block {
            origin,
            shape,
            piece: Rc::clone(&self.piece),
            range: start..self.unread.start,
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<T: Element, const D: usize, const R: usize> ExactSizeIterator for Blocks<'_, T, D, R> {}
impl<T: Element, const D: usize, const R: usize> FusedIterator for Blocks<'_, T, D, R> {}
