//! Bit strings in bytes, lowest bit first, as the coders write them.

/// The up to 57 bits from bit `at` on; zeros past the end.
#[inline(always)]
pub fn peek(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => (rest.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (at % 8)
}

/// Field `number` of fields that are `width` bits wide, at most 32.
#[inline(always)]
pub fn field(bytes: &[u8], width: u8, number: usize) -> u32 {
    (peek(bytes, number * usize::from(width)) & ((1 << width) - 1)) as u32
}

/// The bits that the numbers up to `largest` need.
pub fn width_of(largest: u32) -> u8 {
    (u32::BITS - largest.leading_zeros()) as u8
}

/// Whether the `len` bits from `first` equal those from `second`.
pub fn same(bytes: &[u8], first: usize, second: usize, len: usize) -> bool {
    (0..len).step_by(STEP).all(|done| {
        let mask = (1 << (len - done).min(STEP)) - 1;
        (peek(bytes, first + done) ^ peek(bytes, second + done)) & mask == 0
    })
}

/// The whole bytes that one `peek` delivers, in bits.
const STEP: usize = 56;

/// Appends bits to a slice, and may clear the eight bytes after them.
pub struct BitWriter<'a> {
    out: &'a mut [u8],
    written: usize,
    pending: u64,
    pending_len: usize,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut [u8]) -> Self {
        Self::after(out, 0)
    }

    /// Keeps the first `len` bits.
    #[inline]
    pub fn after(out: &'a mut [u8], len: usize) -> Self {
        let (written, pending_len) = (len / 8, len % 8);
        let pending = out
            .get(written)
            .map_or(0, |&byte| u64::from(byte) & ((1 << pending_len) - 1));
        Self {
            out,
            written,
            pending,
            pending_len,
        }
    }

    /// Appends the low `len` bits of `bits`, at most 56.
    #[inline(always)]
    pub fn push(&mut self, bits: u64, len: usize) {
        self.pending |= (bits & ((1 << len) - 1)) << self.pending_len;
        self.pending_len += len;
        let (word, rest) = (self.pending.to_le_bytes(), &mut self.out[self.written..]);
        match rest.first_chunk_mut() {
            Some(room) => *room = word,
            None => rest.copy_from_slice(&word[..rest.len()]),
        }
        self.written += self.pending_len / 8;
        self.pending >>= self.pending_len & !7;
        self.pending_len %= 8;
    }

    /// Appends `len` bits of `source`, from bit `start` on.
    pub fn copy(&mut self, source: &[u8], mut start: usize, len: usize) {
        let end = start + len;
        if len >= 4 * STEP {
            let to_boundary = (8 - self.pending_len) % 8;
            self.push(peek(source, start), to_boundary);
            start += to_boundary;
            // One byte is left to the tail, so that every shifted byte has a successor.
            let count = (end - start) / 8 - 1;
            let (from, shift) = (&source[start / 8..][..=count], start % 8);
            let to = &mut self.out[self.written..][..count];
            if shift == 0 {
                to.copy_from_slice(&from[..count]);
            } else {
                for ((to, &low), &high) in to.iter_mut().zip(from).zip(&from[1..]) {
                    *to = low >> shift | high << (8 - shift);
                }
            }
            self.written += count;
            start += 8 * count;
        }
        for at in (start..end).step_by(STEP) {
            self.push(peek(source, at), (end - at).min(STEP));
        }
    }
}

#[cfg(test)]
mod tests {
    use bitvec::prelude::*;

    use super::*;

    #[test]
    fn copies_agree_with_bitvec_at_every_alignment() {
        let source: Vec<u8> = (0..200_u32).map(|i| (i * 151 % 251) as u8).collect();
        for lead in 0..9 {
            for start in 0..9 {
                for len in [0, 1, 55, 57, 223, 224, 1000, 1600 - start] {
                    let mut expected = bitvec![u8, Lsb0; 1; lead];
                    expected.extend(&source.view_bits::<Lsb0>()[start..start + len]);
                    expected.set_uninitialized(false);
                    let mut out = vec![0xff; (lead + len).div_ceil(8)];
                    let mut writer = BitWriter::new(&mut out);
                    writer.push(u64::MAX, lead);
                    writer.copy(&source, start, len);
                    assert_eq!(out, expected.into_vec(), "{lead} {start} {len}");
                }
            }
        }
    }
}
