//! How an example ends, and what its process cost.

use std::error::Error;
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn exit_code(outcome: Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", env!("CARGO_CRATE_NAME"));
            ExitCode::FAILURE
        }
    }
}

/// The most MiB that have been resident, where the system tells.
#[allow(dead_code, reason = "not every example reports it")]
pub fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(peak.parse::<f64>().ok()? / 1024.0)
}
