//! Boxes of an array, and their place in a buffer.

use std::array::from_fn;

use super::{block_len, indices, unflatten};

/// A box of an array, and where its elements lie in a buffer that starts at `origin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile<const D: usize> {
    pub origin: [usize; D],
    pub shape: [usize; D],
    /// In elements. The last is 1.
    pub strides: [usize; D],
}

impl<const D: usize> Tile<D> {
    /// A box that fills its buffer.
    #[inline]
    pub fn new(origin: [usize; D], shape: [usize; D]) -> Self {
        Self {
            origin,
            shape,
            strides: from_fn(|axis| shape[axis + 1..].iter().product()),
        }
    }

    /// The box from `origin` up to `end`, empty if `end` is not beyond it.
    #[inline]
    pub fn between(origin: [usize; D], end: [usize; D]) -> Self {
        Self::new(
            origin,
            from_fn(|axis| end[axis].saturating_sub(origin[axis])),
        )
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    #[inline]
    pub fn end(&self) -> [usize; D] {
        from_fn(|axis| self.origin[axis] + self.shape[axis])
    }

    #[inline(always)]
    pub fn offset(&self, index: [usize; D]) -> usize {
        (0..D)
            .map(|axis| (index[axis] - self.origin[axis]) * self.strides[axis])
            .sum()
    }

    #[inline(always)]
    pub fn contains(&self, index: [usize; D]) -> bool {
        (0..D).all(|axis| index[axis].wrapping_sub(self.origin[axis]) < self.shape[axis])
    }

    /// The part of this box inside `other`. It keeps these strides, and its buffer starts at
    /// `self.offset(part.origin)`.
    #[inline]
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let (end, other_end) = (self.end(), other.end());
        let part = Self::between(
            from_fn(|axis| self.origin[axis].max(other.origin[axis])),
            from_fn(|axis| end[axis].min(other_end[axis])),
        );
        (!part.is_empty()).then_some(Self {
            strides: self.strides,
            ..part
        })
    }

    /// Disjoint boxes, with these strides, that cover what this one has outside `hole`.
    pub fn without(&self, hole: &Self) -> impl Iterator<Item = Self> + use<D> {
        let (outer, hole) = (*self, self.intersect(hole));
        let sides = (0..2 * D).filter_map(move |side| {
            let Some(hole) = hole else {
                return (side == 0).then_some(outer);
            };
            let (axis, mut part) = (side / 2, outer);
            part.origin[..axis].copy_from_slice(&hole.origin[..axis]);
            part.shape[..axis].copy_from_slice(&hole.shape[..axis]);
            if side % 2 == 0 {
                part.shape[axis] = hole.origin[axis] - outer.origin[axis];
            } else {
                part.origin[axis] = hole.end()[axis];
                part.shape[axis] = outer.end()[axis] - hole.end()[axis];
            }
            Some(part)
        });
        sides.filter(|part| !part.is_empty())
    }

    /// The first index of each row.
    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = [usize; D]> + use<D> {
        let (origin, mut starts) = (self.origin, self.shape);
        starts[D - 1] = starts[D - 1].min(1);
        indices(starts).map(move |row| from_fn(|axis| origin[axis] + row[axis]))
    }

    /// The shape of the pieces, of at most about `values` cells, that suit a box of whole blocks:
    /// later axes are kept whole first, so that a piece's blocks are consecutive.
    pub fn piece_shape(&self, values: usize) -> [usize; D] {
        let mut room = (values / block_len(D)).max(1);
        let mut piece = [4; D];
        for axis in (0..D).rev() {
            let blocks = self.shape[axis].div_ceil(4).clamp(1, room);
            piece[axis] = 4 * blocks;
            room /= blocks;
        }
        piece
    }

    /// How many pieces of shape `piece` cover this box along each axis.
    pub fn piece_counts(&self, piece: [usize; D]) -> [usize; D] {
        from_fn(|axis| self.shape[axis].div_ceil(piece[axis]))
    }

    /// Piece `number`, in raster order, filling a buffer of its own.
    pub fn piece(&self, piece: [usize; D], number: usize) -> Self {
        let position = unflatten(self.piece_counts(piece), number);
        let origin = from_fn(|axis| self.origin[axis] + position[axis] * piece[axis]);
        let end = self.end();
        Self::between(
            origin,
            from_fn(|axis| end[axis].min(origin[axis] + piece[axis])),
        )
    }

    /// Cuts a box of whole blocks into such boxes of at most about `values` cells.
    pub fn pieces(&self, values: usize) -> impl ExactSizeIterator<Item = Self> + use<D> {
        let (tile, piece) = (*self, self.piece_shape(values));
        let count = self.piece_counts(piece).iter().product();
        (0..count).map(move |number| tile.piece(piece, number))
    }
}

/// Copies the elements that both boxes hold.
pub fn copy_overlap<T: Copy, const D: usize>(
    from: &Tile<D>,
    source: &[T],
    to: &Tile<D>,
    target: &mut [T],
) {
    let Some(overlap) = from.intersect(to) else {
        return;
    };
    let width = overlap.shape[D - 1];
    for row in overlap.rows() {
        target[to.offset(row)..][..width].copy_from_slice(&source[from.offset(row)..][..width]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times_covered(parts: &[Tile<3>], index: [usize; 3]) -> usize {
        parts.iter().filter(|part| part.contains(index)).count()
    }

    #[test]
    fn pieces_and_rims_cover_each_cell_once() {
        let tile = Tile::new([4, 0, 8], [9, 14, 21]);
        let hole = Tile::new([0, 3, 9], [7, 5, 11]);
        let pieces: Vec<_> = tile.pieces(800).collect();
        let rim: Vec<_> = tile.without(&hole).collect();
        assert!(pieces.iter().all(|piece| piece.len() <= 800));
        for index in indices([16, 16, 32]) {
            let inside = tile.contains(index);
            assert_eq!(times_covered(&pieces, index), usize::from(inside));
            let on_rim = inside && !hole.contains(index);
            assert_eq!(times_covered(&rim, index), usize::from(on_rim));
        }
    }
}
