//! Conversions to and from `ndarray`.

use ndarray::{ArrayRef, Dim, Dimension, IntoDimension};

use super::{Array, View};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::mode::Mode;

type Plain<T, const R: usize> = ndarray::Array<T, Dim<[usize; R]>>;

impl<T: Element, const D: usize> Array<T, D> {
    /// Compresses an `ndarray` array or view with any strides, without a contiguous copy.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros), or if `values` does not have `D` axes.
    pub fn from_ndarray<Axes: Dimension>(values: &ArrayRef<T, Axes>, mode: Mode) -> Result<Self>
    where
        Dim<[usize; D]>: Dimension,
        [usize; D]: ndarray::NdIndex<Dim<[usize; D]>>,
    {
        let wrong_rank =
            || Error::invalid(format!("shape {:?} does not have {D} axes", values.shape()));
        let shape = values.shape().try_into().map_err(|_| wrong_rank())?;
        if let Some(contiguous) = values.as_slice() {
            return Self::from_slice(shape, contiguous, mode);
        }
        let values = values.view().into_dimensionality::<Dim<[usize; D]>>();
        let values = values.map_err(|_| wrong_rank())?;
        Self::from_fn(shape, mode, |index| values[index])
    }

    /// Decodes into an `ndarray` array, on the current rayon pool.
    pub fn to_ndarray(&self) -> Plain<T, D>
    where
        [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
        Dim<[usize; D]>: Dimension,
    {
        plain(self.shape(), self.to_vec())
    }
}

impl<T: Element, const D: usize, const R: usize> View<'_, T, D, R> {
    /// Decodes into an `ndarray` array.
    pub fn to_ndarray(&self) -> Plain<T, R>
    where
        [usize; R]: IntoDimension<Dim = Dim<[usize; R]>>,
        Dim<[usize; R]>: Dimension,
    {
        plain(self.shape(), self.to_vec())
    }
}

fn plain<T, const R: usize>(shape: [usize; R], values: Vec<T>) -> Plain<T, R>
where
    [usize; R]: IntoDimension<Dim = Dim<[usize; R]>>,
    Dim<[usize; R]>: Dimension,
{
    Plain::from_shape_vec(shape, values).expect("there is one value per element")
}
