//! Between values and coefficients: the common exponent, the lifting and negabinary.

use super::header::{Header, exponent_above, exponent_field, is_raw};
use super::line::Line;
use super::params::Format;
use super::transpose;
use crate::blocks::{Rows, RowsMut};
use crate::cube::{self, Lifting, Scale};
use crate::simd::{Lanes, Mask, ValueLanes, Word};

/// zfp's near-orthogonal transform, which drops low bits.
struct Lossy;

impl Lifting for Lossy {
    #[inline(always)]
    fn forward<V: Lanes>([x, y, z, w]: [V; 4]) -> [V; 4] {
        let (x, w) = average_and_offset(x, w);
        let (z, y) = average_and_offset(z, y);
        let (x, z) = average_and_offset(x, z);
        let (w, y) = average_and_offset(w, y);
        let w = w + y.right_signed(1);
        [x, y - w.right_signed(1), z, w]
    }

    #[inline(always)]
    fn inverse<V: Lanes>([x, y, z, w]: [V; 4]) -> [V; 4] {
        let y = y + w.right_signed(1);
        let w = w - y.right_signed(1);
        let (w, y) = (w - y, w + y);
        let (x, z) = (x - z, x + z);
        let (z, y) = (z - y, z + y);
        [x - w, y, z, x + w]
    }
}

#[inline(always)]
fn average_and_offset<V: Lanes>(a: V, b: V) -> (V, V) {
    let average = (a + b).right_signed(1);
    (average, b - average)
}

/// Differences of rising order, which wrap and so lose nothing.
struct Reversible;

impl Lifting for Reversible {
    #[inline(always)]
    fn forward<V: Lanes>([x, y, z, w]: [V; 4]) -> [V; 4] {
        let (y, z, w) = (y - x, z - y, w - z);
        let (z, w) = (z - y, w - z);
        [x, y, z, w - z]
    }

    #[inline(always)]
    fn inverse<V: Lanes>([x, y, z, w]: [V; 4]) -> [V; 4] {
        let (w, z) = (w + z, z + y);
        let (w, y) = (w + z, y + x);
        [x, y, z + y, w + z + y]
    }
}

/// The exponent of one unit of a block's integers, which leave a bit of headroom for the lifting.
#[inline(always)]
fn unit_exponent<V: Lanes>(exponent: V) -> V {
    exponent - exponent.with(V::Word::EXPONENT_BIAS + i64::from(V::Word::BITS) - 2)
}

/// Whether any block's unit or its inverse is not a normal float, or its values may overflow.
#[inline(always)]
fn any_extreme<V: Lanes>(exponent: V) -> bool {
    let tiny = exponent.with(0).less(exponent) & exponent.less(exponent.with(V::Word::BITS.into()));
    (tiny | exponent.with(2 * V::Word::EXPONENT_BIAS - 2).less(exponent)).any()
}

/// Keeps the unit of an all-zero block, whose exponent is zero, a normal float.
#[inline(always)]
fn ordinary_unit<V: Lanes>(exponent: V) -> V {
    unit_exponent(exponent.max(exponent.with(V::Word::BITS.into())))
}

/// Turns sign and magnitude into two's complement order, and back.
#[inline(always)]
fn reorder_bits<V: Lanes>(word: V) -> V {
    word ^ word.right_signed(V::Word::BITS - 1).right(1)
}

/// Transforms the blocks from `first` on into `line`. Returns whether any is not finite.
#[inline(always)]
pub(super) fn forward<V: ValueLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    format: &Format,
    rows: &Rows<'_, V::Word>,
    first: usize,
    line: &mut Line<L, B>,
) -> bool {
    let zero = V::splat(isa, 0);
    let mut block = [zero; B];
    let largest = cube::load(isa, rows, first, &mut block);
    let finite = largest.less(cube::infinity(isa));
    let exponent = exponent_above(largest).only(finite);
    let mut refused = false;
    if format.float && !format.params.is_reversible() && !zero.less(largest).any() {
        // Blocks of zeros have no planes, so what `line` holds for them is never sent.
        store_header(
            Header::lossy::<V::Word, B>(format, zero),
            finite,
            line,
            first,
        );
        return false;
    }
    let header = if format.params.is_reversible() {
        let raw = if format.float {
            to_exact_integers(&mut block, exponent, finite)
        } else {
            finite
        };
        cube::lift_forward::<Reversible, V, B>(&mut block);
        Header::reversible(format, exponent, raw, planes_needed(&block))
    } else {
        if format.float {
            to_integers(&mut block, exponent);
            refused = (!finite).any();
        }
        cube::lift_forward::<Lossy, V, B>(&mut block);
        Header::lossy::<V::Word, B>(format, exponent)
    };
    store_header(header, finite, line, first);
    transpose::coefficients_to_bytes(&block, &mut line.planes, first);
    refused
}

#[inline(always)]
fn store_header<V: ValueLanes, const L: usize, const B: usize>(
    header: Header<V>,
    finite: V::Mask,
    line: &mut Line<L, B>,
    first: usize,
) {
    let zero = header.bits.with(0);
    V::store_wide([header.bits, zero], &mut line.head[first..]);
    V::store_wide([header.length, zero], &mut line.head_bits[first..]);
    V::store_wide([header.precision, zero], &mut line.precision[first..]);
    V::store_wide(
        [zero.with(1).only(!finite), zero],
        &mut line.refused[first..],
    );
}

/// Turns the blocks of `line` from `lane` on back into the values of `rows` from block `first` on.
#[inline(always)]
pub(super) fn inverse<V: ValueLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    format: &Format,
    line: &Line<L, B>,
    lane: usize,
    rows: &mut RowsMut<'_, V::Word, B>,
    first: usize,
) {
    let zero = V::splat(isa, 0);
    let [head, _] = V::load_wide(isa, &line.head[lane..]);
    let kept = zero.less(head & zero.with(1));
    if format.float && !kept.any() {
        for row in 0..B / 4 {
            V::store_row([zero; 4], rows.get(row, first, V::LEN));
        }
        return;
    }
    let mut block = [zero; B];
    transpose::bytes_to_coefficients(&line.planes, lane, &mut block);
    let reversible = format.params.is_reversible();
    let exponent = exponent_field::<V::Word, V>(head, reversible);
    let exponent = exponent.only(kept);
    if reversible {
        cube::lift_inverse::<Reversible, V, B>(&mut block);
        if format.float {
            let (raw, scale) = (is_raw(head), Scale::new(unit_exponent(exponent)));
            for value in &mut block {
                let scaled = scale.apply(value.only(!raw).int_to_float());
                *value = V::select(raw, reorder_bits(*value), scaled);
            }
        }
    } else {
        cube::lift_inverse::<Lossy, V, B>(&mut block);
        if format.float && !any_extreme(exponent) {
            let unit = ordinary_unit(exponent).power_of_two();
            for (row, [a, b, c, d]) in block.as_chunks::<4>().0.iter().enumerate() {
                let (a, b) = (
                    a.int_to_float().float_mul(unit),
                    b.int_to_float().float_mul(unit),
                );
                let (c, d) = (
                    c.int_to_float().float_mul(unit),
                    d.int_to_float().float_mul(unit),
                );
                V::store_row([a, b, c, d], rows.get(row, first, V::LEN));
            }
            return;
        }
        if format.float {
            to_extreme_floats(&mut block, exponent);
        }
    }
    cube::store(&block, rows, first);
}

#[inline(always)]
fn to_integers<V: ValueLanes, const B: usize>(block: &mut [V; B], exponent: V) {
    let zero = exponent.with(0);
    if any_extreme(exponent) {
        let scale = Scale::new(zero - unit_exponent(exponent));
        for value in block {
            *value = scale.apply(*value).float_to_int();
        }
    } else {
        let scale = (zero - ordinary_unit(exponent)).power_of_two();
        for value in block {
            *value = value.float_mul(scale).float_to_int();
        }
    }
}

/// Unlike zfp, keeps blocks whose unit underflows, and turns overflow into the largest float.
#[inline(always)]
fn to_extreme_floats<V: ValueLanes, const B: usize>(block: &mut [V; B], exponent: V) {
    let (scale, infinity) = (
        Scale::new(unit_exponent(exponent)),
        cube::infinity(exponent.isa()),
    );
    for value in block {
        let float = scale.apply(value.int_to_float());
        *value = float - float.with(1).only(float.magnitude().equals(infinity));
    }
}

/// Puts each block on its common exponent if that loses nothing, and returns which blocks are
/// left as raw bits instead.
#[inline(always)]
fn to_exact_integers<V: ValueLanes, const B: usize>(
    block: &mut [V; B],
    exponent: V,
    finite: V::Mask,
) -> V::Mask {
    let zero = exponent.with(0);
    // zfp's scale factor overflows below this exponent, so it sends such blocks raw.
    let smallest = zero.with(i64::from(V::Word::BITS) - 2);
    let tiny = zero.less(exponent) & exponent.less(smallest);
    let unit = unit_exponent(exponent.max(smallest));
    let (down, up) = ((zero - unit).power_of_two(), Scale::new(unit));
    let mut changed = zero;
    for &value in block.iter() {
        changed = changed | (value ^ up.apply(value.float_mul(down).float_to_int().int_to_float()));
    }
    let raw = tiny | !finite | !changed.equals(zero);
    for value in block {
        *value = V::select(
            raw,
            reorder_bits(*value),
            value.float_mul(down).float_to_int(),
        );
    }
    raw
}

/// The number of planes from the top down to the lowest one in any coefficient.
#[inline(always)]
fn planes_needed<V: Lanes, const B: usize>(block: &[V; B]) -> V {
    let zero = block[0].with(0);
    // Negabinary has the same trailing zeros as two's complement.
    let mut ones = zero;
    for &coefficient in block {
        ones = ones | coefficient;
    }
    let mut planes = zero.with(1);
    for level in (0..V::Word::BITS.ilog2()).rev() {
        let shifted = ones.left(1 << level);
        let some_left = !shifted.equals(zero);
        ones = V::select(some_left, shifted, ones);
        planes = planes + zero.with(1 << level).only(some_left);
    }
    planes
}
