//! A shock in an L-shaped chamber, with its state in `f64`, in IEEE half and in compressed arrays.
//!
//! ```sh
//! cargo run --release --example shock
//! cargo run --release --example shock -- --size 512 --storage vec,rate=16,recommended
//! ```

mod euler;
mod grids;
#[path = "../common/picture.rs"]
mod picture;
#[path = "../common/process.rs"]
mod process;
#[path = "../common/study.rs"]
mod study;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use half::f16;
use zfarray::{Array2, Mode};

use euler::Cell;
use grids::{Grid, Plain};
use picture::Panel;
use process::Result;
use study::{Check, Choice, Run, Selection, Simulation, Study};

const RECOMMENDED: Mode = Mode::Accuracy(1e-9);

/// By then the shock has turned the corner and met the far wall.
const END_TIME: f64 = 0.6;

/// Runs a shock through an L-shaped chamber on several kinds of storage, and compares the densities.
#[derive(Parser)]
struct Options {
    /// Cells along each side, a multiple of 8
    #[arg(long, default_value_t = 256)]
    size: usize,
    /// Time steps [default: until the shock has crossed the chamber]
    #[arg(long)]
    cycles: Option<usize>,
    #[command(flatten)]
    selection: Selection,
}

struct Chamber<G> {
    size: usize,
    now: G,
    next: G,
}

impl<G: Grid> Chamber<G> {
    fn new(size: usize, now: G) -> Self {
        let next = now.clone();
        Self { size, now, next }
    }
}

fn compressed(size: usize, mode: Mode) -> Result<Chamber<Array2<Cell>>> {
    let cells = Array2::from_fn([size; 2], mode, |index| euler::initial(index, size))?;
    Ok(Chamber::new(size, cells))
}

impl<G: Grid> Simulation for Chamber<G> {
    fn cycle(&mut self) -> Result<()> {
        self.now.step(&mut self.next)?;
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.now.bytes() + self.next.bytes()
    }

    fn field(&self) -> Vec<f64> {
        self.now.cells().iter().map(|cell| cell[0]).collect()
    }

    /// The chamber is closed, so it keeps its mass and energy.
    fn checks(&self) -> Vec<Check> {
        let (cells, size) = (self.now.cells(), self.size);
        let drift = |part: usize| {
            let initial = (0..size * size).map(|at| euler::initial([at / size, at % size], size));
            let initial: f64 = initial.map(|cell| cell[part]).sum();
            cells.iter().map(|cell| cell[part]).sum::<f64>() / initial - 1.0
        };
        vec![
            Check::new("mass", drift(0), 1e-5),
            Check::new("energy", drift(3), 1e-5),
        ]
    }
}

fn rms_error(run: &Run) -> Option<f64> {
    Some(run.errors.last()?.rmse)
}

/// The rate at which both time levels take as many bytes as they did on average in `run`.
fn equal_rate(run: &Run, size: usize) -> Mode {
    let bits = 8.0 * run.mean_bytes / (2 * size * size * 4) as f64;
    Mode::Rate(((16.0 * bits).ceil() / 16.0).max(1.0))
}

fn run(options: &Options) -> Result<()> {
    let (size, out) = (options.size, &options.selection.out);
    if !(8..=1 << 16).contains(&size) || size % 8 != 0 {
        return Err(format!("size {size} is not a multiple of 8 from 8 to 65536").into());
    }
    let crossing = (END_TIME / euler::STEP_RATIO * size as f64).round() as usize;
    let mut study = Study::new(options.cycles.unwrap_or(crossing))?;
    let choices = options.selection.choices(&[1e-3, 1e-5, 1e-7]);
    let (mut densities, mut rates, mut half_error) = (Vec::new(), None, None);
    for &choice in &choices {
        if choice == Choice::Vec {
            let mut exact = Chamber::new(size, Plain::new(size, f64::from));
            study.run(choice, &mut exact)?;
            if choices.len() > 1 {
                let mut half = Chamber::new(size, Plain::new(size, f16::from_f64));
                half_error = rms_error(study.run("IEEE half", &mut half)?);
                densities.extend([("exact", exact.field()), ("half", half.field())]);
            }
            continue;
        }
        let mut chamber = compressed(size, choice.uniform().unwrap_or(RECOMMENDED))?;
        let run = study.run(choice, &mut chamber)?;
        let (Some(error), Some(half_error)) = (rms_error(run), half_error) else {
            continue;
        };
        let (rival, theirs) = if choice == Choice::Uniform(Mode::Rate(16.0)) {
            densities.push(("rate_16", chamber.field()));
            ("IEEE half".into(), half_error)
        } else if choice == Choice::Recommended {
            densities.push(("adaptive", chamber.field()));
            rates = Some(chamber.now.rate_map()?);
            let equal = equal_rate(run, size);
            let fixed = rms_error(study.run(equal, &mut compressed(size, equal)?)?);
            (
                format!("{equal}, of equal mean size"),
                fixed.unwrap_or(f64::NAN),
            )
        } else {
            continue;
        };
        let gain = theirs / error;
        study.note(format!(
            "{choice}: RMS error {error:.1e}, {gain:.0} times below {rival}"
        ));
    }
    study.finish(out)?;
    rates.map_or(Ok(()), |rates| draw(out, size, &densities, &rates))
}

/// Draws the first density, the errors of the others and the rate map, apart and side by side.
fn draw(out: &Path, size: usize, fields: &[(&str, Vec<f64>)], rates: &Array2<f32>) -> Result<()> {
    let exact = &fields[0].1;
    let in_chamber = |value: &dyn Fn(usize) -> f64| -> Vec<f64> {
        let pixel = |at| if exact[at] > 0.0 { value(at) } else { f64::NAN };
        (0..exact.len()).map(pixel).collect()
    };
    let density = in_chamber(&|at| exact[at]);
    let range = picture::extent(&density);
    let mut pictures = vec![("density".into(), density, range, colorous::VIRIDIS)];
    for (name, field) in &fields[1..] {
        let digits = in_chamber(&|at| (field[at] - exact[at]).abs().log10());
        let name = format!("log10_error_{name}");
        pictures.push((name, digits, [-10.0, -1.0], colorous::INFERNO));
    }
    let bits = in_chamber(&|at| rates[[at / size / 4, at % size / 4]].into());
    pictures.push(("rate_map".into(), bits, [0.0, 32.0], colorous::CIVIDIS));

    std::fs::create_dir_all(out)?;
    let mut panels = Vec::new();
    for &(ref name, ref values, range @ [low, high], gradient) in &pictures {
        let path = out.join(name).with_extension("png");
        let panel = Panel {
            values,
            range,
            gradient,
        };
        picture::write(&path, size, &[panel])?;
        println!("{}: from {low:.2} to {high:.2}", path.display());
        panels.push(panel);
    }
    picture::write(&out.join("all.png"), size, &panels)
}

fn main() -> ExitCode {
    process::exit_code(run(&Options::parse()))
}
