//! `memory()` against what the allocator has really handed out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use zfarray::{Array3, Mode};

thread_local! {
    static ALLOCATED: Cell<isize> = const { Cell::new(0) };
}

/// Counts each thread's bytes.
struct Counting;

// SAFETY: it passes every call on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size() as isize);
        // SAFETY: the caller's promises carry over.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ALLOCATED.set(ALLOCATED.get() - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn memory_reports_what_is_allocated() {
    let ramp = |[k, j, i]: [usize; 3]| (k + j * i) as f64;
    let original = Array3::from_fn([96, 64, 64], Mode::Rate(8.0), ramp).unwrap();
    let before = ALLOCATED.get();
    let check = |a: &Array3<f64>, slack: usize| {
        let (memory, held) = (a.memory(), (ALLOCATED.get() - before) as usize);
        let reported = memory.total() - memory.window - size_of_val(a);
        assert!(reported.abs_diff(held) <= slack, "{held} for {memory:?}");
    };
    let mut a = original.clone();
    check(&a, 0);
    (0..a.len()).step_by(32).for_each(|i| a[i] += 1.0);
    // The hash table of the eviction order is estimated, and windows share a list.
    check(&a, a.memory().cache / 100);
    assert!((0..a.len()).step_by(32).all(|i| a[i].is_finite()));
    check(&a, a.memory().cache / 100);
    a.flush();
    check(&a, 1024);
}
