//! Arrays for front ends in other languages, which read cached values without a call.
//!
//! A [`Lender`] is a handle on an array with a cache, whose lines it shows in a [`LineTable`].
//! Foreign code looks there first, and calls [`read`](Lender::read) or [`write`](Lender::write) on
//! a miss. No handle uses the window. Rust programs want [`Array`] and its views instead.
//!
//! ```
//! use zfarray::lend::Lender;
//! use zfarray::{Array1, Mode};
//!
//! let array = Lender::new(Array1::<f64>::zeros([100], Mode::Lossless)?);
//! array.write([0], |value| *value = 5.0)?;
//! let private = array.private();
//! std::thread::scope(|scope| {
//!     scope.spawn(|| private.write([0], |value| *value += 1.0));
//! });
//! drop(private);
//! assert_eq!(array.read([0])?, 6.0);
//! # Ok::<(), zfarray::Error>(())
//! ```

mod hub;
mod private;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::array::Array;
pub use crate::cache::LineTable;
use crate::cache::{Cached, Jumps};
use crate::element::Float;
use crate::error::{Error, Result};
use hub::Hub;
use private::Private;

/// A handle on an array, with the array's own cache or a [private](Self::private) one.
///
/// Any thread may call any method. The [table](Self::table) is for one thread at a time, and not
/// during a call that says it flushes or uses this handle's cache.
pub struct Lender<T: Float, const D: usize> {
    private: Option<Box<Private<T, D>>>,
    hub: Arc<Hub<T, D>>,
}

/// A panic leaves nothing half done that the next call could trip over.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Float, const D: usize> Lender<T, D> {
    /// The handle that uses the array's own cache.
    pub fn new(array: Array<T, D>) -> Self {
        Self {
            private: None,
            hub: Arc::new(Hub::new(array)),
        }
    }

    /// Another handle, with a cache of its own. It sees what this handle and the array's own have
    /// written so far, for which they are flushed if need be.
    ///
    /// Handles may work at once if no two write to the same block. What a private one writes is
    /// stored by the time it is flushed or dropped. The array's own handle then sees it, and other
    /// private ones do after their next flush.
    pub fn private(&self) -> Self {
        let budget = self.private.as_ref().map(|private| {
            private.flush_if_written();
            private.requested_budget()
        });
        let inherited = self.hub.prepare_to_share();
        let private = Private::new(Arc::clone(&self.hub), budget.unwrap_or(inherited));
        Self {
            private: Some(Box::new(private)),
            hub: Arc::clone(&self.hub),
        }
    }

    /// The lines of this handle's cache. The table keeps its address while the handle lives, and
    /// a line keeps its own until the next call that uses the cache.
    pub fn table(&self) -> &LineTable {
        match &self.private {
            Some(private) => &private.table,
            None => &self.hub.table,
        }
    }

    fn with_cache<R>(
        &self,
        written: Option<[usize; D]>,
        work: impl FnOnce(&mut Cached<'static, T, D>, &mut Jumps<T>) -> Result<R>,
    ) -> Result<R> {
        match &self.private {
            Some(private) => private.with_cache(written, work),
            None => self.hub.enter().with_cache(work),
        }
    }

    /// Reads an element through the cache. Scattered reads decode only one block.
    ///
    /// # Errors
    /// If `index` is out of bounds, or as for [`flush`](Self::flush).
    pub fn read(&self, index: [usize; D]) -> Result<T> {
        self.with_cache(None, |cached, jumps| {
            (cached.lend_value(jumps, index)).ok_or_else(|| out_of_bounds(index, cached.shape()))
        })
    }

    /// Lends `change` an element in the cache, whose block then counts as written.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn write<R>(&self, index: [usize; D], change: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.with_cache(Some(index), |cached, jumps| {
            let shape = cached.shape();
            (cached.lend_element(jumps, index).map(change))
                .ok_or_else(|| out_of_bounds(index, shape))
        })
    }

    /// Encodes what this handle has written, and empties its cache.
    ///
    /// # Errors
    /// If the array was replaced by one of another shape while this handle had writes to store.
    pub fn flush(&self) -> Result<()> {
        match &self.private {
            Some(private) => private.flush(),
            None => {
                let mut entered = self.hub.enter();
                entered.array().flush();
                entered.with_cache(|_, jumps| *jumps = Jumps::default());
                Ok(())
            }
        }
    }

    /// Empties this handle's cache, and forgets the writes that are still in it.
    pub fn discard(&self) {
        match &self.private {
            Some(private) => private.discard(),
            None => self.hub.enter().with_cache(|cached, jumps| {
                *jumps = Jumps::default();
                cached.discard();
            }),
        }
    }

    /// The most decoded bytes that this handle's cache may hold now.
    pub fn cache_budget(&self) -> usize {
        match &self.private {
            Some(private) => private.budget(),
            None => self.inspect(Array::cache_budget),
        }
    }

    /// Flushes, and fixes this handle's budget or returns to the default.
    ///
    /// # Errors
    /// As for [`flush`](Self::flush).
    pub fn set_cache_budget(&self, bytes: Option<usize>) -> Result<()> {
        match &self.private {
            Some(private) => private.set_budget(bytes),
            None => self.with_array(|array| {
                array.cached.set_budget(bytes);
                Ok(())
            }),
        }
    }

    /// Lends the array for a question about its shape, modes or size. No cache is used or changed,
    /// so values that `ask` reads may be out of date.
    pub fn inspect<R>(&self, ask: impl FnOnce(&Array<T, D>) -> R) -> R {
        self.hub.inspect(ask)
    }

    /// Lends the array, which uses its own cache. A private handle is flushed first. All handles
    /// wait for `work`, so it must not call any of them.
    ///
    /// # Errors
    /// Those of `work`, or as for [`flush`](Self::flush).
    pub fn with_array<R>(&self, work: impl FnOnce(&mut Array<T, D>) -> Result<R>) -> Result<R> {
        if let Some(private) = &self.private {
            private.flush()?;
        }
        let mut entered = self.hub.enter();
        let result = work(entered.array());
        // A line shows only what is stored, and not values that wait at the end of a vector.
        let cached = &mut entered.array().cached;
        cached.settle_end();
        // A private handle must find its own writes, and it looks only in the store.
        if self.private.is_some() && cached.has_pending() {
            cached.flush();
        }
        result
    }

    /// Exchanges two arrays, with their own caches. Private handles stay where they are.
    ///
    /// # Errors
    /// As for [`flush`](Self::flush).
    pub fn swap(&self, other: &Self) -> Result<()> {
        for private in [&self.private, &other.private].into_iter().flatten() {
            private.flush()?;
        }
        // Every thread locks a pair in the same order.
        let mut hubs = [&self.hub, &other.hub];
        hubs.sort_by_key(|hub| Arc::as_ptr(hub));
        if !Arc::ptr_eq(hubs[0], hubs[1]) {
            let [mut first, mut second] = hubs.map(|hub| hub.enter());
            std::mem::swap(first.array(), second.array());
        }
        Ok(())
    }

    /// As [`Array::resize`], through [`with_array`](Self::with_array).
    ///
    /// # Errors
    /// Also if another private handle has writes that it has not flushed, which would be lost.
    pub fn resize(&self, shape: [usize; D], value: T) -> Result<()> {
        self.with_array(|array| {
            if self.hub.has_private_writers() {
                let message = "the array cannot be resized until its private views are flushed";
                return Err(Error::invalid(message));
            }
            array.resize(shape, value)
        })
    }
}

#[cold]
fn out_of_bounds<const D: usize>(index: [usize; D], shape: [usize; D]) -> Error {
    Error::invalid(format!(
        "index {index:?} is out of bounds for shape {shape:?}"
    ))
}
