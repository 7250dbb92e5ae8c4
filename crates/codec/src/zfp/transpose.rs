//! Between coefficients and bit planes: a transpose of each lane's bit matrix.
//!
//! It has two halves of three butterfly stages, each on eight vectors that stay in registers. The
//! first moves whole bytes, and also sorts the coefficients and turns them into negabinary. The
//! second moves bits within bytes. It yields eight planes at a time, so the plane coder runs it
//! only on the planes that it reaches.

use crate::cube::Row;
use crate::order::position;
use crate::simd::{Isa, Lanes, ValueLanes, Word};

/// Ones at the odd positions, which have negative weight in negabinary.
pub(crate) const ODD_BITS: i64 = 0xaaaa_aaaa_aaaa_aaaa_u64 as i64;

/// Swaps `shift`-bit fields between those of the first `count` vectors that are `distance` apart.
#[inline(always)]
fn butterflies<V: Lanes>(group: &mut [V; 8], count: usize, distance: usize, shift: u32) {
    if distance >= count || shift >= V::Word::BITS {
        return;
    }
    for pair in 0..count / 2 {
        let low = pair / distance * 2 * distance + pair % distance;
        (group[low], group[low + distance]) = butterfly(group[low], group[low + distance], shift);
    }
}

/// Swaps the odd `shift`-bit fields of `a` with the even ones of `b`.
#[inline(always)]
pub(super) fn butterfly<V: Lanes>(a: V, b: V, shift: u32) -> (V, V) {
    let even_fields = a.with((u64::MAX / ((1 << shift) + 1)) as i64);
    let difference = (a.right(shift) ^ b) & even_fields;
    (a ^ difference.left(shift), b ^ difference)
}

#[inline(always)]
fn three_stages<V: Lanes>(group: &mut [V; 8], count: usize, shift: u32) {
    butterflies(group, count, 1, shift);
    butterflies(group, count, 2, 2 * shift);
    butterflies(group, count, 4, 4 * shift);
}

/// Cuts a long computation on plain arrays into pieces that the compiler manages to vectorise.
#[inline(always)]
fn in_memory<V: Lanes>(group: &mut [V; 8]) {
    if V::Isa::PLAIN_ARRAYS && V::Word::BITS == 32 {
        std::hint::black_box(group);
    }
}

/// The coefficients in a group of the byte half, which lie eight apart, and the rows they fill.
#[inline(always)]
fn group_size<W: Word, const B: usize>() -> (usize, usize) {
    let coefficients = (B / 8).clamp(1, 8);
    (coefficients, coefficients.min(W::BITS as usize / 8))
}

/// Where in the block each group's coefficients are.
const fn group_places<const B: usize>() -> [[u32; 8]; 32] {
    let mut places = [[0; 8]; 32];
    let mut rank = 0;
    while rank < B {
        places[rank / 64 * 8 + rank % 8][rank / 8 % 8] = position::<B>(rank) as u32;
        rank += 1;
    }
    places
}

#[inline(always)]
pub(super) fn coefficients_to_bytes<V: ValueLanes, const L: usize, const B: usize>(
    block: &[V; B],
    rows: &mut [Row<L>; B],
    lane: usize,
) {
    let (count, row_count) = group_size::<V::Word, B>();
    let odd = block[0].with(ODD_BITS);
    for index in 0..B / count {
        let (first, places) = (
            index / 8 * 64 + index % 8,
            &const { group_places::<B>() }[index],
        );
        let mut group = [odd.with(0); 8];
        for (member, word) in group[..count].iter_mut().enumerate() {
            *word = (block[places[member] as usize % B] + odd) ^ odd;
        }
        in_memory(&mut group);
        three_stages(&mut group, count, 8);
        in_memory(&mut group);
        for member in 0..row_count {
            let halves = [group[member], group[(member + 4) % 8]];
            V::store_wide(halves, &mut rows[first + 8 * member][lane..]);
        }
    }
}

#[inline(always)]
pub(super) fn bytes_to_coefficients<V: ValueLanes, const L: usize, const B: usize>(
    rows: &[Row<L>; B],
    lane: usize,
    block: &mut [V; B],
) {
    let (count, row_count) = group_size::<V::Word, B>();
    let odd = block[0].with(ODD_BITS);
    for index in 0..B / count {
        let (first, places) = (
            index / 8 * 64 + index % 8,
            &const { group_places::<B>() }[index],
        );
        let mut group = [odd.with(0); 8];
        for member in 0..row_count {
            let [low, high] = V::load_wide(odd.isa(), &rows[first + 8 * member][lane..]);
            group[member] = low;
            if row_count < count {
                group[member + 4] = high;
            }
        }
        in_memory(&mut group);
        three_stages(&mut group, count, 8);
        in_memory(&mut group);
        for (member, &word) in group[..count].iter().enumerate() {
            block[places[member] as usize % B] = (word ^ odd) - odd;
        }
    }
}

/// Transposes the bits within the bytes of the eight rows from `first`. It is its own inverse.
#[inline(always)]
pub(super) fn bits<V: Lanes<Word = u64>, const L: usize, const B: usize>(
    isa: V::Isa,
    rows: &mut [Row<L>; B],
    first: usize,
    lane: usize,
) {
    let rows = &mut rows[first..][..8];
    let mut group = [V::splat(isa, 0); 8];
    for (word, row) in group.iter_mut().zip(rows.iter()) {
        *word = V::load(isa, &row[lane..]);
    }
    three_stages(&mut group, 8, 1);
    for (word, row) in group.iter().zip(rows) {
        word.store(&mut row[lane..]);
    }
}
