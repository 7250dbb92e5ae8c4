//! `a[..]`, `get` and readers beside zfp's C++ arrays, on one thread, at rate 16.
//!
//! Our arrays keep their default budget. zfp's get a cache at least that large, which holds all
//! that a sweep needs. `get` has no such cache, so it also runs beside zfp's default one.

#[path = "../../../benches/common/fields.rs"]
mod fields;
#[path = "../../../benches/common/ratios.rs"]
mod ratios;

use std::array::from_fn;
use std::hint::black_box;
use std::mem::swap;

use criterion::Criterion;
use fields::Field;
use ratios::{Summary, time};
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

struct Bench {
    criterion: Criterion,
    summary: Summary,
}

/// One piece of work on one field, with fresh arrays for each contender.
struct Case<'a, T: Float, const D: usize> {
    bench: &'a mut Bench,
    work: &'a str,
    field: &'a Field<T>,
    count: usize,
    /// Our contenders and their times.
    ours: Vec<(&'a str, f64)>,
}

impl<'a, T: Float, const D: usize> Case<'a, T, D> {
    fn new(bench: &'a mut Bench, work: &'a str, field: &'a Field<T>, count: usize) -> Self {
        Self {
            bench,
            work,
            field,
            count,
            ours: Vec::new(),
        }
    }

    fn name(&self) -> String {
        format!("{}/{}", self.field.name, std::any::type_name::<T>())
    }

    fn array(&self) -> Array<T, D> {
        let shape = from_fn(|axis| self.field.shape[axis]);
        Array::from_slice(shape, &self.field.values, Mode::Rate(RATE)).unwrap()
    }

    fn time<R>(&mut self, contender: &str, run: impl FnMut() -> R) -> f64 {
        let group = format!("{}/{}", self.work, self.name());
        time(
            &mut self.bench.criterion,
            &group,
            contender,
            self.count,
            run,
        )
    }

    fn ours<R>(mut self, name: &'a str, mut run: impl FnMut(&mut [Array<T, D>; 2]) -> R) -> Self {
        let array = self.array();
        let mut arrays = [array.clone(), array];
        let time = self.time(name, || run(black_box(&mut arrays)));
        self.ours.push((name, time));
        self
    }

    /// With a cache as large as our budget.
    fn zfp<R>(self, run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R) -> Self {
        let cache = self.array().cache_budget();
        self.zfp_with("zfp", cache, run)
    }

    fn zfp_by_default<R>(mut self, run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R) -> Self {
        self.ours.retain(|&(name, _)| name == "get");
        self.zfp_with("zfp_default_cache", 0, run)
    }

    fn zfp_with<R>(
        mut self,
        peer: &str,
        cache: usize,
        mut run: impl FnMut(&mut [ZfpArray<T, D>; 2]) -> R,
    ) -> Self {
        let (field, shape) = (self.field, from_fn(|axis| self.field.shape[axis]));
        let mut arrays = from_fn(|_| ZfpArray::new(shape, &field.values, RATE, cache));
        let theirs = self.time(peer, || run(&mut arrays));
        // A cache that holds most of a field leaves zfp next to nothing to decode.
        let is_cached = 4 * cache.next_power_of_two() > 3 * size_of_val(&field.values[..]);
        let kind = match (field.name.starts_with("waves"), is_cached) {
            (true, _) => "generated",
            (false, false) => "real",
            (false, true) => "real and mostly cached",
        };
        for &(name, ours) in &self.ours {
            let (label, case) = (
                format!("{} by {name} against {peer}, {kind}", self.work),
                self.name(),
            );
            self.bench.summary.add(&label, &case, theirs / ours);
        }
        self
    }
}

fn of_rank<T: Float, const D: usize>(bench: &mut Bench, field: &Field<T>) {
    let shape: [usize; D] = from_fn(|axis| field.shape[axis]);
    let (len, interior) = (field.values.len(), shape.iter().map(|n| n - 2).product());
    Case::<T, D>::new(bench, "stencil", field, interior)
        .ours("index", |[u, v]| (stencil(u, v), swap(u, v)))
        .zfp(|[u, v]| (v.stencil(u), swap(u, v)));
    Case::<T, D>::new(bench, "sweep", field, len)
        .ours("index", |[a, _]| sweep(a))
        .ours("get", |[a, _]| sweep_by_get(a))
        .zfp(|[a, _]| a.sweep())
        .zfp_by_default(|[a, _]| a.sweep());
    Case::<T, D>::new(bench, "gauss_seidel", field, interior)
        .ours("index", |[a, _]| gauss_seidel(a))
        .zfp(|[a, _]| a.gauss_seidel());

    let particles = particles(shape);
    let amount = field.values[len / 2].to_f64().unwrap() * 1e-3;
    Case::<T, D>::new(bench, "scatter_add", field, len)
        .ours("index", |[a, _]| scatter_add(a, &particles, scalar(amount)))
        .zfp(|[a, _]| a.scatter_add(&particles, amount));

    // Each round takes other indices, so that nobody's cache gains from the repetition.
    let mut below = random();
    let mut list = || Indices::new(shape, (0..2000).map(|_| shape.map(&mut below)));
    let lists: Vec<_> = (0..200).map(|_| list()).collect();
    let mut lists = lists.iter().cycle();
    Case::<T, D>::new(bench, "random", field, 2000)
        .ours("get", |[a, _]| gather_by_get(a, lists.next().unwrap()))
        .ours("index", |[a, _]| gather(a, lists.next().unwrap()))
        .zfp(|[a, _]| a.gather(lists.next().unwrap()))
        .zfp_by_default(|[a, _]| a.gather(lists.next().unwrap()));

    // The bandwidths of a 2-D and of a 3-D mesh with this many nodes.
    let meshes = [("mesh_2d", 1.0 / 2.0), ("mesh_3d", 2.0 / 3.0)];
    for (work, power) in meshes.into_iter().filter(|_| D == 1) {
        let band = 2 * (len as f64).powf(power).round() as usize;
        let mesh = mesh(shape, band);
        Case::<T, D>::new(bench, work, field, 4 * len)
            .ours("index", |[a, _]| gather(a, &mesh))
            .ours("reader", |[a, _]| gather_by_reader(a, &mesh))
            .zfp(|[a, _]| a.gather(&mesh));
    }
}

fn of_type<T: Float + npyz::Deserialize>(bench: &mut Bench) {
    let shapes: [&[usize]; 3] = [&[2_000_000], &[1500, 1500], &[128, 128, 128]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        // zfp's arrays cannot hold NaN.
        match field.shape.len() {
            _ if field.values.iter().any(|value| value.is_nan()) => {}
            1 => of_rank::<T, 1>(bench, &field),
            2 => of_rank::<T, 2>(bench, &field),
            3 => of_rank::<T, 3>(bench, &field),
            _ => {}
        }
    }
}

fn main() {
    let mut bench = Bench {
        criterion: ratios::quick(),
        summary: Summary::default(),
    };
    of_type::<f64>(&mut bench);
    of_type::<f32>(&mut bench);
    bench.summary.print();
}
