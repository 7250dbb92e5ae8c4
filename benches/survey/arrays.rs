//! The features of an array.

use std::array::from_fn;
use std::hint::black_box;

use zfarray::{Array, Edge, Float, Mode, Norm, Stencil};

use crate::inputs::{Input, scramble};
use crate::streams::Codec;
use crate::table::Table;

/// Traversals stop after this many cells.
const MOST_VISITS: usize = 1 << 18;

pub fn survey<T: Float, const D: usize>(
    table: &mut Table,
    input: &Input,
    values: &[T],
    codec: Codec,
) {
    let shape = from_fn(|axis| input.shape[axis]);
    let a = Array::<T, D>::from_slice(shape, values, input.mode).unwrap();
    reading(table, &a, codec);
    writing(table, &a, values, codec);
    traversals(table, &a, codec);
}

fn positive<T: Float>(value: T) -> usize {
    usize::from(value > T::zero())
}

fn keep<R>(result: R) {
    black_box(result);
}

fn reading<T: Float, const D: usize>(table: &mut Table, a: &Array<T, D>, codec: Codec) {
    let mut add = |name, work: &mut dyn FnMut()| table.add(name, codec.decode, a.len(), work);
    let mut out = a.to_vec();
    add("copy_to_slice", &mut || a.copy_to_slice(&mut out).unwrap());
    add("iter", &mut || keep(a.iter().map(positive).sum::<usize>()));
    add("iter, reversed", &mut || {
        keep(a.iter().rev().map(positive).sum::<usize>())
    });
    add("blocks", &mut || {
        keep(
            a.blocks()
                .map(|block| positive(block.values()[0]))
                .sum::<usize>(),
        )
    });
    add("sum", &mut || keep(a.sum()));
    add("clone", &mut || keep(a.clone()));
    add("rate_map", &mut || keep(a.rate_map().unwrap()));

    let inner = a.shape().map(|length| length.min(2) / 2..length);
    let len = inner.iter().map(|range| range.len()).product();
    add("read_region, unaligned", &mut || {
        a.read_region(inner.clone(), &mut out[..len]).unwrap()
    });

    let mut file = Vec::new();
    a.write_to(&mut file).unwrap();
    add("read_from", &mut || {
        keep(Array::<T, D>::read_from(&file[..]).unwrap())
    });
    add("write_to", &mut || {
        file.clear();
        a.write_to(&mut file).unwrap();
    });
}

fn writing<T: Float, const D: usize>(
    table: &mut Table,
    a: &Array<T, D>,
    values: &[T],
    codec: Codec,
) {
    let (shape, mode, mut b) = (a.shape(), a.mode(), a.clone());
    let mut add = |name, work: &mut dyn FnMut()| table.add(name, codec.encode, a.len(), work);
    add("from_slice", &mut || {
        keep(Array::from_slice(shape, values, mode).unwrap())
    });
    add("from_fn", &mut || {
        let value_at = |index: [usize; D]| {
            values[(0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis])]
        };
        keep(Array::from_fn(shape, mode, value_at).unwrap());
    });
    add("zeros", &mut || {
        keep(Array::<T, D>::zeros(shape, mode).unwrap())
    });
    add("fill", &mut || b.fill(T::one()));
    add("write_region", &mut || {
        b.write_region(shape.map(|length| 0..length), values)
            .unwrap()
    });

    let both = codec.encode + codec.decode;
    let mut add = |name, work: &mut dyn FnMut()| table.add(name, both, a.len(), work);
    b = a.clone();
    add("map_inplace", &mut || {
        b.map_inplace(|value| *value = -*value)
    });
    add("for_each_mut", &mut || {
        b.for_each_mut(|_, value| *value = -*value)
    });
    add("stencil", &mut || {
        let stencil = Stencil::new(1, Edge::Clamp);
        let (before, after) = ([-1; D], [1; D]);
        let applied = stencil.apply(a, b.overwrite(), |_, a, b| {
            for ((b, &x), &y) in b.iter_mut().zip(a.at(before)).zip(a.at(after)) {
                *b = x + y;
            }
        });
        applied.unwrap();
    });
    add("set_mode", &mut || {
        a.clone().set_mode(Mode::Rate(8.0)).unwrap()
    });
    add("resize", &mut || {
        a.clone()
            .resize(shape.map(|length| length + 1), T::zero())
            .unwrap()
    });
    if matches!(mode, Mode::Accuracy(_)) {
        // A tiny array may have no room for its index, and the refusal is then what is timed.
        add("fit_to_bytes", &mut || {
            keep(a.clone().fit_to_bytes(a.len(), Norm::Max))
        });
    }
}

fn traversals<T: Float, const D: usize>(table: &mut Table, a: &Array<T, D>, codec: Codec) {
    let (shape, len) = (a.shape(), a.len());
    let index_of = |mut flat: usize, axes: [usize; D]| {
        let mut index = [0; D];
        for axis in axes {
            (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
        }
        index
    };
    let (by_row, by_column) = (from_fn(|step| D - 1 - step), from_fn(|step| step));
    let visits = 0..len.min(MOST_VISITS);
    let orders: [(_, Vec<_>); 3] = [
        (
            "in order",
            visits.clone().map(|at| index_of(at, by_row)).collect(),
        ),
        (
            "reversed",
            visits
                .clone()
                .map(|at| index_of(len - 1 - at, by_row))
                .collect(),
        ),
        (
            "by column",
            visits.clone().map(|at| index_of(at, by_column)).collect(),
        ),
    ];
    // Each run starts cold, or it would time the cache alone.
    let mut b = a.clone();
    for (order, indices) in &orders {
        let mut add = |name, reference, work: &mut dyn FnMut(&mut Array<T, D>)| {
            table.add(
                &format!("{name} {order}"),
                reference,
                indices.len(),
                &mut || {
                    work(&mut b);
                    b.flush();
                },
            );
        };
        add("a[i]", codec.decode, &mut |b| {
            keep(
                indices
                    .iter()
                    .map(|&index| positive(b[index]))
                    .sum::<usize>(),
            )
        });
        add("get", codec.decode, &mut |b| {
            keep(
                indices
                    .iter()
                    .filter_map(|&index| b.get(index))
                    .map(positive)
                    .sum::<usize>(),
            );
        });
        add("a[i] = -a[i]", codec.decode + codec.encode, &mut |b| {
            indices.iter().for_each(|&index| b[index] = -b[index]);
        });
    }

    let scattered: Vec<_> = visits.map(|at| scramble(at) % len).collect();
    let few = &scattered[..scattered.len().min(20_000)];
    // The reference for one scattered read is one block's share of a bulk decode.
    table.add(
        "get at random",
        codec.decode * f64::from(1 << (2 * D)),
        few.len(),
        &mut || {
            b.flush();
            keep(
                few.iter()
                    .filter_map(|&at| b.get(at))
                    .map(positive)
                    .sum::<usize>(),
            );
        },
    );
    let share = len as f64 / scattered.len() as f64;
    table.add("gather", codec.decode * share, scattered.len(), &mut || {
        keep(a.gather(&scattered).unwrap())
    });
    let (zeros, both) = (
        vec![T::zero(); scattered.len()],
        codec.decode + codec.encode,
    );
    table.add("scatter_add", both * share, scattered.len(), &mut || {
        b.scatter_add(&scattered, &zeros).unwrap()
    });
}
