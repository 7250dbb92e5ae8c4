//! Shapes of any rank, for front ends that take whatever NumPy can hold.
//!
//! Blocks have one to four axes, and pad each to a multiple of 4. So a field is [`coded`] without
//! its axes of length 1, and its original shape is stored beside it: in the
//! [header](crate::file::Header::original_shape) of a `.zfa` file, or in the [`footer`] of a zfp
//! stream.
//!
//! ```
//! use zfarray::{axes, zfp};
//!
//! let (original, values) = ([1, 1, 16, 16], [0.5f32; 256]);
//! let mut stream = zfp::compress(&values, &axes::coded(&original), zfp::Mode::Rate(8.0))?;
//! stream.extend(axes::footer(&original));
//!
//! let coded = zfp::Header::read(&stream)?.shape;
//! assert_eq!(coded, [16, 16]);
//! assert_eq!(axes::original(&stream, &coded), original);
//! # Ok::<(), zfarray::Error>(())
//! ```

use std::ops::Range;

use crate::error::{Error, Result};

/// The most axes of an original shape: as many as NumPy allows.
pub const MAX_AXES: usize = 64;

/// The length of the longest [`footer`].
pub const MAX_FOOTER_BYTES: usize = 8 * (MAX_AXES + 2);

const MARK: [u8; 8] = *b"zfa-axes";

/// The number of elements.
///
/// # Errors
/// If there are too many axes, or that number or a stride comes near overflow.
pub fn checked_len(shape: &[usize]) -> Result<usize> {
    let axes = shape.len();
    if axes > MAX_AXES {
        let message = format!("{axes} axes are more than {MAX_AXES}");
        return Err(Error::invalid(message));
    }
    match (shape.iter()).try_fold(16_usize, |cells, &n| cells.checked_mul(n.max(1))) {
        Some(_) => Ok(shape.iter().product()),
        None => Err(Error::invalid(format!("shape {shape:?} is too large"))),
    }
}

/// The shape in which values are coded. Axes of length 1 are dropped, and the slowest axes are
/// merged until four are left. Row-major order is the same in both shapes.
pub fn coded(original: &[usize]) -> Vec<usize> {
    let mut shape: Vec<_> = original.iter().copied().filter(|&n| n != 1).collect();
    if shape.is_empty() || shape.len() > 4 {
        let merged = shape.drain(..shape.len().saturating_sub(3)).product();
        shape.insert(0, merged);
    }
    shape
}

/// As [`coded`], for a zfp stream. Its header cannot hold an empty shape, so one zero stands in.
pub fn coded_in_stream(original: &[usize]) -> Vec<usize> {
    coded(if original.contains(&0) { &[] } else { original })
}

/// What to write after a zfp stream whose shape is [`coded_in_stream`]: usually nothing.
///
/// zfp's readers ignore what follows a stream. So the original lengths go there, then their count,
/// then a mark, in 8 little-endian bytes each.
pub fn footer(original: &[usize]) -> Vec<u8> {
    if coded_in_stream(original) == original {
        return Vec::new();
    }
    let numbers = original.iter().copied().chain([original.len()]);
    let words = numbers.map(|number| (number as u64).to_le_bytes());
    words.chain([MARK]).flatten().collect()
}

/// The shape in the [`footer`] that ends `tail`, if there is one and it agrees with the stream's
/// own shape `coded`, or else that.
pub fn original(tail: &[u8], coded: &[usize]) -> Vec<usize> {
    let listed = || {
        let [rest @ .., count, MARK] = tail.as_rchunks().1 else {
            return None;
        };
        let number = |word: &[u8; 8]| usize::try_from(u64::from_le_bytes(*word)).ok();
        let count = number(count).filter(|&count| count <= MAX_AXES)?;
        let lengths = &rest[rest.len().checked_sub(count)?..];
        lengths.iter().map(number).collect::<Option<Vec<_>>>()
    };
    let agrees = |own: &Vec<_>| checked_len(own).is_ok() && coded_in_stream(own) == coded;
    listed().filter(agrees).unwrap_or_else(|| coded.to_vec())
}

/// The stretches of a row-major buffer that holds `outer` which make up `inner`, in order.
#[doc(hidden)]
pub fn runs(
    outer: &[Range<usize>],
    inner: &[Range<usize>],
) -> impl Iterator<Item = Range<usize>> + use<> {
    let len = |region: &[Range<usize>]| region.iter().map(Range::len).product::<usize>();
    let split = (0..outer.len()).rfind(|&axis| outer[axis] != inner[axis]);
    let split = split.unwrap_or(0);
    let (length, count) = (len(&inner[split..]), len(&inner[..split]));
    let (outer, inner) = (outer.to_vec(), inner.to_vec());
    (0..if length == 0 { 0 } else { count }).map(move |mut number| {
        let (mut start, mut stride) = (0, 1);
        for axis in (0..outer.len()).rev() {
            start += stride * (inner[axis].start - outer[axis].start);
            if axis < split {
                start += stride * (number % inner[axis].len());
                number /= inner[axis].len();
            }
            stride *= outer[axis].len();
        }
        start..start + length
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unit_axes_are_dropped_and_extra_ones_merged() {
        assert_eq!(coded(&[1, 1, 16, 16]), [16, 16]);
        assert_eq!(coded(&[2, 3, 1, 4, 5, 6, 7]), [24, 5, 6, 7]);
        assert_eq!(coded(&[]), [1]);
        assert_eq!(coded(&[1, 0]), [0]);
    }

    #[test]
    fn a_footer_counts_only_if_it_agrees() {
        for shape in [&[][..], &[0, 4], &[3, 1, 5], &[2; 6]] {
            let tail = [&[7; 3][..], &footer(shape)].concat();
            assert_eq!(original(&tail, &coded_in_stream(shape)), shape);
            assert_eq!(original(&tail, &[9]), [9]);
        }
        assert!(footer(&[3, 5]).is_empty());
    }

    #[test]
    fn runs_merge_across_whole_rows() {
        let outer = [2..6, 0..3, 10..15];
        let runs = |inner: [_; 3]| runs(&outer, &inner).collect::<Vec<_>>();
        assert_eq!(runs([3..5, 1..3, 10..15]), [20..30, 35..45]);
        assert_eq!(runs([2..3, 0..2, 11..13]), [1..3, 6..8]);
        assert_eq!(runs(outer.clone()).len(), 1);
        assert!(runs([2..6, 0..3, 12..12]).is_empty());
    }
}
