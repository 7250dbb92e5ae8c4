//! What the kernel sees: resident memory, mappings and forks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use zfarray::{Array1, Array2, Mode};

use crate::{cramped_vector, has_window, passes_alone, reread, signals, skim};

/// A size in bytes from `/proc/self/status`.
fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    1024 * line
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<usize>()
        .unwrap()
}

/// The bytes in memory of a vector's window, which must hold its last element.
fn resident_bytes(array: &Array1<f64>) -> usize {
    let len = array.len() * 8;
    let start = std::ptr::from_ref(&array[array.len() - 1]).addr() + 8 - len;
    // SAFETY: `mincore` writes one byte per page.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let mut pages = vec![0_u8; len / page];
        assert_eq!(libc::mincore(start as _, len, pages.as_mut_ptr()), 0);
        page * pages.iter().filter(|&&state| state & 1 != 0).count()
    }
}

fn mapping_count() -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().count()
}

fn ones(len: usize) -> Array1<f64> {
    Array1::from_elem([len], 1.0, Mode::Rate(8.0)).unwrap()
}

#[test]
fn resident_memory_stays_within_the_budget() {
    passes_alone(|| {
        let mut array = ones(8 << 20);
        array.set_cache_budget(2 << 20);
        let before = status("RssAnon");
        let mut most = 0;
        for i in (0..array.len()).step_by(256) {
            assert_eq!(array[i], 1.0);
            if i % 65_536 == 0 {
                assert!(array.memory().decoded() <= 2 << 20);
                most = most.max(status("RssAnon"));
            }
        }
        let (window, resident) = (array.memory().window, resident_bytes(&array));
        assert!(
            window > 1 << 20 && resident == window,
            "{resident} of {window}"
        );
        // This catches pages lost elsewhere, and leaves room for a sanitizer's shadow memory.
        assert!(most - before < 24 << 20, "{}", most - before);
    });
}

#[test]
fn an_array_within_its_budget_needs_no_mapping_and_no_handler() {
    passes_alone(|| {
        let mut array = ones(50_000);
        (0..50_000)
            .step_by(100)
            .for_each(|i| array[i] += array[49_999 - i]);
        assert!((0..50_000).all(|i| array[i] >= 1.0));
        assert_eq!(
            (array.memory().window, array.cache_stats().window_misses),
            (0, 0)
        );
        assert!(!signals::handler_blocks_all_signals());
    });
}

#[test]
fn five_hundred_arrays_stay_far_below_the_limit_on_mappings() {
    passes_alone(|| {
        let before = mapping_count();
        let arrays = vec![ones(140_000); 500];
        let mut held = Vec::new();
        for array in &arrays {
            // Pages that do not touch each other need the most mappings.
            held.extend((0..137).map(|page| &array[page * 1024]).step_by(50));
        }
        assert!(held.into_iter().all(|reference| reread(reference) == 1.0));
        assert!(arrays.iter().all(|array| array.memory().window > 0));
        assert!(mapping_count() < 65_530 / 2, "{}", mapping_count());
        drop(arrays);
        assert!(mapping_count() < before + 600, "{}", mapping_count());
    });
}

#[test]
fn a_column_across_thousands_of_rows_stays_mapped() {
    passes_alone(|| {
        const ROWS: usize = 5000;
        let mut a = Array2::<f64>::zeros([4 * ROWS, 256], Mode::Rate(1.0)).unwrap();
        a.set_cache_budget(30 << 20);
        for i in 0..3 {
            (0..ROWS).for_each(|row| assert_eq!(a[[4 * row, i]], 0.0));
        }
        assert!(a.cache_stats().window_misses <= ROWS as u64);
    });
}

#[test]
fn a_refused_reservation_falls_back_to_the_heap() {
    passes_alone(|| {
        let array = Array1::<f64>::zeros([64 << 20], Mode::Rate(4.0)).unwrap();
        let size = (status("VmSize") + (256 << 20)) as libc::rlim_t;
        let limit = libc::rlimit {
            rlim_cur: size,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: it only reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        let held: Vec<&f64> = (0..100).map(|n| &array[n << 16]).collect();
        assert!(held.into_iter().all(|reference| reread(reference) == 0.0));
        assert_eq!(
            (array.memory().window, array.memory().cache),
            (0, 100 * 2048)
        );
    });
}

#[test]
fn other_threads_mappings_never_land_in_a_window() {
    if !has_window() {
        return;
    }
    let (array, values) = cramped_vector(1.0);
    skim(&array, &values);
    let end = std::ptr::from_ref(&array[149_999]).addr();
    let window = end - 149_999 * 8..end;
    thread::scope(|scope| {
        let reader = scope.spawn(|| (0..5).for_each(|_| skim(&array, &values)));
        let mut hint = window.start;
        while !reader.is_finished() {
            hint = window.start + (hint - window.start + 4096) % window.len();
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: without `MAP_FIXED` the kernel takes the hint only if nothing is there.
            unsafe {
                let page = libc::mmap(hint as _, 4096, libc::PROT_NONE, flags, -1, 0);
                assert!(!window.contains(&page.addr()));
                libc::munmap(page, 4096);
            }
        }
    });
}

#[test]
fn a_child_forked_during_fills_reads_and_writes_its_own_copy() {
    passes_alone(|| {
        let (array, values) = cramped_vector(7.0);
        let (mut written, original) = cramped_vector(8.0);
        skim(&written, &original);
        let (_, held) = (&array[0], &array[60_000]);
        let done = AtomicBool::new(false);
        let statuses: Vec<_> = thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    skim(&array, &values);
                }
            });
            let statuses = (0..20).map(|_| {
                in_forked_child(|| {
                    (0..600)
                        .rev()
                        .for_each(|line| written[line * 250 + 249] = 0.0);
                    let same = |i: usize| array[i] == values[i];
                    (0..values.len()).step_by(999).all(same)
                        && reread(held) == values[60_000]
                        && array.memory().decoded() <= array.cache_budget()
                })
            });
            let statuses = statuses.collect();
            done.store(true, Relaxed);
            statuses
        });
        assert_eq!(statuses, [0; 20]);
        assert!(
            (0..150_000)
                .rev()
                .step_by(250)
                .all(|i| written[i] == original[i])
        );
    });
}

/// The wait status of a child that exits with zero if `check` holds.
fn in_forked_child(check: impl FnOnce() -> bool) -> i32 {
    let mut status = -1;
    // SAFETY: the child runs `check`, is killed if that hangs, and never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(i32::from(!check()));
        }
        libc::waitpid(child, &mut status, 0);
    }
    status
}
