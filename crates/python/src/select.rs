//! NumPy's basic indexing, and where its selections lie in the shape that is coded.

use std::ops::Range;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PySlice, PyTuple};
use zfarray::axes;

use crate::error::{Failure, Result};
use crate::lattice::{Lattice, Picks, Steps};

pub fn len_of(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

/// The values that coding a shape takes, with each axis padded to whole blocks.
pub fn padded_len(shape: &[usize]) -> usize {
    (shape.iter()).fold(1, |len, n| {
        len.saturating_mul(n.div_ceil(4).saturating_mul(4))
    })
}

/// Cuts room for the row-major values of a shape, from index `first` on, into boxes.
pub fn for_each_box<T>(
    shape: &[usize],
    mut first: usize,
    mut out: &mut [T],
    mut fill: impl FnMut(&[Range<usize>], &mut [T]),
) {
    while !out.is_empty() {
        let (mut region, mut stride, mut is_whole) = (vec![0..0; shape.len()], 1, true);
        for (range, &length) in region.iter_mut().zip(shape).rev() {
            let at = first / stride % length;
            let count = if is_whole {
                (out.len() / stride).clamp(1, length - at)
            } else {
                1
            };
            *range = at..at + count;
            (stride, is_whole) = (stride * length, is_whole && count == length);
        }
        let values = out.split_off_mut(..len_of(&region)).expect("the box fits");
        first += values.len();
        fill(&region, values);
    }
}

/// A shape as Python sees it, and as it is coded.
#[derive(Clone, PartialEq)]
pub struct Axes {
    pub shape: Vec<usize>,
    pub coded: Vec<usize>,
    /// The axes of `shape` that are not dropped.
    kept: Vec<usize>,
}

impl Axes {
    pub fn coded(shape: &[usize]) -> Result<Self> {
        axes::checked_len(shape)?;
        Ok(Self {
            shape: shape.to_vec(),
            coded: axes::coded(shape),
            kept: (0..shape.len()).filter(|&axis| shape[axis] != 1).collect(),
        })
    }

    /// For one to four axes, of which none is dropped.
    pub fn verbatim(shape: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            coded: shape.to_vec(),
            kept: (0..shape.len()).collect(),
        }
    }

    /// Those of a file. An original shape that was coded in some other way is given up.
    pub fn stored(original: &[usize], coded: &[usize]) -> Self {
        let restored = Self::coded(original).ok().filter(|it| it.coded == coded);
        restored.unwrap_or_else(|| Self::verbatim(coded))
    }

    pub fn len(&self) -> usize {
        self.coded.iter().product()
    }

    /// The axes that make up the first coded one, and those that are coded as they are.
    pub fn split(&self) -> (&[usize], &[usize]) {
        self.kept.split_at(self.kept.len() + 1 - self.coded.len())
    }

    /// The shape with one element for each block.
    pub fn block_shape(&self) -> Vec<usize> {
        let is_merged = self.split().0.len() > 1;
        let shape = if is_merged { &self.coded } else { &self.shape };
        shape.iter().map(|length| length.div_ceil(4)).collect()
    }

    /// The row-major index that a key names, if it has one valid index for each axis.
    pub fn element(&self, key: &Bound<'_, PyAny>) -> Option<usize> {
        let (mut flat, mut count) = (0, 0);
        for item in items(key) {
            let length = *self.shape.get(count)?;
            flat = flat * length + position(whole_number(&item)?, count, length).ok()?;
            count += 1;
        }
        (count == self.shape.len()).then_some(flat)
    }

    /// What a key selects, unless it needs more than basic indexing.
    pub fn select(&self, key: &Bound<'_, PyAny>) -> Result<Option<Selection>> {
        let (items, rank): (Vec<_>, _) = (items(key).collect(), self.shape.len());
        let is_ellipsis = |item: &Bound<'_, PyAny>| item.is_instance_of::<PyEllipsis>();
        let takes_axis = |item: &&Bound<'_, PyAny>| !item.is_none() && !is_ellipsis(item);
        let mut indices = items.iter().filter(takes_axis);
        let given = indices.clone().count();
        if !indices.all(|item| item.is_instance_of::<PySlice>() || whole_number(item).is_some()) {
            return Ok(None);
        } else if given > rank {
            return Err(index_error(format!(
                "too many indices for array: array is {rank}-dimensional, but {given} were indexed"
            )));
        } else if items.iter().filter(|item| is_ellipsis(item)).count() > 1 {
            return Err(index_error("an index can only have one ellipsis".into()));
        }
        let mut selection = Selection::default();
        for item in &items {
            let axis = selection.slices.len();
            if item.is_none() {
                selection.shape.push(1);
            } else if is_ellipsis(item) {
                selection.push_whole(&self.shape[axis..][..rank - given]);
            } else if let Ok(slice) = item.cast::<PySlice>() {
                let found = slice.indices(self.shape[axis] as isize)?;
                selection.push_slice(found.start, found.step, found.slicelength);
            } else if let Some(index) = whole_number(item) {
                let start = position(index, axis, self.shape[axis])?;
                selection.slices.push(Steps::new(start, 1, 1));
                selection.places.push(None);
            }
        }
        selection.push_whole(&self.shape[selection.slices.len()..]);
        Ok(Some(selection))
    }

    pub fn everything(&self) -> Selection {
        let mut selection = Selection::default();
        selection.push_whole(&self.shape);
        selection
    }

    /// The coded indices of a selection that is not empty.
    pub fn lattice(&self, selection: &Selection) -> Lattice {
        let (merged, rest) = self.split();
        let first = merged
            .iter()
            .fold(Picks::Steps(Steps::new(0, 1, 1)), |outer, &axis| {
                outer.nest(selection.slices[axis], self.shape[axis])
            });
        let rest = rest
            .iter()
            .map(|&axis| Picks::Steps(selection.slices[axis]));
        Lattice([first].into_iter().chain(rest).collect())
    }
}

fn items<'py>(key: &Bound<'py, PyAny>) -> impl Iterator<Item = Bound<'py, PyAny>> {
    let tuple = key.cast::<PyTuple>().ok();
    let alone = tuple.is_none().then(|| key.clone());
    tuple.into_iter().flatten().chain(alone)
}

fn whole_number(item: &Bound<'_, PyAny>) -> Option<isize> {
    // Slices are common, and a failed conversion builds an exception.
    let is_other = item.is_instance_of::<PySlice>() || item.is_instance_of::<PyBool>();
    (!is_other).then(|| item.extract().ok())?
}

fn position(index: isize, axis: usize, length: usize) -> Result<usize> {
    let from_start = if index < 0 {
        index + length as isize
    } else {
        index
    };
    let inside = usize::try_from(from_start).ok().filter(|&at| at < length);
    inside.ok_or_else(|| {
        index_error(format!(
            "index {index} is out of bounds for axis {axis} with size {length}"
        ))
    })
}

fn index_error(message: String) -> Failure {
    PyIndexError::new_err(message).into()
}

/// The result of basic indexing.
#[derive(Default)]
pub struct Selection {
    pub shape: Vec<usize>,
    /// For each axis of the array.
    pub slices: Vec<Steps>,
    /// The axis of the result that each becomes.
    pub places: Vec<Option<usize>>,
    /// The axes of the array that the result runs through backwards.
    pub reversed: Vec<usize>,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn has_no_steps(&self) -> bool {
        self.slices.iter().all(|slice| slice.step == 1)
    }

    fn push_slice(&mut self, mut start: isize, step: isize, count: usize) {
        if step < 0 && count > 1 {
            self.reversed.push(self.slices.len());
            start += step * (count as isize - 1);
        }
        self.places.push(Some(self.shape.len()));
        self.shape.push(count);
        (self.slices).push(Steps::new(
            start.max(0) as usize,
            step.unsigned_abs(),
            count,
        ));
    }

    fn push_whole(&mut self, lengths: &[usize]) {
        lengths.iter().for_each(|&n| self.push_slice(0, 1, n));
    }
}
