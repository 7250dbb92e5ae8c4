//! Types, shapes and modes as C describes them.

use zfarray::zfp::{self, ValueType};
use zfarray::{Mode, archive, file};

use crate::status::{Failure, Outcome};

/// One of the four constants below. Arrays and archives hold only floats.
pub type zfarray_type = i32;
pub const ZFARRAY_I32: zfarray_type = 1;
pub const ZFARRAY_I64: zfarray_type = 2;
pub const ZFARRAY_F32: zfarray_type = 3;
pub const ZFARRAY_F64: zfarray_type = 4;

/// What the `value` of a mode means.
pub type zfarray_mode_kind = i32;
/// A stream with zfp's four parameters. Arrays do not take it.
pub const ZFARRAY_EXPERT: zfarray_mode_kind = 1;
pub const ZFARRAY_RATE: zfarray_mode_kind = 2;
pub const ZFARRAY_PRECISION: zfarray_mode_kind = 3;
pub const ZFARRAY_ACCURACY: zfarray_mode_kind = 4;
pub const ZFARRAY_LOSSLESS: zfarray_mode_kind = 5;

/// The most axes of an archive. Arrays and zfp streams have one to four.
pub const ZFARRAY_MAX_AXES: usize = 64;

/// How much of each value is kept. The functions below make one.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct zfarray_mode {
    pub kind: zfarray_mode_kind,
    pub value: f64,
    /// These four are for ZFARRAY_EXPERT.
    pub min_bits: u32,
    pub max_bits: u32,
    pub max_precision: u32,
    pub min_exponent: i32,
}

/// What an array, stream or archive holds. Members that are left out of an initialiser are right.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct zfarray_field {
    pub r#type: zfarray_type,
    pub rank: usize,
    pub shape: [usize; ZFARRAY_MAX_AXES],
    pub mode: zfarray_mode,
    /// Whether `missing` is a fill value, which is kept exactly and costs its neighbours nothing.
    pub has_missing: bool,
    pub missing: f64,
}

/// A fixed size, in bits per value.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_rate(bits: f64) -> zfarray_mode {
    zfarray_mode::new(ZFARRAY_RATE, bits)
}

/// This many bit planes of each block, from 1 to 64.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_precision(planes: u32) -> zfarray_mode {
    zfarray_mode::new(ZFARRAY_PRECISION, planes.into())
}

/// No error beyond `tolerance`. In an array this holds however often neighbours are rewritten.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_accuracy(tolerance: f64) -> zfarray_mode {
    zfarray_mode::new(ZFARRAY_ACCURACY, tolerance)
}

/// Every bit pattern comes back. zfp calls it reversible.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_lossless() -> zfarray_mode {
    zfarray_mode::new(ZFARRAY_LOSSLESS, 0.0)
}

/// The size of a field's values uncompressed. It is SIZE_MAX if that overflows or the field is not
/// valid.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_field_bytes(field: Option<&zfarray_field>) -> usize {
    let bytes = |field: &zfarray_field| {
        let size = field.value_type().ok()?.size();
        let lengths = field.lengths().ok()?.iter();
        Some(lengths.fold(size, |bytes, &length| bytes.saturating_mul(length)))
    };
    field.and_then(bytes).unwrap_or(usize::MAX)
}

impl zfarray_mode {
    fn new(kind: zfarray_mode_kind, value: f64) -> Self {
        Self {
            kind,
            value,
            ..Self::default()
        }
    }

    pub fn for_stream(self) -> Outcome<zfp::Mode> {
        let Self { kind, value, .. } = self;
        Ok(match kind {
            ZFARRAY_RATE => zfp::Mode::Rate(value),
            ZFARRAY_PRECISION if f64::from(value as u32) == value => {
                zfp::Mode::Precision(value as u32)
            }
            ZFARRAY_ACCURACY => zfp::Mode::Accuracy(value),
            ZFARRAY_LOSSLESS => zfp::Mode::Reversible,
            ZFARRAY_EXPERT => zfp::Mode::Expert {
                min_bits: self.min_bits,
                max_bits: self.max_bits,
                max_precision: self.max_precision,
                min_exponent: self.min_exponent,
            },
            _ => {
                let message = format!("kind {kind} with value {value} is not a mode");
                return Err(Failure::invalid(message));
            }
        })
    }

    pub fn for_array(self) -> Outcome<Mode> {
        match self.for_stream()? {
            zfp::Mode::Rate(rate) => Ok(Mode::Rate(rate)),
            zfp::Mode::Precision(planes) => Ok(Mode::Precision(planes)),
            zfp::Mode::Accuracy(tolerance) => Ok(Mode::Accuracy(tolerance)),
            zfp::Mode::Reversible => Ok(Mode::Lossless),
            zfp::Mode::Expert { .. } => Err(Failure::invalid("arrays have no expert mode")),
        }
    }
}

impl From<Mode> for zfarray_mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Rate(rate) => zfarray_rate(rate),
            Mode::Precision(planes) => zfarray_precision(planes),
            Mode::Accuracy(tolerance) => zfarray_accuracy(tolerance),
            Mode::Lossless => zfarray_lossless(),
            _ => Self::default(),
        }
    }
}

impl From<zfp::Mode> for zfarray_mode {
    fn from(mode: zfp::Mode) -> Self {
        match mode {
            zfp::Mode::Rate(rate) => zfarray_rate(rate),
            zfp::Mode::Precision(planes) => zfarray_precision(planes),
            zfp::Mode::Accuracy(tolerance) => zfarray_accuracy(tolerance),
            zfp::Mode::Reversible => zfarray_lossless(),
            zfp::Mode::Expert {
                min_bits,
                max_bits,
                max_precision,
                min_exponent,
            } => Self {
                min_bits,
                max_bits,
                max_precision,
                min_exponent,
                ..Self::new(ZFARRAY_EXPERT, 0.0)
            },
        }
    }
}

const TYPES: [(zfarray_type, ValueType); 4] = [
    (ZFARRAY_I32, ValueType::I32),
    (ZFARRAY_I64, ValueType::I64),
    (ZFARRAY_F32, ValueType::F32),
    (ZFARRAY_F64, ValueType::F64),
];

impl zfarray_field {
    pub fn new(
        value_type: ValueType,
        lengths: &[usize],
        mode: zfarray_mode,
        missing: Option<f64>,
    ) -> Self {
        let code = TYPES.iter().find(|(_, known)| *known == value_type);
        let mut shape = [0; ZFARRAY_MAX_AXES];
        shape[..lengths.len()].copy_from_slice(lengths);
        Self {
            r#type: code.map_or(0, |(code, _)| *code),
            rank: lengths.len(),
            shape,
            mode,
            has_missing: missing.is_some(),
            missing: missing.unwrap_or_default(),
        }
    }

    pub fn value_type(&self) -> Outcome<ValueType> {
        let found = TYPES.iter().find(|(code, _)| *code == self.r#type);
        let unknown = || Failure::invalid(format!("{} is not a type", self.r#type));
        found.map(|(_, known)| *known).ok_or_else(unknown)
    }

    pub fn lengths(&self) -> Outcome<&[usize]> {
        let too_many = || Failure::invalid(format!("rank {} is too high", self.rank));
        self.shape.get(..self.rank).ok_or_else(too_many)
    }

    pub fn missing(&self) -> Option<f64> {
        self.has_missing.then_some(self.missing)
    }

    pub fn stream_header(&self) -> Outcome<zfp::Header> {
        Ok(zfp::Header {
            value_type: self.value_type()?,
            shape: self.lengths()?.to_vec(),
            mode: self.mode.for_stream()?,
        })
    }
}

impl From<zfp::Header> for zfarray_field {
    fn from(header: zfp::Header) -> Self {
        Self::new(header.value_type, &header.shape, header.mode.into(), None)
    }
}

impl From<file::Header> for zfarray_field {
    fn from(header: file::Header) -> Self {
        let mode = header.mode.into();
        Self::new(header.value_type, &header.shape, mode, header.missing)
    }
}

impl From<archive::Header> for zfarray_field {
    fn from(header: archive::Header) -> Self {
        let mode = match (header.bound, header.tolerance()) {
            (archive::Bound::Exact, _) => zfarray_lossless(),
            (_, Some(tolerance)) => zfarray_accuracy(tolerance),
            _ => zfarray_mode::default(),
        };
        Self::new(header.value_type, &header.shape, mode, header.missing)
    }
}
