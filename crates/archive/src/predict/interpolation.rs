//! Multilevel interpolation.
//!
//! The chunk is halved again and again, each time along the axis that is then smoothest, down to
//! one value. It is rebuilt in the opposite order: each pass predicts the odd slices from the even
//! ones as the decoder will have them, and rounds the error to a multiple of the step. A pass reads
//! only earlier passes, so it vectorises.

use num_traits::{Float as _, Zero};

use super::fit::{Equations, Weight, cost, place};
use super::pyramid::{Halving, REACH, interpolate, reflect};
use super::{Shape, Source, strides, volume};
use crate::Damaged;
use crate::Result;
use crate::entropy::{Decoder, Encoder};
use crate::word::Float;
use crate::word::{Buffer, Word};

/// Passes with fewer values are cubic, and store no weights.
const MIN_FITTED: usize = 256;
const CUBIC: [Weight; 2] = [Weight::new(-1.0 / 16.0), Weight::new(0.0)];
/// The finest passes hold nearly all values, so the cost is estimated from this many.
const ESTIMATED: usize = 5;
/// Below this cost per value, steps shrink by this many 64ths for each halving of all axes.
const TAPERED_BELOW: f64 = 0.6;
const TAPER: usize = 12;

pub struct Interpolation {
    shape: Shape,
    /// From the finest to the coarsest.
    passes: Vec<Halving>,
    /// By how many 64ths each coarser pass is more exact. Where most residuals are zero, errors in
    /// coarse values spread far, and it pays to keep them small.
    taper: u8,
}

/// The two boxes that the passes alternate between, and the details.
pub type Buffers = [Buffer; 3];

/// A detail and its six neighbours.
type Sample = (f64, [f64; 2 * REACH]);

fn sample_count(pass: Halving) -> usize {
    (volume(pass.details()) / 128).clamp(64, 512)
}

#[inline(always)]
fn offset(index: Shape, strides: Shape) -> usize {
    index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2] + index[3] * strides[3]
}

/// Samples a pass. `coarse` and `detail` take an offset, made with the strides given for each.
#[inline(always)]
fn sample(
    pass: Halving,
    strides: [Shape; 2],
    coarse: impl Fn(usize) -> f64,
    detail: impl Fn(usize) -> f64,
) -> Vec<Sample> {
    let (axis, details, evens) = (pass.axis, pass.details(), pass.coarse()[pass.axis]);
    let mut samples = Vec::with_capacity(sample_count(pass));
    for number in 0..sample_count(pass) {
        let index = place(number, details);
        let (value, along, stride) = (
            detail(offset(index, strides[1])),
            index[axis],
            strides[0][axis],
        );
        let line = offset(index, strides[0]) - along * stride;
        let mut taps = [0.0; 2 * REACH];
        for (index, tap) in (along as isize + 1 - REACH as isize..).zip(&mut taps) {
            *tap = if (index as usize) < evens {
                coarse(line + index as usize * stride)
            } else {
                let (end, mirror) = reflect(index, evens);
                2.0 * coarse(line + end * stride) - coarse(line + mirror * stride)
            };
        }
        if !(value + taps.iter().sum::<f64>()).is_nan() {
            samples.push((value, taps));
        }
    }
    samples
}

#[inline(always)]
fn fit(samples: &[Sample]) -> [Weight; 2] {
    let (mut matrix, mut target) = ([[0.0; 2]; 2], [0.0; 2]);
    for &(value, [a, b, c, d, e, f]) in samples {
        let (error, near, far) = (value - 0.5 * (c + d), b + e - (c + d), a + f - (c + d));
        // Rough places count less, because the cost grows only with the logarithm of an error.
        let weight = 1.0 / (1.0 + error.abs() + 0.25 * near.abs());
        matrix[0][0] += weight * near * near;
        matrix[1][0] += weight * near * far;
        matrix[1][1] += weight * far * far;
        target[0] += weight * near * error;
        target[1] += weight * far * error;
    }
    Equations::new(matrix, target, 2).solve(2)
}

fn fit_pass<R: Float>(pass: Halving, coarse: &[R], details: &[R]) -> [Weight; 2] {
    let strides = [strides(pass.coarse()), strides(pass.details())];
    fit(&sample(
        pass,
        strides,
        |at| coarse[at].widen(),
        |at| details[at].widen(),
    ))
}

/// The axis along which values differ least from the middle of their neighbours.
#[inline(always)]
fn smoothest_axis(source: &impl Source, shape: Shape, strides: Shape) -> Option<usize> {
    let axes = || (0..4).filter(|&axis| shape[axis] > 1);
    if axes().count() < 2 {
        return axes().next();
    }
    let (mut sums, mut counts) = ([0.0; 4], [0; 4]);
    for number in 0..(volume(shape) / 512).clamp(48, 256).min(volume(shape)) {
        let index = place(number, shape);
        let centre = offset(index, strides);
        let value = source.at(centre);
        for axis in axes() {
            let (at, stride) = (index[axis], strides[axis]);
            let bend = if shape[axis] == 2 {
                2.0 * (source.at(centre + stride - 2 * at * stride) - value)
            } else if at == 0 || at + 1 == shape[axis] {
                let inward = if at == 0 {
                    stride as isize
                } else {
                    -(stride as isize)
                };
                let at = |steps: isize| source.at(centre.wrapping_add_signed(steps * inward));
                value + at(2) - 2.0 * at(1)
            } else {
                source.at(centre - stride) + source.at(centre + stride) - 2.0 * value
            };
            if !bend.is_nan() {
                sums[axis] += bend.abs().sqrt();
                counts[axis] += 1;
            }
        }
    }
    let roughness = |axis: usize| sums[axis] / f64::from(counts[axis].max(1));
    axes().min_by(|&a, &b| {
        roughness(a)
            .total_cmp(&roughness(b))
            .then(shape[b].cmp(&shape[a]))
    })
}

impl Interpolation {
    /// Chooses the passes from a sample, and estimates the [`cost`] per value.
    pub fn plan(source: &impl Source, shape: Shape) -> (Self, f64) {
        vectorised!({
            let (mut passes, mut fine, mut strides) = (Vec::new(), shape, strides(shape));
            let (mut total, mut values) = (0.0, 0.0);
            while let Some(axis) = smoothest_axis(source, fine, strides) {
                let (pass, odd) = (Halving { fine, axis }, strides[axis]);
                strides[axis] *= 2;
                if passes.len() < ESTIMATED {
                    // Rounding stands in for the errors that the neighbours will have.
                    let rounded = |index| source.at(index).round_ties_even();
                    let samples =
                        sample(pass, [strides; 2], rounded, |index| source.at(index + odd));
                    let weights = fit(&samples).map(Weight::get);
                    let error = |&(value, taps): &Sample| value - interpolate(taps, weights);
                    let costs = samples
                        .iter()
                        .map(|sample| cost(error(sample).round_ties_even()));
                    let rest = if passes.len() + 1 == ESTIMATED {
                        fine
                    } else {
                        pass.details()
                    };
                    let share = volume(rest) as f64 / sample_count(pass) as f64;
                    total += share * costs.sum::<f64>();
                    values += share * samples.len() as f64;
                }
                passes.push(pass);
                fine = pass.coarse();
            }
            let estimate = if values > 0.0 {
                total / values
            } else {
                f64::INFINITY
            };
            let rank = shape.iter().filter(|&&length| length > 1).count();
            let taper = if rank > 1 && estimate < TAPERED_BELOW {
                TAPER / rank
            } else {
                0
            };
            (
                Self {
                    shape,
                    passes,
                    taper: taper as u8,
                },
                estimate,
            )
        })
    }

    /// The step of a pass, as a share of the grid's.
    fn step(&self, pass: usize) -> f64 {
        64.0 / (64 + usize::from(self.taper) * pass).min(160) as f64
    }

    /// Codes the values in the first of the buffers, and leaves there what the decoder will have.
    /// They are in steps of the grid. For NaN any value will do, and the residual is zero.
    ///
    /// What stands in for NaN would spoil the weights, so a `masked` chunk has them fitted to the
    /// original values. Others fit them to the decoded ones, which is a little better.
    pub fn encode<W: Word>(&self, buffers: &mut Buffers, masked: bool, out: &mut Encoder<'_>) {
        out.plain.put_number(self.taper.into(), 0);
        self.passes
            .iter()
            .for_each(|pass| out.plain.put(pass.axis as u64, 2));
        let ([mut fine, mut coarse], details) = self.boxes::<W>(buffers);
        let (mut end, mut fitted) = (0, Vec::new());
        for pass in &self.passes {
            let details = &mut details[end..][..volume(pass.details())];
            let (whole, half) = (
                &fine[..volume(pass.fine)],
                &mut coarse[..volume(pass.coarse())],
            );
            vectorised!(pass.split(whole, half, details));
            fitted.push(masked.then(|| fit_pass(*pass, half, details)));
            end += details.len();
            (fine, coarse) = (coarse, fine);
        }
        if fine[0].is_nan() {
            fine[0] = W::Real::zero();
        }
        out.plain.put(fine[0].pattern(), W::BITS);
        for (number, pass) in self.passes.iter().enumerate().rev() {
            (fine, coarse) = (coarse, fine);
            end -= volume(pass.details());
            let details = &mut details[end..][..volume(pass.details())];
            let (whole, half) = (
                &mut fine[..volume(pass.fine)],
                &coarse[..volume(pass.coarse())],
            );
            let mut weights = CUBIC;
            if details.len() >= MIN_FITTED {
                weights = fitted[number].unwrap_or_else(|| fit_pass(*pass, half, details));
                weights.iter().for_each(|weight| weight.write(out.plain));
            }
            let weights = weights.map(|weight| W::Real::narrow(weight.get()));
            let step = W::Real::narrow(self.step(number));
            let per_step = step.recip();
            let details: &mut [W] = bytemuck::cast_slice_mut(details);
            vectorised!(
                pass.merge(half, details, whole, weights, move |detail, predicted| {
                    let error = (bytemuck::cast::<W, W::Real>(*detail) - predicted) * per_step;
                    *detail = if error.is_nan() {
                        W::zero()
                    } else {
                        W::round(error)
                    };
                    predicted + detail.real() * step
                })
            );
            out.put(details, pass.details());
        }
    }

    /// Decodes values, in steps of the grid, into the first of the buffers.
    pub fn decode<W: Word>(
        shape: Shape,
        buffers: &mut Buffers,
        source: &mut Decoder<'_>,
    ) -> Result<()> {
        let taper = source.plain.take_number(0, u8::MAX.into())? as u8;
        let (mut plan, mut fine) = (
            Self {
                shape,
                passes: Vec::new(),
                taper,
            },
            shape,
        );
        while volume(fine) > 1 {
            let pass = Halving {
                fine,
                axis: source.plain.take(2) as usize,
            };
            if fine[pass.axis] == 1 {
                return Err(Damaged("an axis is halved too often"));
            }
            plan.passes.push(pass);
            fine = pass.coarse();
        }
        let ([mut fine, mut coarse], details) = plan.boxes::<W>(buffers);
        if plan.passes.len() % 2 == 1 {
            (fine, coarse) = (coarse, fine);
        }
        fine[0] = W::Real::from_pattern(source.plain.take(W::BITS));
        for (number, pass) in plan.passes.iter().enumerate().rev() {
            (fine, coarse) = (coarse, fine);
            let details: &mut [W] =
                bytemuck::cast_slice_mut(&mut details[..volume(pass.details())]);
            let (whole, half) = (
                &mut fine[..volume(pass.fine)],
                &coarse[..volume(pass.coarse())],
            );
            let mut weights = CUBIC;
            if details.len() >= MIN_FITTED {
                weights.fill_with(|| Weight::read(&mut source.plain));
            }
            let weights = weights.map(|weight| W::Real::narrow(weight.get()));
            let step = W::Real::narrow(plan.step(number));
            source.take(details, pass.details());
            vectorised!(
                pass.merge(half, details, whole, weights, move |detail, predicted| {
                    predicted + detail.real() * step
                })
            );
        }
        Ok(())
    }

    fn boxes<'a, W: Word>(
        &self,
        [whole, half, details]: &'a mut Buffers,
    ) -> ([&'a mut [W::Real]; 2], &'a mut [W::Real]) {
        let len = volume(self.shape);
        let halved = self.passes.first().map_or(0, |pass| volume(pass.coarse()));
        ([whole.take(len), half.take(halved)], details.take(len))
    }
}
