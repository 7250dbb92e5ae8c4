//! Plain bits, least significant first: parameters, tables and the low bits of residuals.

use crate::Damaged;
use crate::Result;

/// The most bits that one call can write or read.
pub const MAX_BITS: u32 = 56;

#[inline(always)]
pub fn low_bits(value: u64, count: u32) -> u64 {
    value & !u64::MAX.wrapping_shl(count)
}

/// Maps 0, -1, 1, -2 … to 0, 1, 2, 3 …
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[derive(Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    /// Whole bytes written.
    len: usize,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    /// Writes each `(value, bits)`. No value may have more than its bits, nor [`MAX_BITS`].
    #[inline(always)]
    pub fn extend(&mut self, fields: impl ExactSizeIterator<Item = (u64, u32)>) {
        let room = self.len + 8 * fields.len() + 8;
        if self.bytes.len() < room {
            self.bytes.resize(room + 4096, 0);
        }
        let (mut len, mut pending, mut pending_bits) = (self.len, self.pending, self.pending_bits);
        let bytes = &mut self.bytes[..];
        for (value, bits) in fields {
            pending |= value << pending_bits;
            pending_bits += bits;
            bytes[len..len + 8].copy_from_slice(&pending.to_le_bytes());
            len += (pending_bits / 8) as usize;
            pending >>= pending_bits & 56;
            pending_bits %= 8;
        }
        (self.len, self.pending, self.pending_bits) = (len, pending, pending_bits);
    }

    /// Writes the low `bits` of `value`, up to 64.
    pub fn put(&mut self, value: u64, bits: u32) {
        let (low, high) = (bits.min(32), bits.saturating_sub(32));
        self.extend(
            [
                (low_bits(value, low), low),
                (low_bits(value >> 32, high), high),
            ]
            .into_iter(),
        );
    }

    /// Writes an exponential Golomb code, which suits numbers of about `order` bits.
    pub fn put_number(&mut self, number: u64, order: u32) {
        let shifted = number + (1 << order);
        let (width, zeros) = (shifted.ilog2(), shifted.ilog2() - order);
        self.extend([(1 << zeros, zeros + 1), (low_bits(shifted, width), width)].into_iter());
    }

    /// The bytes so far, the last padded with zeros.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len + usize::from(self.pending_bits > 0)]
    }

    pub fn clear(&mut self) {
        (self.len, self.pending, self.pending_bits) = (0, 0, 0);
    }
}

/// Reads zeros past the end, which [`finish`](Self::finish) then reports.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// At least the next [`MAX_BITS`].
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        #[cold]
        fn near_end(bytes: &[u8], start: usize) -> [u8; 8] {
            std::array::from_fn(|i| bytes.get(start + i).copied().unwrap_or(0))
        }
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(word) => word.try_into().expect("eight bytes"),
            None => near_end(self.bytes, start),
        };
        u64::from_le_bytes(word) >> (self.position % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, bits: u32) {
        self.position += bits as usize;
    }

    /// Reads up to 64 bits.
    #[inline]
    pub fn take(&mut self, bits: u32) -> u64 {
        let [low, high] = [bits.min(32), bits.saturating_sub(32)].map(|bits| {
            let value = low_bits(self.peek(), bits);
            self.skip(bits);
            value
        });
        low | high << 32
    }

    /// Reads an exponential Golomb code, which must not exceed `max`.
    pub fn take_number(&mut self, order: u32, max: usize) -> Result<usize> {
        let zeros = self.peek().trailing_zeros().min(MAX_BITS - order);
        self.skip(zeros + 1);
        let number = (low_bits(self.peek(), zeros + order) | 1 << (zeros + order)) - (1 << order);
        self.skip(zeros + order);
        let number = usize::try_from(number).ok().filter(|&number| number <= max);
        number.ok_or(Damaged("a number is out of range"))
    }

    /// The bytes that have not been begun.
    pub fn rest(self) -> &'a [u8] {
        self.bytes
            .get(self.position.div_ceil(8)..)
            .unwrap_or_default()
    }

    /// Checks that reading stopped in the last byte.
    pub fn finish(self) -> Result<()> {
        let whole = self.position.div_ceil(8) == self.bytes.len();
        whole
            .then_some(())
            .ok_or(Damaged("a chunk has the wrong length"))
    }
}
