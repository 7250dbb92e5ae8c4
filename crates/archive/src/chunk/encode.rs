//! Choosing a grid and a predictor for a chunk, and holding every value to the bound.
//!
//! The steps leave room for rounding, so that hardly any value misses its bound. Each one is still
//! checked as the decoder will compute it, and one that misses is stored exactly.

use super::grid::{Floating, Grid, Linear, MAX_STEPS, common_step, power_of_two_below};
use super::{Kind, Method, Scratch, exceptions};
use crate::entropy::Encoder;
use crate::predict::interpolation::Interpolation;
use crate::predict::lorenzo::Lorenzo;
use crate::predict::{Shape, Source};
use crate::survey::Extremes;
use crate::word::Float;
use crate::word::Word;

/// Up to this many steps between the extremes, 32-bit lanes are exact enough.
const NARROW_STEPS: f64 = (1 << 20) as f64;
/// Steps outside this range, or their reciprocals, would overflow or lose bits.
const STEPS: std::ops::RangeInclusive<f64> = 1e-300..=1e290;

/// A chunk, and which of its values are ordinary: finite, not fill, and within the grid's reach.
#[derive(Clone, Copy)]
pub struct Chunk<'a, T> {
    values: &'a [T],
    shape: Shape,
    low: T,
    high: T,
    missing: T,
}

impl<'a, T: Float> Chunk<'a, T> {
    /// `missing` is NaN if no value was declared so.
    pub fn new(values: &'a [T], shape: Shape, missing: f64) -> Self {
        let mut extremes = Extremes::FINITE.narrow(values, missing);
        if extremes.may_hold_fill() {
            extremes = extremes.without_fills(extremes.inside::<T>().narrow(values, missing));
        }
        let (low, high) = (T::narrow(extremes.low), T::narrow(extremes.high));
        Self {
            values,
            shape,
            low,
            high,
            missing: T::narrow(missing),
        }
    }

    #[inline(always)]
    pub fn is_ordinary(&self, value: T) -> bool {
        (value >= self.low) & (value <= self.high) & (value != self.missing)
    }

    fn extremes(&self) -> Extremes {
        Extremes {
            low: self.low.widen(),
            high: self.high.widen(),
        }
    }

    /// A few of the ordinary values other than zero.
    fn sample(&self) -> impl Iterator<Item = T> {
        let values = self
            .values
            .iter()
            .step_by((self.values.len() / 128) | 1)
            .copied();
        values.filter(|&value| self.is_ordinary(value) && !value.is_zero())
    }

    /// Whether more than a few in a hundred values are not ordinary.
    fn is_masked(&self) -> bool {
        let probes = self.values.iter().step_by((self.values.len() / 128) | 1);
        probes.filter(|&&value| !self.is_ordinary(value)).count() > 2
    }

    /// Whether most values are further from the next float than `step`.
    fn is_coarser_than(&self, step: f64) -> bool {
        let spacing = |value: T| (value.abs() * T::epsilon()).widen();
        self.sample()
            .map(|value| if spacing(value) > 1.5 * step { 1 } else { -1 })
            .sum::<i32>()
            > 0
    }

    /// A power of two, not below `least`, of which all ordinary values are multiples.
    fn existing_step(&self, least: f64) -> Option<f64> {
        let suits = |step: &f64| *step >= least && !self.is_coarser_than(step / 2.0);
        Some(common_step(self.sample())).filter(suits)?;
        let ordinary = |&value: &T| {
            if self.is_ordinary(value) {
                value
            } else {
                T::zero()
            }
        };
        let step = vectorised!(common_step(self.values.iter().map(ordinary)));
        Some(step).filter(|step| suits(step) && STEPS.contains(step))
    }

    /// Codes each value to within `tolerance`, which may be zero.
    pub fn encode_absolute(mut self, tolerance: f64, scratch: &mut Scratch, out: &mut Vec<u8>) {
        let tolerance = tolerance.min(STEPS.end() / 2.0);
        // Multiples of a power of two are floats or finer than floats, so they need no margin.
        let existing = self.existing_step(2.0 * tolerance);
        let exact_step = existing.unwrap_or(power_of_two_below(2.0 * tolerance));
        if self.low >= self.high || !STEPS.contains(&exact_step) || self.is_coarser_than(exact_step)
        {
            return self.encode_relative(0.0, scratch, out);
        }
        let reach = MAX_STEPS * exact_step;
        if self.extremes().magnitude() > reach {
            let within = Extremes {
                low: (-reach).max(self.low.widen()),
                high: reach.min(self.high.widen()),
            };
            let within = within.narrow(self.values, self.missing.widen());
            let beyond = self
                .sample()
                .map(|value| if value.abs().widen() > reach { 1 } else { -1 });
            if within.low > within.high || beyond.sum::<i32>() > 0 {
                return self.encode_relative(0.0, scratch, out);
            }
            (self.low, self.high) = (T::narrow(within.low), T::narrow(within.high));
        }
        let Extremes { low, high } = self.extremes();
        let rounding = 0.5 * T::epsilon().widen() + 3.0 * f64::EPSILON;
        let step = 2.0 * (tolerance - rounding * self.extremes().magnitude());
        let grid = |step: f64| Linear::new(step, low / 2.0 + high / 2.0, tolerance);
        let whole = grid(step.max(exact_step));
        let wide = (high - low) / whole.step > NARROW_STEPS;

        let (lorenzo, lorenzo_cost) = self.plan_lorenzo(whole);
        // Interpolation works in floats as wide as the lanes, which round too.
        let lane_rounding = if wide {
            f64::EPSILON
        } else {
            f32::EPSILON.into()
        };
        let step = step - 1.5 * lane_rounding * (high - low + 4.0 * whole.step);
        if step > 0.7 * whole.step {
            let (interpolation, cost) = Interpolation::plan(&Sampler(self, grid(step)), self.shape);
            if cost < lorenzo_cost {
                let encode = if wide {
                    Self::interpolate::<i64>
                } else {
                    Self::interpolate::<i32>
                };
                return encode(self, grid(step), &interpolation, scratch, out);
            }
        }
        let encode = if wide {
            Self::difference::<i64, _>
        } else {
            Self::difference::<i32, _>
        };
        encode(self, whole, Kind::Linear, &lorenzo, scratch, out);
    }

    /// Codes each value to within `share` of itself, which may be zero.
    pub fn encode_relative(self, share: f64, scratch: &mut Scratch, out: &mut Vec<u8>) {
        let grid = vectorised!(Floating::new(self.values, share));
        let lorenzo = self.plan_lorenzo(grid).0;
        let wide = [self.low, self.high]
            .iter()
            .any(|&end| grid.position(end).abs() > NARROW_STEPS);
        let encode = if wide {
            Self::difference::<i64, _>
        } else {
            Self::difference::<i32, _>
        };
        encode(self, grid, Kind::Floating, &lorenzo, scratch, out);
    }

    fn plan_lorenzo(self, grid: impl Grid<T>) -> (Lorenzo, f64) {
        // Higher orders run away across a masked area, and pay for it on the far side.
        let max_order = if self.is_masked() { 1 } else { usize::MAX };
        Lorenzo::plan(&Sampler(self, grid), self.shape, max_order)
    }

    fn difference<W: Word, G: Grid<T>>(
        self,
        grid: G,
        kind: Kind,
        lorenzo: &Lorenzo,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        let [words, history, _] = &mut scratch.boxes;
        let words = words.take::<W>(self.values.len());
        scratch.mask.resize(words.len(), false);
        let any = vectorised!(self.round(grid, words, &mut scratch.mask));
        let mask = any.then_some(&scratch.mask[..]);
        lorenzo.encode(words, self.shape, mask, history);

        let mut encoder = Encoder::new(&mut scratch.entropy, self.values.len());
        grid.write(encoder.plain);
        lorenzo.write(self.shape, encoder.plain);
        encoder.put(words, self.shape);
        exceptions::encode(self.values, mask, self.shape, &mut encoder);
        out.push(
            Method {
                kind,
                wide: W::BITS == 64,
            }
            .byte(),
        );
        encoder.finish(&mut scratch.boxes[0], out);
    }

    /// Rounds the values to the grid, marks the exceptions, and returns whether there are any.
    #[inline(always)]
    fn round<W: Word>(self, grid: impl Grid<T>, words: &mut [W], mask: &mut [bool]) -> bool {
        let mut any = false;
        for ((&value, word), exception) in self.values.iter().zip(words).zip(mask) {
            *word = W::wrap(grid.index(value));
            *exception = !(self.is_ordinary(value) & grid.accepts(value, grid.value(*word)));
            any |= *exception;
        }
        any
    }

    fn interpolate<W: Word>(
        self,
        grid: Linear,
        interpolation: &Interpolation,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        let positions = scratch.boxes[0].take::<W::Real>(self.values.len());
        vectorised!(self.locate(grid, positions));
        let mut encoder = Encoder::new(&mut scratch.entropy, self.values.len());
        Grid::<T>::write(grid, encoder.plain);
        interpolation.encode::<W>(&mut scratch.boxes, self.is_masked(), &mut encoder);

        let positions = scratch.boxes[0].take::<W::Real>(self.values.len());
        scratch.mask.resize(positions.len(), false);
        let any = vectorised!(self.check(grid, positions, &mut scratch.mask));
        exceptions::encode(
            self.values,
            any.then_some(&scratch.mask),
            self.shape,
            &mut encoder,
        );
        out.push(
            Method {
                kind: Kind::Interpolated,
                wide: W::BITS == 64,
            }
            .byte(),
        );
        encoder.finish(&mut scratch.boxes[0], out);
    }

    #[inline(always)]
    fn locate<R: Float>(self, grid: Linear, positions: &mut [R]) {
        for (position, &value) in positions.iter_mut().zip(self.values) {
            let exact = R::narrow(grid.position(value));
            *position = if self.is_ordinary(value) {
                exact
            } else {
                R::nan()
            };
        }
    }

    /// Marks the exceptions, given the positions that the decoder will have.
    #[inline(always)]
    fn check<R: Float>(self, grid: Linear, positions: &[R], mask: &mut [bool]) -> bool {
        let mut any = false;
        for ((&value, position), exception) in self.values.iter().zip(positions).zip(mask) {
            *exception =
                !(self.is_ordinary(value) & grid.accepts(value, grid.at(position.widen())));
            any |= *exception;
        }
        any
    }
}

struct Sampler<'a, T, G>(Chunk<'a, T>, G);

impl<T: Float, G: Grid<T>> Sampler<'_, T, G> {
    #[inline(always)]
    fn position(&self, value: T) -> f64 {
        let position = self.1.position(value);
        if self.0.is_ordinary(value) {
            position
        } else {
            f64::NAN
        }
    }
}

impl<T: Float, G: Grid<T>> Source for Sampler<'_, T, G> {
    #[inline(always)]
    fn at(&self, index: usize) -> f64 {
        self.position(self.0.values[index])
    }

    #[inline(always)]
    fn run<const N: usize>(&self, start: usize) -> [f64; N] {
        let mut positions = [0.0; N];
        for (position, &value) in positions.iter_mut().zip(&self.0.values[start..][..N]) {
            *position = self.position(value).round_ties_even();
        }
        positions
    }
}
