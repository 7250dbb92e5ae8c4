//! A whole field in memory, from a plain or a compressed file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use num_traits::NumCast;
use zfarray::zfp::ValueType;

use crate::packed::{Format, Limit, MAGIC_BYTES, Packed, Unpacker};
use crate::plain::{PlainInput, RawOptions};
use crate::shape;
use crate::streams::Input;
use crate::value::{Value, is_float};

pub struct Field {
    pub name: String,
    pub shape: Vec<usize>,
    pub value_type: ValueType,
    /// The fill value that the file declares.
    pub missing: Option<f64>,
    source: Source,
}

enum Source {
    Plain(PlainInput),
    Packed(Packed),
}

impl Field {
    /// A pipe cannot be looked at twice, so it is taken to hold plain values.
    pub fn open(path: &Path, raw: &RawOptions, limit: Limit) -> Result<Self> {
        let start = path
            .is_file()
            .then(|| Input::open(path).ok()?.peek(MAGIC_BYTES).ok())
            .flatten();
        let field = if start.is_some_and(|start| Format::detect(&start).is_some()) {
            let packed = Packed::open(path)?;
            packed.check_limit(&packed.shape, limit)?;
            let mut shape = packed.original_shape.clone();
            shape.extend((packed.components > 1).then_some(packed.components));
            let (name, value_type, missing) =
                (packed.name.clone(), packed.value_type, packed.missing());
            Self {
                name,
                shape,
                value_type,
                missing,
                source: Source::Packed(packed),
            }
        } else {
            let input = PlainInput::open(path, raw)?;
            let (name, shape, value_type) = (
                input.name.clone(),
                input.original_shape.clone(),
                input.value_type(),
            );
            Self {
                name,
                shape,
                value_type,
                missing: None,
                source: Source::Plain(input),
            }
        };
        ensure!(
            is_float(field.value_type),
            "{}: it holds {}, but this takes f32 or f64",
            field.name,
            field.value_type
        );
        Ok(field)
    }

    /// The row-major values, converted to `F`.
    pub fn load<F: zfarray::Float>(self) -> Result<Vec<F>> {
        with_type!(self.value_type, T => {
            let values = self.load_as::<T>()?.into_iter();
            Ok(values.map(|value| NumCast::from(value).unwrap_or(F::nan())).collect())
        }, F32 f32, F64 f64, I32 f32, I64 f64)
    }

    fn load_as<T: Value>(self) -> Result<Vec<T>> {
        let mut all = Vec::new();
        all.try_reserve_exact(self.shape.iter().product())
            .with_context(|| format!("{}: it does not fit in memory", self.name))?;
        match self.source {
            Source::Plain(mut input) => input.for_each_stretch("reading", |values| {
                all.extend_from_slice(values);
                Ok(())
            })?,
            Source::Packed(packed) => {
                let whole = shape::whole(&packed.shape);
                if shape::len(&whole) > 0 {
                    Unpacker::new(packed)?.read(&whole, Some(whole.clone()), &mut all)?;
                }
            }
        }
        Ok(all)
    }
}

/// A fill value as a field of this type holds it.
pub fn fill_as(value_type: ValueType, missing: f64) -> f64 {
    if value_type == ValueType::F32 {
        (missing as f32).into()
    } else {
        missing
    }
}
