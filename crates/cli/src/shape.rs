//! Shapes of any rank, and the boxes within them.

use std::ops::Range;

use anyhow::{Result, bail};
pub use zfarray::axes::{checked_len, coded, runs};

/// One range for each axis.
pub type Region = Vec<Range<usize>>;

/// The values in a piece: enough to share among threads, and few enough to stay in their caches.
pub const PIECE_LEN: usize = 1 << 19;

/// The largest slab that is held in order to pass through a pipe without a temporary file.
const MAX_SLAB_BYTES: usize = 32 << 20;

/// A shape from the command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(pub Vec<usize>);

impl Shape {
    /// Takes `64,128`, `64x128` and `(64, 128)`.
    pub fn parse(text: &str) -> Result<Self> {
        let inner = text.trim().trim_matches(['(', ')', '[', ']']);
        let words = inner.split([',', 'x', 'X', '×', ' ']);
        let lengths = words.filter(|word| !word.is_empty()).map(str::parse);
        match lengths.collect::<Result<Vec<_>, _>>() {
            Ok(lengths) if !lengths.is_empty() => Ok(Self(lengths)),
            _ => bail!("expected lengths with the slowest axis first, such as 64,128,128"),
        }
    }
}

pub fn whole(shape: &[usize]) -> Region {
    shape.iter().map(|&length| 0..length).collect()
}

pub fn lengths(region: &[Range<usize>]) -> Vec<usize> {
    region.iter().map(Range::len).collect()
}

pub fn len(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

pub fn overlap(a: &[Range<usize>], b: &[Range<usize>]) -> Option<Region> {
    let ranges = std::iter::zip(a, b).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end));
    ranges
        .map(|range| (!range.is_empty()).then_some(range))
        .collect()
}

/// Boxes of at most `len` elements that follow each other in a row-major buffer.
pub fn stretches(shape: &[usize], len: usize) -> impl Iterator<Item = Region> + use<> {
    let slice = |axis: usize| shape[axis + 1..].iter().product::<usize>().max(1);
    let axis = (0..shape.len())
        .find(|&axis| slice(axis) <= len)
        .expect("the last axis");
    let (step, shape) = (len / slice(axis), shape.to_vec());
    let lines = if shape.contains(&0) {
        0
    } else {
        shape[..axis].iter().product()
    };
    (0..lines).flat_map(move |mut line| {
        let mut region = whole(&shape);
        for range in region[..axis].iter_mut().rev() {
            (*range, line) = (line % range.end..line % range.end + 1, line / range.end);
        }
        let end = shape[axis];
        (0..end).step_by(step).map(move |start| {
            region[axis] = start..end.min(start + step);
            region.clone()
        })
    })
}

/// The fewest elements in a piece that lets pieces follow each other in a plain file, unless that
/// would take too much memory.
pub fn slab_len(shape: &[usize], element_bytes: usize) -> Option<usize> {
    let padded = shape[1..].iter().map(|length| length.next_multiple_of(4));
    let slab = padded.fold(4, usize::saturating_mul);
    let held = shape[0].min(4) * shape[1..].iter().product::<usize>();
    (held.saturating_mul(element_bytes) <= MAX_SLAB_BYTES).then_some(slab)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_follow_each_other() {
        for most in [1, 3, 9, 20, 45, 1000] {
            let all =
                stretches(&[2, 3, 5, 4], most).inspect(|stretch| assert!(len(stretch) <= most));
            assert!(
                all.flat_map(|stretch| runs(&whole(&[2, 3, 5, 4]), &stretch))
                    .flatten()
                    .eq(0..120)
            );
        }
    }
}
