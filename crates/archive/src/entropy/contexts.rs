//! Guessing the size of each residual in a row from the rows before it.
//!
//! No context depends on its own row, so all the lanes of a group know theirs at once.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::rans::GROUP;
use super::tables::{CONTEXTS, FIRST_LEVEL, IDLE};
use crate::Shape;

/// Shorter rows are coded several at a time, up to the second length.
const MIN_ROW: usize = 24;
const JOINED_ROW: usize = 128;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Sizes([u32; GROUP]);

pub struct Contexts {
    /// Residuals in a row. The last row may have fewer.
    pub row: usize,
    groups: usize,
    /// A ring of the latest rows: the sizes of their tokens, smoothed along the row.
    history: Vec<Sizes>,
    /// Where the current row goes in `history`, and where its four neighbours are.
    current: usize,
    neighbours: [usize; 4],
}

impl Contexts {
    pub fn new(shape: Shape) -> Self {
        let mut lengths = shape.into_iter().rev().filter(|&length| length > 1);
        let (row, distances) = match [(); 3].map(|()| lengths.next()) {
            [Some(row @ MIN_ROW..), Some(rows @ 3..), Some(_)] => (row, [1, 2, rows, rows - 1]),
            [Some(row @ MIN_ROW..), Some(_), _] => (row, [1, 2, 1, 2]),
            [Some(row), Some(_), _] => (JOINED_ROW / row * row, [1, 2, 3, 4]),
            _ => (JOINED_ROW, [1, 2, 3, 4]),
        };
        let (groups, depth) = (
            row.div_ceil(GROUP),
            distances.into_iter().fold(0, usize::max) + 1,
        );
        let neighbours = distances.map(|distance| (depth - distance) * groups);
        Self {
            row,
            groups,
            history: vec![Sizes::default(); depth * groups],
            current: 0,
            neighbours,
        }
    }

    /// Calls `code(group, activity)` for each group of a row of `len` residuals. The activity is 63
    /// times the mean size of the neighbours' tokens. `code` returns the group's codes.
    #[inline(always)]
    pub fn code_row<S: Simd>(
        &mut self,
        simd: S,
        len: usize,
        mut code: impl FnMut(usize, u32x16<S>) -> u32x16<S>,
    ) {
        let ([a, b, c, d], history) = (self.neighbours, &mut self.history[..]);
        let (groups, zero) = (len.div_ceil(GROUP), u32x16::splat(simd, 0));
        let (mut before, mut middle) = (zero, zero);
        for group in 0..groups {
            macro_rules! row {
                ($start:expr) => {
                    u32x16::load_array_ref(simd, &history[$start + group].0)
                };
            }
            let activity = ((row!(a) + row!(c)) << 1u32) + row!(a) + row!(b) + row!(d);
            let after = ((code(group, activity) & 0xff) + 1) >> 1u32;
            if group > 0 {
                history[self.current + group - 1].0 = smooth(before, middle, after).to_array();
            }
            (before, middle) = (middle, after);
        }
        history[self.current + groups - 1].0 = smooth(before, middle, zero).to_array();
        let advance = |start: usize| {
            if start + self.groups == history.len() {
                0
            } else {
                start + self.groups
            }
        };
        (self.current, self.neighbours) = (
            advance(self.current),
            [advance(a), advance(b), advance(c), advance(d)],
        );
    }
}

/// Weighs each size and its neighbours 1, 2, 3, 2, 1.
#[inline(always)]
fn smooth<S: Simd>(before: u32x16<S>, middle: u32x16<S>, after: u32x16<S>) -> u32x16<S> {
    let near = before.slide::<15>(middle) + middle + middle.slide::<1>(after);
    near + near + middle + before.slide::<14>(middle) + middle.slide::<2>(after)
}

/// Which lanes lie within the `remaining` residuals of a row.
#[inline(always)]
pub fn within<S: Simd>(simd: S, remaining: usize) -> fearless_simd::mask32x16<S> {
    const LANES: [u32; GROUP] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    u32x16::load_array(simd, LANES).simd_lt(remaining as u32)
}

/// Contexts lie half an octave apart: of the activity while it is low, and then of the residuals,
/// whose tokens are already logarithms.
#[inline(always)]
pub fn from_activity<S: Simd>(
    activity: u32x16<S>,
    within: fearless_simd::mask32x16<S>,
) -> u32x16<S> {
    const QUIET: u32 = 3f32.to_bits() >> 22;
    let half_octaves = (activity + 3)
        .cast_signed()
        .to_float::<f32x16<S>>()
        .to_bits()
        >> 22u32;
    let level =
        half_octaves.min(QUIET + 13) + (activity >> 6u32).max(4) - (QUIET + 4 - FIRST_LEVEL);
    within.select(
        level.min(CONTEXTS as u32 - 1),
        u32x16::splat(activity.simd, IDLE),
    )
}
