//! From a stream to bit planes.
//!
//! The first pass follows the group tests, to find where each plane starts and to collect the
//! scans. Their tests are then removed, and a second pass, whose steps do not wait for each other,
//! puts the planes together.

use arrayvec::ArrayVec;

use super::piece::Piece;
use super::{CHUNK, chunks_per_plane, planes_per_word, words_per_plane};
use crate::cube::Row;
use crate::simd::{BitLanes, Mask};
use crate::streams::Source;
use crate::zfp::header::Header;
use crate::zfp::line::Line;

/// A note holds a count of significant coefficients in this many low bits. Above them is the
/// plane's position or, in 2-D, its first bits. There is one before each plane with a test, and one
/// after the last.
const COUNT_BITS: u32 = 9;

/// What the first pass finds.
struct Scans<V> {
    /// All the scans, end to end.
    string: [V; 8],
    significant: V,
    /// The bits before the first plane that needs no test, not counting scans.
    plain_bits: V,
    /// The number of planes that had a test.
    tested_planes: V,
}

#[inline(always)]
fn follow_tests<V: BitLanes, const B: usize>(
    source: Source<'_, V>,
    head_bits: V,
    top: usize,
    lowest: V,
    notes: &mut ArrayVec<V, 65>,
) -> Scans<V> {
    let zero = lowest.with(0);
    let (one, all) = (zero.with(1), zero.with(B as i64));
    let (mut string, mut string_length) = ([zero; 8], zero);
    let (mut significant, mut position) = (zero, head_bits);
    let (mut plain_bits, mut tested_planes) = (head_bits, zero);
    let (mut plane, mut window, mut planes_in_window) =
        (top, source.peek(position), planes_per_word(B));
    loop {
        let tested = significant.less(all);
        let live = tested & lowest.less(zero.with(plane as i64)) & position.less(source.max_bits);
        if !live.any() {
            notes.push(significant);
            return Scans {
                string,
                significant,
                plain_bits,
                tested_planes,
            };
        }
        plane -= 1;
        plain_bits = plain_bits + (significant + one).only(tested);
        tested_planes = tested_planes + one.only(tested);

        if B < 64 {
            if planes_in_window == 0 {
                (window, planes_in_window) = (source.peek(position), planes_per_word(B));
            }
            planes_in_window -= 1;
            notes.push(window.left(COUNT_BITS) | significant);
            window = window.right_by(significant);
            let piece = Piece::parse::<B>(window.left(1) | one);
            window = window.right(1).right_by(piece.length);
            position = position + significant + one + piece.length;
            string[0] = string[0] | piece.bits.left_by(string_length);
            string_length = string_length + piece.length;
            significant = (significant + piece.coefficients).min(all);
            continue;
        }
        notes.push(position.left(COUNT_BITS) | significant);
        position = position + significant;
        // Where the next test is if this plane scans nothing. It is seldom much later.
        let earliest = position + one + significant;
        let ahead = source.fetch(earliest);
        let mut piece = Piece::parse::<B>(window.left(1) | one);
        loop {
            let mut offset = string_length;
            for (index, word) in string[..chunks_per_plane(B)].iter_mut().enumerate() {
                let spill = if index == 0 {
                    zero
                } else {
                    piece.bits.right_by(zero - offset)
                };
                *word = *word | piece.bits.left_by(offset) | spill;
                offset = offset - zero.with(64);
            }
            string_length = string_length + piece.length;
            position = position + piece.length;
            significant = (significant + piece.coefficients).min(all);
            let unfinished = piece.unfinished & significant.less(all);
            if !unfinished.any() {
                break;
            }
            // Blocks that go on resume after a made-up positive test; the rest get a negative one.
            let resumed = source.peek(position + one).left(2) | zero.with(3);
            piece = Piece::parse::<B>(V::select(unfinished, resumed, one));
        }
        position = position + one;
        let test = position + significant;
        let far = (earliest + zero.with(57)).less(test) & significant.less(all);
        window = if far.any() {
            source.peek(test)
        } else {
            source.peek_ahead(ahead, test)
        };
    }
}

/// Each coefficient's bit in the plane that scanned it, apart from the last coefficient's.
#[inline(always)]
fn remove_tests<V: BitLanes, const B: usize>(mut string: [V; 8], significant: V) -> [V; 4] {
    let (zero, one) = (significant.with(0), significant.with(1));
    let mut scanned = [zero; 4];
    for chunk in 0..chunks_per_plane(B) {
        if B > CHUNK && !zero.with((chunk * CHUNK) as i64).less(significant).any() {
            break;
        }
        let count = CHUNK.min(B - 1 - chunk * CHUNK);
        let (mut rest, mut bits) = (string[0], zero);
        for index in 0..count as u32 {
            let bit = rest & one;
            bits = bits | bit.left(index);
            rest = rest.right(1).right_by(bit);
        }
        scanned[chunk / 2] = scanned[chunk / 2] | bits.left(chunk as u32 % 2 * 32);
        let used = bits.count_ones() + zero.with(count as i64);
        for word in 0..chunks_per_plane(B) - 1 - chunk {
            string[word] =
                string[word].right_by(used) | string[word + 1].left_by(zero.with(64) - used);
        }
    }
    scanned
}

/// Reads the planes below `top` of each block from `lane` on, and returns the lowest one reached.
#[inline(always)]
pub(super) fn decode<V: BitLanes, const L: usize, const B: usize>(
    source: Source<'_, V>,
    header: Header<V>,
    top: usize,
    line: &mut Line<L, B>,
    lane: usize,
) -> usize {
    let (zero, max_bits) = (source.start.with(0), source.max_bits);
    let (one, all) = (zero.with(1), zero.with(B as i64));
    let lowest = zero.with(top as i64) - header.precision;
    let mut notes = ArrayVec::new();
    let scans = follow_tests::<V, B>(source, header.length, top, lowest, &mut notes);
    let mut scanned = remove_tests::<V, B>(scans.string, scans.significant);

    // A scan that passed the last coefficient ends after all the others' bits and tests.
    let full = scans.significant.equals(all);
    let mut tail = scans.plain_bits + all - one;
    for word in &scanned[..words_per_plane(B)] {
        tail = tail + word.count_ones();
    }
    // If the block ran out of bits first, zfp puts the implied one where the scan had got to.
    let implied = all - one - (tail - max_bits).max(zero);
    for (word, scanned) in scanned[..words_per_plane(B)].iter_mut().enumerate() {
        *scanned = *scanned
            | one
                .only(full)
                .left_by(implied - zero.with(64 * word as i64));
    }
    // Untested planes follow each other, so each is a fixed distance from this position.
    let mut untested = tail - scans.tested_planes.left(B.ilog2());

    let (mut plane, mut window) = (top, zero);
    loop {
        let kept = lowest.less(zero.with(plane as i64));
        let tested = notes.get(top - plane..top - plane + 2);
        if tested.is_none() && !(kept & full & untested.less(max_bits)).any() {
            break;
        }
        plane -= 1;
        if B < 64 && (plane + 1).is_multiple_of(64 / B) {
            let clamped = untested.max(zero);
            window = source.peek(clamped).left_by(clamped - untested).only(full);
        }
        if let Some(&[note, next]) = tested {
            let count = zero.with((1 << COUNT_BITS) - 1);
            let (before, after) = (note & count, next & count);
            let noted = V::select(
                before.equals(all),
                if B < 64 { window } else { untested },
                note.right(COUNT_BITS),
            );
            for (word, scanned) in scanned[..words_per_plane(B)].iter().enumerate() {
                let base = zero.with(64 * word as i64);
                let (known, reached) = if word == 0 {
                    (before, after)
                } else {
                    ((before - base).max(zero), (after - base).max(zero))
                };
                let plain = match B {
                    ..64 => noted,
                    _ if B == 64 || zero.less(known).any() => source.peek(noted + base),
                    _ => zero,
                };
                let unknown = zero.with(-1).left_by(known);
                let bits = (plain & !unknown) | (scanned.low(reached) & unknown);
                store_plane(bits.only(kept), &mut line.planes, plane, word, lane);
            }
        } else {
            for word in 0..words_per_plane(B) {
                let bits = match B {
                    ..64 => window.low(all),
                    _ => source.peek(untested + zero.with(64 * word as i64)),
                };
                store_plane(bits.only(kept & full), &mut line.planes, plane, word, lane);
            }
        }
        untested = untested + all;
        window = window.right(B as u32 % 64);
    }

    plane
}

#[inline(always)]
fn store_plane<V: BitLanes, const L: usize, const B: usize>(
    bits: V,
    rows: &mut [Row<L>; B],
    plane: usize,
    word: usize,
    lane: usize,
) {
    if B >= 64 {
        return bits.store(&mut rows[64 * word + plane % 64][lane..]);
    }
    let row = &mut rows[plane % B][lane..];
    (V::load(bits.isa(), row) | bits.left((plane / B * B) as u32)).store(row);
}
