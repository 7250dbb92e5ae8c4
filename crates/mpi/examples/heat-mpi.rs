//! The heat example, with its grid spread over MPI ranks.
//!
//! ```sh
//! cargo build --release --package zfarray-mpi --examples
//! mpiexec -n 4 target/release/examples/heat-mpi --check
//! ```

#[path = "../../../examples/heat/diffusion.rs"]
mod diffusion;
#[path = "common/driver.rs"]
mod driver;

use std::process::ExitCode;

use clap::Parser;
use zfarray::{Halo, Stencil};

/// Runs 3-D diffusion on a distributed compressed array.
#[derive(Parser)]
struct Heat {
    #[command(flatten)]
    options: driver::Options,
}

impl driver::Physics<3> for Heat {
    type Cell = f64;

    const QUANTITY: &str = "heat";

    fn initial(index: [usize; 3], size: usize) -> f64 {
        diffusion::warm_spots(index, size)
    }

    fn stencil(shape: [usize; 3]) -> Stencil<3> {
        diffusion::stencil(shape)
    }

    #[inline(always)]
    fn advance_row(now: Halo<f64, 3>, next: &mut [f64]) {
        diffusion::advance_row(now, next);
    }
}

fn main() -> ExitCode {
    let options = Heat::parse().options;
    zfarray_mpi::run(|comm| driver::simulate::<Heat, 3>(comm, &options))
}
