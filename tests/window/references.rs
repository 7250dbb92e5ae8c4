//! A reference reads the same value for as long as it lives.

use std::sync::Barrier;
use std::thread;

use zfarray::{Array, Array1, Array3, Mode};

use crate::{cramped, cramped_vector, has_window, reread, skim};

fn held_references_outlast_their_pages<const D: usize>(shape: [usize; D]) {
    let (array, values) = cramped(shape, 1.0);
    let positions = || (0..values.len()).step_by(values.len() / 97);
    let held: Vec<&f64> = positions().map(|i| &array[i]).collect();
    for _ in 0..2 {
        for (reference, i) in held.iter().zip(positions()) {
            assert_eq!(reread(reference), values[i]);
        }
    }
    if has_window() {
        assert!(array.cache_stats().faults > 10);
        assert!(array.memory().decoded() <= array.cache_budget());
    }
}

#[test]
fn held_references_outlast_their_pages_in_every_rank() {
    held_references_outlast_their_pages([150_001]);
    held_references_outlast_their_pages([399, 401]);
    held_references_outlast_their_pages([51, 53, 55]);
    held_references_outlast_their_pages([19, 20, 21, 22]);
}

#[test]
fn vector_elements_may_straddle_pages() {
    let value = |[i]: [usize; 1]| [i as f64, -(i as f64), 0.5];
    let mut array = Array1::from_fn([60_000], Mode::Rate(40.0), value).unwrap();
    array.set_cache_budget(0);
    let values = array.to_vec();
    let held: Vec<&[f64; 3]> = (0..values.len()).map(|i| &array[i]).collect();
    assert!(held.into_iter().eq(&values));
}

#[test]
fn threads_evict_each_others_pages() {
    let (array, values) = cramped_vector(2.0);
    let held = &array[75_000];
    let start = Barrier::new(4);
    thread::scope(|scope| {
        for stride in [256, 256, 773, 20_011] {
            let (array, values, start) = (&array, &values, &start);
            scope.spawn(move || {
                start.wait();
                let mut previous = (&array[0], 0);
                for i in (0..2000).map(|step| step * stride % values.len()) {
                    assert_eq!(array[i], values[i]);
                    assert_eq!(reread(previous.0), values[previous.1]);
                    if i % 16 == 0 {
                        assert_eq!(reread(held), values[75_000]);
                    }
                    previous = (&array[i], i);
                }
            });
        }
    });
    if has_window() {
        assert!(array.cache_stats().faults > 0);
        // A thread may decode one granule beyond the budget while the others hold the rest.
        assert!(array.memory().decoded() <= array.cache_budget() * 3 / 2);
    }
}

#[test]
fn arrays_swap_move_and_drop_with_their_windows_open() {
    let (mut a, a_values) = cramped_vector(3.0);
    let (mut b, b_values) = cramped_vector(4.0);
    skim(&a, &a_values);
    skim(&b, &b_values);
    std::mem::swap(&mut a, &mut b);
    let moved = vec![a, b];
    let held = [&moved[0][149_999], &moved[1][149_999]];
    skim(&moved[0], &b_values);
    skim(&moved[1], &a_values);
    for array in &moved {
        (0..100).for_each(|line| assert!(array[line * 512] > 0.0));
    }
    assert_eq!(held.map(reread), [b_values[149_999], a_values[149_999]]);

    // New windows take the addresses of dropped ones.
    drop(moved);
    for seed in 0..4 {
        let (array, values) = cramped_vector(seed.into());
        let _ = &array[0];
        let held = &array[40_000];
        skim(&array, &values);
        assert_eq!(reread(held), values[40_000]);
    }
}

#[test]
fn a_write_back_updates_the_resident_copy_in_place() {
    let (mut array, values) = cramped_vector(5.0);
    skim(&array, &values);
    let last = values.len() - 1;
    array[last] = 5.123_456_789_012_345;
    let misses = array.cache_stats().window_misses;
    (0..200).for_each(|line| array[line * 256] = 1.0);
    let read = array[last];
    assert_eq!(array.cache_stats().window_misses, misses);
    assert_ne!(read, 5.123_456_789_012_345);
    array.flush();
    assert_eq!(array.get(last), Some(read));
}

#[test]
fn reading_encodes_nothing_and_writing_only_its_blocks() {
    // At this rate, encoding a decoded block again changes it.
    let noise = |[k, j, i]: [usize; 3]| ((k * 7919 + j * 104_729 + i * i) as f64).sin();
    let mut array = Array3::from_fn([24, 24, 64], Mode::Rate(2.0), noise).unwrap();
    array.set_cache_budget(0);
    let before = array.to_vec();
    let again = Array::from_slice(array.shape(), &before, array.mode()).unwrap();
    assert_ne!(again.to_vec(), before);

    assert!((0..before.len()).all(|i| array[i] == before[i] && array.get(i) == Some(before[i])));
    array[[5, 6, 7]] = 0.25;
    array.flush();
    assert_eq!(array.cache_stats().blocks_written_back, 1);
    for ((index, now), before) in array.indexed_iter().zip(before) {
        assert!(now == before || index.map(|at| at / 4) == [1, 1, 1]);
    }
}

#[test]
fn each_part_of_a_split_view_has_a_window_of_its_own() {
    let (mut array, values) = cramped([600, 600], 6.0);
    thread::scope(|scope| {
        for mut part in array.view_mut().split(1, 2).unwrap() {
            let (values, [_, left]) = (&values, part.origin());
            scope.spawn(move || {
                for round in 0..3 {
                    let held: Vec<&f64> = (0..300).map(|j| &part[[2 * j, 299]]).collect();
                    for (j, reference) in held.into_iter().enumerate() {
                        assert_eq!(reread(reference), values[2 * j * 600 + left + 299]);
                    }
                    (0..600).for_each(|j| part[[j, 0]] = round.into());
                }
                assert!(part.cache_stats().faults > 0 || !has_window());
            });
        }
    });
}
