//! The plane coder for blocks of four, sixteen planes at a time.
//!
//! A plane is a nibble, so a word holds sixteen. While `n` coefficients are significant and every
//! test is negative, a plane's code is its low `n + 1` bits: the test stands where the next
//! coefficient's zero would. Such a run is a change of stride. From `n = 3` on, the code is the
//! nibble itself.
//!
//! A positive test at stage `n` becomes a plane of stage `n + 1` by a small edit. If the scanned
//! bit is zero, it swaps places with the test, which is still positive. If it is a one, it has a
//! test of its own and the first is dropped. So each block passes through the same three stages.

use crate::cube::Row;
use crate::simd::{BitLanes, Lanes, Mask};
use crate::streams::{Source, Writer};
use crate::zfp::header::Header;
use crate::zfp::transpose::butterfly;

/// The low `bits` of every `period` bits.
const fn repeated(bits: u32, period: u32) -> i64 {
    (((1 << bits) - 1) * (u64::MAX as u128 / ((1 << period) - 1))) as i64
}

/// Spreads sixteen fields of `stride` bits into nibbles.
#[inline(always)]
fn spread<V: Lanes>(mut word: V, stride: u32) -> V {
    for fields in [8, 4, 2, 1] {
        let low = word.with(repeated(fields * stride, 8 * fields));
        word = (word & low) | (word.left(fields * (4 - stride)) & low.left(4 * fields));
    }
    word
}

/// Packs the low `stride` bits of each nibble together.
#[inline(always)]
fn pack<V: Lanes>(mut word: V, stride: u32) -> V {
    for fields in [1, 2, 4, 8] {
        let low = word.with(repeated(fields * stride, 8 * fields));
        word = (word & low) | (word.right(fields * (4 - stride)) & low.left(fields * stride));
    }
    word
}

/// `planes` times `stride`, which is 1 to 3.
#[inline(always)]
pub(super) fn times<V: Lanes>(planes: V, stride: u32) -> V {
    match stride {
        1 => planes,
        2 => planes + planes,
        _ => planes + planes + planes,
    }
}

/// Four coefficients to four words of nibbles, top plane first. Each butterfly's outputs change
/// places, which reverses the order of the planes.
#[inline(always)]
fn to_nibbles<V: Lanes>([mut a, mut b, mut c, mut d]: [V; 4]) -> [V; 4] {
    for shift in [1, 4, 16] {
        ((b, a), (d, c)) = (butterfly(a, b, shift), butterfly(c, d, shift));
        ((c, a), (d, b)) = (butterfly(a, c, 2 * shift), butterfly(b, d, 2 * shift));
    }
    [a, b, c, d]
}

#[inline(always)]
fn from_nibbles<V: Lanes>([mut a, mut b, mut c, mut d]: [V; 4]) -> [V; 4] {
    for shift in [16, 4, 1] {
        ((a, c), (b, d)) = (butterfly(c, a, 2 * shift), butterfly(d, b, 2 * shift));
        ((a, b), (c, d)) = (butterfly(b, a, shift), butterfly(d, c, shift));
    }
    [a, b, c, d]
}

/// Writes the planes below `top` of the blocks from `lane` on, and returns the blocks' lengths.
#[inline(always)]
pub(super) fn encode<V: BitLanes, const L: usize>(
    top: usize,
    mut precision: V,
    max_bits: V,
    coefficients: &[Row<L>],
    lane: usize,
    writer: &mut Writer<'_, V>,
) -> V {
    let zero = precision.with(0);
    let mut words = [zero; 4];
    for (word, row) in words.iter_mut().zip(coefficients) {
        *word = V::load(zero.isa(), &row[lane..]).left(64 - top as u32);
    }
    let mut stage = zero;
    for word in to_nibbles(words) {
        let live = zero.less(precision) & writer.length.less(max_bits);
        if !live.any() {
            break;
        }
        let planes = precision.clamp(0, 16);
        let (mut rest, mut rest_bits) = (word.low(planes.left(2)), planes.left(2));
        if !(!(rest | stage).equals(zero)).any() {
            // Only negative tests, as at the top of small integers.
            rest_bits = planes;
        } else if (live & stage.less(zero.with(3))).any() {
            let mut front = Front::new(rest, planes, stage);
            let plain = front.first_plane.left(2) + zero.with(4);
            (rest, rest_bits) = (rest.right_by(plain), (rest_bits - plain).max(zero));
            front.prepend::<2>();
            front.prepend::<1>();
            front.prepend::<0>();
            writer.put(front.code, front.length);
            stage = front.next_stage;
            if !(zero.less(rest_bits) & writer.length.less(max_bits)).any() {
                precision = precision - planes;
                continue;
            }
        }
        writer.put(rest, rest_bits);
        precision = precision - planes;
    }
    writer.length
}

/// The code of a word's planes up to its first plain nibble, built from the back.
struct Front<V> {
    word: V,
    planes: V,
    stage: V,
    next_stage: V,
    /// The first plane that `code` covers.
    first_plane: V,
    code: V,
    length: V,
}

impl<V: BitLanes> Front<V> {
    #[inline(always)]
    fn new(word: V, planes: V, stage: V) -> Self {
        let (code, length) = (word, word);
        let mut front = Self {
            word,
            planes,
            stage,
            next_stage: stage,
            first_plane: planes,
            code,
            length,
        };
        front.first_plane = front.end_of_stage(2);
        front.code = word.right_by(front.first_plane.left(2)) & word.with(15);
        front.length = word.with(4).only(front.first_plane.less(planes));
        front
    }

    /// The first plane that is past stage `stage`.
    #[inline(always)]
    fn end_of_stage(&self, stage: u32) -> V {
        let later = self.word & self.word.with(!repeated(stage, 4));
        let end = later.lowest_one().right(2).min(self.planes);
        end.only(self.stage.less(end.with(i64::from(stage) + 1)))
    }

    /// Undoes the edit that left stage `N`, and puts that stage's run in front.
    #[inline(always)]
    fn prepend<const N: u32>(&mut self) {
        let (code, zero) = (self.code, self.code.with(0));
        let (one, test) = (zero.with(1), zero.with(1 << N));
        let left =
            self.first_plane.less(self.planes) & self.stage.less(zero.with(i64::from(N) + 1));
        let scanned_one = left & (code & test).equals(test);
        let with_test = code + (code & zero.with(-1 << N)) + test;
        let code = V::select(scanned_one, with_test, code ^ zero.with(3 << N).only(left));
        self.next_stage = self.next_stage + one.only(left);

        let start = if N == 0 {
            zero
        } else {
            self.end_of_stage(N - 1)
        };
        let run_bits = times(self.first_plane - start, N + 1);
        let run = if N == 0 {
            zero
        } else {
            pack(self.word.right_by(start.left(2)), N + 1).low_within(run_bits)
        };
        self.code = run | code.left_within(run_bits);
        self.length = self.length + run_bits + one.only(scanned_one);
        self.first_plane = start;
    }
}

/// The reading of one word's planes.
struct Reader<V> {
    stage: V,
    position: V,
    max_bits: V,
    /// The bits from `position`, with edits.
    window: V,
    word: V,
    planes: V,
}

impl<V: BitLanes> Reader<V> {
    /// Reads the run of stage `N`, and edits the plane that ends it.
    #[inline(always)]
    fn run<const N: u32>(&mut self, live: V::Mask) {
        let zero = self.word.with(0);
        let (one, here) = (zero.with(1), self.stage.equals(zero.with(N.into())));
        if !(live & here & self.position.less(self.max_bits)).any() {
            return;
        }
        let room = zero.with(16) - self.planes;
        let run = if N == 0 {
            self.window.lowest_one().min(room).only(here)
        } else {
            let nibbles = spread(self.window, N + 1).left_by(self.planes.left(2));
            let tests = nibbles & zero.with(repeated(1, 4) << N);
            // Everything below the first positive test; its own plane's bits are already final.
            self.word = self.word | (nibbles & !tests & (tests - one)).only(here);
            (tests.lowest_one().right(2) - self.planes).only(here)
        };
        let run_bits = times(run, N + 1);
        let (window, position) = (self.window.right_within(run_bits), self.position + run_bits);
        let leaves = here & run.less(room);
        // If the block runs out of bits during a scan, zfp assumes a one.
        let cut_short = self.max_bits.less(position + zero.with(i64::from(N) + 2));
        let scanned_one = leaves & (cut_short | zero.less(window & zero.with(2 << N)));
        let without_test =
            (window & zero.with((2 << N) - 1)) | (window.right(1) & zero.with(-2 << N));
        self.window = V::select(
            scanned_one,
            without_test,
            window ^ zero.with(3 << N).only(leaves),
        );
        self.position = position + one.only(scanned_one);
        self.stage = self.stage + one.only(leaves);
        self.planes = self.planes + run;
    }
}

/// Reads the planes below `top` of the blocks from `lane` on.
#[inline(always)]
pub(super) fn decode<V: BitLanes, const L: usize>(
    source: Source<'_, V>,
    header: Header<V>,
    top: usize,
    coefficients: &mut [Row<L>],
    lane: usize,
) {
    let (zero, max_bits) = (header.length.with(0), source.max_bits);
    let (mut stage, mut position, mut precision) = (zero, header.length, header.precision);
    let mut words = [zero; 4];
    for word in &mut words {
        let live = zero.less(precision) & position.less(max_bits);
        if !live.any() {
            break;
        }
        *word = source.peek(position);
        if (live & stage.less(zero.with(3))).any() {
            let mut reader = Reader {
                stage,
                position,
                max_bits,
                window: *word,
                word: zero,
                planes: zero,
            };
            reader.run::<0>(live);
            reader.run::<1>(live);
            reader.run::<2>(live);
            // The window's first nibble may be edited, and its last bits may be missing.
            let mut plain = reader.window;
            if (position + zero.with(64)).less(max_bits).any() {
                plain = (plain & zero.with(15)) | (source.peek(reader.position) & zero.with(!15));
            }
            *word = reader.word | plain.left_by(reader.planes.left(2));
            (stage, position) = (reader.stage, reader.position - reader.planes.left(2));
        }
        *word = word.low(precision.left(2));
        position = position + zero.with(64);
        precision = (precision - zero.with(16)).max(zero);
    }
    for (word, row) in from_nibbles(words).into_iter().zip(coefficients) {
        word.right(64 - top as u32).store(&mut row[lane..]);
    }
}
