//! Maxima, moments and quartiles of plain values. A `term` takes one value from each of two slices.

use zfarray_codec::Backend;

/// Separate running results, which the compiler puts in vectors.
const LANES: usize = 16;

#[inline(always)]
fn fold(
    a: &[f64],
    b: &[f64],
    term: impl Fn(f64, f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    Backend::current().run(
        #[inline(always)]
        || {
            let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
            let mut lanes = [0.0; LANES];
            for (a, b) in std::iter::zip(a, b) {
                for lane in 0..LANES {
                    lanes[lane] = join(lanes[lane], term(a[lane], b[lane]));
                }
            }
            let rest = std::iter::zip(a_rest, b_rest).map(|(&a, &b)| term(a, b));
            lanes.into_iter().chain(rest).fold(0.0, &join)
        },
    )
}

/// The largest term, or zero. NaN is passed over.
pub(super) fn largest(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    fold(
        a,
        b,
        term,
        |most, term| if term > most { term } else { most },
    )
}

/// Sums by halves, so that the rounding grows only with the logarithm of the length.
fn sum(a: &[f64], b: &[f64], term: &impl Fn(f64, f64) -> f64) -> f64 {
    if a.len() <= 64 * LANES {
        return fold(a, b, term, |sum, term| sum + term);
    }
    let half = (a.len() / 2).next_multiple_of(LANES);
    sum(&a[..half], &b[..half], term) + sum(&a[half..], &b[half..], term)
}

/// The mean, the RMS and the standard deviation of the terms.
pub(super) fn moments(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> [f64; 3] {
    // Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
    let largest = largest(a, b, |a, b| term(a, b).abs()).clamp(f64::MIN_POSITIVE, f64::MAX);
    let scale = f64::from_bits(largest.to_bits() >> 52 << 52);
    let (count, inverse) = (a.len().max(1) as f64, scale.recip());
    let scaled = |a, b| term(a, b) * inverse;
    let mean = sum(a, b, &scaled) / count;
    let squares = sum(a, b, &|a, b| scaled(a, b).powi(2));
    let spread = sum(a, b, &|a, b| (scaled(a, b) - mean).powi(2));
    [mean, (squares / count).sqrt(), (spread / count).sqrt()].map(|moment| moment * scale)
}

/// The lower quartile, the median and the upper quartile. Overwrites the values.
pub(super) fn quartiles(values: &mut [f64]) -> [f64; 3] {
    let Some(last) = values.len().checked_sub(1) else {
        return [0.0; 3];
    };
    // Integers in the floats' order compare faster. The change is its own inverse.
    let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
    let keys: &mut [i64] = bytemuck::cast_slice_mut(values);
    keys.iter_mut().for_each(|key| *key = flip(*key));
    let (middle, value) = (last / 2, |key: i64| f64::from_bits(flip(key) as u64));
    keys.select_nth_unstable(middle);
    let [median, upper, lower] = [2, 3, 1].map(|quarters| {
        // Each is sought only on its side of the median.
        let (place, share) = (last * quarters / 4, (last * quarters % 4) as f64 / 4.0);
        let side = if place < middle {
            0..middle + 1
        } else {
            middle..last + 1
        };
        let (_, &mut below, rest) = keys[side.clone()].select_nth_unstable(place - side.start);
        match rest.iter().min() {
            Some(&above) if share > 0.0 && above != below => {
                value(below) * (1.0 - share) + value(above) * share
            }
            _ => value(below),
        }
    });
    [lower, median, upper]
}

#[cfg(test)]
mod tests {
    use super::quartiles;

    #[test]
    fn quartiles_of_a_shuffled_ramp_lie_on_it() {
        for count in (1..100).filter(|count| count % 37 != 0) {
            let mut ramp: Vec<_> = (0..count)
                .map(|at| f64::from(37 * at % count - 9))
                .collect();
            let expected = [0.25, 0.5, 0.75].map(|share| share * f64::from(count - 1) - 9.0);
            assert_eq!(quartiles(&mut ramp), expected);
        }
    }
}
