//! Each test starts its own executable under `mpiexec`, on this machine alone.

mod distributed;
mod endings;
mod messages;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Output};
use std::sync::{Mutex, PoisonError};

use zfarray::{Array, Element, Mode, Result};
use zfarray_mpi::Comm;

/// Set in the ranks, to a directory that lasts for all launches of one test.
const SCRATCH: &str = "ZFARRAY_MPI_SCRATCH";

const MODES: [Mode; 4] = [
    Mode::Rate(11.3),
    Mode::Precision(17),
    Mode::Accuracy(1e-4),
    Mode::Lossless,
];

fn scratch() -> PathBuf {
    std::env::var_os(SCRATCH).unwrap().into()
}

/// Runs `body` as an MPI program on each number of ranks in turn, and lets `judge` see how each job
/// ended. A job that hangs is stopped, and fails.
fn launch(counts: &[usize], body: fn(&Comm) -> Result<()>, judge: impl Fn(&Output, &str)) {
    static ONE_JOB: Mutex<()> = Mutex::new(());
    if std::env::var_os(SCRATCH).is_some() {
        let succeeded = zfarray_mpi::run(body) == ExitCode::SUCCESS;
        std::process::exit(i32::from(!succeeded));
    }
    let _alone = ONE_JOB.lock().unwrap_or_else(PoisonError::into_inner);
    let (scratch, test) = (tempfile::tempdir().unwrap(), std::thread::current());
    for count in counts {
        let output = Command::new("timeout")
            .args("200 mpiexec -launcher fork -hosts 127.0.0.1 -n".split(' '))
            .arg(count.to_string())
            .arg(std::env::current_exe().unwrap())
            .args([
                test.name().unwrap(),
                "--exact",
                "--include-ignored",
                "--nocapture",
            ])
            .env("UCX_TLS", "self,sm")
            .env(SCRATCH, scratch.path())
            .output()
            .expect("mpiexec is installed");
        let printed = [&output.stdout[..], &output.stderr].concat();
        let printed = format!("{count} ranks: {}", String::from_utf8_lossy(&printed));
        assert_ne!(output.status.code(), Some(124), "a hang on {printed}");
        assert!(printed.contains("running 1 test"), "{printed}");
        judge(&output, &printed);
    }
}

fn on_ranks(counts: &[usize], body: fn(&Comm) -> Result<()>) {
    launch(counts, body, |output, printed| {
        assert!(output.status.success(), "{printed}");
    });
}

/// A rough value that depends on every bit of the index.
fn noise<const D: usize>(index: [usize; D]) -> f64 {
    let hash = index.iter().fold(7, |hash, at| (hash * 131 + at) % 100_003);
    (hash as f64).sin()
}

/// The same, with NaN, a fill value and outliers in places.
fn awkward<const D: usize>(index: [usize; D]) -> f64 {
    match (index[0] % 16, noise(index)) {
        (5, 0.9..) => f64::NAN,
        (6, 0.8..) => -9999.0,
        (9, 0.9..) => 1e35,
        (_, value) => value,
    }
}

fn varied<const D: usize>(origin: [usize; D], _: &[f64]) -> Mode {
    MODES[(origin[0] / 8 + origin[D - 1] / 12) % MODES.len()]
}

/// Equal in every bit, and in the size of every block.
#[track_caller]
fn assert_same<T: Element, const D: usize>(a: &Array<T, D>, b: &Array<T, D>) {
    let bits = |array: &Array<T, D>| bytemuck::cast_slice::<T, u8>(&array.to_vec()).to_vec();
    assert_eq!((a.shape(), a.mode()), (b.shape(), b.mode()));
    assert!(bits(a) == bits(b), "the values differ at {}", a.mode());
    assert!(a.rate_map().unwrap() == b.rate_map().unwrap());
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect("the call fails").to_string();
    assert!(message.contains(cause), "{message}");
}
