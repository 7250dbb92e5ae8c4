//! A Sedov blast wave by Lagrangian hydrodynamics, on two dozen 1-D arrays with plain indexing.
//!
//! ```sh
//! cargo run --release --example sedov
//! cargo run --release --example sedov -- --size 1000 --start 0.8 --storage vec,recommended
//! ```

mod hydro;
mod mesh;
#[path = "../common/process.rs"]
mod process;
mod state;
#[path = "../common/study.rs"]
mod study;
mod taylor;
#[cfg(test)]
mod tests;

use std::f64::consts::FRAC_PI_4;
use std::process::ExitCode;

use clap::Parser;
use zfarray::{Array1, Mode, Storage};

use mesh::{Mesh, Vector, length, minus};
use process::Result;
use state::State;
use study::{Check, Choice, Selection, Simulation, Study};
use taylor::Blast;

/// The zones that the shock should cross in a cycle. That is just short of the stable step, so all
/// sound runs reach the same times, and can be compared.
const ADVANCE: f64 = 0.05;

/// Runs a blast wave on several kinds of storage, and compares the densities.
#[derive(Parser)]
struct Options {
    /// Zones along each side
    #[arg(long, default_value_t = 48, value_parser = clap::value_parser!(u16).range(16..=16384))]
    size: u16,
    /// Time steps [default: until the shock nears three quarters of a side, and at least 60]
    #[arg(long)]
    cycles: Option<usize>,
    /// Start from the exact solution with its shock at this share of a side, not from one hot zone
    #[arg(long, default_value_t = 0.0)]
    start: f64,
    /// Do not flush after each loop. Arrays within their cache budget then stay exact
    #[arg(long)]
    no_flush: bool,
    #[command(flatten)]
    selection: Selection,
}

struct Sedov<'a, S, V> {
    mesh: &'a Mesh,
    state: State<S, V>,
    blast: Blast,
    flushes: bool,
    time: f64,
    stable_step: f64,
    initial_energy: f64,
    bytes: usize,
    peak_bytes: usize,
}

impl<'a, S: Storage<f64>, V: Storage<Vector>> Sedov<'a, S, V> {
    fn new(mesh: &'a Mesh, options: &Options, uniform: Option<Mode>) -> Result<Self> {
        let size = f64::from(options.size);
        let (blast, radius) = (Blast { scale: 0.8 * size }, options.start * size);
        let state = State::new(mesh, blast, radius, uniform)?;
        Ok(Self {
            mesh,
            initial_energy: state.total_energy(),
            state,
            blast,
            flushes: !options.no_flush,
            time: blast.time(radius),
            stable_step: f64::MAX,
            bytes: 0,
            peak_bytes: 0,
        })
    }

    /// The radius of a quarter circle that holds as much mass as has been heated.
    fn shock_radius(&self) -> f64 {
        let (zones, shocked) = (&self.state.zones, self.blast.shock_heat(self.law()));
        let zones = zones.mass.values().zip(zones.heat.values());
        let swept = zones.map(|(mass, heat)| mass * (heat / shocked).clamp(0.0, 1.0));
        (swept.sum::<f64>() / FRAC_PI_4).sqrt()
    }

    fn law(&self) -> f64 {
        self.blast.radius(self.time)
    }

    /// The farthest that a point has moved without the shock having come near.
    fn stray_distance(&self) -> f64 {
        let moved = |(p, position)| {
            let rest = self.mesh.rest_position(p);
            (length(rest) > self.law() + 8.0).then(|| length(minus(position, rest)))
        };
        let positions = self.state.points.position.values().enumerate();
        positions.filter_map(moved).fold(0.0, f64::max)
    }
}

impl<S: Storage<f64>, V: Storage<Vector>> Simulation for Sedov<'_, S, V> {
    fn cycle(&mut self) -> Result<()> {
        let shock_speed = self.blast.scale / self.law().max(1.0);
        let (step, mut peak) = (self.stable_step.min(ADVANCE / shock_speed), 0);
        let mut end_loop = |state: &mut State<S, V>| {
            peak = state.bytes().max(peak);
            if self.flushes {
                state.flush();
            }
        };
        for pass in State::CYCLE {
            pass(&mut self.state, self.mesh, step);
            end_loop(&mut self.state);
        }
        let stable = self.state.stable_step(self.mesh);
        end_loop(&mut self.state);
        (self.bytes, self.peak_bytes) = (self.state.bytes(), peak);
        self.time += step;
        self.stable_step = stable.ok_or("the mesh tangles")?;
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn peak_bytes(&self) -> usize {
        self.peak_bytes
    }

    fn field(&self) -> Vec<f64> {
        self.state.zones.density.values().collect()
    }

    /// The radius and the positions are in zones.
    fn checks(&self) -> Vec<Check> {
        let energy = self.state.total_energy() / self.initial_energy - 1.0;
        vec![
            Check::new("radius", self.shock_radius() - self.law(), 0.5),
            Check::new("energy", energy, 1e-4),
            Check::new("positions", self.stray_distance(), 1e-2),
        ]
    }
}

type Plain<'a> = Sedov<'a, Vec<f64>, Vec<Vector>>;
type Compressed<'a> = Sedov<'a, Array1<f64>, Array1<Vector>>;

fn run(options: &Options) -> Result<()> {
    let (size, start) = (f64::from(options.size), options.start);
    if !(start == 0.0 || start * size >= 4.0) {
        return Err(format!("start {start} is neither 0 nor at least four zones out").into());
    }
    let crossing = ((0.75 - start) * size / ADVANCE).round().max(60.0);
    let cycles = options.cycles.unwrap_or(crossing as usize);
    if start * size + cycles as f64 * ADVANCE > size - 3.0 {
        return Err(format!("the shock would reach the wall within {cycles} cycles").into());
    }
    let (mesh, mut study) = (Mesh::square(options.size.into()), Study::new(cycles)?);
    for choice in options.selection.choices(&[1e-2, 1e-4, 1e-6]) {
        if choice == Choice::Vec {
            let mut plain = Plain::new(&mesh, options, None)?;
            let first = plain.law();
            study.run(choice, &mut plain)?;
            study.note(format!(
                "The shock ran from {first:.1} to {:.1} zones.",
                plain.law()
            ));
        } else {
            study.run(
                choice,
                &mut Compressed::new(&mesh, options, choice.uniform())?,
            )?;
        }
    }
    study.finish(&options.selection.out)
}

fn main() -> ExitCode {
    process::exit_code(run(&Options::parse()))
}
