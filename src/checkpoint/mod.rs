//! One file of named variables, each with its own bound, and small metadata.
//!
//! ```
//! use zfarray::archive::Bound;
//! use zfarray::checkpoint::{self, Checkpoint};
//! use zfarray::{Array2, Mode};
//!
//! # let path = std::env::temp_dir().join(format!("zfarray-doc-{}.zfc", std::process::id()));
//! let density = vec![1.25f64; 64 * 64];
//! let pressure = Array2::<f32>::from_fn([64, 64], Mode::Accuracy(1e-3), |[y, x]| (y * x) as f32)?;
//! checkpoint::save(&path, |step| {
//!     step.slice("density", &density, &[64, 64], Bound::Relative(1e-5))?;
//!     step.array("pressure", &pressure)?;
//!     step.metadata("iteration", 120)
//! })?;
//! checkpoint::append(&path, |step| step.slice("flux", &[0.5f64; 64], &[64], Bound::Exact))?;
//!
//! let mut restart = Checkpoint::open(&path)?;
//! assert_eq!(restart.metadata::<u32>("iteration")?, 120);
//! assert!(restart.read_array::<f32, 2>("pressure")? == pressure);
//! assert_eq!(restart.read::<f64>("flux")?.0, [0.5; 64]);
//! # std::fs::remove_file(path)?;
//! # Ok::<(), zfarray::Error>(())
//! ```

mod directory;
mod reader;
mod step;

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

pub use directory::{Form, Variable};
pub use reader::Checkpoint;
pub use step::Step;

use crate::error::{Error, Result};
use crate::file::container::{ChunkWriter, Format};
use crate::file::write_atomically;

const FORMAT: Format = Format {
    name: "checkpoint",
    letter: b'C',
    version: 1,
};

/// The bytes that every checkpoint starts with.
pub const SIGNATURE: [u8; 8] = FORMAT.signature();

/// Writes a checkpoint whose first sub-step is what `write` adds.
///
/// It takes the place of `path` once it is whole and on disk. If `write` fails, the disk fills up
/// or the process is killed, an old file stays as it was.
///
/// # Errors
/// Those of `write`, or if the file cannot be written.
pub fn save(path: impl AsRef<Path>, write: impl FnOnce(&mut Step<'_>) -> Result<()>) -> Result<()> {
    let path = path.as_ref();
    write_atomically(path, |file| {
        let start = || {
            let mut chunks = ChunkWriter::new(&*file, &FORMAT)?;
            directory::write_pointer(&mut chunks, 0)?;
            let last = Step::record(chunks, 0, write)?;
            directory::point_at(file, last)
        };
        start().map_err(|error| error.in_file(path))
    })
}

/// Adds a sub-step to the checkpoint at `path`, or [`save`]s one if there is no such file.
///
/// Its variables and metadata join the earlier ones, and hide those of the same name. If `write`
/// fails, the disk fills up or the process is killed, only this sub-step is lost.
///
/// # Errors
/// Those of `write`, or if the file cannot be written, or is not a checkpoint or is damaged.
pub fn append(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut Step<'_>) -> Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    match File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => save(path, write),
        opened => (opened.map_err(Error::from))
            .and_then(|file| append_to(&file, write))
            .map_err(|error| error.in_file(path)),
    }
}

fn append_to(mut file: &File, write: impl FnOnce(&mut Step<'_>) -> Result<()>) -> Result<()> {
    // Appenders take turns. Some cluster file systems have no locks, and leave that to the caller.
    let _ = file.lock();
    let (previous, end) = directory::find_end(file)?;
    // Whatever follows the last sub-step is the remains of one that was never finished.
    file.set_len(end)?;
    file.seek(SeekFrom::Start(end))?;
    let last = Step::record(ChunkWriter::resume(file, end), previous, write).inspect_err(|_| {
        // This only gives the space back: nothing points there.
        let _ = file.set_len(end);
    })?;
    file.sync_data()?;
    directory::point_at(file, last)?;
    Ok(file.sync_data()?)
}
