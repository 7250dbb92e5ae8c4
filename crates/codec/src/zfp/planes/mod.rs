//! zfp's bit-plane coder, without a loop over bits and with one block in each lane.
//!
//! The format sends planes from the top. Once a coefficient, or a later one, has had a one, it is
//! *significant*, and its bit in each further plane is sent as it is. After those bits comes a
//! *group test*: whether any other bit of the plane is a one. If so, a *scan* sends the bits up to
//! the plane's last one, with another group test after each one. The last coefficient's one is
//! implied.
//!
//! Each coefficient is scanned exactly once per block. So all of a block's scans, put end to end,
//! are one short string: a bit for each coefficient and a test after each one. The tests go into
//! or come out of that string once per block, and a plane needs only shifts and bit counts to cut
//! its piece from it or to find where its piece ends.
//!
//! Blocks of four have a shortcut that takes sixteen planes at a time: see [`nibbles`]. A single
//! lane does better with [`tables`].

mod decode;
mod encode;
mod nibbles;
mod piece;
mod skip;
mod tables;

use super::header::Header;
use super::line::Line;
use super::params::Format;
use super::transpose;
use crate::cube::Row;
use crate::simd::{BitLanes, Isa, Lanes, One, Peekable, Word};
use crate::streams::{Source, Writer};

/// Writes the header and the planes below `top` of each block from `lane` on into its slot, and
/// sets its length.
#[inline(always)]
pub(super) fn encode<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    top: usize,
    max_bits: u32,
    line: &mut Line<L, B>,
    lane: usize,
    slots: &mut [u64],
) {
    let (head, head_bits) = (
        V::load(isa, &line.head[lane..]),
        V::load(isa, &line.head_bits[lane..]),
    );
    let (precision, max_bits) = (
        V::load(isa, &line.precision[lane..]),
        head.with(max_bits.into()),
    );
    let mut writer = Writer::new::<L, B>(slots, lane, head, head_bits);
    let length = if B == 4 {
        nibbles::encode(top, precision, max_bits, &line.planes, lane, &mut writer)
    } else if V::LEN == 1 {
        tables::encode(top, max_bits.first(), line, lane, &mut writer)
    } else {
        encode::encode(top, precision, max_bits, line, lane, &mut writer)
    };
    writer.finish();
    length.min(max_bits).store(&mut line.length[lane..]);
}

/// Reads the header of each block from `lane` on, in a line of words `W`.
#[inline(always)]
pub(super) fn read_headers<V: BitLanes, W: Word, const L: usize, const B: usize>(
    isa: V::Isa,
    format: &Format,
    bytes: Peekable<'_>,
    line: &mut Line<L, B>,
    lane: usize,
) {
    let header = Header::parse::<W, B>(format, V::load(isa, &line.start[lane..]).peek(bytes));
    header.bits.store(&mut line.head[lane..]);
    header.length.store(&mut line.head_bits[lane..]);
    header.precision.store(&mut line.precision[lane..]);
}

/// Reads the planes below `top` of each block from `lane` on, after [`read_headers`].
#[inline(always)]
pub(super) fn decode<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    top: usize,
    format: &Format,
    bytes: Peekable<'_>,
    line: &mut Line<L, B>,
    lane: usize,
) {
    let start = V::load(isa, &line.start[lane..]);
    let source = Source {
        bytes,
        start,
        max_bits: start.with(format.params.max_bits.into()),
    };
    let header = Header {
        bits: V::load(isa, &line.head[lane..]),
        length: V::load(isa, &line.head_bits[lane..]),
        precision: V::load(isa, &line.precision[lane..]),
    };
    if B == 4 {
        return nibbles::decode(source, header, top, &mut line.planes, lane);
    }
    let zero = V::splat(isa, 0);
    if B < 64 {
        line.planes
            .iter_mut()
            .for_each(|row| zero.store(&mut row[lane..]));
    }
    let reached = decode::decode(source, header, top, line, lane);
    for rows in line.planes.chunks_exact_mut(64) {
        rows[..reached]
            .iter_mut()
            .for_each(|row| zero.store(&mut row[lane..]));
    }
    transpose_reached::<V, L, B>(isa, &mut line.planes, reached..top, lane);
}

/// Like [`decode`] above 1-D for the first `count` blocks, but one at a time. With `next`, each
/// starts where the last one ends.
#[inline(always)]
pub(super) fn decode_singly<I: Isa, W: Word, const L: usize, const B: usize>(
    isa: I,
    format: &Format,
    bytes: Peekable<'_>,
    mut next: Option<&mut usize>,
    line: &mut Line<L, B>,
    count: usize,
) {
    let (top, mut reached) = (W::BITS as usize, W::BITS as usize);
    for rows in line.planes.chunks_mut(64) {
        rows[..top.min(B)].fill([0; L]);
    }
    for lane in 0..count {
        let start = next
            .as_deref()
            .map_or(line.start[lane] as usize, |&next| next);
        let (mut reader, header) = open_one::<I, W, B>(isa, format, bytes, start);
        line.head[lane] = header.bits.first();
        let precision = header.precision.first() as usize;
        reached = reached.min(tables::decode(
            &mut reader,
            top,
            precision,
            &mut line.planes,
            lane,
        ));
        if let Some(next) = &mut next {
            **next = reader.position.max(start + format.params.min_bits as usize);
        }
    }
    for lane in (0..count).step_by(I::Lanes64::LEN) {
        transpose_reached::<I::Lanes64, L, B>(isa, &mut line.planes, reached..top, lane);
    }
}

/// Finds the starts of blocks that lie back to back from `next`, and moves it past them.
#[inline(always)]
pub(super) fn find_starts<I: Isa, W: Word, const B: usize>(
    isa: I,
    format: &Format,
    bytes: Peekable<'_>,
    next: &mut usize,
    starts: &mut [u64],
) {
    for start in starts {
        *start = *next as u64;
        *next =
            end::<One<u64, I>, W, B>(format, bytes, One::splat(isa, *next as i64)).first() as usize;
    }
}

/// Where each block ends, given its start.
#[inline(always)]
pub(super) fn end<V: BitLanes, W: Word, const B: usize>(
    format: &Format,
    bytes: Peekable<'_>,
    start: V,
) -> V {
    let header = Header::parse::<W, B>(format, start.peek(bytes));
    let (position, limit) = (
        start + header.length,
        start + start.with(format.params.max_bits.into()),
    );
    let end = if B == 4 {
        skip::blocks_of_four(bytes, position, header.precision)
    } else if V::LEN == 1 {
        let mut reader = tables::Reader {
            bytes,
            position: position.min(limit).first() as usize,
            end: limit.first() as usize,
        };
        reader.read_planes::<B>(header.precision.first() as usize, |_, _| {});
        start.with(reader.position as i64)
    } else {
        skip::larger_blocks::<V, B>(bytes, position, header.precision)
    };
    end.min(limit)
        .max(start + start.with(format.params.min_bits.into()))
}

/// Finishes the transpose of the planes that were read. The rest are zero.
#[inline(always)]
fn transpose_reached<V: Lanes<Word = u64>, const L: usize, const B: usize>(
    isa: V::Isa,
    rows: &mut [Row<L>; B],
    planes: std::ops::Range<usize>,
    lane: usize,
) {
    let groups = if B < 64 {
        0..planes.len().min(1)
    } else {
        planes.start / 8..planes.end / 8
    };
    for group in groups {
        transpose_planes::<V, L, B>(isa, rows, 8 * group, lane);
    }
}

/// A reader for the planes of the block at `start`, and its header.
#[inline(always)]
fn open_one<'a, I: Isa, W: Word, const B: usize>(
    isa: I,
    format: &Format,
    bytes: Peekable<'a>,
    start: usize,
) -> (tables::Reader<'a>, Header<One<u64, I>>) {
    let header = Header::parse::<W, B>(format, One::splat(isa, start as i64).peek(bytes));
    let end = start + format.params.max_bits as usize;
    let position = end.min(start + header.length.first() as usize);
    (
        tables::Reader {
            bytes,
            position,
            end,
        },
        header,
    )
}

/// The 64-bit words in one plane.
const fn words_per_plane(block: usize) -> usize {
    block.div_ceil(64)
}

/// Scans are expanded and compacted 32 coefficients at a time, which fill at most a word.
const CHUNK: usize = 32;

const fn chunks_per_plane(block: usize) -> usize {
    block.div_ceil(CHUNK)
}

/// In 2-D, how many planes always fit in 64 bits. A plane takes at most `block` bits apart
/// from its tests after ones, of which a block has at most `block - 1`.
const fn planes_per_word(block: usize) -> usize {
    if block < 64 { (65 - block) / block } else { 1 }
}

/// Word `word` of plane `plane` of the blocks from `lane` on.
#[inline(always)]
fn load_plane<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    rows: &[Row<L>; B],
    plane: usize,
    word: usize,
    lane: usize,
) -> V {
    if B >= 64 {
        return V::load(isa, &rows[64 * word + plane % 64][lane..]);
    }
    let row = V::load(isa, &rows[plane % B][lane..]);
    row.right((plane / B * B) as u32) & row.with((1 << (B % 64)) - 1)
}

/// Runs the bit half of the transpose on the eight planes from `plane`, or in 2-D on all.
#[inline(always)]
fn transpose_planes<V: Lanes<Word = u64>, const L: usize, const B: usize>(
    isa: V::Isa,
    rows: &mut [Row<L>; B],
    plane: usize,
    lane: usize,
) {
    type Widest<V> = <<V as Lanes>::Isa as Isa>::Lanes64;
    let (first, step) = if B < 64 { (0, 8) } else { (plane, 64) };
    for row in (first..B).step_by(step) {
        if V::LEN < <Widest<V>>::LEN {
            transpose::bits::<V, L, B>(isa, rows, row, lane);
        } else {
            for part in 0..V::LEN / <Widest<V>>::LEN {
                transpose::bits::<Widest<V>, L, B>(isa, rows, row, lane + part * <Widest<V>>::LEN);
            }
        }
    }
}
