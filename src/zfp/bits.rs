//! The buffer of a stream that is being written.

use crate::Result;
use crate::bits::BitWriter;
use crate::limits::zeroed;

/// A stream being written. Its bytes are zero after the last bit.
#[derive(Default)]
pub(super) struct Bits {
    pub bytes: Vec<u8>,
    pub length: usize,
}

impl Bits {
    pub fn make_room(&mut self, bits: usize) -> Result<()> {
        let needed = self.length.saturating_add(bits).div_ceil(8);
        if needed > self.bytes.capacity() && needed > 8 * self.bytes.len() {
            // Fresh zeroed pages are first touched by the threads that fill them. The spare word is
            // for the padding.
            let mut grown = zeroed(needed.saturating_add(8))?;
            grown[..self.bytes.len()].copy_from_slice(&self.bytes);
            self.bytes = grown;
        }
        self.bytes.resize(needed.max(self.bytes.len()), 0);
        Ok(())
    }

    /// Appends the pieces, or else returns the first error among them.
    pub fn append(&mut self, pieces: Vec<Result<Self>>) -> Result<()> {
        let pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
        self.make_room(pieces.iter().map(|piece| piece.length).sum())?;
        for piece in pieces {
            BitWriter::after(&mut self.bytes, self.length).copy(&piece.bytes, 0, piece.length);
            self.length += piece.length;
        }
        Ok(())
    }
}
