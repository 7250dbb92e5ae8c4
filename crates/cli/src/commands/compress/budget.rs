//! The most accurate file of a given size, found by trial passes in bounded memory.
//!
//! The largest error is least when all blocks share a tolerance, and the size changes only where
//! that crosses a power of two. So a search finds the finest power that fits. What is left, up to a
//! bit per value, halves the tolerance of as many first pieces as it can.

use std::io;

use anyhow::{Result, bail};
use zfarray::Mode;

use super::encode::Plan;
use crate::packed::Format;
use crate::plain::PlainInput;
use crate::shape::PIECE_LEN;
use crate::statistics::ordinary;
use crate::streams::Counter;
use crate::value::Value;

/// The exponents of normal `f64`.
const FINEST: i32 = -1022;
const COARSEST: i32 = 1023;

/// The fewest pieces among which the last bit is shared, and the passes that are spent on it.
const SHARES: usize = 64;
const SHARING_PASSES: usize = 4;

/// Turns a lossless plan into the best that takes at most `bytes`.
pub fn fit<T: Value>(input: &mut PlainInput, mut plan: Plan, bytes: u64) -> Result<Plan> {
    input.make_seekable()?;
    plan.piece_len = (input.len() / SHARES).min(PIECE_LEN);
    if size::<T>(input, plan)? <= bytes {
        return Ok(plan);
    }
    let found = match plan.format {
        Format::Zfa | Format::Archive => fit_tolerance::<T>(input, plan, bytes)?,
        Format::Zfp => fit_rate::<T>(input, plan, bytes),
    };
    match found {
        Ok(plan) => Ok(plan),
        Err(least) => bail!(
            "{}: a budget of {bytes} bytes is too small; it needs at least {least}",
            input.name
        ),
    }
}

fn size<T: Value>(input: &mut PlainInput, plan: Plan) -> Result<u64> {
    let mut counter = Counter::new(io::sink());
    plan.encode::<T>(input, None, &mut counter, false)?;
    Ok(counter.bytes)
}

/// The highest fixed rate that fits, or else the least size.
fn fit_rate<T: Value>(input: &PlainInput, mut plan: Plan, bytes: u64) -> Result<Plan, u64> {
    let (block_len, mut least) = (1 << (2 * input.shape.len()), u64::MAX);
    let footer = zfarray::axes::footer(&input.original_shape).len();
    for bits in (1..=8 * size_of::<T>() * block_len).rev() {
        plan.mode = Mode::Rate(bits as f64 / block_len as f64);
        if let Ok(size) = plan.zfp_encoder().max_size::<T>(&input.shape) {
            least = (size + footer) as u64;
            if least <= bytes {
                return Ok(plan);
            }
        }
    }
    Err(least)
}

fn accuracy(exponent: i32) -> Mode {
    Mode::Accuracy(f64::from_bits(((exponent + 1023) as u64) << 52))
}

/// The finest tolerances that fit, or else the least size that was seen.
fn fit_tolerance<T: Value>(
    input: &mut PlainInput,
    mut plan: Plan,
    bytes: u64,
) -> Result<Result<Plan, u64>> {
    // Huge outliers are cheap exceptions until the grid can hold them, so the size does not always
    // fall as the tolerance grows. The search therefore starts among typical values.
    let (typical, largest) = exponents::<T>(input, plan.missing)?;
    let coarsest = (largest + 2).min(COARSEST);
    let bytes_per_bit = input.len().max(1) as f64 / 8.0;
    let mut exponent = typical - (bytes as f64 / bytes_per_bit).min(64.0) as i32;
    let (mut fitting, mut exceeding) = (None, None);
    let (mut least, mut stride) = (u64::MAX, 1);
    let ((coarse, coarse_size), fine_size) = loop {
        let above = exceeding.map_or(FINEST, |(exponent, _)| exponent + 1);
        let below = fitting.map_or(coarsest, |(exponent, _)| exponent - 1);
        match (above > below, fitting, exceeding) {
            (false, ..) => exponent = exponent.clamp(above, below),
            (true, Some(fitting), Some((_, size))) => break (fitting, size),
            (true, Some((exponent, _)), None) => {
                plan.mode = accuracy(exponent);
                return Ok(Ok(plan));
            }
            (true, None, _) => return Ok(Err(least)),
        }
        plan.mode = accuracy(exponent);
        let size = size::<T>(input, plan)?;
        least = least.min(size);
        *(if size <= bytes {
            &mut fitting
        } else {
            &mut exceeding
        }) = Some((exponent, size));
        // Halving the tolerance costs at most about a bit per value, and far less in sparse fields.
        let bits = ((size.abs_diff(bytes) as f64 / bytes_per_bit).min(64.0) as i32).max(stride);
        exponent = match (fitting, exceeding) {
            (Some((coarse, _)), Some((fine, _))) => coarse.midpoint(fine),
            (Some(_), None) => exponent - bits,
            (None, _) => exponent + bits,
        };
        stride *= 2;
    };

    plan.mode = accuracy(coarse);
    let (mut fits, mut exceeds) = ((0, coarse_size), (input.len(), fine_size));
    for _ in 0..SHARING_PASSES {
        let share = (bytes - fits.1) as f64 / (exceeds.1 - fits.1) as f64;
        let count = fits.0 + (0.97 * share * (exceeds.0 - fits.0) as f64) as usize;
        if count - fits.0 < input.len().div_ceil(SHARES) {
            break;
        }
        let finer = Some((accuracy(coarse - 1), count));
        let size = size::<T>(input, Plan { finer, ..plan })?;
        if size <= bytes {
            (fits, plan.finer) = ((count, size), finer);
        } else {
            exceeds = (count, size);
        }
    }
    Ok(Ok(plan))
}

/// The median and the largest exponent of the ordinary values other than zero.
fn exponents<T: Value>(input: &mut PlainInput, missing: Option<f64>) -> Result<(i32, i32)> {
    let mut counts = [0_u64; 2048];
    input.for_each_piece::<T>("measuring", PIECE_LEN, |_, values| {
        for value in ordinary(values, missing).filter(|&value| value != 0.0) {
            counts[(value.to_bits() >> 52) as usize % 2048] += 1;
        }
        Ok(())
    })?;
    let (total, mut seen) = (counts.iter().sum::<u64>(), 0);
    let median = counts.iter().position(|count| {
        seen += count;
        2 * seen > total
    });
    let largest = counts.iter().rposition(|&count| count > 0);
    let exponent = |biased: Option<usize>| biased.map_or(0, |biased| biased as i32 - 1023);
    Ok((exponent(median), exponent(largest)))
}
