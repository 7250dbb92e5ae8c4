//! Fixed-rate blocks from several segments, encoded in one call and then copied into place.

use bitvec::prelude::*;
use zfarray_codec::{Params, ZfpCoder};

use super::encode::Source;
use super::layout::Stretch;
use super::segment::Segment;
use crate::element::Float;

pub struct Precoded<'a, S> {
    source: Source<'a, S>,
    stride: u32,
    bytes: Vec<u8>,
    /// The slots that hold NaN or an infinity.
    refused: BitVec,
}

impl<'a, S: Float> Precoded<'a, S> {
    /// Encodes the first `count` slots of `source` in `stride` bits each.
    pub fn new(source: Source<'a, S>, count: usize, stride: u32) -> Self {
        let mut bytes = vec![0; (count * stride as usize).div_ceil(8)];
        let mut refused = BitVec::repeat(false, count);
        let coder = ZfpCoder::new(source.layout.rank(), Params::fixed_rate(stride));
        let slots = source.layout.blocks(source.values, 0..count);
        coder.encode(slots, &mut bytes, 0, &mut |slot| refused.set(slot, true));
        Self {
            source,
            stride,
            bytes,
            refused,
        }
    }

    /// Overwrites some blocks of a segment, and keeps the bits on both sides. If it returns false,
    /// they still have to be written.
    pub fn place(&self, segment: &mut Segment<S>, stretch: &Stretch) -> bool {
        if self.refused[stretch.slots()].any()
            || segment.stride_in_place(&self.source) != Some(self.stride)
        {
            return false;
        }
        let [to, from, len] = [
            stretch.blocks.start,
            stretch.first_slot,
            stretch.blocks.len(),
        ]
        .map(|blocks| blocks * self.stride as usize);
        if self.stride.is_multiple_of(8) {
            segment.bytes[to / 8..][..len / 8].copy_from_slice(&self.bytes[from / 8..][..len / 8]);
        } else {
            let coded = &self.bytes.view_bits::<Lsb0>()[from..][..len];
            segment.bytes.view_bits_mut()[to..][..len].copy_from_bitslice(coded);
        }
        true
    }
}
