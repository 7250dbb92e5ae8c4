//! Reading and adding by a list of indices.
//!
//! The list is first sorted into the pieces of the array that it touches, so that each block is
//! decoded once whatever the order.

use std::array::from_fn;

use bitvec::prelude::*;
use rayon::prelude::*;

use super::PIECE_LEN;
use super::operand::room;
use crate::array::Array;
use crate::element::{Element, scalars, scalars_mut};
use crate::error::{Error, Result};
use crate::shape::{Geometry, Tile, block_len, flatten};
use crate::store::{BULK_ADVANTAGE, ReadBlocks, WriteBlocks};

/// The shortest share of a list that repays a thread.
const MIN_SHARE: usize = 1 << 13;

/// The array cut into pieces whose sides are powers of two, so that shifts locate a cell.
#[derive(Clone, Copy)]
struct Pieces<const D: usize> {
    geometry: Geometry<D>,
    /// A piece's buffer, at the origin.
    frame: Tile<D>,
    counts: [usize; D],
    /// 2^64 over the length of each axis. Dividing instead would triple the time to sort.
    reciprocals: [u64; D],
}

/// One share of a list, sorted by piece and otherwise in order.
struct Share<T> {
    /// Where each piece's entries end.
    ends: Vec<usize>,
    offsets: Vec<u16>,
    values: Vec<T>,
}

/// The entries of one share that fall in one piece.
struct Group<'a, T> {
    piece: usize,
    offsets: &'a [u16],
    values: &'a mut [T],
}

impl<T> Share<T> {
    fn groups(&mut self) -> impl Iterator<Item = Group<'_, T>> {
        let (offsets, mut values, mut start) = (&self.offsets, &mut self.values[..], 0);
        let groups = self.ends.iter().enumerate().map(move |(piece, &end)| {
            let offsets = &offsets[std::mem::replace(&mut start, end)..end];
            let values = (values.split_off_mut(..offsets.len())).expect("one value per offset");
            Group {
                piece,
                offsets,
                values,
            }
        });
        groups.filter(|group| !group.offsets.is_empty())
    }
}

impl<const D: usize> Pieces<D> {
    fn new(geometry: Geometry<D>) -> Self {
        let rounded = Tile::new([0; D], geometry.shape().map(usize::next_power_of_two));
        let frame = Tile::new([0; D], rounded.piece_shape(PIECE_LEN));
        Self {
            geometry,
            frame,
            reciprocals: geometry
                .shape()
                .map(|length| u64::MAX / length.max(1) as u64),
            counts: geometry.tile().piece_counts(frame.shape),
        }
    }

    fn tile(&self, piece: usize) -> Tile<D> {
        Tile {
            strides: self.frame.strides,
            ..self.geometry.tile().piece(self.frame.shape, piece)
        }
    }

    /// The piece of a flat index, and the offset in its buffer.
    #[inline(always)]
    fn locate(&self, mut flat: usize) -> (usize, u16) {
        let (mut index, sides) = ([0; D], self.frame.shape);
        for axis in (1..D).rev() {
            let length = self.geometry.shape()[axis];
            let estimate = ((flat as u128 * u128::from(self.reciprocals[axis])) >> 64) as usize;
            let rows = estimate + usize::from(flat - estimate * length >= length);
            (index[axis], flat) = (flat - rows * length, rows);
        }
        index[0] = flat;
        let piece = from_fn(|axis| index[axis] >> sides[axis].trailing_zeros());
        let within = from_fn(|axis| index[axis] & (sides[axis] - 1));
        (flatten(self.counts, piece), flatten(sides, within) as u16)
    }

    /// The position within its piece of the block at an offset.
    #[inline(always)]
    fn block_at(&self, offset: u16) -> [usize; D] {
        let Tile { shape, strides, .. } = self.frame;
        from_fn(|axis| {
            (usize::from(offset) >> strides[axis].trailing_zeros() & (shape[axis] - 1)) / 4
        })
    }

    /// A counting sort. Without `values`, the share gets zeros.
    fn sort<T: Element>(&self, indices: &[usize], values: &[T]) -> Result<Share<T>> {
        let len = self.geometry.len();
        let mut places = vec![0; self.counts.iter().product()];
        for &flat in indices {
            if flat >= len {
                return Err(out_of_bounds(flat, len));
            }
            places[self.locate(flat).0] += 1;
        }
        let mut start = 0;
        for place in &mut places {
            start += std::mem::replace(place, start);
        }
        let (mut offsets, mut sorted) = (vec![0; start], bytemuck::zeroed_vec(start));
        for (entry, &flat) in indices.iter().enumerate() {
            let (piece, offset) = self.locate(flat);
            offsets[places[piece]] = offset;
            if let Some(&value) = values.get(entry) {
                sorted[places[piece]] = value;
            }
            places[piece] += 1;
        }
        Ok(Share {
            ends: places,
            offsets,
            values: sorted,
        })
    }

    /// Decodes, by `read`, at least the blocks of a piece that some groups touch.
    fn read<T: Element>(
        &self,
        groups: &[Group<'_, T>],
        out: &mut [T],
        read: impl Fn(&Tile<D>, &mut [T]),
    ) {
        let tile = self.tile(groups[0].piece);
        let entries: usize = groups.iter().map(|group| group.offsets.len()).sum();
        if entries * BULK_ADVANTAGE * block_len(D) >= tile.len() {
            return read(&tile, out);
        }
        let offsets = groups.iter().flat_map(|group| group.offsets);
        let mut blocks: Vec<_> = offsets.map(|&offset| self.block_at(offset)).collect();
        blocks.sort_unstable();
        blocks.dedup();
        for block in blocks {
            let origin = from_fn(|axis| tile.origin[axis] + 4 * block[axis]);
            if let Some(block) = tile.intersect(&Tile::new(origin, [4; D])) {
                read(&block, &mut out[tile.offset(origin)..]);
            }
        }
    }
}

#[cold]
fn out_of_bounds(flat: usize, len: usize) -> Error {
    Error::invalid(format!(
        "index {flat} is out of bounds for an array of {len} elements"
    ))
}

fn gather_plain<T: Element>(values: &[T], indices: &[usize]) -> Result<Vec<T>> {
    let (mut gathered, len) = (
        bytemuck::zeroed_vec(indices.len()),
        share_len(indices.len()),
    );
    let shares = gathered.par_chunks_mut(len).zip(indices.par_chunks(len));
    shares
        .try_for_each(|(out, list)| {
            for (out, &flat) in out.iter_mut().zip(list) {
                *out = *values
                    .get(flat)
                    .ok_or_else(|| out_of_bounds(flat, values.len()))?;
            }
            Ok(())
        })
        .map(|()| gathered)
}

fn share_len(entries: usize) -> usize {
    entries
        .div_ceil(rayon::current_num_threads())
        .max(MIN_SHARE)
}

/// Calls `work` on the groups of each piece, in the list's order, with a state for each thread.
fn for_each_piece<T: Element, S>(
    shares: &mut [Share<T>],
    state: impl Fn() -> S + Send + Sync,
    work: impl Fn(&mut S, &mut [Group<'_, T>]) + Send + Sync,
) {
    let alone = shares.len() == 1;
    let mut groups: Vec<_> = shares.iter_mut().flat_map(Share::groups).collect();
    groups.sort_by_key(|group| group.piece);
    let same_piece = |a: &Group<'_, T>, b: &Group<'_, T>| a.piece == b.piece;
    if alone {
        let mut state = state();
        (groups.chunk_by_mut(same_piece)).for_each(|groups| work(&mut state, groups));
    } else {
        groups
            .par_chunk_by_mut(same_piece)
            .for_each_init(state, work);
    }
}

impl<T: Element, const D: usize> Array<T, D> {
    /// The elements at some flat (row-major) indices, which may repeat and come in any order.
    ///
    /// ```
    /// # use zfarray::{Array1, Mode};
    /// let mut a = Array1::<f64>::zeros([100], Mode::Rate(32.0))?;
    /// a.scatter_add(&[70, 3, 70], &[1.0, 2.0, 4.0])?;
    /// assert_eq!(a.gather(&[3, 70, 50])?, [2.0, 5.0, 0.0]);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an index is out of bounds.
    pub fn gather(&self, indices: &[usize]) -> Result<Vec<T>> {
        // A plain copy then takes no more room than sorting would, and a third of the time.
        if indices.len() >= self.len() {
            return gather_plain(&self.to_vec(), indices);
        }
        let pieces = Pieces::new(self.geometry());
        let lists = indices.par_chunks(share_len(indices.len()));
        let sorted = lists.clone().map(|list| pieces.sort(list, &[]));
        let mut shares = sorted.collect::<Result<Vec<_>>>()?;
        for_each_piece(&mut shares, Vec::new, |buffer, groups| {
            let buffer = room(buffer, &pieces.frame);
            pieces.read(groups, buffer, |tile, out| self.read_tile(tile, out));
            for group in groups {
                for (value, &offset) in group.values.iter_mut().zip(group.offsets) {
                    *value = buffer[usize::from(offset)];
                }
            }
        });
        let mut gathered = bytemuck::zeroed_vec(indices.len());
        let outs = gathered.par_chunks_mut(share_len(indices.len()));
        (outs, lists, shares)
            .into_par_iter()
            .for_each(|(out, list, mut share)| {
                // Going backwards takes each piece's values from its end.
                for (out, &flat) in out.iter_mut().zip(list).rev() {
                    let end = &mut share.ends[pieces.locate(flat).0];
                    *end -= 1;
                    *out = share.values[*end];
                }
            });
        Ok(gathered)
    }

    /// Adds each value to the element at its flat (row-major) index, component by component.
    ///
    /// Values for one element are added in the list's order, on any number of threads. Only the
    /// blocks that the list touches are encoded again, each once.
    ///
    /// # Errors
    ///
    /// If an index is out of bounds or the lengths differ. Nothing is changed then.
    pub fn scatter_add(&mut self, indices: &[usize], values: &[T]) -> Result<()> {
        if indices.len() != values.len() {
            return Err(Error::invalid(format!(
                "there are {} indices but {} values",
                indices.len(),
                values.len()
            )));
        }
        let (pieces, len) = (Pieces::new(self.geometry()), share_len(indices.len()));
        let lists = indices.par_chunks(len).zip(values.par_chunks(len));
        let sorted = lists.map(|(list, values)| pieces.sort(list, values));
        let mut shares = sorted.collect::<Result<Vec<_>>>()?;
        let mut store = self.store_mut().share(&pieces.geometry.tile());
        let purpose = store.settings_mut().next_update();
        let state = || (store.clone(), Vec::new());
        for_each_piece(&mut shares, state, |(store, buffer), groups| {
            let buffer = room(buffer, &pieces.frame);
            pieces.read(groups, buffer, |tile, out| store.decode_tile(tile, out));
            let tile = pieces.tile(groups[0].piece);
            let blocks = tile.shape.map(|length| length.div_ceil(4));
            let mut touched = vec![false; blocks.iter().product()];
            for group in groups {
                for (&offset, value) in group.offsets.iter().zip(group.values.chunks(1)) {
                    touched[flatten(blocks, pieces.block_at(offset))] = true;
                    let sums = scalars_mut(&mut buffer[usize::from(offset)..][..1]);
                    (sums.iter_mut().zip(scalars(value))).for_each(|(sum, &term)| *sum += term);
                }
            }
            let touched: BitVec = touched.into_iter().collect();
            store.encode_touched(&tile, buffer, &touched, purpose);
        });
        Ok(())
    }
}
