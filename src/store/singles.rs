//! Encoding a list of single blocks, such as random writes leave.
//!
//! A block on its own leaves all lanes but one idle. Fixed-rate ones are instead encoded together,
//! and their bits copied into place.

use bitvec::prelude::*;

use super::WriteBlocks;
use super::access::{pad_partial_blocks, stretches};
use super::coding::{Coding, Purpose};
use super::layout::Layout;
use super::precoded::Precoded;
use crate::element::{Element, components};
use crate::shape::block_len;

/// Encodes up to 64 different `blocks`, whose values follow each other in `values`.
pub fn write_singles<T: Element, const D: usize>(
    store: &mut impl WriteBlocks<T, D>,
    blocks: &[usize],
    values: &mut [T],
) {
    let done = write_in_lanes(store, blocks, values).unwrap_or(0);
    for (place, values) in values.chunks_mut(block_len(D)).enumerate() {
        if done >> place & 1 == 0 {
            store.write_back(blocks[place], 1, values, bits![1]);
        }
    }
}

/// Writes those that can be overwritten in place at the array's rate, and returns their mask.
fn write_in_lanes<T: Element, const D: usize>(
    store: &mut impl WriteBlocks<T, D>,
    blocks: &[usize],
    values: &mut [T],
) -> Option<u64> {
    let (settings, count) = (*store.settings(), blocks.len());
    let coder = Coding::new(settings.mode).coder(D);
    let stride = coder.fixed_bits()?;
    if count < 2 || components::<T>() > 1 || settings.missing.is_some() {
        return None;
    }
    let layout = Layout::of_lines(D, 1, count, 1);
    if (settings.geometry.shape().iter()).any(|length| length % 4 != 0) {
        for (&block, values) in blocks.iter().zip(values.chunks_mut(block_len(D))) {
            pad_partial_blocks(&settings.geometry, block, 0..1, &layout, values);
        }
    }
    let source = settings.source(0, 0, &layout, values, Purpose::Update { key: None });
    if source.may_run_away(coder) {
        return None;
    }

    let (coded, mut done) = (Precoded::new(source, count, stride), 0);
    for (place, &block) in blocks.iter().enumerate() {
        for (number, stretch) in stretches(D, block..block + 1, place) {
            store.with_segments_mut(number, |segments| {
                done |= u64::from(coded.place(&mut segments[0], &stretch)) << place;
            });
        }
    }
    Some(done)
}
