//! Between values and the coefficients of their grid points.

use super::fields::{GROUPS, Line, group_starts, positions};
use crate::blocks::{Rows, RowsMut};
use crate::cube::{self, Lifting, Scale};
use crate::simd::{Lanes, Mask, ValueLanes, Word};

/// A near-orthogonal transform that is exactly invertible, even where its sums wrap.
struct Exact;

impl Lifting for Exact {
    #[inline(always)]
    fn forward<V: Lanes>([x, y, z, w]: [V; 4]) -> [V; 4] {
        let (x, w) = mean_and_difference(x, w);
        let (y, z) = mean_and_difference(y, z);
        let (x, y) = mean_and_difference(x, y);
        let z = z - eleven_32nds(w);
        [x, w + five_16ths(z), y, z]
    }

    #[inline(always)]
    fn inverse<V: Lanes>([x, w, y, z]: [V; 4]) -> [V; 4] {
        let w = w - five_16ths(z);
        let z = z + eleven_32nds(w);
        let (x, y) = from_mean_and_difference(x, y);
        let (y, z) = from_mean_and_difference(y, z);
        let (x, w) = from_mean_and_difference(x, w);
        [x, y, z, w]
    }
}

#[inline(always)]
fn mean_and_difference<V: Lanes>(a: V, b: V) -> (V, V) {
    (a + (b - a).right_signed(1), b - a)
}

#[inline(always)]
fn from_mean_and_difference<V: Lanes>(mean: V, difference: V) -> (V, V) {
    let a = mean - difference.right_signed(1);
    (a, a + difference)
}

#[inline(always)]
fn eleven_32nds<V: Lanes>(x: V) -> V {
    (x.left(3) + x.left(1) + x + x.with(16)).right_signed(5)
}

#[inline(always)]
fn five_16ths<V: Lanes>(x: V) -> V {
    (x.left(2) + x + x.with(8)).right_signed(4)
}

/// A step's exponent, between those of the smallest float and of the largest power of two.
#[inline(always)]
pub(crate) fn step_exponent<W: Word>(exponent: i16) -> i64 {
    i64::from(exponent).clamp(
        1 - W::EXPONENT_BIAS - i64::from(W::FRACTION_BITS),
        W::EXPONENT_BIAS,
    )
}

/// The exponent of the largest value whose integer fits and cannot round to infinity.
#[inline(always)]
pub(crate) fn limit_exponent<W: Word>(exponent: i16) -> i16 {
    (step_exponent::<W>(exponent) + i64::from(W::BITS) - 2).min(W::EXPONENT_BIAS) as i16
}

/// A float in `[0, 1)` that depends on every bit of `seed`.
#[inline(always)]
fn uniform<V: ValueLanes>(seed: V) -> V {
    let mixed = seed.times(seed.with(0x9e37_79b9_85eb_ca6b_u64 as i64));
    let mixed =
        (mixed ^ mixed.right(V::Word::BITS / 2)).times(seed.with(0xd6e8_feb8_c2b2_ae35_u64 as i64));
    let one = seed.with(0).power_of_two();
    (mixed.right(V::Word::BITS - V::Word::FRACTION_BITS) | one).float_sub(one)
}

/// Rounds away from zero where the fraction exceeds `threshold`, and towards it elsewhere.
#[inline(always)]
fn round<V: ValueLanes>(scaled: V, threshold: V) -> V {
    let whole = scaled.float_to_int();
    let fraction = scaled.float_sub(whole.int_to_float());
    let away = V::select(scaled.less(scaled.with(0)), scaled.with(-1), scaled.with(1));
    whole + away.only(threshold.less(fraction.magnitude()))
}

/// Transforms the blocks from `first` on into `line`. Returns whether any does not fit its grid.
#[inline(always)]
pub(super) fn forward<V: ValueLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    stochastic: bool,
    rows: &Rows<'_, V::Word>,
    first: usize,
    line: &mut Line<L, B>,
) -> bool {
    let zero = V::splat(isa, 0);
    let mut block = [zero; B];
    let largest = cube::load(isa, rows, first, &mut block);
    let [exponent, _] = V::load_wide(isa, &line.exponent[first..]);
    let limit =
        (exponent + zero.with(i64::from(V::Word::BITS) - 2)).min(zero.with(V::Word::EXPONENT_BIAS));
    let (scale, corner, mut differences) = (Scale::new(zero - exponent), block[0], zero);
    if stochastic {
        let [mut seed, _] = V::load_wide(isa, &line.seed[first..]);
        for value in &mut block {
            differences = differences | (*value ^ corner);
            seed = seed + zero.with(0x2545_f491_9e37_79b9);
            *value = round(scale.apply(*value), uniform(seed ^ *value));
        }
    } else {
        for value in &mut block {
            differences = differences | (*value ^ corner);
            *value = round(scale.apply(*value), zero.with(-1).power_of_two());
        }
    }
    let constant = differences.equals(zero);
    let unfit = limit.power_of_two().less(largest) & !constant;
    let coded = !(constant | unfit);
    cube::lift_forward::<Exact, V, B>(&mut block);

    let starts = const { &group_starts::<B>() };
    for group in 0..GROUPS.min(3 * B.ilog(4) as usize + 1) {
        let mut all = zero;
        for rank in starts[group]..starts[group + 1] {
            let coefficient = block[const { &positions::<B>() }[rank % B] as usize % B];
            let mut folded =
                (coefficient.left(1) ^ coefficient.right_signed(V::Word::BITS - 1)).only(coded);
            if group == 0 {
                folded = V::select(constant, corner, folded);
            }
            all = all | folded;
            V::store_wide([folded, zero], &mut line.coefficients[rank % B][first..]);
        }
        V::store_wide([all, zero], &mut line.groups[group][first..]);
    }
    V::store_wide(
        [zero.with(1).only(constant), zero],
        &mut line.constant[first..],
    );
    V::store_wide([zero.with(1).only(unfit), zero], &mut line.unfit[first..]);
    unfit.any()
}

/// Turns the blocks of `line` from `first` on back into values.
#[inline(always)]
pub(super) fn inverse<V: ValueLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    line: &Line<L, B>,
    first: usize,
    rows: &mut RowsMut<'_, V::Word, B>,
) {
    let zero = V::splat(isa, 0);
    let mut block = [zero; B];
    for (row, &position) in line.coefficients.iter().zip(const { &positions::<B>() }) {
        let [folded, _] = V::load_wide(isa, &row[first..]);
        block[position as usize % B] = folded.right(1) ^ (zero - (folded & zero.with(1)));
    }
    cube::lift_inverse::<Exact, V, B>(&mut block);
    let [corner, _] = V::load_wide(isa, &line.coefficients[0][first..]);
    let constant = zero.less(V::load_wide(isa, &line.constant[first..])[0]);
    let scale = Scale::new(V::load_wide(isa, &line.exponent[first..])[0]);
    for (row, integers) in block.as_chunks::<4>().0.iter().enumerate() {
        let mut values = *integers;
        for value in &mut values {
            *value = V::select(constant, corner, scale.apply(value.int_to_float()));
        }
        V::store_row(values, rows.get(row, first, V::LEN));
    }
}
