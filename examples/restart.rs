//! How loose can a checkpoint be? An iterative solver stops partway through an iteration, restarts
//! from checkpoints at bounds from 1e-1 to 1e-10, and reports what each bound cost.
//!
//! The solver is red-black over-relaxation for Poisson's equation on a square. An iteration has two
//! sub-steps, one for each colour, and the checkpoint falls between them.
//!
//! ```text
//! cargo run --release --example restart -- --size 256
//! ```

use std::f64::consts::PI;
use std::path::Path;

use clap::Parser;
use zfarray::archive::Bound;
use zfarray::checkpoint::{self, Checkpoint};
use zfarray::{Result, quality};

#[derive(Parser)]
struct Options {
    /// Cells along each side.
    #[arg(long, default_value_t = 192, value_parser = clap::value_parser!(u16).range(8..))]
    size: u16,
    /// When to checkpoint, in percent of the iterations of an uninterrupted run.
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u8).range(1..100))]
    at: u8,
}

/// The solver has converged when no sub-step changes a cell by more than this.
const CONVERGED: f64 = 1e-12;

#[derive(Clone)]
struct Solver {
    size: usize,
    source: Vec<f64>,
    potential: Vec<f64>,
    /// Sub-steps done: two for each iteration.
    sub_steps: usize,
}

impl Solver {
    /// Two charges of opposite sign in an earthed box.
    fn new(size: usize) -> Self {
        let source = (0..size * size).map(|cell| {
            let [y, x] = [cell / size, cell % size].map(|index| index as f64 / (size - 1) as f64);
            let charge = |cy: f64, cx: f64| (-((y - cy).powi(2) + (x - cx).powi(2)) / 0.005).exp();
            200.0 * charge(0.3, 0.35) - 150.0 * charge(0.65, 0.7)
        });
        Self {
            size,
            source: source.collect(),
            potential: vec![0.0; size * size],
            sub_steps: 0,
        }
    }

    /// Relaxes the cells of one colour, and returns the largest change.
    fn sub_step(&mut self) -> f64 {
        let (n, u) = (self.size, &mut self.potential);
        let spacing = 1.0 / (n - 1) as f64;
        let relaxation = 2.0 / (1.0 + (PI * spacing).sin());
        let mut largest = 0f64;
        for y in 1..n - 1 {
            for cell in (y * n + 1 + (y + self.sub_steps) % 2..y * n + n - 1).step_by(2) {
                let around = u[cell - 1] + u[cell + 1] + u[cell - n] + u[cell + n];
                let balanced = (around + spacing * spacing * self.source[cell]) / 4.0;
                let change = relaxation * (balanced - u[cell]);
                u[cell] += change;
                largest = largest.max(change.abs());
            }
        }
        self.sub_steps += 1;
        largest
    }

    /// Runs to convergence, and returns the iterations since the very start.
    fn solve(&mut self) -> usize {
        if self.sub_steps % 2 == 1 {
            self.sub_step();
        }
        while self.sub_step().max(self.sub_step()) > CONVERGED {}
        self.sub_steps / 2
    }

    /// The source defines the problem, so it is exact, and is written only once.
    fn start_checkpoint(&self, path: &Path) -> Result<()> {
        checkpoint::save(path, |step| {
            step.slice("source", &self.source, &[self.size; 2], Bound::Exact)
        })
    }

    fn add_checkpoint(&self, path: &Path, bound: Bound) -> Result<()> {
        checkpoint::append(path, |step| {
            step.slice("potential", &self.potential, &[self.size; 2], bound)?;
            step.metadata("sub-steps", self.sub_steps)
        })
    }

    fn restore(file: &mut Checkpoint) -> Result<Self> {
        let (source, shape) = file.read("source")?;
        let (size, mut potential) = (shape[0], file.read("potential")?.0);
        // No sub-step touches the walls, so an error there would never relax away.
        for i in 0..size {
            for wall in [i, i * size, i * size + size - 1, (size - 1) * size + i] {
                potential[wall] = 0.0;
            }
        }
        Ok(Self {
            size,
            source,
            potential,
            sub_steps: file.metadata("sub-steps")?,
        })
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut stopped = Solver::new(options.size.into());
    let mut uninterrupted = stopped.clone();
    let iterations = uninterrupted.solve();
    let done = iterations * usize::from(options.at) / 100;
    while stopped.sub_steps <= 2 * done {
        stopped.sub_step();
    }
    println!(
        "{iterations} iterations uninterrupted; checkpoint halfway through iteration {}\n",
        done + 1
    );

    let path = std::env::temp_dir().join(format!("zfarray-restart-{}.zfc", std::process::id()));
    stopped.start_checkpoint(&path)?;
    println!(
        "{:<16}{:>8}{:>18}{:>18}",
        "bound", "ratio", "extra iterations", "change in answer"
    );
    let shares = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10];
    for bound in shares
        .map(Bound::Relative)
        .into_iter()
        .chain([Bound::Exact])
    {
        stopped.add_checkpoint(&path, bound)?;
        let mut file = Checkpoint::open(&path)?;
        let stored = file
            .variable("potential")
            .expect("just written")
            .stored_bytes;
        let mut restarted = Solver::restore(&mut file)?;
        let extra = restarted.solve() as isize - iterations as isize;
        let change = quality::compare(&uninterrupted.potential, &restarted.potential)?.max_error;
        let ratio = size_of_val(&stopped.potential[..]) as f64 / stored as f64;
        println!(
            "{:<16}{ratio:>8.1}{extra:>18}{change:>18.1e}",
            bound.to_string()
        );
    }
    Ok(std::fs::remove_file(path)?)
}
