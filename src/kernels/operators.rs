//! `+=`, `-=`, `*=` and `/=`, component by component, with another array or with one number.

use std::ops::{AddAssign, DivAssign, MulAssign, SubAssign};

use super::Zip;
use crate::array::Array;
use crate::element::{Element, scalars, scalars_mut};

impl<T: Element, const D: usize> Array<T, D> {
    #[track_caller]
    fn assign_array(&mut self, other: &Self, assign: impl Fn(&mut T::Scalar, T::Scalar) + Sync) {
        let done = Zip::new((self, other)).fold_runs(
            || (),
            #[inline(always)]
            |(), (own, other)| {
                for (own, &other) in scalars_mut(own).iter_mut().zip(scalars(other)) {
                    assign(own, other);
                }
            },
            |(), ()| (),
        );
        if let Err(error) = done {
            panic!("{error}");
        }
    }

    fn map_scalars(&mut self, change: impl Fn(&mut T::Scalar) + Sync) {
        self.map_inplace(|element| {
            (scalars_mut(std::slice::from_mut(element)).iter_mut()).for_each(&change);
        });
    }
}

macro_rules! impl_assign {
    ($($operator:ident $method:ident),+) => {$(
        /// # Panics
        ///
        /// If the shapes differ.
        impl<T: Element, const D: usize> $operator<&Self> for Array<T, D> {
            #[track_caller]
            fn $method(&mut self, other: &Self) {
                self.assign_array(other, $operator::$method);
            }
        }

        impl_assign!(@number $operator $method f32);
        impl_assign!(@number $operator $method f64);
    )+};
    (@number $operator:ident $method:ident $float:ty) => {
        impl<T: Element<Scalar = $float>, const D: usize> $operator<$float> for Array<T, D> {
            fn $method(&mut self, number: $float) {
                self.map_scalars(move |own| own.$method(number));
            }
        }
    };
}

impl_assign!(AddAssign add_assign, SubAssign sub_assign, MulAssign mul_assign, DivAssign div_assign);
