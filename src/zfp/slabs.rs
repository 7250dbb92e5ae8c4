//! Streams that are written and read a slab at a time, in memory that depends only on the slab.
//!
//! A slab is a run of layers along the slowest axis. All but the last have a multiple of four.

use std::io::{Read, Write};

use zfarray_codec::{BlocksMut, Region};

use super::header::LONG_BITS;
use super::payload::{Bits, Input, Payload};
use super::{Decoder, Encoder, Header, Value};
use crate::{Error, Result};

/// How far along the slowest axis a stream has got.
struct Progress {
    shape: Vec<usize>,
    layers: usize,
}

impl Progress {
    /// The region of the next slab if it has `values` values, and its layers.
    fn next_slab(&self, values: usize) -> Result<(Region, usize)> {
        let mut shape = self.shape.clone();
        let left = shape[0] - self.layers;
        shape[0] = 1;
        let layer = Region::contiguous(&shape).span();
        shape[0] = values.checked_div(layer).unwrap_or(left);
        if shape[0] * layer != values
            || shape[0] > left
            || (shape[0] < left && !shape[0].is_multiple_of(4))
        {
            return Err(Error::invalid(format!(
                "a slab of {values} values is neither a multiple of 4 of the {left} layers of {layer} \
                 values that are left, nor all of them"
            )));
        }
        Ok((Region::contiguous(&shape), shape[0]))
    }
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
        let progress = Progress {
            shape: shape.to_vec(),
            layers: 0,
        };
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
        let (region, layers) = self.progress.next_slab(values.len())?;
        self.payload.encode(
            Input {
                values,
                region,
                first_layer: self.progress.layers,
            },
            &mut self.pending,
        )?;
        self.progress.layers += layers;
        let (whole, rest) = (self.pending.length / 8, self.pending.length % 8);
        self.sink.write_all(&self.pending.bytes[..whole])?;
        self.written += whole as u64;
        self.pending.bytes.truncate(whole + 1);
        self.pending.bytes.drain(..whole);
        self.pending.length = rest;
        Ok(())
    }

    /// Pads and flushes the stream, and returns the sink.
    ///
    /// # Errors
    /// If layers are missing, or writing fails.
    pub fn finish(mut self) -> Result<W> {
        let (written, layers) = (self.progress.layers, self.progress.shape[0]);
        if written < layers {
            return Err(Error::invalid(format!(
                "only {written} of the stream's {layers} layers were written"
            )));
        }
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
}

impl<R: Read> Reader<R> {
    pub(super) fn new(decoder: Decoder, mut source: R) -> Result<Self> {
        let mut buffer = Vec::new();
        source
            .by_ref()
            .take(LONG_BITS.div_ceil(8) as u64)
            .read_to_end(&mut buffer)?;
        let (header, position) = decoder.header(&buffer)?;
        let progress = Progress {
            shape: header.shape.clone(),
            layers: 0,
        };
        Ok(Self {
            decoder,
            header,
            source,
            progress,
            buffer,
            position,
        })
    }

    /// What the stream holds.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Decompresses the next layers along the slowest axis: a multiple of four, or all that are left.
    ///
    /// # Errors
    /// If the slab has another length or type, the stream is cut short, or reading fails.
    pub fn read<T: Value>(&mut self, values: &mut [T]) -> Result<()> {
        let payload = self.decoder.payload::<T>(&self.header)?;
        let (region, layers) = self.progress.next_slab(values.len())?;
        let most = payload.bits(region.blocks()).1;
        if self.buffer.len() < (self.position + most).div_ceil(8) {
            self.buffer.drain(..self.position / 8);
            self.position %= 8;
            // Twice what one slab can need, so that short blocks are not moved for every slab.
            let wanted = (self.position + 2 * most).div_ceil(8) - self.buffer.len();
            self.source
                .by_ref()
                .take(wanted as u64)
                .read_to_end(&mut self.buffer)?;
        }
        self.position =
            payload.decode(&self.buffer, self.position, BlocksMut::new(values, region))?;
        self.progress.layers += layers;
        Ok(())
    }
}
