//! Halving a box along one axis, and interpolating it back.

use super::Shape;
use crate::word::Float;

/// The neighbours on each side of an interpolated value.
pub const REACH: usize = 3;

/// Slices across the axis with fewer values than this are interpolated together.
const LONG_SLICE: usize = 64;

/// One halving. The even slices across the axis form the coarse box, and the odd ones the details.
#[derive(Clone, Copy)]
pub struct Halving {
    pub fine: Shape,
    pub axis: usize,
}

/// The prediction from six evenly spaced neighbours: their middle, corrected by how the outer
/// pairs bend away from it.
#[inline(always)]
pub fn interpolate<R: Float>([a, b, c, d, e, f]: [R; 2 * REACH], [near, far]: [R; 2]) -> R {
    let middle = c + d;
    middle * R::narrow(0.5) + (near * (b + e - middle) + far * (a + f - middle))
}

/// The end of a line of `len` values, and the value to mirror through it, that stand for `index`.
/// A line goes on by point reflection, which keeps its slope. Within the line both are `index`.
#[inline(always)]
pub fn reflect(index: isize, len: usize) -> (usize, usize) {
    let end = index.clamp(0, len as isize - 1);
    (
        end as usize,
        (2 * end - index).clamp(0, len as isize - 1) as usize,
    )
}

impl Halving {
    pub fn coarse(self) -> Shape {
        self.with_length(self.fine[self.axis].div_ceil(2))
    }

    pub fn details(self) -> Shape {
        self.with_length(self.fine[self.axis] / 2)
    }

    fn with_length(self, length: usize) -> Shape {
        let mut shape = self.fine;
        shape[self.axis] = length;
        shape
    }

    /// The values in a slice, and how many even and odd slices a line of them has.
    fn sizes(self) -> (usize, usize, usize) {
        let length = self.fine[self.axis];
        (
            self.fine[self.axis + 1..].iter().product(),
            length.div_ceil(2),
            length / 2,
        )
    }

    #[inline(always)]
    pub fn split<R: Float>(self, fine: &[R], coarse: &mut [R], details: &mut [R]) {
        let (slice, evens, odds) = self.sizes();
        let halves = coarse
            .chunks_exact_mut(evens * slice)
            .zip(details.chunks_exact_mut(odds * slice));
        for (fine, (even, odd)) in fine.chunks_exact((evens + odds) * slice).zip(halves) {
            if slice == 1 {
                deinterleave(fine, even, odd);
                continue;
            }
            for (index, values) in fine.chunks_exact(slice).enumerate() {
                let half = if index % 2 == 0 {
                    &mut *even
                } else {
                    &mut *odd
                };
                half[index / 2 * slice..][..slice].copy_from_slice(values);
            }
        }
    }

    /// Builds the fine box from the coarse one. `settle(detail, prediction)` gives each odd value.
    #[inline(always)]
    pub fn merge<R: Float, D>(
        self,
        coarse: &[R],
        details: &mut [D],
        fine: &mut [R],
        weights: [R; 2],
        settle: impl Fn(&mut D, R) -> R + Copy,
    ) {
        let (slice, evens, odds) = self.sizes();
        let long = slice >= LONG_SLICE;
        // The slices beyond both ends and, if they are short, a copy of the line in between.
        let copied = if long { 0 } else { evens };
        let mut padded = vec![R::zero(); (copied + 2 * REACH - 1) * slice];
        let mut odd = vec![R::zero(); if long { 0 } else { odds * slice }];
        let halves = coarse
            .chunks_exact(evens * slice)
            .zip(details.chunks_exact_mut(odds * slice));
        for (fine, (even, details)) in fine.chunks_exact_mut((evens + odds) * slice).zip(halves) {
            let (before, rest) = padded.split_at_mut((REACH - 1) * slice);
            let (copy, after) = rest.split_at_mut(copied * slice);
            extend(even, slice, evens, 1 - REACH as isize, before);
            extend(even, slice, evens, evens as isize, after);
            if long {
                let part = |index: usize| match index.checked_sub(REACH - 1) {
                    None => &before[index * slice..],
                    Some(index) if index < evens => &even[index * slice..],
                    Some(index) => &after[(index - evens) * slice..],
                };
                for (i, pair) in fine.chunks_mut(2 * slice).enumerate() {
                    let (kept, odd) = pair.split_at_mut(slice);
                    kept.copy_from_slice(&even[i * slice..][..slice]);
                    if i < odds {
                        let taps = [
                            part(i),
                            part(i + 1),
                            part(i + 2),
                            part(i + 3),
                            part(i + 4),
                            part(i + 5),
                        ];
                        refine(taps, weights, &mut details[i * slice..], odd, settle);
                    }
                }
                continue;
            }
            copy.copy_from_slice(even);
            let part = |index: usize| &padded[index * slice..];
            let taps = [part(0), part(1), part(2), part(3), part(4), part(5)];
            refine(taps, weights, details, &mut odd, settle);
            if slice == 1 {
                interleave(even, &odd, fine);
                continue;
            }
            for (index, values) in fine.chunks_exact_mut(slice).enumerate() {
                let half = if index % 2 == 0 { even } else { &odd };
                values.copy_from_slice(&half[index / 2 * slice..][..slice]);
            }
        }
    }
}

/// Fills `out` with the slices from number `first` on, which lie beyond an end of `line`.
#[inline(always)]
fn extend<R: Float>(line: &[R], slice: usize, slices: usize, first: isize, out: &mut [R]) {
    if slice == 1 {
        for (index, out) in (first..).zip(out) {
            let (end, mirror) = reflect(index, slices);
            *out = line[end] + line[end] - line[mirror];
        }
        return;
    }
    for (index, out) in (first..).zip(out.chunks_exact_mut(slice)) {
        let (end, mirror) = reflect(index, slices);
        for ((out, &end), &mirror) in out
            .iter_mut()
            .zip(&line[end * slice..])
            .zip(&line[mirror * slice..])
        {
            *out = end + end - mirror;
        }
    }
}

#[inline(always)]
fn refine<R: Float, D>(
    taps: [&[R]; 2 * REACH],
    weights: [R; 2],
    details: &mut [D],
    out: &mut [R],
    settle: impl Fn(&mut D, R) -> R,
) {
    let len = out.len();
    let (a, b, c) = (&taps[0][..len], &taps[1][..len], &taps[2][..len]);
    let (d, e, f) = (&taps[3][..len], &taps[4][..len], &taps[5][..len]);
    let details = &mut details[..len];
    for i in 0..len {
        out[i] = settle(
            &mut details[i],
            interpolate([a[i], b[i], c[i], d[i], e[i], f[i]], weights),
        );
    }
}

#[inline(always)]
fn deinterleave<R: Copy>(line: &[R], even: &mut [R], odd: &mut [R]) {
    let (pairs, last) = line.as_chunks::<2>();
    for ((pair, even), odd) in pairs.iter().zip(&mut *even).zip(odd) {
        [*even, *odd] = *pair;
    }
    if let [last] = *last {
        even[pairs.len()] = last;
    }
}

#[inline(always)]
fn interleave<R: Copy>(even: &[R], odd: &[R], line: &mut [R]) {
    let (pairs, last) = line.as_chunks_mut::<2>();
    for ((pair, &even), &odd) in pairs.iter_mut().zip(even).zip(odd) {
        *pair = [even, odd];
    }
    if let [last] = last {
        *last = even[odd.len()];
    }
}
