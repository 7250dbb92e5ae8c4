//! Accuracy arrays on one thread: their size and speed beside zfp-rs's accuracy streams and beside
//! our own fixed-rate arrays. Sizes and errors are printed first, and take no timing.
//!
//! Tolerances are fractions of a field's range. Fields with NaN or fill values are left out of the
//! comparisons, since zfp cannot hold them.

#[path = "common/fields.rs"]
mod fields;

use std::array::from_fn;
use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use fields::Field;
use zfarray::{Array, Array2, Array3, Edge, Float, Mode, Norm, Stencil, Zip};
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpFieldMut, ZfpScalar};

/// A field of known rank, with its range.
struct Case<'a, T, const D: usize> {
    name: String,
    shape: [usize; D],
    values: &'a [T],
    range: f64,
}

/// Something to do with each field.
trait Job {
    fn run<T: Float + ZfpScalar, const D: usize>(&mut self, case: &Case<'_, T, D>);
}

fn widen<T: Float>(value: T) -> f64 {
    value.to_f64().unwrap()
}

fn run_on<T: Float + ZfpScalar>(fields: &[Field<T>], job: &mut impl Job) {
    fn case<T: Float, const D: usize>(field: &Field<T>) -> Case<'_, T, D> {
        let values = || field.values.iter().copied().map(widen);
        Case {
            name: format!("{}/{}", field.name, std::any::type_name::<T>()),
            shape: from_fn(|axis| field.shape[axis]),
            values: &field.values,
            range: values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min),
        }
    }
    let is_plain = |field: &&Field<T>| field.values.iter().all(|&x| widen(x).abs() < 1e30);
    for field in fields.iter().filter(is_plain) {
        match field.shape.len() {
            1 => job.run(&case::<T, 1>(field)),
            2 => job.run(&case::<T, 2>(field)),
            3 => job.run(&case::<T, 3>(field)),
            _ => job.run(&case::<T, 4>(field)),
        }
    }
}

impl<T: Float + ZfpScalar, const D: usize> Case<'_, T, D> {
    fn array(&self, mode: Mode) -> Array<T, D> {
        Array::from_slice(self.shape, self.values, mode).unwrap()
    }

    fn bits_per_value(&self, bytes: usize) -> f64 {
        8.0 * bytes as f64 / self.values.len() as f64
    }

    fn largest_error(&self, array: &Array<T, D>) -> f64 {
        let errors = array
            .iter()
            .zip(self.values)
            .map(|(a, &b)| (widen(a) - widen(b)).abs());
        errors.fold(0.0, f64::max)
    }

    fn zfp_sizes(&self) -> [usize; 4] {
        from_fn(|axis| {
            if axis < D {
                self.shape[D - 1 - axis]
            } else {
                0
            }
        })
    }

    fn zfp_stream(&self) -> ZfpBitStream {
        ZfpBitStream::new(4 * size_of_val(self.values) + 4096).unwrap()
    }

    fn zfp_compress(&self, config: &ZfpConfig, stream: &mut ZfpBitStream) -> usize {
        stream.rewind();
        let field = ZfpField::new(self.values, self.zfp_sizes()).unwrap();
        stream.compress(config, &field).unwrap()
    }
}

/// Sizes over zfp's at two tolerances, and how many times a budget lowers the largest error.
#[derive(Default)]
struct Sizes(Vec<[f64; 3]>);

impl Job for Sizes {
    fn run<T: Float + ZfpScalar, const D: usize>(&mut self, case: &Case<'_, T, D>) {
        print!("{:<36}", case.name);
        let [loose, tight] = [1e-3, 1e-4].map(|fraction| {
            let tolerance = fraction * case.range;
            let array = case.array(Mode::Accuracy(tolerance));
            assert!(case.largest_error(&array) <= tolerance);
            let config = ZfpConfig::fixed_accuracy(tolerance);
            let sizes = [
                array.memory().total(),
                case.zfp_compress(&config, &mut case.zfp_stream()),
            ];
            let [ours, zfp] = sizes.map(|bytes| case.bits_per_value(bytes));
            print!(" {ours:>6.2} /{zfp:>6.2} = {:.2}", ours / zfp);
            ours / zfp
        });
        let mut fitted = case.array(Mode::Lossless);
        fitted.fit_to_bytes(case.values.len(), Norm::Max).unwrap();
        let gain = case.largest_error(&case.array(Mode::Rate(8.0))) / case.largest_error(&fitted);
        println!(" {gain:>12.1}");
        self.0.push([loose, tight, gain]);
    }
}

fn print_sizes(doubles: &[Field<f64>], singles: &[Field<f32>]) {
    let mut sizes = Sizes::default();
    println!(
        "{:<36} bits, ours/zfp: 1e-3 {:>21} budget gain",
        "field", "1e-4"
    );
    run_on(doubles, &mut sizes);
    run_on(singles, &mut sizes);
    let logs = |column: usize| sizes.0.iter().map(|row| row[column].ln()).sum::<f64>();
    let [loose, tight, gain] = [0, 1, 2].map(|column| (logs(column) / sizes.0.len() as f64).exp());
    println!(
        "{:<36} {loose:>21.3} {tight:>21.3} {gain:>12.1}\n",
        "geometric mean"
    );
}

/// A front with a rippled wake crosses a still 2-D field in 1000 steps.
fn print_moving_front() {
    let mut field = Array2::<f64>::zeros([512, 512], Mode::Accuracy(1e-6)).unwrap();
    for step in 0..1000 {
        let moved = Zip::new(field.overwrite()).for_each_row(|[j, start], row| {
            let position = 0.45 * f64::from(step) + 20.0 * (0.02 * j as f64).sin();
            for (i, value) in (start..).zip(row) {
                let behind = (position - i as f64).max(0.0);
                *value = (0.5 * behind).sin() * (-0.02 * behind).exp();
            }
        });
        moved.unwrap();
    }
    let memory = field.memory();
    let percent = |bytes: usize| 100.0 * bytes as f64 / memory.payload as f64;
    let (index, slack) = (percent(memory.index), percent(memory.slack));
    println!("moving front: index {index:.1}% and slack {slack:.1}% of the payload");
    let constant = Array3::from_elem([256; 3], 273.15_f64, Mode::Accuracy(1e-6)).unwrap();
    let bits = 8.0 * constant.memory().total() as f64 / constant.len() as f64;
    println!("constant 256^3: {bits:.3} bits per value\n");
}

fn smooth<T: Float, const D: usize>(u: &Array<T, D>, next: &mut Array<T, D>) {
    let weight = T::from(2 * D).unwrap().recip();
    let applied = Stencil::new(1, Edge::Clamp).apply(u, next.overwrite(), |_, u, next| {
        for (axis, step) in (0..D).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let neighbours = u.at(from_fn(|other| if other == axis { step } else { 0 }));
            (next.iter_mut().zip(neighbours)).for_each(|(next, &u)| *next += weight * u);
        }
    });
    applied.unwrap();
}

impl Job for Criterion {
    fn run<T: Float + ZfpScalar, const D: usize>(&mut self, case: &Case<'_, T, D>) {
        let (len, tolerance) = (case.values.len(), 1e-4 * case.range);
        let mut group = self.benchmark_group(&case.name);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(len as u64));
        let mut bench = |name: &str, work: &mut dyn FnMut()| {
            group.bench_function(name, |bencher| bencher.iter(&mut *work));
        };

        let (mode, config) = (
            Mode::Accuracy(tolerance),
            ZfpConfig::fixed_accuracy(tolerance),
        );
        let (array, mut stream) = (case.array(mode), case.zfp_stream());
        case.zfp_compress(&config, &mut stream);
        bench("from_slice/accuracy", &mut || {
            _ = black_box(case.array(mode))
        });
        bench("from_slice/zfp-rs", &mut || {
            _ = case.zfp_compress(&config, &mut stream)
        });
        bench("to_vec/accuracy", &mut || _ = black_box(array.to_vec()));
        bench("to_vec/zfp-rs", &mut || {
            let mut values = vec![T::zero(); len];
            stream.rewind();
            let mut field = ZfpFieldMut::new(&mut values, case.zfp_sizes()).unwrap();
            stream.decompress(&config, &mut field).unwrap();
            black_box(values);
        });

        // The lowest rates leave no room for a header.
        let rate = case
            .bits_per_value(array.memory().total())
            .max(16.0 / 4_f64.powi(D as i32));
        for (name, array) in [("accuracy", array), ("rate", case.array(Mode::Rate(rate)))] {
            let mut next = array.clone();
            bench(&format!("sweep/{name}"), &mut || {
                _ = black_box(array.iter().sum::<T>())
            });
            bench(&format!("stencil/{name}"), &mut || {
                smooth(&array, &mut next)
            });
        }
        group.throughput(Throughput::Elements(1));
        for (name, mode) in [("accuracy", mode), ("rate", Mode::Rate(rate))] {
            let (array, mut state) = (case.array(mode), 1_u64);
            let mut below = |bound: usize| {
                state = state
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1);
                (((state >> 32) * bound as u64) >> 32) as usize
            };
            group.bench_function(format!("random_get/{name}"), |bencher| {
                bencher.iter(|| array.get(case.shape.map(&mut below)));
            });
        }
    }
}

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.use_current_thread().build_global().unwrap();
    let shapes: [&[usize]; 3] = [&[1 << 20], &[1001, 1500], &[128; 3]];
    let generated = (
        shapes.map(fields::generated::<f64>),
        shapes.map(fields::generated::<f32>),
    );
    let real = (fields::real(), fields::real());
    print_sizes(&generated.0, &generated.1);
    if real.0.len() + real.1.len() > 0 {
        print_sizes(&real.0, &real.1);
    }
    print_moving_front();

    let mut criterion = Criterion::default()
        .sample_size(10)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    run_on(&real.0, &mut criterion);
    run_on(&real.1, &mut criterion);
    run_on(&generated.0, &mut criterion);
    run_on(&generated.1, &mut criterion);
}
