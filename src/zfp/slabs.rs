//! Streams that are written and read a slab at a time, in memory that depends only on the slab.
//!
//! A slab is a run of layers along the slowest axis. All but the last have a multiple of four.
//! Where four layers are too much, [pieces](crate::file::pieces) cut them further.

use std::io::{Read, Write};
use std::ops::Range;

use zfarray_codec::{BlocksMut, Region};

use super::bits::Bits;
use super::header::LONG_BITS;
use super::payload::{Input, Payload};
use super::{Decoder, Encoder, Header, Mode, Value};
use crate::shape::{Progress, check_length};
use crate::store::{Coded, Stored};
use crate::{Float, Result};

fn region_of(piece: &[Range<usize>]) -> Region {
    Region::contiguous(&piece.iter().map(Range::len).collect::<Vec<_>>())
}

/// Writes a stream slab by slab, with the same bytes as in one call. Made by [`Encoder::writer`].
pub struct Writer<T, W> {
    encoder: Encoder,
    payload: Payload<T>,
    sink: W,
    progress: Progress,
    /// The header at first, and then the bits of the last partial byte.
    pending: Bits,
    written: u64,
}

impl<T: Value, W: Write> Writer<T, W> {
    pub(super) fn new(encoder: Encoder, sink: W, shape: &[usize]) -> Result<Self> {
        let (payload, pending) = encoder.start(shape)?;
        let progress = Progress::new(shape)?;
        Ok(Self {
            encoder,
            payload,
            sink,
            progress,
            pending,
            written: 0,
        })
    }

    /// Compresses the next layers along the slowest axis: a multiple of four, or all that are left.
    ///
    /// # Errors
    /// If the slab has another length, the mode cannot hold a value, or writing fails.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        self.write_piece(&self.progress.slab(values.len())?, values, None)
    }

    /// Compresses the next of the field's [pieces](crate::file::pieces), which can be far smaller
    /// than four layers. `decoded`, if given, gets the values as they will read back.
    ///
    /// # Errors
    /// As for [`write`](Self::write), or if `piece` is not a next piece.
    pub fn write_piece(
        &mut self,
        piece: &[Range<usize>],
        values: &[T],
        decoded: Option<&mut [T]>,
    ) -> Result<()> {
        self.write_coded(piece, None, values, decoded)
    }

    /// The same, with the bits of `coded` if it is given. They must be those of these values, at the
    /// stream's fixed rate.
    #[doc(hidden)]
    pub fn write_coded(
        &mut self,
        piece: &[Range<usize>],
        coded: Option<&Coded>,
        values: &[T],
        decoded: Option<&mut [T]>,
    ) -> Result<()> {
        let (_, blocks) = self.progress.piece(piece, values.len())?;
        if let Some(decoded) = &decoded {
            check_length(piece, values.len(), decoded.len())?;
        }
        let (region, first_bit) = (region_of(piece), self.pending.length);
        let input = Input {
            values,
            region,
            origin: std::array::from_fn(|axis| piece.get(axis).map_or(0, |range| range.start)),
        };
        let (payload, out) = (&self.payload, &mut self.pending);
        let decoded = decoded.map(|decoded| BlocksMut::new(decoded, region));
        // Encoding a flawed piece again names the value that it was refused for.
        let encoded = match (coded.filter(|coded| coded.flawed.is_empty()), decoded) {
            (None, Some(decoded)) => payload.round_trip(input, out, decoded),
            (None, None) => payload.encode(input, out),
            (Some(coded), None) => payload.adopt(&coded.bytes, blocks.len(), out),
            (Some(coded), Some(decoded)) => (payload.adopt(&coded.bytes, blocks.len(), out))
                .and_then(|()| payload.decode(&out.bytes, first_bit, decoded).map(drop)),
        };
        encoded.inspect_err(|_| self.pending.length = first_bit)?;
        self.progress.blocks = blocks.end;
        let (whole, rest) = (self.pending.length / 8, self.pending.length % 8);
        self.sink.write_all(&self.pending.bytes[..whole])?;
        self.written += whole as u64;
        self.pending.bytes.truncate(whole + 1);
        self.pending.bytes.drain(..whole);
        self.pending.length = rest;
        Ok(())
    }

    /// From now on, writes the blocks that miss the tolerance as zfp itself does, instead of
    /// failing. A slab that was refused can then be written again.
    pub fn waive_tolerance(&mut self) {
        let rank = self.progress.extent.rank;
        let params = self.encoder.mode.params(rank);
        let payload = params.and_then(|params| Payload::new(Mode::expert(params), rank));
        self.payload = payload.expect("the mode was checked");
    }

    /// Pads and flushes the stream, and returns the sink.
    ///
    /// # Errors
    /// If layers are missing, or writing fails.
    pub fn finish(mut self) -> Result<W> {
        self.progress.finish()?;
        let in_word = self.written as usize % 8;
        let bytes = self.encoder.padded_bytes(8 * in_word + self.pending.length) - in_word;
        // A slab that failed may have left bits behind.
        let mut tail = self.pending.bytes;
        tail.resize(self.pending.length.div_ceil(8), 0);
        if let Some(last) = tail.get_mut(self.pending.length / 8) {
            *last &= !(!0 << (self.pending.length % 8));
        }
        tail.resize(bytes, 0);
        self.sink.write_all(&tail)?;
        self.sink.flush()?;
        Ok(self.sink)
    }
}

/// Reads a stream slab by slab. Made by [`Decoder::reader`]. It may read past the stream's end.
pub struct Reader<R> {
    decoder: Decoder,
    header: Header,
    source: R,
    progress: Progress,
    buffer: Vec<u8>,
    /// The next block's bit in `buffer`.
    position: usize,
    /// The bytes that have left `buffer`.
    dropped: u64,
}

impl<R: Read> Reader<R> {
    pub(super) fn new(decoder: Decoder, mut source: R) -> Result<Self> {
        let mut buffer = Vec::new();
        source
            .by_ref()
            .take(LONG_BITS.div_ceil(8) as u64)
            .read_to_end(&mut buffer)?;
        let (header, position) = decoder.header(&buffer)?;
        let progress = Progress::new(&header.shape)?;
        Ok(Self {
            decoder,
            header,
            source,
            progress,
            buffer,
            position,
            dropped: 0,
        })
    }

    /// What the stream holds.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The bits of the header and of the blocks that have been decoded.
    pub fn bits_read(&self) -> u64 {
        8 * self.dropped + self.position as u64
    }

    /// Decompresses the next layers along the slowest axis: a multiple of four, or all that are left.
    ///
    /// # Errors
    /// If the slab has another length or type, the stream is cut short, or reading fails.
    pub fn read<T: Value>(&mut self, values: &mut [T]) -> Result<()> {
        self.read_piece(&self.progress.slab(values.len())?, values)
    }

    /// Decompresses the next of the field's [pieces](crate::file::pieces).
    ///
    /// # Errors
    /// As for [`read`](Self::read), or if `piece` is not a next piece.
    pub fn read_piece<T: Value>(&mut self, piece: &[Range<usize>], values: &mut [T]) -> Result<()> {
        let payload = self.decoder.payload::<T>(&self.header)?;
        let (_, blocks) = self.progress.piece(piece, values.len())?;
        let region = region_of(piece);
        self.fill(payload.bits(region.blocks()).1)?;
        self.position =
            payload.decode(&self.buffer, self.position, BlocksMut::new(values, region))?;
        self.progress.blocks = blocks.end;
        Ok(())
    }

    /// The blocks of the next piece of a fixed-rate stream, to be decoded elsewhere.
    #[doc(hidden)]
    pub fn read_stored<T: Float + Value>(&mut self, piece: &[Range<usize>]) -> Result<Stored<T>> {
        let (mode, payload) = (
            self.header.fixed_rate()?,
            self.decoder.payload::<T>(&self.header)?,
        );
        let (_, blocks) = self.progress.piece(piece, region_of(piece).span())?;
        let bits = payload.bits(blocks.len()).0;
        self.fill(bits)?;
        payload.check_length(&self.buffer, self.position, blocks.len())?;
        let bits = self.position..self.position + bits;
        (self.position, self.progress.blocks) = (bits.end, blocks.end);
        Stored::of_stream(mode, piece.len(), blocks.len(), &self.buffer, bits)
    }

    /// Buffers the next `most` bits, or all that are left.
    fn fill(&mut self, most: usize) -> Result<()> {
        if self.buffer.len() < (self.position + most).div_ceil(8) {
            self.buffer.drain(..self.position / 8);
            self.dropped += self.position as u64 / 8;
            self.position %= 8;
            // Twice what one slab can need, so that short blocks are not moved for every slab.
            let wanted = (self.position + 2 * most).div_ceil(8) - self.buffer.len();
            self.source
                .by_ref()
                .take(wanted as u64)
                .read_to_end(&mut self.buffer)?;
        }
        Ok(())
    }
}
