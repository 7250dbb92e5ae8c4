//! The cache of a private handle.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::hub::Hub;
use super::lock;
use crate::cache::{Cached, Jumps, LineTable};
use crate::element::Float;
use crate::error::{Error, Result};

pub(super) struct Private<T: Float, const D: usize> {
    pub table: LineTable,
    state: Mutex<State<T, D>>,
    hub: Arc<Hub<T, D>>,
}

struct State<T: Float, const D: usize> {
    /// Made on the first miss after a flush, for the array as it is then.
    cached: Option<Cached<'static, T, D>>,
    jumps: Jumps<T>,
    budget: Option<usize>,
    has_written: bool,
}

impl<T: Float, const D: usize> Private<T, D> {
    pub fn new(hub: Arc<Hub<T, D>>, budget: Option<usize>) -> Self {
        Self {
            table: LineTable::new::<T, D>(),
            state: Mutex::new(State {
                cached: None,
                jumps: Jumps::default(),
                budget,
                has_written: false,
            }),
            hub,
        }
    }

    /// `written` is the index that `work` writes to, if any.
    pub fn with_cache<R>(
        &self,
        written: Option<[usize; D]>,
        work: impl FnOnce(&mut Cached<'static, T, D>, &mut Jumps<T>) -> Result<R>,
    ) -> Result<R> {
        let state = &mut *lock(&self.state);
        // The first write starts afresh too, since it gives the cache its rounding key.
        let is_first_write = written.is_some() && !state.has_written;
        if is_first_write || self.is_reshaped(state) {
            self.close(state)?;
        }
        if is_first_write {
            state.has_written = true;
            self.hub.writers.fetch_add(1, Relaxed);
        }
        let open = || Cached::private(self.hub.share(written), state.budget);
        let cached = state.cached.get_or_insert_with(open);
        let result = work(cached, &mut state.jumps);
        cached.publish(&state.jumps, &self.table);
        result
    }

    fn is_reshaped(&self, state: &State<T, D>) -> bool {
        (state.cached.as_ref()).is_some_and(|cached| cached.shape() != self.hub.gate().shape())
    }

    fn close(&self, state: &mut State<T, D>) -> Result<()> {
        self.table.withdraw();
        let is_reshaped = self.is_reshaped(state);
        let cached = state.cached.take();
        if !std::mem::take(&mut state.has_written) {
            return Ok(());
        }
        let mut jumps = std::mem::take(&mut state.jumps);
        if let Some(mut cached) = cached {
            cached.take_in(&mut jumps);
            cached.flush();
        }
        self.hub.writers.fetch_sub(1, Relaxed);
        self.hub.outdate();
        match is_reshaped {
            true => Err(Error::invalid(
                "the array was replaced by one of another shape before a private view was flushed",
            )),
            false => Ok(()),
        }
    }

    pub fn flush(&self) -> Result<()> {
        self.close(&mut lock(&self.state))
    }

    /// Writes to an array that has been replaced stay, for `flush` to report.
    pub fn flush_if_written(&self) {
        let state = &mut *lock(&self.state);
        if state.has_written && !self.is_reshaped(state) {
            let _ = self.close(state);
        }
    }

    pub fn discard(&self) {
        let state = &mut *lock(&self.state);
        state.cached = None;
        let _ = self.close(state);
    }

    pub fn requested_budget(&self) -> Option<usize> {
        lock(&self.state).budget
    }

    pub fn budget(&self) -> usize {
        let state = lock(&self.state);
        let unopened = || Cached::private(self.hub.share(None), state.budget).budget();
        state.cached.as_ref().map_or_else(unopened, Cached::budget)
    }

    pub fn set_budget(&self, bytes: Option<usize>) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.budget = bytes;
        self.close(state)
    }
}

impl<T: Float, const D: usize> Drop for Private<T, D> {
    fn drop(&mut self) {
        // It fails only if the values that were written over no longer exist.
        let _ = self.flush();
        self.hub.stop_sharing();
    }
}
