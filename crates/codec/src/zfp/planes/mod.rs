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

/// Reads the header and planes of each block from `lane` on, in a line of words `W`.
#[inline(always)]
pub(super) fn decode<V: BitLanes, W: Word, const L: usize, const B: usize>(
    isa: V::Isa,
    format: &Format,
    bytes: Peekable<'_>,
    line: &mut Line<L, B>,
    lane: usize,
) {
    let (source, header) = open::<V, W, B>(format, bytes, V::load(isa, &line.start[lane..]));
    header.bits.store(&mut line.head[lane..]);
    let top = W::BITS as usize;
    if B == 4 {
        return nibbles::decode(source, header, top, &mut line.planes, lane);
    }
    let zero = V::splat(isa, 0);
    if B < 64 {
        line.planes
            .iter_mut()
            .for_each(|row| zero.store(&mut row[lane..]));
    }
    let reached = if V::LEN == 1 {
        tables::decode(
            &mut reader_after(source, header),
            top,
            header.precision.first() as usize,
            &mut line.planes,
            lane,
        )
    } else {
        decode::decode(source, header, top, line, lane)
    };
    for rows in line.planes.chunks_exact_mut(64) {
        rows[..reached]
            .iter_mut()
            .for_each(|row| zero.store(&mut row[lane..]));
    }
    transpose_reached::<V, L, B>(isa, &mut line.planes, reached..top, lane);
}

/// Like [`decode`] for the first `count` blocks, each of which starts where the last one ends, so
/// that they must be parsed one by one. Moves `position` past them.
#[inline(always)]
pub(super) fn decode_in_sequence<V: BitLanes, W: Word, const L: usize, const B: usize>(
    isa: V::Isa,
    format: &Format,
    bytes: Peekable<'_>,
    position: &mut usize,
    line: &mut Line<L, B>,
    count: usize,
) {
    let (top, mut reached) = (W::BITS as usize, W::BITS as usize);
    if B > 4 {
        line.planes
            .chunks_mut(64)
            .for_each(|rows| rows[..top.min(B)].fill([0; L]));
    }
    for lane in 0..count {
        let start = One::splat(isa, *position as i64);
        let (source, header) = open::<One<u64, V::Isa>, W, B>(format, bytes, start);
        let (mut reader, precision) = (
            reader_after(source, header),
            header.precision.first() as usize,
        );
        if B == 4 {
            line.start[lane] = *position as u64;
            reader.position = nibbles::skip(bytes, reader.position, precision).min(reader.end);
        } else {
            line.head[lane] = header.bits.first();
            reached = reached.min(tables::decode(
                &mut reader,
                top,
                precision,
                &mut line.planes,
                lane,
            ));
        }
        *position = reader
            .position
            .max(*position + format.params.min_bits as usize);
    }
    for lane in (0..count).step_by(V::LEN) {
        if B == 4 {
            decode::<V, W, L, B>(isa, format, bytes, line, lane);
        } else {
            transpose_reached::<V, L, B>(isa, &mut line.planes, reached..top, lane);
        }
    }
}

#[inline(always)]
fn open<'a, V: BitLanes, W: Word, const B: usize>(
    format: &Format,
    bytes: Peekable<'a>,
    start: V,
) -> (Source<'a, V>, Header<V>) {
    let source = Source {
        bytes,
        start,
        max_bits: start.with(format.params.max_bits.into()),
    };
    (source, Header::parse::<W, B>(format, start.peek(bytes)))
}

/// Finishes the transpose of the planes that were read. The rest are zero.
#[inline(always)]
fn transpose_reached<V: BitLanes, const L: usize, const B: usize>(
    isa: V::Isa,
    rows: &mut [Row<L>; B],
    planes: std::ops::Range<usize>,
    lane: usize,
) {
    let groups = if B < 64 {
        0..1
    } else {
        planes.start / 8..planes.end / 8
    };
    for group in groups {
        transpose_planes::<V, L, B>(isa, rows, 8 * group, lane);
    }
}

/// A reader for the first lane's planes.
#[inline(always)]
fn reader_after<V: BitLanes>(source: Source<'_, V>, header: Header<V>) -> tables::Reader<'_> {
    let end = (source.start + source.max_bits).first() as usize;
    let position = end.min((source.start + header.length).first() as usize);
    tables::Reader {
        bytes: source.bytes,
        position,
        end,
    }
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
fn transpose_planes<V: BitLanes, const L: usize, const B: usize>(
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
