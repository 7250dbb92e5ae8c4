//! What an array can hold: floats, and plain aggregates of them.

use std::fmt::Display;
use std::iter::Sum;

use bytemuck::Pod;
pub(crate) use zfarray_codec::Real;

/// A value made of floats of one type: `f32`, `f64`, an array of elements, or your own struct.
///
/// Each component is compressed apart from the others, so a large one costs a small one no
/// accuracy.
///
/// ```
/// use bytemuck::{Pod, Zeroable};
///
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[repr(C)]
/// struct Cell {
///     density: f64,
///     velocity: [f64; 3],
/// }
///
/// impl zfarray::Element for Cell {
///     type Scalar = f64;
/// }
/// ```
///
/// Every field must be a `Scalar` or made of them. A field of any other type would be read as
/// floats, and a lossy mode would scramble it.
pub trait Element: Pod + Send + Sync {
    /// The type of every component.
    type Scalar: Float;
}

/// `f32` or `f64`.
pub trait Float: Element<Scalar = Self> + Real + Default + Display + Sum {}

macro_rules! impl_float {
    ($($float:ty),*) => {$(
        impl Element for $float {
            type Scalar = Self;
        }

        impl Float for $float {}
    )*};
}

impl_float!(f32, f64);

impl<E: Element, const N: usize> Element for [E; N] {
    type Scalar = E::Scalar;
}

/// How many scalars make one element.
#[inline(always)]
pub(crate) const fn components<T: Element>() -> usize {
    const {
        assert!(
            size_of::<T>() > 0
                && size_of::<T>().is_multiple_of(size_of::<T::Scalar>())
                && align_of::<T>() >= align_of::<T::Scalar>(),
            "an element must consist of one or more of its scalars"
        );
        size_of::<T>() / size_of::<T::Scalar>()
    }
}

#[inline(always)]
pub(crate) fn scalars<T: Element>(elements: &[T]) -> &[T::Scalar] {
    bytemuck::cast_slice(elements)
}

#[inline(always)]
pub(crate) fn scalars_mut<T: Element>(elements: &mut [T]) -> &mut [T::Scalar] {
    bytemuck::cast_slice_mut(elements)
}
