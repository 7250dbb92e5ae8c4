//! The first chunk: the store's own header, then the shape that the data came in.

use std::io::{Read, Write};

use super::FORMAT;
use super::container::{ChunkReader, ChunkWriter, Tag};
use crate::axes::MAX_AXES;
use crate::element::{Element, Float};
use crate::error::{Error, Result};
use crate::mode::Mode;
use crate::shape::Extent;
use crate::store::Settings;
use crate::store::record::{self, Kind};
use crate::zfp::ValueType;

const HEADER: Tag = *b"HEAD";

/// Calls a function that is generic over a scalar and a rank from 1 to 4.
macro_rules! with_rank {
    ($rank:expr, $function:ident::<$scalar:ty>($($argument:expr),*)) => {
        match $rank {
            1 => $function::<$scalar, 1>($($argument),*),
            2 => $function::<$scalar, 2>($($argument),*),
            3 => $function::<$scalar, 3>($($argument),*),
            _ => $function::<$scalar, 4>($($argument),*),
        }
    };
}

/// What a `.zfa` file holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The type of the scalars: `F32` or `F64`.
    pub value_type: ValueType,
    /// The scalars in one element.
    pub components: usize,
    /// Row-major, with one to four axes.
    pub shape: Vec<usize>,
    /// The shape before axes were dropped or merged for coding, for tools to restore. It has as
    /// many elements as `shape`, and is usually the same.
    pub original_shape: Vec<usize>,
    /// The mode of the array as a whole. Single blocks may have others.
    pub mode: Mode,
    /// The declared fill value.
    pub missing: Option<f64>,
}

impl Header {
    /// Describes an array of `T`, with no fill value.
    pub fn new<T: Element>(shape: &[usize], mode: Mode) -> Self {
        let kind = Kind::of::<T>(shape.len());
        Self {
            value_type: match kind.scalar_bytes {
                4 => ValueType::F32,
                _ => ValueType::F64,
            },
            components: kind.components,
            shape: shape.to_vec(),
            original_shape: shape.to_vec(),
            mode,
            missing: None,
        }
    }

    /// Reads the start of a file, whatever its type and rank.
    ///
    /// # Errors
    /// If reading fails, or the bytes are not the start of a `.zfa` file.
    pub fn read(source: impl Read) -> Result<Self> {
        Self::read_chunk(&mut ChunkReader::new(source, &FORMAT)?)
    }

    /// The bytes of all elements once they are decoded.
    pub fn decoded_size(&self) -> u128 {
        let factors = [self.components, self.value_type.size()];
        let factors = self.shape.iter().chain(&factors);
        factors.fold(1, |size, &factor| size.saturating_mul(factor as u128))
    }

    pub(super) fn kind(&self) -> Kind {
        Kind {
            rank: self.shape.len(),
            scalar_bytes: self.value_type.size(),
            components: self.components,
        }
    }

    pub(crate) fn read_chunk(chunks: &mut ChunkReader<impl Read>) -> Result<Self> {
        fn describe<S: Float, const D: usize>(kind: Kind, body: record::Reader) -> Result<Header> {
            let (settings, original_shape) = read_rest::<S, D>(body)?;
            Ok(Header {
                components: kind.components,
                original_shape,
                missing: settings.missing.map(S::widen),
                ..Header::new::<S>(&settings.geometry.shape(), settings.mode)
            })
        }
        let mut body = Vec::new();
        chunks.expect(HEADER, &mut body)?;
        let mut body = record::Reader::new(&body);
        let kind = Kind::read(&mut body)?;
        match kind.scalar_bytes {
            4 => with_rank!(kind.rank, describe::<f32>(kind, body)),
            _ => with_rank!(kind.rank, describe::<f64>(kind, body)),
        }
    }

    /// Checks the header for elements of `T`, and returns its chunk's body.
    pub(super) fn to_body<T: Element>(&self) -> Result<Vec<u8>> {
        fn body<T: Element, const D: usize>(header: &Header) -> Result<Vec<u8>> {
            let shape = std::array::from_fn(|axis| header.shape[axis]);
            let mut settings = Settings::<T::Scalar, D>::new(shape, header.mode)?;
            settings.missing = header.missing.map(crate::element::Real::narrow);
            Ok(settings_body::<T, D>(&settings, &header.original_shape))
        }
        let extent = Extent::new(&self.shape)?;
        let (described, given) = (self.kind(), Kind::of::<T>(extent.rank));
        if described != given {
            return Err(Error::invalid(format!(
                "the header is for an array that is {described}, not {given}"
            )));
        }
        check_original(&self.original_shape, &self.shape)?;
        with_rank!(extent.rank, body::<T>(self))
    }
}

/// Checks an original shape against a valid coded one.
pub fn check_original(original: &[usize], coded: &[usize]) -> Result<()> {
    if can_reshape(original, coded.iter().product()) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "original shape {original:?} must have the elements of shape {coded:?}, in at most \
         {MAX_AXES} axes"
    )))
}

pub fn write_body(chunks: &mut ChunkWriter<impl Write>, body: &[u8]) -> Result<()> {
    chunks.write(HEADER, body)
}

pub fn settings_body<T: Element, const D: usize>(
    settings: &Settings<T::Scalar, D>,
    original_shape: &[usize],
) -> Vec<u8> {
    let mut body = record::Writer::default();
    Kind::of::<T>(D).write(&mut body);
    settings.write(&mut body);
    body.number(1, original_shape.len() as u64);
    for &length in original_shape {
        body.number(8, length as u64);
    }
    body.0
}

/// Reads the header of an array that must have this element and rank.
pub fn read_settings<T: Element, const D: usize>(
    chunks: &mut ChunkReader<impl Read>,
) -> Result<Settings<T::Scalar, D>> {
    let mut body = Vec::new();
    chunks.expect(HEADER, &mut body)?;
    let mut body = record::Reader::new(&body);
    Kind::read(&mut body)?.expect(Kind::of::<T>(D))?;
    Ok(read_rest(body)?.0)
}

/// The settings and the original shape, which follow the kind.
fn read_rest<S: Float, const D: usize>(
    mut body: record::Reader,
) -> Result<(Settings<S, D>, Vec<usize>)> {
    let settings = Settings::read(&mut body)?;
    let original_shape = (0..body.number(1)?).map(|_| body.size());
    let original_shape: Vec<_> = original_shape.collect::<Result<_>>()?;
    let fits = can_reshape(&original_shape, settings.geometry.len());
    record::ensure(fits, "its two shapes differ in size")?;
    body.finish((settings, original_shape))
}

/// An empty shape's other axes are bounded too, so that no stride can overflow.
fn can_reshape(shape: &[usize], elements: usize) -> bool {
    let product =
        |least| (shape.iter()).try_fold(1, |all: usize, &n| all.checked_mul(n.max(least)));
    shape.len() <= MAX_AXES && product(1).is_some() && product(0) == Some(elements)
}
