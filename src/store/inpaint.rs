//! Stand-ins for a block's exceptions.
//!
//! The coders see a whole block, so each hole needs some value. One that continues its
//! neighbours smoothly takes no bits away from them.

use crate::element::Float;

/// Fills the NaNs of a block from its other values, of which it must have one, without passing
/// `limit` in magnitude or raising the block's exponent.
pub fn inpaint<S: Float>(block: &mut [S], limit: S) {
    const F32_MANTISSA: u64 = ((1 << 23) - 1) << 29;
    let mut holes = block.iter().filter(|value| value.is_nan()).count();
    let magnitudes = block.iter().map(|value| {
        if value.is_nan() {
            0
        } else {
            value.abs().pattern()
        }
    });
    let largest = S::from_pattern(magnitudes.max().unwrap_or(0)).widen();
    let top_of_binade = f64::from_bits(largest.to_bits() | F32_MANTISSA);
    let bound = top_of_binade.min(limit.widen()).max(largest);

    // Lines with one hole give the best guesses, so they go first.
    for most_holes in [1, 3] {
        let strides = [1, 4, 16, 64].into_iter();
        for stride in strides.take(block.len().ilog2() as usize / 2) {
            for line in 0..block.len() / 4 {
                if holes == 0 {
                    return;
                }
                let start = (line & !(stride - 1)) * 4 + (line & (stride - 1));
                let at = |step: usize| block[start + step * stride].widen();
                let known = [at(0), at(1), at(2), at(3)];
                let missing = known.iter().filter(|value| value.is_nan()).count();
                if (1..=most_holes).contains(&missing) {
                    holes -= missing;
                    for (step, value) in complete(known).into_iter().enumerate() {
                        block[start + step * stride] = S::narrow(value.min(bound).max(-bound));
                    }
                }
            }
        }
    }
}

/// Fills the one to three NaNs of a line.
fn complete(line: [f64; 4]) -> [f64; 4] {
    let [a, b, c, d] = line;
    match [a.is_nan(), b.is_nan(), c.is_nan(), d.is_nan()] {
        [false, false, false, true] => [a, b, c, extend(a, b, c)],
        [true, false, false, false] => [extend(d, c, b), b, c, d],
        [false, false, true, false] => [a, b, b + (d - a) / 3.0, d],
        [false, true, false, false] => [a, c + (a - d) / 3.0, c, d],
        [false, true, true, false] => [a, a + (d - a) / 3.0, d + (a - d) / 3.0, d],
        _ => {
            let or = |value: f64, other: f64| if value.is_nan() { other } else { value };
            let (left, right) = (or(b, a), or(c, d));
            let (b, c) = (or(left, right), or(right, left));
            [or(a, b), b, c, or(d, c)]
        }
    }
}

/// The value after three: on their parabola if they are smooth, where noise cannot be amplified.
fn extend(far: f64, middle: f64, near: f64) -> f64 {
    let slope = near - middle;
    let bend = slope - (middle - far);
    if 2.0 * bend.abs() < slope.abs() {
        near + slope + bend
    } else {
        near
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_hole_in_a_ramp_is_filled_exactly() {
        let ramp: Vec<f64> = (0..64).map(|cell| 130.0 + f64::from(cell)).collect();
        for hole in 0..64 {
            let mut block = ramp.clone();
            block[hole] = f64::NAN;
            inpaint(&mut block, f64::MAX);
            assert_eq!(block, ramp);
        }
    }

    #[test]
    fn stand_ins_stay_finite_and_one_value_fills_a_block() {
        let mut extremes = [-f64::MAX, f64::NAN, f64::NAN, f64::MAX];
        inpaint(&mut extremes, f64::MAX);
        assert!(extremes.iter().all(|value| value.is_finite()));
        assert_eq!([extremes[0], extremes[3]], [-f64::MAX, f64::MAX]);

        let mut sparse = [f32::NAN; 256];
        sparse[77] = 0.3;
        inpaint(&mut sparse, f32::MAX);
        assert_eq!(sparse, [0.3; 256]);
    }
}
