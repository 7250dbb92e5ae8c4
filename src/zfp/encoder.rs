//! Writing a stream in memory.

use std::io::Write;

use zfarray_codec::Region;

use super::bits::Bits;
use super::payload::{Input, Payload};
use super::region::{check_rank, checked_region};
use super::{Header, Mode, Value, Writer};
use crate::Result;

/// What the length of a stream is a multiple of. Readers here accept either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Padding {
    /// 64 bits, as in a default build of zfp, which may read that far.
    #[default]
    Word,
    /// 8 bits, as the HDF5 filter writes.
    Byte,
}

/// The options for writing a stream.
#[derive(Clone, Copy, Debug)]
pub struct Encoder {
    pub(super) mode: Mode,
    header: bool,
    padding: Padding,
}

impl Encoder {
    /// Writes a full header, and pads to a word.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            header: true,
            padding: Padding::Word,
        }
    }

    /// Leaves out the header, and with it the header's limits on the shape. The reader must be
    /// [told](super::Decoder::without_header) the type, shape and mode.
    pub fn without_header(self) -> Self {
        Self {
            header: false,
            ..self
        }
    }

    /// Sets what the stream's length is a multiple of.
    pub fn padding(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }

    /// The length in bytes of the longest stream of this shape, and of every fixed-rate one.
    ///
    /// # Errors
    /// If the shape or mode is not valid.
    pub fn max_size<T: Value>(&self, shape: &[usize]) -> Result<usize> {
        let (payload, header) = self.start::<T>(shape)?;
        Ok(self.padded_bytes(
            payload
                .bits(Region::contiguous(shape).blocks())
                .1
                .saturating_add(header.length),
        ))
    }

    /// Compresses row-major values.
    ///
    /// # Errors
    /// As [`compress`](super::compress).
    pub fn compress<T: Value>(&self, values: &[T], shape: &[usize]) -> Result<Vec<u8>> {
        self.compress_region(values, shape, checked_region(shape, None, values.len())?)
    }

    /// Compresses values that are `strides` apart along each axis, counted in values. A stride may
    /// be zero or negative; `values` starts at the lowest address in use.
    ///
    /// # Errors
    /// As [`compress`](super::compress), or if the strides lead outside `values`.
    pub fn compress_strided<T: Value>(
        &self,
        values: &[T],
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Vec<u8>> {
        self.compress_region(
            values,
            shape,
            checked_region(shape, Some(strides), values.len())?,
        )
    }

    /// Starts a stream that is written to `sink` slab by slab.
    ///
    /// # Errors
    /// If the shape or mode is not valid.
    pub fn writer<T: Value, W: Write>(&self, sink: W, shape: &[usize]) -> Result<Writer<T, W>> {
        Writer::new(*self, sink, shape)
    }

    fn compress_region<T: Value>(
        &self,
        values: &[T],
        shape: &[usize],
        region: Region,
    ) -> Result<Vec<u8>> {
        let (payload, mut out) = self.start(shape)?;
        payload.encode(
            Input {
                values,
                region,
                origin: [0; 4],
            },
            &mut out,
        )?;
        out.bytes.resize(self.padded_bytes(out.length), 0);
        out.bytes.shrink_to(out.bytes.len() + out.bytes.len() / 2);
        Ok(out.bytes)
    }

    /// The coder, and the start of the stream.
    pub(super) fn start<T: Value>(&self, shape: &[usize]) -> Result<(Payload<T>, Bits)> {
        check_rank(shape)?;
        let payload = Payload::new(self.mode, shape.len())?;
        if !self.header {
            return Ok((payload, Bits::default()));
        }
        let (bytes, length) = Header {
            value_type: T::TYPE,
            shape: shape.to_vec(),
            mode: self.mode,
        }
        .to_bits()?;
        Ok((payload, Bits { bytes, length }))
    }

    pub(super) fn padded_bytes(&self, bits: usize) -> usize {
        match self.padding {
            Padding::Word => bits.div_ceil(64) * 8,
            Padding::Byte => bits.div_ceil(8),
        }
    }
}
