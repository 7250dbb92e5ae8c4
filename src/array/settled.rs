//! Reading an array's blocks with its pending writes, without flushing it or copying all of it.

use super::Array;
use crate::element::Element;
use crate::store::{Segment, Store};

/// An array's segments as they would be after a flush.
pub(crate) struct Settled<'a, T: Element, const D: usize> {
    stored: &'a Store<T, D>,
    changed: Option<Store<T, D>>,
}

impl<'a, T: Element, const D: usize> Settled<'a, T, D> {
    pub fn new(array: &'a Array<T, D>) -> Self {
        Self {
            stored: array.store(),
            changed: (array.cached.has_pending()).then(|| array.cached.settled_excerpt()),
        }
    }

    /// A store with the right settings, which may lack segments.
    pub fn store(&self) -> &Store<T, D> {
        self.changed.as_ref().unwrap_or(self.stored)
    }

    /// The segments with this number, one for each component.
    pub fn group(&self, number: usize) -> &[Segment<T::Scalar>] {
        match self.store().group(number) {
            unchanged if unchanged[0].blocks() == 0 => self.stored.group(number),
            own => own,
        }
    }
}
