//! Read-only views, and slices of lower rank.

use super::frame::Frame;
use super::{Array, ViewMut};
use crate::cache::Cached;
use crate::element::Element;
use crate::error::Result;

/// A box of rank `R` in an array of rank `D`, for reading. It shares the array's cache, so it is
/// free to make and to copy, and sees every write made before it.
///
/// ```
/// use zfarray::{Array3, Mode};
///
/// let a = Array3::from_fn([8, 8, 8], Mode::Rate(32.0), |[k, j, _]| (10 * k + j) as f64)?;
/// let plane = a.index_axis(0, 5)?;
/// let strip = plane.slice([2..4, 0..8])?;
/// assert_eq!(strip.shape(), [2, 8]);
/// assert_eq!(strip[[1, 0]], 53.0);
/// # Ok::<(), zfarray::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T: Element, const D: usize, const R: usize = D> {
    pub(super) cached: &'a Cached<'a, T, D>,
    pub(super) frame: Frame<D, R>,
}

impl<'a, T: Element, const D: usize, const R: usize> View<'a, T, D, R> {
    #[inline(always)]
    pub(super) fn new(cached: &'a Cached<'a, T, D>, frame: Frame<D, R>) -> Self {
        Self { cached, frame }
    }

    /// A copy of this view.
    #[inline(always)]
    pub fn view(&self) -> Self {
        *self
    }

    /// The array's index of the view's first element.
    pub fn origin(&self) -> [usize; D] {
        let corner = self.cached.origin();
        std::array::from_fn(|axis| corner[axis] + self.frame.origin[axis])
    }

    /// All elements, in row-major order.
    pub fn to_vec(&self) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(self.len());
        self.cached.read_tile(&self.frame.tile(), &mut values);
        values
    }

    reading_methods!('a, R);
}

macro_rules! index_axis {
    ($life:lifetime, $rank:tt, $lower:literal) => {
        /// The slice at `index` along `axis`, whose rank is one less.
        ///
        /// # Errors
        /// If there is no such axis or index.
        pub fn index_axis(
            &self,
            axis: usize,
            index: usize,
        ) -> Result<View<$life, T, $rank, $lower>> {
            let view = self.view();
            Ok(View::new(view.cached, view.frame.index_axis(axis, index)?))
        }
    };
}

macro_rules! index_axis_mut {
    ($rank:tt, $lower:literal) => {
        index_axis!('_, $rank, $lower);

        /// The mutable slice at `index` along `axis`, whose rank is one less.
        ///
        /// # Errors
        /// If there is no such axis or index.
        pub fn index_axis_mut(
            &mut self,
            axis: usize,
            index: usize,
        ) -> Result<ViewMut<'_, T, $rank, $lower>> {
            let (cached, frame) = self.parts_mut();
            Ok(ViewMut::new(cached, frame.index_axis(axis, index)?))
        }
    };
}

// Stable Rust cannot write `R - 1` in a type.
macro_rules! lower_rank_slices {
    ($($rank:literal => $lower:literal),*) => {$(
        impl<T: Element> Array<T, $rank> {
            index_axis_mut!($rank, $lower);
        }

        impl<'a, T: Element, const D: usize> View<'a, T, D, $rank> {
            index_axis!('a, D, $lower);
        }

        impl<T: Element, const D: usize> ViewMut<'_, T, D, $rank> {
            index_axis_mut!(D, $lower);
        }
    )*};
}

lower_rank_slices!(2 => 1, 3 => 2, 4 => 3);
