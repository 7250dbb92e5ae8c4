//! Range asymmetric numeral systems, sixteen lanes at a time.
//!
//! Two vectors of states take turns on one stream of 16-bit words, so that the table look-ups of
//! one hide behind the arithmetic of the other. A lane codes a token with its context's table, and
//! then that token's low bits as they are.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x64, u16x16, u32x16};

use super::tables::{LOG, SLOTS, SYMBOLS, Slots, TOTAL};
use super::tokens::CODED_BITS;
use crate::{Damaged, Result};

pub const GROUP: usize = 16;
/// States stay from here up to 2^31, so that they are also valid as signed numbers.
const LOWEST_STATE: u32 = 1 << 15;
/// The encoder looks up this many groups ahead of the arithmetic.
const BATCH: usize = 64;

/// How many low bits follow each token in this stream.
#[inline(always)]
fn widths<S: Simd>(tokens: u32x16<S>) -> u32x16<S> {
    ((tokens >> 2u32).max(1) - 1).min(CODED_BITS)
}

/// The most words that [`encode`] needs.
pub fn max_words(groups: usize) -> usize {
    (groups * (LOG + CODED_BITS + 1) as usize) + 6 * GROUP
}

/// Codes from the last group to the first, filling `words` from the end, so that the decoder goes
/// forwards. Each lane has a token, its context and its low bits. Returns where the words start.
#[inline(always)]
pub fn encode<S: Simd>(
    simd: S,
    groups: &[[u32; GROUP]],
    entries: &[u32; SYMBOLS],
    words: &mut [u16],
) -> usize {
    let mut out = Backwards {
        start: words.len(),
        words,
    };
    let mut states = [u32x16::splat(simd, LOWEST_STATE); 2];
    let mut found = [[0; GROUP]; BATCH];
    for batch in groups.rchunks(BATCH) {
        for (entry, &symbol) in found
            .as_flattened_mut()
            .iter_mut()
            .zip(batch.as_flattened())
        {
            *entry = entries[symbol as usize % SYMBOLS];
        }
        for (symbols, entries) in batch.iter().zip(&found).rev() {
            let (symbols, mut state) = (u32x16::load_array_ref(simd, symbols), states[1]);
            if (symbols & 0xf8).simd_ne(0).any_true() {
                let widths = widths(symbols & 0xff);
                let full = state.simd_ge(u32x16::splat(simd, 1 << 31) >> widths);
                state = out.shed(state, full) << widths | symbols >> 16u32;
            }
            let entries = u32x16::load_array_ref(simd, entries);
            let (share, start) = (entries & 0xffff, entries >> 16u32);
            state = out.shed(state, state.simd_ge(share << (31 - LOG)));
            let spare = u32x16::splat(simd, TOTAL) - share;
            states = [state + start + divide(state, share) * spare, states[0]];
        }
    }
    for state in [states[1], states[0]] {
        let all = state.simd_eq(state);
        let high = out.shed(state, all);
        out.shed(high, all);
    }
    out.start
}

/// Exact for quotients below 2^21: the estimate is never too high, and at most one too low.
#[inline(always)]
fn divide<S: Simd>(state: u32x16<S>, share: u32x16<S>) -> u32x16<S> {
    let almost_one = f32x16::splat(state.simd, 1.0 - 2.0 * f32::EPSILON);
    let reciprocal = almost_one / share.cast_signed().to_float::<f32x16<S>>();
    let estimate = state.cast_signed().to_float::<f32x16<S>>() * reciprocal;
    let estimate = estimate.to_int::<i32x16<S>>().cast_unsigned();
    (state - estimate * share)
        .simd_ge(share)
        .select(estimate + 1, estimate)
}

struct Backwards<'a> {
    words: &'a mut [u16],
    start: usize,
}

impl Backwards<'_> {
    /// Writes the low word of the states that are `full`, in the order of their lanes.
    #[inline(always)]
    fn shed<S: Simd>(&mut self, state: u32x16<S>, full: fearless_simd::mask32x16<S>) -> u32x16<S> {
        let packed = state.compress(full);
        let count = full.to_bitmask().count_ones() as usize;
        let (words, _) = packed.narrow(packed).split();
        // The words go to the end of a vector, so that its other lanes fall on unwritten ones.
        let last = fearless_simd::mask16x16::from_bitmask(state.simd, 0xffff_0000 >> count);
        words
            .expand(last)
            .store_slice(&mut self.words[self.start - GROUP..self.start]);
        self.start -= count;
        full.select(state >> 16u32, state)
    }
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// May pass the end of `bytes`, where there are zeros.
    position: usize,
    /// In the order of their turns.
    states: [[u32; GROUP]; 2],
    slots: Slots<'a>,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], slots: Slots<'a>) -> Self {
        let mut words = padded::<{ 8 * GROUP }>(bytes, 0).into_iter();
        let mut states = [[0; GROUP]; 2];
        for states in &mut states {
            for _half in 0..2 {
                for state in states.iter_mut() {
                    let word = [(); 2].map(|()| words.next().unwrap_or(0));
                    *state = *state << 16 | u32::from(u16::from_le_bytes(word));
                }
            }
        }
        Self {
            bytes,
            position: 8 * GROUP,
            states,
            slots,
        }
    }

    /// Decodes a group. Each lane gets its token, and its low bits in the high half.
    #[inline(always)]
    pub fn decode<S: Simd>(&mut self, contexts: u32x16<S>) -> u32x16<S> {
        let simd = contexts.simd;
        let state = u32x16::load_array(simd, self.states[0]);
        // The upper bytes of a context are zero, and so is the number of the first table.
        let tables =
            u8x64::load_array_ref(simd, &self.slots.tables).swizzle_dyn(contexts.to_bytes());
        let index = tables.bitcast::<u32x16<S>>() << LOG | state & (TOTAL - 1);
        let slots = gather(self.slots.slots, index);
        let mut state = self.refill((slots >> 8u32 & 0xfff) * (state >> LOG) + (slots >> 20u32));
        let mut codes = slots & 0xff;
        if (slots & 0xf8).simd_ne(0).any_true() {
            let widths = widths(codes);
            codes |= (state ^ state >> widths << widths) << 16u32;
            state = self.refill(state >> widths);
        }
        self.states = [self.states[1], state.to_array()];
        codes
    }

    #[inline(always)]
    fn refill<S: Simd>(&mut self, state: u32x16<S>) -> u32x16<S> {
        let low = state.simd_lt(LOWEST_STATE);
        let bytes = match self.bytes.get(self.position..self.position + 2 * GROUP) {
            Some(bytes) => bytes.try_into().expect("a word for each lane"),
            None => padded::<{ 2 * GROUP }>(self.bytes, self.position),
        };
        let words = u16x16::load_array(state.simd, bytemuck::cast(bytes));
        let (words, _) = words.combine(words).widen();
        self.position += 2 * low.to_bitmask().count_ones() as usize;
        low.select(state << 16u32 | words.expand(low), state)
    }

    /// Checks that the states are back where the encoder began, at the end of the bytes.
    pub fn finish(self) -> Result<()> {
        let whole = self.states == [[LOWEST_STATE; GROUP]; 2] && self.position == self.bytes.len();
        whole
            .then_some(())
            .ok_or(Damaged("a chunk's code does not add up"))
    }
}

#[cold]
fn padded<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|i| bytes.get(start + i).copied().unwrap_or(0))
}

#[inline(always)]
fn gather<S: Simd>(table: &[u32; SLOTS], index: u32x16<S>) -> u32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if index.simd.level().as_avx512().is_some() {
        let places = bytemuck::cast((index & (SLOTS as u32 - 1)).to_array());
        #[allow(unsafe_code)]
        // SAFETY: the token proves that the CPU has the instruction, and the places are in the table.
        let found = unsafe {
            std::arch::x86_64::_mm512_i32gather_epi32::<4>(places, table.as_ptr().cast())
        };
        return u32x16::load_array(index.simd, bytemuck::cast(found));
    }
    let mut found = [0; GROUP];
    for (found, &place) in found.iter_mut().zip(index.as_array()) {
        *found = table[place as usize % SLOTS];
    }
    u32x16::load_array(index.simd, found)
}
