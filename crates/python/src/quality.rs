//! Measures of error. Statistics go by their place in `Statistic::ALL`.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use zfarray::quality::{self, Statistic};

use crate::error::{Result, invalid};
use crate::select::Axes;
use crate::source::Source;
use crate::threads::{self, ANY};
use crate::values::{Float, NumpyArray, float_type};

/// The two counts, the errors, and the statistics before and after.
type Measures = ([usize; 2], [f64; 6], [f64; 6], [f64; 6]);

#[pyfunction]
pub fn compare(
    original: &NumpyArray<'_>,
    decoded: &NumpyArray<'_>,
    missing: Option<f64>,
) -> Result<Measures> {
    let (axes, value_type) = (
        Axes::coded(original.shape())?,
        float_type(&original.dtype())?,
    );
    if decoded.shape() != axes.shape || float_type(&decoded.dtype())? != value_type {
        return Err(invalid(format!(
            "the original is {} of shape {:?}, but the decoded field is {} of shape {:?}",
            original.dtype(),
            axes.shape,
            decoded.dtype(),
            decoded.shape()
        )));
    }
    let found = with_float!(value_type, T => {
        let [before, after] = [original, decoded].map(|array| Source::<T>::new(array, &axes));
        threads::run(original.py(), ANY, || {
            let (whole, mut copies) = (before.whole(), (Vec::new(), Vec::new()));
            let fields = (before.lend(&whole, &mut copies.0), after.lend(&whole, &mut copies.1));
            quality::compare_with_missing(fields.0, fields.1, missing.map(T::from_f64))
        })?
    });
    Ok((
        [found.count, found.mismatches],
        [
            found.range,
            found.max_error,
            found.max_pointwise_error,
            found.rmse,
            found.psnr,
            found.bias,
        ],
        Statistic::ALL.map(|statistic| found.original(statistic)),
        Statistic::ALL.map(|statistic| found.decoded(statistic)),
    ))
}

#[pyfunction]
pub fn tolerance_for(
    values: &NumpyArray<'_>,
    statistic: usize,
    change: f64,
    missing: Option<f64>,
) -> Result<f64> {
    let axes = Axes::coded(values.shape())?;
    let statistic = *Statistic::ALL
        .get(statistic)
        .ok_or_else(|| invalid("there is no such statistic"))?;
    with_float!(float_type(&values.dtype())?, T => {
        let source = Source::<T>::new(values, &axes);
        threads::run(values.py(), ANY, || {
            let (mut copy, missing) = (Vec::new(), missing.map(T::from_f64));
            let values = source.lend(&source.whole(), &mut copy);
            quality::tolerance_for_with_missing(values, missing, statistic, change)
        })
    })
}
