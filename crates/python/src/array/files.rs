//! Arrays from and to `.zfa` files.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use pyo3::prelude::*;
use zfarray::file::{Header, Reader};

use super::{Blocks, ranks};
use crate::error::{Result, check_limit, invalid};
use crate::select::Axes;
use crate::threads::{self, ANY};
use crate::values::{Float, Fresh};

pub fn open_file(py: Python<'_>, path: &Path) -> PyResult<File> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    Ok(py.detach(|| File::open(path)).map_err(named)?)
}

pub fn load_path<'py>(
    py: Python<'py>,
    path: &Path,
    limit: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    let file = open_file(py, path)?;
    let length = file.metadata().map_err(PyErr::from)?.len();
    load(
        py,
        file,
        usize::try_from(length).unwrap_or(usize::MAX),
        limit,
    )
}

pub fn load_bytes<'py>(
    py: Python<'py>,
    bytes: &[u8],
    limit: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    load(py, Cursor::new(bytes), bytes.len(), limit)
}

trait Stored: Read + Seek + Send {}
impl<S: Read + Seek + Send> Stored for S {}

/// The blocks, or for vector elements, a NumPy array whose last axis holds their components.
fn load(
    py: Python<'_>,
    mut source: impl Stored,
    length: usize,
    limit: Option<usize>,
) -> Result<Bound<'_, PyAny>> {
    let source: &mut dyn Stored = &mut source;
    let header = Header::read(&mut *source)?;
    check_limit(header.decoded_size(), length, limit)?;
    source.rewind().map_err(PyErr::from)?;
    with_float!(header.value_type, T => {
        if header.components > 1 {
            return decode_vectors::<T>(py, source, &header);
        }
        let array = py.detach(|| ranks::read_file::<T>(header.shape.len(), &mut *source))?;
        if source.read(&mut [0]).map_err(PyErr::from)? > 0 {
            return Err(invalid("other bytes follow the end of the .zfa file"));
        }
        let blocks = Blocks::of(Axes::stored(&header.original_shape, &header.shape), array);
        Ok(Bound::new(py, blocks)?.into_any())
    })
}

fn decode_vectors<'py, T: Float>(
    py: Python<'py>,
    source: &mut dyn Stored,
    header: &Header,
) -> Result<Bound<'py, PyAny>> {
    let shape = [&header.original_shape[..], &[header.components]].concat();
    let whole: Vec<_> = header.shape.iter().map(|&length| 0..length).collect();
    let mut result = Fresh::<T>::new(py, &shape)?;
    let out = result.values();
    threads::run(py, ANY, || {
        Reader::<T, _>::of_scalars(source)?.read_into(&whole, out)
    })?;
    Ok(result.finish())
}
