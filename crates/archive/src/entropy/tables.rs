//! The share of each token in each context: counting, storing, and the coder's look-up tables.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use super::bits::{BitReader, BitWriter, unzigzag, zigzag};
use crate::word::Buffer;
use crate::{Damaged, Result};

pub const CONTEXTS: usize = 64;
/// The context of lanes past the end of a row. Its only token is zero, and takes no bits.
pub const IDLE: u32 = 0;
/// The context of numbers that have no neighbours to go by.
pub const LIST: u32 = 1;
/// The first context of residuals. Those resemble each other, and share a table where rare.
pub const FIRST_LEVEL: u32 = 2;

/// The shares of a table sum to two to this power.
pub const LOG: u32 = 10;
pub const TOTAL: u32 = 1 << LOG;
const TOKENS: usize = 256;
pub const SYMBOLS: usize = CONTEXTS * TOKENS;
pub const SLOTS: usize = CONTEXTS << LOG;
/// A table for fewer tokens than this would not repay its size.
const TOKENS_PER_TABLE: u32 = 1500;
/// Of many groups, only one in this many is counted in full.
const SAMPLED: usize = 7;
const MIN_SAMPLED_GROUPS: usize = 512;

/// Scales counts to sum to [`TOTAL`], keeping each that is not zero at one or more.
fn normalise(counts: &[u32]) -> Vec<u32> {
    let scale = f64::from(TOTAL) / f64::from(counts.iter().sum::<u32>());
    let share = |&count: &u32| ((f64::from(count) * scale + 0.5) as u32).max(count.min(1));
    let mut shares: Vec<u32> = counts.iter().map(share).collect();
    let mut excess = shares.iter().sum::<u32>() as i32 - TOTAL as i32;
    while excess != 0 {
        let largest = shares.iter_mut().max().expect("a table has tokens");
        let cut = excess.min(largest.div_ceil(16) as i32);
        *largest = largest.wrapping_add_signed(-cut);
        excess -= cut;
    }
    shares
}

/// About how often each symbol occurs, and never zero for one that does. A symbol is a token, with
/// its context in the next byte.
#[inline(always)]
fn count<'a, S: Simd>(
    simd: S,
    groups: &[[u32; 16]],
    buffer: &'a mut Buffer,
) -> &'a mut [u32; SYMBOLS] {
    let counts: &mut [u32; SYMBOLS] = buffer.array();
    counts.fill(0);
    let stride = (groups.len() / MIN_SAMPLED_GROUPS).clamp(1, SAMPLED);
    for group in groups.iter().step_by(stride) {
        group
            .iter()
            .for_each(|&symbol| counts[symbol as usize % SYMBOLS] += stride as u32);
    }
    if stride == 1 {
        return counts;
    }
    // The sample stands for the longest run of tokens that it met in each context. The tokens
    // outside those runs are few, and are counted exactly.
    let (mut firsts, mut lengths) = ([0; CONTEXTS], [0; CONTEXTS]);
    for (context, counts) in counts.as_chunks_mut::<TOKENS>().0.iter_mut().enumerate() {
        if counts.iter().sum::<u32>() == 0 {
            continue;
        }
        let (mut run, mut start) = (0..0, 0);
        for (token, &count) in counts[..TOKENS - 1].iter().enumerate() {
            if count == 0 {
                start = token + 1;
            } else if token + 1 - start > run.len() {
                run = start..token + 1;
            }
        }
        (firsts[context], lengths[context]) = (run.start as u8, run.len() as u8);
        counts[..run.start].fill(0);
        counts[run.end..].fill(0);
    }
    let (firsts, lengths) = (
        u8x64::load_array(simd, firsts),
        u8x64::load_array(simd, lengths),
    );
    for group in groups {
        let symbols = u32x16::load_array_ref(simd, group);
        let contexts = (symbols >> 8u32 & 0xff).to_bytes();
        let first = firsts.swizzle_dyn(contexts).bitcast::<u32x16<S>>() & 0xff;
        let length = lengths.swizzle_dyn(contexts).bitcast::<u32x16<S>>() & 0xff;
        let mut outside = ((symbols & 0xff) - first).simd_ge(length).to_bitmask();
        while outside != 0 {
            counts[group[outside.trailing_zeros() as usize % 16] as usize % SYMBOLS] += 1;
            outside &= outside - 1;
        }
    }
    counts
}

/// Writes tables that suit `groups`. Returns each symbol's share, with its start in the high half.
#[inline(always)]
pub fn write<'a, S: Simd>(
    simd: S,
    groups: &[[u32; 16]],
    buffer: &'a mut Buffer,
    out: &mut BitWriter,
) -> &'a [u32; SYMBOLS] {
    let symbols = count(simd, groups, buffer);
    let (contexts, _) = symbols.as_chunks_mut::<TOKENS>();
    contexts[IDLE as usize][0] = TOTAL;
    let mut totals = [0; CONTEXTS];
    for (total, counts) in totals.iter_mut().zip(&*contexts) {
        *total = counts.iter().sum();
    }
    let mut first = LIST as usize;
    while first < CONTEXTS {
        let (mut end, mut total, mut counts) = (first + 1, totals[first], contexts[first]);
        while (FIRST_LEVEL as usize + 1..CONTEXTS).contains(&end)
            && total.min(totals[end..].iter().sum()) < TOKENS_PER_TABLE
        {
            counts
                .iter_mut()
                .zip(&contexts[end])
                .for_each(|(count, more)| *count += more);
            total += totals[end];
            end += 1;
        }
        let used = counts
            .iter()
            .rposition(|&count| count > 0)
            .map_or(0, |last| last + 1);
        out.put_number((end - first - 1) as u64, 0);
        out.put_number(used as u64, 2);
        let (mut start, mut previous) = (0, 0);
        let shares = if used > 0 {
            normalise(&counts[..used])
        } else {
            Vec::new()
        };
        for (entry, share) in counts.iter_mut().zip(shares) {
            out.put_number(
                zigzag(i64::from(share) - i64::from(previous)),
                change_bits(previous),
            );
            *entry = start << 16 | share;
            (start, previous) = (start + share, share);
        }
        for entries in &mut contexts[first..end] {
            entries[..used].copy_from_slice(&counts[..used]);
        }
        first = end;
    }
    symbols
}

/// The order of the code for the change from one share to the next.
fn change_bits(previous: u32) -> u32 {
    (previous / 2).max(1).ilog2()
}

/// What the decoder looks up.
#[derive(Clone, Copy)]
pub struct Slots<'a> {
    /// The number of each context's table.
    pub tables: [u8; CONTEXTS],
    /// From the low end: a byte of token, 12 bits of its share, and the slot's place in that share.
    pub slots: &'a [u32; SLOTS],
}

#[inline(always)]
pub fn read<'a>(bits: &mut BitReader<'_>, buffer: &'a mut Buffer) -> Result<Slots<'a>> {
    let slots: &mut [u32; SLOTS] = buffer.array();
    let (all_tables, _) = slots.as_chunks_mut::<{ TOTAL as usize }>();
    fill(&mut all_tables[0], 0);
    let (mut tables, mut first, mut number) = ([0; CONTEXTS], LIST as usize, 0);
    while first < CONTEXTS {
        let end = first + 1 + bits.take_number(0, CONTEXTS - first - 1)?;
        let used = bits.take_number(2, TOKENS)?;
        if used > 0 {
            number += 1;
            tables[first..end].fill(number as u8);
            let (mut rest, mut share) = (&mut all_tables[number][..], 0);
            for token in 0..used {
                let change = bits.take_number(change_bits(share), 2 << LOG)?;
                share = share.wrapping_add_signed(unzigzag(change as u64) as i32);
                fill(
                    rest.split_off_mut(..share as usize).ok_or(UNBALANCED)?,
                    token as u32,
                );
            }
            rest.is_empty().then_some(()).ok_or(UNBALANCED)?;
        }
        first = end;
    }
    Ok(Slots { tables, slots })
}

const UNBALANCED: Damaged = Damaged("a table does not add up");

#[inline(always)]
fn fill(slots: &mut [u32], token: u32) {
    let share = slots.len() as u32;
    for (place, slot) in slots.iter_mut().enumerate() {
        *slot = (place as u32) << 20 | share << 8 | token;
    }
}
