//! Values that start or end on the host. They pass through the device a slab at a time.

use std::borrow::Cow;
use std::ops::Range;

use zfarray::coded::{Builder, Coded, Pieces, Stored};
use zfarray::{Array, Float, Mode, Result, axes, zfp};

use crate::gpu::{Gpu, check_len};
use crate::slab::Values;

impl Gpu {
    /// The array that [`Array::from_slice`] gives, byte for byte. `mode` is a [rate](Mode::Rate) or
    /// an [accuracy](Mode::Accuracy).
    ///
    /// # Errors
    /// If the shape does not match the slice or has over three axes, the mode is not valid, or the
    /// device fails.
    pub fn compress<T: Float, const D: usize>(
        &self,
        shape: [usize; D],
        values: &[T],
        mode: Mode,
    ) -> Result<Array<T, D>> {
        let coder = self.coder::<T>(mode, D)?;
        check_len(&shape, values.len())?;
        let mut builder = Builder::new(shape, mode)?;
        for piece in self.pieces(&coder, &shape)? {
            let values = cut(values, &shape, &piece);
            builder.push(&piece, &self.encode_piece(&piece, &values, mode)?, &values)?;
        }
        builder.finish()
    }

    /// Decodes the values that an array holds after a flush into `out`.
    ///
    /// # Errors
    /// If `out` has another length, the array's mode is neither a rate nor an accuracy, it has four
    /// axes, or the device fails.
    pub fn decompress<T: Float, const D: usize>(
        &self,
        array: &Array<T, D>,
        out: &mut [T],
    ) -> Result<()> {
        let blocks = Pieces::new(array)?;
        self.decode_pieces(&array.shape(), array.mode(), out, |piece| blocks.get(piece))
    }

    /// The stream that [`zfp::compress`] gives at a fixed rate, byte for byte.
    ///
    /// # Errors
    /// As for [`compress`](Self::compress) and [`zfp::compress`], which refuses NaN and infinities.
    pub fn compress_zfp<T: Float + zfp::Value>(
        &self,
        values: &[T],
        shape: &[usize],
        rate: f64,
    ) -> Result<Vec<u8>> {
        let (mode, encoder) = (Mode::Rate(rate), zfp::Encoder::new(zfp::Mode::Rate(rate)));
        let coder = self.coder::<T>(mode, shape.len())?;
        check_len(shape, values.len())?;
        let stream = Vec::with_capacity(encoder.max_size::<T>(shape)?);
        let mut writer = encoder.writer(stream, shape)?;
        for piece in self.pieces(&coder, shape)? {
            let values = cut(values, shape, &piece);
            let coded = self.encode_piece(&piece, &values, mode)?;
            writer.write_coded(&piece, Some(&coded), &values, None)?;
        }
        writer.finish()
    }

    /// Decodes a fixed-rate zfp stream with a full header into `out`. [`zfp::Header::read`] tells
    /// its shape.
    ///
    /// # Errors
    /// As for [`zfp::decompress_into`], or if the rate is not fixed, the stream has four axes, or
    /// the device fails. If the stream is cut short, `out` may be partly overwritten.
    pub fn decompress_zfp<T: Float + zfp::Value>(
        &self,
        stream: &[u8],
        out: &mut [T],
    ) -> Result<()> {
        let mut reader = zfp::Decoder::new().reader(stream)?;
        let (shape, mode) = (reader.header().shape.clone(), reader.header().fixed_rate()?);
        self.decode_pieces(&shape, mode, out, |piece| reader.read_stored(piece))
    }

    fn decode_pieces<T: Float>(
        &self,
        shape: &[usize],
        mode: Mode,
        out: &mut [T],
        mut blocks: impl FnMut(&[Range<usize>]) -> Result<Stored<T>>,
    ) -> Result<()> {
        let coder = self.coder::<T>(mode, shape.len())?;
        check_len(shape, out.len())?;
        for piece in self.pieces(&coder, shape)? {
            self.decode_runs(&piece, &blocks(&piece)?, out, runs(shape, &piece))?;
        }
        Ok(())
    }

    /// Encodes the values of one piece of a file or stream, for the command.
    #[doc(hidden)]
    pub fn encode_piece<T: Float>(
        &self,
        piece: &[Range<usize>],
        values: &[T],
        mode: Mode,
    ) -> Result<Coded> {
        let (coder, shape) = (self.coder::<T>(mode, piece.len())?, lengths(piece));
        check_len(&shape, values.len())?;
        coder.check_slab(&shape)?;
        let buffer = self.upload(values)?;
        coder.download(&coder.encode(&Values::whole(buffer.handle(), &shape))?)
    }

    /// Decodes one piece of a file or stream, for the command.
    #[doc(hidden)]
    pub fn decode_piece<T: Float>(
        &self,
        piece: &[Range<usize>],
        blocks: &Stored<T>,
        out: &mut [T],
    ) -> Result<()> {
        check_len(&lengths(piece), out.len())?;
        self.decode_runs(piece, blocks, out, std::iter::once(0..out.len()))
    }

    /// Decodes a piece, whose values make up these stretches of `out`.
    fn decode_runs<T: Float>(
        &self,
        piece: &[Range<usize>],
        blocks: &Stored<T>,
        out: &mut [T],
        runs: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let (coder, shape) = (
            self.coder::<T>(blocks.mode(), blocks.rank())?,
            lengths(piece),
        );
        coder.check_slab(&shape)?;
        let buffer = self.allocate::<T>(shape.iter().product())?;
        let slab = coder.upload(blocks)?;
        coder.decode(&slab, &Values::whole(buffer.handle(), &shape))?;
        let bytes = (self.device).read(buffer.handle(), buffer.len() * size_of::<T>())?;
        let mut rest = &bytes[..];
        for run in runs {
            let target: &mut [u8] = bytemuck::cast_slice_mut(&mut out[run]);
            let share;
            (share, rest) = rest.split_at(target.len());
            target.copy_from_slice(share);
        }
        Ok(())
    }
}

fn lengths(piece: &[Range<usize>]) -> Vec<usize> {
    piece.iter().map(Range::len).collect()
}

/// The stretches of a row-major field that make up a piece: one, unless it is part of four layers.
fn runs(shape: &[usize], piece: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let whole: Vec<_> = shape.iter().map(|&length| 0..length).collect();
    axes::runs(&whole, piece)
}

fn cut<'a, T: Copy>(values: &'a [T], shape: &[usize], piece: &[Range<usize>]) -> Cow<'a, [T]> {
    match &runs(shape, piece)
        .map(|run| &values[run])
        .collect::<Vec<_>>()[..]
    {
        [only] => Cow::Borrowed(only),
        several => Cow::Owned(several.concat()),
    }
}
