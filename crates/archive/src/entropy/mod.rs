//! The entropy stage: residuals to bytes and back.
//!
//! Each residual's token is coded with a table chosen by the size of its neighbours. Stretches of
//! zeros are stored as run lengths, which keeps smooth fields far below a bit per value and makes
//! them the fastest to code.

mod bits;
mod contexts;
mod rans;
mod runs;
mod tables;
mod tokens;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

pub use bits::{BitReader, BitWriter};

use crate::word::{Buffer, Word};
use crate::{Damaged, Result, Shape};
use contexts::{Contexts, from_activity, within};
use rans::GROUP;
use runs::Runs;
use tables::{IDLE, LIST};

/// Residuals are split and joined about this many at a time, so that their codes stay in cache.
const BATCH: usize = 2048;

/// Memory that the entropy stage keeps from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    plain: BitWriter,
    left_over: BitWriter,
    groups: Vec<[u32; GROUP]>,
    tables: Buffer,
}

pub struct Encoder<'a> {
    /// The bits that are stored as they are. The decoder must read them in the same order.
    pub plain: &'a mut BitWriter,
    /// The bits of large residuals that their codes have no room for.
    left_over: &'a mut BitWriter,
    /// Codes with their contexts, kept until the tables are known.
    groups: &'a mut Vec<[u32; GROUP]>,
    tables: &'a mut Buffer,
}

impl<'a> Encoder<'a> {
    pub fn new(
        Scratch {
            plain,
            left_over,
            groups,
            tables,
        }: &'a mut Scratch,
        values: usize,
    ) -> Self {
        plain.clear();
        left_over.clear();
        groups.clear();
        groups.reserve(values / GROUP * 5 / 4);
        Self {
            plain,
            left_over,
            groups,
            tables,
        }
    }

    /// Codes row-major residuals.
    pub fn put<W: Word>(&mut self, residuals: &[W], shape: Shape) {
        let (mut model, mut runs) = (Contexts::new(shape), Runs::default());
        let batch = BATCH.div_ceil(model.row) * model.row;
        let mut codes = vec![0; batch.min(residuals.len()) + GROUP];
        for residuals in residuals.chunks(batch) {
            vectorised!(tokens::split(residuals, &mut codes, self.left_over));
            self.put_rows(&codes, residuals.len(), &mut model, &mut runs);
        }
        runs.finish(self.plain);
    }

    #[inline(never)]
    fn put_rows(&mut self, codes: &[u32], count: usize, model: &mut Contexts, runs: &mut Runs) {
        #[inline(always)]
        fn put<S: Simd>(
            simd: S,
            this: &mut Encoder<'_>,
            codes: &[u32],
            count: usize,
            model: &mut Contexts,
            runs: &mut Runs,
        ) {
            for start in (0..count).step_by(model.row) {
                let (codes, len) = (&codes[start..], model.row.min(count - start));
                model.code_row(
                    simd,
                    len,
                    #[inline(always)]
                    |group, activity| {
                        let within = within(simd, len - group * GROUP);
                        let codes = u32x16::from_slice(simd, &codes[group * GROUP..][..GROUP]);
                        let codes = within.select(codes, u32x16::splat(simd, 0));
                        let busy = activity.simd_ne(0).any_true();
                        let zero = !codes.simd_ne(0).any_true();
                        if !busy {
                            runs.write(zero, this.plain);
                        }
                        if busy || !zero {
                            this.groups
                                .push((codes | from_activity(activity, within) << 8u32).to_array());
                        }
                        codes
                    },
                );
            }
        }
        vectorised!(|simd| put(simd, self, codes, count, model, runs));
    }

    /// Codes numbers, each below 2^31, that have no neighbours to go by.
    pub fn put_list(&mut self, numbers: &[i32]) {
        self.plain.put_number(numbers.len() as u64, 0);
        let residuals: Vec<_> = numbers
            .iter()
            .map(|&number| tokens::unfold(number))
            .collect();
        let mut codes = vec![0; numbers.len()];
        vectorised!(tokens::split(&residuals, &mut codes, self.left_over));
        codes.iter_mut().for_each(|code| *code |= LIST << 8);
        codes.resize(codes.len().next_multiple_of(GROUP), IDLE << 8);
        self.groups.extend_from_slice(codes.as_chunks().0);
    }

    /// Appends the chunk's parts: plain bits, left-over bits, tables and words. `room` is scratch.
    pub fn finish(self, room: &mut Buffer, out: &mut Vec<u8>) {
        let mut header = BitWriter::default();
        let words = room.take(rans::max_words(self.groups.len()));
        let start = vectorised!(|simd| {
            let entries = tables::write(simd, self.groups, self.tables, &mut header);
            rans::encode(simd, self.groups, entries, words)
        });
        for part in [self.plain.bytes(), self.left_over.bytes()] {
            out.extend_from_slice(&(part.len() as u32).to_le_bytes());
            out.extend_from_slice(part);
        }
        out.extend_from_slice(header.bytes());
        out.extend_from_slice(bytemuck::cast_slice(&words[start..]));
    }
}

/// Any bytes decode to something, in a time bounded by the residuals asked for.
/// [`finish`](Self::finish) tells whether they made sense.
pub struct Decoder<'a> {
    pub plain: BitReader<'a>,
    left_over: BitReader<'a>,
    words: rans::Decoder<'a>,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], scratch: &'a mut Scratch) -> Result<Self> {
        let part = |bytes: &'a [u8]| {
            (bytes.split_first_chunk())
                .and_then(|(len, rest)| rest.split_at_checked(u32::from_le_bytes(*len) as usize))
                .map(|(part, rest)| (BitReader::new(part), rest))
                .ok_or(Damaged("a chunk ends early"))
        };
        let (plain, rest) = part(bytes)?;
        let (left_over, rest) = part(rest)?;
        let mut header = BitReader::new(rest);
        let slots = tables::read(&mut header, &mut scratch.tables)?;
        Ok(Self {
            plain,
            left_over,
            words: rans::Decoder::new(header.rest(), slots),
        })
    }

    /// Decodes row-major residuals.
    pub fn take<W: Word>(&mut self, residuals: &mut [W], shape: Shape) {
        let (mut model, mut runs) = (Contexts::new(shape), Runs::default());
        let batch = BATCH.div_ceil(model.row) * model.row;
        let mut codes = vec![0; batch.min(residuals.len()) + GROUP];
        for residuals in residuals.chunks_mut(batch) {
            self.take_rows(&mut codes, residuals.len(), &mut model, &mut runs);
            vectorised!(tokens::join(&codes, residuals, &mut self.left_over));
        }
    }

    #[inline(never)]
    fn take_rows(
        &mut self,
        codes: &mut [u32],
        count: usize,
        model: &mut Contexts,
        runs: &mut Runs,
    ) {
        #[inline(always)]
        fn take<S: Simd>(
            simd: S,
            this: &mut Decoder<'_>,
            codes: &mut [u32],
            count: usize,
            model: &mut Contexts,
            runs: &mut Runs,
        ) {
            let mut words = this.words;
            for start in (0..count).step_by(model.row) {
                let (codes, len) = (&mut codes[start..], model.row.min(count - start));
                model.code_row(
                    simd,
                    len,
                    #[inline(always)]
                    |group, activity| {
                        let decoded = if !activity.simd_ne(0).any_true()
                            && runs.read(&mut this.plain)
                        {
                            activity
                        } else {
                            words.decode(from_activity(activity, within(simd, len - group * GROUP)))
                        };
                        decoded.store_slice(&mut codes[group * GROUP..][..GROUP]);
                        decoded
                    },
                );
            }
            this.words = words;
        }
        vectorised!(|simd| take(simd, self, codes, count, model, runs));
    }

    /// Decodes a list of at most `max` numbers.
    pub fn take_list(&mut self, max: usize) -> Result<Vec<i32>> {
        let mut numbers = vec![0; self.plain.take_number(0, max)?];
        let mut codes = vec![LIST; numbers.len()];
        codes.resize(codes.len().next_multiple_of(GROUP), IDLE);
        vectorised!(|simd| for group in codes.as_chunks_mut().0 {
            *group = self
                .words
                .decode(u32x16::load_array(simd, *group))
                .to_array();
        });
        vectorised!(tokens::join(&codes, &mut numbers, &mut self.left_over));
        Ok(numbers.into_iter().map(tokens::fold).collect())
    }

    pub fn finish(self) -> Result<()> {
        self.plain
            .finish()
            .and(self.left_over.finish())
            .and(self.words.finish())
    }
}
