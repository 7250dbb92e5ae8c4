//! Files and pipes, by the names that the user gives them.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use same_file::Handle;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn input_name(path: &Path) -> String {
    name_or(path, "standard input")
}

pub fn output_name(path: &Path) -> String {
    name_or(path, "standard output")
}

fn name_or(path: &Path, standard: &str) -> String {
    match is_standard(path) {
        true => standard.to_owned(),
        false => path.display().to_string(),
    }
}

pub fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// A standard stream as a file, without Rust's line buffer.
#[cfg(unix)]
fn as_file(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

#[cfg(windows)]
fn as_file(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

/// An unnamed file, which vanishes however the process ends.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().with_context(temporary_name)
}

pub fn temporary_name() -> String {
    let directory = std::env::temp_dir();
    format!(
        "a temporary file in {} (set by TMPDIR)",
        directory.display()
    )
}

/// An open input. Only a regular file can go back or jump ahead.
pub struct Input {
    file: File,
    /// Bytes that were peeked at in a pipe.
    ahead: Vec<u8>,
    is_seekable: bool,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let file = match is_standard(path) {
            true => as_file(io::stdin())?,
            false => File::open(path)?,
        };
        ensure!(
            !file.is_terminal(),
            "it is a terminal; give a file or a pipe"
        );
        Ok(Self::new(file)?)
    }

    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            is_seekable: file.metadata()?.is_file(),
            file,
            ahead: Vec::new(),
        })
    }

    pub fn is_seekable(&self) -> bool {
        self.is_seekable
    }

    /// The next bytes, which are still to be read. There are fewer only at the end.
    pub fn peek(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(count as u64).read_to_end(&mut bytes)?;
        if self.is_seekable {
            self.file.seek_relative(-(bytes.len() as i64))?;
        } else {
            self.ahead.splice(..0, bytes.iter().copied());
        }
        Ok(bytes)
    }

    /// The bytes that are left, if that can be known.
    pub fn remaining(&mut self) -> io::Result<Option<u64>> {
        if !self.is_seekable {
            return Ok(None);
        }
        let length = self.file.metadata()?.len();
        Ok(Some(length.saturating_sub(self.file.stream_position()?)))
    }

    /// Moves the rest of a pipe, up to `limit` bytes, to a temporary file.
    pub fn make_seekable(&mut self, limit: u64) -> Result<()> {
        if !self.is_seekable {
            let mut copy = temporary_file()?;
            let copied = io::copy(&mut self.take(limit), &mut copy);
            copied.with_context(|| format!("cannot copy it to {}", temporary_name()))?;
            copy.rewind()?;
            *self = Self::new(copy)?;
        }
        Ok(())
    }
}

impl Read for Input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() {
            return self.file.read(bytes);
        }
        let count = (&self.ahead[..]).read(bytes)?;
        self.ahead.drain(..count);
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

/// Fails if writing `output` would change `input`, under whatever names.
pub fn check_distinct(input: &Path, output: &Path) -> Result<()> {
    // Opening a named pipe would block, and a device such as /dev/null may well be both.
    let handle = |path: &Path, standard: fn() -> io::Result<Handle>| match is_standard(path) {
        true => (standard().ok()).filter(|own| own.as_file().metadata().is_ok_and(|m| m.is_file())),
        false => path.is_file().then(|| Handle::from_path(path).ok())?,
    };
    let (from, to) = (handle(input, Handle::stdin), handle(output, Handle::stdout));
    ensure!(
        from.is_none() || from != to,
        "{}: it is the input, which is never overwritten",
        output_name(output)
    );
    Ok(())
}

/// An open output whose errors carry its name.
pub struct Output<'a> {
    file: &'a mut File,
    name: String,
    is_seekable: bool,
}

impl<'a> Output<'a> {
    pub fn new(file: &'a mut File, name: String, is_seekable: bool) -> Self {
        Self {
            file,
            name,
            is_seekable,
        }
    }

    pub fn is_seekable(&self) -> bool {
        self.is_seekable
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[io::IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        (self.file.write_vectored(parts)).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Output<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position).map_err(|error| self.named(error))
    }
}

/// Counts the bytes that pass through it.
pub struct Counter<W> {
    sink: W,
    pub bytes: u64,
}

impl<W> Counter<W> {
    pub fn new(sink: W) -> Self {
        Self { sink, bytes: 0 }
    }
}

impl<W: Write> Write for Counter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[io::IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        (self.sink.write_vectored(parts)).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// Lets `write` fill the output. A file appears, or is replaced, only if it succeeds.
pub fn write_output<T>(path: &Path, write: impl FnOnce(&mut Output) -> Result<T>) -> Result<T> {
    let name = output_name(path);
    if is_standard(path) {
        let mut file = as_file(io::stdout()).context(name.clone())?;
        ensure!(
            !file.is_terminal(),
            "{name} is a terminal; redirect it, or name a file"
        );
        // It may be open for appending, which would defeat a seek.
        return write(&mut Output::new(&mut file, name, false));
    }
    zfarray::file::write_atomically(path, |file| {
        let is_seekable = file.metadata().context(name.clone())?.is_file();
        write(&mut Output::new(file, name, is_seekable))
    })
}

/// Prints a line of results: to standard output, unless the data goes there.
pub fn report(output: Option<&Path>, line: impl std::fmt::Display) -> Result<()> {
    let is_stdout = |path: &Path| is_standard(path) || path == Path::new("/dev/stdout");
    match output.is_some_and(is_stdout) {
        true => writeln!(io::stderr(), "{line}")?,
        false => writeln!(io::stdout(), "{line}")?,
    }
    Ok(())
}
