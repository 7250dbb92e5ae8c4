//! Time stepping under MPI, for any physics that is one stencil.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use zfarray::{Array, Element, Halo, Mode, Stencil, Zip};
use zfarray_mpi::{Comm, DistributedArray};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub trait Physics<const D: usize> {
    type Cell: Element<Scalar = f64>;

    /// What the first component of a cell is.
    const QUANTITY: &str;

    fn initial(index: [usize; D], size: usize) -> Self::Cell;

    fn stencil(shape: [usize; D]) -> Stencil<D>;

    fn advance_row(now: Halo<Self::Cell, D>, next: &mut [Self::Cell]);
}

#[derive(clap::Args)]
pub struct Options {
    /// Cells along each axis
    #[arg(long, default_value_t = 256)]
    size: usize,
    /// Time steps
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Bits per value
    #[arg(long, default_value_t = 16.0)]
    rate: f64,
    /// Keep each value within this error, in place of a fixed rate
    #[arg(long, conflicts_with = "rate")]
    tolerance: Option<f64>,
    /// Go on from a state that any number of ranks saved
    #[arg(long, value_name = "FILE.zfa", conflicts_with_all = ["size", "rate", "tolerance"])]
    restart: Option<PathBuf>,
    /// Save the last state
    #[arg(long, value_name = "FILE.zfa")]
    save: Option<PathBuf>,
    /// Repeat the run in one plain array on rank 0, and fail unless every bit is the same
    #[arg(long)]
    check: bool,
}

impl Options {
    fn mode(&self) -> Mode {
        self.tolerance.map_or(Mode::Rate(self.rate), Mode::Accuracy)
    }
}

/// The time loop, which is the same for distributed and plain arrays.
macro_rules! advance {
    ($physics:ident, $now:ident, $steps:expr) => {
        let (stencil, mut next) = ($physics::stencil($now.shape()), $now.clone());
        for _ in 0..$steps {
            stencil.apply(
                &$now,
                next.overwrite(),
                #[inline(always)]
                |_, now, next| $physics::advance_row(now, next),
            )?;
            std::mem::swap(&mut $now, &mut next);
        }
    };
}

pub fn simulate<P: Physics<D>, const D: usize>(comm: &Comm, options: &Options) -> Result<()> {
    let (size, steps) = (options.size, options.steps);
    let mut state = match &options.restart {
        Some(path) => DistributedArray::load(comm, path)?,
        None => DistributedArray::from_fn(comm, [size; D], options.mode(), |index| {
            P::initial(index, size)
        })?,
    };
    let (before, start) = (total(&state)?, Instant::now());
    advance!(P, state, steps);
    let (seconds, after) = (start.elapsed().as_secs_f64(), total(&state)?);

    let halo = comm.reduce(comm.bytes_sent(), |a, b| a + b)? / u64::from(steps);
    let held = comm.reduce(state.local().memory().total(), usize::max)?;
    if comm.rank() == 0 {
        let (shape, grid, mode) = (state.shape(), state.layout().grid(), state.local().mode());
        println!("{shape:?} at {mode}, on a grid of {grid:?} ranks");
        println!("{steps} steps in {seconds:.3} s, each with {halo} halo bytes in all");
        println!("{held} bytes in the largest part");
        println!("total {}: from {before:.9e} to {after:.9e}", P::QUANTITY);
    }
    if options.check
        && let Some(gathered) = state.gather(0)?
    {
        let [found, expected] = [gathered, in_one_array::<P, D>(options)?].map(|a| a.to_vec());
        if bytemuck::cast_slice::<_, u8>(&found) != bytemuck::cast_slice::<_, u8>(&expected) {
            return Err("the field differs from that of one process".into());
        }
        println!("the field equals that of one process, bit for bit");
    }
    if let Some(path) = &options.save {
        state.save(path)?;
    }
    Ok(())
}

fn in_one_array<P: Physics<D>, const D: usize>(options: &Options) -> Result<Array<P::Cell, D>> {
    let size = options.size;
    let mut state = match &options.restart {
        Some(path) => Array::load(path)?,
        None => Array::from_fn([size; D], options.mode(), |index| P::initial(index, size))?,
    };
    advance!(P, state, options.steps);
    Ok(state)
}

/// The sum of the first components.
fn total<T: Element<Scalar = f64>, const D: usize>(state: &DistributedArray<T, D>) -> Result<f64> {
    let first = |cell: &T| bytemuck::cast_slice::<T, f64>(std::slice::from_ref(cell))[0];
    let add_row = |sum, _, row: &[T]| sum + row.iter().map(first).sum::<f64>();
    let own = Zip::new(state).fold_rows(|| 0.0, add_row, |a, b| a + b)?;
    Ok(state.comm().reduce(own, |a, b| a + b)?)
}
