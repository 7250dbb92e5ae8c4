//! Checkpoints.

use std::path::PathBuf;

use numpy::{PyArrayDescr, PyUntypedArrayMethods};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use zfarray::checkpoint::{self, Checkpoint, Form, Step};

use crate::archive::ArchiveBound;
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
                workers.run(|| step.values_from(name, &axes.shape, encoder, |first, out| read_from(array, axes, first, out)))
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
            None => step.values_from(name, &axes.shape, encoder, |first, out| source.copy_from(first, out)),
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

/// An open checkpoint, for one thread at a time.
#[pyclass(module = "zfarray._native")]
pub struct CheckpointFile(Checkpoint);

type Listed<'py> = (String, Vec<usize>, Bound<'py, PyArrayDescr>, u64, bool);

#[pymethods]
impl CheckpointFile {
    #[new]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        steps: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Self> {
        let mut file = py.detach(|| Checkpoint::open(path))?;
        steps.inspect(|&steps| file.rewind(steps));
        limit.inspect(|&limit| file.set_limit(limit));
        Ok(Self(file))
    }

    fn steps(&self) -> usize {
        self.0.steps()
    }

    fn metadata(&self) -> Vec<(&str, &str)> {
        self.0.all_metadata().collect()
    }

    /// Each one's name, shape, dtype and stored bytes, and whether it is stored as blocks.
    fn variables<'py>(&self, py: Python<'py>) -> Vec<Listed<'py>> {
        let describe = |it: &checkpoint::Variable| {
            let dtype = values::dtype(py, it.value_type);
            (
                it.name.clone(),
                it.shape.clone(),
                dtype,
                it.stored_bytes,
                it.form == Form::Array,
            )
        };
        self.0.variables().map(describe).collect()
    }

    fn read<'py>(&mut self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        let file = &mut self.0;
        let variable = file
            .variable(name)
            .ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        if variable.form == Form::Archive {
            return with_float!(variable.value_type, T => {
                let (values, shape) = threads::run(py, ANY, || file.read::<T>(name))?;
                values::adopt(py, values, &shape)
            });
        }
        let header = file.array_header(name)?;
        if header.components > 1 {
            return Err(invalid(format!(
                "variable {name:?} has vector elements, which only Rust reads from a checkpoint"
            )));
        }
        let axes = Axes::stored(&header.original_shape, &header.shape);
        let blocks = with_float!(header.value_type, T => {
            Blocks::of(axes, py.detach(|| ranks::read_variable::<T>(header.shape.len(), file, name))?)
        });
        Ok(Bound::new(py, blocks)?.into_any())
    }

    fn verify(&mut self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.verify())?)
    }
}
