//! Reading a stream in memory.

use std::io::Read;

use zfarray_codec::{BlocksMut, Region};

use super::header::corrupt;
use super::payload::Payload;
use super::region::{check_rank, checked_region};
use super::{Header, Reader, Value};
use crate::error::{Error, Result};
use crate::limits::{check_size, default_size_limit, zeroed};

/// The options for reading a stream.
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    pub(super) known: Option<Header>,
    limit: Option<usize>,
}

impl Decoder {
    /// Expects a full header, and has the default [limit](Self::limit).
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a stream that has no header, and was written with this type, shape and mode.
    pub fn without_header(self, header: Header) -> Self {
        Self {
            known: Some(header),
            ..self
        }
    }

    /// Sets the most bytes that [`decompress`](Self::decompress) may allocate.
    ///
    /// Zeros compress up to 16384 times, so a small stream can describe a huge field. By default
    /// the limit is 1 GiB or 256 times the stream's length, whichever is more.
    pub fn limit(self, bytes: usize) -> Self {
        Self {
            limit: Some(bytes),
            ..self
        }
    }

    /// Decompresses into new row-major values, and returns them with their shape.
    ///
    /// # Errors
    /// As [`decompress`](super::decompress).
    pub fn decompress<T: Value>(&self, stream: &[u8]) -> Result<(Vec<T>, Vec<usize>)> {
        let (header, first_bit) = self.header(stream)?;
        let (payload, region) = (
            self.payload::<T>(&header)?,
            Region::contiguous(&header.shape),
        );
        payload.check_length(stream, first_bit, region.blocks())?;
        self.check_size(stream, region.span() as u128 * size_of::<T>() as u128)?;
        let mut values = zeroed(region.span())?;
        payload.decode(stream, first_bit, BlocksMut::new(&mut values, region))?;
        Ok((values, header.shape))
    }

    /// Decompresses into row-major `values`, which must have the stream's length.
    ///
    /// # Errors
    /// As [`decompress_into`](super::decompress_into).
    pub fn decompress_into<T: Value>(&self, stream: &[u8], values: &mut [T]) -> Result<()> {
        self.decompress_region(stream, values, None)
    }

    /// Decompresses into places that are `strides` apart along each axis, counted in values, and
    /// leaves the gaps alone. A stride may be negative; `values` starts at the lowest address in use.
    ///
    /// # Errors
    /// As [`decompress_into`](super::decompress_into), or if the strides lead outside `values` or
    /// make axes overlap or interleave.
    pub fn decompress_strided<T: Value>(
        &self,
        stream: &[u8],
        values: &mut [T],
        strides: &[isize],
    ) -> Result<()> {
        self.decompress_region(stream, values, Some(strides))
    }

    /// Starts to read a stream from `source` slab by slab.
    ///
    /// # Errors
    /// If reading fails, or the stream has no valid header.
    pub fn reader<R: Read>(&self, source: R) -> Result<Reader<R>> {
        Reader::new(self.clone(), source)
    }

    fn decompress_region<T: Value>(
        &self,
        stream: &[u8],
        values: &mut [T],
        strides: Option<&[isize]>,
    ) -> Result<()> {
        let (header, first_bit) = self.header(stream)?;
        let payload = self.payload::<T>(&header)?;
        let region = checked_region(&header.shape, strides, values.len())?;
        if !region.is_nested() {
            let (shape, strides) = (header.shape, strides.unwrap_or_default());
            return Err(Error::invalid(format!(
                "strides {strides:?} make the axes of shape {shape:?} overlap"
            )));
        }
        payload
            .decode(stream, first_bit, BlocksMut::new(values, region))
            .map(drop)
    }

    pub(super) fn check_size(&self, stream: &[u8], decoded: u128) -> Result<()> {
        check_size(
            decoded,
            self.limit.unwrap_or(default_size_limit(stream.len())),
        )
    }

    /// The header, and the bit at which the blocks start.
    pub(super) fn header(&self, stream: &[u8]) -> Result<(Header, usize)> {
        match &self.known {
            Some(header) => check_rank(&header.shape).map(|()| (header.clone(), 0)),
            None => Header::parse(stream),
        }
    }

    pub(super) fn payload<T: Value>(&self, header: &Header) -> Result<Payload<T>> {
        header.expect_type::<T>()?;
        let payload = Payload::new(header.mode, header.shape.len());
        payload.map_err(|error| {
            if self.known.is_some() {
                error
            } else {
                corrupt(error)
            }
        })
    }
}
