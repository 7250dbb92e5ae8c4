//! One program for plain and compressed storage.

use std::ops::IndexMut;

use super::Array;
use crate::element::Element;
use crate::error::{Error, ErrorKind, Result};
use crate::mode::Mode;
use crate::shape::flatten;

/// What a numerical code needs of a `Vec`, so that it can run on one or on an [`Array`].
///
/// Indices are flat, in row-major order. A `Vec` takes any shape and ignores the mode.
///
/// ```
/// use zfarray::{Array1, Mode, Storage};
///
/// fn smooth<S: Storage<f64>>(n: usize) -> zfarray::Result<f64> {
///     let mut u = S::generate(&[n], Mode::Rate(32.0), |i| (i as f64).sqrt())?;
///     for i in 1..n - 1 {
///         u[i] = 0.5 * (u[i - 1] + u[i + 1]);
///     }
///     Ok(u.values().sum())
/// }
///
/// let (plain, compressed) = (smooth::<Vec<f64>>(100)?, smooth::<Array1<f64>>(100)?);
/// assert!((plain - compressed).abs() < 1e-4);
/// # Ok::<(), zfarray::Error>(())
/// ```
pub trait Storage<T: Element>: IndexMut<usize, Output = T> + Clone + Send + Sync {
    /// Storage that holds `value(flat index)`, called once per element and in no fixed order.
    ///
    /// # Errors
    /// If the shape is too large, or an array cannot have this shape or mode.
    fn generate(shape: &[usize], mode: Mode, value: impl FnMut(usize) -> T) -> Result<Self>;

    /// Storage that holds zeros.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate).
    fn zeroed(shape: &[usize], mode: Mode) -> Result<Self> {
        Self::generate(shape, mode, |_| T::zeroed())
    }

    /// The number of elements.
    fn len(&self) -> usize;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One element by value, in the way that suits scattered reads.
    ///
    /// # Panics
    /// If `index` is out of bounds.
    fn value(&self, index: usize) -> T;

    /// The elements by value, in order.
    fn values(&self) -> impl ExactSizeIterator<Item = T>;

    /// Calls `change` with each flat index and its element, in order.
    fn update(&mut self, change: impl FnMut(usize, &mut T));

    /// Frees whatever is not needed to hold the values.
    fn compact(&mut self);

    /// The bytes held now.
    fn held_bytes(&self) -> usize;
}

impl<T: Element> Storage<T> for Vec<T> {
    fn generate(shape: &[usize], _: Mode, value: impl FnMut(usize) -> T) -> Result<Self> {
        let len = (shape.iter()).fold(1_usize, |len, &length| len.saturating_mul(length));
        let mut values = Self::new();
        values.try_reserve_exact(len).map_err(|error| {
            let message = format!("cannot hold shape {shape:?}: {error}");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        values.extend((0..len).map(value));
        Ok(values)
    }

    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn value(&self, index: usize) -> T {
        self[index]
    }

    fn values(&self) -> impl ExactSizeIterator<Item = T> {
        self.iter().copied()
    }

    fn update(&mut self, mut change: impl FnMut(usize, &mut T)) {
        (self.iter_mut().enumerate()).for_each(|(index, value)| change(index, value));
    }

    fn compact(&mut self) {
        self.shrink_to_fit();
    }

    fn held_bytes(&self) -> usize {
        size_of::<Self>() + self.capacity() * size_of::<T>()
    }
}

impl<T: Element, const D: usize> Storage<T> for Array<T, D> {
    fn generate(shape: &[usize], mode: Mode, mut value: impl FnMut(usize) -> T) -> Result<Self> {
        let shape = with_rank(shape)?;
        Self::from_fn(shape, mode, |index| value(flatten(shape, index)))
    }

    fn zeroed(shape: &[usize], mode: Mode) -> Result<Self> {
        Self::zeros(with_rank(shape)?, mode)
    }

    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    #[track_caller]
    fn value(&self, index: usize) -> T {
        match self.get(index) {
            Some(value) => value,
            None => super::index::out_of_bounds(index, self.shape()),
        }
    }

    fn values(&self) -> impl ExactSizeIterator<Item = T> {
        self.iter()
    }

    fn update(&mut self, mut change: impl FnMut(usize, &mut T)) {
        let shape = self.shape();
        self.for_each_mut(|index, value| change(flatten(shape, index), value));
    }

    fn compact(&mut self) {
        self.flush();
    }

    fn held_bytes(&self) -> usize {
        self.memory().total()
    }
}

/// An `Array1` takes any shape, as a `Vec` does; other ranks take their own.
fn with_rank<const D: usize>(shape: &[usize]) -> Result<[usize; D]> {
    if D == 1 {
        return Ok([(shape.iter()).fold(1_usize, |len, &length| len.saturating_mul(length)); D]);
    }
    let wrong_rank = |_| Error::invalid(format!("shape {shape:?} does not have {D} axes"));
    shape.try_into().map_err(wrong_rank)
}
