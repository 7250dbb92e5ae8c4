//! The base class of `zfarray.Array`, whose docstrings say what these calls do.

pub mod files;
pub mod ranks;
pub mod read;
pub mod shared;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{
    PyArrayDescr, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};
use zfarray::zfp::ValueType;
use zfarray::{Mode, Norm, Rounding, file};

use crate::bytes::{to_bytes, with_bytes};
use crate::error::{Result, invalid};
use crate::select::{Axes, Selection, padded_len};
use crate::source::Source;
use crate::threads::{self, ANY, BRIEF, Workers};
use crate::values::{self, Float, Fresh, NumpyArray, float_type};
use ranks::Boxed;
use shared::Shared;
use write::Operator;

/// Evaluates `$body` with `$array` as the `Shared<$T>` of some `Blocks`.
macro_rules! with_array {
    ($blocks:expr, $array:ident: $T:ident => $body:expr) => {
        with_float!($blocks.value_type, $T => {
            let $array = $blocks.shared::<$T>();
            $body
        })
    };
}

/// A mode as its keyword and its number.
type Named = (String, f64);

fn mode((name, number): &Named) -> Result<Mode> {
    Ok(match &name[..] {
        "rate" => Mode::Rate(*number),
        "precision" => Mode::Precision(*number as u32),
        "accuracy" => Mode::Accuracy(*number),
        "lossless" => Mode::Lossless,
        _ => return Err(invalid(format!("there is no mode {name:?}"))),
    })
}

fn named(mode: Mode) -> (&'static str, f64) {
    match mode {
        Mode::Rate(rate) => ("rate", rate),
        Mode::Precision(planes) => ("precision", planes.into()),
        Mode::Accuracy(tolerance) => ("accuracy", tolerance),
        _ => ("lossless", 1.0),
    }
}

/// The compressed blocks behind an `Array`.
#[pyclass(frozen, subclass, module = "zfarray._native")]
#[derive(Clone)]
pub struct Blocks {
    pub axes: Axes,
    pub value_type: ValueType,
    shared: Arc<dyn std::any::Any + Send + Sync>,
}

impl Blocks {
    pub fn of<T: Float>(axes: Axes, array: Boxed<T>) -> Self {
        Self {
            axes,
            value_type: T::TYPE,
            shared: Arc::new(Shared::new(array)),
        }
    }

    pub fn shared<T: Float>(&self) -> &Shared<T> {
        self.shared.downcast_ref().expect("the type was matched")
    }

    /// The work of a pass over everything.
    fn work(&self) -> usize {
        padded_len(&self.axes.coded)
    }

    fn select(&self, key: &Bound<'_, PyAny>) -> Result<Selection> {
        let refusal = || PyIndexError::new_err("this takes only integers, slices and an ellipsis");
        Ok(self.axes.select(key)?.ok_or_else(refusal)?)
    }

    fn write(&self, target: &Selection, values: &NumpyArray<'_>, operator: &str) -> Result<()> {
        with_array!(self, array: T => {
            let source = Source::<T>::assigned(values, &self.axes, target)?;
            if target.is_empty() {
                return Ok(());
            }
            let (lattice, operator) = (self.axes.lattice(target), Operator::named(operator)?);
            write::write(values.py(), array, &self.axes.coded, &lattice, &source, operator)
        })
    }

    /// `value` as a NumPy array of this type, in any layout.
    fn operand<'py>(own: &Bound<'py, Self>, value: &Bound<'py, PyAny>) -> Result<NumpyArray<'py>> {
        let suits = |array: &NumpyArray<'_>| {
            values::value_type(&array.dtype()) == Some(own.get().value_type)
        };
        if let Ok(array) = value.cast_exact::<PyUntypedArray>()
            && suits(array)
        {
            return Ok(array.clone());
        }
        let converted = own.call_method1("_convert", (value,))?.cast_into();
        converted
            .ok()
            .filter(suits)
            .ok_or_else(|| invalid("the values have another type"))
    }

    /// Applies an operator to everything, with another array of blocks if its layout is the same.
    fn apply_blocks(&self, value: &Bound<'_, PyAny>, operator: &str) -> Result<bool> {
        let other = value.cast::<Self>().ok().map(Bound::get);
        let Some(other) =
            other.filter(|it| it.value_type == self.value_type && it.axes == self.axes)
        else {
            return Ok(false);
        };
        with_array!(self, array: T => {
            let Operator { overwrites, with_row, .. } = Operator::<T>::named(operator)?;
            if !(overwrites && Arc::ptr_eq(&self.shared, &other.shared)) {
                array.write_beside(value.py(), other.shared(), |own, other| {
                    Ok(own.combine(other, overwrites, with_row)?)
                })?;
            }
        });
        Ok(true)
    }

    fn check_flat(&self, indices: &[usize]) -> Result<()> {
        match indices.iter().all(|&index| index < self.axes.len()) {
            true => Ok(()),
            false => Err(PyIndexError::new_err("an index is out of bounds").into()),
        }
    }
}

#[pymethods]
impl Blocks {
    /// A second handle on the same blocks.
    #[new]
    fn new(blocks: &Self) -> Self {
        blocks.clone()
    }

    #[staticmethod]
    fn _compress(values: &NumpyArray<'_>, named: Named, missing: Option<f64>) -> Result<Self> {
        let (py, axes, mode) = (values.py(), Axes::coded(values.shape())?, mode(&named)?);
        let work = padded_len(&axes.coded);
        with_float!(float_type(&values.dtype())?, T => {
            let (source, mut scratch) = (Source::<T>::new(values, &axes), Vec::new());
            let mut builder = ranks::builder(&axes.coded, mode, missing.map(T::from_f64))?;
            let piece_len = source.piece_len(Workers::new(py, work)?.count());
            threads::run_steps(py, work, file::pieces(&axes.coded, piece_len)?, |piece| {
                builder.add(&piece, source.lend(&piece, &mut scratch))
            })?;
            Ok(Self::of(axes, builder.build()?))
        })
    }

    #[staticmethod]
    fn _zeros(shape: Vec<usize>, dtype: &Bound<'_, PyArrayDescr>, named: Named) -> Result<Self> {
        let (axes, mode) = (Axes::coded(&shape)?, mode(&named)?);
        with_float!(float_type(dtype)?, T => {
            let fill = || ranks::filled::<T>(&axes.coded, 0.0, mode);
            let array = threads::run(dtype.py(), padded_len(&axes.coded), fill)?;
            Ok(Self::of(axes, array))
        })
    }

    #[staticmethod]
    fn _load(py: Python<'_>, path: PathBuf, limit: Option<usize>) -> Result<Bound<'_, PyAny>> {
        files::load_path(py, &path, limit)
    }

    #[staticmethod]
    fn _from_bytes<'py>(
        data: &Bound<'py, PyAny>,
        limit: Option<usize>,
    ) -> Result<Bound<'py, PyAny>> {
        with_bytes(data, |bytes| files::load_bytes(data.py(), bytes, limit))
    }

    fn _save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        with_array!(self, array: T => array.read(py, BRIEF, |array| {
            Ok(file::write_atomically(&path, |file| array.write_file(file, &self.axes.shape))?)
        }))
    }

    fn _to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let mut bytes = Vec::new();
        with_array!(self, array: T => array.read(py, BRIEF, |array| {
            bytes.reserve(array.held().total() + (1 << 10));
            Ok(array.write_file(&mut bytes, &self.axes.shape)?)
        }))?;
        to_bytes(py, &bytes)
    }

    fn _copy(&self, py: Python<'_>) -> Result<Self> {
        with_array!(self, array: T => {
            let copy = array.read(py, self.work().min(BRIEF), |array| Ok(array.duplicate()))?;
            Ok(Self::of(self.axes.clone(), copy))
        })
    }

    /// Trades blocks with a copy that no other thread has.
    fn _swap(&self, py: Python<'_>, copy: &Self) -> Result<()> {
        if copy.axes != self.axes || copy.value_type != self.value_type {
            return Err(invalid("that is not a copy of this array"));
        }
        with_array!(self, array: T => array.swap(py, copy.shared()));
        Ok(())
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.axes.shape)
    }

    /// `float32` or `float64`, in native byte order.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        values::dtype(py, self.value_type)
    }

    /// The shape with one element for each block, as in `rate_map` and `retune`.
    #[getter]
    fn block_shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.axes.block_shape())
    }

    fn __getitem__<'py>(
        own: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, this) = (own.py(), own.get());
        with_array!(this, array: T => {
            if let Some(index) = this.axes.element(key) {
                return values::scalar(py, array.read(py, 1, |array| Ok(array.value(index)))?);
            }
            match this.axes.select(key)? {
                Some(selection) => read::read(py, array, &this.axes, &selection),
                None => Ok(own.call_method1("_get_advanced", (key,))?),
            }
        })
    }

    fn __setitem__<'py>(
        own: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        value: &Bound<'py, PyAny>,
    ) -> Result<()> {
        let (py, this) = (own.py(), own.get());
        if let Some(index) = this.axes.element(key)
            && let Some(number) = plain_number(value)
        {
            return with_array!(this, array: T => array.write(py, 1, |array| {
                array.set_value(index, T::from_f64(number));
                Ok(())
            }));
        }
        let Some(target) = this.axes.select(key)? else {
            return Ok(own.call_method1("_set_advanced", (key, value)).map(drop)?);
        };
        let is_all = target.shape == this.axes.shape
            && target.reversed.is_empty()
            && (target.slices.iter().map(|it| it.count)).eq(target.shape.iter().copied());
        if is_all && this.apply_blocks(value, "assign")? {
            return Ok(());
        }
        this.write(&target, &Self::operand(own, value)?, "assign")
    }

    fn __delitem__(&self, _key: &Bound<'_, PyAny>) -> Result<()> {
        Err(invalid("cannot delete array elements"))
    }

    fn _apply<'py>(
        own: &Bound<'py, Self>,
        operator: &str,
        value: &Bound<'py, PyAny>,
    ) -> Result<()> {
        let this = own.get();
        if this.apply_blocks(value, operator)? {
            return Ok(());
        }
        this.write(
            &this.axes.everything(),
            &Self::operand(own, value)?,
            operator,
        )
    }

    fn _take<'py>(&self, indices: PyReadonlyArray1<'py, usize>) -> Result<Bound<'py, PyAny>> {
        let (py, indices) = (indices.py(), indices.as_slice().map_err(PyErr::from)?);
        with_array!(self, array: T => {
            let taken = array.read(py, ANY, |array| Ok(array.read_scattered(indices)?))?;
            values::adopt::<T>(py, taken, &[indices.len()])
        })
    }

    fn _put<'py>(
        own: &Bound<'py, Self>,
        indices: PyReadonlyArray1<'py, usize>,
        values: &Bound<'py, PyAny>,
    ) -> Result<()> {
        let (this, values) = (own.get(), Self::operand(own, values)?);
        let indices = indices.as_slice().map_err(PyErr::from)?;
        this.check_flat(indices)?;
        with_array!(this, array: T => {
            let source = Source::<T>::new(&values, &Axes::coded(values.shape())?);
            array.write(own.py(), BRIEF, |array| {
                let mut copy = Vec::new();
                let values = source.lend(&source.whole(), &mut copy);
                for (&index, &value) in indices.iter().zip(values) {
                    array.set_value(index, value);
                }
                Ok(())
            })
        })
    }

    fn _mode(&self, py: Python<'_>) -> Result<(&'static str, f64)> {
        with_array!(self, array: T => array.read(py, 1, |array| Ok(named(array.whole_mode()))))
    }

    fn _block_mode(&self, key: &Bound<'_, PyAny>) -> Result<(&'static str, f64)> {
        let selection = self.select(key)?;
        if !selection.shape.is_empty() {
            return Err(PyIndexError::new_err("this takes one integer for each axis").into());
        }
        let lattice = self.axes.lattice(&selection);
        let index = lattice.indices(&lattice.whole()).concat();
        let mode = with_array!(self, array: T => {
            array.read(key.py(), 1, |array| Ok(array.mode_at(&index)))?
        });
        Ok(named(mode.expect("the index was checked")))
    }

    fn _set_mode(
        &self,
        py: Python<'_>,
        named: Named,
        key: Option<&Bound<'_, PyAny>>,
    ) -> Result<()> {
        let mode = mode(&named)?;
        let regions = match key.map(|key| self.select(key)).transpose()? {
            None => vec![None],
            Some(selection) if selection.is_empty() => Vec::new(),
            Some(selection) => {
                let regions = selection
                    .has_no_steps()
                    .then(|| self.axes.lattice(&selection).regions());
                let regions = regions
                    .flatten()
                    .ok_or_else(|| invalid("a region to tune cannot have steps"))?;
                regions.into_iter().map(Some).collect()
            }
        };
        with_array!(self, array: T => array.write(py, ANY, |array| {
            Ok(regions.iter().try_for_each(|region| array.change_mode(region.as_deref(), mode))?)
        }))
    }

    /// `choices` has an index into `modes` for each block.
    fn _retune(&self, modes: Vec<Named>, choices: PyReadonlyArray1<'_, usize>) -> Result<()> {
        let (py, choices) = (choices.py(), choices.to_vec().map_err(PyErr::from)?);
        let modes = modes.iter().map(mode).collect::<Result<Vec<_>>>()?;
        if choices.len() != self.axes.block_shape().iter().product::<usize>()
            || choices.iter().any(|&choice| choice >= modes.len())
        {
            return Err(invalid(format!(
                "each block needs a choice from 0 to below {}",
                modes.len()
            )));
        }
        let choose = |origin: &[usize]| {
            let axes = origin.iter().zip(&self.axes.coded);
            modes[choices[axes.fold(0, |block, (at, length)| block * length.div_ceil(4) + at / 4)]]
        };
        with_array!(self, array: T => {
            // A bad mode must be found before any block changes.
            for &mode in &modes {
                ranks::filled::<T>(&vec![0; self.axes.coded.len()], 0.0, mode)?;
            }
            array.write(py, ANY, |array| Ok(array.choose_modes(&choose)?))
        })
    }

    /// The bits per value of each block, as they would be after a flush, in `block_shape`.
    fn rate_map<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let mut result = Fresh::<f32>::new(py, &self.axes.block_shape())?;
        let out = result.values();
        with_array!(self, array: T => array.read(py, self.work(), |array| Ok(array.rates(out)?)))?;
        Ok(result.finish())
    }

    fn _fit(&self, py: Python<'_>, bytes: usize, is_rms: bool) -> Result<f64> {
        let norm = if is_rms { Norm::Rms } else { Norm::Max };
        with_array!(self, array: T => array.write(py, ANY, |array| Ok(array.fit(bytes, norm)?)))
    }

    /// The declared fill value, which is kept exactly from the time that it is set, or `None`.
    #[getter]
    fn missing<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        with_array!(self, array: T => {
            let missing = array.read(py, 1, |array| Ok(array.fill_value()))?;
            missing.map(|value| values::scalar(py, value)).transpose()
        })
    }

    #[setter]
    fn set_missing(&self, py: Python<'_>, value: Option<f64>) -> Result<()> {
        with_array!(self, array: T => array.write(py, BRIEF, |array| {
            array.set_fill_value(value.map(T::from_f64));
            Ok(())
        }))
    }

    fn _set_rounding(&self, py: Python<'_>, seed: Option<u64>) -> Result<()> {
        with_array!(self, array: T => array.write(py, BRIEF, |array| {
            array.round(seed.map_or(Rounding::Nearest, |seed| Rounding::Stochastic { seed }));
            Ok(())
        }))
    }

    /// Encodes the writes that are still in the cache, and frees every decoded copy.
    fn flush(&self, py: Python<'_>) -> Result<()> {
        with_array!(self, array: T => array.write(py, self.work().min(BRIEF), |array| {
            array.settle();
            Ok(())
        }))
    }

    /// The bytes that the array holds now, cache included. Decoded, it takes `size * itemsize`.
    #[getter]
    fn nbytes(&self, py: Python<'_>) -> Result<usize> {
        with_array!(self, array: T => array.read(py, 1, |array| Ok(array.held().total())))
    }
}

/// A number that converts without NumPy's help.
fn plain_number(value: &Bound<'_, PyAny>) -> Option<f64> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Some(float.value());
    }
    let is_plain = value.is_exact_instance_of::<pyo3::types::PyInt>()
        || value
            .get_type()
            .is(values::dtype(value.py(), ValueType::F32).typeobj());
    is_plain.then(|| value.extract().ok())?
}
