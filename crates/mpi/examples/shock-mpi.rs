//! The shock example, with its chamber spread over MPI ranks. The shock crosses the chamber in
//! three times as many steps as there are cells along a side.
//!
//! ```sh
//! cargo build --release --package zfarray-mpi --examples
//! mpiexec -n 4 target/release/examples/shock-mpi --steps 768 --tolerance 1e-9 --check
//! ```

#[path = "common/driver.rs"]
mod driver;
#[path = "../../../examples/shock/euler.rs"]
mod euler;

use std::process::ExitCode;

use clap::Parser;
use zfarray::{Halo, Stencil};

use euler::Cell;

/// Runs a shock through an L-shaped chamber, on a distributed compressed array.
#[derive(Parser)]
struct Shock {
    #[command(flatten)]
    options: driver::Options,
}

impl driver::Physics<2> for Shock {
    type Cell = Cell;

    const QUANTITY: &str = "mass";

    fn initial(index: [usize; 2], size: usize) -> Cell {
        euler::initial(index, size)
    }

    fn stencil(_: [usize; 2]) -> Stencil<2> {
        euler::stencil()
    }

    #[inline(always)]
    fn advance_row(now: Halo<Cell, 2>, next: &mut [Cell]) {
        euler::advance_row(|offset| now.at(offset), next);
    }
}

fn main() -> ExitCode {
    let options = Shock::parse().options;
    zfarray_mpi::run(|comm| driver::simulate::<Shock, 2>(comm, &options))
}
