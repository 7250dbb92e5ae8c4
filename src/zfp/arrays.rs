//! Arrays to and from streams. Blocks that are already zfp's are copied, not coded again.

use zfarray_codec::{BlocksMut, Region};

use super::payload::Payload;
use super::{Decoder, Encoder, Header, Mode, Value};
use crate::array::{Array, ArrayBuilder};
use crate::element::Float;
use crate::error::{Error, Result};
use crate::limits::zeroed;
use crate::shape::{Extent, block_len};
use crate::store::{ReadBlocks, Segment, Segmenting, Settings, Store};

/// The values that are held decoded while blocks are coded again.
const PIECE_LEN: usize = 1 << 19;

impl<T: Float + Value, const D: usize> Array<T, D> {
    /// A zfp stream, with a full header, of the values that the array holds after a flush.
    ///
    /// If all blocks share one rate or precision, or all are lossless, their bits are copied.
    /// Otherwise, or if the array keeps exceptions such as NaN beside them, the stream is
    /// reversible. For a smaller, lossy one, use [`Encoder::compress_array`].
    ///
    /// ```
    /// use zfarray::{Array2, Mode, zfp};
    ///
    /// let values: Vec<f64> = (0..600).map(|i| (0.1 * i as f64).sin()).collect();
    /// let a = Array2::from_slice([20, 30], &values, Mode::Rate(12.0))?;
    /// let stream = a.to_zfp()?;
    /// assert_eq!(stream, zfp::compress(&values, &[20, 30], zfp::Mode::Rate(12.0))?);
    /// assert_eq!(Array2::<f64>::from_zfp(&stream)?, a);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a zfp header cannot hold the shape.
    pub fn to_zfp(&self) -> Result<Vec<u8>> {
        let store = self.settled();
        let own = store.zfp_params().map(|params| Mode::of(params, D));
        Encoder::new(own.unwrap_or(Mode::Reversible)).compress_store(&store)
    }

    /// The zfp mode that all stored blocks are in, if there is one and the array keeps no
    /// exceptions. Pending writes do not count.
    pub fn zfp_mode(&self) -> Option<Mode> {
        (self.store().zfp_params()).map(|params| Mode::of(params, D))
    }

    /// An array of exactly the values that a zfp stream with a full header decodes to.
    ///
    /// A fixed-rate, fixed-precision or reversible stream gives an array in that mode, with the
    /// same bits. Any other gives a lossless array, since a second lossy coding would add to the
    /// error. To choose the mode, use [`Decoder::decompress_array`].
    ///
    /// # Errors
    /// As [`zfp::decompress`](super::decompress), or if the stream has another rank.
    pub fn from_zfp(stream: &[u8]) -> Result<Self> {
        Decoder::new().decompress_array(stream, None)
    }
}

impl Encoder {
    /// Compresses an array without ever holding all of it decoded. If its blocks are already in
    /// this mode, their bits are copied.
    ///
    /// # Errors
    /// As [`compress`](super::compress).
    pub fn compress_array<T: Float + Value, const D: usize>(
        &self,
        array: &Array<T, D>,
    ) -> Result<Vec<u8>> {
        self.compress_store(&array.settled())
    }

    fn compress_store<T: Float + Value, const D: usize>(
        &self,
        store: &Store<T, D>,
    ) -> Result<Vec<u8>> {
        let geometry = store.geometry();
        let (_, header) = self.start::<T>(&geometry.shape())?;
        if store.zfp_params() == Some(self.mode.params(D)?) {
            let mut stream = zeroed(self.padded_bytes(header.length + store.total_bits()))?;
            stream[..header.bytes.len()].copy_from_slice(&header.bytes);
            store.write_bits(&mut stream, header.length);
            return Ok(stream);
        }
        let mut writer = self.writer(Vec::new(), &geometry.shape())?;
        let mut values = Vec::new();
        for piece in geometry.tile().pieces(PIECE_LEN) {
            values.resize(piece.len(), T::zero());
            store.decode_tile(&piece, &mut values);
            let region: [_; D] = std::array::from_fn(|axis| piece.origin[axis]..piece.end()[axis]);
            writer.write_piece(&region, &values, None)?;
        }
        writer.finish()
    }
}

impl Decoder {
    /// Reads a stream into an array without ever holding all of it decoded.
    ///
    /// With no `mode`, the array is as [`Array::from_zfp`] describes. With one that is not the
    /// stream's own, the values are coded again, and that mode's error adds to the stream's.
    ///
    /// # Errors
    /// As [`Array::from_zfp`], or if `mode` is not valid.
    pub fn decompress_array<T: Float + Value, const D: usize>(
        &self,
        stream: &[u8],
        mode: Option<crate::Mode>,
    ) -> Result<Array<T, D>> {
        let (header, first_bit) = self.header(stream)?;
        let payload = self.payload::<T>(&header)?;
        let shape = <[usize; D]>::try_from(&header.shape[..]).map_err(|_| {
            let rank = header.shape.len();
            Error::invalid(format!("the zfp stream is {rank}-D, not {D}-D"))
        })?;
        let region = Region::contiguous(&shape);
        payload.check_length(stream, first_bit, region.blocks())?;
        self.check_size(stream, region.span() as u128 * size_of::<T>() as u128)?;

        let own = array_mode::<T>(&header)?;
        let settings = Settings::new(shape, mode.or(own).unwrap_or(crate::Mode::Lossless))?;
        let blocks = Blocks {
            payload,
            stream,
            next_bit: first_bit,
            extent: Extent::new(&shape)?,
        };
        if settings.mode.zfp_params(D) != Some(header.mode.params(D)?) {
            return blocks.recode(ArrayBuilder::new(shape, settings.mode, None)?);
        }
        let segments = blocks.adopt(settings.mode)?;
        Ok(Array::from_store(Store::from_segments(settings, segments)))
    }
}

/// The mode of arrays whose blocks are those of this stream.
fn array_mode<T: Float>(header: &Header) -> Result<Option<crate::Mode>> {
    let rank = header.shape.len();
    let params = header.mode.params(rank)?;
    let candidates = [
        crate::Mode::Rate(f64::from(params.max_bits) / block_len(rank) as f64),
        crate::Mode::Precision(params.max_precision),
        crate::Mode::Lossless,
    ];
    let is_same =
        |mode: &crate::Mode| mode.check::<T>(rank).is_ok() && mode.zfp_params(rank) == Some(params);
    Ok(candidates.into_iter().find(is_same))
}

/// A stream's blocks, on their way into segments.
struct Blocks<'a, T> {
    payload: Payload<T>,
    stream: &'a [u8],
    next_bit: usize,
    extent: Extent,
}

impl<T: Float + Value> Blocks<'_, T> {
    fn decode(&mut self, shape: &[usize], values: &mut [T]) -> Result<()> {
        let blocks = BlocksMut::new(values, Region::contiguous(shape));
        self.next_bit = self.payload.decode(self.stream, self.next_bit, blocks)?;
        Ok(())
    }

    fn adopt(mut self, mode: crate::Mode) -> Result<Vec<Segment<T>>> {
        let (all, rank) = (Segmenting::new(&self.extent, 1), self.extent.rank);
        let (least, most) = self.payload.bits(1);
        let (mut lengths, mut scratch) = (Vec::new(), vec![T::zero(); block_len(rank)]);
        let adopt_segment = |number| {
            let first_bit = self.next_bit;
            lengths.resize(all.blocks_in(number), most as u32);
            if least == most {
                self.next_bit += most * lengths.len();
            } else {
                // Only reading a block tells where it ends.
                for length in &mut lengths {
                    let start = self.next_bit;
                    self.decode(&[4; 4][..rank], &mut scratch)?;
                    *length = (self.next_bit - start) as u32;
                }
            }
            Ok(Segment::adopt(rank, mode, self.stream, first_bit, &lengths))
        };
        (0..all.count()).map(adopt_segment).collect()
    }

    fn recode<const D: usize>(mut self, mut builder: ArrayBuilder<T, D>) -> Result<Array<T, D>> {
        let (extent, mut values) = (self.extent, Vec::new());
        for piece in extent.pieces(&extent.geometry.tile(), PIECE_LEN) {
            values.resize(piece.len(), T::zero());
            self.decode(&piece.shape[4 - D..], &mut values)?;
            builder.push(&extent.region(&piece), &values)?;
        }
        builder.finish()
    }
}
