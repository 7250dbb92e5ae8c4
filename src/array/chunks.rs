//! Cutting a box into slabs that follow each other in row-major order.

use crate::cache::Cached;
use crate::element::Element;
use crate::shape::{Tile, flatten, unflatten};

/// Thin layers are taken several at a time, up to about this size, to fill the codec's lanes.
const TARGET_BYTES: usize = 32 << 10;
/// A layer up to this size may be the whole array.
const SMALL_BYTES: usize = 8 << 20;

/// A slab is a layer of blocks, so that each block is decoded once. Where a layer would exceed the
/// budget or half of a large array, slabs are one element thick along the leading axes instead, and
/// blocks are decoded several times.
#[derive(Clone, Copy)]
pub(super) struct Chunks<const D: usize> {
    tile: Tile<D>,
    axis: usize,
    thickness: usize,
}

impl<const D: usize> Chunks<D> {
    pub fn new<T: Element>(cached: &Cached<T, D>, tile: Tile<D>) -> Self {
        let array_bytes = cached.shape().iter().product::<usize>() * size_of::<T>();
        let most = cached.budget().min(SMALL_BYTES.max(array_bytes / 2));
        let plane_bytes = |axis: usize| tile.strides[axis].max(1) * size_of::<T>();
        let fits = |&axis: &usize| plane_bytes(axis) * tile.shape[axis].min(4) <= most;
        // An axis of length one is not worth cutting.
        let mut axes = (0..D).filter(|&axis| tile.shape[axis] > 1);
        let axis = axes.find(fits).unwrap_or(D - 1);
        Self {
            tile,
            axis,
            thickness: 4 * (TARGET_BYTES / (4 * plane_bytes(axis))).max(1),
        }
    }

    /// The slab that holds the box's element number `position`, and the number of its first.
    pub fn around(&self, position: usize) -> (Tile<D>, usize) {
        let Self { tile, axis, .. } = *self;
        let mut first = unflatten(tile.shape, position);
        first[axis + 1..].fill(0);
        let aligned = (tile.origin[axis] + first[axis]) / self.thickness * self.thickness;
        first[axis] = aligned.saturating_sub(tile.origin[axis]);

        let mut shape = tile.shape;
        shape[..axis].fill(1);
        shape[axis] = shape[axis].min(aligned + self.thickness - tile.origin[axis]) - first[axis];
        let origin = std::array::from_fn(|axis| tile.origin[axis] + first[axis]);
        (Tile::new(origin, shape), flatten(tile.shape, first))
    }

    /// Decodes the slab around `position` into `buffer`. Returns that and its first element's number.
    pub fn read<T: Element>(
        self,
        cached: &Cached<T, D>,
        position: usize,
        mut buffer: Vec<T>,
    ) -> (Vec<T>, usize) {
        let (slab, first) = self.around(position);
        buffer.resize(slab.len(), T::zeroed());
        cached.read_tile(&slab, &mut buffer);
        (buffer, first)
    }
}

/// Lends each slab of `tile` to `change`, in order, and stores it.
pub(super) fn update<T: Element, const D: usize>(
    cached: &mut Cached<T, D>,
    tile: Tile<D>,
    mut change: impl FnMut(&mut [T]),
) {
    let chunks = Chunks::new(cached, tile);
    let (mut buffer, mut position) = (Vec::new(), 0);
    while position < tile.len() {
        (buffer, _) = chunks.read(cached, position, buffer);
        change(&mut buffer);
        cached.write_tile(&chunks.around(position).0, &buffer);
        position += buffer.len();
    }
}
