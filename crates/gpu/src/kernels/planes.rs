//! zfp's bit planes, 32 at a time.
//!
//! The coefficients are transposed in registers, so a plane is one word `P`. How many planes a block
//! has room for is known only at run time, so they wait in shared memory, a column for each thread.

use cubecl::prelude::*;

use super::Spec;
use super::staging::{Writer, peek};
use super::word::{Word, left, low_ones};

/// Transposes each square of bits, of side 32 or the number of rows if that is less.
#[cube]
pub fn transpose(rows: &mut Array<u32>, #[comptime] spec: Spec) {
    #[unroll]
    for level in 0..comptime!(spec.cells().min(32).ilog2()) {
        let gap = comptime!(1u32 << level);
        let mask = comptime!(u32::MAX / ((1 << gap) + 1));
        #[unroll]
        for pair in 0..comptime!(spec.cells() as u32 / 2) {
            let first = comptime!((pair / gap * 2 * gap + pair % gap) as usize);
            let second = comptime!(first + gap as usize);
            let (upper, lower) = (rows[first], rows[second]);
            let exchanged = ((upper >> gap) ^ lower) & mask;
            rows[first] = upper ^ (exchanged << gap);
            rows[second] = lower ^ exchanged;
        }
    }
}

/// Where this thread keeps one of its transposed rows.
#[cube]
pub fn row_slot(row: u32, #[comptime] spec: Spec) -> usize {
    (row * comptime!(spec.threads() as u32) + UNIT_POS) as usize
}

#[cube]
fn read_plane<P: Word>(rows: &SharedMemory<u32>, plane: u32, #[comptime] spec: Spec) -> P {
    let cells = comptime!(spec.cells() as u32);
    if comptime!(cells == 64) {
        let high = P::cast_from(rows[row_slot(plane + 32, spec)]);
        left::<P>(high, 32u32) | P::cast_from(rows[row_slot(plane, spec)])
    } else {
        let row = rows[row_slot(plane % cells, spec)];
        P::cast_from((row >> (plane / cells * cells)) & comptime!((1u32 << cells) - 1))
    }
}

/// The rows must have started as zeros.
#[cube]
fn write_plane<P: Word>(rows: &mut SharedMemory<u32>, plane: u32, bits: P, #[comptime] spec: Spec) {
    let cells = comptime!(spec.cells() as u32);
    if comptime!(cells == 64) {
        rows[row_slot(plane, spec)] = u32::cast_from(bits);
        rows[row_slot(plane + 32, spec)] = u32::cast_from(bits >> P::new(32));
    } else {
        let slot = row_slot(plane % cells, spec);
        rows[slot] = rows[slot] | (u32::cast_from(bits) << (plane / cells * cells));
    }
}

/// How far the coding of a block has got.
#[derive(CubeType, CubeTypeMut)]
pub struct Progress {
    /// The bit at which the block is cut.
    pub end: u32,
    /// The planes that its precision still allows.
    pub planes: u32,
    /// The leading coefficients that are sent without tests.
    pub significant: u32,
}

/// Sends planes from the top, until the 32 in `rows` are done or the block is.
///
/// Each turn of the loop sends one test, after the plain bits if it starts a plane. With a loop for
/// each plane, a warp would wait in every plane for the block with the most tests there.
#[cube]
pub fn encode<P: Word>(
    rows: &SharedMemory<u32>,
    staged: &mut SharedMemory<u32>,
    writer: &mut Writer,
    progress: &mut Progress,
    #[comptime] spec: Spec,
) {
    let cells = comptime!(spec.cells() as u32);
    let lowest = take_planes(progress);
    let mut plane = 32u32;
    let mut bits = P::new(0);
    let mut within = false;
    while (within || plane > lowest) && writer.position < progress.end {
        if !within {
            plane -= 1;
            bits = read_plane::<P>(rows, plane, spec);
            let count = min(progress.significant, progress.end - writer.position);
            put_cut::<P>(staged, writer, bits, count, spec);
        }
        within = progress.significant < cells;
        if within {
            // If the test finds a one, the zeros before it follow, and then the one, unless it is
            // the last coefficient's.
            let rest = bits >> P::cast_from(progress.significant);
            let found = rest != P::new(0);
            let passed = select(found, P::trailing_zeros(rest) + 1, 0u32);
            progress.significant += passed;
            let more = progress.significant < cells;
            let count = min(
                passed + u32::cast_from(more),
                progress.end - writer.position,
            );
            let run = ((rest & (P::new(0) - rest)) << P::new(1)) | P::cast_from(found);
            put_cut::<P>(staged, writer, run, count, spec);
            within = found && more;
        }
    }
}

/// Sends the first `count` of `bits`. Only a 3-D plane can have more than 32.
#[cube]
fn put_cut<P: Word>(
    staged: &mut SharedMemory<u32>,
    writer: &mut Writer,
    bits: P,
    count: u32,
    #[comptime] spec: Spec,
) {
    let short = min(count, 32);
    writer.put_short(
        staged,
        u32::cast_from(bits) & low_ones::<u32>(short),
        short,
        spec,
    );
    if comptime!(P::BITS == 64) {
        if count > 32 {
            let (high, rest) = (u32::cast_from(bits >> P::new(32)), count - 32);
            writer.put_short(staged, high & low_ones::<u32>(rest), rest, spec);
        }
    }
}

/// Counts off the next 32 planes, and returns the lowest of them that the precision allows.
#[cube]
fn take_planes(progress: &mut Progress) -> u32 {
    let count = min(progress.planes, 32);
    progress.planes -= count;
    32 - count
}

/// Reads what [`encode`] sent from `start` into `rows`, and returns where it ends.
#[cube]
pub fn decode<P: Word>(
    staged: &SharedMemory<u32>,
    start: u32,
    rows: &mut SharedMemory<u32>,
    progress: &mut Progress,
    #[comptime] spec: Spec,
) -> u32 {
    let cells = comptime!(spec.cells() as u32);
    let lowest = take_planes(progress);
    let mut plane = 32u32;
    let mut position = start;
    let mut bits = P::new(0);
    let mut within = false;
    while (within || plane > lowest) && position < progress.end {
        if !within {
            plane -= 1;
            let count = min(progress.significant, progress.end - position);
            bits = peek::<P>(staged, position, spec) & low_ones::<P>(count);
            position += count;
        }
        within = progress.significant < cells && position < progress.end;
        if within {
            let window = peek::<P>(staged, position, spec);
            let found = window & P::new(1) == P::new(1);
            position += 1;
            // A run that the block's end cuts short counts as ending there.
            let most = min(cells - 1 - progress.significant, progress.end - position);
            let zeros =
                P::trailing_zeros((window >> P::new(1)) | (P::new(1) << P::cast_from(most)));
            let passed = select(found, zeros + 1, 0u32);
            bits |= (window & P::new(1)) << P::cast_from(progress.significant + zeros);
            progress.significant += passed;
            position += min(passed, most);
            within = found && progress.significant < cells && position < progress.end;
        }
        if !within {
            write_plane::<P>(rows, plane, bits, spec);
        }
    }
    position
}
