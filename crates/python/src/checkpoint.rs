//! Checkpoints.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArrayDescr, PyUntypedArrayMethods};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use zfarray::checkpoint::{self, Checkpoint, Form, Step};

use crate::archive::ArchiveBound;
use crate::array::files::open_file;
use crate::array::read::read_from;
use crate::array::{Blocks, ranks};
use crate::error::{Result, invalid};
use crate::select::Axes;
use crate::source::Source;
use crate::threads::{self, ANY, Workers};
use crate::values::{self, NumpyArray, float_type};

/// Adds one variable, without the GIL.
type Adder<'a> = Box<dyn Fn(&mut Step<'_>, &Workers) -> zfarray::Result<()> + Sync + 'a>;

/// A name, an array of either kind, and a bound. Without one, blocks are stored as they are.
type Entry<'py> = (String, Bound<'py, PyAny>, Option<Bound<'py, ArchiveBound>>);

fn adder<'a>((name, field, bound): &'a Entry<'_>) -> Result<Adder<'a>> {
    let bound = bound.as_ref().map(Bound::get);
    if let Ok(blocks) = field.cast::<Blocks>().map(Bound::get) {
        let axes = &blocks.axes;
        return Ok(
            with_float!(blocks.value_type, T => Box::new(move |step, workers| {
                let array = &**blocks.shared::<T>().lock();
                let Some(bound) = bound else {
                    return array.add_to(step, name, &axes.shape);
                };
                let encoder = bound.encoder(array.fill_value());
                let fill = |first, out: &mut _| read_from(array, axes, first, out);
                workers.run(|| step.values_from(name, &axes.shape, encoder, fill))
            })),
        );
    }
    let values: &NumpyArray<'_> = field.cast().map_err(PyErr::from)?;
    let axes = Axes::coded(values.shape())?;
    let encoder = bound.map_or(zfarray::archive::Bound::Exact.into(), |it| {
        it.encoder(None::<f64>)
    });
    Ok(with_float!(float_type(&values.dtype())?, T => {
        let source = Source::<T>::new(values, &axes);
        Box::new(move |step, workers| workers.run(|| match source.borrow(&source.whole()) {
            Some(values) => step.slice(name, values, &axes.shape, encoder),
            None => step.values_from(name, &axes.shape, encoder, |first, out| {
                source.copy_from(first, out);
            }),
        }))
    }))
}

#[pyfunction]
pub fn checkpoint_write(
    py: Python<'_>,
    path: PathBuf,
    variables: Vec<Entry<'_>>,
    metadata: Vec<(String, String)>,
    appends: bool,
) -> Result<()> {
    let adders = variables.iter().map(adder).collect::<Result<Vec<_>>>()?;
    let workers = Workers::new(py, ANY)?;
    let write = |step: &mut Step<'_>| {
        adders.iter().try_for_each(|add| add(step, &workers))?;
        metadata
            .iter()
            .try_for_each(|(key, value)| step.metadata(key, value))
    };
    Ok(threads::detach_holding(py, || match appends {
        true => checkpoint::append(&path, write),
        false => checkpoint::save(&path, write),
    })?)
}

/// A file with a position of its own. The system's is shared with forked children.
pub struct Positioned {
    file: File,
    position: u64,
}

impl Read for Positioned {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let len = std::os::unix::fs::FileExt::read_at(&self.file, out, self.position)?;
        #[cfg(windows)]
        let len = std::os::windows::fs::FileExt::seek_read(&self.file, out, self.position)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Positioned {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.file.metadata()?.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// An open checkpoint, on which threads take turns.
#[pyclass(frozen, module = "zfarray._native")]
pub struct CheckpointFile(Mutex<Checkpoint<Positioned>>);

type Listed<'py> = (String, Vec<usize>, Bound<'py, PyArrayDescr>, u64, bool);

/// The number of sub-steps, the metadata, and each variable's name, shape, dtype, stored bytes and
/// whether it is stored as blocks.
type Contents<'py> = (usize, Vec<(String, String)>, Vec<Listed<'py>>);

impl CheckpointFile {
    fn with<R: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut Checkpoint<Positioned>) -> R + Send,
    ) -> R {
        threads::detach_holding(py, || {
            job(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
        })
    }
}

#[pymethods]
impl CheckpointFile {
    #[new]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        steps: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Self> {
        let file = open_file(py, &path)?;
        let mut file = py.detach(|| Checkpoint::new(Positioned { file, position: 0 }))?;
        steps.inspect(|&steps| file.rewind(steps));
        limit.inspect(|&limit| file.set_limit(limit));
        Ok(Self(Mutex::new(file)))
    }

    fn contents<'py>(&self, py: Python<'py>) -> Contents<'py> {
        let (steps, metadata, variables): (_, _, Vec<_>) = self.with(py, |file| {
            let metadata = file
                .all_metadata()
                .map(|(key, text)| (key.into(), text.into()));
            (
                file.steps(),
                metadata.collect(),
                file.variables().cloned().collect(),
            )
        });
        let listed = variables.into_iter().map(|it| {
            let dtype = values::dtype(py, it.value_type);
            (
                it.name,
                it.shape,
                dtype,
                it.stored_bytes,
                it.form == Form::Array,
            )
        });
        (steps, metadata, listed.collect())
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        let variable = self.with(py, |file| file.variable(name).cloned());
        let variable = variable.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        if variable.form == Form::Archive {
            let workers = Workers::new(py, ANY)?;
            return with_float!(variable.value_type, T => {
                let (values, shape) = self.with(py, |file| workers.run(|| file.read::<T>(name)))?;
                values::adopt(py, values, &shape)
            });
        }
        let header = self.with(py, |file| file.array_header(name))?;
        if header.components > 1 {
            return Err(invalid(format!(
                "variable {name:?} has vector elements, which only Rust reads from a checkpoint"
            )));
        }
        let (axes, rank) = (
            Axes::stored(&header.original_shape, &header.shape),
            header.shape.len(),
        );
        let blocks = with_float!(header.value_type, T => {
            Blocks::of(axes, self.with(py, |file| ranks::read_variable::<T>(rank, file, name))?)
        });
        Ok(Bound::new(py, blocks)?.into_any())
    }

    fn verify(&self, py: Python<'_>) -> Result<()> {
        Ok(self.with(py, Checkpoint::verify)?)
    }
}
