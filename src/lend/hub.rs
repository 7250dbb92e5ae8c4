//! What the handles on one array share: the array, and the way to its store.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use crossbeam_utils::sync::ShardedLockWriteGuard;

use super::lock;
use crate::array::Array;
use crate::cache::{Cached, Jumps, LineTable};
use crate::element::Float;
use crate::store::{Behind, Gate, SharedStore, WriteBlocks};

pub(super) struct Hub<T: Float, const D: usize> {
    pub table: LineTable,
    /// The private handles that have written since their last flush.
    pub writers: AtomicUsize,
    /// All private handles. It rises only under `state`'s lock. Without any, nobody is at the gate.
    privates: AtomicUsize,
    state: Mutex<State<T, D>>,
    /// Made, under `state`'s lock, for the first private handle.
    gate: OnceLock<Arc<Gate<T, D>>>,
}

struct State<T: Float, const D: usize> {
    array: Array<T, D>,
    jumps: Jumps<T>,
    /// Whether a private handle has changed blocks that the array's own cache may hold.
    is_outdated: bool,
    /// How often a private handle has started to write at each block. This keys its rounding,
    /// which so differs from sweep to sweep, but not with the timing of threads.
    starts: HashMap<usize, u64>,
}

/// Sole use of the array. Dropping it shows everyone where the lines and the store now are.
pub(super) struct Entered<'h, T: Float, const D: usize> {
    behind: Option<ShardedLockWriteGuard<'h, Behind<T, D>>>,
    state: MutexGuard<'h, State<T, D>>,
    table: &'h LineTable,
}

impl<T: Float, const D: usize> Hub<T, D> {
    pub fn new(mut array: Array<T, D>) -> Self {
        array.cached.settle_end();
        Self {
            table: LineTable::new::<T, D>(),
            writers: AtomicUsize::new(0),
            privates: AtomicUsize::new(0),
            state: Mutex::new(State {
                array,
                jumps: Jumps::default(),
                is_outdated: false,
                starts: HashMap::new(),
            }),
            gate: OnceLock::new(),
        }
    }

    /// Leaves the lines where they are, since a thread may be reading them.
    fn enter_quietly<'h>(&'h self, state: MutexGuard<'h, State<T, D>>) -> Entered<'h, T, D> {
        Entered {
            behind: (self.privates.load(Acquire) != 0).then(|| self.gate().shut()),
            state,
            table: &self.table,
        }
    }

    #[inline]
    pub fn enter(&self) -> Entered<'_, T, D> {
        let mut entered = self.enter_quietly(lock(&self.state));
        if std::mem::take(&mut entered.state.is_outdated) {
            // The private handles' keys are used up, also for copies of this array.
            entered.array().store_mut().settings_mut().next_update();
            entered.state.starts.clear();
        }
        entered
    }

    pub fn inspect<R>(&self, ask: impl FnOnce(&Array<T, D>) -> R) -> R {
        ask(&self.enter_quietly(lock(&self.state)).state.array)
    }

    /// Stores pending writes for a new private handle, and returns the budget that it inherits.
    pub fn prepare_to_share(&self) -> Option<usize> {
        let state = lock(&self.state);
        self.gate.get_or_init(|| Arc::new(Gate::new()));
        self.privates.fetch_add(1, Relaxed);
        let mut entered = self.enter_quietly(state);
        let cached = &mut entered.array().cached;
        if cached.has_pending() {
            cached.flush();
        }
        cached.requested_budget()
    }

    /// Ends a private handle, which must not use the store again.
    pub fn stop_sharing(&self) {
        self.privates.fetch_sub(1, Release);
    }

    pub fn gate(&self) -> &Arc<Gate<T, D>> {
        self.gate.get().expect("a private handle exists")
    }

    /// A handle on the store, for a cache that is about to write at `written`, or only to read.
    pub fn share(&self, written: Option<[usize; D]>) -> SharedStore<'static, T, D> {
        let mut entered = self.enter_quietly(lock(&self.state));
        let State { array, starts, .. } = &mut *entered.state;
        let geometry = array.geometry();
        let block = written.filter(|&index| geometry.contains(index));
        let key = block.map_or(0, |index| {
            let block = geometry.block_of(index);
            let count = starts.entry(block).or_default();
            *count += 1;
            (*count << 32) ^ block as u64
        });
        self.gate().handle(array.store(), key)
    }

    /// Has the array's own cache emptied when it is next used, by the thread that uses it.
    pub fn outdate(&self) {
        let mut state = lock(&self.state);
        state.is_outdated = true;
        self.table.withdraw();
    }

    pub fn has_private_writers(&self) -> bool {
        self.writers.load(Relaxed) != 0
    }
}

impl<T: Float, const D: usize> Entered<'_, T, D> {
    pub fn array(&mut self) -> &mut Array<T, D> {
        let State { array, jumps, .. } = &mut *self.state;
        array.cached.take_in(jumps);
        array
    }

    #[inline]
    pub fn with_cache<R>(
        &mut self,
        work: impl FnOnce(&mut Cached<'static, T, D>, &mut Jumps<T>) -> R,
    ) -> R {
        let State { array, jumps, .. } = &mut *self.state;
        work(&mut array.cached, jumps)
    }
}

impl<T: Float, const D: usize> Drop for Entered<'_, T, D> {
    #[inline]
    fn drop(&mut self) {
        if !self.state.is_outdated {
            (self.state.array.cached).publish(&self.state.jumps, self.table);
        } else {
            self.table.withdraw();
        }
        if let Some(behind) = &mut self.behind {
            // SAFETY: the array is reached only through an `Entered`, which shuts the gate if
            // there are private handles, and those keep it alive.
            unsafe { behind.admit(self.state.array.cached.store_behind_lines()) };
        }
    }
}
