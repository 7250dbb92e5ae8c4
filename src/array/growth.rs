//! What a one-dimensional array has in common with `Vec` alone: a length that changes at the end.

use super::Array1;
use crate::element::Element;
use crate::error::Result;
use crate::mode::Mode;

impl<T: Element> Array1<T> {
    /// An empty array.
    ///
    /// # Errors
    /// If the mode is not valid for this type in one dimension.
    pub fn new(mode: Mode) -> Result<Self> {
        Self::zeros([0], mode)
    }

    /// Collects `values`, holding only a few thousand uncompressed at a time.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn from_iter(values: impl IntoIterator<Item = T>, mode: Mode) -> Result<Self> {
        let mut array = Self::new(mode)?;
        array.extend(values);
        array.flush();
        Ok(array)
    }

    /// Appends an element, in amortised constant time.
    ///
    /// # Panics
    /// If memory runs out.
    #[inline]
    pub fn push(&mut self, value: T) {
        self.cached.push(value);
    }

    /// Removes the last element and returns it.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.cached.pop()
    }

    /// Appends copies of `values`.
    pub fn extend_from_slice(&mut self, values: &[T]) {
        self.extend(values);
    }

    /// Keeps at most the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        self.cached.truncate(len);
    }

    /// Removes every element. The mode and the budget stay.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// The first element.
    pub fn first(&self) -> Option<T> {
        self.get(0)
    }

    /// The last element.
    pub fn last(&self) -> Option<T> {
        self.get(self.len().checked_sub(1)?)
    }
}

impl<T: Element> Extend<T> for Array1<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        self.cached.extend(values.into_iter());
    }
}

impl<'a, T: Element> Extend<&'a T> for Array1<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        self.cached.extend(values.into_iter().copied());
    }
}

/// `collect` for arrays, which need a mode.
///
/// ```
/// use zfarray::{CollectArray, Mode};
///
/// let roots = (0..100).map(|i| f64::from(i).sqrt()).collect_array(Mode::Rate(24.0))?;
/// assert_eq!(roots.len(), 100);
/// # Ok::<(), zfarray::Error>(())
/// ```
pub trait CollectArray: Iterator<Item: Element> + Sized {
    /// The same as [`Array1::from_iter`].
    ///
    /// # Errors
    /// If the mode is not valid for this type in one dimension.
    fn collect_array(self, mode: Mode) -> Result<Array1<Self::Item>> {
        Array1::from_iter(self, mode)
    }
}

impl<I: Iterator<Item: Element>> CollectArray for I {}
