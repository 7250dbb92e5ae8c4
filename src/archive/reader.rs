//! Reading an archive, at once or piece by piece.

use std::io::Read;
use std::ops::Range;

use super::chunks::{Lease, read_bands, room};
use super::{FORMAT, Header};
use crate::element::Float;
use crate::error::{Error, Result};
use crate::file::container::ChunkReader;
use crate::limits::{check_size, zeroed};

/// Reads a header and all its values, unless they take more than `limit` bytes.
pub fn read_all<T: Float>(
    chunks: &mut ChunkReader<impl Read>,
    limit: usize,
) -> Result<(Vec<T>, Vec<usize>)> {
    let header = Header::read_chunk(chunks)?;
    header.check_type::<T>()?;
    check_size((header.values() * size_of::<T>()) as u128, limit)?;
    let (mut values, _lease) = (zeroed(header.values())?, Lease::new());
    let mut rest = &mut values[..];
    for (bands, len) in header.layout.batches() {
        read_bands(
            chunks,
            &header,
            bands,
            rest.split_off_mut(..len).expect("room for all"),
        )?;
    }
    Ok((values, header.shape))
}

/// Reads an archive piece by piece, in the memory that a [`Writer`](super::Writer) takes.
pub struct Reader<R> {
    chunks: ChunkReader<R>,
    header: Header,
    /// The first band that is not decoded yet.
    band: usize,
    /// How many values were handed out.
    given: usize,
    /// Decoded values, and which of them are still to be handed out.
    decoded: Vec<u64>,
    unread: Range<usize>,
    /// After a failed read the position in the source is unknown.
    failure: Option<Error>,
    _lease: Lease,
}

impl<R: Read> Reader<R> {
    /// Reads the header.
    ///
    /// # Errors
    /// As [`Header::read`].
    pub fn new(source: R) -> Result<Self> {
        let mut chunks = ChunkReader::new(source, &FORMAT)?;
        let header = Header::read_chunk(&mut chunks)?;
        Ok(Self {
            chunks,
            header,
            band: 0,
            given: 0,
            decoded: Vec::new(),
            unread: 0..0,
            failure: None,
            _lease: Lease::new(),
        })
    }

    /// What the archive holds.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Fills `values` with the next ones in row-major order, any number at a time.
    ///
    /// # Errors
    /// If they have the other type or go past the end, the archive is damaged or cut short, or
    /// reading fails now or failed before.
    pub fn read<T: Float>(&mut self, mut values: &mut [T]) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.header.check_type::<T>()?;
        if values.len() > self.header.values() - self.given {
            return self.header.check_len(self.given + values.len());
        }
        self.given += values.len();
        loop {
            let ready = values
                .split_off_mut(..self.unread.len().min(values.len()))
                .expect("within the values");
            ready.copy_from_slice(
                &bytemuck::cast_slice(&self.decoded)[self.unread.start..][..ready.len()],
            );
            self.unread.start += ready.len();
            if values.is_empty() {
                return Ok(());
            }
            let (bands, len) = self.header.layout.batch(self.band);
            let target = if len <= values.len() {
                values.split_off_mut(..len).expect("within the values")
            } else {
                self.unread = 0..len;
                room(&mut self.decoded, len)
            };
            self.band = bands.end;
            read_bands(&mut self.chunks, &self.header, bands, target)
                .inspect_err(|error| self.failure = Some(error.clone()))?;
        }
    }

    /// Checks that all values were read, and that the source ends with the archive.
    ///
    /// # Errors
    /// If not, or reading fails now or failed before.
    pub fn finish(mut self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        self.header.check_len(self.given)?;
        self.chunks.expect_end()
    }
}
