//! Reading a NumPy array in any layout, a box at a time.
//!
//! A box that lies in memory as the library wants it is lent as it is. Any other is copied, so
//! Fortran order, strides, misalignment and byte order cost one small buffer, never a second array.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};

use crate::error::{Result, invalid};
use crate::select::{Axes, Selection, len_of};
use crate::values::{NumpyArray, Value, data, value_type};

/// The values that each thread codes from one piece.
const PIECE_LEN: usize = 1 << 19;

/// A piece that needs no copy may be this large, since it only delays Ctrl-C.
const LENT_PIECE_LEN: usize = 1 << 25;

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    /// In bytes.
    stride: isize,
}

pub struct Source<'a, T> {
    first: *const u8,
    /// The axes that make up the first coded one.
    merged: Vec<Axis>,
    /// Those of the coded shape. The first stride is of no use if several axes are `merged`.
    axes: Vec<Axis>,
    is_swapped: bool,
    array: PhantomData<&'a [T]>,
}

// SAFETY: it only reads an array that outlives it. As with NumPy's own calls, it is for the caller
// to keep other threads from writing to that array.
unsafe impl<T: Sync> Sync for Source<'_, T> {}

impl<'a, T: Value> Source<'a, T> {
    /// A whole array, in the coded shape of `axes`.
    pub fn new(array: &'a NumpyArray<'_>, axes: &Axes) -> Self {
        assert_eq!(array.shape(), axes.shape);
        Self::arrange(array, axes, 0, |axis| Axis {
            len: array.shape()[axis],
            stride: array.strides()[axis],
        })
    }

    /// An array that is assigned to a selection, broadcast as in NumPy and in ascending order.
    pub fn assigned(array: &'a NumpyArray<'_>, axes: &Axes, target: &Selection) -> Result<Self> {
        let (shape, wanted) = (array.shape(), &target.shape);
        let own_axis = |place: usize| (place + shape.len()).checked_sub(wanted.len());
        let mut lengths = wanted.iter().rev().chain(std::iter::repeat(&1));
        if !shape
            .iter()
            .rev()
            .all(|n| (lengths.next() == Some(n)) || *n == 1)
        {
            return Err(invalid(format!(
                "could not broadcast shape {shape:?} into shape {wanted:?}"
            )));
        }
        let forwards = |axis: usize| {
            let own = target.places[axis]
                .and_then(own_axis)
                .filter(|&own| shape[own] > 1);
            let len = target.slices[axis].count;
            let stride = own.map_or(0, |own| array.strides()[own]);
            Axis { len, stride }
        };
        let reach = |Axis { len, stride }| stride * len.saturating_sub(1) as isize;
        let first = target
            .reversed
            .iter()
            .map(|&axis| reach(forwards(axis)))
            .sum();
        Ok(Self::arrange(array, axes, first, |axis| {
            let Axis { len, stride } = forwards(axis);
            let sign = if target.reversed.contains(&axis) {
                -1
            } else {
                1
            };
            let stride = sign * stride;
            Axis { len, stride }
        }))
    }

    fn arrange(
        array: &'a NumpyArray<'_>,
        axes: &Axes,
        first: isize,
        axis: impl Fn(usize) -> Axis,
    ) -> Self {
        let dtype = array.dtype();
        assert_eq!(value_type(&dtype), Some(T::TYPE));
        let (leading, rest) = axes.split();
        let mut merged: Vec<Axis> = Vec::new();
        for inner in leading.iter().map(|&number| axis(number)) {
            match merged.last_mut() {
                Some(outer) if outer.stride == inner.stride * inner.len as isize => {
                    (outer.len, outer.stride) = (outer.len * inner.len, inner.stride);
                }
                _ => merged.push(inner),
            }
        }
        let leading = Axis {
            len: merged.iter().map(|axis| axis.len).product(),
            stride: merged.last().map_or(0, |axis| axis.stride),
        };
        Self {
            first: data(array).wrapping_offset(first),
            merged,
            axes: [leading]
                .into_iter()
                .chain(rest.iter().map(|&number| axis(number)))
                .collect(),
            is_swapped: dtype.is_native_byteorder() == Some(false),
            array: PhantomData,
        }
    }

    pub fn whole(&self) -> Vec<Range<usize>> {
        self.axes.iter().map(|axis| 0..axis.len).collect()
    }

    /// The one value, if it is broadcast along every axis.
    pub fn constant(&self) -> Option<T> {
        let mut all = self.merged.iter().chain(&self.axes[1..]);
        let is_broadcast = all.all(|axis| axis.len == 1 || axis.len > 1 && axis.stride == 0);
        is_broadcast.then(|| {
            let mut value = [T::zeroed()];
            self.copy(&vec![0..1; self.axes.len()], &mut value);
            value[0]
        })
    }

    /// The size of the pieces to code, which are whole layers of blocks if that saves a copy.
    pub fn piece_len(&self, threads: usize) -> usize {
        let padded = self.axes[1..]
            .iter()
            .map(|axis| axis.len.next_multiple_of(4));
        let layer = padded.fold(4, usize::saturating_mul);
        match self.borrow(&self.whole()) {
            Some(_) if layer <= LENT_PIECE_LEN => layer.max(threads * PIECE_LEN),
            _ => threads.min(16) * PIECE_LEN,
        }
    }

    /// The row-major values of a box, in place or else in `scratch`.
    pub fn lend<'s>(&'s self, region: &[Range<usize>], scratch: &'s mut Vec<T>) -> &'s [T] {
        self.borrow(region).unwrap_or_else(|| {
            scratch.resize(len_of(region), T::zeroed());
            self.copy(region, scratch);
            scratch
        })
    }

    /// The row-major values of a box, if that is how they lie.
    pub fn borrow(&self, region: &[Range<usize>]) -> Option<&[T]> {
        if len_of(region) == 0 {
            return Some(&[]);
        }
        let mut len = 1;
        for (axis, range) in self.axes.iter().zip(region).rev() {
            if range.len() > 1 && axis.stride != (len * size_of::<T>()) as isize {
                return None;
            }
            len *= range.len();
        }
        let start = self.corner(region).cast::<T>();
        let is_plain = start.is_aligned() && !self.is_swapped && self.merged.len() < 2;
        // SAFETY: the box lies within the array, and its values are aligned and side by side.
        is_plain.then(|| unsafe { std::slice::from_raw_parts(start, len) })
    }

    /// Copies the row-major values from index `first` on.
    pub fn copy_from(&self, first: usize, out: &mut [T]) {
        let shape: Vec<_> = self.axes.iter().map(|axis| axis.len).collect();
        crate::select::for_each_box(&shape, first, out, |region, out| self.copy(region, out));
    }

    /// The address of the first value of a box that is not empty.
    fn corner(&self, region: &[Range<usize>]) -> *const u8 {
        let mut pairs = self.axes.iter().zip(region);
        assert!(
            region.len() == self.axes.len() && pairs.all(|(axis, range)| range.end <= axis.len)
        );
        let (mut offset, mut rest) = (0, region[0].start);
        for axis in self.merged.iter().rev() {
            offset += (rest % axis.len) as isize * axis.stride;
            rest /= axis.len;
        }
        for (axis, range) in self.axes.iter().zip(region).skip(1) {
            offset += range.start as isize * axis.stride;
        }
        self.first.wrapping_offset(offset)
    }

    fn copy(&self, region: &[Range<usize>], out: &mut [T]) {
        assert_eq!(out.len(), len_of(region));
        if self.merged.len() > 1 && region[0].len() > 1 {
            let mut layer = region.to_vec();
            for (at, out) in (region[0].clone()).zip(out.chunks_mut(len_of(&region[1..]))) {
                layer[0] = at..at + 1;
                self.copy(&layer, out);
            }
            return;
        }
        // Each axis of the box with its stride in `out`, the fastest first.
        let (mut loops, mut step) = ([(Axis { len: 1, stride: 0 }, 0); 4], 1);
        for (own, (axis, range)) in loops.iter_mut().zip(self.axes.iter().zip(region).rev()) {
            let len = range.len();
            *own = (Axis { len, ..*axis }, step);
            step *= len;
        }
        let [(row, _), mut others @ ..] = loops;
        // A transposed box is read in narrow bands, in the order in which it lies, so that each
        // cache line is used up at once.
        let gap = |axis: Axis| match axis.stride.unsigned_abs() {
            gap if gap > 0 && axis.len > 1 => gap,
            _ => usize::MAX,
        };
        others.sort_by_key(|other| gap(other.0));
        let is_transposed = gap(others[0].0) < row.stride.unsigned_abs();
        let band = if is_transposed { 8 } else { row.len };
        let (corner, [inner, middle, outer]) = (self.corner(region), others);
        let places = |(axis, step): (Axis, usize)| {
            (0..axis.len).map(move |at| (at as isize * axis.stride, at * step))
        };
        for column in (0..row.len).step_by(band) {
            let len = band.min(row.len - column);
            for a in places(outer) {
                for b in places(middle) {
                    let start = corner.wrapping_offset(column as isize * row.stride + a.0 + b.0);
                    for c in places(inner) {
                        let out = &mut out[column + a.1 + b.1 + c.1..][..len];
                        // SAFETY: this is part of a row of the box, which lies within the array.
                        unsafe { copy_row(start.wrapping_offset(c.0), row.stride, out) };
                    }
                }
            }
        }
        if self.is_swapped {
            zfarray::Backend::current().run(
                #[inline(always)]
                || {
                    out.iter_mut()
                        .for_each(|value| *value = value.byte_swapped())
                },
            );
        }
    }
}

/// # Safety
/// `out.len()` values, `stride` bytes apart, must be readable from `start` on.
#[inline(always)]
unsafe fn copy_row<T: Value>(start: *const u8, stride: isize, out: &mut [T]) {
    // SAFETY: the caller vouches for the addresses, and any bits are a `T`.
    unsafe {
        let read = |at: usize| {
            start
                .offset(at as isize * stride)
                .cast::<T>()
                .read_unaligned()
        };
        if stride == 0 {
            out.fill(read(0));
        } else if stride == size_of::<T>() as isize && out.len() > 8 {
            std::ptr::copy_nonoverlapping(start, out.as_mut_ptr().cast(), size_of_val(out));
        } else {
            (out.iter_mut().enumerate()).for_each(|(at, value)| *value = read(at));
        }
    }
}
