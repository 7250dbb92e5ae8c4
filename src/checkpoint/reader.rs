//! Reading a checkpoint.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::FORMAT;
use super::directory::{Directory, Form, Variable, read_pointer};
use crate::archive::{Header, for_each_band, read_all, read_bands};
use crate::array::Array;
use crate::element::{Element, Float};
use crate::error::{Error, Result};
use crate::file::container::{ChunkReader, PREAMBLE_BYTES};
use crate::file::{self, read_array};
use crate::limits::default_size_limit;
use crate::store::WriteBlocks;

/// An open checkpoint. Opening reads only the directories, and each variable is read alone.
pub struct Checkpoint<R = File> {
    chunks: ChunkReader<R>,
    /// For messages.
    path: Option<PathBuf>,
    /// The oldest first.
    directories: Vec<Directory>,
    /// The latest of each name.
    variables: BTreeMap<String, Variable>,
    metadata: BTreeMap<String, String>,
    /// Where the last sub-step ends.
    end: u64,
    limit: Option<usize>,
}

impl Checkpoint {
    /// Opens a file. A sub-step that was never finished is left out.
    ///
    /// # Errors
    /// If the file cannot be read, is not a checkpoint, or is damaged or cut short.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let opened = File::open(path).map_err(Error::from).and_then(Self::new);
        let checkpoint = opened.map_err(|error| error.in_file(path))?;
        Ok(Self {
            path: Some(path.to_owned()),
            ..checkpoint
        })
    }
}

impl<R: Read + Seek> Checkpoint<R> {
    /// Reads a checkpoint from any source.
    ///
    /// # Errors
    /// As [`open`](Checkpoint::open).
    pub fn new(source: R) -> Result<Self> {
        let mut chunks = ChunkReader::new(source, &FORMAT)?;
        let (mut offset, mut later, mut end) = (read_pointer(&mut chunks)?, u64::MAX, 0);
        let mut directories = Vec::new();
        while offset != 0 || directories.is_empty() {
            let directory = Directory::read(&mut chunks, offset)?;
            // Directories that overlapped could describe far more than the file holds.
            if chunks.position() > later {
                return Err(chunks.damaged("its directories overlap"));
            }
            (offset, later, end) = (directory.previous, offset, end.max(chunks.position()));
            directories.push(directory);
        }
        directories.reverse();
        let (variables, metadata) = Default::default();
        let mut checkpoint = Self {
            chunks,
            path: None,
            directories,
            variables,
            metadata,
            end,
            limit: None,
        };
        checkpoint.rewind(usize::MAX);
        Ok(checkpoint)
    }

    /// The number of sub-steps in the file.
    pub fn steps(&self) -> usize {
        self.directories.len()
    }

    /// Shows the checkpoint as it was after its first `steps` sub-steps. The file stays as it is.
    pub fn rewind(&mut self, steps: usize) {
        let shown = || self.directories.iter().take(steps);
        let variables = shown().flat_map(|directory| &directory.variables);
        (self.variables, self.metadata) = Default::default();
        self.variables
            .extend(variables.map(|variable| (variable.name.clone(), variable.clone())));
        self.metadata
            .extend(shown().flat_map(|directory| directory.metadata.iter().cloned()));
    }

    /// Sets the most bytes that one variable may decode to. By default that is 1 GiB or 256 times
    /// its stored size, whichever is more.
    pub fn set_limit(&mut self, bytes: usize) {
        self.limit = Some(bytes);
    }

    /// The latest variable of each name, in the order of their names.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.variables.values()
    }

    /// The latest variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)
    }

    /// The latest value of each key of metadata, in the order of the keys.
    pub fn all_metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata
            .iter()
            .map(|(key, value)| (&key[..], &value[..]))
    }

    /// Parses the latest metadata with this key.
    ///
    /// # Errors
    /// If there is none, or it does not parse.
    pub fn metadata<V: FromStr<Err: Display>>(&self, key: &str) -> Result<V> {
        let parsed = match self.metadata.get(key) {
            Some(text) => text
                .parse()
                .map_err(|error| format!("metadata {key:?} is {text:?}: {error}")),
            None => Err(format!("there is no metadata {key:?}")),
        };
        parsed.map_err(|message| self.located(Error::invalid(message)))
    }

    /// Reads a variable that was stored within a bound, and returns its values and their shape.
    ///
    /// # Errors
    /// If there is no such variable, it has another form or type, it is damaged, or it would
    /// exceed the [limit](Self::set_limit).
    pub fn read<T: Float>(&mut self, name: &str) -> Result<(Vec<T>, Vec<usize>)> {
        self.with(name, Form::Archive, |chunks, variable, limit| {
            let stored = usize::try_from(variable.stored_bytes).unwrap_or(usize::MAX);
            read_all(chunks, limit.unwrap_or(default_size_limit(stored)))
        })
    }

    /// Reads a variable that was stored within a bound into an array of its shape, which keeps its
    /// modes. At most 2²³ values are decoded at a time.
    ///
    /// # Errors
    /// As [`read`](Self::read), or if the shapes differ. After damage the array is partly written.
    pub fn read_into_array<T: Float, const D: usize>(
        &mut self,
        name: &str,
        array: &mut Array<T, D>,
    ) -> Result<()> {
        self.with(name, Form::Archive, |chunks, _, _| {
            let (header, shape) = (Header::read_chunk(chunks)?, array.shape());
            header.check_type::<T>()?;
            if header.shape != shape {
                return Err(Error::invalid(format!(
                    "it has shape {:?}, but the array has {shape:?}",
                    header.shape
                )));
            }
            for_each_band(&header, |band, tile, values| {
                read_bands(chunks, &header, band, values)?;
                array.store_mut().write_tile(tile, values);
                Ok(())
            })
        })
    }

    /// Reads an array that was stored as it was in memory.
    ///
    /// # Errors
    /// As [`read`](Self::read), or if it has another rank.
    pub fn read_array<T: Element, const D: usize>(&mut self, name: &str) -> Result<Array<T, D>> {
        self.with(name, Form::Array, |chunks, _, limit| {
            read_array(chunks, limit)
        })
    }

    /// The type, rank and mode of a variable that [`read_array`](Self::read_array) reads.
    ///
    /// # Errors
    /// If there is no such variable, it has the other form, or it is damaged.
    pub fn array_header(&mut self, name: &str) -> Result<file::Header> {
        self.with(name, Form::Array, |chunks, _, _| {
            file::Header::read_chunk(chunks)
        })
    }

    /// Checks the checksums of every sub-step, without decoding.
    ///
    /// # Errors
    /// If one does not match, or reading fails.
    pub fn verify(&mut self) -> Result<()> {
        let (chunks, mut body) = (&mut self.chunks, Vec::new());
        let mut check = || {
            chunks.seek(PREAMBLE_BYTES as u64)?;
            while chunks.position() < self.end {
                let head = chunks
                    .next_head()?
                    .ok_or_else(|| chunks.damaged("it has shrunk"))?;
                chunks.body(&head, &mut body)?;
            }
            Ok(())
        };
        check().map_err(|error| self.located(error))
    }

    fn with<V>(
        &mut self,
        name: &str,
        form: Form,
        read: impl FnOnce(&mut ChunkReader<R>, &Variable, Option<usize>) -> Result<V>,
    ) -> Result<V> {
        let result = match self.variables.get(name) {
            None => Err(Error::invalid("the checkpoint has none of that name")),
            Some(variable) if variable.form != form => Err(Error::invalid(match variable.form {
                Form::Array => "it is stored as an array, so use `read_array`",
                Form::Archive => "it is stored within a bound, so use `read` or `read_into_array`",
            })),
            Some(variable) => (self.chunks.seek(variable.offset))
                .and_then(|()| read(&mut self.chunks, variable, self.limit)),
        };
        result.map_err(|error| {
            self.located(Error::new(
                error.kind(),
                format!("variable {name:?}: {error}"),
            ))
        })
    }

    fn located(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }
}
