//! Reading a list of indices along each axis: strided slices, columns and planes.

use std::array::from_fn;
use std::ops::Range;

use super::Array;
use super::frame::check_len;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::shape::{Tile, block_len, indices};
use crate::store::{Batch, ReadBlocks};

/// The cells that are decoded at once, which stay in the first-level cache.
const LINE_LEN: usize = 2048;

impl<T: Element, const D: usize> Array<T, D> {
    /// Decodes the elements at every combination of one index from each list, in row-major order.
    ///
    /// Only the blocks that hold them are decoded, many at a time however far apart they lie, and
    /// once each if the lists are sorted. For a box that is only a few blocks wide, such as a
    /// column, this is several times faster than [`read_region`](Self::read_region).
    ///
    /// ```
    /// # use zfarray::{Array2, Mode};
    /// let a = Array2::from_fn([50, 60], Mode::Lossless, |[j, i]| (100 * j + i) as f32)?;
    /// let mut corners = [0.0; 4];
    /// a.read_lattice([&[0, 49], &[0, 59]], &mut corners)?;
    /// assert_eq!(corners, [0.0, 59.0, 4900.0, 4959.0]);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an index is out of bounds, or `out` has another length.
    pub fn read_lattice(&self, lists: [&[usize]; D], out: &mut [T]) -> Result<()> {
        let (shape, counts) = (self.shape(), lists.map(<[_]>::len));
        check_lists(&lists, &shape)?;
        check_len(counts, out.len())?;
        let (store, target) = (self.store(), Tile::new([0; D], counts));
        if store.geometry().shape() != shape {
            // Values that were just pushed have no blocks yet.
            for (value, entry) in out.iter_mut().zip(indices(counts)) {
                let index: [usize; D] = from_fn(|axis| lists[axis][entry[axis]]);
                *value = self.get(index).expect("the index was checked");
            }
            return Ok(());
        }

        let groups = lists.map(groups_by_block);
        let mut positions = indices::<D>(from_fn(|axis| groups[axis].len()));
        let width = (LINE_LEN / block_len(D)).max(16).min(positions.len());
        let mut line_shape = [4; D];
        line_shape[D - 1] *= width;
        let (line, mut batch) = (Tile::new([0; D], line_shape), Batch::default());
        let mut values = vec![T::zeroed(); line.len()];
        let (mut blocks, mut shares) = (Vec::with_capacity(width), Vec::with_capacity(width));
        while positions.len() > 0 {
            blocks.clear();
            shares.clear();
            for position in positions.by_ref().take(width) {
                let entries: [_; D] = from_fn(|axis| groups[axis][position[axis]].clone());
                let origin = from_fn(|axis| lists[axis][entries[axis].start] & !3);
                blocks.push(store.geometry().block_of(origin));
                shares.push((origin, entries));
            }
            store.decode_listed(&blocks, width, &mut batch, &mut values);
            for (slot, (origin, entries)) in shares.iter().enumerate() {
                let block = Tile {
                    origin: *origin,
                    shape: from_fn(|axis| (shape[axis] - origin[axis]).min(4)),
                    strides: line.strides,
                };
                let cells = &mut values[4 * slot..];
                self.cached.overlay_unstored(&block, cells);
                pick(&lists, entries, (&line, cells), (&target, out));
            }
        }
        Ok(())
    }
}

fn check_lists(lists: &[&[usize]], shape: &[usize]) -> Result<()> {
    for (axis, list) in lists.iter().enumerate() {
        if let Some(index) = list.iter().max().filter(|&&index| index >= shape[axis]) {
            return Err(Error::invalid(format!(
                "index {index} is out of bounds for axis {axis} of shape {shape:?}"
            )));
        }
    }
    Ok(())
}

/// The runs of up to four of a list's entries that fall in one block.
fn groups_by_block(list: &[usize]) -> Vec<Range<usize>> {
    let (mut groups, mut start) = (Vec::new(), 0);
    for end in 1..=list.len() {
        if end == list.len() || end - start == 4 || list[end] / 4 != list[start] / 4 {
            groups.push(std::mem::replace(&mut start, end)..end);
        }
    }
    groups
}

/// Copies the chosen cells of one block to their places.
#[inline(always)]
fn pick<T: Copy, const D: usize>(
    lists: &[&[usize]; D],
    entries: &[Range<usize>; D],
    (line, cells): (&Tile<D>, &[T]),
    (target, out): (&Tile<D>, &mut [T]),
) {
    // Lower ranks get leading axes with one entry, so that one nest of loops serves all.
    let offsets = |level: usize| {
        let mut offsets = [(0, 0); 4];
        let Some(axis) = (level + D).checked_sub(4) else {
            return (offsets, 1);
        };
        for (pair, entry) in offsets.iter_mut().zip(entries[axis].clone()) {
            let cell = lists[axis][entry] % 4;
            *pair = (cell * line.strides[axis], entry * target.strides[axis]);
        }
        (offsets, entries[axis].len())
    };
    let [w, z, y, x] = [offsets(0), offsets(1), offsets(2), offsets(3)];
    for w in &w.0[..w.1] {
        for x in &x.0[..x.1] {
            for z in &z.0[..z.1] {
                for y in &y.0[..y.1] {
                    out[w.1 + z.1 + y.1 + x.1] = cells[w.0 + z.0 + y.0 + x.0];
                }
            }
        }
    }
}
