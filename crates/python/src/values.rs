//! NumPy's types, and new arrays and scalars of them.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, npy_intp};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use zfarray::zfp::ValueType;

use crate::error::Result;

/// Evaluates `$body` with `$T` as the type that a `ValueType` names.
macro_rules! with_value {
    ($value_type:expr, $T:ident => $body:expr) => {
        with_types!($value_type, $T => $body, [F32 f32, I32 i32, I64 i64], f64)
    };
}

/// The same for one that is known to be a float.
macro_rules! with_float {
    ($value_type:expr, $T:ident => $body:expr) => {
        with_types!($value_type, $T => $body, [F32 f32], f64)
    };
}

macro_rules! with_types {
    ($value_type:expr, $T:ident => $body:expr, [$($name:ident $type:ty),*], $other:ty) => {
        match $value_type {
            $(zfarray::zfp::ValueType::$name => {
                type $T = $type;
                $body
            })*
            _ => {
                type $T = $other;
                $body
            }
        }
    };
}

pub type NumpyArray<'py> = Bound<'py, PyUntypedArray>;

/// A type that both NumPy and a zfp stream hold.
pub trait Value: zfarray::zfp::Value + numpy::Element + bytemuck::Pod {
    fn byte_swapped(self) -> Self;
}

/// A type that arrays and archives hold too.
pub trait Float: Value + zfarray::Float {
    fn from_f64(value: f64) -> Self;
}

macro_rules! impl_value {
    ($($type:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn byte_swapped(self) -> Self {
                Self::from_be_bytes(self.to_le_bytes())
            }
        }
    )*};
}

impl_value!(f32, f64, i32, i64);

impl Float for f32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Float for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Whatever its byte order.
pub fn value_type(dtype: &Bound<'_, PyArrayDescr>) -> Option<ValueType> {
    match (dtype.kind(), dtype.itemsize()) {
        (b'f', 4) => Some(ValueType::F32),
        (b'f', 8) => Some(ValueType::F64),
        (b'i', 4) => Some(ValueType::I32),
        (b'i', 8) => Some(ValueType::I64),
        _ => None,
    }
}

pub fn stream_type(dtype: &Bound<'_, PyArrayDescr>) -> Result<ValueType> {
    let refusal = || format!("zfp takes float32, float64, int32 or int64, not {dtype}");
    Ok(value_type(dtype).ok_or_else(|| PyTypeError::new_err(refusal()))?)
}

pub fn float_type(dtype: &Bound<'_, PyArrayDescr>) -> Result<ValueType> {
    let float = value_type(dtype).filter(|it| matches!(it, ValueType::F32 | ValueType::F64));
    let refusal = || format!("this takes float32 or float64, not {dtype}");
    Ok(float.ok_or_else(|| PyTypeError::new_err(refusal()))?)
}

pub fn dtype(py: Python<'_>, value_type: ValueType) -> Bound<'_, PyArrayDescr> {
    with_value!(value_type, T => numpy::dtype::<T>(py))
}

/// The address of an array's first element.
pub fn data(array: &NumpyArray<'_>) -> *mut u8 {
    // SAFETY: this reads a field of a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

pub fn scalar<T: Value>(py: Python<'_>, mut value: T) -> Result<Bound<'_, PyAny>> {
    let (data, dtype) = ((&raw mut value).cast(), numpy::dtype::<T>(py));
    // SAFETY: NumPy copies one value of this dtype, and returns a new reference or null.
    Ok(unsafe {
        let made =
            PY_ARRAY_API.PyArray_Scalar(py, data, dtype.as_dtype_ptr(), std::ptr::null_mut());
        Bound::from_owned_ptr_or_err(py, made)?
    })
}

/// A new row-major array that Python has not seen yet.
pub struct Fresh<'py, T> {
    array: NumpyArray<'py>,
    element: PhantomData<T>,
}

impl<'py, T: Value> Fresh<'py, T> {
    /// NumPy allocates it, and asks for huge pages, which a `Vec` would not get.
    pub fn new(py: Python<'py>, shape: &[usize]) -> Result<Self> {
        zfarray::axes::checked_len(shape)?;
        let (rank, lengths) = (
            shape.len() as _,
            shape.as_ptr().cast::<npy_intp>().cast_mut(),
        );
        let dtype = numpy::dtype::<T>(py).into_dtype_ptr();
        // SAFETY: NumPy only reads the lengths, which were checked to fit. It takes over the dtype,
        // and returns a new array or null.
        let array = unsafe {
            let made = PY_ARRAY_API.PyArray_Empty(py, rank, lengths, dtype, 0);
            Bound::from_owned_ptr_or_err(py, made)?.cast_into_unchecked()
        };
        let element = PhantomData;
        Ok(Self { array, element })
    }

    /// Every value must be written before the array is [finished](Self::finish).
    pub fn values(&mut self) -> &mut [T] {
        // SAFETY: the array is aligned and contiguous, and nobody else has it. Its memory comes
        // from a foreign allocator, and any bits are a `T`.
        unsafe { std::slice::from_raw_parts_mut(data(&self.array).cast(), self.array.len()) }
    }

    pub fn finish(self) -> Bound<'py, PyAny> {
        self.array.into_any()
    }
}

/// Hands values that the library allocated to NumPy, without a copy.
pub fn adopt<'py, T: Value>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> Result<Bound<'py, PyAny>> {
    let flat = numpy::PyArray1::from_vec(py, values);
    Ok(flat.call_method1("reshape", (shape,))?)
}
