//! Iteration block by block.

use std::array::from_fn;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;
use std::sync::Arc;

use super::View;
use crate::element::Element;
use crate::shape::{Tile, block_len, indices};

/// The elements decoded at a time.
const PIECE_LEN: usize = 4096;

/// The decoded elements of one block, from [`Array::blocks`](crate::Array::blocks).
#[derive(Clone)]
pub struct Block<T, const R: usize> {
    origin: [usize; R],
    shape: [usize; R],
    /// Shared with the neighbours that were decoded with it, which saves an allocation per block.
    piece: Arc<Vec<T>>,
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
    view: View<'a, T, D, R>,
    /// The view's box, grown to start at a block's corner.
    cover: Tile<D>,
    next_piece: usize,
    remaining: usize,
    decoded: Vec<T>,
    /// The current piece's elements, block after block.
    regrouped: Arc<Vec<T>>,
    /// Where in `regrouped` the next block starts.
    position: usize,
    /// The origin and shape of the piece's remaining blocks, last first.
    pending: Vec<([usize; R], [usize; R])>,
}

impl<'a, T: Element, const D: usize, const R: usize> Blocks<'a, T, D, R> {
    pub(super) fn new(view: View<'a, T, D, R>) -> Self {
        let tile = view.frame.tile();
        let cover = Tile::between(tile.origin.map(|start| start & !3), tile.end());
        let blocks = cover.piece_counts([4; D]).iter().product();
        Self {
            view,
            cover,
            next_piece: 0,
            remaining: if tile.is_empty() { 0 } else { blocks },
            decoded: Vec::new(),
            regrouped: Arc::default(),
            position: 0,
            pending: Vec::new(),
        }
    }

    #[inline(never)]
    fn decode_piece(&mut self) {
        let frame = self.view.frame;
        let whole = (self.cover).piece(self.cover.piece_shape(PIECE_LEN), self.next_piece);
        let start = from_fn(|axis| whole.origin[axis].max(frame.origin[axis]));
        let (piece, end) = (Tile::between(start, whole.end()), whole.end());
        self.next_piece += 1;
        self.decoded.resize(piece.len(), T::zeroed());
        self.view.cached.read_tile(&piece, &mut self.decoded);

        if Arc::get_mut(&mut self.regrouped).is_none() {
            self.regrouped = Arc::default();
        }
        let regrouped = Arc::get_mut(&mut self.regrouped).expect("it is not shared");
        regrouped.resize(piece.len(), T::zeroed());
        let mut out = regrouped.as_mut_slice();
        for position in indices(whole.piece_counts([4; D])) {
            let corner: [usize; D] = from_fn(|axis| whole.origin[axis] + 4 * position[axis]);
            let origin: [usize; D] = from_fn(|axis| corner[axis].max(start[axis]));
            let shape: [usize; D] = from_fn(|axis| end[axis].min(corner[axis] + 4) - origin[axis]);
            let block = (out.split_off_mut(..shape.iter().product())).expect("the blocks fill it");
            let values = &self.decoded[piece.offset(origin)..];
            copy_block(values, piece.strides, shape, block);
            let in_view = frame.axes.map(|axis| origin[axis] - frame.origin[axis]);
            self.pending.push((in_view, frame.axes.map(|at| shape[at])));
        }
        self.pending.reverse();
        self.position = 0;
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
        out.copy_from_slice(&values[block.offset(row)..][..out.len()]);
    }
}

impl<T: Element, const D: usize, const R: usize> Iterator for Blocks<'_, T, D, R> {
    type Item = Block<T, R>;

    #[inline]
    fn next(&mut self) -> Option<Block<T, R>> {
        self.remaining = self.remaining.checked_sub(1)?;
        if self.pending.is_empty() {
            self.decode_piece();
        }
        let (origin, shape) = self.pending.pop()?;
        let start = self.position;
        self.position += shape.iter().product::<usize>();
        Some(Block {
            origin,
            shape,
            piece: Arc::clone(&self.regrouped),
            range: start..self.position,
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<T: Element, const D: usize, const R: usize> ExactSizeIterator for Blocks<'_, T, D, R> {}
impl<T: Element, const D: usize, const R: usize> FusedIterator for Blocks<'_, T, D, R> {}
