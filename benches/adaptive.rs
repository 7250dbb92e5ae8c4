//! Accuracy arrays on one thread: their size and speed beside zfp-rs's accuracy streams and beside
//! our own fixed-rate arrays. Sizes and errors are printed first, and take no timing.
//!
//! Tolerances are fractions of a field's range. Fields with NaN or fill values are left out of the
//! comparisons, since zfp cannot hold them.

#[path = "common/fields.rs"]
mod fields;
#[path = "common/ratios.rs"]
mod ratios;

use std::array::from_fn;

use criterion::Criterion;
use fields::Field;
use ratios::Summary;
use zfarray::{Array, Array3, Edge, Float, Mode, Norm, Stencil, Zip};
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

/// A round front, a few cells thick, grows through a still field in 1000 steps.
fn print_moving_front<const D: usize>(side: usize) {
    let mut field = Array::<f64, D>::zeros([side; D], Mode::Accuracy(1e-5)).unwrap();
    for step in 1..=1000 {
        let radius = 0.35 * side as f64 * f64::from(step) / 1000.0;
        let moved = Zip::new(field.overwrite()).for_each_row(|mut index, row| {
            for value in row {
                let squares = index.map(|at| (at as f64 - 0.5 * side as f64).powi(2));
                let outside = squares.iter().sum::<f64>().sqrt() - radius;
                *value = 1.0 / (1.0 + (outside / 2.0).exp());
                index[D - 1] += 1;
            }
        });
        moved.unwrap();
    }
    let memory = field.memory();
    let percent = |bytes: usize| 100.0 * bytes as f64 / memory.payload as f64;
    let (index, slack) = (percent(memory.index), percent(memory.slack));
    println!("moving front in {side}^{D}: index {index:.1}% and slack {slack:.1}% of the payload");
}

fn print_constant() {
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

struct Speeds(Criterion, Summary);

impl Job for Speeds {
    fn run<T: Float + ZfpScalar, const D: usize>(&mut self, case: &Case<'_, T, D>) {
        let (Self(criterion, summary), len) = (self, case.values.len());
        macro_rules! time {
            ($name:expr, $count:expr, $work:expr) => {
                ratios::time(criterion, &case.name, $name, $count, || $work)
            };
        }
        let tolerance = 1e-4 * case.range;
        let (mode, config) = (
            Mode::Accuracy(tolerance),
            ZfpConfig::fixed_accuracy(tolerance),
        );
        let (array, mut stream) = (case.array(mode), case.zfp_stream());
        case.zfp_compress(&config, &mut stream);
        let ours = time!("from_slice/accuracy", len, case.array(mode));
        let peer = time!(
            "from_slice/zfp-rs",
            len,
            case.zfp_compress(&config, &mut stream)
        );
        summary.add("from_slice against zfp-rs", &case.name, peer / ours);
        let ours = time!("to_vec/accuracy", len, array.to_vec());
        let peer = time!("to_vec/zfp-rs", len, {
            let mut values = vec![T::zero(); len];
            stream.rewind();
            let mut field = ZfpFieldMut::new(&mut values, case.zfp_sizes()).unwrap();
            stream.decompress(&config, &mut field).unwrap();
            values
        });
        summary.add("to_vec against zfp-rs", &case.name, peer / ours);

        // A rate counts the padding of partial blocks, and must leave room for a header.
        let cells: usize = case
            .shape
            .map(|length| length.next_multiple_of(4))
            .iter()
            .product();
        let rate = 8.0 * array.memory().total() as f64 / cells as f64;
        let fixed = case.array(Mode::Rate(rate.max(16.0 / 4_f64.powi(D as i32))));
        let [ours, peer] = [("accuracy", array), ("rate", fixed)].map(|(name, array)| {
            let (mut next, mut state) = (array.clone(), 1_u64);
            let mut below = |bound: usize| {
                state = state
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1);
                (((state >> 32) * bound as u64) >> 32) as usize
            };
            [
                time!(&format!("sweep/{name}"), len, array.iter().sum::<T>()),
                time!(&format!("stencil/{name}"), len, smooth(&array, &mut next)),
                time!(
                    &format!("get/{name}"),
                    1,
                    array.get(case.shape.map(&mut below))
                ),
            ]
        });
        for (place, work) in ["sweep", "stencil", "random get"].into_iter().enumerate() {
            let label = format!("{work} against a fixed rate, {D}-D");
            summary.add(&label, &case.name, peer[place] / ours[place]);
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
    print_moving_front::<2>(256);
    print_moving_front::<3>(48);
    print_constant();

    let mut speeds = Speeds(ratios::quick(), Summary::default());
    run_on(&real.0, &mut speeds);
    run_on(&real.1, &mut speeds);
    run_on(&generated.0, &mut speeds);
    run_on(&generated.1, &mut speeds);
    speeds.1.print();
}
