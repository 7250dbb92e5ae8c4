//! Kernels beside the bulk codec on the same arrays, at rate 16, on one thread and on two.
//!
//! A kernel's floor is one `decode` for each array that it reads and one `encode` for each that it
//! writes. The stencil beside zfp's C++ arrays is in `crates/array-bench`.

#[path = "common/fields.rs"]
mod fields;

use std::array::from_fn;
use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use fields::Field;
use zfarray::{Array, Edge, Float, Mode, Stencil, Zip};

const MODE: Mode = Mode::Rate(16.0);

fn diffuse<T: Float, const D: usize>(u: &Array<T, D>, next: &mut Array<T, D>, weight: T) {
    let applied = Stencil::new(1, Edge::Periodic).apply(
        u,
        next.overwrite(),
        #[inline(always)]
        |_, u, next| {
            let centre = u.at([0; D]);
            next.copy_from_slice(centre);
            for axis in 0..D {
                let before = u.at(from_fn(|other| -isize::from(other == axis)));
                let after = u.at(from_fn(|other| isize::from(other == axis)));
                for i in 0..next.len() {
                    next[i] += weight * (before[i] + after[i] - centre[i] - centre[i]);
                }
            }
        },
    );
    applied.unwrap();
}

fn bench_field<T: Float, const D: usize>(criterion: &mut Criterion, field: &Field<T>) {
    let Ok(shape) = <[usize; D]>::try_from(&field.shape[..]) else {
        return;
    };
    let (values, len) = (&field.values, field.values.len());
    let source = Array::from_slice(shape, values, MODE).unwrap();
    let (mut target, mut plain) = (source.clone(), values.clone());
    let half = T::from(0.5).unwrap();
    // One index for each element, each within a band around its place in the list.
    let jitter = |place: usize| place.wrapping_mul(0x9e37_79b9) >> 20 & 4095;
    let list: Vec<usize> = (0..len)
        .map(|place| (place + jitter(place)) % len)
        .collect();

    let mut group = criterion.benchmark_group(format!("{}_f{}", field.name, 8 * size_of::<T>()));
    group.throughput(Throughput::Elements(len as u64));
    group.sampling_mode(SamplingMode::Flat);
    for threads in [1, 2] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let mut bench = |name: &str, work: &mut (dyn FnMut() + Send)| {
            group.bench_function(format!("{name}/{threads}"), |bencher| {
                bencher.iter_custom(|count| {
                    pool.install(|| {
                        let start = std::time::Instant::now();
                        (0..count).for_each(|_| work());
                        start.elapsed()
                    })
                });
            });
        };
        bench("encode", &mut || {
            _ = black_box(Array::from_slice(shape, values, MODE))
        });
        bench("decode", &mut || source.copy_to_slice(&mut plain).unwrap());
        bench("sum", &mut || _ = black_box(source.sum()));
        bench("max", &mut || _ = black_box(source.max()));
        bench("norm_l2", &mut || _ = black_box(source.norm_l2()));
        bench("dot", &mut || _ = black_box(source.dot(&target)));
        bench("map_inplace", &mut || target.map_inplace(|x| *x = -*x));
        bench("zip", &mut || {
            let zip = Zip::new((&mut target, &source));
            zip.for_each(|(y, &x)| *y = half * *y + x).unwrap();
        });
        bench("stencil", &mut || {
            diffuse(&source, &mut target, half / T::from(D).unwrap())
        });
        bench("gather", &mut || _ = black_box(source.gather(&list)));
        bench("scatter_add", &mut || {
            target.scatter_add(&list, values).unwrap()
        });
    }
}

fn bench_type<T: Float + npyz::Deserialize>(criterion: &mut Criterion) {
    let shapes: [&[usize]; 5] = [&[1 << 21], &[1001, 1500], &[24; 3], &[256; 3], &[30; 4]];
    let generated = shapes.into_iter().map(fields::generated::<T>);
    for field in generated.chain(fields::real()) {
        bench_field::<T, 1>(criterion, &field);
        bench_field::<T, 2>(criterion, &field);
        bench_field::<T, 3>(criterion, &field);
        bench_field::<T, 4>(criterion, &field);
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200));
    targets = bench_type::<f64>, bench_type::<f32>
}
criterion_main!(benches);
