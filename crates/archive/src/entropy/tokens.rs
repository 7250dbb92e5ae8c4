//! Splitting a residual into a token, which is entropy coded, and low bits, which are noise.
//!
//! The residual is folded to 0, -1, 1, -2 … Below 8 that is the token. From there, the token gives
//! the top three bits and how many follow. A *code* is a token, with low bits in its high half.

use super::bits::{BitReader, BitWriter};
use crate::word::Word;

/// The low bits that a code can hold. Any above those are *left over*, and stored apart.
pub const CODED_BITS: u32 = 15;

#[inline(always)]
pub fn fold<W: Word>(residual: W) -> W {
    (residual << 1) ^ (residual >> (W::BITS - 1) as usize)
}

#[inline(always)]
pub fn unfold<W: Word>(folded: W) -> W {
    folded.unsigned_shr(1) ^ W::zero().wrapping_sub(&(folded & W::one()))
}

#[inline(always)]
fn width<W: Word>(folded: W) -> u32 {
    W::BITS - 3 - (folded | W::wrap(4)).leading_zeros()
}

/// Large residuals are few and close together, so they are looked for in stretches this long.
const STRETCH: usize = 256;

#[inline(always)]
pub fn split<W: Word>(residuals: &[W], codes: &mut [u32], left_over: &mut BitWriter) {
    for (residuals, codes) in residuals.chunks(STRETCH).zip(codes.chunks_mut(STRETCH)) {
        if to_codes(residuals, codes) {
            write_left_over(residuals, left_over);
        }
    }
}

#[inline(always)]
pub fn join<W: Word>(codes: &[u32], residuals: &mut [W], left_over: &mut BitReader<'_>) {
    for (residuals, codes) in residuals.chunks_mut(STRETCH).zip(codes.chunks(STRETCH)) {
        if from_codes(codes, residuals) {
            read_left_over(residuals, left_over);
        }
    }
}

/// Writes the code of each residual, and returns whether any has bits left over.
#[inline(always)]
fn to_codes<W: Word>(residuals: &[W], codes: &mut [u32]) -> bool {
    let mut all = W::zero();
    for (&residual, code) in residuals.iter().zip(codes) {
        let folded = fold(residual);
        let width = width(folded);
        let token = folded.unsigned_shr(width).as_() as u32 + 4 * width;
        *code = (folded.as_() as u32 & !(u32::MAX << width.min(CODED_BITS))) << 16 | token;
        all = all | folded;
    }
    width(all) > CODED_BITS
}

/// Writes the residual of each code, and returns whether any still lacks bits.
#[inline(always)]
fn from_codes<W: Word>(codes: &[u32], residuals: &mut [W]) -> bool {
    let mut all = W::zero();
    for (residual, &code) in residuals.iter_mut().zip(codes) {
        let token = code & 0xff;
        let width = (token >> 2).saturating_sub(1);
        let top = W::wrap((token - 4 * width).into());
        let folded = top << (width % W::BITS) as usize | W::wrap((code >> 16).into());
        *residual = unfold(folded);
        all = all | folded;
    }
    width(all) > CODED_BITS
}

#[inline(always)]
fn write_left_over<W: Word>(residuals: &[W], out: &mut BitWriter) {
    out.extend(residuals.iter().map(|&residual| {
        let folded = fold(residual);
        let bits = width(folded).saturating_sub(CODED_BITS);
        (
            folded.as_() as u64 >> CODED_BITS & !(u64::MAX << bits),
            bits,
        )
    }));
}

#[inline(always)]
fn read_left_over<W: Word>(residuals: &mut [W], source: &mut BitReader<'_>) {
    let mut reader = *source;
    for residual in residuals {
        let folded = fold(*residual);
        let bits = width(folded).saturating_sub(CODED_BITS);
        *residual =
            unfold(folded | W::wrap(((reader.peek() & !(u64::MAX << bits)) << CODED_BITS) as i64));
        reader.skip(bits);
    }
    *source = reader;
}
