//! Lorenzo prediction on the grid's integers, with fitted weights.
//!
//! Each row is differenced one to three times, which partial sums undo. The differences are then
//! predicted from those of earlier rows. The classic predictor gives the nearest of these weights
//! of ±1; fitted weights pass on less of the rounding noise, and use more neighbours. No value's
//! prediction needs its own row, so rows vectorise in both directions.

use fearless_simd::{Simd, SimdBase};
use num_traits::Zero;

use super::fit::{Equations, LANES, Lanes, Weight, cost, place};
use super::{Shape, Source, strides, volume};
use crate::Result;
use crate::entropy::{BitReader, BitWriter};
use crate::word::Float;
use crate::word::{Buffer, Word};

const MAX_ORDER: usize = 3;
const TAPS: usize = 16;
/// The rows that predict a row, as offsets along the three outer axes. Those in the same plane
/// come first, then those in the same volume.
const ROWS: [[isize; 3]; 12] = [
    [0, 0, -1],
    [0, 0, -2],
    [0, -1, 0],
    [0, -1, -1],
    [0, -1, 1],
    [0, -2, 0],
    [0, -2, -1],
    [0, -1, -2],
    [-1, 0, 0],
    [-1, 0, -1],
    [-1, -1, 0],
    [-1, -1, -1],
];
/// Each tap's row, and its place along the row: 0, 1 and 2 are left, level and right.
const TAP_PLACES: [(usize, usize); TAPS] = [
    (0, 1),
    (0, 0),
    (0, 2),
    (1, 1),
    (2, 1),
    (2, 0),
    (2, 2),
    (3, 1),
    (4, 1),
    (5, 1),
    (6, 1),
    (7, 1),
    (8, 1),
    (9, 1),
    (10, 1),
    (11, 1),
];
/// The rows and taps in use in the first plane, in the rest of the first volume, and from there on.
const STAGES: [(usize, usize); 3] = [(2, 4), (8, 12), (12, 16)];
/// Rows are predicted in whole multiples of this.
const BLOCK: usize = 16;

#[derive(Clone, Copy)]
pub struct Lorenzo {
    /// How many times rows are differenced.
    order: usize,
    weights: [[Weight; TAPS]; 3],
}

/// How many of the stages a shape reaches.
fn stages(shape: Shape) -> usize {
    3 - shape[..3].iter().take_while(|&&length| length == 1).count()
}

/// How many rows back a predicting row lies. The nearest stands in for one beyond an edge, unless
/// that is level with `row` itself.
#[inline(always)]
fn rows_back(row: [usize; 3], offset: [isize; 3], shape: Shape) -> Option<usize> {
    let mut back = 0;
    for axis in 0..3 {
        if offset[axis] < 0 && row[axis] == 0 {
            return None;
        }
        let other = row[axis]
            .saturating_add_signed(offset[axis])
            .min(shape[axis] - 1);
        back = back * shape[axis] as isize + row[axis] as isize - other as isize;
    }
    Some(back as usize)
}

/// Values around [`LANES`] samples in a row, with room for every order and tap.
const WINDOW: usize = 16;
const FIRST_SAMPLE: usize = MAX_ORDER + 1;

impl Lorenzo {
    /// Fits the predictor to a sample, and estimates its [`cost`] per value.
    pub fn plan(source: &impl Source, shape: Shape, max_order: usize) -> (Self, f64) {
        vectorised!({
            let (rows, taps) = stages(shape)
                .checked_sub(1)
                .map_or((0, 0), |last| STAGES[last]);
            let mut windows = sample(source, shape, rows);
            let mut best = (Self::classic(), f64::INFINITY);
            for order in 1..=max_order.min(MAX_ORDER) {
                for window in &mut windows {
                    let before = *window;
                    for i in 1..WINDOW {
                        window[i] = before[i] - before[i - 1];
                    }
                }
                let fitted = Self::fit(&windows, rows, taps, order);
                if windows.is_empty() || fitted.1 >= best.1 {
                    break;
                }
                best = fitted;
            }
            best
        })
    }

    /// For chunks that cannot be sampled.
    fn classic() -> Self {
        let mut weights = [Weight::default(); TAPS];
        weights[0] = Weight::new(1.0);
        Self {
            order: 1,
            weights: [weights; 3],
        }
    }

    #[inline(always)]
    fn fit(windows: &[[f64; WINDOW]], rows: usize, taps: usize, order: usize) -> (Self, f64) {
        let lanes = |window: &[f64; WINDOW], place: usize| -> Lanes {
            window[FIRST_SAMPLE + place - 1..][..LANES]
                .try_into()
                .expect("within the window")
        };
        let samples = windows.len() / (rows + 1);
        // One column for each tap and one for the target. Rough places are scaled down, because
        // the cost grows only with the logarithm of an error.
        let mut columns = vec![[0.0; LANES]; samples * (taps + 1)];
        let mut scales = vec![0.0; samples];
        for (sample, windows) in windows.chunks_exact(rows + 1).enumerate() {
            let (target, above) = (lanes(&windows[rows], 1), lanes(&windows[0], 1));
            let size = (0..LANES).map(|i| target[i].abs().min((target[i] - above[i]).abs()));
            scales[sample] = size.sum::<f64>() / LANES as f64 + 1.0;
            let scale = 1.0 / scales[sample];
            for tap in 0..=taps {
                let (row, place) = if tap < taps {
                    TAP_PLACES[tap]
                } else {
                    (rows, 1)
                };
                let (from, to) = (
                    lanes(&windows[row], place),
                    &mut columns[tap * samples + sample],
                );
                for i in 0..LANES {
                    to[i] = from[i] * scale;
                }
            }
        }
        let column = |tap: usize| &columns[tap * samples..][..samples];
        let (mut matrix, mut target) = ([[0.0; TAPS]; TAPS], [0.0; TAPS]);
        for i in 0..taps {
            target[i] = dot(column(i), column(taps));
            for (j, entry) in matrix[i][..=i].iter_mut().enumerate() {
                *entry = dot(column(i), column(j));
            }
        }
        let equations = Equations::new(matrix, target, taps);
        let weights = STAGES.map(|(_, size)| equations.solve(size.min(taps)));
        let mut costs = [0.0; LANES];
        for (sample, scale) in scales.into_iter().enumerate() {
            let mut error = column(taps)[sample];
            for (tap, weight) in weights[2][..taps].iter().enumerate() {
                let values = column(tap)[sample];
                for i in 0..LANES {
                    error[i] -= weight.get() * values[i];
                }
            }
            for i in 0..LANES {
                costs[i] += cost(i64::round(error[i] * scale).real());
            }
        }
        (
            Self { order, weights },
            costs.iter().sum::<f64>() / (samples * LANES) as f64,
        )
    }

    pub fn write(&self, shape: Shape, out: &mut BitWriter) {
        out.put_number(self.order as u64 - 1, 0);
        for (weights, (_, taps)) in self.weights.iter().zip(STAGES).take(stages(shape)) {
            weights[..taps].iter().for_each(|weight| weight.write(out));
        }
    }

    pub fn read(shape: Shape, bits: &mut BitReader<'_>) -> Result<Self> {
        let order = bits.take_number(0, MAX_ORDER - 1)? + 1;
        let mut weights = [[Weight::default(); TAPS]; 3];
        for (weights, (_, taps)) in weights.iter_mut().zip(STAGES).take(stages(shape)) {
            weights[..taps].fill_with(|| Weight::read(bits));
        }
        Ok(Self { order, weights })
    }

    /// Replaces integers by their residuals. Where `unknown` is set, any integer will do, and the
    /// residual is zero.
    pub fn encode<W: Word>(
        &self,
        words: &mut [W],
        shape: Shape,
        unknown: Option<&[bool]>,
        history: &mut Buffer,
    ) {
        let (width, mut start) = (shape[3], W::zero());
        let padded = width.next_multiple_of(BLOCK);
        let mut differences = vec![W::zero(); padded + MAX_ORDER];
        vectorised!(|simd| self.for_each_row::<W, _>(
            simd,
            shape,
            history,
            #[inline(always)]
            |first, predicted, reals| {
                let unknown = unknown
                    .map(|unknown| &unknown[first..][..width])
                    .filter(|&row| any(row));
                let head = if unknown.is_some() {
                    width
                } else {
                    width.min(MAX_ORDER)
                };
                let (row, mut sums) = (&mut words[first..], Sums::new(start, self.order));
                for i in 0..head {
                    let known = !unknown.is_some_and(|unknown| unknown[i]);
                    differences[i] = if known {
                        sums.difference(row[i])
                    } else {
                        predicted[i]
                    };
                    row[i] = sums.add(differences[i]);
                }
                start = row[0];
                if head < width {
                    match self.order {
                        1 => difference::<W, 1>(row, &mut differences),
                        2 => difference::<W, 2>(row, &mut differences),
                        _ => difference::<W, 3>(row, &mut differences),
                    }
                }
                subtract(&differences, predicted, reals);
                row[..width].copy_from_slice(&predicted[..width]);
            }
        ));
    }

    /// Replaces residuals by their integers.
    pub fn decode<W: Word>(&self, words: &mut [W], shape: Shape, history: &mut Buffer) {
        let (width, mut start) = (shape[3], W::zero());
        vectorised!(|simd| self.for_each_row::<W, _>(
            simd,
            shape,
            history,
            #[inline(always)]
            |first, predicted, reals| {
                add(&words[first..], predicted, reals);
                let (differences, row) = (&predicted[..width], &mut words[first..][..width]);
                start = start.wrapping_add(&differences[0]);
                match self.order {
                    1 => integrate::<W, 1>(start, differences, row),
                    2 => integrate::<W, 2>(start, differences, row),
                    _ => integrate::<W, 3>(start, differences, row),
                }
            }
        ));
    }

    /// Calls `code(first index, predicted differences, true differences to fill in)` for each row.
    /// Both are whole blocks long, so that loops may run on into the next row and need no tail.
    #[inline(always)]
    fn for_each_row<W: Word, S: Simd>(
        &self,
        simd: S,
        shape: Shape,
        history: &mut Buffer,
        mut code: impl FnMut(usize, &mut [W], &mut [W::Real]),
    ) {
        let [volumes, planes, rows, width] = shape;
        let padded = width.next_multiple_of(BLOCK);
        // A ring of rows, each after a block of zeros, and then a row of zeros.
        let pitch = padded + BLOCK;
        let furthest = [volumes - 1, planes - 1, rows - 1];
        let reach = |row, offset| rows_back(row, offset, shape).unwrap_or(0);
        let depth = ROWS
            .iter()
            .map(|&offset| reach(furthest, offset))
            .fold(1, usize::max);
        let history = history.take::<W::Real>((depth + 1) * pitch + BLOCK);
        history.fill(W::Real::zero());
        let weights = self
            .weights
            .map(|weights| weights.map(|weight| W::Real::narrow(weight.get())));
        let mut predicted = vec![W::zero(); padded];
        let mut sums = vec![W::Real::zero(); padded];
        let (mut first, mut slot, mut backs) = (0, 0, [0; TAPS]);
        for plane in 0..volumes * planes {
            let (w, z) = (plane / planes, plane % planes);
            let stage = if w > 0 { 2 } else { usize::from(z > 0) };
            for y in 0..rows {
                if y <= 2 || y == rows - 1 {
                    for (back, &offset) in backs.iter_mut().zip(&ROWS[..STAGES[stage].0]) {
                        *back = reach([w, z, y], offset) as u32;
                    }
                }
                let mut starts = [0; TAPS];
                for (start, back) in starts.iter_mut().zip(backs) {
                    let row = slot + if back > slot { depth as u32 } else { 0 } - back;
                    *start = if back == 0 { depth as u32 } else { row } * pitch as u32
                        + BLOCK as u32
                        - 1;
                }
                let (weights, out) = (&weights[stage], &mut sums[..]);
                match stage {
                    _ if first == 0 => {}
                    0 => predict::<W, S, { STAGES[0].1 }>(simd, history, &starts, weights, out),
                    1 => predict::<W, S, { STAGES[1].1 }>(simd, history, &starts, weights, out),
                    _ => predict::<W, S, { STAGES[2].1 }>(simd, history, &starts, weights, out),
                }
                round(&sums, &mut predicted);
                let reals = &mut history[slot as usize * pitch + BLOCK..];
                code(first, &mut predicted, &mut reals[..padded]);
                reals[width] = W::Real::zero();
                first += width;
                slot = if slot as usize + 1 == depth {
                    0
                } else {
                    slot + 1
                };
            }
        }
    }
}

/// For each sample without an exception: a window on each predicting row, then one on its own.
#[inline(always)]
fn sample(source: &impl Source, shape: Shape, rows: usize) -> Vec<[f64; WINDOW]> {
    let Some(spare) = shape[3].checked_sub(WINDOW) else {
        return Vec::new();
    };
    let skipped = [0, 1, 2].map(|axis| (shape[axis] - 1).min(if axis == 0 { 1 } else { 2 }));
    let room = [
        shape[0] - skipped[0],
        shape[1] - skipped[1],
        shape[2] - skipped[2],
        spare + 1,
    ];
    let (wanted, strides) = ((volume(shape) / 1024).clamp(48, 256), strides(shape));
    let mut windows = Vec::with_capacity(wanted * (rows + 1));
    for number in 0..3 * wanted {
        let [w, z, y, x] = place(number, room);
        let row = [w + skipped[0], z + skipped[1], y + skipped[2]];
        let start = row[0] * strides[0] + row[1] * strides[1] + row[2] * strides[2] + x;
        let (before, mut gaps) = (windows.len(), [false; WINDOW]);
        for &offset in ROWS[..rows].iter().chain(&[[0; 3]]) {
            let window = match rows_back(row, offset, shape) {
                Some(back) => source.run::<WINDOW>(start - back * shape[3]),
                None => [0.0; WINDOW],
            };
            for i in 0..WINDOW {
                gaps[i] |= window[i].is_nan();
            }
            windows.push(window);
        }
        if any(&gaps) {
            windows.truncate(before);
        } else if windows.len() == wanted * (rows + 1) {
            break;
        }
    }
    windows
}

#[inline(always)]
fn dot(a: &[Lanes], b: &[Lanes]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for i in 0..LANES {
            sums[i] += a[i] * b[i];
        }
    }
    sums.iter().sum()
}

#[inline(always)]
fn any(flags: &[bool]) -> bool {
    flags.iter().fold(false, |any, &flag| any | flag)
}

#[inline(always)]
fn predict<W: Word, S: Simd, const USED: usize>(
    simd: S,
    history: &[W::Real],
    starts: &[u32; TAPS],
    weights: &[W::Real; TAPS],
    out: &mut [W::Real],
) {
    let (lanes, mut rows) = (W::Reals::<S>::LEN, [history; USED]);
    for (row, (index, _)) in rows.iter_mut().zip(TAP_PLACES) {
        *row = &history[starts[index] as usize..][..out.len() + 2];
    }
    for (block, out) in out.chunks_exact_mut(lanes).enumerate() {
        // Two sums halve the chain of additions.
        let mut sums = [W::Reals::splat(simd, W::Real::zero()); 2];
        for tap in 0..USED {
            let values = &rows[tap][block * lanes..][..lanes + 2][TAP_PLACES[tap].1..];
            sums[tap % 2] += W::Reals::<S>::from_slice(simd, &values[..lanes]) * weights[tap];
        }
        (sums[0] + sums[1]).store_slice(out);
    }
}

#[inline(always)]
fn round<W: Word>(reals: &[W::Real], words: &mut [W]) {
    words
        .iter_mut()
        .zip(reals)
        .for_each(|(word, &real)| *word = W::round(real));
}

/// The partial sums along a row. The first value follows on from the start of the row before, and
/// its difference is left out of the higher sums.
struct Sums<W> {
    /// The last value, its difference, and the difference of that.
    sums: [W; MAX_ORDER],
    order: usize,
    started: bool,
}

impl<W: Word> Sums<W> {
    #[inline(always)]
    fn new(start: W, order: usize) -> Self {
        Self {
            sums: [start, W::zero(), W::zero()],
            order,
            started: false,
        }
    }

    /// What to [`add`](Self::add) to arrive at `value`.
    #[inline(always)]
    fn difference(&self, value: W) -> W {
        self.sums
            .iter()
            .fold(value, |rest, sum| rest.wrapping_sub(sum))
    }

    #[inline(always)]
    fn add(&mut self, mut difference: W) -> W {
        for level in (0..MAX_ORDER).rev() {
            if level == 0 || (self.started && level < self.order) {
                difference = difference.wrapping_add(&self.sums[level]);
                self.sums[level] = difference;
            }
        }
        self.started = true;
        difference
    }
}

#[inline(always)]
fn integrate<W: Word, const ORDER: usize>(first: W, differences: &[W], row: &mut [W]) {
    let mut sums = Sums {
        started: true,
        ..Sums::new(first, ORDER)
    };
    row[0] = first;
    for (value, &difference) in row[1..].iter_mut().zip(&differences[1..]) {
        *value = sums.add(difference);
    }
}

/// Differences a row from index [`MAX_ORDER`] on.
#[inline(always)]
fn difference<W: Word, const ORDER: usize>(row: &[W], differences: &mut [W]) {
    for (window, difference) in row
        .windows(MAX_ORDER + 1)
        .zip(&mut differences[MAX_ORDER..])
    {
        let mut values = [window[3], window[2], window[1], window[0]];
        for _ in 0..ORDER {
            for i in 0..MAX_ORDER {
                values[i] = values[i].wrapping_sub(&values[i + 1]);
            }
        }
        *difference = values[0];
    }
}

#[inline(always)]
fn subtract<W: Word>(differences: &[W], predicted: &mut [W], reals: &mut [W::Real]) {
    for ((difference, word), real) in differences.iter().zip(predicted).zip(reals) {
        *word = difference.wrapping_sub(word);
        *real = difference.real();
    }
}

#[inline(always)]
fn add<W: Word>(residuals: &[W], predicted: &mut [W], reals: &mut [W::Real]) {
    for ((residual, word), real) in residuals.iter().zip(predicted).zip(reals) {
        *word = word.wrapping_add(residual);
        *real = word.real();
    }
}
