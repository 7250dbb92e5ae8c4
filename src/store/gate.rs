//! Sharing a store with threads that the borrow checker cannot see, such as OpenMP's.
//!
//! The owner shuts the gate for as long as it uses the store, in any way. In between, handles pass
//! through it, and take turns at each segment as those of a split view do.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError, RwLock};

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard, ShardedLockWriteGuard};

use super::coding::mix;
use super::segment::Segment;
use super::shared::LockedSegments;
use super::{SharedStore, Store};
use crate::element::{Element, components};

/// Its lock is sharded, since every miss of every thread takes it.
pub struct Gate<T: Element, const D: usize>(ShardedLock<Behind<T, D>>);

/// The store as its owner last left it.
pub struct Behind<T: Element, const D: usize> {
    shape: [usize; D],
    segments: *mut Segment<T::Scalar>,
    /// One for the segments of each number.
    locks: Box<[RwLock<()>]>,
    element: PhantomData<T>,
}

// SAFETY: segments are `Send` and `Sync`, and each is reached only under its lock.
unsafe impl<T: Element, const D: usize> Send for Behind<T, D> {}
// SAFETY: as above.
unsafe impl<T: Element, const D: usize> Sync for Behind<T, D> {}

impl<T: Element, const D: usize> Behind<T, D> {
    /// Lets handles reach `store` once the gate opens.
    ///
    /// # Safety
    /// Until the gate is next shut, the store must not be used or dropped, unless no handle is.
    pub unsafe fn admit(&mut self, store: &mut Store<T, D>) {
        let count = store.segments.len() / components::<T>();
        if self.locks.len() != count {
            self.locks = (0..count).map(|_| RwLock::new(())).collect();
        }
        self.shape = store.settings.geometry.shape();
        self.segments = store.segments.as_mut_ptr();
    }
}

impl<T: Element, const D: usize> Gate<T, D> {
    pub fn new() -> Self {
        Self(ShardedLock::new(Behind {
            shape: [0; D],
            segments: null_mut(),
            locks: Box::default(),
            element: PhantomData,
        }))
    }

    /// Waits for the handles that are inside, and keeps all out.
    pub fn shut(&self) -> ShardedLockWriteGuard<'_, Behind<T, D>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass(&self) -> ShardedLockReadGuard<'_, Behind<T, D>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn shape(&self) -> [usize; D] {
        self.pass().shape
    }

    /// A handle on `store`, whose rounding follows from `key` and not from the order in which
    /// threads ask. While the store has another shape than now, it reads and writes nothing.
    pub fn handle(self: &Arc<Self>, store: &Store<T, D>, key: u64) -> SharedStore<'static, T, D> {
        let mut settings = store.settings;
        settings.seed = mix(mix(settings.seed, settings.epoch), key);
        let pass = Pass {
            gate: Arc::clone(self),
            shape: settings.geometry.shape(),
        };
        SharedStore {
            settings,
            numbering: None,
            segments: Arc::new(pass),
        }
    }
}

struct Pass<T: Element, const D: usize> {
    gate: Arc<Gate<T, D>>,
    shape: [usize; D],
}

impl<T: Element, const D: usize> LockedSegments<T::Scalar> for Pass<T, D> {
    fn read(&self, number: usize, read: &mut dyn FnMut(&[Segment<T::Scalar>])) {
        let (behind, count) = (self.gate.pass(), components::<T>());
        if behind.shape == self.shape {
            let _turn = behind.locks[number].read();
            // SAFETY: the lock exists, so these segments do. The owner and writers are kept out.
            read(unsafe { std::slice::from_raw_parts(behind.segments.add(number * count), count) });
        }
    }

    fn write(&self, number: usize, write: &mut dyn FnMut(&mut [Segment<T::Scalar>])) {
        let (behind, count) = (self.gate.pass(), components::<T>());
        if behind.shape == self.shape {
            let _turn = behind.locks[number].write();
            // SAFETY: the lock exists, so these segments do. Everyone else is kept out.
            write(unsafe {
                std::slice::from_raw_parts_mut(behind.segments.add(number * count), count)
            });
        }
    }
}
