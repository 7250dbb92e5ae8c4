//! However one rank ends, the job does too, and says why.

use zfarray::{Array1, Mode, Result};
use zfarray_mpi::Comm;

use crate::launch;

fn assert_ends_with(cause: &str, body: fn(&Comm) -> Result<()>) {
    launch(&[3], body, |output, printed| {
        assert!(!output.status.success(), "{printed}");
        assert_eq!(printed.matches(cause).count(), 1, "{printed}");
    });
}

#[test]
fn an_error_reaches_the_next_collective_call() {
    assert_ends_with("rank 2: rate 0 is out of range", |comm| {
        Array1::<f64>::zeros([8], Mode::Rate([16.0, 16.0, 0.0][comm.rank()]))?;
        comm.barrier()
    });
}

#[test]
fn an_error_stops_a_rank_that_waits_for_a_message() {
    assert_ends_with("rank 2: there is no rank 7", |comm| {
        comm.receive::<f64, 1>([2, 2, 7][comm.rank()], 0).map(drop)
    });
}

#[test]
fn a_panic_stops_the_job() {
    assert_ends_with("rank 1: the program panicked", |comm| {
        assert_ne!(comm.rank(), 1);
        comm.barrier()
    });
}

#[test]
fn a_message_that_nobody_receives_is_reported() {
    assert_ends_with("sent but never received", |comm| {
        if comm.rank() == 0 {
            comm.start_send(1, 0, &Array1::<f64>::zeros([1 << 18], Mode::Rate(64.0))?)?;
        }
        Ok(())
    });
}
