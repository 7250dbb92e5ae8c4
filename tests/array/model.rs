//! Random operations with a tiny budget, against a `Vec` that predicts every bit.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::Range;

use zfarray::{Array, Element, Mode};

use crate::{Random, flat, indices};

/// A written block must read as written, or as what compressing that gives, and then stay so.
struct Model<T: Element, const D: usize> {
    array: Array<T, D>,
    shape: [usize; D],
    values: Vec<T>,
    /// The corners of the blocks that have not been seen written back.
    pending: BTreeSet<[usize; D]>,
}

impl<T: Element + PartialEq + Debug, const D: usize> Model<T, D> {
    /// Finds out whether the block around `index` has been written back, and checks it.
    fn settle(&mut self, index: [usize; D]) {
        let corner = index.map(|at| at & !3);
        let extent: [usize; D] = from_fn(|axis| (self.shape[axis] - corner[axis]).min(4));
        let cells = || indices(extent).map(|at| from_fn(|axis| corner[axis] + at[axis]));
        let read: Vec<T> = cells().map(|at| self.array.get(at).unwrap()).collect();
        let known: Vec<T> = cells()
            .map(|at| self.values[flat(self.shape, at)])
            .collect();
        if read != known {
            assert!(self.pending.remove(&corner), "unwritten {corner:?} changed");
            let compressed = Array::from_slice(extent, &known, self.array.mode()).unwrap();
            assert_eq!(read, compressed.to_vec(), "block {corner:?}");
            for (at, value) in cells().zip(read) {
                self.values[flat(self.shape, at)] = value;
            }
        }
    }

    fn settle_all(&mut self) {
        for corner in self.pending.clone() {
            self.settle(corner);
        }
    }

    fn record(&mut self, index: [usize; D], value: T) {
        self.values[flat(self.shape, index)] = value;
        self.pending.insert(index.map(|at| at & !3));
    }

    fn check_every_way_of_reading(&mut self) {
        self.settle_all();
        let (array, values) = (&self.array, &self.values);
        assert!(array.to_vec() == *values, "to_vec");
        assert!(array.iter().eq(values.iter().copied()), "iter");
        assert!(array.clone().to_vec() == *values, "clone");
        let references: Vec<&T> = indices(self.shape).map(|index| &array[index]).collect();
        let mut reader = array.reader();
        for (position, index) in indices(self.shape).enumerate().step_by(7) {
            assert_eq!(reader.at(index), values[position], "reader");
            assert_eq!(array.get(position), Some(values[position]), "get");
        }
        assert!(references.into_iter().eq(values), "held references");
    }

    fn random_region(&self, random: &mut Random) -> [Range<usize>; D] {
        self.shape.map(|length| {
            let start = random.below(length);
            start..length.min(start + random.below([700, 30, 9, 5][D - 1]))
        })
    }

    fn step(&mut self, random: &mut Random) {
        let (index, value) = (random.index(self.shape), random.element::<T>());
        match random.below(100) {
            0..40 => {
                self.settle(index);
                self.array[index] = value;
                self.record(index, value);
                assert_eq!(self.array[index], value);
            }
            40..50 => {
                self.settle(index);
                self.array.set(flat(self.shape, index), value);
                self.record(index, value);
            }
            50..93 => {
                self.settle(index);
                assert_eq!(self.array[index], self.values[flat(self.shape, index)]);
            }
            93..99 => self.exchange_region(random),
            _ => {
                self.array.flush();
                assert_eq!(self.array.memory().decoded(), 0);
                self.settle_all();
                self.pending.clear();
            }
        }
    }

    /// Reads a region, and writes it through the array or through a view.
    fn exchange_region(&mut self, random: &mut Random) {
        let region = self.random_region(random);
        let extent: [usize; D] = from_fn(|axis| region[axis].len());
        let cells: Vec<[usize; D]> = indices(extent)
            .map(|at| from_fn(|axis| region[axis].start + at[axis]))
            .collect();
        self.settle_all();
        let known = cells.iter().map(|&at| self.values[flat(self.shape, at)]);
        let view = self.array.slice(region.clone()).unwrap();
        assert!(view.iter().eq(known), "{region:?}");

        // Otherwise a block could be written back both before and after this write.
        self.array.flush();
        self.settle_all();
        let values: Vec<T> = cells.iter().map(|_| random.element()).collect();
        if random.below(2) == 0 {
            self.array.write_region(region, &values).unwrap();
        } else {
            let mut view = self.array.slice_mut(region).unwrap();
            view.reset_cache_budget();
            for (position, &value) in values.iter().enumerate() {
                view[position] = value;
            }
        }
        for (&at, &value) in cells.iter().zip(&values) {
            self.record(at, value);
        }
    }
}

fn run<T: Element + PartialEq + Debug, const D: usize>(shape: [usize; D], mode: Mode) {
    let mut random = Random::new(shape[0] as u64);
    let mut array = Array::<T, D>::from_fn(shape, mode, |_| random.element()).unwrap();
    array.set_cache_budget(0);
    let budget = array.cache_budget();
    assert!(budget < array.len() * size_of::<T>() || !cfg!(target_arch = "x86_64"));
    let mut model = Model {
        values: array.to_vec(),
        array,
        shape,
        pending: BTreeSet::new(),
    };
    for step in 1..=600 {
        model.step(&mut random);
        if step % 300 == 0 {
            model.check_every_way_of_reading();
        }
        if zfarray::settings::window() {
            assert!(model.array.memory().decoded() <= budget);
        }
    }
}

#[test]
fn one_dimension() {
    run::<f64, 1>([9001], Mode::Rate(17.0));
    run::<f32, 1>([14002], Mode::Rate(12.25));
}

#[test]
fn two_dimensions() {
    run::<f64, 2>([45, 171], Mode::Rate(16.0));
    run::<f32, 2>([2003, 6], Mode::Rate(9.5));
}

#[test]
fn three_dimensions() {
    run::<f64, 3>([14, 13, 43], Mode::Rate(11.0));
    run::<f32, 3>([33, 41, 9], Mode::Rate(16.0));
}

#[test]
fn four_dimensions() {
    run::<f64, 4>([9, 10, 11, 22], Mode::Rate(8.0));
}

#[test]
fn vector_elements() {
    run::<[f64; 3], 1>([4999], Mode::Rate(20.0));
    run::<[f32; 5], 2>([130, 70], Mode::Rate(10.0));
}

#[test]
fn variable_length_blocks() {
    run::<f64, 1>([9001], Mode::Precision(14));
    run::<[f32; 2], 3>([14, 19, 43], Mode::Lossless);
}
