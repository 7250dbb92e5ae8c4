//! What only a cache over a whole store can do: copy it, resize it and append to it.

use std::borrow::Cow;

use super::batch::{Batch, batches};
use super::layout::{Layout, line_width};
use super::{Backing, Cached, Memory};
use crate::element::Element;
use crate::error::Result;
use crate::shape::Tile;
use crate::store::{ReadBlocks, Store, WriteBlocks};

/// Pushed values are encoded whenever the length reaches a multiple of this.
const PUSH_RUN: usize = 4096;

impl<T: Element, const D: usize> Cached<'_, T, D> {
    /// The blocks, without the writes, pushes and pops that are still pending.
    pub fn store(&self) -> &Store<T, D> {
        match self.backing() {
            Backing::Whole(store) => store,
            Backing::Part(_) => unreachable!("a view has no store of its own"),
        }
    }

    /// The blocks, up to date and with no decoded copy left. They must keep their shape.
    pub fn store_mut(&mut self) -> &mut Store<T, D> {
        whole(self.flush())
    }

    /// The blocks as they would be after a flush: a copy, if anything is pending.
    pub fn settled(&self) -> Cow<'_, Store<T, D>> {
        self.settle(Cow::Borrowed(self.store()))
    }

    /// Whether a flush would change the blocks.
    pub fn has_pending(&self) -> bool {
        !self.end_is_settled() || self.written_lines().next().is_some()
    }

    /// The same as an [excerpt](Store::excerpt), which copies only what is about to change.
    pub fn settled_excerpt(&self) -> Store<T, D> {
        let width = line_width::<T, D>();
        let lines = (self.written_lines()).map(|(line, ..)| line * width..(line + 1) * width);
        let end = (!self.end_is_settled())
            .then(|| self.layout.shape[0].saturating_sub(1) / 4..usize::MAX);
        let excerpt = self.store().excerpt(lines.chain(end));
        self.settle(Cow::Owned(excerpt)).into_owned()
    }

    fn settle<'s>(&self, mut store: Cow<'s, Store<T, D>>) -> Cow<'s, Store<T, D>> {
        let lines = &self.core.lines;
        let mut written: Vec<_> = self.written_lines().map(|(line, ..)| line).collect();
        for numbers in batches(lines, &mut written) {
            let mut batch = Batch::gather(lines, numbers);
            let (first, (values, dirty)) = (batch.first_block, batch.parts::<D>());
            (store.to_mut()).write_back(first, line_width::<T, D>(), values, dirty);
        }
        if !self.end_is_settled() {
            let replaced = replace_end(store.to_mut(), self.layout.shape[0], &self.tail);
            replaced.unwrap_or_else(|error| panic!("{error}"));
        }
        store
    }

    /// A copy that reads the same, pending writes included.
    pub fn duplicate(&self) -> Self {
        let budget = self.core.policy.budget.requested();
        let mut copy = Self::new(Backing::Whole(self.store().clone()), budget);
        copy.layout = self.layout;
        copy.tail.clone_from(&self.tail);
        let core = &mut *copy.core;
        core.policy.budget.match_growth(&self.core.policy.budget);
        for (line, values, dirty) in self.written_lines() {
            let target = core.policy.write(&mut core.lines, line, dirty);
            target.copy_from_slice(values);
        }
        copy
    }

    fn written_lines(&self) -> impl Iterator<Item = (usize, &[T], u64)> {
        self.core.policy.writers_lines().filter_map(|line| {
            let (values, dirty) = self.core.lines.on_heap(line)?;
            (dirty != 0).then_some((line, values, dirty))
        })
    }

    /// Decodes everything, on the current rayon pool.
    pub fn unload(&self, out: &mut [T]) {
        let whole = Tile::new([0; D], self.shape());
        if self.has_popped_values() {
            return self.read_tile(&whole, out);
        }
        let stored = out.len() - self.tail.len();
        self.store().unload(&mut out[..stored]);
        self.overlay_unstored(&whole, out);
    }

    pub fn memory(&self) -> Memory {
        let store = self.store().memory();
        Memory {
            payload: store.payload,
            index: store.index,
            exceptions: store.exceptions,
            slack: store.slack,
            ..self.decoded_memory()
        }
    }

    pub fn resize(&mut self, shape: [usize; D], value: T) -> Result<()> {
        // Growing a vector a little at a time must not encode its last block again each time.
        if D == 1
            && let Some(added @ ..PUSH_RUN) = shape[0].checked_sub(self.shape()[0])
        {
            self.extend(std::iter::repeat_n(value, added));
            return Ok(());
        }
        self.settle_end();
        self.reshape(|store, _| store.resize(shape, value))
    }

    /// Frees the room kept for pushes.
    pub fn shrink_to_fit(&mut self) {
        self.store_mut().shrink_to_fit();
        self.tail = Vec::new();
    }

    /// Lets `change` give the store another shape, and sizes the cache to suit.
    fn reshape<R>(&mut self, change: impl FnOnce(&mut Store<T, D>, &mut Vec<T>) -> R) -> R {
        self.flush_lines();
        let result = change(whole(self.core.lines.source_mut()), &mut self.tail);
        self.core.lines.clear();
        self.layout = Layout::new(self.backing().geometry());
        let budget = self.core.policy.budget.requested();
        self.core.policy.budget = Self::budget_for(self.backing(), budget);
        result
    }

    fn has_popped_values(&self) -> bool {
        self.layout.shape != self.backing().geometry().shape()
    }

    fn end_is_settled(&self) -> bool {
        self.tail.is_empty() && !self.has_popped_values()
    }

    /// Gives the store the array's length: drops popped values, and encodes the tail.
    ///
    /// # Panics
    /// If the store cannot grow, as a `Vec` would. The values stay.
    #[inline(never)]
    pub fn settle_end(&mut self) {
        if !self.end_is_settled() {
            let kept = self.layout.shape[0];
            let stored =
                self.reshape(|store, tail| replace_end(store, kept, tail).map(|()| tail.clear()));
            stored.unwrap_or_else(|error| panic!("{error}"));
        }
    }

    /// For one dimension only.
    pub fn extend(&mut self, mut values: impl Iterator<Item = T>) {
        loop {
            let room = PUSH_RUN - self.shape()[0] % PUSH_RUN;
            let full = self.tail.len() + room;
            self.tail.extend(values.by_ref().take(room));
            if self.tail.len() < full {
                return;
            }
            self.store_full_tail();
        }
    }

    /// A short tail waits, so that pushing and popping around one length does not encode the same
    /// values over and over.
    #[cold]
    fn store_full_tail(&mut self) {
        if self.tail.len() >= PUSH_RUN / 2 {
            self.settle_end();
        }
    }
}

impl<T: Element> Cached<'_, T, 1> {
    #[inline]
    pub fn push(&mut self, value: T) {
        self.tail.push(value);
        if self.shape()[0].is_multiple_of(PUSH_RUN) {
            self.store_full_tail();
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.tail.pop().or_else(|| {
            let last = self.layout.shape[0].checked_sub(1)?;
            let value = self.value([last]);
            self.truncate(last);
            value
        })
    }

    /// This only hides stored values. Like a `Vec`, it frees nothing until a flush.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        let [stored] = self.layout.shape;
        self.tail.truncate(len.saturating_sub(stored));
        self.layout.shape = [stored.min(len)];
    }
}

pub(super) fn whole<'s, T: Element, const D: usize>(
    backing: &'s mut Backing<T, D>,
) -> &'s mut Store<T, D> {
    match backing {
        Backing::Whole(store) => store,
        Backing::Part(_) => unreachable!("a view has no store of its own"),
    }
}

/// Makes a 1-D store its first `kept` values, followed by `tail`.
fn replace_end<T: Element, const D: usize>(
    store: &mut Store<T, D>,
    kept: usize,
    tail: &[T],
) -> Result<()> {
    let store: &mut dyn std::any::Any = store;
    let store: &mut Store<T, 1> = store.downcast_mut().expect("only 1-D arrays have a tail");
    if store.geometry().len() > kept {
        store.resize([kept], T::zeroed())?;
    }
    store.append(tail)
}
