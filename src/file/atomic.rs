//! Replacing a file in one step.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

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
    let twin = file.as_file().try_clone().map_err(named)?;
    let (result, synced) = thread::scope(|scope| {
        let (writing, finished) = mpsc::channel();
        let syncer =
            thread::Builder::new().spawn_scoped(scope, move || keep_synced(&twin, &finished));
        let result = write(file.as_file_mut());
        drop(writing);
        // Without that thread, the commit does all the waiting.
        let joined = syncer.map(|syncer| syncer.join().expect("syncing does not panic"));
        (result, joined.unwrap_or(Ok(())))
    });
    let result = result?;
    synced.and_then(|()| file.commit()).map_err(named)?;
    Ok(result)
}

/// Sends a growing file to the disk until the channel closes, so that little is left to wait for
/// at the end. That wait was a third of the time to decompress a file.
fn keep_synced(file: &File, finished: &mpsc::Receiver<()>) -> io::Result<()> {
    const STEP_BYTES: u64 = 8 << 20;
    let (mut synced, mut pause) = (0, Duration::from_millis(1));
    while finished.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout) {
        let length = file.metadata()?.len();
        if length < synced + STEP_BYTES {
            pause = Duration::from_secs(1).min(pause * 5 / 4);
            continue;
        }
        file.sync_data()?;
        (synced, pause) = (length, Duration::from_millis(1));
    }
    Ok(())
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
