//! How much is decoded, and how often.

use zfarray::{Array1, Array2, Array3, Mode, settings};

use crate::{cramped_vector, has_window, passes_alone, passes_alone_with, reread, skim};

fn cube(side: usize) -> Array3<f64> {
    Array3::from_elem([side; 3], 1.0, Mode::Rate(8.0)).unwrap()
}

/// The cells of a 7-point sweep that reach each line in the same order as the whole sweep does.
fn sampled_interior(side: usize) -> impl Iterator<Item = [usize; 3]> {
    let inner = move || 1..side - 1;
    inner()
        .flat_map(move |k| inner().flat_map(move |j| inner().step_by(31).map(move |i| [k, j, i])))
}

fn neighbours(u: &Array3<f64>, [k, j, i]: [usize; 3]) -> f64 {
    let in_plane = u[[k, j - 1, i]] + u[[k, j + 1, i]] + u[[k, j, i - 1]] + u[[k, j, i + 1]];
    u[[k - 1, j, i]] + u[[k + 1, j, i]] + in_plane
}

#[test]
fn the_default_budget_fetches_each_block_once_per_stencil_sweep() {
    let (mut u, mut v) = (cube(128), cube(128));
    let (blocks, budget) = (32 * 32 * 32, u.cache_budget());
    assert!(budget < 128 * 128 * 128 * 8 / 5);
    for _ in 0..3 {
        sampled_interior(128).for_each(|index| v[index] = neighbours(&u, index) / 6.0);
        std::mem::swap(&mut u, &mut v);
    }
    for array in [u, v] {
        let stats = array.cache_stats();
        assert!(stats.blocks_fetched <= 3 * blocks * 21 / 20, "{stats:?}");
        assert!(stats.window_misses < 500 && stats.faults == 0, "{stats:?}");
        assert_eq!(array.cache_budget(), budget);
        assert!(array.memory().decoded() <= budget || !has_window());
    }
}

#[test]
fn a_sweep_in_place_stays_on_the_heap() {
    let mut a = cube(128);
    sampled_interior(128).for_each(|index| a[index] = neighbours(&a, index) / 6.0);
    let stats = a.cache_stats();
    assert_eq!(
        (stats.window_misses, stats.blocks_fetched),
        (0, 32 * 32 * 32)
    );
    assert!(a.memory().decoded() <= a.cache_budget());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_jump_decodes_one_page() {
    let a = cube(128);
    for n in 0..300_usize {
        assert_eq!(a[n * 1_000_003 % a.len()], 1.0);
    }
    let stats = a.cache_stats();
    assert_eq!(
        stats.blocks_fetched,
        8 * (stats.cache_misses + stats.window_misses)
    );
}

#[test]
fn a_budget_is_allocated_only_as_used_and_flush_frees_it() {
    let mut a = cube(128);
    let idle = a.memory();
    assert_eq!((idle.decoded(), idle.payload / a.len()), (0, 1));
    assert_eq!(a.iter().take(10).sum::<f64>() + a.get(777).unwrap(), 11.0);
    assert_eq!(a.memory(), idle);
    a[[1, 2, 3]] += a[[100, 100, 100]];
    assert_eq!(a.memory().decoded(), 2 * 4096);
    a.flush();
    assert_eq!(a.memory(), idle);
}

#[test]
fn a_flushed_small_array_is_smaller_than_its_vec() {
    let mut a = Array1::<f64>::zeros([100], Mode::Rate(16.0)).unwrap();
    (0..100).for_each(|i| a[i] = (i as f64).sqrt());
    a.flush();
    println!("{} bytes", a.memory().total());
    assert!(a.memory().total() < 800, "{:?}", a.memory());
}

/// Walks down the columns, which needs a line from every row of blocks at once.
fn walk_columns(a: &Array2<f64>) {
    for i in 0..12 {
        (0..a.shape()[0])
            .step_by(4)
            .for_each(|j| assert_eq!(a[[j, i]], 0.0));
    }
}

#[test]
fn a_default_budget_grows_within_the_allowance_when_it_thrashes() {
    passes_alone(|| {
        if !has_window() {
            return;
        }
        let tall = || Array2::<f64>::zeros([2048, 1024], Mode::Rate(4.0)).unwrap();
        let (mut a, b, mut fixed) = (tall(), tall(), tall());
        let initial = a.cache_budget();
        walk_columns(&a);
        let growth = a.cache_budget() - initial;
        let fetched = a.cache_stats().blocks_fetched;
        walk_columns(&a);
        assert!(growth > 0 && a.cache_budget() <= 2048 * 1024 * 8 / 2);
        assert_eq!(a.cache_stats().blocks_fetched, fetched);

        fixed.set_cache_budget(initial);
        walk_columns(&fixed);
        assert_eq!(fixed.cache_budget(), initial);

        settings::set_growth_allowance(growth);
        walk_columns(&b);
        assert_eq!(b.cache_budget(), initial);
        a.flush();
        walk_columns(&b);
        assert_eq!(
            (a.cache_budget(), b.cache_budget()),
            (initial, initial + growth)
        );
    });
}

#[test]
fn a_walk_in_column_major_order_settles_down() {
    let a = cube(160);
    let walk =
        |i| (0..40).for_each(|j| (0..40).for_each(|k| assert_eq!(a[[4 * k, 4 * j, i]], 1.0)));
    (0..160).step_by(4).for_each(walk);
    assert!(a.cache_stats().blocks_fetched < 3 * 40 * 40 * 40);
}

#[test]
fn sweeps_to_and_fro_and_random_reads_are_not_thrashing() {
    let a = Array1::<f64>::zeros([1 << 21], Mode::Rate(4.0)).unwrap();
    let budget = a.cache_budget();
    let lines = || (0..a.len()).step_by(256);
    let random =
        (0..5000_u64).map(|n| ((n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 43) as usize);
    let order = lines().chain(lines().rev()).chain(lines()).chain(lines());
    order.chain(random).for_each(|i| assert_eq!(a[i], 0.0));
    assert_eq!(a.cache_budget(), budget);
}

#[test]
fn a_large_array_fills_its_budget_only_once_lines_are_reused() {
    let mut a = Array1::<f64>::zeros([1 << 23], Mode::Rate(4.0)).unwrap();
    let lines = (0..a.len()).step_by(256);
    lines.clone().for_each(|i| a[i] = 0.0);
    lines.clone().for_each(|i| assert_eq!(a[i], 0.0));
    assert!(a.memory().decoded() < a.cache_budget() / 4 || !has_window());

    let (before, band) = (a.cache_stats().blocks_fetched, a.cache_budget() / 8 / 3);
    lines.for_each(|i| assert_eq!(a[i] + a[i.saturating_sub(band)], 0.0));
    let fetched = (a.cache_stats().blocks_fetched - before) as usize;
    assert!(fetched < a.len() / 4 * 11 / 10, "{fetched}");
}

#[test]
fn an_array_just_over_budget_is_held_whole_if_its_misses_jump_and_not_if_they_sweep() {
    passes_alone(|| {
        let mut a = Array3::from_elem([61, 57, 59], 1.0, Mode::Rate(8.0)).unwrap();
        let (budget, blocks) = (a.cache_budget(), 16 * 15 * 15);
        for _ in 0..8 {
            (0..a.len()).step_by(16).for_each(|i| assert_eq!(a[i], 1.0));
        }
        assert_eq!(a.cache_budget(), budget);
        let before = a.cache_stats().blocks_fetched;
        for (i, j) in (0..59).flat_map(|i| (0..57).step_by(4).map(move |j| (i, j))) {
            (0..61).step_by(4).for_each(|k| a[[k, j, i]] *= 1.0);
        }
        let fetched = a.cache_stats().blocks_fetched - before;
        assert!(fetched < 8 * blocks, "{fetched}");
    });
}

#[test]
fn a_small_array_is_held_whole_if_reads_by_value_jump_and_not_if_they_sweep() {
    passes_alone(|| {
        let a = Array1::from_fn([200_000], Mode::Lossless, |[i]| i as f64).unwrap();
        let read = |i: usize| assert_eq!(a.get(i % a.len()), Some((i % a.len()) as f64));
        (0..8 * a.len()).step_by(4).for_each(read);
        assert_eq!(a.memory().decoded(), 0);
        (0..30_000).for_each(|i| read(i * 76_543));
        // Up to 64 of its lines stay with the thread.
        assert!(a.memory().decoded() >= 8 * (a.len() - 64 * 256));
    });
}

/// Such lines are written back a segment at a time, with gaps where nothing was written.
#[test]
fn variable_length_lines_keep_their_writes_through_eviction_and_flush() {
    let shape = [203, 1021];
    let written = |[j, i]: [usize; 2]| (j / 8 + i / 300) % 3 != 0 && i % 7 == 0;
    let expected = |index @ [j, i]: [usize; 2]| if written(index) { (j * i) as f64 } else { 0.5 };
    let mut a = Array2::from_elem(shape, 0.5, Mode::Lossless).unwrap();
    for columns in [0..500, 0..1021] {
        let mut view = a.slice_mut((.., columns.clone())).unwrap();
        let indices = (0..shape[0]).flat_map(|j| columns.clone().map(move |i| [j, i]));
        indices
            .filter(|&at| written(at))
            .for_each(|at| view[at] = expected(at));
    }
    assert!(a.indexed_iter().all(|(at, value)| value == expected(at)));
    (0..a.len()).step_by(5).for_each(|i| a[i] += 1.0);
    assert!(a.cache_stats().blocks_written_back > 0);
    let pending = a.to_vec();
    a.flush();
    assert_eq!(a.to_vec(), pending);
    let expected =
        |flat: usize| expected([flat / 1021, flat % 1021]) + f64::from(flat.is_multiple_of(5));
    assert!((0..a.len()).all(|flat| pending[flat] == expected(flat)));
}

fn decoded_lines_stay_until_the_next_write() {
    let (mut array, values) = cramped_vector(0.0);
    array[0] = values[0];
    let held = &array[70_000];
    skim(&array, &values);
    assert_eq!(reread(held), values[70_000]);
    assert_eq!((array.memory().window, array.cache_stats().faults), (0, 0));
    assert!(array.memory().cache >= size_of_val(&values[..]));
    array[0] = 1.0;
    assert!(array.memory().cache <= array.cache_budget());
    #[cfg(target_os = "linux")]
    assert!(!crate::signals::handler_blocks_all_signals());
}

#[test]
fn a_setting_selects_the_signal_free_fallback() {
    passes_alone(|| {
        settings::set_window(false);
        decoded_lines_stay_until_the_next_write();
    });
}

#[test]
fn the_environment_selects_the_signal_free_fallback() {
    passes_alone_with(
        &[("ZFARRAY_WINDOW", "off")],
        decoded_lines_stay_until_the_next_write,
    );
}
