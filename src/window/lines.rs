//! The safe face of the table, the heap lines and the window.
//!
//! References stay valid because of who may do what. Under `&self`, lines are only added to the
//! heap, and window pages that are taken away come back with the same values. Freeing a line,
//! writing to one or changing the source needs `&mut self`, when no reference is alive.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::{null_mut, slice_from_raw_parts_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use bytemuck::Pod;
use once_cell::race::OnceBox;

use super::system::Mapping;
use super::table::{Entry, Table};
use super::{Limits, Refill, Source, Usage};

/// Where an element lies among the lines.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub line: usize,
    /// The block within the line.
    pub slot: usize,
    /// The element within the line.
    pub offset: usize,
}

/// A note that a reader put a line on the heap, kept in a lock-free list for the next writer.
struct Guest {
    line: usize,
    next: *mut Guest,
}

/// The decoded lines of a source.
pub(crate) struct Lines<T: Pod + Sync, S: Source<T>> {
    // Declared before the table, into which it points, so that it is dropped first.
    mapping: OnceBox<Mapping>,
    table: Table,
    /// The table's length, or zero to send the next write through its slow path.
    writable: AtomicUsize,
    heap_lines: AtomicUsize,
    guests: AtomicPtr<Guest>,
    count: usize,
    source: S,
    elements: PhantomData<Box<[T]>>,
}

impl<T: Pod + Sync, S: Source<T>> Lines<T, S> {
    pub const LINE_BYTES: usize = S::LINE_LEN * size_of::<T>();

    pub fn new(source: S) -> Self {
        Self {
            mapping: OnceBox::new(),
            table: Table::default(),
            writable: AtomicUsize::new(0),
            heap_lines: AtomicUsize::new(0),
            guests: AtomicPtr::default(),
            count: source.line_count(),
            source,
            elements: PhantomData,
        }
    }

    #[inline(always)]
    pub fn source(&self) -> &S {
        &self.source
    }

    /// The source, to be changed. The caller must [`remove`](Self::remove) each line that changes
    /// or [`clear`](Self::clear) them all, else readers see its old values.
    pub fn source_mut(&mut self) -> &mut S {
        &mut self.source
    }

    /// The element, if its line is decoded.
    #[inline(always)]
    pub fn get(&self, place: Place) -> Option<&T> {
        let address = self.table.get(place.line)?.address.load(Acquire);
        // SAFETY: an entry that is not null points at a line.
        (!address.is_null()).then(|| unsafe { &self.line_at(address)[place.offset] })
    }

    pub fn is_decoded(&self, line: usize) -> bool {
        let entry = self.table.get(line);
        entry.is_some_and(|entry| !entry.address.load(Relaxed).is_null())
    }

    /// The element, with its block marked as written. Unless the line has been written before,
    /// `fetch` is called first and must [`open`](Self::open) it.
    #[inline(always)]
    pub fn get_mut(&mut self, place: Place, fetch: impl FnOnce(&mut Self)) -> &mut T {
        if self.written_entry(place.line).is_none() {
            fetch(self);
            assert!(self.written_entry(place.line).is_some());
        }
        assert!(place.offset < S::LINE_LEN);
        // SAFETY: `written_entry` found the entry dirty, so it points at a heap line that we own.
        unsafe {
            let entry = self.table.get_unchecked_mut(place.line);
            entry.dirty |= 1 << place.slot;
            &mut *entry.address.get_mut().cast::<T>().add(place.offset)
        }
    }

    #[inline(always)]
    fn written_entry(&mut self, line: usize) -> Option<&mut Entry> {
        if line >= *self.writable.get_mut() {
            return None;
        }
        // SAFETY: `writable` never exceeds the table's length.
        Some(unsafe { self.table.get_unchecked_mut(line) }).filter(|entry| entry.dirty != 0)
    }

    /// Marks `slots` of a heap line as written, and lends the line.
    pub fn open(&mut self, line: usize, slots: u64) -> &mut [T] {
        assert!(self.on_heap(line).is_some());
        *self.writable.get_mut() = self.table.len();
        let entry = self.table.get_mut(line).expect("the line is on the heap");
        entry.dirty |= slots;
        // SAFETY: the entry points at a heap line that we own.
        unsafe { std::slice::from_raw_parts_mut(entry.address.get_mut().cast(), S::LINE_LEN) }
    }

    /// A line on the heap and the mask of its written blocks. This never touches the window.
    #[inline]
    pub fn on_heap(&self, line: usize) -> Option<(&[T], u64)> {
        let entry = self.table.get(line)?;
        let address = entry.address.load(Acquire);
        let mapped = |mapping: &Mapping| mapping.address(line) == address;
        if address.is_null() || self.mapping.get().is_some_and(mapped) {
            return None;
        }
        // SAFETY: an entry that is not null points at a line.
        Some((unsafe { self.line_at(address) }, entry.dirty))
    }

    /// Decodes a line onto the heap for a reader. It stays there until a writer removes it.
    pub fn add_guest(&self, line: usize) -> &[T] {
        let entry = &self.entries()[line];
        let mut values = bytemuck::zeroed_slice_box(S::LINE_LEN);
        self.source.decode(line..line + 1, &mut values);
        let values = Box::into_raw(values);
        if let Err(theirs) = entry.replace(null_mut(), values.cast()) {
            // SAFETY: ours was never shared, and the entry pointed at another thread's copy.
            return unsafe {
                drop(Box::from_raw(values));
                self.line_at(theirs)
            };
        }
        self.heap_lines.fetch_add(1, Relaxed);
        self.writable.store(0, Relaxed);
        let next = null_mut();
        let guest = Box::into_raw(Box::new(Guest { line, next }));
        // SAFETY: the list is only followed under `&mut self`, so the node is still ours alone.
        unsafe { (*guest).next = self.guests.swap(guest, Relaxed) };
        // SAFETY: the entry now owns this line.
        unsafe { self.line_at(values.cast()) }
    }

    /// Forgets, and returns, a line that a reader added. The line stays on the heap.
    pub fn pop_guest(&mut self) -> Option<usize> {
        let head = self.guests.get_mut();
        // SAFETY: `add_guest` leaked each node, and this unlinks it.
        let guest = (!head.is_null()).then(|| unsafe { Box::from_raw(*head) })?;
        *head = guest.next;
        Some(guest.line)
    }

    /// Decodes a line into the window. Returns it and the lines decoded with it, or nothing if
    /// the system refuses.
    pub fn map(&self, line: usize, limits: Limits) -> Option<(&[T], Range<usize>)> {
        assert!(line < self.count);
        let mapping = self.mapping.get_or_try_init(|| {
            // SAFETY: the mapping is dropped before the table.
            let mapping = unsafe { Mapping::new(self.entries(), Self::LINE_BYTES) };
            mapping.map(Box::new).ok_or(())
        });
        let mapping = mapping.ok()?;
        // SAFETY: a reference into the window borrows `self`, which so stays put and unchanged.
        // A line's place in the window is readable from then on, by a fault if need be.
        unsafe {
            let decoded = mapping.load(line, self, limits)?;
            Some((self.line_at(mapping.address(line)), decoded))
        }
    }

    /// Puts a line that is not on the heap there, in `buffer`.
    pub fn insert(&mut self, line: usize, mut buffer: Box<[T]>) {
        assert!(buffer.len() == S::LINE_LEN && self.on_heap(line).is_none());
        let entry = &self.entries()[line];
        match entry.address.load(Relaxed) {
            address if address.is_null() => self.source.decode(line..line + 1, &mut buffer),
            // SAFETY: the line is resident in the window.
            address => buffer.copy_from_slice(unsafe { self.line_at(address) }),
        }
        entry.address.store(Box::into_raw(buffer).cast(), Release);
        *self.heap_lines.get_mut() += 1;
    }

    /// Takes a line off the heap and returns its buffer. If it was written, `write_back` gets it
    /// and its mask first, and the window's copy is brought up to date without a system call.
    pub fn remove(
        &mut self,
        line: usize,
        write_back: impl FnOnce(&mut S, &mut [T], u64),
    ) -> Option<Box<[T]>> {
        self.on_heap(line)?;
        let resident = self.mapping.get().filter(|it| it.is_resident(line));
        let copy = resident.map_or(null_mut(), |mapping| mapping.address(line));
        let entry = self.table.get_mut(line)?;
        let address = std::mem::replace(entry.address.get_mut(), copy);
        let dirty = std::mem::take(&mut entry.dirty);
        *self.heap_lines.get_mut() -= 1;
        // SAFETY: the entry owned this leaked line, and no longer points at it.
        let mut buffer =
            unsafe { Box::from_raw(slice_from_raw_parts_mut(address.cast(), S::LINE_LEN)) };
        if dirty != 0 {
            write_back(&mut self.source, &mut buffer, dirty);
            if !copy.is_null() {
                // SAFETY: resident pages are writable, and `&mut self` rules out readers.
                let copy = unsafe { std::slice::from_raw_parts_mut(copy.cast(), S::LINE_LEN) };
                self.source.decode(line..line + 1, copy);
            }
        }
        Some(buffer)
    }

    /// Gives back the window's oldest pages until at most `lines` are resident.
    pub fn trim_window(&mut self, lines: usize) {
        if let Some(mapping) = self.mapping.get() {
            // SAFETY: `&mut self` rules out references into the window.
            unsafe { mapping.trim(lines) };
        }
    }

    /// Frees everything, discarding lines not yet written back, and takes the source's new size.
    pub fn clear(&mut self) {
        while let Some(line) = self.pop_guest() {
            self.remove(line, |_, _, _| ());
        }
        for line in 0..self.table.len() {
            if *self.heap_lines.get_mut() == 0 {
                break;
            }
            self.remove(line, |_, _, _| ());
        }
        *self.writable.get_mut() = 0;
        self.mapping = OnceBox::new();
        self.table = Table::default();
        self.count = self.source.line_count();
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The address and number of the table's entries, until the next [`clear`](Self::clear).
    pub fn raw_table(&self) -> (*mut (), usize) {
        (self.table.address().cast(), self.table.len())
    }

    pub fn heap_lines(&self) -> usize {
        self.heap_lines.load(Relaxed)
    }

    /// The window's usage, with the table counted as bookkeeping.
    pub fn usage(&self) -> Usage {
        let mut usage = self.mapping.get().map(Mapping::usage).unwrap_or_default();
        usage.bookkeeping_bytes += self.table.len() * size_of::<Entry>();
        usage
    }

    fn entries(&self) -> &[Entry] {
        // SAFETY: `count` only changes together with the table.
        unsafe { self.table.allocate(self.count) }
    }

    /// # Safety
    /// `address` is that of a line on our heap or in our window.
    #[inline(always)]
    unsafe fn line_at(&self, address: *mut u8) -> &[T] {
        // SAFETY: such a line keeps its address and its values while `self` is shared.
        unsafe { std::slice::from_raw_parts(address.cast(), S::LINE_LEN) }
    }
}

impl<T: Pod + Sync, S: Source<T>> Refill for Lines<T, S> {
    fn refill(&self, lines: Range<usize>, pages: &mut [u8]) {
        let out = &mut pages[..lines.len() * Self::LINE_BYTES];
        self.source.decode(lines, bytemuck::cast_slice_mut(out));
    }
}

impl<T: Pod + Sync, S: Source<T>> Drop for Lines<T, S> {
    fn drop(&mut self) {
        self.clear();
    }
}
