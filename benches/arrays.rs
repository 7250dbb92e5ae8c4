//! Iterators and `push` beside the bulk calls on one thread, and split views on one and two.

#[path = "common/fields.rs"]
mod fields;

use std::array::from_fn;
use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use criterion::{criterion_group, criterion_main};
use fields::Field;
use zfarray::{Array, Array1, Array3, CollectArray, Float, Mode, ViewMut};

const MODE: Mode = Mode::Rate(16.0);

fn group(criterion: &mut Criterion, name: String, count: usize) -> BenchmarkGroup<'_, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Elements(count as u64));
    group
}

fn one_thread() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
}

/// Each loop counts the positive values: a sum would time the latency of addition as well.
fn iterators<T: Float, const D: usize>(criterion: &mut Criterion, field: &Field<T>) {
    let a = Array::<T, D>::from_slice(from_fn(|axis| field.shape[axis]), &field.values, MODE);
    let (a, mut out, pool) = (a.unwrap(), field.values.clone(), one_thread());
    let is_positive = |value: T| usize::from(value > T::zero());
    let name = format!("iterate/{}/{}", field.name, std::any::type_name::<T>());
    let mut group = group(criterion, name, a.len());
    group.bench_function("bulk", |bencher| {
        bencher.iter(|| pool.install(|| a.copy_to_slice(&mut out)));
    });
    group.bench_function("fold", |bencher| {
        bencher.iter(|| a.iter().map(is_positive).sum::<usize>());
    });
    group.bench_function("for", |bencher| {
        bencher.iter(|| {
            let mut count = 0;
            for value in &a {
                count += is_positive(value);
            }
            count
        });
    });
    group.bench_function("indexed", |bencher| {
        let weighted = |(index, value): ([usize; D], T)| index[0] + is_positive(value);
        bencher.iter(|| a.indexed_iter().map(weighted).sum::<usize>());
    });
    group.bench_function("blocks", |bencher| {
        let count = |values: &[T]| values.iter().copied().map(is_positive).sum::<usize>();
        bencher.iter(|| a.blocks().map(|block| count(block.values())).sum::<usize>());
    });
}

fn iterators_of_type<T: Float + npyz::Deserialize>(criterion: &mut Criterion) {
    let shapes: [&[usize]; 4] = [&[2_000_000], &[1500; 2], &[128; 3], &[38; 4]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        match field.shape.len() {
            1 => iterators::<T, 1>(criterion, &field),
            2 => iterators::<T, 2>(criterion, &field),
            3 => iterators::<T, 3>(criterion, &field),
            _ => iterators::<T, 4>(criterion, &field),
        }
    }
}

fn push(criterion: &mut Criterion) {
    let (all, pool) = (fields::waves::<f64>(&[10_000_000]), one_thread());
    for len in [100_000, 1_000_000, 10_000_000] {
        let values = &all[..len];
        let mut group = group(criterion, format!("push/{len}"), len);
        group.bench_function("from_slice", |bencher| {
            bencher.iter(|| pool.install(|| Array1::from_slice([len], values, MODE)));
        });
        group.bench_function("push", |bencher| {
            bencher.iter(|| {
                let mut a = Array1::new(MODE).unwrap();
                for &value in values {
                    a.push(value);
                }
                a
            });
        });
        group.bench_function("collect", |bencher| {
            bencher.iter(|| values.iter().copied().collect_array(MODE));
        });
    }
}

/// One Gauss-Seidel sweep along the rows of a part.
fn relax(mut part: ViewMut<f64, 3>) {
    let [nz, ny, nx] = part.shape();
    for k in 0..nz {
        for j in 0..ny {
            for i in 1..nx - 1 {
                let around = part[[k, j, i - 1]] + part[[k, j, i + 1]];
                part[[k, j, i]] = 0.998 * part[[k, j, i]] + 0.001 * around;
            }
        }
    }
}

fn split_views(criterion: &mut Criterion) {
    let shape = [192; 3];
    let mut a = Array3::from_slice(shape, &fields::waves::<f64>(&shape), MODE).unwrap();
    for axis in 0..3 {
        let mut group = group(criterion, format!("split/axis_{axis}"), a.len());
        for threads in [1, 2] {
            group.bench_function(format!("{threads}_threads"), |bencher| {
                bencher.iter(|| {
                    let parts = black_box(&mut a).view_mut().split(axis, threads).unwrap();
                    std::thread::scope(|scope| {
                        for part in parts {
                            scope.spawn(|| relax(part));
                        }
                    });
                });
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(500));
    targets = iterators_of_type::<f64>, iterators_of_type::<f32>, push, split_views
}
criterion_main!(benches);
