//! The ways to name a box and a shape.

use std::ops::{Bound, Range, RangeBounds};
use std::ops::{RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// A box of rank `D`, as one range per axis: `[0..8, 2..5]`, a tuple of any kinds of range such as
/// `(.., 2..)`, or a plain range in one dimension.
pub trait Region<const D: usize> {
    /// The ranges, with open ends closed by `shape`. They may be out of bounds.
    fn ranges(self, shape: [usize; D]) -> [Range<usize>; D];
}

fn close(range: &impl RangeBounds<usize>, length: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    start..end
}

impl<B: RangeBounds<usize>, const D: usize> Region<D> for [B; D] {
    fn ranges(self, shape: [usize; D]) -> [Range<usize>; D] {
        std::array::from_fn(|axis| close(&self[axis], shape[axis]))
    }
}

macro_rules! plain_regions {
    ($($range:ty),*) => {$(
        impl Region<1> for $range {
            fn ranges(self, shape: [usize; 1]) -> [Range<usize>; 1] {
                [self].ranges(shape)
            }
        }
    )*};
}

plain_regions!(Range<usize>, RangeInclusive<usize>, RangeFull);
plain_regions!(RangeFrom<usize>, RangeTo<usize>, RangeToInclusive<usize>);

macro_rules! tuple_region {
    ($rank:literal: $($range:ident $axis:tt),*) => {
        impl<$($range: RangeBounds<usize>),*> Region<$rank> for ($($range),*) {
            fn ranges(self, shape: [usize; $rank]) -> [Range<usize>; $rank] {
                [$(close(&self.$axis, shape[$axis])),*]
            }
        }
    };
}

tuple_region!(2: Y 0, X 1);
tuple_region!(3: Z 0, Y 1, X 2);
tuple_region!(4: W 0, Z 1, Y 2, X 3);

/// A shape for [`resize`](crate::Array::resize): `[usize; D]`, or a plain length in one dimension.
pub trait Shape<const D: usize> {
    /// The length of each axis.
    fn lengths(self) -> [usize; D];
}

impl<const D: usize> Shape<D> for [usize; D] {
    fn lengths(self) -> [usize; D] {
        self
    }
}

impl Shape<1> for usize {
    fn lengths(self) -> [usize; 1] {
        [self]
    }
}
