//! Monte Carlo transport in a decomposed cube, on hundreds of small arrays with scattered tallies.
//!
//! ```sh
//! cargo run --release --example transport
//! cargo run --release --example transport -- --domains 8 --storage vec,recommended
//! ```

mod cube;
mod domain;
#[path = "../common/process.rs"]
mod process;
#[path = "../common/study.rs"]
mod study;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use zfarray::Array3;

use cube::Cube;
use process::Result;
use study::{Choice, Selection, Study};

/// Shines light into a cube on several kinds of storage, and compares the fluxes.
#[derive(Parser)]
struct Options {
    /// Domains of 16³ cells along each edge. Each has five arrays
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u8).range(1..=64))]
    domains: u8,
    /// Photons in each cycle
    #[arg(long, default_value_t = 25_000, value_parser = value_parser!(u32).range(1..))]
    photons: u32,
    /// Batches of photons
    #[arg(long, default_value_t = 8)]
    cycles: usize,
    /// Flush only after each cycle, and not whenever work moves on to another domain
    #[arg(long)]
    no_flush: bool,
    #[command(flatten)]
    selection: Selection,
}

fn run(options: &Options) -> Result<()> {
    let (across, photons) = (options.domains.into(), options.photons as usize);
    let (flushes, mut study) = (!options.no_flush, Study::new(options.cycles)?);
    for choice in options.selection.choices(&[1e-1, 1e-3, 1e-5]) {
        let mode = choice.uniform();
        match choice {
            Choice::Vec => study.run(
                choice,
                &mut Cube::<Vec<f64>>::new(across, photons, flushes, mode)?,
            )?,
            _ => study.run(
                choice,
                &mut Cube::<Array3<f64>>::new(across, photons, flushes, mode)?,
            )?,
        };
    }
    study.finish(&options.selection.out)
}

fn main() -> ExitCode {
    process::exit_code(run(&Options::parse()))
}
