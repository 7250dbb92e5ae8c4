//! The plane coder for one block in ordinary registers, where a table takes several bits of a scan
//! in one step and a single pass is enough.

use crate::cube::Row;
use crate::simd::{BitLanes, Peekable};
use crate::streams::Writer;

use super::{load_plane, planes_per_word, transpose_planes, words_per_plane};
use crate::zfp::line::Line;

/// The bits of the stream that one step of the decoder looks at.
const STEP_BITS: u32 = 11;

/// What a group test and the start of its scan say.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Step {
    /// The bits to move on. An unfinished scan stops one bit early, where a positive test is made up.
    length: u8,
    /// `length` plus the number of coefficients scanned.
    advance: u8,
    /// The coefficients' bits, above a flag that the scan is unfinished.
    ones: u16,
}

static STEPS: [Step; 1 << STEP_BITS] = {
    let mut steps = [Step {
        length: 1,
        advance: 1,
        ones: 0,
    }; 1 << STEP_BITS];
    let mut window = 1;
    while window < steps.len() {
        let (mut length, mut coefficients, mut ones, mut unfinished) = (1, 0, 0, 1);
        while unfinished == 1 && length + (window >> length & 1) < STEP_BITS as usize {
            if window >> length & 1 == 1 {
                ones |= 1 << coefficients;
                length += 1;
                unfinished = window >> length & 1;
            }
            length += 1;
            coefficients += 1;
        }
        length -= unfinished;
        steps[window] = Step {
            length: length as u8,
            advance: (length + coefficients) as u8,
            ones: (ones << 1 | unfinished) as u16,
        };
        window += 2;
    }
    steps
};

/// Each byte with a positive test after every one, above its length in the low five bits.
static WITH_TESTS: [u32; 256] = {
    let mut codes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut bit, mut length) = (0, 0);
        while bit < 8 {
            let one = byte as u32 >> bit & 1;
            codes[byte] |= (3 * one) << length << 5;
            length += 1 + one;
            bit += 1;
        }
        codes[byte] |= length;
        byte += 1;
    }
    codes
};

#[inline(always)]
fn low(word: u64, count: usize) -> u64 {
    word & !u64::MAX.unbounded_shl(count as u32)
}

/// One block's place in a stream. Positions count from the start of the stream.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub bytes: Peekable<'a>,
    pub position: usize,
    pub end: usize,
}

impl Reader<'_> {
    /// Reads `count` bits, with zeros past the end of the block.
    #[inline(always)]
    fn plain<const B: usize>(&mut self, count: usize) -> [u64; 4] {
        let mut plane = [0; 4];
        let present = count.min(self.end - self.position);
        if B < 64 {
            plane[0] = self.bytes.peek_57(self.position) & ((1 << present) - 1);
        }
        for (index, word) in plane[..B / 64].iter_mut().enumerate() {
            if index > 0 && present <= 64 * index {
                break;
            }
            *word = low(
                self.bytes.peek_64(self.position + 64 * index),
                present - 64 * index,
            );
        }
        self.position += present;
        plane
    }

    /// Reads a scan that meets the last coefficient or the end of the block, a one at a time.
    #[inline(always)]
    fn last_scan<const B: usize>(&mut self, mut window: u64, significant: &mut usize) -> u64 {
        let (first, mut ones) = (*significant, 0);
        while *significant < B && self.position < self.end {
            self.position += 1;
            if window & 1 == 0 {
                break;
            }
            let room = (B - 1 - *significant).min(self.end - self.position);
            let zeros = ((window >> 1).trailing_zeros() as usize).min(room);
            ones |= 1 << (*significant + zeros - first);
            *significant += zeros + 1;
            self.position += room.min(zeros + 1);
            window >>= zeros + 2;
        }
        ones
    }

    /// Moves past at most `precision` planes and returns their number. `visit` gets each, with its
    /// distance from the top, unless it is empty and above all others.
    #[inline(always)]
    pub fn read_planes<const B: usize>(
        &mut self,
        precision: usize,
        mut visit: impl FnMut(usize, [u64; 4]),
    ) -> usize {
        // Integers often start with dozens of empty planes.
        let empty = self.bytes.peek_64(self.position).trailing_zeros() as usize;
        let empty = empty.min(precision).min(self.end - self.position);
        self.position += empty;
        let (mut done, mut significant, mut window) = (empty, 0, self.bytes.peek_57(self.position));
        while significant < B && done < precision && self.position < self.end {
            let mut plane = self.plain::<B>(significant);
            loop {
                // The next plane's test is near here. Loading now keeps it from waiting for the table.
                let ahead = self.bytes.peek_57(self.position + significant);
                let here = self.bytes.peek_57(self.position);
                let (step, first) = (STEPS[window as usize % STEPS.len()], significant);
                let scanned = usize::from(step.advance - step.length);
                if significant + scanned >= B
                    || self.position + usize::from(step.length) >= self.end
                {
                    place::<B>(
                        &mut plane,
                        self.last_scan::<B>(window, &mut significant),
                        first,
                    );
                    break;
                }
                place::<B>(&mut plane, (step.ones >> 1).into(), first);
                significant += scanned;
                self.position += usize::from(step.length);
                if step.ones & 1 == 0 {
                    window = ahead >> step.advance;
                    break;
                }
                window = here >> step.length | 1;
            }
            visit(done, plane);
            done += 1;
        }
        // Whole planes without tests share one shift and one test of the bounds.
        let whole = (precision - done).min((self.end - self.position) / B);
        if let Some(bytes) = self.bytes.get(self.position / 8, whole * B / 8 + 8) {
            let shift = self.position % 8;
            for (index, bytes) in bytes.windows(B / 8 + 8).step_by(B / 8).enumerate() {
                let mut plane = [0; 4];
                for (word, bits) in plane[..words_per_plane(B)].iter_mut().enumerate() {
                    let at = |offset: usize| {
                        u64::from_le_bytes(*bytes[8 * word + offset..].first_chunk().unwrap())
                    };
                    *bits = low(at(0) >> shift | at(1) << (8 - shift), B);
                }
                visit(done + index, plane);
            }
            (self.position, done) = (self.position + whole * B, done + whole);
        }
        while done < precision && self.position < self.end {
            visit(done, self.plain::<B>(B));
            done += 1;
        }
        done
    }
}

/// Adds the bits `ones` to a plane, from coefficient `first`.
#[inline(always)]
fn place<const B: usize>(plane: &mut [u64; 4], ones: u64, first: usize) {
    if B <= 64 {
        plane[0] |= ones << first;
    } else {
        plane[first / 64 % 4] |= ones << (first % 64);
        plane[(first / 64 + 1) % 4] |= ones >> 1 >> (63 - first % 64);
    }
}

/// Reads the planes below `top` of the block in `lane`, and returns the lowest plane reached.
#[inline(always)]
pub(super) fn decode<const L: usize, const B: usize>(
    reader: &mut Reader<'_>,
    top: usize,
    precision: usize,
    rows: &mut [Row<L>; B],
    lane: usize,
) -> usize {
    top - reader.read_planes::<B>(
        precision,
        #[inline(always)]
        |depth, plane| {
            let index = top - 1 - depth;
            if B < 64 {
                rows[index % B][lane] |= plane[0] << (index / B * B);
            }
            for word in 0..B / 64 {
                rows[64 * word + index % 64][lane] = plane[word];
            }
        },
    )
}

/// Passes the code of one plane to `put` in pieces. Takes and returns the number of significant
/// coefficients.
#[inline(always)]
fn encode_plane<const B: usize>(
    plane: [u64; 4],
    significant: usize,
    mut put: impl FnMut(u64, usize),
) -> usize {
    let words = words_per_plane(B);
    if significant == B {
        plane[..words].iter().for_each(|&word| put(word, B.min(64)));
        return B;
    }
    let (first, mut length) = (significant / 64 % words, significant % 64);
    plane[..first].iter().for_each(|&word| put(word, 64));
    let last = (first + 1..words)
        .rfind(|&index| plane[index] != 0)
        .unwrap_or(first);
    if last == first && plane[first] >> length == 0 {
        put(plane[first], length + 1);
        return significant;
    }
    let reach = 64 * last + (plane[last] | 1).ilog2() as usize + 1;
    let mut code = plane[first] & ((1 << length) - 1) | 1 << length;
    length += 1;
    let (mut next, end) = (significant, reach.min(B - 1));
    loop {
        if B >= 64 {
            put(code, length);
            (code, length) = (0, 0);
        }
        let mut rest = plane[next / 64 % words] >> (next % 64);
        if B > 64 && next < B - 64 {
            rest |= plane[(next / 64 + 1) % 4] << 1 << (63 - next % 64);
        }
        let (front, back) = (
            WITH_TESTS[usize::from(rest as u8)],
            WITH_TESTS[usize::from((rest >> 8) as u8)],
        );
        let scan = u64::from(front >> 5) | u64::from(back >> 5) << (front % 32);
        let count = if B < 64 {
            end - next
        } else {
            (end - next).min(16)
        };
        let mut scan_length = (front % 32 + back % 32) as usize - 16 + count;
        next += count;
        // The last coefficient's one is implied, and the test after a plane's last one is negative.
        scan_length -= usize::from(reach == B && count < 16);
        let kept = ((1 << scan_length) - 1) >> u32::from(next == reach);
        (code, length) = (code | (scan & kept) << length, length + scan_length);
        if B < 64 || next == end {
            put(code, length);
            return reach;
        }
    }
}

/// Writes the planes below `top` of the block in `lane`, and returns its length.
#[inline(always)]
pub(super) fn encode<V: BitLanes, const L: usize, const B: usize>(
    top: usize,
    max_bits: u64,
    line: &mut Line<L, B>,
    lane: usize,
    writer: &mut Writer<'_, V>,
) -> V {
    let (zero, lowest) = (writer.length.with(0), top - line.precision[lane] as usize);
    let (mut index, mut significant) = (top, 0);
    if B < 64 && lowest < top {
        transpose_planes::<V, L, B>(zero.isa(), &mut line.planes, 0, lane);
    }
    while index > lowest && writer.length.first() < max_bits {
        let (mut batch, mut batch_bits) = (0, 0);
        for _ in 0..planes_per_word(B) {
            if index == lowest {
                break;
            }
            index -= 1;
            if B >= 64 && index % 8 == 7 {
                transpose_planes::<V, L, B>(zero.isa(), &mut line.planes, index - 7, lane);
            }
            let mut plane = [0; 4];
            for (word, bits) in plane[..words_per_plane(B)].iter_mut().enumerate() {
                *bits = load_plane::<V, L, B>(zero.isa(), &line.planes, index, word, lane).first();
            }
            significant = encode_plane::<B>(
                plane,
                significant,
                #[inline(always)]
                |code, length| match B {
                    ..64 => (batch, batch_bits) = (batch | code << batch_bits, batch_bits + length),
                    _ => writer.put(zero.with(code as i64), zero.with(length as i64)),
                },
            );
        }
        if B < 64 {
            writer.put(zero.with(batch as i64), zero.with(batch_bits as i64));
        }
    }
    writer.length
}
