//! Sampling and least squares.

use super::Shape;
use crate::entropy::{BitReader, BitWriter};

/// Samples are handled in groups of this many, one to a lane.
pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

/// Sample `number` of an evenly spread sequence of places in a box.
#[inline(always)]
pub fn place(number: usize, lengths: Shape) -> Shape {
    // The fractions of the square roots of 7, 3 and 2, and of the golden ratio.
    const TURNS: [u32; 4] = [0xa54f_f53a, 0xbb67_ae85, 0x6a09_e667, 0x9e37_79b9];
    let along = |axis: usize| {
        let fraction = TURNS[axis].wrapping_mul(number as u32 + 1);
        ((u64::from(fraction) * lengths[axis] as u64) >> 32) as usize
    };
    [along(0), along(1), along(2), along(3)]
}

/// About the bits that a residual takes, less a constant.
#[inline(always)]
pub fn cost(residual: f64) -> f64 {
    // The bits of a float are a piecewise linear logarithm, the same on every platform.
    let size = (1.0 + 2.0 * residual.abs()) as f32;
    f64::from((size.to_bits() - 1f32.to_bits()) as i32) / f64::from(1 << 23)
}

/// A predictor's weight, in the fixed point in which it is stored.
#[derive(Clone, Copy, Default)]
pub struct Weight(i16);

impl Weight {
    const ONE: f64 = 4096.0;

    pub const fn new(weight: f64) -> Self {
        Self((weight * Self::ONE + 0.5f64.copysign(weight)) as i16)
    }

    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from(self.0) / Self::ONE
    }

    pub fn write(self, out: &mut BitWriter) {
        out.put(self.0 as u64, 16);
    }

    pub fn read(bits: &mut BitReader<'_>) -> Self {
        Self(bits.take(16) as i16)
    }
}

/// The normal equations of a least-squares fit with up to `N` weights, factored.
pub struct Equations<const N: usize> {
    /// The lower Cholesky factor.
    factor: [[f64; N]; N],
    /// The right-hand side, divided by that factor.
    target: [f64; N],
}

impl<const N: usize> Equations<N> {
    /// Factors the lower triangle of the first `size` equations.
    pub fn new(mut factor: [[f64; N]; N], mut target: [f64; N], size: usize) -> Self {
        for i in 0..size {
            // A little ridge keeps taps that say the same, or nothing, from getting huge weights.
            let ridge = 1e-9 * factor[i][i] + 1e-6;
            for j in 0..=i {
                let rest = factor[i][j] - (0..j).map(|k| factor[i][k] * factor[j][k]).sum::<f64>();
                factor[i][j] = if j < i {
                    rest / factor[j][j]
                } else {
                    (rest.max(0.0) + ridge).sqrt()
                };
            }
            let known: f64 = (0..i).map(|k| factor[i][k] * target[k]).sum();
            target[i] = (target[i] - known) / factor[i][i];
        }
        Self { factor, target }
    }

    /// The best weights if only the first `size` taps are used.
    pub fn solve(&self, size: usize) -> [Weight; N] {
        let mut weights = [Weight::default(); N];
        for i in (0..size).rev() {
            // Later weights are already rounded, so this one makes up for that.
            let known: f64 = (i + 1..size)
                .map(|k| self.factor[k][i] * weights[k].get())
                .sum();
            weights[i] = Weight::new((self.target[i] - known) / self.factor[i][i]);
        }
        weights
    }
}
