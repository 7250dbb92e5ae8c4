//! From bit planes to each block's own string of bits.

use arrayvec::ArrayVec;

use super::{
    CHUNK, chunks_per_plane, load_plane, planes_per_word, transpose_planes, words_per_plane,
};
use crate::simd::{BitLanes, Mask};
use crate::streams::Writer;
use crate::zfp::line::Line;

/// Where the planes of the blocks from `lane` on stand.
struct Planes<'a, V, const L: usize, const B: usize> {
    line: &'a mut Line<L, B>,
    lane: usize,
    /// The lowest plane that is fully transposed.
    ready: usize,
    /// The lowest plane that each block keeps.
    lowest: V,
    max_bits: V,
}

impl<V: BitLanes, const L: usize, const B: usize> Planes<'_, V, L, B> {
    #[inline(always)]
    fn prepare(&mut self, plane: usize) {
        if B >= 64 && plane < self.ready {
            self.ready -= 8;
            transpose_planes::<V, L, B>(
                self.lowest.isa(),
                &mut self.line.planes,
                self.ready,
                self.lane,
            );
        }
    }

    #[inline(always)]
    fn word(&self, plane: usize, word: usize) -> V {
        load_plane(self.lowest.isa(), &self.line.planes, plane, word, self.lane)
    }

    /// Which blocks go on to the plane below `above`, if they are `length` bits long so far.
    #[inline(always)]
    fn live(&self, above: usize, length: V) -> V::Mask {
        self.lowest.less(length.with(above as i64)) & length.less(self.max_bits)
    }

    /// Notes how many coefficients are significant after each plane, until no block has more to
    /// scan. Returns each coefficient's bit in the plane that scans it, and the last count.
    #[inline(always)]
    fn find_scans(&mut self, top: usize, head_bits: V, notes: &mut ArrayVec<V, 64>) -> ([V; 4], V) {
        let zero = head_bits.with(0);
        let (mut significant, mut scanned, mut least_length) = (zero, [zero; 4], head_bits);
        let mut plane = top;
        while (self.live(plane, least_length) & significant.less(zero.with(B as i64))).any() {
            plane -= 1;
            self.prepare(plane);
            let before = significant;
            for (word, scanned) in scanned[..words_per_plane(B)].iter_mut().enumerate() {
                let (bits, base) = (self.word(plane, word), zero.with(64 * word as i64));
                let known = if word == 0 {
                    before
                } else {
                    (before - base).max(zero)
                };
                *scanned = *scanned | (bits & zero.with(-1).left_by(known));
                let reach = bits.width()
                    + if word == 0 {
                        zero
                    } else {
                        base.only(!bits.equals(zero))
                    };
                significant = significant.max(reach);
            }
            notes.push(significant);
            least_length = least_length
                + significant
                + zero.with(1).only(significant.less(zero.with(B as i64)));
        }
        (scanned, significant)
    }
}

/// The low `count` bits of `scanned`, with a positive group test after each one.
#[inline(always)]
fn insert_tests<V: BitLanes>(scanned: V, count: usize) -> V {
    let one = scanned.with(1);
    let mut string = scanned.with(0);
    // Bytes are expanded apart and then joined, which keeps the chains of dependence short.
    for first in (0..count).step_by(8).rev() {
        let bits = count.min(8);
        let byte = scanned.right(first as u32) & one.with((1 << bits) - 1);
        let mut piece = one.with(0);
        for bit in (0..bits as u32).rev() {
            let set = !(byte & one.left(bit)).equals(one.with(0));
            piece = V::select(set, piece.left(2) | one.with(3), piece.left(1));
        }
        string = string.left_by(byte.count_ones() + one.with(bits as i64)) | piece;
    }
    string
}

/// The code for chunk `chunk` of a plane, and its length. The plane takes the number of
/// significant coefficients from `before` to `after`, and its scan is cut from `string`.
#[inline(always)]
fn chunk_code<V: BitLanes, const B: usize>(
    chunk: usize,
    bits: V,
    before: V,
    after: V,
    string: &mut V,
) -> (V, V) {
    let (zero, one) = (bits.with(0), bits.with(1));
    let (base, size) = ((chunk * CHUNK) as i64, B.min(CHUNK) as i64);
    // The last coefficient is neither scanned nor followed by a test.
    let scannable = size.min(B as i64 - 1 - base);
    let (before, after) = (before - zero.with(base), after - zero.with(base));
    let mut tested = before.less(zero.with(scannable + 1));
    let (mut known, mut reached) = (before, after.min(zero.with(scannable)));
    if B > CHUNK {
        // A test goes with the coefficient before it, so that no code is longer than a word.
        tested = tested & zero.less(before);
        known = before.clamp(0, size);
    }
    reached = reached.max(known);
    let scan_length = reached - known + bits.low(reached).right_by(known).count_ones();
    // The string's tests are all positive, and the last one of a plane must not be.
    let ends_here = after.less(zero.with(scannable + 1));
    let keep = zero.with(-1).low(scan_length);
    let scan = *string & V::select(ends_here, keep.right(1), keep);
    *string = string.right_by(scan_length);
    let tail = V::select(tested, scan.left(1) | one.only(before.less(after)), scan);
    (
        bits.low(known) | tail.left_by(known),
        known + one.only(tested) + scan_length,
    )
}

/// Writes the planes below `top` of each block from `lane` on, and returns the blocks' lengths. A
/// block stops at its precision or after `max_bits`; later bits mean nothing.
#[inline(always)]
pub(super) fn encode<V: BitLanes, const L: usize, const B: usize>(
    top: usize,
    precision: V,
    max_bits: V,
    line: &mut Line<L, B>,
    lane: usize,
    writer: &mut Writer<'_, V>,
) -> V {
    let (isa, zero) = (precision.isa(), precision.with(0));
    let (one, all) = (zero.with(1), zero.with(B as i64));
    let lowest = zero.with(top as i64) - precision;
    if B < 64 {
        transpose_planes::<V, L, B>(isa, &mut line.planes, 0, lane);
    }
    let mut planes = Planes {
        line,
        lane,
        ready: top,
        lowest,
        max_bits,
    };
    let mut notes = ArrayVec::new();
    let (scanned, most) = planes.find_scans(top, writer.length, &mut notes);

    let mut strings = [zero; 8];
    for (chunk, string) in strings[..chunks_per_plane(B)].iter_mut().enumerate() {
        if zero.with((chunk * CHUNK) as i64).less(most).any() {
            *string = insert_tests(
                scanned[chunk / 2].right(chunk as u32 % 2 * 32),
                B.min(CHUNK),
            );
        }
    }

    let (mut plane, mut before, mut end) = (top, zero, writer.length);
    // In 2-D several planes are gathered for each write.
    let (mut batch, mut batch_bits, mut batched) = (zero, zero, 0);
    loop {
        let live = planes.live(plane, writer.length + batch_bits);
        if !live.any() {
            break;
        }
        plane -= 1;
        planes.prepare(plane);
        let noted = notes.get(top - 1 - plane);
        let scanning = noted.is_some();
        let after = *noted.unwrap_or(&all);
        if B < 64 {
            let (mut code, mut count) = (planes.word(plane, 0), all);
            if scanning {
                (code, count) = chunk_code::<V, B>(0, code, before, after, &mut strings[0]);
            }
            (batch, batch_bits) = (batch | code.left_by(batch_bits), batch_bits + count);
            batched += 1;
            if batched == planes_per_word(B) {
                writer.put(batch, batch_bits);
                (batch, batch_bits, batched) = (zero, zero, 0);
            }
        } else {
            let untested = before.equals(zero);
            if (live & untested).any() {
                writer.put(after.min(one).only(untested), one.only(untested));
            }
            for word in 0..words_per_plane(B) {
                let bits = planes.word(plane, word);
                let plain = zero.with((64 * word + 65).min(B) as i64);
                if !scanning || !(live & before.less(plain)).any() {
                    writer.put(bits, zero.with(64));
                    continue;
                }
                let (low, high) = (2 * word, 2 * word + 1);
                if !(live & zero.with((low * CHUNK) as i64).less(after)).any() {
                    continue;
                }
                let (mut code, mut count) =
                    chunk_code::<V, B>(low, bits, before, after, &mut strings[low]);
                if (live & zero.with((high * CHUNK) as i64).less(after)).any() {
                    let (more, more_count) =
                        chunk_code::<V, B>(high, bits.right(32), before, after, &mut strings[high]);
                    // One write is usually enough for both.
                    if zero.with(64).less(count + more_count).any() {
                        writer.put(code, count);
                        (code, count) = (zero, zero);
                    }
                    (code, count) = (code | more.left_by(count), count + more_count);
                }
                writer.put(code, count);
            }
        }
        before = after;
        end = V::select(live, writer.length + batch_bits, end);
    }
    if B < 64 {
        writer.put(batch, batch_bits);
    }
    end
}
