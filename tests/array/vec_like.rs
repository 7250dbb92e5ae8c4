//! What a `Vec` or an ndarray array can do. Lossless arrays must match their model exactly.

use approx::{assert_abs_diff_eq, assert_relative_eq, assert_relative_ne, assert_ulps_eq};
use bytemuck::{Pod, Zeroable};
use zfarray::{Array, Array1, Array2, Array3, CollectArray, Element, Mode, Storage};

use crate::{Random, flat, indices, numbered};

#[test]
fn arrays_and_views_are_send_and_sync() {
    fn check<T: Send + Sync>() {}
    check::<Array3<f64>>();
    check::<zfarray::View<[f32; 3], 2>>();
    check::<zfarray::ViewMut<f64, 4, 2>>();
    check::<zfarray::Reader<f64, 1>>();
}

#[test]
fn an_accuracy_bound_survives_every_way_of_writing() {
    let (mut random, tolerance) = (Random::new(2), 1.0 / 64.0);
    let mut array = Array1::<f64>::new(Mode::Accuracy(tolerance)).unwrap();
    let mut model = Vec::new();
    for _ in 0..3000 {
        let (value, len): (f64, _) = (random.element(), model.len());
        let at = len.saturating_sub(1 + random.below(6));
        match random.below(9) {
            0 | 1 => (array.push(value), model.push(value)).0,
            _ if len == 0 => {}
            2 => assert_eq!(array.pop().is_some(), model.pop().is_some()),
            3 => (array[at], model[at]) = (value, value),
            4 => (array.view_mut()[at], model[at]) = (value, value),
            5 => {
                array.write_region(at..=at, &[value]).unwrap();
                model[at] = value;
            }
            6 => array = array.clone(),
            _ => array.flush(),
        }
        let is_close = |at: usize| (array[at] - model[at]).abs() <= tolerance;
        assert!((model.len().saturating_sub(12)..model.len()).all(is_close));
    }
}

#[test]
fn the_length_changes_as_a_vecs_does() {
    let mut random = Random::new(1);
    let (mut array, mut model) = (Array1::<f64>::new(Mode::Lossless).unwrap(), Vec::new());
    array.set_cache_budget(0);
    for _ in 0..1500 {
        let (value, len) = (random.element(), model.len());
        match random.below(40) {
            0..8 => (array.push(value), model.push(value)).0,
            8..18 => assert_eq!(array.pop(), model.pop()),
            18..21 => {
                let values: Vec<f64> = (0..random.below(3000)).map(|_| random.element()).collect();
                array.extend_from_slice(&values);
                model.extend(values);
            }
            21 => {
                let shorter = (len + 10).saturating_sub(random.below(3000));
                (array.truncate(shorter), model.truncate(shorter)).0
            }
            22 => {
                let other = (len + 500).saturating_sub(random.below(1000));
                (
                    array.resize(other, value).unwrap(),
                    model.resize(other, value),
                )
                    .0
            }
            23 => assert!(array == model && array.clone().to_vec() == model),
            24 => array.flush(),
            _ if len > 0 => {
                let (near_end, anywhere) = (len - 1 - random.below(len.min(9)), random.below(len));
                array.swap(near_end, anywhere);
                model.swap(near_end, anywhere);
                array[near_end] += value;
                model[near_end] += value;
                assert_eq!((array[anywhere], array.get(len)), (model[anywhere], None));
            }
            _ => {}
        }
        assert_eq!(
            (array.len(), array.last()),
            (model.len(), model.last().copied())
        );
    }
    assert!(model.len() > 20_000 && array == model);
    array.clear();
    assert_eq!((array.first(), array.pop(), array.len()), (None, None, 0));
}

#[test]
fn pushing_and_collecting_store_what_a_bulk_load_does() {
    let values: Vec<f32> = (0..10_003).map(|i| (i as f32 * 0.37).sin()).collect();
    let mode = Mode::Rate(9.0);
    let loaded = Array1::from_slice([values.len()], &values, mode).unwrap();
    let mut pushed = Array1::new(mode).unwrap();
    values.iter().for_each(|&value| pushed.push(value));
    assert!(pushed.memory().total() < size_of_val(&values[..]));
    pushed.flush();
    assert_eq!(pushed, loaded);
    assert_eq!(values.into_iter().collect_array(mode).unwrap(), loaded);
}

#[test]
fn pushing_and_popping_leave_the_other_elements_alone() {
    for len in [4094, 4095, 4096, 4097] {
        let noise = |[i]: [usize; 1]| (i as f64 * 1.7).sin();
        let mut a = Array1::from_fn([len], Mode::Rate(6.0), noise).unwrap();
        let before = a.to_vec();
        for round in 0..50 {
            a.extend([1e9, f64::from(round)]);
            assert_eq!((a.pop(), a.pop()), (Some(f64::from(round)), Some(1e9)));
        }
        assert_eq!(a, before);
    }
}

#[test]
fn popping_and_truncating_encode_nothing_again() {
    let noise = |[i]: [usize; 1]| (i as f64 * 1.7).sin();
    let mut a = Array1::from_fn([10_000], Mode::Rate(6.0), noise).unwrap();
    let before = a.to_vec();
    a.truncate(5001);
    assert!((2000..5001).rev().all(|i| a.pop() == Some(before[i])));
    assert_eq!((a.get(2000), a.iter().len()), (None, 2000));
    assert!(a.to_vec() == before[..2000] && a.clone() == a);
    assert_eq!(a.rate_map().unwrap().len(), 500);
    a.flush();
    assert!(a == before[..2000] && a.memory().payload < 1600);
}

#[test]
fn pushed_values_are_seen_by_views_and_kernels() {
    let mut a = Array1::from_slice([6], &[1.0; 6], Mode::Lossless).unwrap();
    a.extend([2.0, 3.0]);
    assert_eq!(a.slice(5..).unwrap().to_vec(), [1.0, 2.0, 3.0]);
    assert_eq!(a.slice(7..=7).unwrap().to_vec(), [3.0]);
    assert_eq!((a.sum(), a.reader().at(7)), (11.0, 3.0));
    a.write_region(5..7, &[4.0, 5.0]).unwrap();
    a.push(6.0);
    a.view_mut()[8] += 1.0;
    assert_eq!(a, [1.0, 1.0, 1.0, 1.0, 1.0, 4.0, 5.0, 3.0, 7.0]);
}

fn iterators_agree<const D: usize>(shape: [usize; D], budget: Option<usize>) {
    let mut a = numbered(shape);
    budget.inspect(|&bytes| a.set_cache_budget(bytes));
    let len = a.len();
    let all = || (0..len).map(|i| i as f64);
    assert!(a.iter().eq(all()) && a.iter().rev().eq(all().rev()));
    assert!(a.iter().step_by(4099).eq(all().step_by(4099)));
    assert!(a.indexed_iter().eq(indices(shape).zip(all())));
    assert_eq!(
        a.indexed_iter().next_back(),
        indices(shape).zip(all()).last()
    );
    (a.indexed_iter()).for_each(|(index, value)| assert_eq!(flat(shape, index) as f64, value));

    let mut both_ends = a.iter();
    assert_eq!(
        (both_ends.nth(2), both_ends.nth_back(3)),
        (Some(2.0), Some(len as f64 - 4.0))
    );
    assert_eq!(both_ends.len(), len - 7);
    let mut meeting = both_ends.clone();
    assert_eq!(
        (meeting.nth_back(len - 9), meeting.next()),
        (Some(4.0), Some(3.0))
    );
    assert_eq!(
        (meeting.next(), meeting.next_back(), meeting.nth(9)),
        (None, None, None)
    );
    assert_eq!(
        both_ends.sum::<f64>(),
        all().take(len - 4).skip(3).sum::<f64>()
    );

    let mut seen = 0;
    assert_eq!(
        a.blocks().len(),
        shape.iter().map(|n| n.div_ceil(4)).product()
    );
    let blocks: Vec<_> = a.blocks().collect();
    assert!(blocks.is_sorted_by_key(|block| block.origin()));
    for block in blocks {
        for (step, &value) in indices(block.shape()).zip(block.values()) {
            let index = std::array::from_fn(|axis| block.origin()[axis] + step[axis]);
            assert_eq!(flat(shape, index) as f64, value);
            seen += 1;
        }
    }
    assert_eq!(seen, len);

    let mut next = 0.0;
    a.for_each_mut(|index, value| {
        assert_eq!((*value, flat(shape, index) as f64), (next, next));
        (*value, next) = (-next, next + 1.0);
    });
    assert!(a.into_iter().eq(all().map(|value| -value)));
}

#[test]
fn iterators_agree_in_every_rank_and_when_a_layer_exceeds_the_budget() {
    for budget in [None, Some(0)] {
        iterators_agree([9001], budget);
        iterators_agree([6, 2101], budget);
        iterators_agree([1, 37, 301], budget);
        iterators_agree([6, 45, 47], budget);
        iterators_agree([5, 6, 27, 30], budget);
    }
}

#[test]
fn regions_are_copied_and_lent() {
    let mut a = numbered([10, 20]);
    let mut out = [0.0; 4];
    a.read_region([3..5, 7..9], &mut out).unwrap();
    assert_eq!(out, [67.0, 68.0, 87.0, 88.0]);
    a.with_region_mut([3..5, 7..9], <[f64]>::reverse).unwrap();
    let lent = a.with_region((3..=3, 6..10), <[f64]>::to_vec).unwrap();
    assert_eq!(lent, [66.0, 88.0, 87.0, 69.0]);

    let outside = a.write_region([3..5, 19..21], &out).unwrap_err();
    assert!(outside.to_string().contains("19..21"));
    let short = a.read_region([0..5, 0..1], &mut out).unwrap_err();
    assert!(short.to_string().contains("5 elements"));
    assert!(a.copy_to_slice(&mut out).is_err());
    a.fill(2.5);
    assert_eq!(a.to_vec(), [2.5; 200]);
}

#[test]
fn writing_row_by_row_encodes_each_block_once() {
    let mut a = Array3::<f64>::zeros([8, 8, 40], Mode::Rate(4.0)).unwrap();
    let values: Vec<f64> = (0..a.len()).map(|i| (i as f64).sin()).collect();
    for ([k, j], row) in indices([8, 8]).zip(values.chunks(40)) {
        a.write_region([k..k + 1, j..j + 1, 0..40], row).unwrap();
    }
    a.flush();
    assert_eq!(a, Array::from_slice(a.shape(), &values, a.mode()).unwrap());
}

#[test]
fn a_panic_in_a_closure_leaves_the_array_valid() {
    let mut a = numbered([100, 100]);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        a.for_each_mut(|[j, _], value| *value = if j < 90 { -1.0 } else { panic!("stop") });
    }));
    assert!(outcome.is_err());
    assert!(
        a.iter()
            .enumerate()
            .all(|(i, value)| value == -1.0 || value == i as f64)
    );
}

#[test]
fn indices_may_be_arrays_tuples_or_flat() {
    let mut a = numbered([5, 6, 7]);
    assert_eq!([a[[1, 2, 3]], a[(1, 2, 3)], a[59]], [59.0; 3]);
    assert_eq!([a.get([0, 6, 0]), a.get([0, 0, 7]), a.get(210)], [None; 3]);
    assert!(a.get_mut([5, 0, 0]).is_none() && a.get([usize::MAX; 3]).is_none());
}

#[test]
#[should_panic(expected = "index [0, 7] is out of bounds for shape [6, 7]")]
fn an_index_in_a_blocks_padding_is_out_of_bounds() {
    numbered([6, 7])[[0, 7]] = 1.0;
}

#[test]
fn comparisons_look_at_shapes_and_values() {
    let a = numbered([6, 7]);
    let mut b = a.clone();
    assert!(a == b && a != numbered([7, 6]));
    b[[5, 6]] += 1e-9;
    assert!(a != b && a.index_axis(0, 4).unwrap() == b.index_axis(0, 4).unwrap());
    assert_abs_diff_eq!(a, b, epsilon = 2e-9);
    assert_relative_eq!(a, b, max_relative = 1e-10);
    assert_relative_ne!(a, b, max_relative = 1e-12);
    b[[5, 6]] = 41_f64.next_up();
    assert_ulps_eq!(a, b);
    b[0] = f64::NAN;
    assert!(b != b.clone());
}

#[test]
fn debug_is_short() {
    let a = numbered([100, 100]);
    let values = "[0.0, 1.0, 2.0, .., 9997.0, 9998.0, 9999.0]";
    let expected = format!("Array2 {{ shape: [100, 100], mode: Lossless, values: {values} }}");
    assert_eq!(format!("{a:?}"), expected);
    let view = a.slice([2..3, 4..6]).unwrap();
    let expected = "View { origin: [2, 4], shape: [1, 2], values: [204.0, 205.0] }";
    assert_eq!(format!("{view:?}"), expected);
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    density: f32,
    velocity: [f32; 2],
}

impl Element for Cell {
    type Scalar = f32;
}

#[test]
fn components_are_indexed_in_place_and_compressed_apart() {
    let mut positions = Array1::<[f64; 3]>::zeros([1000], Mode::Rate(16.0)).unwrap();
    for i in 0..1000 {
        positions[i][0] += 1e12;
        positions[i][2] += 1e-12 * i as f64;
    }
    positions.flush();
    assert_relative_eq!(positions[700][2], 7e-10, max_relative = 1e-3);
    assert_eq!(positions[700][1], 0.0);

    let mut cells = Array2::<Cell>::zeros([9, 9], Mode::Rate(24.0)).unwrap();
    cells[[8, 3]].density = 1e20;
    cells[[8, 3]].velocity[1] -= 1e-20;
    cells.flush();
    assert_relative_eq!(cells[[8, 3]].velocity[1] * 1e20, -1.0, max_relative = 1e-4);
}

#[test]
fn one_program_runs_on_any_storage() {
    fn relax<S: Storage<f64>>() -> (Vec<f64>, usize) {
        let mut u = S::generate(&[40, 50], Mode::Lossless, |i| (i % 7) as f64).unwrap();
        let mut v = S::zeroed(&[40, 50], Mode::Lossless).unwrap();
        (50..u.len() - 50).for_each(|i| v[i] = u[i - 50] + u.value(i + 50));
        u.update(|i, value| *value += v[i]);
        u.compact();
        (u.values().collect(), u.held_bytes())
    }
    let (expected, plain_bytes) = relax::<Vec<f64>>();
    for (values, bytes) in [relax::<Array1<f64>>(), relax::<Array2<f64>>()] {
        assert!(values == expected && bytes < plain_bytes);
    }
    let wrong_rank = <Array3<f64> as Storage<f64>>::zeroed(&[4, 4], Mode::Lossless);
    assert!(wrong_rank.unwrap_err().to_string().contains("3 axes"));
}
