//! Three ways to hold the cells. Each runs the same row kernel, on the same threads and vectors.

use half::f16;
use rayon::prelude::*;
use zfarray::{Array2, Backend};

use crate::euler::{self, Cell, RADIUS};

pub trait Grid: Clone {
    /// Overwrites `next` with the state one step later.
    fn step(&self, next: &mut Self) -> zfarray::Result<()>;

    fn cells(&self) -> Vec<Cell>;

    fn bytes(&self) -> usize;
}

impl Grid for Array2<Cell> {
    fn step(&self, next: &mut Self) -> zfarray::Result<()> {
        euler::stencil().apply(
            self,
            next.overwrite(),
            #[inline(always)]
            |_, now, next| euler::advance_row(|offset| now.at(offset), next),
        )
    }

    fn cells(&self) -> Vec<Cell> {
        self.to_vec()
    }

    fn bytes(&self) -> usize {
        self.memory().total()
    }
}

/// A `Vec` of `f64` or `f16` cells, with a margin of solid ones.
#[derive(Clone)]
pub struct Plain<Number> {
    width: usize,
    cells: Vec<[Number; 4]>,
}

impl<Number: Copy> Plain<Number> {
    pub fn new(size: usize, narrow: fn(f64) -> Number) -> Self {
        let width = size + 2 * RADIUS;
        let cell = |flat: usize| {
            let index = [flat / width, flat % width].map(|at| at.wrapping_sub(RADIUS));
            match index.iter().all(|&at| at < size) {
                true => euler::initial(index, size).map(narrow),
                false => [narrow(0.0); 4],
            }
        };
        let cells = (0..width * width).map(cell).collect();
        Self { width, cells }
    }
}

impl<Number: Stored> Grid for Plain<Number> {
    fn step(&self, next: &mut Self) -> zfarray::Result<()> {
        const BAND: usize = 16;
        let (width, margin) = (self.width, RADIUS * self.width);
        let bands = next.cells[margin..width * width - margin].par_chunks_mut(BAND * width);
        bands.enumerate().for_each(|(band, next)| {
            let now = &self.cells[band * BAND * width..][..next.len() + 2 * margin];
            Number::advance_band(now, next, width);
        });
        Ok(())
    }

    fn cells(&self) -> Vec<Cell> {
        let inner = RADIUS..self.width - RADIUS;
        let row = |j: usize| &self.cells[j * self.width..][inner.clone()];
        let cells = inner.clone().flat_map(row);
        cells.map(|cell| cell.map(Into::into)).collect()
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.cells[..])
    }
}

pub trait Stored: Copy + Into<f64> + Send + Sync {
    /// Advances some rows. `now` has them and `RADIUS` more on each side.
    fn advance_band(now: &[[Self; 4]], next: &mut [[Self; 4]], width: usize);
}

impl Stored for f64 {
    fn advance_band(now: &[Cell], next: &mut [Cell], width: usize) {
        for (row, next) in next.chunks_mut(width).enumerate() {
            let first = (row + RADIUS) * width + RADIUS;
            let at = |[j, i]: [isize; 2]| &now[first.wrapping_add_signed(j * width as isize + i)..];
            Backend::current().run(
                #[inline(always)]
                || euler::advance_row(at, &mut next[RADIUS..width - RADIUS]),
            );
        }
    }
}

impl Stored for f16 {
    fn advance_band(now: &[[Self; 4]], next: &mut [[Self; 4]], width: usize) {
        let now: Vec<Cell> = now.iter().map(|cell| cell.map(f64::from)).collect();
        let mut wide = vec![[0.0; 4]; next.len()];
        f64::advance_band(&now, &mut wide, width);
        for (next, wide) in next.iter_mut().zip(wide) {
            *next = wide.map(Self::from_f64);
        }
    }
}
