//! Diffusion in a box whose walls keep their temperature, on plain and on compressed storage.
//!
//! One indexed kernel runs on a `Vec` and on an `Array3`. A third run uses the stencil call.
//!
//! ```sh
//! cargo run --release --example heat -- --initial field.npy --rate 12
//! ```

mod diffusion;
#[path = "../common/process.rs"]
mod process;

use std::fs::File;
use std::io::BufReader;
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use zfarray::{Array3, Mode};

use process::{Result, peak_memory};

/// Runs 3-D diffusion on a Vec and on compressed arrays, and compares time, memory and error.
#[derive(Parser)]
struct Options {
    /// Start from this 3-D .npy field of f32 or f64, not from two warm spots
    #[arg(long, value_name = "FILE.npy")]
    initial: Option<PathBuf>,
    /// Cells along each axis of the generated field
    #[arg(long, default_value_t = 256, conflicts_with = "initial")]
    size: usize,
    /// Time steps
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Bits per value
    #[arg(long, default_value_t = 16.0)]
    rate: f64,
    /// Make one run alone, so that the process's peak memory is that run's
    #[arg(long)]
    only: Option<Run>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Run {
    Vec,
    Indexed,
    Stencil,
}

/// One time step, for any storage that can be indexed.
fn step<Grid: IndexMut<[usize; 3], Output = f64>>(u: &Grid, next: &mut Grid, shape: [usize; 3]) {
    let [nz, ny, nx] = shape;
    for k in 1..nz - 1 {
        for j in 1..ny - 1 {
            for i in 1..nx - 1 {
                let around = u[[k - 1, j, i]]
                    + u[[k + 1, j, i]]
                    + u[[k, j - 1, i]]
                    + u[[k, j + 1, i]]
                    + u[[k, j, i - 1]]
                    + u[[k, j, i + 1]];
                next[[k, j, i]] = diffusion::advance(u[[k, j, i]], around);
            }
        }
    }
}

/// The same step on rows that arrive as plain slices, on all of rayon's threads.
fn step_by_stencil(u: &Array3<f64>, next: &mut Array3<f64>, shape: [usize; 3]) {
    let applied = diffusion::stencil(shape).apply(
        u,
        next.overwrite(),
        #[inline(always)]
        |_, u, next| diffusion::advance_row(u, next),
    );
    applied.expect("both arrays have this shape");
}

/// A `Vec` with three indices.
#[derive(Clone)]
struct Plain {
    shape: [usize; 3],
    values: Vec<f64>,
}

impl Index<[usize; 3]> for Plain {
    type Output = f64;

    fn index(&self, [k, j, i]: [usize; 3]) -> &f64 {
        &self.values[(k * self.shape[1] + j) * self.shape[2] + i]
    }
}

impl IndexMut<[usize; 3]> for Plain {
    fn index_mut(&mut self, [k, j, i]: [usize; 3]) -> &mut f64 {
        &mut self.values[(k * self.shape[1] + j) * self.shape[2] + i]
    }
}

/// The starting temperatures.
enum Initial {
    WarmSpots { size: usize },
    Loaded(Plain),
}

impl Initial {
    fn load(path: &Path) -> Result<Self> {
        let file = npyz::NpyFile::new(BufReader::new(File::open(path)?))?;
        let (&[nz, ny, nx], npyz::Order::C) = (file.shape(), file.order()) else {
            return Err(format!("shape {:?} is not 3-D in C order", file.shape()).into());
        };
        let values: std::io::Result<Vec<f64>> = match file.try_data::<f32>() {
            Ok(single) => single.map(|value| value.map(f64::from)).collect(),
            Err(file) => file.data::<f64>()?.collect(),
        };
        let shape = [nz, ny, nx].map(|length| length as usize);
        let values = values?;
        if let Some(position) = values.iter().position(|value| !value.is_finite()) {
            return Err(format!("value {position} is not finite, and would spread").into());
        }
        Ok(Self::Loaded(Plain { shape, values }))
    }

    fn shape(&self) -> [usize; 3] {
        match self {
            Self::WarmSpots { size } => [*size; 3],
            Self::Loaded(field) => field.shape,
        }
    }

    fn at(&self, index: [usize; 3]) -> f64 {
        match self {
            Self::WarmSpots { size } => diffusion::warm_spots(index, *size),
            Self::Loaded(field) => field[index],
        }
    }

    fn plain(&self) -> Result<Plain> {
        let shape @ [_, ny, nx] = self.shape();
        let value = |flat| self.at([flat / (ny * nx), flat / nx % ny, flat % nx]);
        let values = zfarray::Storage::generate(&shape, Mode::Lossless, value)?;
        Ok(Plain { shape, values })
    }
}

struct Outcome<Grid> {
    last: Grid,
    time: Duration,
    /// The most that both time levels held after any step.
    bytes: usize,
}

fn simulate<Grid: Clone>(
    initial: Grid,
    steps: u32,
    step: impl Fn(&Grid, &mut Grid),
    bytes: impl Fn(&Grid) -> usize,
) -> Outcome<Grid> {
    let (mut next, mut u, mut most) = (initial.clone(), initial, 0);
    let start = Instant::now();
    for _ in 0..steps {
        step(&u, &mut next);
        std::mem::swap(&mut u, &mut next);
        most = most.max(bytes(&u) + bytes(&next));
    }
    Outcome {
        last: u,
        time: start.elapsed(),
        bytes: most,
    }
}

/// The largest and the RMS difference, as fractions of the exact field's range.
fn errors(exact: &[f64], array: &Array3<f64>) -> [f64; 2] {
    let (mut low, mut high, mut largest, mut squares) = (f64::MAX, f64::MIN, 0.0, 0.0);
    for (&exact, value) in exact.iter().zip(array) {
        (low, high) = (low.min(exact), high.max(exact));
        largest = (value - exact).abs().max(largest);
        squares += (value - exact).powi(2);
    }
    let range = if high > low { high - low } else { 1.0 };
    [largest, (squares / exact.len() as f64).sqrt()].map(|error| error / range)
}

fn run(options: &Options) -> Result<()> {
    let initial = match &options.initial {
        Some(path) => Initial::load(path).map_err(|why| format!("{}: {why}", path.display()))?,
        None => Initial::WarmSpots { size: options.size },
    };
    let (shape, steps, mode) = (initial.shape(), options.steps, Mode::Rate(options.rate));
    if shape.iter().any(|&length| length < 3) {
        return Err(format!("shape {shape:?} has no interior").into());
    }
    // This reports a bad rate before any time is spent.
    Array3::<f64>::zeros([0; 3], mode)?;
    let is_wanted = |run| options.only.is_none_or(|only| only == run);
    let updates = f64::from(steps) * shape.iter().map(|&n| n as f64 - 2.0).product::<f64>();
    let report = |name: &str, time: Duration, bytes: usize, errors: Option<[f64; 2]>| {
        let (seconds, mebibytes) = (time.as_secs_f64(), bytes as f64 / f64::from(1 << 20));
        let each = 1e9 * seconds / updates;
        let [largest, rms] =
            [0, 1].map(|at| errors.map_or("-".into(), |e| format!("{:.1e}", e[at])));
        println!("{name:<28}{seconds:>8.2}{each:>9.2}{mebibytes:>9.1}{largest:>11}{rms:>11}");
    };

    let backend = zfarray::Backend::current();
    println!("{shape:?} f64, {steps} steps, {mode}, {backend:?} back end\n");
    println!("storage                      seconds  ns/cell      MiB  max error  RMS error");
    let mut exact = None;
    if is_wanted(Run::Vec) {
        let bytes = |grid: &Plain| size_of_val(&grid.values[..]);
        let outcome = simulate(initial.plain()?, steps, |u, v| step(u, v, shape), bytes);
        report("Vec, indexed", outcome.time, outcome.bytes, None);
        exact = Some(outcome.last.values);
    }
    let by_stencil = format!("Array3, stencil, {} threads", rayon::current_num_threads());
    for (run, name, step) in [
        (Run::Indexed, "Array3, indexed", step as fn(&_, &mut _, _)),
        (Run::Stencil, &by_stencil, step_by_stencil),
    ] {
        if is_wanted(run) {
            let array = Array3::from_fn(shape, mode, |index| initial.at(index))?;
            let bytes = |array: &Array3<f64>| array.memory().total();
            let outcome = simulate(array, steps, |u, v| step(u, v, shape), bytes);
            let errors = exact.as_ref().map(|exact| errors(exact, &outcome.last));
            report(name, outcome.time, outcome.bytes, errors);
        }
    }
    match (options.only, peak_memory()) {
        (None, _) => println!("\nErrors are against the Vec run, as fractions of its range."),
        (Some(_), Some(peak)) => println!("\nThe process peaked at {peak:.1} MiB."),
        (Some(_), None) => {}
    }
    Ok(())
}

fn main() -> ExitCode {
    process::exit_code(run(&Options::parse()))
}
