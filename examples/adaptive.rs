//! Stores one field at a uniform rate and adaptively in the same bytes, and draws the difference.
//!
//! ```sh
//! cargo run --release --example adaptive -- field.npy --rate 8 --out target/adaptive
//! ```

#[path = "common/picture.rs"]
mod picture;
#[path = "common/process.rs"]
mod process;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use zfarray::{Array, Float, Mode, Norm};

use picture::{Panel, extent};
use process::Result;

/// Compares uniform and adaptive storage at equal size, and writes PNGs of the field, the rate map
/// and both errors. Pictures show the middle plane of the last two axes, with its first row at
/// the bottom. NaN and missing values are grey.
#[derive(Parser)]
struct Options {
    /// A .npy field of f32 or f64 with one to four axes; by default, a generated blast wave
    #[arg(value_name = "FILE.npy")]
    field: Option<PathBuf>,
    /// Bits per value of the uniform array, which sets the size of both
    #[arg(long, default_value_t = 8.0)]
    rate: f64,
    /// Minimise the RMS error, not the largest
    #[arg(long)]
    rms: bool,
    /// The field's fill value
    #[arg(long, allow_negative_numbers = true)]
    missing: Option<f64>,
    /// The directory for the pictures
    #[arg(long, default_value = "target/adaptive")]
    out: PathBuf,
}

fn main() -> ExitCode {
    process::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let Some(path) = &options.field else {
        return compare(options, [512; 2], &blast_wave(512));
    };
    let file = File::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let file = npyz::NpyFile::new(BufReader::new(file))?;
    if file.order() != npyz::Order::C {
        return Err("the field is not in C order".into());
    }
    let shape: Vec<usize> = file.shape().iter().map(|&length| length as usize).collect();
    match file.try_data::<f32>() {
        Ok(values) => any_rank(options, &shape, values),
        Err(file) => any_rank(options, &shape, file.data::<f64>()?),
    }
}

fn any_rank<T: Float>(
    options: &Options,
    shape: &[usize],
    values: impl Iterator<Item = std::io::Result<T>>,
) -> Result<()> {
    let values: Vec<T> = values.collect::<std::io::Result<_>>()?;
    match *shape {
        _ if values.is_empty() => Err("the field is empty".into()),
        [nx] => compare(options, [nx], &values),
        [ny, nx] => compare(options, [ny, nx], &values),
        [nz, ny, nx] => compare(options, [nz, ny, nx], &values),
        [nw, nz, ny, nx] => compare(options, [nw, nz, ny, nx], &values),
        _ => Err(format!("shape {shape:?} does not have one to four axes").into()),
    }
}

/// A rippled shock front that runs into still gas.
fn blast_wave(side: usize) -> Vec<f64> {
    let density = |flat: usize| {
        let [y, x] = [flat / side, flat % side].map(|at| at as f64 / side as f64 - 0.5);
        let radius = y.hypot(x) / (0.36 + 0.015 * (9.0 * y.atan2(x)).sin());
        let behind = 0.2 + radius.powi(6) * (3.5 + 0.4 * (70.0 * radius).sin());
        if radius < 1.0 { behind } else { 1.0 }
    };
    (0..side * side).map(density).collect()
}

fn compare<T: Float, const D: usize>(
    options: &Options,
    shape: [usize; D],
    values: &[T],
) -> Result<()> {
    let missing = options.missing.and_then(T::from);
    let load = |mode| match missing {
        Some(missing) => Array::from_slice_with_missing(shape, values, mode, missing),
        None => Array::from_slice(shape, values, mode),
    };
    let uniform = load(Mode::Rate(options.rate))?;
    let mut adaptive = load(Mode::Lossless)?;
    let norm = if options.rms { Norm::Rms } else { Norm::Max };
    adaptive.fit_to_bytes(uniform.memory().total(), norm)?;

    let number = |value: T| match value.to_f64() {
        Some(number) if number.is_finite() && Some(value) != missing => number,
        _ => f64::NAN,
    };
    let field: Vec<f64> = values.iter().copied().map(number).collect();
    println!("storage   bits per value   largest error   RMS error");
    let errors = [("uniform", &uniform), ("adaptive", &adaptive)].map(|(name, array)| {
        let distance = |(stored, exact): (T, &f64)| (number(stored) - exact).abs();
        let errors: Vec<f64> = array.iter().zip(&field).map(distance).collect();
        let known = || errors.iter().filter(|error| !error.is_nan());
        let squares: f64 = known().map(|error| error * error).sum();
        println!(
            "{name:<9} {:>14.2} {:>15.3e} {:>11.3e}",
            8.0 * array.memory().total() as f64 / values.len() as f64,
            extent(&errors)[1],
            (squares / known().count() as f64).sqrt(),
        );
        errors
    });

    fs::create_dir_all(&options.out)?;
    let plane = Plane::middle(shape);
    let draw = |name: &str, values: &[f64], range: [f64; 2], gradient| -> Result<()> {
        let path = options.out.join(name).with_extension("png");
        let panel = Panel {
            values,
            range,
            gradient,
        };
        picture::write(&path, plane.width, &[panel])?;
        println!(
            "{}: from {:.3e} to {:.3e}",
            path.display(),
            range[0],
            range[1]
        );
        Ok(())
    };
    let flat = |index: [usize; D]| (0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis]);
    let field = plane.sample(|index| field[flat(index)]);
    draw("field", &field, extent(&field), colorous::VIRIDIS)?;
    let rate_map = adaptive.rate_map()?;
    let rates = plane.sample(|index| rate_map[index.map(|at| at / 4)].into());
    draw(
        "rate_map",
        &rates,
        [0.0, extent(&rates)[1]],
        colorous::CIVIDIS,
    )?;
    // One scale for both, with the square root to bring out the smaller.
    let errors = errors.map(|errors| plane.sample(|index| errors[flat(index)]));
    let largest = extent(&errors.concat())[1];
    for (name, errors) in ["uniform_error", "adaptive_error"].into_iter().zip(errors) {
        let brightened: Vec<f64> = errors
            .iter()
            .map(|error| (error * largest).sqrt())
            .collect();
        draw(name, &brightened, [0.0, largest], colorous::INFERNO)?;
    }
    Ok(())
}

/// The part of an array that is drawn. A 1-D array is folded into rows.
struct Plane<const D: usize> {
    shape: [usize; D],
    height: usize,
    width: usize,
}

impl<const D: usize> Plane<D> {
    fn middle(shape: [usize; D]) -> Self {
        let (height, width) = match shape[..] {
            [.., height, width] => (height, width),
            _ => {
                let width = shape[0].isqrt().next_multiple_of(4);
                (shape[0].div_ceil(width), width)
            }
        };
        Self {
            shape,
            height,
            width,
        }
    }

    fn sample(&self, value_at: impl Fn([usize; D]) -> f64) -> Vec<f64> {
        let pixel = |mut flat: usize| {
            let mut index = self.shape.map(|length| length / 2);
            for axis in (D.saturating_sub(2)..D).rev() {
                (index[axis], flat) = (flat % self.shape[axis], flat / self.shape[axis]);
            }
            if flat == 0 { value_at(index) } else { f64::NAN }
        };
        (0..self.height * self.width).map(pixel).collect()
    }
}
