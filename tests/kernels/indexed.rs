use zfarray::Array1;

use super::*;

fn matches_a_loop<const D: usize>(shape: [usize; D]) {
    let rng = &mut rng();
    let (mut a, mut plain) = array(shape, 0);
    for count in [0, 1, 40, 30_000] {
        let list: Vec<usize> = (0..count)
            .map(|_| rng.random_range(0..plain.len()))
            .collect();
        // Rounding makes these sums depend on their order.
        let terms: Vec<f64> = (0..count).map(|_| rng.random_range(0.0..1.0)).collect();
        on_threads(3, || a.scatter_add(&list, &terms)).unwrap();
        (list.iter().zip(terms)).for_each(|(&flat, term)| plain[flat] += term);
        assert!(a.to_vec() == plain, "{shape:?} {count}");
        let expected: Vec<f64> = list.iter().map(|&flat| plain[flat]).collect();
        assert!(on_threads(3, || a.gather(&list)).unwrap() == expected);
    }
}

#[test]
fn gather_and_scatter_add_match_loops_in_every_rank() {
    matches_a_loop([40_001]);
    matches_a_loop([7, 4500]);
    matches_a_loop([21, 37, 45]);
    matches_a_loop([5, 6, 7, 70]);
    matches_a_loop([1, 2]);
}

#[test]
fn scatter_add_leaves_other_blocks_alone() {
    let noise = |[i]: [usize; 1]| [(i as f32 * 12.9898).sin(), 1.0];
    let mut a = Array1::from_fn([400], Mode::Rate(5.0), noise).unwrap();
    let old = a.to_vec();
    a.scatter_add(&[201], &[[4.0, 8.0]]).unwrap();
    let new = a.to_vec();
    assert!(new[..200] == old[..200] && new[204..] == old[204..]);
    assert!(new[201][0] > old[201][0] + 1.0 && new[201][1] > 4.0);
}

#[test]
fn bad_lists_are_named_and_change_nothing() {
    let (mut a, old) = array([3, 4], 0);
    let message = a
        .scatter_add(&[0, 12], &[1.0, 1.0])
        .unwrap_err()
        .to_string();
    assert!(message.contains("index 12 is out of bounds"), "{message}");
    assert!(a.scatter_add(&[0, 1], &[1.0]).is_err());
    assert!(a.gather(&[usize::MAX]).is_err());
    assert_eq!(a.to_vec(), old);
    assert_eq!(array([0, 4], 0).0.gather(&[]).unwrap(), [0.0; 0]);
}
