//! Decoding blocks that are not neighbours.
//!
//! A block on its own leaves all lanes but one idle. Copying the bits of many into one buffer costs
//! far less than that, and lets them be decoded together.

use zfarray_codec::BlocksMut;

use super::coding::{Coder, Coding};
use super::layout::{Layout, Stretch};
use super::segment::{decode_starts, segment_blocks};
use super::{ReadBlocks, Store};
use crate::element::{Element, Float, components, scalars_mut};

/// What lets the decoder load whole vectors from the last block.
const SPARE_BYTES: usize = 64;

/// Copies of blocks that share a coder.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    starts: Vec<u32>,
    exponents: Vec<i16>,
}

impl Batch {
    fn decode<S: Float>(&mut self, rank: usize, coder: Coder, out: BlocksMut<'_, S>) {
        self.bytes.extend([0; SPARE_BYTES]);
        decode_starts(&self.bytes, rank, coder, &self.starts, &self.exponents, out);
        self.bytes.clear();
        self.starts.clear();
        self.exponents.clear();
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    /// Decodes a few hundred blocks into the slots of one line that is `width` blocks wide.
    pub fn decode_listed(&self, blocks: &[usize], width: usize, batch: &mut Batch, out: &mut [T]) {
        let layout = Layout::of_lines(D, width, width, components::<T>());
        for component in 0..components::<T>() {
            let out = &mut scalars_mut(out)[component..];
            let find = |&block: &usize| {
                let segment = self.segment(block / segment_blocks(D), component);
                (segment, block % segment_blocks(D))
            };
            let mut coder = Coding::new(self.mode()).coder(D);
            let mut first = 0;
            for (slot, (segment, block)) in blocks.iter().map(find).enumerate() {
                let coding = segment.codings.get(block);
                if coding.coder(D) != coder {
                    batch.decode(D, coder, layout.blocks_mut(out, first..slot));
                    (coder, first) = (coding.coder(D), slot);
                }
                let bits = segment.index.span(&segment.bytes, block);
                let bytes = bits.start as usize / 8..bits.end.div_ceil(8) as usize;
                (batch.starts).push(8 * batch.bytes.len() as u32 + bits.start % 8);
                batch.exponents.push(coding.exponent());
                batch.bytes.extend_from_slice(&segment.bytes[bytes]);
            }
            batch.decode(D, coder, layout.blocks_mut(out, first..blocks.len()));
            for (first_slot, (segment, block)) in blocks.iter().map(find).enumerate() {
                let blocks = block..block + 1;
                segment.restore_exceptions(&Stretch { blocks, first_slot }, &layout, out);
            }
        }
    }
}
