//! Equality, approximate equality and `Debug`. All look at the values as they read now.

use std::fmt::{self, Debug};

use approx::{AbsDiffEq, RelativeEq, UlpsEq};

use super::{Array, Array1, View, ViewMut};
use crate::element::{Element, scalars};

/// The elements that `Debug` shows at each end.
const SHOWN: usize = 3;

impl<T: Element, const D: usize, const R: usize> View<'_, T, D, R> {
    /// Whether the shapes are equal and `agree` holds for every pair of components.
    fn agrees_with<const E: usize>(
        &self,
        other: &View<T, E, R>,
        agree: impl Fn(&T::Scalar, &T::Scalar) -> bool,
    ) -> bool {
        self.shape() == other.shape()
            && self.iter().zip(other).all(|(ours, theirs)| {
                let (ours, theirs) = ([ours], [theirs]);
                let mut pairs = scalars(&ours).iter().zip(scalars(&theirs));
                pairs.all(|(ours, theirs)| agree(ours, theirs))
            })
    }
}

macro_rules! impl_comparisons {
    ($($kind:ty $(, $rank:ident)?;)*) => {$(
        impl<T: Element, const D: usize $(, const $rank: usize)?> PartialEq for $kind {
            fn eq(&self, other: &Self) -> bool {
                self.view().agrees_with(&other.view(), PartialEq::eq)
            }
        }

        impl<T: Element, const D: usize $(, const $rank: usize)?> AbsDiffEq for $kind
        where
            T::Scalar: AbsDiffEq<Epsilon = T::Scalar>,
        {
            type Epsilon = T::Scalar;

            fn default_epsilon() -> T::Scalar {
                T::Scalar::default_epsilon()
            }

            fn abs_diff_eq(&self, other: &Self, epsilon: T::Scalar) -> bool {
                self.view().agrees_with(&other.view(), |a, b| a.abs_diff_eq(b, epsilon))
            }
        }

        impl<T: Element, const D: usize $(, const $rank: usize)?> RelativeEq for $kind
        where
            T::Scalar: RelativeEq<Epsilon = T::Scalar>,
        {
            fn default_relative_epsilon() -> T::Scalar {
                T::Scalar::default_relative_epsilon()
            }

            fn default_max_relative() -> T::Scalar {
                T::Scalar::default_max_relative()
            }

            fn relative_eq(&self, other: &Self, epsilon: T::Scalar, relative: T::Scalar) -> bool {
                self.view().agrees_with(&other.view(), |a, b| a.relative_eq(b, epsilon, relative))
            }
        }

        impl<T: Element, const D: usize $(, const $rank: usize)?> UlpsEq for $kind
        where
            T::Scalar: UlpsEq<Epsilon = T::Scalar>,
        {
            fn default_max_ulps() -> u32 {
                T::Scalar::default_max_ulps()
            }

            fn ulps_eq(&self, other: &Self, epsilon: T::Scalar, ulps: u32) -> bool {
                self.view().agrees_with(&other.view(), |a, b| a.ulps_eq(b, epsilon, ulps))
            }
        }
    )*};
}

impl_comparisons! {
    Array<T, D>;
    View<'_, T, D, R>, R;
    ViewMut<'_, T, D, R>, R;
}

impl<T: Element + PartialEq> PartialEq<[T]> for Array1<T> {
    fn eq(&self, other: &[T]) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter().copied())
    }
}

impl<T: Element + PartialEq, const N: usize> PartialEq<[T; N]> for Array1<T> {
    fn eq(&self, other: &[T; N]) -> bool {
        *self == other[..]
    }
}

impl<T: Element + PartialEq> PartialEq<Vec<T>> for Array1<T> {
    fn eq(&self, other: &Vec<T>) -> bool {
        *self == other[..]
    }
}

/// The first and last few elements.
struct Ends<'a, T: Element, const D: usize, const R: usize>(View<'a, T, D, R>);

impl<T: Element + Debug, const D: usize, const R: usize> Debug for Ends<'_, T, D, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let len = self.0.len();
        let values = |range: std::ops::Range<usize>| range.filter_map(|flat| self.0.get(flat));
        let mut list = formatter.debug_list();
        if len <= 2 * SHOWN + 2 {
            return list.entries(values(0..len)).finish();
        }
        list.entries(values(0..SHOWN)).entry(&format_args!(".."));
        list.entries(values(len - SHOWN..len)).finish()
    }
}

impl<T: Element + Debug, const D: usize> Debug for Array<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct(&format!("Array{D}")))
            .field("shape", &self.shape())
            .field("mode", &self.mode())
            .field("values", &Ends(self.view()))
            .finish()
    }
}

impl<T: Element + Debug, const D: usize, const R: usize> View<'_, T, D, R> {
    fn describe(&self, name: &str, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct(name))
            .field("origin", &self.origin())
            .field("shape", &self.shape())
            .field("values", &Ends(*self))
            .finish()
    }
}

impl<T: Element + Debug, const D: usize, const R: usize> Debug for View<'_, T, D, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.describe("View", formatter)
    }
}

impl<T: Element + Debug, const D: usize, const R: usize> Debug for ViewMut<'_, T, D, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.view().describe("ViewMut", formatter)
    }
}
