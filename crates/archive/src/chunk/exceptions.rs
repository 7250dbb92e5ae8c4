//! Values that are stored exactly: NaN, infinities, fill values, and whatever the grid misses.
//!
//! Masks such as land change little from one row or plane to the next, so only the places where
//! the mask differs from an earlier one are stored. The values follow as runs.

use crate::Damaged;
use crate::Result;
use crate::entropy::{Decoder, Encoder};
use crate::predict::{Shape, strides};
use crate::word::Buffer;
use crate::word::Float;

/// Calls `visit` with each index at which the slices differ. `earlier` may be longer.
#[inline(always)]
fn for_each_difference(mask: &[u8], earlier: &[u8], mut visit: impl FnMut(usize)) {
    let (words, rest) = mask.as_chunks::<8>();
    for (index, (word, other)) in words.iter().zip(earlier.as_chunks::<8>().0).enumerate() {
        let mut differences = u64::from_le_bytes(*word) ^ u64::from_le_bytes(*other);
        while differences != 0 {
            visit(8 * index + differences.trailing_zeros() as usize / 8);
            differences &= differences - 1;
        }
    }
    (mask.len() - rest.len()..mask.len())
        .filter(|&i| mask[i] != earlier[i])
        .for_each(visit);
}

/// Codes the values where `mask` is set, if there is one.
pub fn encode<T: Float>(values: &[T], mask: Option<&[bool]>, shape: Shape, out: &mut Encoder<'_>) {
    out.plain.put(mask.is_some().into(), 1);
    let Some(mask) = mask else { return };
    let bytes: &[u8] = bytemuck::cast_slice(mask);
    let strides = strides(shape);
    let changes = |&axis: &usize| {
        let (first, rest) = bytes.split_at(strides[axis]);
        vectorised!({
            let changed = rest.iter().zip(bytes).map(|(a, b)| u32::from(a ^ b));
            first.iter().map(|&set| u32::from(set)).sum::<u32>() + changed.sum::<u32>()
        })
    };
    let axis = (0..4)
        .filter(|&axis| shape[axis] > 1)
        .min_by_key(changes)
        .unwrap_or(3);
    let (first, rest) = bytes.split_at(strides[axis]);
    let (mut gaps, mut next) = (Vec::new(), 0);
    let mut change = |index: usize| {
        gaps.push((index - next) as i32);
        next = index + 1;
    };
    for_each_difference(first, &vec![0; first.len()], &mut change);
    for_each_difference(rest, bytes, |index| change(first.len() + index));
    out.plain.put(axis as u64, 2);
    out.put_list(&gaps);

    let masked = || {
        values
            .iter()
            .zip(mask)
            .filter(|(_, set)| **set)
            .map(|(value, _)| value.pattern())
    };
    let mut patterns = masked().peekable();
    let first = *patterns.peek().expect("the mask is not empty");
    let differs = |(value, &set): (&T, &bool)| set & (value.pattern() != first);
    let varied = vectorised!(
        values
            .iter()
            .zip(mask)
            .fold(false, |any, pair| any | differs(pair))
    );
    out.plain.put(varied.into(), 1);
    while let Some(pattern) = patterns.next() {
        out.plain.put(pattern, 8 * size_of::<T>() as u32);
        if !varied {
            break;
        }
        let repeats = std::iter::from_fn(|| patterns.next_if_eq(&pattern)).count();
        out.plain.put_number(repeats as u64, 0);
    }
}

/// Writes the exceptions over `values`.
pub fn decode<T: Float>(
    values: &mut [T],
    shape: Shape,
    mask: &mut Buffer,
    source: &mut Decoder<'_>,
) -> Result<()> {
    if source.plain.take(1) == 0 {
        return Ok(());
    }
    let stride = strides(shape)[source.plain.take(2) as usize];
    let mask = mask.take::<u8>(values.len());
    mask.fill(0);
    let mut next = 0;
    for gap in source.take_list(values.len())? {
        let index = usize::saturating_add(next, gap as usize);
        *mask
            .get_mut(index)
            .ok_or(Damaged("an exception lies outside its chunk"))? = 1;
        next = index + 1;
    }
    vectorised!(accumulate(mask, stride));

    let (bits, len) = (8 * size_of::<T>() as u32, values.len());
    if source.plain.take(1) == 0 {
        let fill = T::from_pattern(source.plain.take(bits));
        vectorised!(for (value, &set) in values.iter_mut().zip(&*mask) {
            *value = if set != 0 { fill } else { *value };
        });
        return Ok(());
    }
    let mut places = values.iter_mut().zip(&*mask).filter(|(_, set)| **set != 0);
    while let Some((value, _)) = places.next() {
        *value = T::from_pattern(source.plain.take(bits));
        let repeats = source.plain.take_number(0, len)?;
        places
            .by_ref()
            .take(repeats)
            .for_each(|(repeat, _)| *repeat = *value);
    }
    Ok(())
}

/// Turns changes from `stride` places earlier into the mask itself.
#[inline(always)]
fn accumulate(mask: &mut [u8], stride: usize) {
    if stride == 1 {
        let mut set = 0;
        for change in mask {
            set ^= *change;
            *change = set;
        }
        return;
    }
    let mut slices = mask.chunks_exact_mut(stride);
    let Some(mut earlier) = slices.next() else {
        return;
    };
    for slice in slices {
        slice
            .iter_mut()
            .zip(&*earlier)
            .for_each(|(change, set)| *change ^= set);
        earlier = slice;
    }
}
