//! Sub-views, slices of lower rank, and parts on several threads.

use std::array::from_fn;
use std::thread;

use zfarray::{Array, Mode, ViewMut};

use crate::{Random, flat, indices, numbered};

#[test]
fn views_of_views_read_the_right_elements() {
    let shape = [7, 9, 10, 11];
    let a = numbered(shape);
    let at = |index| flat(shape, index) as f64;
    let inner = a.slice((1..6, 2.., 3..=8, 5..10)).unwrap();
    let plane = inner.index_axis(1, 4).unwrap().index_axis(2, 3).unwrap();
    assert_eq!((plane.shape(), plane.origin()), ([5, 6], [1, 6, 3, 8]));
    let expected = || indices([5, 6]).map(|[w, y]| ([w, y], at([1 + w, 6, 3 + y, 8])));
    assert!(plane.indexed_iter().eq(expected()));
    assert!(expected().all(|(index, value)| plane[index] == value));
    assert!(expected().all(|(index, value)| plane.reader().at(index) == value));
    assert_eq!((plane.get([5, 0]), plane.get([0, 6])), (None, None));

    let column = plane.index_axis(1, 2).unwrap().slice(1..3).unwrap();
    assert_eq!(column.to_vec(), [at([2, 6, 5, 8]), at([3, 6, 5, 8])]);

    let blocks: Vec<_> = plane.blocks().collect();
    let origins: Vec<_> = blocks.iter().map(|block| block.origin()).collect();
    assert_eq!(origins, [[0, 0], [0, 1], [0, 5], [3, 0], [3, 1], [3, 5]]);
    assert_eq!(
        blocks[4].values(),
        plane.slice([3..5, 1..5]).unwrap().to_vec()
    );
}

#[test]
fn mutable_views_of_views_write_only_their_elements() {
    let shape = [13, 14, 15];
    let mut a = numbered(shape);
    let mut model = a.to_vec();
    let mut inner = a.slice_mut([5..12, 2..13, 6..15]).unwrap();
    inner[[0, 0, 0]] = -1.0;
    let mut plane = inner.index_axis_mut(1, 7).unwrap();
    plane.slice_mut([2..6, 3..5]).unwrap().fill(-2.0);
    plane
        .index_axis_mut(0, 6)
        .unwrap()
        .write_region(7.., &[-3.0, -4.0])
        .unwrap();
    plane.swap([0, 0], [0, 1]);
    drop(plane);
    assert_eq!((inner[[0, 0, 0]], inner.get([2, 7, 3])), (-1.0, Some(-2.0)));
    drop(inner);

    model[flat(shape, [5, 2, 6])] = -1.0;
    indices([4, 2]).for_each(|[k, i]| model[flat(shape, [7 + k, 9, 9 + i])] = -2.0);
    model[flat(shape, [11, 9, 13])..][..2].copy_from_slice(&[-3.0, -4.0]);
    model.swap(flat(shape, [5, 9, 6]), flat(shape, [5, 9, 7]));
    assert_eq!(a.to_vec(), model);
}

#[test]
fn bad_views_and_splits_name_their_cause() {
    let mut a = numbered([10, 12]);
    let says = |error: zfarray::Error, cause| assert!(error.to_string().contains(cause), "{error}");
    says(a.slice([0..11, 0..1]).unwrap_err(), "0..11");
    says(a.index_axis(2, 0).unwrap_err(), "no axis 2");
    says(a.index_axis_mut(1, 12).unwrap_err(), "12..13");
    says(
        a.index_axis(0, usize::MAX).unwrap_err(),
        "does not lie within",
    );
    says(a.view_mut().split(0, 0).unwrap_err(), "zero parts");
    let mut view = a.slice_mut([1..10, 0..12]).unwrap();
    view[[0, 0]] = -1.0;
    says(view.split_at(0, 4).unwrap_err(), "multiple of 4");
    assert_eq!(a[[1, 0]], -1.0);
}

#[test]
fn parts_meet_at_block_edges_and_cover_the_view() {
    let mut a = numbered([30, 9]);
    let mut extents = |parts| {
        let parts = a.slice_mut([3..29, 1..9]).unwrap().split(0, parts).unwrap();
        let extent = |part: &ViewMut<f64, 2>| (part.origin()[0], part.shape()[0]);
        assert!(
            parts
                .iter()
                .all(|part| part[0] == (9 * part.origin()[0] + 1) as f64)
        );
        parts.iter().map(extent).collect::<Vec<_>>()
    };
    assert_eq!(extents(3), [(3, 9), (12, 12), (24, 5)]);
    assert_eq!(extents(100).len(), 8);
    for (cut, lengths) in [(0, (0, 27)), (5, (5, 22)), (27, (27, 0))] {
        let (top, bottom) = a
            .slice_mut([3..30, 0..1])
            .unwrap()
            .split_at(0, cut)
            .unwrap();
        assert_eq!((top.len(), bottom.iter().count()), lengths);
    }
}

#[test]
fn a_part_fetches_only_its_own_blocks_and_shares_a_set_budget() {
    let mut a = numbered([256, 256]);
    a.set_cache_budget(1 << 20);
    let (left, _right) = a.view_mut().split_at(1, 64).unwrap();
    assert!(indices(left.shape()).all(|[j, i]| left[[j, i]] == (256 * j + i) as f64));
    assert_eq!(left.cache_stats().blocks_fetched, 64 * 16);
    assert!(left.cache_budget() < 1 << 20);
}

#[test]
fn a_forgotten_view_leaves_the_array_valid() {
    let mut a = numbered([200, 200]);
    a.set_cache_budget(0);
    let (mut top, mut bottom) = a.view_mut().split_at(0, 100).unwrap();
    (0..top.len()).for_each(|i| top[i] = -1.0);
    assert_eq!(top.iter().sum::<f64>() + top[0], -20_001.0);
    bottom[0] = -2.0;
    // Keeps it reachable, so that a leak checker does not report what is meant to leak.
    static FORGOTTEN: std::sync::atomic::AtomicPtr<()> =
        std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
    FORGOTTEN.store(
        Box::into_raw(Box::new(top)).cast(),
        std::sync::atomic::Ordering::Relaxed,
    );
    drop(bottom);
    assert_eq!((a[0], a[[100, 0]]), (-1.0, -2.0));
    assert!((0..20_000).all(|i| a[i] == -1.0 || a[i] == i as f64));
    a.fill(1.0);
    assert_eq!(a.sum(), 40_000.0);
}

/// Splits along every axis, and lets each part's thread read and write at random.
fn stress<const D: usize>(shape: [usize; D], mode: Mode, tolerance: f64) {
    let mut a = Array::<f64, D>::zeros(shape, mode).unwrap();
    a.set_cache_budget(0);
    let mut parts = vec![a.view_mut()];
    for axis in 0..D {
        let count = if D == 1 { 5 } else { 2 };
        parts = parts
            .into_iter()
            .flat_map(|part| part.split(axis, count).unwrap())
            .collect();
    }
    let mut model = vec![0.0; shape.iter().product()];
    thread::scope(|scope| {
        let work = |(seed, mut part): (u64, ViewMut<'_, f64, D>)| {
            let (mut random, mut own) = (Random::new(seed), vec![0.0; part.len()]);
            for _ in 0..1500 {
                let (to, from) = (random.below(own.len()), random.below(own.len()));
                let value = random.element();
                assert!((part[from] - own[from]).abs() <= tolerance);
                assert_eq!(part.get(from), Some(part[from]));
                (part[to], own[to]) = (value, value);
            }
            (part.origin(), part.shape(), own)
        };
        let threads: Vec<_> = (0..)
            .zip(parts)
            .map(|job| scope.spawn(move || work(job)))
            .collect();
        for (origin, extent, own) in threads.into_iter().map(|thread| thread.join().unwrap()) {
            for (step, value) in indices(extent).zip(own) {
                model[flat(shape, from_fn(|axis| origin[axis] + step[axis]))] = value;
            }
        }
    });
    assert!(
        a.iter()
            .zip(model)
            .all(|(read, written)| (read - written).abs() <= tolerance)
    );
}

#[test]
fn parts_on_many_threads_match_a_vec() {
    // At these rates neighbouring blocks share bytes.
    stress([40_003], Mode::Rate(40.25), 1e-8);
    stress([150, 190], Mode::Rate(40.0625), 1e-8);
    stress([30, 41, 50], Mode::Rate(40.015625), 1e-8);
    stress([150, 190], Mode::Lossless, 0.0);
    stress([30, 41, 50], Mode::Accuracy(1e-3), 1e-3);
}
