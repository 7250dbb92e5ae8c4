//! The header of a stream: 32 bits of magic, 52 for the type and shape, and 12 or 64 for the mode.

use zfarray_codec::Params;

use super::mode::EXPONENTS;
use super::{Mode, Value, ValueType};
use crate::{Error, ErrorKind, Result};

const MAGIC: [u8; 3] = *b"zfp";
const CODEC_VERSION: u8 = 5;
const SHAPE_START: usize = 36;
/// Shared evenly among the axes.
const SHAPE_BITS: usize = 48;
const MODE_START: usize = SHAPE_START + SHAPE_BITS;
pub(super) const SHORT_BITS: usize = MODE_START + 12;
pub(super) const LONG_BITS: usize = MODE_START + 64;

/// Where each mode's 12-bit codes start. Rates take those below.
const PRECISION_CODES: u32 = 2048;
const REVERSIBLE_CODE: u32 = PRECISION_CODES + 128;
const ACCURACY_CODES: u32 = REVERSIBLE_CODE + 1;
/// Announces the four parameters, in fields of these widths.
const LONG_CODE: u32 = 4095;
const LONG_FIELDS: [usize; 4] = [15, 15, 7, 15];

/// What a stream holds, and how it was compressed.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The type of the values.
    pub value_type: ValueType,
    /// Row-major: the last axis is zfp's `nx`.
    pub shape: Vec<usize>,
    /// A tolerance is recorded as the power of two at or below it.
    pub mode: Mode,
}

impl Header {
    /// Reads the header at the start of a stream. The first 19 bytes are always enough.
    ///
    /// # Errors
    /// If the bytes are too few, or are not a zfp header.
    pub fn read(stream: &[u8]) -> Result<Self> {
        Ok(Self::parse(stream)?.0)
    }

    /// The header, and its length in bits.
    pub(crate) fn parse(stream: &[u8]) -> Result<(Self, usize)> {
        if !stream.iter().zip(MAGIC).all(|(&byte, magic)| byte == magic) {
            return Err(corrupt(
                "it does not start with \"zfp\", so it is something else or has no header",
            ));
        }
        // The fields after the magic fit in one integer.
        let (mut bytes, present) = ([0; 16], stream.get(MAGIC.len()..).unwrap_or_default());
        let length = present.len().min(bytes.len());
        bytes[..length].copy_from_slice(&present[..length]);
        let field = |start: usize, width: usize| {
            if (start + width).div_ceil(8) > stream.len() {
                return Err(Error::new(
                    ErrorKind::Truncated,
                    "the zfp stream ends inside its header",
                ));
            }
            Ok((u128::from_le_bytes(bytes) >> (start - 8 * MAGIC.len())) as u64 & !(!0 << width))
        };
        let version = field(24, 8)?;
        if version != CODEC_VERSION.into() {
            return Err(corrupt(format!(
                "its codec version is {version}, not {CODEC_VERSION}"
            )));
        }
        let (value_type, rank) = (
            ValueType::ALL[field(32, 2)? as usize],
            field(34, 2)? as usize + 1,
        );
        let width = SHAPE_BITS / rank;
        let length =
            |axis| usize::try_from(field(SHAPE_START + axis * width, width)? + 1).map_err(corrupt);
        let shape = (0..rank).rev().map(length).collect::<Result<_>>()?;

        let code = field(MODE_START, 12)? as u32;
        let params = match code {
            ..PRECISION_CODES => Params::fixed_rate(code + 1),
            PRECISION_CODES..REVERSIBLE_CODE => Params::precision(code - PRECISION_CODES + 1),
            REVERSIBLE_CODE => Params::reversible(),
            ACCURACY_CODES..LONG_CODE => {
                Params::accuracy((code - ACCURACY_CODES) as i32 + Params::MIN_EXPONENT)
            }
            _ => {
                let long = |index: usize| {
                    let start = SHORT_BITS + LONG_FIELDS[..index].iter().sum::<usize>();
                    field(start, LONG_FIELDS[index]).map(|value| value as u32)
                };
                Params {
                    min_bits: long(0)? + 1,
                    max_bits: long(1)? + 1,
                    max_precision: long(2)? + 1,
                    min_exponent: long(3)? as i32 + EXPONENTS.start(),
                }
            }
        };
        let mode = Mode::of(params, rank);
        mode.params(rank).map_err(corrupt)?;
        Ok((
            Self {
                value_type,
                shape,
                mode,
            },
            if code == LONG_CODE {
                LONG_BITS
            } else {
                SHORT_BITS
            },
        ))
    }

    /// The header alone: 12 bytes, or 19 in a mode that needs the long form.
    ///
    /// # Errors
    /// If the shape or mode is not valid, or a header cannot hold the shape.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        super::region::check_rank(&self.shape)?;
        Ok(self.to_bits()?.0)
    }

    /// The mode of arrays that hold this stream's blocks, or an error unless their rate is fixed.
    #[doc(hidden)]
    pub fn fixed_rate(&self) -> Result<crate::Mode> {
        match self.mode {
            Mode::Rate(rate) => Ok(crate::Mode::Rate(rate)),
            mode => Err(Error::invalid(format!(
                "the GPU decodes zfp streams of a fixed rate, not {mode:?}"
            ))),
        }
    }

    /// The header's bytes, and its length in bits.
    pub(crate) fn to_bits(&self) -> Result<(Vec<u8>, usize)> {
        let (rank, shape) = (self.shape.len(), &self.shape);
        let width = SHAPE_BITS / rank;
        if shape
            .iter()
            .any(|&length| length == 0 || length as u64 > 1 << width)
        {
            return Err(Error::invalid(format!(
                "a zfp header cannot hold shape {shape:?}: its limit in {rank}-D is 1 to {} along each axis",
                1u64 << width
            )));
        }
        let params = self.mode.params(rank)?;
        let (mut fields, mut length) = (0, 8 * MAGIC.len());
        let mut put = |value: u64, width: usize| {
            fields |= u128::from(value) << (length - 8 * MAGIC.len());
            length += width;
        };
        put(CODEC_VERSION.into(), 8);
        put(self.value_type as u64, 2);
        put(rank as u64 - 1, 2);
        shape
            .iter()
            .rev()
            .for_each(|&length| put(length as u64 - 1, width));
        let code = match self.mode {
            // zfp tells this from its defaults, whose least length is 1.
            Mode::Expert { min_bits: 0, .. } if params == Params::UNLIMITED => {
                Some(PRECISION_CODES + params.max_precision - 1)
            }
            _ => short_code(params),
        };
        put(code.unwrap_or(LONG_CODE).into(), 12);
        if code.is_none() {
            let exponent = (params.min_exponent - EXPONENTS.start()) as u32;
            let long = [
                params.min_bits - 1,
                params.max_bits - 1,
                params.max_precision - 1,
                exponent,
            ];
            for (value, width) in std::iter::zip(long, LONG_FIELDS) {
                put(value.into(), width);
            }
        }
        let fields = &fields.to_le_bytes()[..length.div_ceil(8) - MAGIC.len()];
        Ok(([&MAGIC, fields].concat(), length))
    }

    pub(super) fn expect_type<T: Value>(&self) -> Result<()> {
        if self.value_type == T::TYPE {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the zfp stream holds {} values, not {}",
            self.value_type,
            T::TYPE
        )))
    }
}

/// The 12-bit code of the common modes. zfp treats a limit above its longest block as no limit.
fn short_code(params: Params) -> Option<u32> {
    let Params {
        min_bits,
        max_bits,
        max_precision,
        min_exponent,
    } = params;
    let unlimited = min_bits == 1 && max_bits >= Params::UNLIMITED.max_bits;
    if params == Params::UNLIMITED {
        None
    } else if params == Params::fixed_rate(max_bits) {
        (max_bits <= PRECISION_CODES).then_some(max_bits - 1)
    } else if unlimited && min_exponent == Params::MIN_EXPONENT {
        Some(PRECISION_CODES + max_precision - 1)
    } else if unlimited && max_precision == 64 {
        let above_least = u32::try_from(min_exponent - Params::MIN_EXPONENT);
        Some(above_least.map_or(REVERSIBLE_CODE, |steps| ACCURACY_CODES + steps))
            .filter(|&code| code < LONG_CODE)
    } else {
        None
    }
}

pub(super) fn corrupt(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!("not a valid zfp stream: {cause}"),
    )
}
