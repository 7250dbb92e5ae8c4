//! The types that a stream can hold.

use std::fmt;

use num_traits::ToPrimitive;
use zfarray_codec::Scalar;

/// The type of a stream's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// `i32`. Lossy modes need magnitudes under 2³⁰.
    I32,
    /// `i64`. Lossy modes need magnitudes under 2⁶².
    I64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl ValueType {
    /// In the order of their codes in a header.
    pub(super) const ALL: [Self; 4] = [Self::I32, Self::I64, Self::F32, Self::F64];

    /// The bytes in one value.
    pub fn size(self) -> usize {
        match self {
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["i32", "i64", "f32", "f64"][*self as usize])
    }
}

/// A type that a stream can hold: `f32`, `f64`, `i32` or `i64`.
pub trait Value: Scalar + ToPrimitive {
    /// Its name in a header.
    const TYPE: ValueType;
}

impl Value for i32 {
    const TYPE: ValueType = ValueType::I32;
}

impl Value for i64 {
    const TYPE: ValueType = ValueType::I64;
}

impl Value for f32 {
    const TYPE: ValueType = ValueType::F32;
}

impl Value for f64 {
    const TYPE: ValueType = ValueType::F64;
}
