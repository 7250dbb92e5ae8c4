//! Runs a mini-app on several kinds of storage, and compares each run with the one on `Vec`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Instant;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use zfarray::{Mode, quality};

use crate::process::{Result, peak_memory};

/// Runs are compared after each quarter of their cycles.
const STOPS: usize = 4;

pub trait Simulation {
    fn cycle(&mut self) -> Result<()>;

    /// The bytes that the state holds between cycles.
    fn bytes(&self) -> usize;

    /// The most that it held during the last cycle, caches included.
    fn peak_bytes(&self) -> usize {
        self.bytes()
    }

    /// The values by which runs are compared.
    fn field(&self) -> Vec<f64>;

    fn checks(&self) -> Vec<Check>;
}

/// How far a run is from something that physics says about it.
pub struct Check {
    pub name: &'static str,
    pub error: f64,
    pub limit: f64,
}

impl Check {
    pub fn new(name: &'static str, error: f64, limit: f64) -> Self {
        Self { name, error, limit }
    }

    pub fn passes(&self) -> bool {
        self.error.abs() <= self.limit
    }
}

/// The modes of an app's arrays.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Vec,
    Uniform(Mode),
    Recommended,
}

impl Choice {
    /// The mode of all arrays, if they share one.
    pub fn uniform(self) -> Option<Mode> {
        match self {
            Self::Uniform(mode) => Some(mode),
            _ => None,
        }
    }
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let setting = text.split_once('=');
        let mode = match (text, setting.map(|(name, number)| (name, number.parse()))) {
            ("vec", _) => return Ok(Self::Vec),
            ("recommended", _) => return Ok(Self::Recommended),
            (_, Some(("rate", Ok(rate)))) => Mode::Rate(rate),
            (_, Some(("accuracy", Ok(tolerance)))) => Mode::Accuracy(tolerance),
            _ => return Err("expected vec, recommended, rate=BITS or accuracy=TOLERANCE"),
        };
        Ok(Self::Uniform(mode))
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vec => write!(f, "Vec"),
            Self::Uniform(mode) => write!(f, "{mode}"),
            Self::Recommended => write!(f, "recommended"),
        }
    }
}

#[derive(clap::Args)]
pub struct Selection {
    /// The runs, separated by commas: vec, recommended, rate=BITS or accuracy=TOLERANCE. The others
    /// are compared with vec if it comes first. A single run also gives the process's peak memory
    #[arg(long, value_delimiter = ',')]
    storage: Vec<Choice>,
    /// The directory for pictures
    #[arg(long, default_value = concat!("target/", env!("CARGO_CRATE_NAME")))]
    pub out: PathBuf,
}

impl Selection {
    /// What was asked for, or else every rate and the app's `tolerances`.
    pub fn choices(&self, tolerances: &[f64]) -> Vec<Choice> {
        if !self.storage.is_empty() {
            return self.storage.clone();
        }
        let rates = [64.0, 48.0, 32.0, 16.0, 8.0].map(Mode::Rate).into_iter();
        let modes = rates.chain(tolerances.iter().copied().map(Mode::Accuracy));
        let all = [Choice::Vec].into_iter().chain(modes.map(Choice::Uniform));
        all.chain([Choice::Recommended]).collect()
    }
}

pub struct Run {
    pub name: String,
    /// Against the `Vec` run, at each stop that this one reached.
    pub errors: Vec<quality::Comparison>,
    pub peak_bytes: usize,
    /// Between cycles.
    pub mean_bytes: f64,
    pub seconds: f64,
    pub checks: Vec<Check>,
    /// Why the run ended early.
    pub breakdown: Option<String>,
}

impl Run {
    /// What went wrong with the physics, if anything.
    pub fn failure(&self) -> Option<String> {
        let failed = self.checks.iter().filter(|check| !check.passes());
        let names: Vec<_> = failed.map(|check| check.name).collect();
        let failed = (!names.is_empty()).then(|| format!("fails: {}", names.join(", ")));
        self.breakdown.clone().or(failed)
    }
}

pub struct Study {
    stops: [usize; STOPS],
    /// The field of the `Vec` run at each stop.
    reference: Vec<Vec<f64>>,
    runs: Vec<Run>,
    notes: String,
}

impl Study {
    pub fn new(cycles: usize) -> Result<Self> {
        if cycles < STOPS {
            return Err(format!("a run needs at least {STOPS} cycles").into());
        }
        Ok(Self {
            stops: std::array::from_fn(|stop| (stop + 1) * cycles / STOPS),
            reference: Vec::new(),
            runs: Vec::new(),
            notes: String::new(),
        })
    }

    /// Makes a run, and prints its row of a Markdown table. A first run on `Vec` is the reference.
    pub fn run(&mut self, name: impl ToString, simulation: &mut dyn Simulation) -> Result<&Run> {
        let name = name.to_string();
        let is_reference = self.runs.is_empty() && name == Choice::Vec.to_string();
        let (mut errors, mut breakdown) = (Vec::new(), None);
        let (mut peak_bytes, mut byte_cycles, mut seconds, mut cycles) = (0, 0, 0.0, 0);
        while cycles < self.stops[STOPS - 1] && breakdown.is_none() {
            let start = Instant::now();
            let outcome = simulation.cycle();
            seconds += start.elapsed().as_secs_f64();
            cycles += 1;
            byte_cycles += simulation.bytes();
            peak_bytes = simulation.peak_bytes().max(peak_bytes);
            breakdown = outcome
                .err()
                .map(|error| format!("{error} in cycle {cycles}"));
            if breakdown.is_none() && self.stops.contains(&cycles) {
                if is_reference {
                    self.reference.push(simulation.field());
                } else if let Some(exact) = self.reference.get(errors.len()) {
                    errors.push(quality::compare(exact, &simulation.field())?);
                }
            }
        }
        self.runs.push(Run {
            name,
            errors,
            peak_bytes,
            mean_bytes: byte_cycles as f64 / cycles as f64,
            seconds,
            checks: simulation.checks(),
            breakdown,
        });
        let run = &self.runs[self.runs.len() - 1];
        self.print(run);
        Ok(run)
    }

    fn print(&self, run: &Run) {
        let row = |cells: &[String]| println!("| {} |", cells.join(" | "));
        if self.runs.len() == 1 {
            let stops = self.stops.map(|stop| stop.to_string()).join(", ");
            let psnr = format!("PSNR at cycles {stops}");
            let titles = ["storage", &psnr, "peak MiB", "resting MiB", "seconds"];
            let mut titles = titles.map(String::from).to_vec();
            let title = |check: &Check| format!("{} (limit {:.0e})", check.name, check.limit);
            titles.extend(run.checks.iter().map(title).chain(["physics".into()]));
            row(&titles);
            println!("|{}", "---|".repeat(titles.len()));
        }
        let psnr = |errors: &quality::Comparison| format!("{:.0}", errors.psnr);
        let psnr: Vec<_> = run.errors.iter().map(psnr).collect();
        let mebibytes = |bytes: f64| format!("{:.2}", bytes / f64::from(1 << 20));
        let mut cells = vec![run.name.clone(), psnr.join(", ")];
        cells.extend([run.peak_bytes as f64, run.mean_bytes].map(mebibytes));
        cells.push(format!("{:.2}", run.seconds));
        cells.extend(run.checks.iter().map(|it| format!("{:.1e}", it.error)));
        cells.push(run.failure().unwrap_or("passes".into()));
        row(&cells);
    }

    /// Keeps a line to print after the table.
    #[allow(dead_code, reason = "not every app has any")]
    pub fn note(&mut self, line: String) {
        self.notes += &format!("\n{line}");
    }

    /// Writes the plot. It is an error if the physics failed on `Vec` or on the recommended modes.
    pub fn finish(&self, directory: &Path) -> Result<()> {
        println!("{}", self.notes);
        if let ([_], Some(peak)) = (&self.runs[..], peak_memory()) {
            println!("The process peaked at {peak:.1} MiB.");
        }
        if self.runs.iter().any(|run| run.errors.len() == STOPS) {
            std::fs::create_dir_all(directory)?;
            let path = directory.join("psnr.svg");
            self.plot(&path)?;
            println!("{}: PSNR against memory", path.display());
        }
        let sound = [Choice::Vec, Choice::Recommended].map(|choice| choice.to_string());
        let mut sound = self.runs.iter().filter(|run| sound.contains(&run.name));
        match sound.find_map(|run| Some(format!("the {} run: {}", run.name, run.failure()?))) {
            Some(failure) => Err(failure.into()),
            None => Ok(()),
        }
    }

    /// The last PSNR of each run against its resting memory, in powers of two.
    fn plot(&self, path: &Path) -> Result<()> {
        let point = |run: &Run| {
            let psnr = run.errors.get(STOPS - 1)?.psnr;
            let share = run.mean_bytes / self.runs[0].mean_bytes;
            psnr.is_finite().then_some((share.log2(), psnr))
        };
        let points = || self.runs.iter().filter_map(point);
        let [least, most] =
            [f64::min, f64::max].map(|pick| points().map(|at| at.0).fold(0.0, pick));
        let highest = points().fold(100.0, |highest, (_, psnr)| psnr.max(highest));
        let canvas = SVGBackend::new(path, (720, 420)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let title = concat!(
            env!("CARGO_CRATE_NAME"),
            ": a cross fails the physics checks"
        );
        let mut chart = ChartBuilder::on(&canvas)
            .caption(title, ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d(least - 1.0..most + 0.8, 0.0..1.1 * highest)?;
        (chart
            .configure_mesh()
            .max_light_lines(0)
            .x_labels((most - least) as usize + 3))
        .label_style(("sans-serif", 15))
        .x_desc("mean memory between cycles, as a share of Vec's")
        .x_label_formatter(&|power| power.exp2().to_string())
        .y_desc("PSNR at the end, dB")
        .draw()?;
        for (number, run) in self.runs.iter().enumerate() {
            let Some(at) = point(run) else { continue };
            let kind = ["rate", "accuracy"].map(|kind| run.name.starts_with(kind));
            let colour = colorous::TABLEAU10[kind.iter().position(|&is| is).unwrap_or(4)];
            let colour = RGBColor(colour.r, colour.g, colour.b);
            let area = chart.plotting_area();
            match run.failure() {
                None => area.draw(&Circle::new(at, 4, colour.filled()))?,
                Some(_) => area.draw(&Cross::new(at, 4, colour.stroke_width(2)))?,
            }
            let is_near = |(x, y): (f64, f64)| (x - at.0).abs() < 0.2 && (y - at.1).abs() < 10.0;
            let (side, shift) = match self.runs[..number].iter().filter_map(point).any(is_near) {
                true => (HPos::Right, -8),
                false => (HPos::Left, 8),
            };
            let font = ("sans-serif", 14).into_font().color(&colour);
            let font = font.pos(Pos::new(side, VPos::Center));
            area.draw(&(EmptyElement::at(at) + Text::new(run.name.clone(), (shift, 0), font)))?;
        }
        chart.plotting_area().present()?;
        Ok(())
    }
}
