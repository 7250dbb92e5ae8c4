//! The types of value that blocks hold.

use std::fmt::Debug;

use bytemuck::Pod;

/// A type that the coders accept: `f32`, `f64`, `i32` or `i64`.
pub trait Scalar: Pod + Send + Sync + Debug + Sealed {
    /// Whether the type is a float.
    const FLOAT: bool;
}

pub trait Sealed {}

macro_rules! scalars {
    ($($type:ty: $float:literal),*) => {$(
        impl Sealed for $type {}
        impl Scalar for $type {
            const FLOAT: bool = $float;
        }
    )*};
}

scalars!(f32: true, f64: true, i32: false, i64: false);
