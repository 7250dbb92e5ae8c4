//! Starting and ending MPI, so that a rank that fails never leaves the others waiting.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use zfarray::Error;

use crate::Comm;

/// How long a rank that has failed waits for the others to stop too.
const GRACE: Duration = Duration::from_secs(2);

/// Starts MPI, runs `main` with all ranks, and ends MPI. Call it once, from the main thread.
///
/// If `main` fails on any rank, the error is printed once and the job fails. Other ranks get the
/// error from their next collective call. If they have not all stopped two seconds later, or if a
/// rank panics, the job is aborted.
///
/// ```
/// fn main() -> std::process::ExitCode {
///     zfarray_mpi::run(|comm| {
///         let ranks = comm.reduce(1, |a, b| a + b)?;
///         assert_eq!(ranks, comm.size());
///         Ok::<(), zfarray::Error>(())
///     })
/// }
/// ```
pub fn run<E: Display>(main: impl FnOnce(&Comm) -> Result<(), E>) -> ExitCode {
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) else {
        eprintln!("error: MPI has been started already; use Comm::new");
        return ExitCode::FAILURE;
    };
    let comm = Comm::new(&universe.world());
    let outcome = catch_unwind(AssertUnwindSafe(|| main(&comm)));
    let outcome = outcome.unwrap_or_else(|_| abort(&comm, "the program panicked"));
    let failure = outcome.err().map(|error| Error::invalid(error.to_string()));
    finish(&comm, failure)
}

fn finish(comm: &Comm, failure: Option<Error>) -> ExitCode {
    let start = Instant::now();
    // Each vote that meets another call makes that call fail.
    let verdict = loop {
        let mut vote = comm.vote("the end of the program", failure.as_ref());
        let verdict = comm.wait_for(|| match &failure {
            Some(error) if start.elapsed() > GRACE => abort(comm, error),
            _ => vote.test(),
        });
        if verdict.conflict.is_none() {
            break verdict;
        }
    };
    let first_to_fail = verdict.failure.map(|(rank, _)| rank);
    if let Some(error) = failure.filter(|_| first_to_fail == Some(comm.rank())) {
        report(comm, error);
    }
    let start = Instant::now();
    comm.wait_for(|| match comm.has_unsent_frames() {
        true if start.elapsed() > GRACE => abort(comm, "an array was sent but never received"),
        unsent => (!unsent).then_some(()),
    });
    // Receives that were dropped go on draining until every rank has got here.
    match (first_to_fail, comm.barrier()) {
        (None, Ok(())) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn report(comm: &Comm, error: impl Display) {
    // One write, so that the lines of several ranks do not mix.
    let line = match comm.rank() {
        0 => format!("error: {error}\n"),
        rank => format!("error on rank {rank}: {error}\n"),
    };
    eprint!("{line}");
}

fn abort(comm: &Comm, error: impl Display) -> ! {
    report(comm, error);
    // The launcher drops output that it has not forwarded when the abort reaches it.
    std::thread::sleep(Duration::from_millis(100));
    SimpleCommunicator::world().abort(1)
}
