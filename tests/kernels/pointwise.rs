use std::panic::{AssertUnwindSafe, catch_unwind};

use zfarray::{Array1, Array2, Array3, Zip};

use super::*;

fn zip_matches_a_loop<const D: usize>(shape: [usize; D]) {
    let region = random_region(&mut rng(), shape);
    let ((mut sum, mut plain_sum), (term, plain_term)) = (array(shape, 1), array(shape, 2));
    let (mut copy, mut plain_copy) = array(shape, 3);
    let weights = numbers(plain_sum.len(), 4);
    let (mut marks, mut plain_marks) = (vec![1; weights.len()], vec![1; weights.len()]);
    let operands = (&mut sum, &term, &weights, copy.overwrite(), &mut marks);
    let zip = Zip::new(operands).within(region.clone());
    zip.for_each_row(|index, (sum, term, weights, copy, marks)| {
        for i in 0..sum.len() {
            sum[i] += weights[i] * term[i];
            copy[i] += term[i];
            marks[i] += flat(shape, index) + i;
        }
    })
    .unwrap();
    for flat in indices_in(region.clone()).map(|index| flat(shape, index)) {
        plain_sum[flat] += weights[flat] * plain_term[flat];
        plain_copy[flat] = plain_term[flat];
        plain_marks[flat] += flat;
    }
    assert!(sum.to_vec() == plain_sum, "{shape:?} {region:?}");
    assert!(copy.to_vec() == plain_copy, "{shape:?} {region:?}");
    assert!(marks == plain_marks, "{shape:?} {region:?}");
}

#[test]
fn zips_match_loops_in_every_rank() {
    zip_matches_a_loop([40_001]);
    zip_matches_a_loop([9, 5003]);
    zip_matches_a_loop([67, 70, 83]);
    zip_matches_a_loop([9, 10, 11, 30]);
    zip_matches_a_loop([0, 5]);
    zip_matches_a_loop([1, 1, 1]);
}

#[test]
fn kernels_see_pending_writes_and_leave_no_stale_copy() {
    let mut a = Array1::<f64>::zeros([50], Mode::Rate(32.0)).unwrap();
    let mut b = a.clone();
    b[7] = 0.1;
    a.push(2.0);
    b.push(3.0);
    assert_eq!((a[7], a.get([50])), (0.0, Some(2.0)));
    assert_eq!(b.sum(), 3.1);
    a += &b;
    assert!((a[7] - 0.1).abs() < 1e-7);
    assert_eq!(a.get([50]), Some(5.0));
}

#[test]
fn operators_work_on_each_component() {
    let mut a = Array2::from_elem([5, 6], [1.0_f32, 10.0], Mode::Lossless).unwrap();
    let b = Array2::from_elem([5, 6], [2.0_f32, 4.0], Mode::Rate(32.0)).unwrap();
    a += &b;
    a *= &b;
    a -= 2.0;
    a /= &b;
    a *= 4.0;
    a -= &b;
    a /= 2.0;
    a += 0.5;
    assert_eq!(a.to_vec(), [[3.5, 25.5]; 30]);
}

#[test]
fn reductions_match_loops() {
    let ((a, x), (b, y)) = (array([23, 31, 29], 0), array([23, 31, 29], 5));
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    assert_eq!(a.sum(), x.iter().sum());
    assert_eq!((a.min(), a.max()), (Some(-500.0), Some(508.0)));
    assert_eq!(a.dot(&b).unwrap(), dot(&x, &y));
    assert_eq!(a.norm_l1(), x.iter().map(|x| x.abs()).sum());
    assert_eq!(a.norm_l2(), dot(&x, &x).sqrt());
    assert_eq!(a.norm_max(), 508.0);
}

#[test]
fn reductions_handle_extreme_and_absent_values() {
    let vector =
        |values: &[f64]| Array1::from_slice([values.len()], values, Mode::Lossless).unwrap();
    for scale in [2.0_f64.powi(900), 2.0_f64.powi(-900)] {
        assert_eq!(vector(&[3.0 * scale, -4.0 * scale]).norm_l2(), 5.0 * scale);
    }
    let holed = vector(&[2.0, f64::NAN, -7.0]);
    assert_eq!((holed.min(), holed.max()), (Some(-7.0), Some(2.0)));
    assert!(holed.sum().is_nan() && holed.norm_max().is_nan() && holed.norm_l2().is_nan());
    assert_eq!(vector(&[f64::NAN]).max(), None);
    assert_eq!(vector(&[f64::INFINITY]).min(), Some(f64::INFINITY));
    let empty = vector(&[]);
    assert_eq!(
        (empty.sum(), empty.min(), empty.norm_l2()),
        (0.0, None, 0.0)
    );
    // Added up in f32, these would stall at 2^24.
    let mut ones = Array1::from_elem([1001], 1.0_f32, Mode::Lossless).unwrap();
    ones[0] = 16_777_216.0;
    assert_eq!(ones.sum(), 16_778_216.0);
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let run = |mode| {
        let wave = |[k, j, i]: [usize; 3]| (0.1 * (k + 2 * j + 3 * i) as f64).sin();
        let mut a = Array3::from_fn([50, 53, 55], mode, wave).unwrap();
        a.map_inplace(|x| *x = x.sqrt().max(*x / 3.0));
        (a.sum(), a.to_vec())
    };
    for mode in [Mode::Rate(6.5), Mode::Precision(14)] {
        assert!(on_threads(1, || run(mode)) == on_threads(3, || run(mode)));
    }
}

#[test]
fn a_panic_leaves_each_element_old_or_new() {
    let (mut a, old) = array([150_000], 0);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        Zip::new(&mut a).for_each_row(|[start], row| {
            row.iter_mut().for_each(|x| *x += 1.0);
            assert!(!(start..start + row.len()).contains(&40_000), "planned");
        })
    }));
    assert!(outcome.is_err());
    let changes: Vec<f64> = a
        .to_vec()
        .iter()
        .zip(old)
        .map(|(new, old)| new - old)
        .collect();
    assert!(changes.iter().all(|change| [0.0, 1.0].contains(change)));
    assert_eq!((changes[0], changes[40_000]), (1.0, 0.0));
    a.map_inplace(|x| *x = 2.0);
    assert_eq!(a.sum(), 300_000.0);
}

#[test]
fn mismatches_are_named_and_change_nothing() {
    let ((mut a, old), (b, _)) = (array([4, 6], 0), array([6, 4], 0));
    let short = vec![0.0; 23];
    let errors = [
        Zip::new((&mut a, &b)).for_each(|(a, b)| *a = *b),
        Zip::new((&mut a, &short)).for_each(|(a, b)| *a = *b),
        Zip::new(&mut a).within([0..4, 2..7]).for_each(|a| *a = 0.0),
        Zip::<_, 2>::new(&short).for_each(|_| ()),
    ];
    let causes = [
        "[4, 6] and [6, 4]",
        "slice has 23",
        "2..7",
        "compressed array",
    ];
    for (error, cause) in errors.into_iter().zip(causes) {
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(catch_unwind(AssertUnwindSafe(|| a += &b)).is_err());
    assert_eq!(a.to_vec(), old);
}
