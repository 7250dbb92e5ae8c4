//! The two predictors, and what they share: sampling, and weights fitted by least squares.

pub mod interpolation;
pub mod lorenzo;

mod fit;
mod pyramid;

/// The lengths of a chunk along four axes. Lower ranks start with ones.
pub type Shape = [usize; 4];

pub fn volume(shape: Shape) -> usize {
    shape.iter().product()
}

pub fn strides([_, z, y, x]: Shape) -> Shape {
    [z * y * x, y * x, x, 1]
}

/// Values that the predictors can sample before either is chosen.
pub trait Source {
    /// The value at a flat index, in steps of the grid. NaN if it is stored exactly.
    fn at(&self, index: usize) -> f64;

    /// [`at`](Self::at) for `N` values in a row, rounded to the grid.
    fn run<const N: usize>(&self, start: usize) -> [f64; N];
}
