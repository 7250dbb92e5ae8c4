//! The `zfarray` command.

use std::process::ExitCode;

use clap::Parser;
use zfarray_cli::Cli;

fn main() -> ExitCode {
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough. The status is that of a death by SIGPIPE.
        Err(error) if zfarray_cli::is_broken_pipe(&error) => ExitCode::from(141),
        Err(error) => {
            eprintln!("zfarray: {error:#}");
            ExitCode::FAILURE
        }
    }
}
