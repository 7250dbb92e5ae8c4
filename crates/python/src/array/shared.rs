//! An array that several Python threads may use at once.
//!
//! No Python code runs while its lock is held, so neither a signal handler nor the GIL can close a
//! circle of waiting.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pyo3::Python;

use super::ranks::{Boxed, Ranked};
use crate::error::Result;
use crate::threads::{ANY, BRIEF, Workers, detach_holding};
use crate::values::Float;

pub struct Shared<T>(RwLock<Boxed<T>>);

impl<T: Float> Shared<T> {
    pub fn new(array: Boxed<T>) -> Self {
        Self(RwLock::new(array))
    }

    /// For use within [`detach_holding`]. A panic leaves the library's arrays usable.
    pub fn lock(&self) -> RwLockReadGuard<'_, Boxed<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_mut(&self) -> RwLockWriteGuard<'_, Boxed<T>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a job that codes at most `work` values. A brief one keeps the GIL unless it waits.
    pub fn read<R: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&dyn Ranked<T>) -> Result<R> + Send,
    ) -> Result<R> {
        if work < BRIEF
            && let Ok(array) = self.0.try_read()
        {
            return job(&**array);
        }
        let workers = Workers::new(py, work)?;
        detach_holding(py, || {
            let array = &**self.lock();
            workers.run(|| job(array))
        })
    }

    /// As [`read`](Self::read).
    pub fn write<R: Send>(
        &self,
        py: Python<'_>,
        work: usize,
        job: impl FnOnce(&mut Boxed<T>) -> Result<R> + Send,
    ) -> Result<R> {
        if work < BRIEF
            && let Ok(mut array) = self.0.try_write()
        {
            return job(&mut array);
        }
        let workers = Workers::new(py, work)?;
        detach_holding(py, || {
            let array = &mut *self.lock_mut();
            workers.run(|| job(array))
        })
    }

    /// Trades blocks with an array that no other thread has.
    pub fn swap(&self, py: Python<'_>, other: &Self) {
        if !std::ptr::eq(self, other) {
            detach_holding(py, || {
                std::mem::swap(&mut *self.lock_mut(), &mut *other.lock_mut())
            });
        }
    }

    /// Writes this array while reading another, or itself as it was.
    pub fn write_beside(
        &self,
        py: Python<'_>,
        other: &Self,
        job: impl FnOnce(&mut Boxed<T>, &dyn Ranked<T>) -> Result<()> + Send,
    ) -> Result<()> {
        if std::ptr::eq(self, other) {
            return self.write(py, ANY, |array| {
                let before = array.duplicate();
                job(array, &*before)
            });
        }
        let workers = Workers::new(py, ANY)?;
        detach_holding(py, || {
            // Locks are taken by address, or `a += b` and `b += a` could wait for each other.
            let (mut own, other) = if std::ptr::from_ref(self) < std::ptr::from_ref(other) {
                (self.lock_mut(), other.lock())
            } else {
                let other = other.lock();
                (self.lock_mut(), other)
            };
            let (own, other) = (&mut *own, &**other);
            workers.run(|| job(own, other))
        })
    }
}
