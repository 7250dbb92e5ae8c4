//! The `zfarray` command, as a library so that its readers can be fuzzed. This is not a stable
//! interface.

#[macro_use]
mod value;

mod commands;
mod field;
mod gpu;
mod packed;
mod plain;
mod progress;
mod region;
mod shape;
mod statistics;
mod streams;

use std::io;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Compresses, inspects and restores floating-point fields.
///
/// Shapes and regions are row-major, as in NumPy: the last axis varies fastest. The name `-` stands
/// for standard input or output.
#[derive(Parser)]
#[command(name = "zfarray", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Compress(commands::compress::Compress),
    Decompress(commands::decompress::Decompress),
    Info(commands::info::Info),
    Verify(commands::verify::Verify),
    Compare(commands::compare::Compare),
    Sweep(commands::sweep::Sweep),
    Map(commands::map::Map),
    Zfp(commands::zfp::Zfp),
}

impl Cli {
    /// Does what the arguments ask.
    ///
    /// # Errors
    /// With a message for the user that names the file and the cause.
    pub fn run(self) -> Result<()> {
        let threads = match &self.command {
            Command::Zfp(command) => command.threads(),
            _ => None,
        };
        let threads = self.threads.or(threads).unwrap_or(0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
        pool.build()?.install(|| self.run_on_current_pool())
    }

    /// The same on the current rayon pool, whatever the arguments say of threads.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_on_current_pool(self) -> Result<()> {
        match self.command {
            Command::Compress(command) => command.run(),
            Command::Decompress(command) => command.run(),
            Command::Info(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::Compare(command) => command.run(),
            Command::Sweep(command) => command.run(),
            Command::Map(command) => command.run(),
            Command::Zfp(command) => command.run(),
        }
    }
}

/// Whether the cause of `error` is that nobody reads the output any more.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let broken = io::ErrorKind::BrokenPipe;
    let plain = error.downcast_ref().map(io::Error::kind);
    let own = error.downcast_ref().map(zfarray::Error::kind);
    plain == Some(broken) || own == Some(zfarray::ErrorKind::Io(broken))
}
