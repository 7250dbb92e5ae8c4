//! Archives.

use numpy::{PyArrayDescr, PyUntypedArrayMethods};
use pyo3::prelude::*;
use zfarray::archive::{self, Encoder, Header, Reader, ValueRange};

use crate::array::Blocks;
use crate::array::read::read_from;
use crate::bytes::{to_bytes, with_bytes};
use crate::error::{Result, check_limit, invalid};
use crate::select::Axes;
use crate::source::Source;
use crate::threads::{self, ANY};
use crate::values::{self, Float, Fresh, NumpyArray, float_type};

/// The values that are coded between two looks for Ctrl-C.
const ROUND_LEN: usize = 1 << 24;

/// A bound and a fill value.
#[pyclass(frozen, name = "Bound", module = "zfarray._native")]
pub struct ArchiveBound {
    pub bound: archive::Bound,
    pub missing: Option<f64>,
}

#[pymethods]
impl ArchiveBound {
    #[new]
    fn new(kind: &str, numbers: Vec<f64>, missing: Option<f64>) -> Result<Self> {
        use archive::Bound::*;
        let bound = match (kind, &numbers[..]) {
            ("lossless", _) => Exact,
            ("accuracy", &[tolerance]) => Absolute(tolerance),
            ("relative", &[share]) => Relative(share),
            ("pointwise", &[share]) => Pointwise(share),
            ("rmse", &[error]) => Rmse(error),
            ("psnr", &[decibels]) => Psnr(decibels),
            ("both", &[absolute, relative]) => Both { absolute, relative },
            ("either", &[absolute, relative]) => Either { absolute, relative },
            _ => {
                return Err(invalid(format!(
                    "there is no bound {kind:?} with {numbers:?}"
                )));
            }
        };
        Ok(Self { bound, missing })
    }
}

impl ArchiveBound {
    /// `declared` is the fill value to use if this has none.
    pub fn encoder(&self, declared: Option<impl Into<f64>>) -> Encoder {
        let declared = declared.map(Into::into);
        let encoder = Encoder::new(self.bound);
        (self.missing.or(declared)).map_or(encoder, |missing| encoder.missing(missing))
    }
}

#[pyfunction]
pub fn archive_compress<'py>(
    field: &Bound<'py, PyAny>,
    bound: &ArchiveBound,
) -> Result<Bound<'py, PyAny>> {
    let py = field.py();
    if let Ok(blocks) = field.cast::<Blocks>().map(Bound::get) {
        let axes = &blocks.axes;
        let packed = with_float!(blocks.value_type, T => {
            blocks.shared::<T>().read(py, ANY, |array| {
                let fill = |first, out: &mut _| read_from(array, axes, first, out);
                Ok(bound.encoder(array.fill_value()).compress_from(&axes.shape, fill)?)
            })?
        });
        return to_bytes(py, &packed);
    }
    let values: &NumpyArray<'py> = field.cast().map_err(PyErr::from)?;
    let (axes, encoder) = (Axes::coded(values.shape())?, bound.encoder(None::<f64>));
    let packed = with_float!(float_type(&values.dtype())?, T => {
        let source = Source::<T>::new(values, &axes);
        if axes.len() > 2 * ROUND_LEN {
            compress_in_rounds(py, &source, &axes, bound)?
        } else {
            threads::run(py, ANY, || match source.borrow(&source.whole()) {
                Some(values) => encoder.compress(values, &axes.shape),
                None => encoder.compress_from(&axes.shape, |at, out| source.copy_from(at, out)),
            })?
        }
    });
    to_bytes(py, &packed)
}

/// For the chunks of a store, which are rewritten to change a part of them.
#[pyfunction]
pub fn archive_compress_stable<'py>(
    values: &NumpyArray<'py>,
    bound: &ArchiveBound,
) -> Result<Bound<'py, PyAny>> {
    let (axes, encoder) = (Axes::coded(values.shape())?, bound.encoder(None::<f64>));
    let packed = with_float!(float_type(&values.dtype())?, T => {
        let source = Source::<T>::new(values, &axes);
        threads::run(values.py(), ANY, || {
            let mut copy = vec![0.0; axes.len()];
            source.copy_from(0, &mut copy);
            encoder.compress_stable(copy, &axes.shape)
        })?
    });
    to_bytes(values.py(), &packed)
}

/// The bytes of `archive_compress`, with a look for Ctrl-C now and then.
fn compress_in_rounds<T: Float>(
    py: Python<'_>,
    source: &Source<'_, T>,
    axes: &Axes,
    bound: &ArchiveBound,
) -> Result<Vec<u8>> {
    let (whole, mut scratch) = (source.borrow(&source.whole()), Vec::new());
    let mut pass = |take: &mut (dyn FnMut(&[T]) -> zfarray::Result<()> + Send)| {
        threads::run_steps(py, ANY, (0..axes.len()).step_by(ROUND_LEN / 4), |first| {
            let len = (axes.len() - first).min(ROUND_LEN / 4);
            take(whole.map(|all| &all[first..][..len]).unwrap_or_else(|| {
                scratch.resize(len, T::from_f64(0.0));
                source.copy_from(first, &mut scratch);
                &scratch
            }))
        })
    };
    let mut range = ValueRange::of(&[], bound.missing.map(T::from_f64));
    if bound.bound.needs_range() {
        pass(&mut |values| {
            range.add(values);
            Ok(())
        })?;
    }
    let encoder = bound.encoder(None::<f64>).range(range.width());
    let mut writer = encoder.writer(Vec::new(), &axes.shape)?;
    pass(&mut |values| writer.write(values))?;
    Ok(writer.finish()?)
}

#[pyfunction]
pub fn archive_decompress<'py>(
    data: &Bound<'py, PyAny>,
    limit: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    let py = data.py();
    with_bytes(data, |packed| {
        let mut reader = Reader::new(packed)?;
        let header = reader.header().clone();
        check_limit(
            (header.values() * header.value_type.size()) as u128,
            packed.len(),
            limit,
        )?;
        with_float!(header.value_type, T => {
            let mut result = Fresh::<T>::new(py, &header.shape)?;
            let rounds = result.values().chunks_mut(ROUND_LEN);
            threads::run_steps(py, ANY, rounds, |out| reader.read(out))?;
            reader.finish()?;
            Ok(result.finish())
        })
    })
}

type Description<'py> = (
    Vec<usize>,
    Bound<'py, PyArrayDescr>,
    String,
    Option<f64>,
    Option<f64>,
);

/// The shape, the dtype, the bound in words, the tolerance and the fill value.
#[pyfunction]
pub fn archive_header<'py>(data: &Bound<'py, PyAny>) -> Result<Description<'py>> {
    let header = with_bytes(data, |packed| Ok(Header::read(packed)?))?;
    let (dtype, tolerance) = (
        values::dtype(data.py(), header.value_type),
        header.tolerance(),
    );
    Ok((
        header.shape,
        dtype,
        header.bound.to_string(),
        tolerance,
        header.missing,
    ))
}
