//! Making sure of an accuracy that zfp only aims at.
//!
//! Dropping planes costs at most about two thirds of the tolerance. The lifting's own rounding
//! matters only when nearly all planes are kept, so only such blocks are decoded and compared.

use super::driver::{Decode, Starts};
use super::params::Format;
use crate::blocks::Rows;
use crate::cube::Row;
use crate::simd::{Isa, Task, Word};
use crate::streams::Slot;
use crate::{BlocksMut, Region};

/// With this many planes to spare, rounding adds under an eighth of the tolerance.
const SAFE_MARGIN: u32 = 5;

pub(super) fn is_doubtful<W: Word>(precision: &[u64]) -> bool {
    precision
        .iter()
        .any(|&planes| planes > (W::BITS - SAFE_MARGIN).into())
}

/// Flags those of the `count` blocks in `slots` that differ from `rows` by more than the tolerance.
#[inline(never)]
pub(super) fn flag_misses<I: Isa, W: Word, const L: usize, const B: usize>(
    isa: I,
    format: &Format,
    rows: &Rows<'_, W>,
    count: usize,
    slots: &[u64],
    flags: &mut Row<L>,
) {
    let mut decoded = [[W::zeroed(); L]; B];
    let decoded = decoded.as_flattened_mut();
    let region = Region::contiguous(&[4, 4, 4, 4 * L][4 - B.ilog(4) as usize..]);
    let starts: [u32; L] = std::array::from_fn(|lane| (64 * Slot::<B>::WORDS * lane) as u32);
    let bytes = bytemuck::cast_slice(slots);
    let blocks = &mut BlocksMut::new(decoded, region).range(0..count);
    Decode {
        format,
        bytes,
        starts: Starts::Listed(&starts),
        blocks,
    }
    .run(isa);

    let tolerance = format.tolerance.unwrap_or(f64::INFINITY);
    let mut missed = [[false; 4]; L];
    isa.run(
        #[inline(always)]
        || {
            for (row, decoded) in decoded.chunks_exact(4 * L).enumerate() {
                let pairs = rows.get(row, 0, count).iter().zip(decoded);
                for (missed, (value, decoded)) in missed.as_flattened_mut().iter_mut().zip(pairs) {
                    *missed |= (value.as_float() - decoded.as_float()).abs() > tolerance;
                }
            }
        },
    );
    for (flag, missed) in flags.iter_mut().zip(missed) {
        *flag |= u64::from(missed != [false; 4]);
    }
}
