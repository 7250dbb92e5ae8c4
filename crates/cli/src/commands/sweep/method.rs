//! Compressing a field one way, and measuring the outcome.

use std::fmt;
use std::io::Cursor;
use std::time::Instant;

use num_traits::NumCast;
use zfarray::archive::{self, Bound};
use zfarray::{Float, Mode, Result, file, quality, zfp};

use crate::shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// An archive, at each tolerance
    Archive,
    /// A .zfa file, at each tolerance
    Accuracy,
    /// A zfp stream, at each tolerance
    Zfp,
    /// A .zfa file, at each rate
    Rate,
    /// A .zfa file, at each precision
    Precision,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub bytes: usize,
    pub ratio: f64,
    /// Per value.
    pub bits: f64,
    pub largest_error: f64,
    pub rmse: f64,
    pub psnr: f64,
    /// Of compression and of decompression, in uncompressed megabytes a second.
    pub speeds: [f64; 2],
}

pub struct Trial<'a, T> {
    pub values: &'a [T],
    pub shape: &'a [usize],
    pub missing: Option<f64>,
    pub range: f64,
}

impl<T: Float + zfp::Value> Trial<'_, T> {
    pub fn run(&self, method: Method, setting: f64) -> Result<Outcome> {
        let (packed, compressing) = timed(|| self.compress(method, setting))?;
        let (decoded, decompressing) = timed(|| self.decompress(method, &packed))?;
        let missing = self.missing.and_then(NumCast::from);
        let report = quality::compare_with_missing(self.values, &decoded, missing)?;
        let original = size_of_val(self.values) as f64;
        Ok(Outcome {
            bytes: packed.len(),
            ratio: original / packed.len() as f64,
            bits: 8.0 * packed.len() as f64 / self.values.len() as f64,
            largest_error: report.max_error,
            rmse: report.rmse,
            psnr: report.psnr,
            speeds: [compressing, decompressing].map(|seconds| original / 1e6 / seconds),
        })
    }

    fn compress(&self, method: Method, setting: f64) -> Result<Vec<u8>> {
        let tolerance = setting * self.range;
        let mode = match method {
            Method::Archive => {
                let encoder = archive::Encoder::new(Bound::Absolute(tolerance));
                return encoder
                    .missing(self.missing.unwrap_or(f64::NAN))
                    .compress(self.values, self.shape);
            }
            Method::Zfp => {
                return zfp::compress(self.values, self.shape, zfp::Mode::Accuracy(tolerance));
            }
            Method::Accuracy => Mode::Accuracy(tolerance),
            Method::Rate => Mode::Rate(setting),
            Method::Precision => Mode::Precision(setting as u32),
        };
        let mut header = file::Header::new::<T>(self.shape, mode);
        header.missing = self.missing;
        let mut writer = file::Writer::<T, _>::with_header(Vec::new(), &header)?;
        writer.write(self.values)?;
        writer.finish()
    }

    fn decompress(&self, method: Method, packed: &[u8]) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.values.len());
        match method {
            Method::Archive => archive::decompress_into(packed, &mut values),
            Method::Zfp => zfp::decompress_into(packed, &mut values),
            _ => file::Reader::<T, _>::new(Cursor::new(packed))?
                .read_into(&shape::whole(self.shape), &mut values),
        }?;
        Ok(values)
    }
}

/// The result and the least time in seconds. Quick work is repeated, since its first run is slow.
fn timed<R>(mut work: impl FnMut() -> Result<R>) -> Result<(R, f64)> {
    let (first, mut least) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let result = work()?;
        least = least.min(start.elapsed().as_secs_f64());
        if first.elapsed().as_millis() >= 10 {
            return Ok((result, least));
        }
    }
}
