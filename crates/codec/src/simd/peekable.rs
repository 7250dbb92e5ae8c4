//! Reading a word from any bit of a byte slice, without reading past its end.

/// Bytes that are long enough for the one load that a lane makes to peek at them.
#[derive(Clone, Copy)]
pub struct Peekable<'a>(&'a [u8]);

impl<'a> Peekable<'a> {
    pub const LOAD: usize = 16;

    /// Borrows `bytes`, or their copy in `spare` if they are too short.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], spare: &'a mut [u8; Peekable::LOAD]) -> Self {
        if bytes.len() >= Self::LOAD {
            return Self(bytes);
        }
        *spare = [0; Self::LOAD];
        spare[..bytes.len()].copy_from_slice(bytes);
        Self(spare)
    }

    /// At least 57 bits from `position`, with zeros past the end.
    #[inline(always)]
    pub fn peek_57(self, position: usize) -> u64 {
        match self.load(position / 8) {
            Some([word, _]) => word >> (position % 8),
            None => self.peek_near_end(position),
        }
    }

    /// The 64 bits from `position`, with zeros past the end.
    #[inline(always)]
    pub fn peek_64(self, position: usize) -> u64 {
        match self.load(position / 8) {
            Some([word, next]) => word >> (position % 8) | next << (8 - position % 8),
            None => self.peek_near_end(position),
        }
    }

    /// The `length` bytes from `offset`, if there are that many.
    #[inline(always)]
    pub fn get(self, offset: usize, length: usize) -> Option<&'a [u8]> {
        self.0.get(offset..offset + length)
    }

    /// Asks for the bytes of the line after one whose blocks have these starts, guessing that it
    /// follows and is as long. Lanes read too slowly for the hardware to see a stream.
    #[inline(always)]
    pub fn prefetch_after(self, starts: &[u64]) {
        if let [first, .., last] = *starts {
            let length = last.saturating_sub(first).min(1 << 17) as usize / 7;
            for offset in (0..length).step_by(64) {
                super::prefetch(
                    self.0
                        .as_ptr()
                        .wrapping_add(last as usize / 8 + length / 16 + offset),
                );
            }
        }
    }

    /// The words at `offset` and one byte later.
    #[inline(always)]
    fn load(self, offset: usize) -> Option<[u64; 2]> {
        let bytes = self.get(offset, 9)?;
        Some([*bytes.first_chunk()?, *bytes.last_chunk()?].map(u64::from_le_bytes))
    }

    #[cold]
    #[inline(always)]
    fn peek_near_end(self, position: usize) -> u64 {
        let word = self
            .0
            .last_chunk()
            .map_or(0, |bytes| u64::from_le_bytes(*bytes));
        word.unbounded_shr((position - 8 * (self.0.len() - 8)).min(64) as u32)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn start(self) -> *const u8 {
        self.0.as_ptr()
    }

    /// The last offset at which a load stays inside the bytes.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn last_load(self) -> u64 {
        (self.0.len() - Self::LOAD) as u64
    }
}
