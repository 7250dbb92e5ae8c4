//! The methods that arrays and views share, written once and stamped into each type so that
//! callers need no trait in scope.

/// For a type with `view()`, whose results live for `$life` and whose rank is `$rank`.
macro_rules! reading_methods {
    ($life:lifetime, $rank:ident) => {
        /// The length of each axis. The last varies fastest.
        #[inline(always)]
        pub fn shape(&self) -> [usize; $rank] {
            self.view().frame.shape
        }

        /// The number of elements.
        #[inline(always)]
        pub fn len(&self) -> usize {
            self.shape().iter().product()
        }

        /// Whether there are no elements.
        #[inline(always)]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The element at `index`, or `None` if that is out of bounds.
        ///
        /// For scattered reads this is far faster than `a[index]`: it decodes one block, into a
        /// small cache that belongs to the calling thread.
        #[inline(always)]
        pub fn get(&self, index: impl $crate::ArrayIndex<$rank>) -> Option<T> {
            let view = self.view();
            view.cached.value(view.frame.locate(index)?)
        }

        /// The elements by value, in row-major order.
        pub fn iter(&self) -> $crate::iter::Iter<$life, T, D> {
            let view = self.view();
            $crate::iter::Iter::new(view.cached, view.frame.tile())
        }

        /// Each index and its element, in row-major order.
        pub fn indexed_iter(&self) -> $crate::iter::IndexedIter<$life, T, D, $rank> {
            $crate::iter::IndexedIter::new(self.iter(), self.shape())
        }

        /// The blocks of up to four elements along each axis, in raster order. A view cuts off
        /// the parts of a block that lie outside it.
        pub fn blocks(&self) -> $crate::iter::Blocks<$life, T, D, $rank> {
            $crate::iter::Blocks::new(self.view())
        }

        /// A cache of one's own for scattered reads, as large as the array's budget. An array
        /// that fits its budget lends its own cache instead.
        pub fn reader(&self) -> $crate::Reader<$life, T, D, $rank> {
            $crate::Reader::new(self.view(), None)
        }

        /// As [`reader`](Self::reader), keeping at most `bytes` decoded.
        pub fn reader_with_budget(&self, bytes: usize) -> $crate::Reader<$life, T, D, $rank> {
            $crate::Reader::new(self.view(), Some(bytes))
        }

        /// A view of a box, such as `[0..8, 2..5]`.
        ///
        /// # Errors
        /// If the box does not lie within the shape.
        pub fn slice(
            &self,
            region: impl $crate::Region<$rank>,
        ) -> $crate::Result<$crate::View<$life, T, D, $rank>> {
            let view = self.view();
            Ok($crate::View::new(view.cached, view.frame.slice(region)?))
        }

        /// Decodes a box into `out`, in row-major order.
        ///
        /// # Errors
        /// If the box does not lie within the shape, or `out` has another length.
        pub fn read_region(
            &self,
            region: impl $crate::Region<$rank>,
            out: &mut [T],
        ) -> $crate::Result<()> {
            let view = self.slice(region)?;
            $crate::array::frame::check_len(view.shape(), out.len())?;
            view.cached.read_tile(&view.frame.tile(), out);
            Ok(())
        }

        /// Lends a decoded copy of a box to `read`, as a plain slice in row-major order.
        ///
        /// # Errors
        /// If the box does not lie within the shape.
        pub fn with_region<U>(
            &self,
            region: impl $crate::Region<$rank>,
            read: impl FnOnce(&[T]) -> U,
        ) -> $crate::Result<U> {
            Ok(read(&self.slice(region)?.to_vec()))
        }
    };
}

/// For a type of rank `$rank` with `reading_methods`, a field `cached` and `parts_mut()`.
macro_rules! writing_methods {
    ($rank:ident) => {
        /// Writes one element.
        ///
        /// # Panics
        /// If `index` is out of bounds. [`get_mut`](Self::get_mut) is the checked form.
        #[inline(always)]
        #[track_caller]
        pub fn set(&mut self, index: impl $crate::ArrayIndex<$rank>, value: T) {
            self[index] = value;
        }

        /// The element at `index`, or `None` if that is out of bounds. Its block counts as written.
        #[inline(always)]
        pub fn get_mut(&mut self, index: impl $crate::ArrayIndex<$rank>) -> Option<&mut T> {
            let (cached, frame) = self.parts_mut();
            cached.element_mut(frame.locate(index)?)
        }

        /// Exchanges two elements.
        ///
        /// # Panics
        /// If either index is out of bounds.
        #[track_caller]
        pub fn swap<I: $crate::ArrayIndex<$rank>>(&mut self, first: I, second: I) {
            let shape = self.shape();
            let read = |index| match self.get(index) {
                Some(value) => value,
                None => $crate::array::index::out_of_bounds(index, shape),
            };
            (self[first], self[second]) = (read(second), read(first));
        }

        /// Calls `change` with each index and its element, in row-major order, on this thread.
        /// It stands in for `iter_mut`, whose references could not all be alive at once.
        pub fn for_each_mut(&mut self, mut change: impl FnMut([usize; $rank], &mut T)) {
            let (shape, mut next) = (self.shape(), [0; $rank]);
            let (cached, frame) = self.parts_mut();
            $crate::array::chunks::update(cached, frame.tile(), |mut values| {
                while !values.is_empty() {
                    let (mut index, length) =
                        $crate::shape::take_run(&mut next, shape, values.len());
                    let row;
                    (row, values) = values.split_at_mut(length);
                    for value in row {
                        change(index, value);
                        index[$rank - 1] += 1;
                    }
                }
            });
        }

        /// Copies `values`, in row-major order, into a box.
        ///
        /// # Errors
        /// If the box does not lie within the shape, or `values` has another length.
        pub fn write_region(
            &mut self,
            region: impl $crate::Region<$rank>,
            values: &[T],
        ) -> $crate::Result<()> {
            let (cached, frame) = self.parts_mut();
            let frame = frame.slice(region)?;
            $crate::array::frame::check_len(frame.shape, values.len())?;
            cached.write_tile(&frame.tile(), values);
            Ok(())
        }

        /// Lends a box to `change` as a plain slice in row-major order, and then stores it. If
        /// `change` panics, the box keeps its old values.
        ///
        /// # Errors
        /// If the box does not lie within the shape.
        pub fn with_region_mut<U>(
            &mut self,
            region: impl $crate::Region<$rank>,
            change: impl FnOnce(&mut [T]) -> U,
        ) -> $crate::Result<U> {
            let region = region.ranges(self.shape());
            let mut values = self.slice(region.clone())?.to_vec();
            let result = change(&mut values);
            self.write_region(region, &values).map(|()| result)
        }

        /// A mutable view of everything, which can be split among threads.
        pub fn view_mut(&mut self) -> $crate::ViewMut<'_, T, D, $rank> {
            let (cached, frame) = self.parts_mut();
            $crate::ViewMut::new(cached, frame)
        }

        /// A mutable view of a box, such as `[0..8, 2..5]`.
        ///
        /// # Errors
        /// If the box does not lie within the shape.
        pub fn slice_mut(
            &mut self,
            region: impl $crate::Region<$rank>,
        ) -> $crate::Result<$crate::ViewMut<'_, T, D, $rank>> {
            let (cached, frame) = self.parts_mut();
            Ok($crate::ViewMut::new(cached, frame.slice(region)?))
        }

        /// The most decoded bytes that indexing may hold now, on the heap and in the window.
        pub fn cache_budget(&self) -> usize {
            self.cached.budget()
        }

        /// Flushes, and fixes the [budget](Self::cache_budget) at `bytes`, or at the least that
        /// works, which is eight pages or eight lines. Unlike the default, it never grows.
        pub fn set_cache_budget(&mut self, bytes: usize) {
            self.cached.set_budget(Some(bytes));
        }

        /// Flushes, and returns to the default [budget](Self::cache_budget).
        pub fn reset_cache_budget(&mut self) {
            self.cached.set_budget(None);
        }

        /// The work that indexing has caused so far.
        pub fn cache_stats(&self) -> $crate::CacheStats {
            self.cached.stats()
        }
    };
}
