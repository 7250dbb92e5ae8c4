//! Writing a stream of bits, lowest first, into the middle of a byte slice.

#[derive(Default)]
pub(crate) struct BitWriter<'a> {
    bytes: &'a mut [u8],
    /// Where `pending` belongs.
    offset: usize,
    pending: u64,
    /// Bits in `pending`, under 64.
    filled: u32,
}

impl<'a> BitWriter<'a> {
    /// Starts at `first_bit`, keeping the bits before it.
    #[inline]
    pub fn new(bytes: &'a mut [u8], first_bit: usize) -> Self {
        let (offset, filled) = (first_bit / 8, first_bit as u32 % 8);
        let pending = if filled == 0 {
            0
        } else {
            u64::from(bytes[offset]) & !(!0 << filled)
        };
        Self {
            bytes,
            offset,
            pending,
            filled,
        }
    }

    /// Appends `count` bits, at most 64. Higher bits of `value` must be zero.
    #[inline(always)]
    pub fn put(&mut self, value: u64, count: u32) {
        self.pending |= value << self.filled;
        let total = self.filled + count;
        if total >= 64 {
            self.bytes[self.offset..][..8].copy_from_slice(&self.pending.to_le_bytes());
            self.offset += 8;
            self.pending = value >> 1 >> (63 - self.filled);
        }
        self.filled = total % 64;
    }

    /// Appends the first `count` bits of `words`.
    #[inline(always)]
    pub fn put_words(&mut self, words: &[u64], count: usize) {
        let (whole, rest) = (&words[..count / 64], count as u32 % 64);
        let (target, _) = self.bytes[self.offset..][..8 * whole.len()].as_chunks_mut::<8>();
        if let ([first, later @ ..], [.., last]) = (target, whole) {
            let (up, down) = (self.filled, 63 - self.filled);
            *first = (self.pending | whole[0] << up).to_le_bytes();
            for ((target, word), before) in later.iter_mut().zip(&whole[1..]).zip(whole) {
                *target = (word << up | before >> 1 >> down).to_le_bytes();
            }
            self.pending = last >> 1 >> down;
        }
        self.offset += 8 * whole.len();
        if rest > 0 {
            self.put(words[whole.len()] & !(!0 << rest), rest);
        }
    }

    #[inline(always)]
    pub fn put_zeros(&mut self, count: usize) {
        let total = self.filled as usize + count;
        if total >= 64 {
            let (first, rest) = self.bytes[self.offset..][..total / 64 * 8].split_at_mut(8);
            first.copy_from_slice(&std::mem::take(&mut self.pending).to_le_bytes());
            if !rest.is_empty() {
                rest.fill(0);
            }
            self.offset += total / 64 * 8;
        }
        self.filled = total as u32 % 64;
    }

    /// Stores what is pending, keeping the bits after it.
    #[inline]
    pub fn finish(self) {
        let pending = self.pending.to_le_bytes();
        let (whole, rest) = (self.filled as usize / 8, self.filled % 8);
        let target = &mut self.bytes[self.offset..];
        target[..whole].copy_from_slice(&pending[..whole]);
        if rest > 0 {
            target[whole] = target[whole] & (!0 << rest) | pending[whole];
        }
    }
}
