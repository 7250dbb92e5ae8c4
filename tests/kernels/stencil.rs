use std::array::from_fn;

use zfarray::{Array2, Array3, Edge, Stencil};

use super::*;

/// What the edge rules give at `index + offset`.
fn neighbour<const D: usize>(
    (values, shape): (&[f64], [usize; D]),
    edges: [Edge; D],
    index: [usize; D],
    offset: [isize; D],
) -> f64 {
    let mut source = [0; D];
    for axis in 0..D {
        let (at, length) = (index[axis] as isize + offset[axis], shape[axis] as isize);
        source[axis] = match edges[axis] {
            Edge::Constant(value) if !(0..length).contains(&at) => return value,
            Edge::Periodic => at.rem_euclid(length),
            _ => at.clamp(0, length - 1),
        } as usize;
    }
    values[flat(shape, source)]
}

fn matches_a_loop<const D: usize>(rng: &mut TestRng, shape: [usize; D], edges: [Edge; D]) {
    let radii: [usize; D] = from_fn(|_| [0, 1, 1, 2, 4, 5, 9][rng.random_range(0..7)]);
    let region = random_region(rng, shape);
    let corner = radii.map(|radius| radius as isize);
    let offsets = [
        corner,
        corner.map(|r| -r),
        radii.map(|r| rng.random_range(0..=2 * r) as isize - r as isize),
    ];
    let ((u, plain_u), (mut out, mut plain_out)) = (array(shape, 0), array(shape, 9));
    let stencil = Stencil::per_axis(radii, edges).within(region.clone());
    let applied = stencil.apply(&u, out.overwrite(), |_, u, out| {
        for offset in offsets {
            (out.iter_mut().zip(u.at(offset))).for_each(|(out, u)| *out = *out * 2048.0 + u);
        }
    });
    applied.unwrap();
    for index in indices_in(region.clone()) {
        let terms = offsets.map(|offset| neighbour((&plain_u, shape), edges, index, offset));
        plain_out[flat(shape, index)] = terms.iter().fold(0.0, |sum, u| sum * 2048.0 + u);
    }
    assert!(
        out.to_vec() == plain_out,
        "{shape:?} {radii:?} {edges:?} {region:?}"
    );
}

fn random_cases<const D: usize>(cases: usize, longest: [usize; D]) {
    let rng = &mut rng();
    for _ in 0..cases {
        let shape = longest.map(|longest| rng.random_range(1..=longest));
        let rules = |axis| {
            [
                Edge::Clamp,
                Edge::Periodic,
                Edge::Constant(axis as f64 + 600.0),
            ]
        };
        let edges = from_fn(|axis| rules(axis)[rng.random_range(0..3)]);
        matches_a_loop(rng, shape, edges);
    }
}

#[test]
fn small_arrays_match_loops_with_every_edge_and_radius() {
    random_cases(60, [20]);
    random_cases(60, [14, 14]);
    random_cases(30, [11, 11, 11]);
    random_cases(10, [7, 7, 7, 7]);
}

#[test]
fn arrays_of_many_steps_match_loops() {
    random_cases(6, [50_000]);
    random_cases(10, [60, 2500]);
    random_cases(5, [30, 70, 70]);
}

#[test]
fn arrays_of_several_columns_match_loops() {
    let rng = &mut rng();
    on_threads(3, || {
        matches_a_loop(rng, [5, 135_000], [Edge::Clamp, Edge::Periodic]);
        matches_a_loop(rng, [2, 370, 370], [Edge::Periodic; 3]);
    });
}

#[test]
fn takes_several_inputs_and_outputs_of_different_types() {
    let shape = [9, 10];
    let velocity = Array2::from_fn(shape, Mode::Lossless, |[j, i]| [j as f32, (i * i) as f32]);
    let (velocity, (height, plain_height)) = (velocity.unwrap(), array(shape, 0));
    let mut divergence = Array2::<f32>::zeros(shape, Mode::Lossless).unwrap();
    let (mut total, plain_total) = array(shape, 1);
    let weights = numbers(90, 2);
    let outputs = (divergence.overwrite(), &mut total, &weights);
    let stencil = Stencil::new(1, Edge::Clamp).within([1..8, 1..9]);
    let applied = stencil.apply(
        (&velocity, &height),
        outputs,
        |_, (v, h), (div, total, w)| {
            for i in 0..div.len() {
                div[i] = v.at([1, 0])[i][0] - v.at([-1, 0])[i][0] + v.at([0, 1])[i][1];
                total[i] += w[i] * h.at([1, 1])[i];
            }
        },
    );
    applied.unwrap();
    assert_eq!((divergence[[4, 5]], divergence[[0, 5]]), (38.0, 0.0));
    assert_eq!(
        total[[4, 5]],
        plain_total[45] + weights[45] * plain_height[56]
    );
}

#[test]
fn lossy_results_do_not_depend_on_the_thread_count() {
    let run = |mode| {
        let wave = |[k, j, i]: [usize; 3]| (0.1 * (k + 2 * j + 3 * i) as f32).sin();
        let u = Array3::from_fn([61, 50, 51], mode, wave).unwrap();
        let mut v = u.clone();
        let stencil = Stencil::new(1, Edge::Clamp).within([1..60, 1..49, 1..50]);
        let applied = stencil.apply(&u, v.overwrite(), |_, u, v| {
            v.copy_from_slice(u.at([1, -1, 1]));
        });
        applied.map(|()| v.to_vec()).unwrap()
    };
    for mode in [Mode::Rate(7.0), Mode::Precision(14)] {
        assert!(on_threads(1, || run(mode)) == on_threads(3, || run(mode)));
    }
}

#[test]
fn an_absurd_radius_is_an_error() {
    let ((u, _), (mut v, _)) = (array([8, 8], 0), array([8, 8], 0));
    let applied = Stencil::new(usize::MAX, Edge::Clamp).apply(&u, &mut v, |_, _, _| ());
    assert!(applied.unwrap_err().to_string().contains("too large"));
}

#[test]
#[should_panic(expected = "beyond the stencil's radii")]
fn reading_beyond_the_radius_panics() {
    let ((u, _), (mut v, _)) = (array([8], 0), array([8], 0));
    let _ = Stencil::new(1, Edge::Clamp).apply(&u, &mut v, |_, u, v| v[0] = u.at([2])[0]);
}
