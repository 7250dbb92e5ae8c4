//! Encoding a list of single blocks, such as random writes leave.
//!
//! A block on its own leaves all lanes but one idle. Fixed-rate ones are instead encoded together,
//! and their bits copied into place.

use bitvec::prelude::*;
use zfarray_codec::ZfpCoder;

use super::WriteBlocks;
use super::access::pad_partial_blocks;
use super::coding::{Coding, Purpose};
use super::layout::Layout;
use super::segment::segment_blocks;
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
    let (stride, params) = (coder.fixed_bits()?, coder.params()?);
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

    let len = stride as usize;
    let (mut coded, mut refused, mut done) = (vec![0; (count * len).div_ceil(8)], 0_u64, 0);
    let slots = layout.blocks(source.values, 0..count);
    ZfpCoder::new(D, params).encode(slots, &mut coded, 0, &mut |place| refused |= 1 << place);
    for (place, &block) in blocks.iter().enumerate() {
        store.with_segments_mut(block / segment_blocks(D), |segments| {
            let segment = &mut segments[0];
            if refused >> place & 1 == 0 && segment.stride_in_place(&source) == Some(stride) {
                let at = block % segment_blocks(D) * len;
                overwrite(&mut segment.bytes, at, &coded, place * len, len);
                done |= 1 << place;
            }
        });
    }
    Some(done)
}

/// Copies `len` bits, and keeps those on both sides of them.
fn overwrite(target: &mut [u8], to: usize, source: &[u8], from: usize, len: usize) {
    if (to | from | len).is_multiple_of(8) {
        return target[to / 8..][..len / 8].copy_from_slice(&source[from / 8..][..len / 8]);
    }
    let source = &source.view_bits::<Lsb0>()[from..][..len];
    target.view_bits_mut()[to..][..len].copy_from_bitslice(source);
}
