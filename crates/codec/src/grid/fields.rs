//! Between a grid block's coefficients and its bits.
//!
//! Coefficients are folded to unsigned, and those of equal total frequency form a group with one
//! width. The header gives every field's place, so nothing in the decoder waits for anything else.
//!
//! | block | bits, lowest first |
//! |---|---|
//! | all zeros | `0`, `0` |
//! | constant | `0`, `1`, the value |
//! | other | `1`, the mean's width - 1, the largest other width, `graded`, each group's shortfall from that width if `graded`, the mean, the other coefficients |

use crate::cube::Row;
use crate::simd::{BitLanes, Peekable};
use crate::streams::Writer;

/// The most groups in a block: total frequencies 0 to 12 in 4-D.
pub(super) const GROUPS: usize = 13;

/// The widest field for a group's shortfall. The whole header then fits in a word.
pub(crate) const SHORTFALL_BITS: i64 = 4;

/// `L` blocks of `B` coefficients, halfway between values and bits.
#[repr(C, align(64))]
pub(super) struct Line<const L: usize, const B: usize> {
    /// In the order sent. A constant block has its value first, and zeros.
    pub coefficients: [Row<L>; B],
    /// When encoding, the union of each group's bits.
    pub groups: [Row<L>; GROUPS],
    pub constant: Row<L>,
    pub exponent: Row<L>,
    /// Starts a block's random bits, when encoding.
    pub seed: Row<L>,
    pub unfit: Row<L>,
    /// Where each block starts when decoding, and its length when encoding.
    pub place: Row<L>,
}

impl<const L: usize, const B: usize> Line<L, B> {
    pub const EMPTY: Self = Self {
        coefficients: [[0; L]; B],
        groups: [[0; L]; GROUPS],
        constant: [0; L],
        exponent: [0; L],
        seed: [0; L],
        unfit: [0; L],
        place: [0; L],
    };
}

const fn frequency(position: usize) -> usize {
    position % 4 + position / 4 % 4 + position / 16 % 4 + position / 64
}

/// The place in the order sent of each group's first coefficient.
pub(crate) const fn group_starts<const B: usize>() -> [usize; GROUPS + 1] {
    let (mut starts, mut position) = ([0; GROUPS + 1], 0);
    while position < B {
        let mut later = frequency(position) + 1;
        while later <= GROUPS {
            starts[later] += 1;
            later += 1;
        }
        position += 1;
    }
    starts
}

/// The position in the block of each coefficient sent: by total frequency, then in raster order.
pub(crate) const fn positions<const B: usize>() -> [u8; B] {
    let (mut next, mut positions, mut position) = (group_starts::<B>(), [0; B], 0);
    while position < B {
        positions[next[frequency(position)]] = position as u8;
        next[frequency(position)] += 1;
        position += 1;
    }
    positions
}

/// The groups after the mean.
const fn detail_groups<const B: usize>() -> std::ops::Range<usize> {
    1..frequency(B - 1) + 1
}

/// How many fields of at most `width` bits fit in a word, in every lane.
#[inline(always)]
fn fields_per_word<V: BitLanes>(width: V) -> usize {
    const FIELDS: [u8; 128] = {
        let (mut fields, mut width) = ([u8::MAX; 128], 1);
        while width < 128 {
            fields[width] = if width < 64 { 64 / width as u8 } else { 1 };
            width += 1;
        }
        fields
    };
    let mut widths = [0; crate::LINE];
    width.store(&mut widths);
    FIELDS[widths[..V::LEN]
        .iter()
        .fold(0, |most, &width| width.max(most)) as usize
        % 128]
        .into()
}

/// The bits of each group's shortfall, in a graded block whose widest detail is `widest`.
#[inline(always)]
fn shortfall_bits<V: BitLanes>(widest: V) -> V {
    widest.width().min(widest.with(SHORTFALL_BITS))
}

/// Writes the blocks from `lane` on, whose words have `word_bits` bits, and sets their lengths.
#[inline(always)]
pub(super) fn encode<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    word_bits: u32,
    line: &mut Line<L, B>,
    lane: usize,
    slots: &mut [u64],
) {
    let (zero, starts) = (V::splat(isa, 0), const { &group_starts::<B>() });
    let (one, mut widths, mut widest) = (zero.with(1), [zero; GROUPS], zero);
    for group in detail_groups::<B>() {
        widths[group] = V::load(isa, &line.groups[group][lane..]).width();
        widest = widest.max(widths[group]);
    }
    let mean = V::load(isa, &line.coefficients[0][lane..]);
    let mean_width = mean.width().max(widest);

    let field = shortfall_bits(widest);
    let (mut shortfalls, mut shortfalls_length, mut saved) = (zero, zero, zero);
    for group in detail_groups::<B>() {
        let shortfall = (widest - widths[group]).min(zero.with(-1).low_within(field));
        widths[group] = widest - shortfall;
        shortfalls = shortfalls | shortfall.left_within(shortfalls_length);
        shortfalls_length = shortfalls_length + field;
        saved = saved + shortfall.times(zero.with((starts[group + 1] - starts[group]) as i64));
    }
    let graded = shortfalls_length.less(saved);
    let details = widest
        | (shortfalls.left(1) | one)
            .only(graded)
            .left_within(mean_width.width());
    let head = (details.left(word_bits.ilog2()) | (mean_width - one)).left(1) | one;
    let length = zero.with(i64::from(word_bits.ilog2()) + 2)
        + mean_width.width()
        + shortfalls_length.only(graded);

    let nonzero = zero.less(mean_width);
    let constant = zero.less(V::load(isa, &line.constant[lane..]));
    let ordinary = nonzero & !constant;
    let head = V::select(ordinary, head, zero.with(2).only(nonzero));
    let mut writer =
        Writer::new::<L, B>(slots, lane, head, V::select(ordinary, length, zero.with(2)));
    writer.put(
        mean,
        V::select(constant & nonzero, zero.with(word_bits.into()), mean_width),
    );

    let per_word = fields_per_word(widest);
    let (mut batch, mut batch_bits, mut room) = (zero, zero, per_word);
    for group in detail_groups::<B>() {
        let width = V::select(graded, widths[group], widest);
        for row in &line.coefficients[starts[group]..starts[group + 1]] {
            if room == 0 {
                writer.put(batch, batch_bits);
                (batch, batch_bits, room) = (zero, zero, per_word);
            }
            batch = batch | V::load(isa, &row[lane..]).left_within(batch_bits);
            (batch_bits, room) = (batch_bits + width, room - 1);
        }
    }
    writer.put(batch, batch_bits);
    writer.length.store(&mut line.place[lane..]);
    writer.finish();
}

/// Reads the blocks from `lane` on, whose words have `word_bits` bits.
#[inline(always)]
pub(super) fn decode<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    word_bits: u32,
    bytes: Peekable<'_>,
    line: &mut Line<L, B>,
    lane: usize,
) {
    let (zero, starts) = (V::splat(isa, 0), const { &group_starts::<B>() });
    let (one, start) = (zero.with(1), V::load(isa, &line.place[lane..]));
    let head = start.peek(bytes);
    let ordinary = (head & one).equals(one);
    let constant = (head & zero.with(3)).equals(zero.with(2));
    one.only(constant).store(&mut line.constant[lane..]);

    let mean_width = ((head.right(1) & zero.with(i64::from(word_bits) - 1)) + one).only(ordinary);
    let details = head.right(1 + word_bits.ilog2());
    let widest = details.low_within(mean_width.width()).min(mean_width);
    let grading = details.right_within(mean_width.width());
    let field = shortfall_bits(widest).only((grading & one).equals(one));
    let groups = zero.with(detail_groups::<B>().len() as i64);
    let length = zero.with(i64::from(word_bits.ilog2())) + mean_width.width() + field.times(groups);
    let mut position = start + zero.with(2) + length.only(ordinary);

    let mean_width = V::select(constant, zero.with(word_bits.into()), mean_width);
    position
        .peek(bytes)
        .low(mean_width)
        .store(&mut line.coefficients[0][lane..]);
    position = position + mean_width;

    let per_word = fields_per_word(widest);
    let (mut shortfalls, mut window, mut in_window) = (grading.right(1), zero, 0);
    for group in detail_groups::<B>() {
        let width = (widest - shortfalls.low_within(field)).max(zero);
        let mask = zero.with(-1).low(width);
        shortfalls = shortfalls.right_within(field);
        for row in &mut line.coefficients[starts[group]..starts[group + 1]] {
            if in_window == 0 {
                (window, in_window) = (position.peek(bytes), per_word);
            }
            (window & mask).store(&mut row[lane..]);
            (window, position) = (window.right_within(width), position + width);
            in_window -= 1;
        }
    }
}
