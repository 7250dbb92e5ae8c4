//! Plain definitions that several test binaries check the library against.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::ops::Range;

use bytemuck::{Pod, cast_slice};

/// Equality that counts NaN as itself, and tells the two zeros apart.
pub fn same_bits<T: Pod>(a: &[T], b: &[T]) -> bool {
    cast_slice::<T, u8>(a) == cast_slice::<T, u8>(b)
}

/// The row-major position of `index`.
pub fn flat<const D: usize>(shape: [usize; D], index: [usize; D]) -> usize {
    (0..D).fold(0, |flat, axis| flat * shape[axis] + index[axis])
}

/// Every index of `shape`, in row-major order.
pub fn indices<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    indices_in(shape.map(|length| 0..length))
}

/// The same for a box.
pub fn indices_in<const D: usize>(region: [Range<usize>; D]) -> impl Iterator<Item = [usize; D]> {
    (0..region.iter().map(Range::len).product()).map(move |mut flat: usize| {
        let mut index = [0; D];
        for axis in (0..D).rev() {
            index[axis] = region[axis].start + flat % region[axis].len();
            flat /= region[axis].len();
        }
        index
    })
}
