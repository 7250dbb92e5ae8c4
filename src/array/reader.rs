//! Cached by-value reads for one thread.

use std::mem::ManuallyDrop;

use super::index::out_of_bounds;
use super::{ArrayIndex, View};
use crate::cache::{Recent, slow_path};
use crate::element::Element;

/// Reads elements by value through a cache of its own. Give one to each thread of a gather: it
/// uses neither the window nor a lock.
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
    recent: OwnCache,
}

/// Boxed, so that the compiler can tell that a miss leaves the view alone. An array that fits
/// its budget needs none: its own heap lines are faster, and all readers share them.
struct OwnCache(ManuallyDrop<Option<Box<Recent>>>);

impl Drop for OwnCache {
    /// A gather's sums are still alive here, and plain calls to free would spill them in its loop.
    #[inline(always)]
    fn drop(&mut self) {
        let recent = self.0.take();
        slow_path(move || drop(recent));
    }
}

impl<'a, T: Element, const D: usize, const R: usize> Reader<'a, T, D, R> {
    pub(super) fn new(view: View<'a, T, D, R>, budget: Option<usize>) -> Self {
        let cached = view.cached;
        let budget = budget.or((!cached.fits_budget()).then(|| cached.budget()));
        let recent = budget.map(|bytes| Box::new(cached.recent(bytes)));
        Self {
            view,
            recent: OwnCache(ManuallyDrop::new(recent)),
        }
    }

    /// The element at `index`, or `None` if that is out of bounds.
    #[inline(always)]
    pub fn get(&mut self, index: impl ArrayIndex<R>) -> Option<T> {
        let position = self.view.frame.locate(index)?;
        match &mut *self.recent.0 {
            Some(recent) => self.view.cached.value_through(recent, position),
            None => self.view.cached.element(position).copied(),
        }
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
