//! The features of an array.

use std::array::from_fn;
use std::hint::black_box;

use zfarray::{Array, Edge, Float, Mode, Norm, Stencil};

use crate::inputs::{Input, scramble};
use crate::others;
use crate::streams::{Codec, Sample};
use crate::table::Table;

/// The longest list of scattered indices.
const LIST_LEN: usize = 1 << 18;

pub fn survey<T: Sample, const D: usize>(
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
    others::survey(table, &a, values, codec);
}

pub fn positive<T: Float>(value: T) -> usize {
    usize::from(value > T::zero())
}

pub fn keep<R>(result: R) {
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

#[derive(Clone, Copy)]
enum Order {
    Rows,
    Reversed,
    Columns,
}

/// Sums `visit` over every index.
#[inline(always)]
fn walk<const D: usize>(
    shape: [usize; D],
    order: Order,
    mut visit: impl FnMut([usize; D]) -> usize,
) -> usize {
    let (inner, by_column) = if let Order::Columns = order {
        (0, true)
    } else {
        (D - 1, false)
    };
    let (mut count, is_reversed) = (0, matches!(order, Order::Reversed));
    for mut run in 0..shape.iter().product::<usize>() / shape[inner] {
        let mut index = [0; D];
        for axis in (1..D).map(|step| if by_column { step } else { D - 1 - step }) {
            (index[axis], run) = (run % shape[axis], run / shape[axis]);
        }
        for at in 0..shape[inner] {
            count += visit(from_fn(|axis| {
                let at = if axis == inner { at } else { index[axis] };
                if is_reversed {
                    shape[axis] - 1 - at
                } else {
                    at
                }
            }));
        }
    }
    count
}

fn traversals<T: Float, const D: usize>(table: &mut Table, a: &Array<T, D>, codec: Codec) {
    let (shape, len, mut b) = (a.shape(), a.len(), a.clone());
    let orders = [
        ("in order", Order::Rows),
        ("reversed", Order::Reversed),
        ("by column", Order::Columns),
    ];
    for (order_name, order) in orders {
        let mut add = |name, reference, work: &mut dyn FnMut(&mut Array<T, D>) -> usize| {
            table.add(&format!("{name} {order_name}"), reference, len, &mut || {
                keep(work(&mut b));
                // Each run starts cold, or it would time the cache alone.
                b.flush();
            });
        };
        add("a[i]", codec.decode, &mut |b| {
            walk(shape, order, |index| positive(b[index]))
        });
        add("get", codec.decode, &mut |b| {
            walk(shape, order, |index| b.get(index).map_or(0, positive))
        });
        add("a[i] = -a[i]", codec.decode + codec.encode, &mut |b| {
            walk(shape, order, |index| {
                b[index] = -b[index];
                0
            })
        });
    }

    let scattered: Vec<_> = (0..len.min(LIST_LEN))
        .map(|at| scramble(at) % len)
        .collect();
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
