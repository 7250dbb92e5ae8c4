//! Replacing a file in one step.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::error::Error;

/// Lets `write` fill a new file, which takes the place of `path` once it is whole and on disk.
///
/// If `write` fails, the disk fills up or the process is killed, `path` stays as it was. A symbolic
/// link is followed, and an old file's permissions are kept. A device or a pipe cannot be
/// replaced, so it is written directly.
///
/// # Errors
/// Those of `write`, unchanged, or one that names `path` if it cannot be created or replaced.
pub fn write_atomically<T, E: From<Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut File) -> Result<T, E>,
) -> Result<T, E> {
    let path = path.as_ref();
    let named = |error: io::Error| Error::from(error).in_file(path);
    if let Ok(old) = fs::metadata(path) {
        // A rename ignores the old file's permissions, so ask for them here.
        let mut file = File::options().write(true).open(path).map_err(named)?;
        if !old.is_file() {
            return write(&mut file);
        }
    }
    let mut file = AtomicWriteFile::open(link_target(path)).map_err(named)?;
    let result = write(file.as_file_mut())?;
    file.commit().map_err(named)?;
    Ok(result)
}

/// Where a chain of symbolic links ends, whether or not a file is there yet.
fn link_target(path: &Path) -> PathBuf {
    /// Linux's own limit, which ends a loop.
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path.pop();
        path.push(target);
    }
    path
}
