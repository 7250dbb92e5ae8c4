//! Blocks to and from a plain run of zfp blocks, bit for bit.

use zfarray_codec::Params;

use super::Store;
use super::coding::Coding;
use super::draft::Draft;
use super::segment::Segment;
use crate::bits::BitWriter;
use crate::element::Float;
use crate::mode::Mode;

impl Mode {
    /// The settings of the zfp coder, if blocks in this mode are zfp's.
    pub(crate) fn zfp_params(self, rank: usize) -> Option<Params> {
        Coding::new(self).coder(rank).params()
    }
}

impl<S: Float> Segment<S> {
    /// A segment of the zfp blocks of these lengths that follow each other from `first_bit`.
    pub fn adopt(rank: usize, mode: Mode, bytes: &[u8], first_bit: usize, lengths: &[u32]) -> Self {
        let coding = Coding::new(mode);
        let mut segment = Self::empty(coding);
        segment.grow(rank, lengths.len(), coding);
        let mut draft = Draft::replace(&segment, rank);
        draft.lengths.copy_from_slice(lengths);
        draft.take_bits(0..lengths.len(), bytes, first_bit);
        draft.close(&mut segment);
        segment
    }

    /// The bits that are stored, and how often they stand in a row.
    fn repeats(&self) -> (usize, usize) {
        let stored = self.index.span(&self.bytes, self.blocks() - 1).end as usize;
        (
            stored,
            if self.index.is_repeated() {
                self.blocks()
            } else {
                1
            },
        )
    }
}

impl<S: Float, const D: usize> Store<S, D> {
    /// The settings of the zfp coder, if they alone decode every value.
    pub fn zfp_params(&self) -> Option<Params> {
        let params = |segment: &Segment<S>| {
            let (coder, count) = segment.codings.run(D, 0..segment.blocks());
            let is_plain = count == segment.blocks() && segment.exceptions.is_none();
            coder.params().filter(|_| is_plain)
        };
        let first = params(self.segments.first()?)?;
        let agree = |segment| params(segment) == Some(first);
        self.segments.iter().all(agree).then_some(first)
    }

    /// The length of all blocks back to back.
    pub fn total_bits(&self) -> usize {
        let repeats = self.segments.iter().map(Segment::repeats);
        repeats.map(|(bits, times)| bits * times).sum()
    }

    /// Writes them to `out` from bit `at` on.
    pub fn write_bits(&self, out: &mut [u8], mut at: usize) {
        for segment in &self.segments {
            let (bits, times) = segment.repeats();
            for _ in 0..times {
                BitWriter::after(out, at).copy(&segment.bytes, 0, bits);
                at += bits;
            }
        }
    }
}
