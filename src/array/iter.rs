//! By-value iterators in row-major order. They decode a slab at a time for themselves.

use std::iter::FusedIterator;

use zfarray_codec::Backend;

use super::chunks::Chunks;
use super::{Array, View, ViewMut};
use crate::cache::{Cached, slow_path};
use crate::element::Element;
use crate::shape::{Tile, advance, take_run, unflatten};

/// Decoded elements, and the number of the first.
#[derive(Clone)]
struct Slab<T> {
    values: Vec<T>,
    first: usize,
}

impl<T: Element> Slab<T> {
    const EMPTY: Self = Self {
        values: Vec::new(),
        first: 0,
    };

    /// Decodes the slab around `position`, unless this is it, and returns the place in it.
    #[inline(always)]
    fn seek<const D: usize>(
        &mut self,
        position: usize,
        chunks: &Chunks<D>,
        cached: &Cached<T, D>,
    ) -> usize {
        if position.wrapping_sub(self.first) >= self.values.len() {
            // By value, so that the iterator's address does not escape and it stays in registers.
            let buffer = std::mem::take(&mut self.values);
            (self.values, self.first) = slow_path(move || chunks.read(cached, position, buffer));
        }
        position - self.first
    }
}

/// The state of an iterator, apart from the array that it borrows or owns.
#[derive(Clone)]
struct Cursor<T, const D: usize> {
    // Boxed, so that a miss takes no address inside the iterator.
    chunks: Box<Chunks<D>>,
    /// It never reaches past `end`, so that `next` makes one comparison.
    front: Slab<T>,
    /// The next element, counted from the start of `front`.
    place: usize,
    back: Slab<T>,
    end: usize,
}

impl<T: Element, const D: usize> Cursor<T, D> {
    fn new(cached: &Cached<T, D>, tile: Tile<D>) -> Self {
        Self {
            chunks: Box::new(Chunks::new(cached, tile)),
            front: Slab::EMPTY,
            place: 0,
            back: Slab::EMPTY,
            end: tile.len(),
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.end - self.front.first - self.place
    }

    /// Makes `front` hold the next element, if there is one.
    #[inline(always)]
    fn refill(&mut self, cached: &Cached<T, D>) -> Option<()> {
        let position = Some(self.front.first + self.place).filter(|&next| next < self.end)?;
        self.place = self.front.seek(position, &self.chunks, cached);
        self.front.values.truncate(self.end - self.front.first);
        Some(())
    }

    #[inline(always)]
    fn next(&mut self, cached: &Cached<T, D>) -> Option<T> {
        loop {
            if let Some(&value) = self.front.values.get(self.place) {
                self.place += 1;
                return Some(value);
            }
            self.refill(cached)?;
        }
    }

    #[inline(always)]
    fn nth_back(&mut self, skipped: usize, cached: &Cached<T, D>) -> Option<T> {
        let exists = skipped < self.len();
        self.end -= if exists { skipped + 1 } else { self.len() };
        self.front.values.truncate(self.end - self.front.first);
        exists.then(|| {
            let place = self.back.seek(self.end, &self.chunks, cached);
            self.back.values[place]
        })
    }

    /// Runs `add` on each slab, compiled for the CPU's widest vectors.
    #[inline]
    fn fold_slices<B>(
        mut self,
        cached: &Cached<T, D>,
        mut sum: B,
        mut add: impl FnMut(B, &[T]) -> B,
    ) -> B {
        let backend = Backend::current();
        while self.refill(cached).is_some() {
            let values = &self.front.values[self.place..];
            self.place += values.len();
            sum = backend.run(
                #[inline(always)]
                || add(sum, values),
            );
        }
        sum
    }
}

/// The elements of an array or view, from [`Array::iter`].
#[derive(Clone)]
pub struct Iter<'a, T: Element, const D: usize> {
    cached: &'a Cached<'a, T, D>,
    cursor: Cursor<T, D>,
}

impl<'a, T: Element, const D: usize> Iter<'a, T, D> {
    #[inline]
    pub(super) fn new(cached: &'a Cached<'a, T, D>, tile: Tile<D>) -> Self {
        let cursor = Cursor::new(cached, tile);
        Self { cached, cursor }
    }
}

/// The elements of an array that the iterator owns.
pub struct IntoIter<T: Element, const D: usize> {
    cached: Box<Cached<'static, T, D>>,
    cursor: Cursor<T, D>,
}

macro_rules! impl_iterator {
    ($iterator:ty) => {
        impl<T: Element, const D: usize> Iterator for $iterator {
            type Item = T;

            #[inline(always)]
            fn next(&mut self) -> Option<T> {
                self.cursor.next(&self.cached)
            }

            #[inline(always)]
            fn nth(&mut self, skipped: usize) -> Option<T> {
                self.cursor.place += skipped.min(self.cursor.len());
                self.next()
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.cursor.len(), Some(self.cursor.len()))
            }

            fn count(self) -> usize {
                self.len()
            }

            fn last(mut self) -> Option<T> {
                self.next_back()
            }

            #[inline]
            fn fold<B, F: FnMut(B, T) -> B>(self, initial: B, mut add: F) -> B {
                self.cursor
                    .fold_slices(&self.cached, initial, |sum, values| {
                        values.iter().copied().fold(sum, &mut add)
                    })
            }
        }

        impl<T: Element, const D: usize> DoubleEndedIterator for $iterator {
            #[inline(always)]
            fn next_back(&mut self) -> Option<T> {
                self.nth_back(0)
            }

            #[inline(always)]
            fn nth_back(&mut self, skipped: usize) -> Option<T> {
                self.cursor.nth_back(skipped, &self.cached)
            }
        }

        impl<T: Element, const D: usize> ExactSizeIterator for $iterator {}
        impl<T: Element, const D: usize> FusedIterator for $iterator {}
    };
}

impl_iterator!(Iter<'_, T, D>);
impl_iterator!(IntoIter<T, D>);

/// Each index of an array or view and its element, from [`Array::indexed_iter`].
#[derive(Clone)]
pub struct IndexedIter<'a, T: Element, const D: usize, const R: usize = D> {
    values: Iter<'a, T, D>,
    shape: [usize; R],
    next: [usize; R],
}

impl<'a, T: Element, const D: usize, const R: usize> IndexedIter<'a, T, D, R> {
    #[inline]
    pub(super) fn new(values: Iter<'a, T, D>, shape: [usize; R]) -> Self {
        Self {
            values,
            shape,
            next: [0; R],
        }
    }
}

impl<T: Element, const D: usize, const R: usize> Iterator for IndexedIter<'_, T, D, R> {
    type Item = ([usize; R], T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let value = self.values.next()?;
        Some((advance(&mut self.next, self.shape), value))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.values.size_hint()
    }

    #[inline]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, initial: B, mut add: F) -> B {
        let (shape, mut next) = (self.shape, self.next);
        let Iter { cached, cursor } = self.values;
        // Row by row, so that the inner loop is a plain one.
        cursor.fold_slices(
            cached,
            initial,
            #[inline(always)]
            |mut sum, mut values| {
                while !values.is_empty() {
                    let (mut index, length) = take_run(&mut next, shape, values.len());
                    let (first, row);
                    (first, (row, values)) = (index[R - 1], values.split_at(length));
                    for (step, &value) in row.iter().enumerate() {
                        index[R - 1] = first + step;
                        sum = add(sum, (index, value));
                    }
                }
                sum
            },
        )
    }
}

impl<T: Element, const D: usize, const R: usize> DoubleEndedIterator for IndexedIter<'_, T, D, R> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let value = self.values.next_back()?;
        let position = self.values.cursor.end;
        Some((unflatten(self.shape, position), value))
    }
}

impl<T: Element, const D: usize, const R: usize> ExactSizeIterator for IndexedIter<'_, T, D, R> {}
impl<T: Element, const D: usize, const R: usize> FusedIterator for IndexedIter<'_, T, D, R> {}

impl<T: Element, const D: usize> IntoIterator for Array<T, D> {
    type Item = T;
    type IntoIter = IntoIter<T, D>;

    fn into_iter(self) -> IntoIter<T, D> {
        IntoIter {
            cursor: self.iter().cursor,
            cached: Box::new(self.cached),
        }
    }
}

macro_rules! impl_into_iterator {
    ($($source:ty $(, $rank:ident)?;)*) => {$(
        impl<'a, T: Element, const D: usize $(, const $rank: usize)?> IntoIterator for $source {
            type Item = T;
            type IntoIter = Iter<'a, T, D>;

            #[inline]
            fn into_iter(self) -> Iter<'a, T, D> {
                self.iter()
            }
        }
    )*};
}

impl_into_iterator! {
    &'a Array<T, D>;
    View<'a, T, D, R>, R;
    &View<'a, T, D, R>, R;
    &'a ViewMut<'_, T, D, R>, R;
}
