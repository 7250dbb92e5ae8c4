//! Reading a list of indices along each axis: strided slices, columns and planes.

use std::array::from_fn;

use super::Array;
use super::frame::check_len;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::shape::{Tile, block_len, flatten, indices};
use crate::store::{ListBuffers, ReadBlocks};

/// The cells that are decoded at once, which stay in the first-level cache.
const LINE_LEN: usize = 4096;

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
        if store.geometry().shape() != shape || out.is_empty() {
            // Values that were just pushed have no blocks yet.
            for (value, entry) in out.iter_mut().zip(indices(counts)) {
                let index: [usize; D] = from_fn(|axis| lists[axis][entry[axis]]);
                *value = self.get(index).expect("the index was checked");
            }
            return Ok(());
        }

        let walk = Walk::new(lists, store.geometry().block_shape());
        let width = (LINE_LEN / block_len(D)).max(32).min(walk.blocks());
        let mut line_shape = [4; D];
        line_shape[D - 1] *= width;
        let (line, mut buffers) = (Tile::new([0; D], line_shape), ListBuffers::default());
        let (mut values, mut cells) = (vec![T::zeroed(); line.len()], Vec::new());
        walk.for_each_line(width, |blocks, runs| {
            store.decode_listed(blocks, width, &mut buffers, &mut values);
            if self.cached.may_have_unstored() {
                for (slot, &block) in blocks.iter().enumerate() {
                    let tile = Tile {
                        origin: store.geometry().block_origin(block),
                        shape: store.geometry().block_extent(block),
                        strides: line.strides,
                    };
                    self.cached.overlay_unstored(&tile, &mut values[4 * slot..]);
                }
            }
            let mut values = &values[..];
            for run in runs {
                walk.pick(run, &mut cells, (&line, values), (&target, out));
                values = &values[4 * run.count..];
            }
        });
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

/// The touched blocks in raster order. A *group* is a list's neighbouring entries in one block.
struct Walk<'a, const D: usize> {
    lists: [&'a [usize]; D],
    /// The first entry of each group, and then the list's length.
    groups: [Vec<usize>; D],
    block_shape: [usize; D],
    /// The last axis with more than one group.
    along: usize,
}

/// Groups that follow each other along that axis.
struct Run<const D: usize> {
    first: [usize; D],
    count: usize,
}

impl<'a, const D: usize> Walk<'a, D> {
    fn new(lists: [&'a [usize]; D], block_shape: [usize; D]) -> Self {
        let groups = lists.map(|list| {
            let (mut starts, mut count) = (vec![0; list.len() + 1], 1);
            for (entry, pair) in (1..).zip(list.windows(2)) {
                starts[count] = entry;
                count += usize::from(pair[0] / 4 != pair[1] / 4);
            }
            starts.truncate(count);
            starts.push(list.len());
            starts
        });
        let along = (0..D).rfind(|&axis| groups[axis].len() > 2);
        Self {
            lists,
            groups,
            block_shape,
            along: along.unwrap_or(D - 1),
        }
    }

    fn counts(&self) -> [usize; D] {
        from_fn(|axis| self.groups[axis].len() - 1)
    }

    fn blocks(&self) -> usize {
        self.counts().iter().product()
    }

    /// Calls `visit` with the numbers of `width` blocks at a time, and the runs that they make.
    fn for_each_line(&self, width: usize, mut visit: impl FnMut(&[usize], &[Run<D>])) {
        let position = |axis: usize, group: usize| self.lists[axis][self.groups[axis][group]] / 4;
        let (along, mut rows) = (self.along, self.counts());
        let length = std::mem::replace(&mut rows[along], 1);
        let stride: usize = self.block_shape[along + 1..].iter().product();
        let (mut blocks, mut runs) = (Vec::with_capacity(width), Vec::new());
        for mut first in indices(rows) {
            let corner = from_fn(|axis| {
                if axis == along {
                    0
                } else {
                    position(axis, first[axis])
                }
            });
            let corner = flatten(self.block_shape, corner);
            while first[along] < length {
                let count = (length - first[along]).min(width - blocks.len());
                let groups = first[along]..first[along] + count;
                blocks.extend(groups.map(|group| corner + stride * position(along, group)));
                runs.push(Run { first, count });
                first[along] += count;
                if blocks.len() == width {
                    visit(&blocks, &runs);
                    blocks.clear();
                    runs.clear();
                }
            }
        }
        if !blocks.is_empty() {
            visit(&blocks, &runs);
        }
    }

    /// Copies the chosen cells of a run's blocks, which start `values`, to their places.
    fn pick<T: Copy>(
        &self,
        run: &Run<D>,
        cells: &mut Vec<usize>,
        (line, values): (&Tile<D>, &[T]),
        (target, out): (&Tile<D>, &mut [T]),
    ) {
        let Self {
            lists,
            groups,
            along,
            ..
        } = self;
        let starts = &groups[*along][run.first[*along]..][..=run.count];
        let list = &lists[*along][starts[0]..starts[run.count]];
        let (mut slot, mut position) = (0, list[0] / 4);
        cells.clear();
        cells.extend(list.iter().map(|index| {
            slot += usize::from(std::mem::replace(&mut position, index / 4) != index / 4);
            4 * slot + index % 4 * line.strides[*along]
        }));

        let first: [usize; D] = from_fn(|axis| groups[axis][run.first[axis]]);
        let mut counts: [usize; D] =
            from_fn(|axis| groups[axis][run.first[axis] + 1] - first[axis]);
        counts[*along] = 1;
        let step = target.strides[*along];
        for offset in indices(counts) {
            let entry: [usize; D] = from_fn(|axis| first[axis] + offset[axis]);
            let cell = from_fn(|axis| {
                if axis == *along {
                    0
                } else {
                    lists[axis][entry[axis]] % 4
                }
            });
            let (from, to) = (
                &values[line.offset(cell)..],
                &mut out[target.offset(entry)..],
            );
            if step == 1 {
                (to.iter_mut().zip(&*cells)).for_each(|(value, &cell)| *value = from[cell]);
            } else {
                (cells.iter().enumerate()).for_each(|(at, &cell)| to[at * step] = from[cell]);
            }
        }
    }
}
