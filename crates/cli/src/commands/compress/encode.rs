//! One pass from an uncompressed file to a compressed one.

use std::io::Write;
use std::ops::Range;

use anyhow::{Result, anyhow};
use bytemuck::{cast_slice, cast_slice_mut};
use zfarray::{ErrorKind, Mode, file, zfp};

use crate::gpu::Gpu;
use crate::packed::Format;
use crate::plain::PlainInput;
use crate::shape::PIECE_LEN;
use crate::statistics::largest_error;
use crate::value::Value;

/// How to compress.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub format: Format,
    pub mode: Mode,
    pub missing: Option<f64>,
    pub piece_len: usize,
    /// A finer mode for the pieces of a `.zfa` file that lie within this many first values.
    pub finer: Option<(Mode, usize)>,
}

impl Plan {
    pub fn new(format: Format, mode: Mode, missing: Option<f64>) -> Self {
        Self {
            format,
            mode,
            missing,
            piece_len: PIECE_LEN,
            finer: None,
        }
    }

    pub fn zfp_encoder(&self) -> zfp::Encoder {
        zfp::Encoder::new(match self.mode {
            Mode::Rate(rate) => zfp::Mode::Rate(rate),
            Mode::Precision(planes) => zfp::Mode::Precision(planes),
            Mode::Accuracy(tolerance) => zfp::Mode::Accuracy(tolerance),
            _ => zfp::Mode::Reversible,
        })
    }

    /// Returns the largest error, or zero if it is not to be measured.
    pub fn encode<T: Value>(
        &self,
        input: &mut PlainInput,
        gpu: Option<&Gpu>,
        sink: &mut (dyn Write + Send),
        measure: bool,
    ) -> Result<f64> {
        let explain = self.explainer(input);
        let on_gpu = |piece: &[Range<usize>], values: &[T]| {
            let encode =
                |gpu: &Gpu| gpu.encode_piece::<T::Float>(piece, cast_slice(values), self.mode);
            gpu.map(encode).transpose().map_err(&explain)
        };
        if self.format == Format::Zfp {
            let writer = self.zfp_encoder().writer::<T, _>(sink, &input.shape);
            let mut writer = writer.map_err(&explain)?;
            let error = self.pass::<T>(input, measure, |piece, values, decoded| {
                let coded = on_gpu(piece, values)?;
                writer
                    .write_coded(piece, coded.as_ref(), values, decoded)
                    .map_err(&explain)
            })?;
            (writer.finish()?).write_all(&zfarray::axes::footer(&input.original_shape))?;
            return Ok(error);
        }
        let mut header = file::Header::new::<T::Float>(&input.shape, self.mode);
        header.original_shape.clone_from(&input.original_shape);
        header.missing = self.missing;
        let mut writer =
            file::Writer::<T::Float, _>::with_header(sink, &header).map_err(&explain)?;
        let mut done = 0;
        let error = self.pass::<T>(input, measure, |piece, values, decoded| {
            done += values.len();
            let finer = self.finer.filter(|&(_, count)| done <= count);
            writer.set_mode(finer.map_or(self.mode, |finer| finer.0))?;
            let (coded, decoded) = (on_gpu(piece, values)?, decoded.map(cast_slice_mut));
            Ok(writer.write_coded(piece, coded.as_ref(), cast_slice(values), decoded)?)
        })?;
        writer.finish()?;
        Ok(error)
    }

    fn pass<T: Value>(
        &self,
        input: &mut PlainInput,
        measure: bool,
        mut write: impl FnMut(&[Range<usize>], &[T], Option<&mut [T]>) -> Result<()> + Send,
    ) -> Result<f64> {
        let (mut decoded, mut largest) = (Vec::new(), 0.0_f64);
        input.for_each_piece("compressing", self.piece_len, |piece, values| {
            if !measure {
                return write(piece, values, None);
            }
            decoded.resize(values.len(), T::zeroed());
            write(piece, values, Some(&mut decoded))?;
            largest = largest.max(largest_error(values, &decoded));
            Ok(())
        })?;
        Ok(largest)
    }

    /// Names the input in the errors that it causes, and says what would work.
    fn explainer(&self, input: &PlainInput) -> impl Fn(zfarray::Error) -> anyhow::Error + use<> {
        let (mut name, is_zfp) = (input.name.clone(), self.format == Format::Zfp);
        if input.shape != input.original_shape {
            name += &format!(" (coded as shape {:?})", input.shape);
        }
        move |error| match error.kind() {
            ErrorKind::Io(_) => error.into(),
            kind if is_zfp
                && (kind == ErrorKind::UnsupportedValue || error.to_string().contains("shape")) =>
            {
                anyhow!("{name}: {error}; a .zfa file can hold it")
            }
            _ => anyhow!("{name}: {error}"),
        }
    }
}
