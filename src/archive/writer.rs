//! Writing an archive, at once or piece by piece.

use std::io::Write;

use super::chunks::{Lease, room, write_bands};
use super::{Bound, FORMAT, Header, ValueRange};
use crate::element::Float;
use crate::error::{Error, Result};
use crate::file::container::ChunkWriter;

/// A bound, with the other options for writing an archive.
#[derive(Clone, Copy, Debug)]
pub struct Encoder {
    pub(super) bound: Bound,
    pub(super) missing: Option<f64>,
    pub(super) range: Option<f64>,
}

impl From<Bound> for Encoder {
    fn from(bound: Bound) -> Self {
        Self::new(bound)
    }
}

impl Encoder {
    /// Keeps errors within `bound`.
    pub fn new(bound: Bound) -> Self {
        Self {
            bound,
            missing: None,
            range: None,
        }
    }

    /// Declares a fill value, which comes back exactly, costs its neighbours no accuracy and is no
    /// part of the range. The [customary ones](ValueRange) need no declaring.
    pub fn missing(self, value: impl Into<f64>) -> Self {
        Self {
            missing: Some(value.into()),
            ..self
        }
    }

    /// Gives the range that relative bounds and PSNR refer to, so that it is not measured. A
    /// [`writer`](Self::writer) needs this for those bounds; see [`ValueRange`].
    pub fn range(self, width: f64) -> Self {
        Self {
            range: Some(width),
            ..self
        }
    }

    /// Compresses row-major `values`.
    ///
    /// # Errors
    /// As [`compress`](super::compress).
    pub fn compress<T: Float>(&self, values: &[T], shape: &[usize]) -> Result<Vec<u8>> {
        let mut chunks = ChunkWriter::new(Vec::new(), &FORMAT)?;
        self.write_all(&mut chunks, values, shape)?;
        chunks.finish()
    }

    /// Starts to write an archive to `sink`.
    ///
    /// # Errors
    /// If the bound or shape is not valid, the bound needs a [`range`](Self::range) and has none,
    /// or writing fails.
    pub fn writer<T: Float, W: Write>(&self, sink: W, shape: &[usize]) -> Result<Writer<T, W>> {
        let header = Header::new::<T>(shape, self.bound, self.range, self.missing)?;
        let mut chunks = ChunkWriter::new(sink, &FORMAT)?;
        header.write_chunk(&mut chunks)?;
        Ok(Writer {
            chunks,
            header,
            band: 0,
            taken: 0,
            pending: Vec::new(),
            largest_error: None,
            failure: None,
            _lease: Lease::new(),
        })
    }

    /// Declares `missing`, unless a fill value was declared already.
    pub(crate) fn or_missing(self, missing: Option<f64>) -> Self {
        Self {
            missing: self.missing.or(missing),
            ..self
        }
    }

    /// The header, for which `measure` adds all values to a range if that is needed.
    pub(crate) fn header<T: Float>(
        &self,
        shape: &[usize],
        measure: impl FnOnce(&Header, &mut ValueRange) -> Result<()>,
    ) -> Result<Header> {
        let mut header =
            Header::new::<T>(shape, self.bound, self.range.or(Some(0.0)), self.missing)?;
        if self.bound.needs_range() && self.range.is_none() {
            let mut range = ValueRange::of::<T>(&[], self.missing.map(T::narrow));
            measure(&header, &mut range)?;
            header.range = Some(range.width());
        }
        Ok(header)
    }

    /// As [`compress`](Self::compress), for values that never lie in one slice. `fill` gets a
    /// row-major index and room for the values from there on. A bound that needs the range asks
    /// for them twice.
    ///
    /// # Errors
    /// As [`compress`](super::compress).
    pub fn compress_from<T: Float>(
        &self,
        shape: &[usize],
        fill: impl FnMut(usize, &mut [T]),
    ) -> Result<Vec<u8>> {
        let mut chunks = ChunkWriter::new(Vec::new(), &FORMAT)?;
        self.write_filled(&mut chunks, shape, fill)?;
        chunks.finish()
    }

    pub(crate) fn write_filled<T: Float>(
        &self,
        chunks: &mut ChunkWriter<impl Write>,
        shape: &[usize],
        mut fill: impl FnMut(usize, &mut [T]),
    ) -> Result<()> {
        let (mut buffer, _lease) = (Vec::new(), Lease::new());
        let mut pass = |header: &Header, take: &mut dyn FnMut(_, &[T]) -> Result<()>| {
            let mut first = 0;
            header.layout.batches().try_for_each(|(bands, len)| {
                let values = room(&mut buffer, len);
                fill(first, values);
                first += len;
                take(bands, values)
            })
        };
        let header = self.header::<T>(shape, |header, range| {
            pass(header, &mut |_, values| {
                range.add(values);
                Ok(())
            })
        })?;
        header.write_chunk(chunks)?;
        pass(&header, &mut |bands, values| {
            write_bands(chunks, &header, bands, values, false).map(drop)
        })
    }

    pub(crate) fn write_all<T: Float>(
        &self,
        chunks: &mut ChunkWriter<impl Write>,
        values: &[T],
        shape: &[usize],
    ) -> Result<()> {
        let header = self.header::<T>(shape, |_, range| {
            range.add(values);
            Ok(())
        })?;
        header.check_len(values.len())?;
        header.write_chunk(chunks)?;
        write_batches(chunks, &header, values, false).map(drop)
    }
}

/// Writes the chunks of all values, and returns their largest error as [`write_bands`] does.
pub(super) fn write_batches<T: Float>(
    chunks: &mut ChunkWriter<impl Write>,
    header: &Header,
    mut values: &[T],
    measure: bool,
) -> Result<f64> {
    let _lease = Lease::new();
    (header.layout.batches()).try_fold(0.0, |largest, (bands, len)| {
        let batch = values.split_off(..len).expect("the length was checked");
        Ok(write_bands(chunks, header, bands, batch, measure)?.max(largest))
    })
}

/// Writes an archive piece by piece, with the same bytes as [`compress`](super::compress).
///
/// It holds back at most 2²³ values, or two chunks for each thread if that is more.
///
/// ```
/// use zfarray::archive::{Bound, Encoder, Reader};
///
/// let mut writer = Encoder::new(Bound::Absolute(0.01)).writer(Vec::new(), &[100, 1000])?;
/// for row in 0..100 {
///     writer.write(&[row as f32; 1000])?;
/// }
/// let packed = writer.finish()?;
///
/// let (mut reader, mut row) = (Reader::new(&packed[..])?, [0f32; 1000]);
/// for expected in 0..100 {
///     reader.read(&mut row)?;
///     assert!((row[500] - expected as f32).abs() <= 0.01);
/// }
/// reader.finish()?;
/// # Ok::<(), zfarray::Error>(())
/// ```
pub struct Writer<T, W> {
    chunks: ChunkWriter<W>,
    header: Header,
    /// The first band that is not written yet.
    band: usize,
    /// How many values were given, `pending` included.
    taken: usize,
    pending: Vec<T>,
    largest_error: Option<f64>,
    /// After a failed write the sink holds an unknown part of a chunk.
    failure: Option<Error>,
    _lease: Lease,
}

impl<T: Float, W: Write> Writer<T, W> {
    /// What is being written.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Decodes whatever is written from now on, to find its [largest error](Self::largest_error).
    pub fn measure_errors(&mut self) {
        self.largest_error.get_or_insert(0.0);
    }

    /// The largest error that was measured. It is final once the last value is written.
    pub fn largest_error(&self) -> Option<f64> {
        self.largest_error
    }

    /// Takes the next values in row-major order, any number at a time.
    ///
    /// # Errors
    /// If they go past the end of the shape, or writing fails now or failed before.
    pub fn write(&mut self, mut values: &[T]) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if values.len() > self.header.values() - self.taken {
            return self.header.check_len(self.taken + values.len());
        }
        self.taken += values.len();
        // A pool that shrank can leave more than a batch pending.
        while self.band < self.header.layout.bands() {
            let (bands, len) = self.header.layout.batch(self.band);
            let wanted = len.saturating_sub(self.pending.len());
            let mut batch = values
                .split_off(..wanted.min(values.len()))
                .expect("within the values");
            if batch.len() < len {
                self.pending.reserve_exact(wanted);
                self.pending.extend_from_slice(batch);
                let Some(whole) = self.pending.get(..len) else {
                    break;
                };
                batch = whole;
            }
            self.band = bands.end;
            let written = write_bands(
                &mut self.chunks,
                &self.header,
                bands,
                batch,
                self.largest_error.is_some(),
            );
            let error = written.inspect_err(|error| self.failure = Some(error.clone()))?;
            self.largest_error = self.largest_error.map(|largest| largest.max(error));
            self.pending.drain(..len.min(self.pending.len()));
        }
        Ok(())
    }

    /// Ends the archive, and returns the flushed sink.
    ///
    /// # Errors
    /// If values are missing, or writing fails now or failed before.
    pub fn finish(self) -> Result<W> {
        self.failure.map_or(Ok(()), Err)?;
        self.header.check_len(self.taken)?;
        self.chunks.finish()
    }
}
