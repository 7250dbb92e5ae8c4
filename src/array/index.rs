//! `a[index]`, for arrays and views.

use std::fmt::Debug;
use std::ops::{Index, IndexMut};

use super::{Array, View, ViewMut};
use crate::element::Element;
use crate::shape::unflatten;

/// An index of rank `D`: `[k, j, i]`, `(k, j, i)`, or one `usize` that counts elements in
/// row-major order. Beyond one dimension, such a flat index costs a division per further axis.
pub trait ArrayIndex<const D: usize>: Copy + Debug {
    /// The position along each axis of `shape`. It may be out of bounds.
    fn position(self, shape: [usize; D]) -> [usize; D];
}

impl<const D: usize> ArrayIndex<D> for [usize; D] {
    #[inline(always)]
    fn position(self, _: [usize; D]) -> [usize; D] {
        self
    }
}

impl<const D: usize> ArrayIndex<D> for usize {
    #[inline(always)]
    fn position(self, shape: [usize; D]) -> [usize; D] {
        unflatten(shape.map(|length| length.max(1)), self)
    }
}

macro_rules! tuple_index {
    ($($rank:literal: $tuple:ty),*) => {$(
        impl ArrayIndex<$rank> for $tuple {
            #[inline(always)]
            fn position(self, _: [usize; $rank]) -> [usize; $rank] {
                self.into()
            }
        }
    )*};
}

tuple_index!(2: (usize, usize), 3: (usize, usize, usize), 4: (usize, usize, usize, usize));

/// Panics. The arguments are copied here, off the hot path, so that a loop need not keep them in
/// memory just in case.
#[inline(always)]
#[track_caller]
pub(super) fn out_of_bounds<const R: usize>(index: impl ArrayIndex<R>, shape: [usize; R]) -> ! {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn report(index: &dyn Debug, shape: &[usize]) -> ! {
        panic!("index {index:?} is out of bounds for shape {shape:?}")
    }
    report(&{ index }, &{ shape })
}

impl<T: Element, const D: usize, I: ArrayIndex<D>> Index<I> for Array<T, D> {
    type Output = T;

    /// A reference that stays valid however much else is read.
    ///
    /// # Panics
    /// If `index` is out of bounds. [`Array::get`] is the checked form.
    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        match self.cached.element(index.position(self.cached.shape())) {
            Some(element) => element,
            None => out_of_bounds(index, self.cached.shape()),
        }
    }
}

impl<T: Element, const D: usize, I: ArrayIndex<D>> IndexMut<I> for Array<T, D> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        let shape = self.cached.shape();
        match self.cached.element_mut(index.position(shape)) {
            Some(element) => element,
            None => out_of_bounds(index, shape),
        }
    }
}

impl<'a, T: Element, const D: usize, const R: usize> View<'a, T, D, R> {
    #[inline(always)]
    #[track_caller]
    fn element(self, index: impl ArrayIndex<R>) -> &'a T {
        if let Some(position) = self.frame.locate(index)
            && let Some(element) = self.cached.element(position)
        {
            return element;
        }
        out_of_bounds(index, self.frame.shape)
    }
}

impl<T: Element, const D: usize, const R: usize, I: ArrayIndex<R>> Index<I> for View<'_, T, D, R> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        self.element(index)
    }
}

impl<T: Element, const D: usize, const R: usize, I: ArrayIndex<R>> Index<I>
    for ViewMut<'_, T, D, R>
{
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        self.view().element(index)
    }
}

impl<T: Element, const D: usize, const R: usize, I: ArrayIndex<R>> IndexMut<I>
    for ViewMut<'_, T, D, R>
{
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        let shape = self.shape();
        match self.get_mut(index) {
            Some(element) => element,
            None => out_of_bounds(index, shape),
        }
    }
}
