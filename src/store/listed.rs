//! Decoding blocks that are not neighbours.
//!
//! A block on its own leaves all lanes but one idle. Copying the bits of many into one buffer costs
//! far less than that, and lets them be decoded together.

use std::hint::black_box;
use std::ops::Range;

use zfarray_codec::{Backend, BlocksMut};

use super::coding::{Coder, Coding};
use super::layout::{Layout, Stretch};
use super::segment::{Segment, decode_starts, segment_blocks};
use super::{ReadBlocks, Store};
use crate::element::{Element, Float, components, scalars_mut};

/// What lets the decoder load whole vectors from the last block.
const SPARE_BYTES: usize = 64;

/// The buffers that [`Store::decode_listed`] keeps from call to call.
#[derive(Default)]
pub struct ListBuffers {
    spans: Vec<Range<u32>>,
    bytes: Vec<u8>,
    starts: Vec<u32>,
    exponents: Vec<i16>,
}

impl ListBuffers {
    /// Finds the blocks' bits, and brings them into the processor's cache. Each is a miss or two,
    /// which overlap only in short loops such as these.
    #[inline(always)]
    fn locate<'a, S: Float>(
        &mut self,
        blocks: impl Iterator<Item = (&'a Segment<S>, usize)> + Clone,
    ) {
        let touch = |segment: &Segment<S>, at: usize| segment.bytes.get(at).copied().unwrap_or(0);
        let tables = blocks
            .clone()
            .filter(|(segment, _)| segment.index.table_bytes() > 0);
        let mut sum = tables.fold(0, |sum, (segment, _)| {
            sum ^ touch(segment, segment.index.payload_bytes())
        });
        self.spans.clear();
        for (segment, block) in blocks.clone() {
            self.spans.push(segment.index.span(&segment.bytes, block));
        }
        for ((segment, _), bits) in blocks.zip(&self.spans) {
            for bit in [
                bits.start,
                bits.start.midpoint(bits.end),
                bits.end.saturating_sub(1),
            ] {
                sum ^= touch(segment, bit as usize / 8);
            }
        }
        black_box(sum);
    }

    /// Copies the bits of one block.
    #[inline(always)]
    fn add<S>(&mut self, segment: &Segment<S>, Range { start, end }: Range<u32>, exponent: i16) {
        self.starts.push(8 * self.bytes.len() as u32 + start % 8);
        self.exponents.push(exponent);
        let bytes = start as usize / 8..end.div_ceil(8) as usize;
        self.bytes.extend_from_slice(&segment.bytes[bytes]);
    }

    /// Copies some blocks, and returns whether they all have this coder and no exceptions.
    pub(super) fn add_plain<S: Float>(
        &mut self,
        segment: &Segment<S>,
        mut blocks: Range<usize>,
        rank: usize,
        coder: Coder,
    ) -> bool {
        segment.exceptions.is_none()
            && blocks.all(|block| {
                let coding = segment.codings.get(block);
                let bits = segment.index.span(&segment.bytes, block);
                self.add(segment, bits, coding.exponent());
                coding.coder(rank) == coder
            })
    }

    /// Decodes the blocks that were copied, which share a coder.
    pub(super) fn decode<S: Float>(&mut self, rank: usize, coder: Coder, out: BlocksMut<'_, S>) {
        self.bytes.extend([0; SPARE_BYTES]);
        decode_starts(&self.bytes, rank, coder, &self.starts, &self.exponents, out);
        self.bytes.clear();
        self.starts.clear();
        self.exponents.clear();
    }
}

impl<T: Element, const D: usize> Store<T, D> {
    /// Decodes one to `width` blocks into the slots of one line that is `width` blocks wide.
    pub fn decode_listed(
        &self,
        blocks: &[usize],
        width: usize,
        buffers: &mut ListBuffers,
        out: &mut [T],
    ) {
        if blocks
            .iter()
            .zip(blocks[0]..)
            .all(|(&block, next)| block == next)
        {
            return self.decode_lines(blocks[0], 0..blocks.len(), width, out);
        }
        let layout = Layout::of_lines(D, width, width, components::<T>());
        for component in 0..components::<T>() {
            let out = &mut scalars_mut(out)[component..];
            let places = blocks.iter().map(|&block| {
                let segment = self.segment(block / segment_blocks(D), component);
                (segment, block % segment_blocks(D))
            });
            Backend::current().run(
                #[inline(always)]
                || buffers.locate(places.clone()),
            );
            let mut coding = Coding::new(self.mode());
            let (mut coder, mut exponent, mut first) = (coding.coder(D), coding.exponent(), 0);
            for (slot, (segment, block)) in places.clone().enumerate() {
                if segment.codings.get(block) != coding {
                    coding = segment.codings.get(block);
                    exponent = coding.exponent();
                    if coding.coder(D) != coder {
                        buffers.decode(D, coder, layout.blocks_mut(out, first..slot));
                        (coder, first) = (coding.coder(D), slot);
                    }
                }
                buffers.add(segment, buffers.spans[slot].clone(), exponent);
            }
            buffers.decode(D, coder, layout.blocks_mut(out, first..blocks.len()));
            for (first_slot, (segment, block)) in places.enumerate() {
                let blocks = block..block + 1;
                segment.restore_exceptions(&Stretch { blocks, first_slot }, &layout, out);
            }
        }
    }
}
