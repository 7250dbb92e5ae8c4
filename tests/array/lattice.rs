//! Reading by lists of indices, and building from pieces.

use std::array::from_fn;

use zfarray::{Array, Array1, ArrayBuilder, Mode, file};

use crate::same_bits;

const MODES: [Mode; 4] = [
    Mode::Rate(9.3),
    Mode::Accuracy(1e-3),
    Mode::Precision(14),
    Mode::Lossless,
];

fn waves(len: usize) -> Vec<[f32; 2]> {
    let cell = |at: usize| match at % 97 {
        5 => [f32::NAN, -9999.0],
        _ => [(0.1 * at as f32).sin(), (at % 7) as f32],
    };
    (0..len).map(cell).collect()
}

fn check_lattices<const D: usize>(shape: [usize; D]) {
    let values = waves(shape.iter().product());
    for (number, mode) in MODES.into_iter().enumerate() {
        let mut a = Array::from_slice(shape, &values, mode).unwrap();
        (a.set_region_mode(shape.map(|n| n / 2..n), MODES[(number + 1) % 4])).unwrap();
        a[[0; D]] = [0.123, 4.5];
        for step in [1, 3, 9, 11] {
            let mut lists =
                shape.map(|n| (0..n).step_by(step).chain([n - 1, 0]).collect::<Vec<_>>());
            if step == 11 {
                lists[D - 1] = vec![2, 1, 1, 0, 3];
            }
            let mut read = vec![[0.0; 2]; lists.iter().map(Vec::len).product()];
            (a.read_lattice(from_fn(|axis| &lists[axis][..]), &mut read)).unwrap();
            for (mut entry, value) in read.into_iter().enumerate() {
                let mut index = [0; D];
                for (at, list) in index.iter_mut().zip(&lists).rev() {
                    (*at, entry) = (list[entry % list.len()], entry / list.len());
                }
                assert!(same_bits(&[value], &[a.get(index).unwrap()]), "{index:?}");
            }
        }
    }
}

#[test]
fn a_lattice_reads_what_get_does() {
    check_lattices([9001]);
    check_lattices([101, 130]);
    check_lattices([10, 21, 43]);
}

#[test]
fn a_lattice_sees_pushes_and_checks_its_arguments() {
    let mut a = Array1::<f64>::zeros([4], Mode::Lossless).unwrap();
    a.push(2.5);
    let mut out = [1.0; 2];
    a.read_lattice([&[4, 0]], &mut out).unwrap();
    assert_eq!(out, [2.5, 0.0]);
    assert!(a.read_lattice([&[5, 0]], &mut out).is_err());
    assert!(a.read_lattice([&[0]], &mut out).is_err());
    a.flush();
    a.read_lattice([&[]], &mut []).unwrap();
}

#[test]
fn a_builder_gives_what_a_slice_does() {
    let (shape, values) = ([10, 21, 43], waves(10 * 21 * 43));
    for mode in MODES {
        let start = || ArrayBuilder::<[f32; 2], 3>::new(shape, mode, Some(-9999.0)).unwrap();
        let (mut builder, layer) = (start(), 21 * 43);
        for piece in file::pieces(&shape, 4 * 24 * 44).unwrap() {
            let values = &values[piece[0].start * layer..piece[0].end * layer];
            builder.push(&piece, values).unwrap();
        }
        let whole = Array::from_slice_with_missing(shape, &values, mode, -9999.0).unwrap();
        let built = builder.finish().unwrap();
        assert!(same_bits(&built.to_vec(), &whole.to_vec()));
        assert!(start().finish().is_err());
    }
}
