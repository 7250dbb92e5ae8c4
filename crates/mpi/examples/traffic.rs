//! The bytes and time of messages and halo exchanges between two ranks, beside plain `f64`.
//!
//! ```sh
//! cargo build --release --package zfarray-mpi --examples
//! mpiexec -n 2 target/release/examples/traffic
//! ```

#[path = "../../../examples/heat/diffusion.rs"]
#[expect(dead_code, reason = "only the field is needed")]
mod diffusion;

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use zfarray::{Array3, Mode};
use zfarray_mpi::mpi::topology::SimpleCommunicator;
use zfarray_mpi::mpi::traits::{Communicator, Root};
use zfarray_mpi::{Comm, DistributedArray, Layout};

const MODES: [Mode; 4] = [
    Mode::Rate(8.0),
    Mode::Rate(16.0),
    Mode::Rate(32.0),
    Mode::Accuracy(1e-6),
];

/// The bytes that rank 0 sends in one call, and the shortest time of several, in microseconds.
fn measure(
    comm: &Comm,
    mut call: impl FnMut() -> zfarray::Result<()>,
) -> zfarray::Result<[f64; 2]> {
    const REPEATS: u64 = 7;
    let (before, mut best) = (comm.bytes_sent(), f64::MAX);
    for _ in 0..REPEATS {
        comm.barrier()?;
        let start = Instant::now();
        call()?;
        best = best.min(comm.reduce(1e6 * start.elapsed().as_secs_f64(), f64::max)?);
    }
    Ok([((comm.bytes_sent() - before) / REPEATS) as f64, best])
}

fn report(comm: &Comm, shape: [usize; 3]) -> zfarray::Result<()> {
    let field = |index| diffusion::warm_spots(index, shape[2]);
    let print = |name: String, [bytes, time]: [f64; 2], blocks: usize| {
        if comm.rank() == 0 {
            let ratio = bytes / blocks as f64;
            println!(
                "{:<18}{name:<36}{bytes:>11}{ratio:>11.4}{time:>11.0}",
                format!("{shape:?}")
            );
        }
    };
    let mut plain = vec![1.0; shape.iter().product()];
    let [_, time] = measure(comm, || {
        (SimpleCommunicator::world().process_at_rank(0)).broadcast_into(&mut plain[..]);
        Ok(())
    })?;
    let bytes = size_of_val::<[f64]>(&plain);
    print("whole, Vec".into(), [bytes as f64, time], bytes);

    for mode in MODES {
        let mut array = Array3::from_fn(shape, mode, field)?;
        let sent = measure(comm, || match comm.rank() {
            0 => comm.send(1, 0, &array),
            _ => comm.receive_into(0, 0, &mut array),
        })?;
        print(format!("whole, {mode}"), sent, array.memory().payload);
        for (axis, grid) in [(0, [2, 1, 1]), (2, [1, 1, 2])] {
            let part = DistributedArray::from_fn(comm, Layout::new(shape, grid), mode, field)?;
            let sent = measure(comm, || part.exchange_halo([1; 3], [false; 3]).map(drop))?;
            let mut face = part.region();
            face[axis].start = (face[axis].end - 1) / 4 * 4;
            let blocks = array.copy_blocks(face)?.memory().payload;
            print(format!("halo across axis {axis}, {mode}"), sent, blocks);
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    zfarray_mpi::run(|comm| -> Result<(), Box<dyn Error>> {
        if comm.size() != 2 {
            return Err(format!("this needs 2 ranks, not {}", comm.size()).into());
        }
        if comm.rank() == 0 {
            let [bytes, ratio, time] = ["bytes", "/ blocks'", "µs"];
            println!(
                "{:<18}{:<36}{bytes:>11}{ratio:>11}{time:>11}",
                "shape", "message"
            );
        }
        for shape in [[256; 3], [5, 63, 130], [8; 3]] {
            report(comm, shape)?;
        }
        Ok(())
    })
}
