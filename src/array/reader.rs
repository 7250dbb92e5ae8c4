//! Cached by-value reads for one thread.

use super::index::out_of_bounds;
use super::{ArrayIndex, View};
use crate::cache::Recent;
use crate::element::Element;

/// Reads elements by value through a cache of its own. Give one to each thread of a gather: they
/// share nothing that changes, and use neither the window nor a lock.
///
/// ```
/// use zfarray::{Array1, Mode};
///
/// let nodes = Array1::from_fn([1000], Mode::Rate(32.0), |[i]| i as f64)?;
/// let mut reader = nodes.reader();
/// let sum: f64 = [7, 700, 8].into_iter().map(|node| reader.at(node)).sum();
/// assert_eq!(sum, 715.0);
/// # Ok::<(), zfarray::Error>(())
/// ```
pub struct Reader<'a, T: Element, const D: usize, const R: usize = D> {
    view: View<'a, T, D, R>,
    // Boxed, so that the compiler can tell that a miss leaves the view alone.
    recent: Box<Recent>,
}

impl<'a, T: Element, const D: usize, const R: usize> Reader<'a, T, D, R> {
    pub(super) fn new(view: View<'a, T, D, R>, budget: usize) -> Self {
        Self {
            view,
            recent: Box::new(view.cached.recent(budget)),
        }
    }

    /// The element at `index`, or `None` if that is out of bounds.
    #[inline(always)]
    pub fn get(&mut self, index: impl ArrayIndex<R>) -> Option<T> {
        let position = self.view.frame.locate(index)?;
        self.view.cached.value_through(&mut self.recent, position)
    }

    /// The element at `index`.
    ///
    /// # Panics
    /// If `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&mut self, index: impl ArrayIndex<R>) -> T {
        match self.get(index) {
            Some(value) => value,
            None => out_of_bounds(index, self.view.shape()),
        }
    }
}
