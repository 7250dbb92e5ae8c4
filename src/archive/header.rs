//! What an archive holds.

use std::io::{Read, Write};

use zfarray_archive::Limit;

use super::layout::Layout;
use super::{Bound, FORMAT};
use crate::axes::MAX_AXES;
use crate::element::Float;
use crate::error::{Error, Result};
use crate::file::container::{ChunkReader, ChunkWriter, Tag};
use crate::store::record;
use crate::zfp::ValueType;

const TAG: Tag = *b"SPEC";

/// What an archive holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// [`ValueType::F32`] or [`ValueType::F64`].
    pub value_type: ValueType,
    /// Row-major, with up to 64 axes.
    pub shape: Vec<usize>,
    /// The bound that was asked for.
    pub bound: Bound,
    /// The range that the bound refers to, if it [needs one](Bound::needs_range).
    pub range: Option<f64>,
    /// The fill value, if one was declared.
    pub missing: Option<f64>,
    pub(crate) layout: Layout,
}

pub fn type_of<T: Float>() -> ValueType {
    if size_of::<T>() == 4 {
        ValueType::F32
    } else {
        ValueType::F64
    }
}

fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_AXES {
        return Err(Error::invalid(format!(
            "{} axes are more than {MAX_AXES}",
            shape.len()
        )));
    }
    let bytes = shape.iter().try_fold(8isize, |bytes, &length| {
        bytes.checked_mul(length.max(1).try_into().ok()?)
    });
    bytes
        .map(drop)
        .ok_or_else(|| Error::invalid(format!("shape {shape:?} is too large")))
}

impl Header {
    /// Reads the header at the start of an archive.
    ///
    /// # Errors
    /// If reading fails, or the source is not an archive or is damaged.
    pub fn read(source: impl Read) -> Result<Self> {
        Self::read_chunk(&mut ChunkReader::new(source, &FORMAT)?)
    }

    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The most that any one value can be off, if the bound sets that.
    pub fn tolerance(&self) -> Option<f64> {
        match self.limit() {
            Limit::Absolute(tolerance) => Some(tolerance),
            Limit::Pointwise(_) | Limit::Rmse(_) => None,
        }
    }

    pub(super) fn new<T: Float>(
        shape: &[usize],
        bound: Bound,
        range: Option<f64>,
        missing: Option<f64>,
    ) -> Result<Self> {
        check_shape(shape)?;
        let (bound, range) = (bound.check()?, range.filter(|_| bound.needs_range()));
        if bound.needs_range() && !range.is_some_and(|range| (0.0..=f64::MAX).contains(&range)) {
            return Err(Error::invalid(format!(
                "the bound \"{bound}\" needs the range of the values in advance, finite and not negative"
            )));
        }
        let missing = missing
            .map(|missing| T::narrow(missing).widen())
            .filter(|missing| !missing.is_nan());
        let (value_type, layout) = (type_of::<T>(), Layout::new(shape));
        Ok(Self {
            value_type,
            shape: shape.to_vec(),
            bound,
            range,
            missing,
            layout,
        })
    }

    pub(super) fn limit(&self) -> Limit {
        self.bound.limit(self.range.unwrap_or(0.0))
    }

    pub(crate) fn check_type<T: Float>(&self) -> Result<()> {
        let (held, asked) = (self.value_type, type_of::<T>());
        if held == asked {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the archive holds {held}, not {asked}"
        )))
    }

    pub(super) fn check_len(&self, len: usize) -> Result<()> {
        let (shape, values) = (&self.shape, self.values());
        if len == values {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "shape {shape:?} has {values} values, not {len}"
        )))
    }

    pub(crate) fn write_chunk(&self, chunks: &mut ChunkWriter<impl Write>) -> Result<()> {
        let (mut body, rank) = (record::Writer::default(), self.shape.len());
        let (kind, numbers) = self.bound.to_parts();
        body.bytes(&[self.value_type.size() as u8, rank as u8, kind]);
        self.shape
            .iter()
            .for_each(|&length| body.number(8, length as u64));
        self.layout
            .chunk
            .iter()
            .for_each(|&length| body.number(4, length as u64));
        for number in [
            numbers[0],
            numbers[1],
            self.range.unwrap_or(0.0),
            self.missing.unwrap_or(f64::NAN),
        ] {
            body.float(number);
        }
        chunks.write(TAG, &body.0)
    }

    pub(crate) fn read_chunk(chunks: &mut ChunkReader<impl Read>) -> Result<Self> {
        let mut body = Vec::new();
        chunks.expect(TAG, &mut body)?;
        Self::parse(record::Reader::new(&body))
            .ok_or_else(|| chunks.damaged("its header is not valid"))
    }

    fn parse(mut body: record::Reader<'_>) -> Option<Self> {
        let &[size, rank, kind] = body.bytes(3).ok()? else {
            return None;
        };
        let mut length = |size| usize::try_from(body.number(size).ok()?).ok();
        let shape: Vec<_> = (0..rank).map(|_| length(8)).collect::<Option<_>>()?;
        let chunk = [length(4)?, length(4)?, length(4)?, length(4)?];
        let mut float = || body.float::<f64>().ok();
        let bound = Bound::from_parts(kind, [float()?, float()?])?;
        let header = match (size, float(), float()) {
            (4, range, missing @ Some(_)) => {
                Self::new::<f32>(&shape, bound, range, missing).ok()?
            }
            (8, range, missing @ Some(_)) => {
                Self::new::<f64>(&shape, bound, range, missing).ok()?
            }
            _ => return None,
        };
        let layout = Layout::checked(&shape, chunk)?;
        body.finish(Self { layout, ..header }).ok()
    }
}
