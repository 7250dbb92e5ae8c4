//! `a[..]`, `get` and readers beside zfp's C++ arrays, on one thread, at rate 16.
//!
//! Our arrays keep their default budget. zfp's get a cache at least that large, which holds all
//! that a sweep needs; its own default is many times slower.

#[path = "../../../benches/common/fields.rs"]
mod fields;

use std::array::from_fn;
use std::hint::black_box;
use std::mem::swap;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use criterion::{criterion_group, criterion_main};
use fields::Field;
use zfarray::{Array, Float, Mode};
use zfarray_array_bench::{Indices, ZfpArray};

const RATE: f64 = 16.0;

/// Runs `$body` in plain nested loops over all cells at least `$margin` from the edges.
macro_rules! for_each_cell {
    ($shape:expr, $margin:expr, |$index:ident| $body:expr) => {
        let shape: [usize; D] = $shape;
        let range = |axis: usize| match axis + D >= 3 {
            true => $margin..shape[axis + D - 3] - $margin,
            false => 0..1,
        };
        for k in range(0) {
            for j in range(1) {
                for i in range(2) {
                    let $index: [usize; D] = from_fn(|axis| [k, j, i][axis + 3 - D]);
                    $body;
                }
            }
        }
    };
}

fn scalar<T: Float>(value: f64) -> T {
    T::from(value).unwrap()
}

#[inline(always)]
fn diffused<T: Float, const D: usize>(a: &Array<T, D>, index: [usize; D]) -> T {
    let mut sum = along(a, index, 0);
    // Spelled out, as a solver of fixed rank would be.
    if D > 1 {
        sum += along(a, index, 1);
    }
    if D > 2 {
        sum += along(a, index, 2);
    }
    scalar::<T>(1.0 - 0.002 * D as f64) * a[index] + scalar::<T>(0.001) * sum
}

#[inline(always)]
fn along<T: Float, const D: usize>(a: &Array<T, D>, index: [usize; D], axis: usize) -> T {
    let (mut before, mut after) = (index, index);
    before[axis] -= 1;
    after[axis] += 1;
    a[before] + a[after]
}

#[inline(never)]
fn stencil<T: Float, const D: usize>(u: &Array<T, D>, v: &mut Array<T, D>) {
    for_each_cell!(u.shape(), 1, |index| v[index] = diffused(u, index));
}

#[inline(never)]
fn gauss_seidel<T: Float, const D: usize>(a: &mut Array<T, D>) {
    for_each_cell!(a.shape(), 1, |index| a[index] = diffused(a, index));
}

#[inline(never)]
fn sweep<T: Float, const D: usize>(a: &Array<T, D>) -> T {
    let mut sum = T::zero();
    for_each_cell!(a.shape(), 0, |index| sum += a[index]);
    sum
}

#[inline(never)]
fn sweep_by_get<T: Float, const D: usize>(a: &Array<T, D>) -> T {
    let mut sum = T::zero();
    for_each_cell!(a.shape(), 0, |index| sum += a.get(index).unwrap());
    sum
}

#[inline(never)]
fn scatter_add<T: Float, const D: usize>(a: &mut Array<T, D>, indices: &Indices<D>, amount: T) {
    for index in indices.iter() {
        a[index] += amount;
    }
}

#[inline(never)]
fn gather<T: Float, const D: usize>(a: &Array<T, D>, indices: &Indices<D>) -> T {
    let mut sum = T::zero();
    for index in indices.iter() {
        sum += a[index];
    }
    sum
}

#[inline(never)]
fn gather_by_get<T: Float, const D: usize>(a: &Array<T, D>, indices: &Indices<D>) -> T {
    let mut sum = T::zero();
    for index in indices.iter() {
        sum += a.get(index).unwrap();
    }
    sum
}

#[inline(never)]
fn gather_by_reader<T: Float, const D: usize>(a: &Array<T, D>, indices: &Indices<D>) -> T {
    let (mut sum, mut reader) = (T::zero(), a.reader());
    for index in indices.iter() {
        sum += reader.at(index);
    }
    sum
}

/// A seeded source of numbers below a bound.
fn random() -> impl FnMut(usize) -> usize {
    let mut state = 1_u64;
    move |bound| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (((state >> 32) * bound as u64) >> 32) as usize
    }
}

/// Particles sorted by cell, each of which has drifted up to two cells along every axis.
fn particles<const D: usize>(shape: [usize; D]) -> Indices<D> {
    let (mut list, mut below) = (Vec::new(), random());
    for_each_cell!(shape, 0, |index| {
        list.push(index.map(|at| (at + below(5)).saturating_sub(2)))
    });
    Indices::new(shape, list.into_iter())
}

/// The four corners of each cell of a mesh whose numbering keeps them within `band` of each other.
fn mesh<const D: usize>(shape: [usize; D], band: usize) -> Indices<D> {
    let mut below = random();
    let corner = |number: usize| [(number / 4 + below(band)).saturating_sub(band / 2); D];
    Indices::new(shape, (0..4 * shape[0]).map(corner))
}

/// One piece of work on one field, with a fresh array for each contender.
struct Case<'a, T: Float, const D: usize> {
    group: BenchmarkGroup<'a, WallTime>,
    field: &'a Field<T>,
}

impl<'a, T: Float, const D: usize> Case<'a, T, D> {
    fn new(criterion: &'a mut Criterion, work: &str, field: &'a Field<T>, count: usize) -> Self {
        let name = format!("{work}/{}/{}", field.name, std::any::type_name::<T>());
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(count as u64));
        Self { group, field }
    }

    fn array(field: &Field<T>) -> Array<T, D> {
        let shape = from_fn(|axis| field.shape[axis]);
        Array::from_slice(shape, &field.values, Mode::Rate(RATE)).unwrap()
    }

    fn ours<R>(mut self, name: &str, mut run: impl FnMut(&mut [Array<T, D>; 2]) -> R) -> Self {
        let (field, mut arrays) = (self.field, None);
        self.group.bench_function(name, |bencher| {
            let arrays = arrays.get_or_insert_with(|| from_fn(|_| Self::array(field)));
            bencher.iter(|| run(black_box(arrays)));
        });
        self
    }

    /// With a cache as large as our budget.
    fn zfp<R>(self, run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R) -> Self {
        self.zfp_with("zfp", Array::cache_budget, run)
    }

    fn zfp_by_default<R>(self, run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R) -> Self {
        self.zfp_with("zfp_default_cache", |_| 0, run)
    }

    fn zfp_with<R>(
        mut self,
        name: &str,
        cache: fn(&Array<T, D>) -> usize,
        mut run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R,
    ) -> Self {
        let (field, mut arrays) = (self.field, None);
        self.group.bench_function(name, |bencher| {
            let arrays = arrays.get_or_insert_with(|| {
                let ours = Self::array(field);
                from_fn(|_| ZfpArray::new(ours.shape(), &field.values, RATE, cache(&ours)))
            });
            bencher.iter(|| run(arrays));
        });
        self
    }
}

fn of_rank<T: Float, const D: usize>(criterion: &mut Criterion, field: &Field<T>) {
    let shape: [usize; D] = from_fn(|axis| field.shape[axis]);
    let (len, interior) = (field.values.len(), shape.iter().map(|n| n - 2).product());
    Case::<T, D>::new(criterion, "stencil", field, interior)
        .ours("index", |[u, v]| (stencil(u, v), swap(u, v)))
        .zfp(|[u, v]| (v.stencil(u), swap(u, v)));
    Case::<T, D>::new(criterion, "sweep", field, len)
        .ours("index", |[a, _]| sweep(a))
        .ours("get", |[a, _]| sweep_by_get(a))
        .zfp(|[a, _]| a.sweep())
        .zfp_by_default(|[a, _]| a.sweep());
    Case::<T, D>::new(criterion, "gauss_seidel", field, interior)
        .ours("index", |[a, _]| gauss_seidel(a))
        .zfp(|[a, _]| a.gauss_seidel());

    let particles = particles(shape);
    let amount = field.values[len / 2].to_f64().unwrap() * 1e-3;
    Case::<T, D>::new(criterion, "scatter_add", field, len)
        .ours("index", |[a, _]| scatter_add(a, &particles, scalar(amount)))
        .zfp(|[a, _]| a.scatter_add(&particles, amount));

    // Each round takes other indices, so that nobody's cache gains from the repetition.
    let mut below = random();
    let mut list = || Indices::new(shape, (0..2000).map(|_| shape.map(&mut below)));
    let lists: Vec<_> = (0..200).map(|_| list()).collect();
    let mut lists = lists.iter().cycle();
    Case::<T, D>::new(criterion, "random", field, 2000)
        .ours("get", |[a, _]| gather_by_get(a, lists.next().unwrap()))
        .ours("index", |[a, _]| gather(a, lists.next().unwrap()))
        .zfp(|[a, _]| a.gather(lists.next().unwrap()))
        .zfp_by_default(|[a, _]| a.gather(lists.next().unwrap()));

    // The bandwidths of a 2-D and of a 3-D mesh with this many nodes.
    for power in [1.0 / 2.0, 2.0 / 3.0].into_iter().filter(|_| D == 1) {
        let band = 2 * (len as f64).powf(power).round() as usize;
        let mesh = mesh(shape, band);
        Case::<T, D>::new(criterion, &format!("mesh_{band}"), field, 4 * len)
            .ours("index", |[a, _]| gather(a, &mesh))
            .ours("reader", |[a, _]| gather_by_reader(a, &mesh))
            .zfp(|[a, _]| a.gather(&mesh));
    }
}

fn of_type<T: Float + npyz::Deserialize>(criterion: &mut Criterion) {
    let shapes: [&[usize]; 3] = [&[2_000_000], &[1500, 1500], &[128, 128, 128]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        // zfp's arrays cannot hold NaN.
        match field.shape.len() {
            _ if field.values.iter().any(|value| value.is_nan()) => {}
            1 => of_rank::<T, 1>(criterion, &field),
            2 => of_rank::<T, 2>(criterion, &field),
            3 => of_rank::<T, 3>(criterion, &field),
            _ => {}
        }
    }
}

fn all(criterion: &mut Criterion) {
    of_type::<f64>(criterion);
    of_type::<f32>(criterion);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(500));
    targets = all
}
criterion_main!(benches);
