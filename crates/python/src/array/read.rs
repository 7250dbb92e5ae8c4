//! Decoding a selection into a NumPy array.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};
use rayon::prelude::*;

use super::ranks::Ranked;
use super::shared::Shared;
use crate::error::Result;
use crate::lattice::{Lattice, has_long_runs};
use crate::select::{Axes, Selection, for_each_box, len_of};
use crate::threads::PARALLEL;
use crate::values::{Float, Fresh};

/// The values in one thread's piece.
const PIECE_LEN: usize = 1 << 16;

/// The values that are decoded between two looks for Ctrl-C.
const ROUND_LEN: usize = 1 << 25;

pub fn read<'py, T: Float>(
    py: Python<'py>,
    array: &Shared<T>,
    axes: &Axes,
    selection: &Selection,
) -> Result<Bound<'py, PyAny>> {
    let mut result = Fresh::<T>::new(py, &selection.shape)?;
    if !selection.is_empty() {
        let (lattice, out) = (axes.lattice(selection), result.values());
        let work = lattice.work();
        if work < PARALLEL {
            array.read(py, work, |array| {
                read_piece(array, axes, &lattice, &lattice.whole(), out)
            })?;
        } else if out.len() == axes.len() && work <= ROUND_LEN {
            array.read(py, work, |array| Ok(array.read_all(out)?))?;
        } else {
            read_in_rounds(py, array, axes, &lattice, out)?;
        }
    }
    if selection.reversed.is_empty() {
        return Ok(result.finish());
    }
    let mut key = vec![PySlice::full(py).into_any(); selection.shape.len()];
    for place in selection
        .reversed
        .iter()
        .filter_map(|&axis| selection.places[axis])
    {
        key[place] = py.get_type::<PySlice>().call1((py.None(), py.None(), -1))?;
    }
    Ok(result.finish().get_item(PyTuple::new(py, key)?)?)
}

/// Decodes the row-major values from index `first` on.
pub fn read_from<T: Float>(array: &dyn Ranked<T>, axes: &Axes, first: usize, out: &mut [T]) {
    for_each_box(&axes.coded, first, out, |region, out| {
        array
            .read_box(region, out)
            .expect("the box lies within the array");
    });
}

fn read_piece<T: Float>(
    array: &dyn Ranked<T>,
    axes: &Axes,
    lattice: &Lattice,
    piece: &[Range<usize>],
    out: &mut [T],
) -> Result<()> {
    match lattice.region(piece) {
        Some(region) if has_long_runs(&region, &axes.coded) => array.read_box(&region, out)?,
        _ => array.read_lists(&lattice.indices(piece), out)?,
    }
    Ok(())
}

fn read_in_rounds<T: Float>(
    py: Python<'_>,
    array: &Shared<T>,
    axes: &Axes,
    lattice: &Lattice,
    out: &mut [T],
) -> Result<()> {
    // Whole layers of blocks go straight to their place, if there are enough to share out.
    let (work, layers) = (lattice.work(), lattice.padded()[0] / 4);
    let piece_len = match work / layers {
        layer if layers >= 16 && layer <= ROUND_LEN / 8 => layer.max(PIECE_LEN),
        _ => PIECE_LEN,
    };
    let (mut pieces, target) = (
        lattice.pieces(piece_len)?,
        Target::new(out, lattice.counts()),
    );
    loop {
        let round: Vec<_> = pieces.by_ref().take(ROUND_LEN / piece_len).collect();
        if round.is_empty() {
            return Ok(());
        }
        array.read(py, work, |array| {
            round
                .par_iter()
                .try_for_each_init(Vec::new, |scratch, piece| {
                    let decode = |out: &mut [T]| read_piece(array, axes, lattice, piece, out);
                    // SAFETY: pieces do not overlap, and each is visited once.
                    unsafe { target.fill(piece, scratch, decode) }
                })
        })?;
        py.check_signals()?;
    }
}

/// A row-major buffer whose boxes are filled by several threads.
struct Target<'a, T> {
    start: *mut T,
    shape: Vec<usize>,
    values: PhantomData<&'a mut [T]>,
}

// SAFETY: `fill` is the only access, and its callers keep to boxes of their own.
unsafe impl<T: Send> Sync for Target<'_, T> {}

impl<'a, T: Float> Target<'a, T> {
    fn new(values: &'a mut [T], shape: Vec<usize>) -> Self {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        Self {
            start: values.as_mut_ptr(),
            shape,
            values: PhantomData,
        }
    }

    /// # Safety
    /// The box must lie within the shape, and no other thread may be filling any of it.
    unsafe fn fill(
        &self,
        piece: &[Range<usize>],
        scratch: &mut Vec<T>,
        decode: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        let cut = (0..piece.len()).rfind(|&axis| piece[axis].len() < self.shape[axis]);
        let (outer, inner) = piece.split_at(cut.unwrap_or(0));
        let run = |mut number: usize| {
            let (mut offset, mut stride) = (0, 1);
            for (axis, range) in piece.iter().enumerate().rev() {
                offset += stride * range.start;
                if axis < outer.len() {
                    offset += stride * (number % range.len());
                    number /= range.len();
                }
                stride *= self.shape[axis];
            }
            // SAFETY: this is one contiguous run of the caller's box.
            unsafe { std::slice::from_raw_parts_mut(self.start.add(offset), len_of(inner)) }
        };
        if len_of(outer) == 1 {
            return decode(run(0));
        }
        scratch.resize(len_of(piece), T::from_f64(0.0));
        decode(scratch)?;
        for (number, values) in scratch.chunks(len_of(inner)).enumerate() {
            run(number).copy_from_slice(values);
        }
        Ok(())
    }
}
