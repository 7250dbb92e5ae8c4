//! Giving a chunk long rows, which both speed and prediction depend on.

use crate::Shape;

/// A last axis shorter than this changes places with the longest.
const MIN_ROW: usize = 16;

/// The shape that a chunk is coded in, without axes of length one. If an axis moves to the end,
/// also its length and the number of values in a slice across it.
pub fn arrange(shape: Shape) -> (Shape, Option<[usize; 2]>) {
    let mut arranged = shape;
    arranged.sort_by_key(|&length| length > 1);
    let longest = (0..4)
        .max_by_key(|&axis| arranged[axis])
        .expect("four axes");
    if arranged[3] >= MIN_ROW || arranged[longest] < MIN_ROW {
        return (arranged, None);
    }
    let moved = [arranged[longest], arranged[longest + 1..].iter().product()];
    arranged[longest..].rotate_left(1);
    (arranged, Some(moved))
}

/// Transposes each of a run of matrices.
pub fn transpose<T: Copy>(from: &[T], [rows, columns]: [usize; 2], to: &mut [T]) {
    for (from, to) in from
        .chunks_exact(rows * columns)
        .zip(to.chunks_exact_mut(rows * columns))
    {
        for (row, values) in from.chunks_exact(columns).enumerate() {
            for (column, &value) in values.iter().enumerate() {
                to[column * rows + row] = value;
            }
        }
    }
}
