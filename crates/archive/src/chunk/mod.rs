//! Coding one chunk, which needs nothing from any other.

mod arrange;
mod encode;
mod exceptions;
mod grid;

use super::Damaged;
use super::entropy::{self, Decoder};
use super::predict::interpolation::{Buffers, Interpolation};
use super::predict::lorenzo::Lorenzo;
use super::predict::{Shape, volume};
use super::word::Word;
use crate::word::Float;

use crate::Result;
use arrange::{arrange, transpose};
use encode::Chunk;
use grid::{Floating, Grid, Linear};

/// A bound in terms that one chunk can meet by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// On each error. Zero keeps every bit.
    Absolute(f64),
    /// On each error as a share of its value.
    Pointwise(f64),
    /// On the root of the mean squared error.
    Rmse(f64),
}

/// Memory that a thread keeps from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    boxes: Buffers,
    mask: Vec<bool>,
    entropy: entropy::Scratch,
}

#[derive(Clone, Copy)]
enum Kind {
    /// The values as they are.
    Stored,
    /// Lorenzo on a linear grid.
    Linear,
    /// Lorenzo on a floating grid.
    Floating,
    Interpolated,
}

/// The first byte of a chunk.
#[derive(Clone, Copy)]
struct Method {
    kind: Kind,
    /// Whether lanes have 64 bits rather than 32.
    wide: bool,
}

impl Method {
    fn byte(self) -> u8 {
        self.kind as u8 | u8::from(self.wide) << 2
    }

    fn from_byte(byte: u8) -> Option<Self> {
        let kind = [
            Kind::Stored,
            Kind::Linear,
            Kind::Floating,
            Kind::Interpolated,
        ][usize::from(byte & 3)];
        (byte < 8).then_some(Self {
            kind,
            wide: byte >= 4,
        })
    }
}

pub fn encode<T: Float>(
    values: &[T],
    shape: Shape,
    limit: Limit,
    missing: f64,
    scratch: &mut Scratch,
) -> Vec<u8> {
    assert_eq!(values.len(), volume(shape));
    let (shape, moved) = arrange(shape);
    let Some(matrix) = moved else {
        return encode_arranged(values, shape, limit, missing, scratch);
    };
    let mut arranged = vec![T::zero(); values.len()];
    transpose(values, matrix, &mut arranged);
    encode_arranged(&arranged, shape, limit, missing, scratch)
}

pub fn decode<T: Float>(
    bytes: &[u8],
    shape: Shape,
    scratch: &mut Scratch,
    values: &mut [T],
) -> Result<()> {
    assert_eq!(values.len(), volume(shape));
    let (shape, moved) = arrange(shape);
    let Some([rows, columns]) = moved else {
        return decode_arranged(bytes, shape, scratch, values);
    };
    let mut arranged = vec![T::zero(); values.len()];
    decode_arranged(bytes, shape, scratch, &mut arranged)?;
    transpose(&arranged, [columns, rows], values);
    Ok(())
}

fn encode_arranged<T: Float>(
    values: &[T],
    shape: Shape,
    limit: Limit,
    missing: f64,
    scratch: &mut Scratch,
) -> Vec<u8> {
    let (chunk, mut out) = (Chunk::new(values, shape, missing), Vec::new());
    match limit {
        Limit::Absolute(tolerance) => chunk.encode_absolute(tolerance, scratch, &mut out),
        Limit::Pointwise(share) => chunk.encode_relative(share, scratch, &mut out),
        Limit::Rmse(rmse) => out = encode_rmse(chunk, values, shape, rmse, scratch),
    }
    if out.len() > size_of_val(values) {
        out = vec![
            Method {
                kind: Kind::Stored,
                wide: false,
            }
            .byte(),
        ];
        out.extend_from_slice(bytemuck::cast_slice(values));
    }
    out
}

/// Searches for a tolerance at which the measured error is just under `rmse`.
fn encode_rmse<T: Float>(
    chunk: Chunk<'_, T>,
    values: &[T],
    shape: Shape,
    rmse: f64,
    scratch: &mut Scratch,
) -> Vec<u8> {
    // Errors spread evenly over a tolerance have a root mean square of that over the root of 3.
    let (mut tolerance, mut best) = (1.72 * rmse, None::<Vec<u8>>);
    let mut decoded = vec![T::zero(); values.len()];
    for _ in 0..if rmse > 0.0 { 4 } else { 0 } {
        let mut bytes = Vec::new();
        chunk.encode_absolute(tolerance, scratch, &mut bytes);
        decode_arranged(&bytes, shape, scratch, &mut decoded).expect("a chunk just coded decodes");
        let pairs = values
            .iter()
            .zip(&decoded)
            .filter(|(value, _)| chunk.is_ordinary(**value));
        let (sum, count) = pairs.fold((0.0, 0.0f64), |(sum, count), (value, decoded)| {
            let error = (value.widen() - decoded.widen()) / rmse;
            (sum + error * error, count + 1.0)
        });
        let used = (sum / count.max(1.0)).sqrt();
        if used <= 0.9999 {
            best = best
                .filter(|best| best.len() <= bytes.len())
                .or(Some(bytes));
            if used > 0.95 || used == 0.0 {
                break;
            }
        }
        tolerance *= (0.98 / used).min(2.0);
    }
    best.unwrap_or_else(|| {
        let mut bytes = Vec::new();
        chunk.encode_absolute(0.9999 * rmse, scratch, &mut bytes);
        bytes
    })
}

fn decode_arranged<T: Float>(
    bytes: &[u8],
    shape: Shape,
    scratch: &mut Scratch,
    values: &mut [T],
) -> Result<()> {
    let (method, bytes) = (bytes.split_first())
        .and_then(|(&first, rest)| Some((Method::from_byte(first)?, rest)))
        .ok_or(Damaged("a chunk's method is unknown"))?;
    let rebuild = match (method.kind, method.wide) {
        (Kind::Stored, _) if bytes.len() == size_of_val(values) => {
            bytemuck::cast_slice_mut(values).copy_from_slice(bytes);
            return Ok(());
        }
        (Kind::Stored, _) => return Err(Damaged("a chunk has the wrong length")),
        (Kind::Linear, false) => sum::<T, i32, Linear>,
        (Kind::Linear, true) => sum::<T, i64, Linear>,
        (Kind::Floating, false) => sum::<T, i32, Floating>,
        (Kind::Floating, true) => sum::<T, i64, Floating>,
        (Kind::Interpolated, false) => interpolate::<T, i32>,
        (Kind::Interpolated, true) => interpolate::<T, i64>,
    };
    let mut source = Decoder::new(bytes, &mut scratch.entropy)?;
    rebuild(&mut source, shape, &mut scratch.boxes, values)?;
    exceptions::decode(values, shape, &mut scratch.boxes[0], &mut source)?;
    source.finish()
}

fn sum<T: Float, W: Word, G: Grid<T>>(
    source: &mut Decoder<'_>,
    shape: Shape,
    [words, history, _]: &mut Buffers,
    values: &mut [T],
) -> Result<()> {
    let (grid, lorenzo) = (
        G::read(&mut source.plain),
        Lorenzo::read(shape, &mut source.plain)?,
    );
    let words = words.take::<W>(values.len());
    source.take(words, shape);
    lorenzo.decode(words, shape, history);
    vectorised!(convert(words, values, move |word| grid.value(word)));
    Ok(())
}

fn interpolate<T: Float, W: Word>(
    source: &mut Decoder<'_>,
    shape: Shape,
    buffers: &mut Buffers,
    values: &mut [T],
) -> Result<()> {
    let grid: Linear = Grid::<T>::read(&mut source.plain);
    Interpolation::decode::<W>(shape, buffers, source)?;
    let positions = buffers[0].take::<W::Real>(values.len());
    vectorised!(convert(positions, values, move |position| grid.at(position.widen())));
    Ok(())
}

#[inline(always)]
fn convert<A: Copy, B>(from: &[A], to: &mut [B], map: impl Fn(A) -> B) {
    to.iter_mut()
        .zip(from)
        .for_each(|(to, &from)| *to = map(from));
}
