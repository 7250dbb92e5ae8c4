//! The types of values, and how the command line spells types and numbers.

use anyhow::{Result, bail};
use num_traits::AsPrimitive;
use zfarray::zfp::{self, ValueType};

/// `f32`, `f64`, `i32` or `i64`.
pub trait Value: zfp::Value + AsPrimitive<f64> + PartialEq {
    /// The float of this size, as which a float passes to the calls that take only floats.
    type Float: zfarray::Float + zfp::Value;

    fn swap_bytes(self) -> Self;

    /// The absolute difference. Integers subtract before they are rounded to a float.
    fn distance(self, other: Self) -> f64;
}

macro_rules! impl_values {
    ($float:ty, $integer:ty) => {
        impl Value for $float {
            type Float = Self;

            fn swap_bytes(self) -> Self {
                Self::from_bits(self.to_bits().swap_bytes())
            }

            #[inline]
            fn distance(self, other: Self) -> f64 {
                (f64::from(self) - f64::from(other)).abs()
            }
        }

        impl Value for $integer {
            type Float = $float;

            fn swap_bytes(self) -> Self {
                <$integer>::swap_bytes(self)
            }

            #[inline]
            fn distance(self, other: Self) -> f64 {
                self.abs_diff(other) as f64
            }
        }
    };
}

impl_values!(f32, i32);
impl_values!(f64, i64);

/// Evaluates an expression with `$alias` standing for the type that a `ValueType` names.
macro_rules! with_type {
    ($value_type:expr, $alias:ident => $body:expr) => {
        with_type!($value_type, $alias => $body, F32 f32, F64 f64, I32 i32, I64 i64)
    };
    ($value_type:expr, $alias:ident => $body:expr, $($name:ident $own:ty),+) => {
        match $value_type {
            $(zfarray::zfp::ValueType::$name => {
                type $alias = $own;
                $body
            })+
        }
    };
}

pub fn is_float(value_type: ValueType) -> bool {
    matches!(value_type, ValueType::F32 | ValueType::F64)
}

/// A type, and the order of its bytes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredType {
    pub value_type: ValueType,
    pub is_big_endian: bool,
}

impl StoredType {
    /// In the machine's byte order.
    pub fn native(value_type: ValueType) -> Self {
        Self {
            value_type,
            is_big_endian: cfg!(target_endian = "big"),
        }
    }

    /// Takes Rust's, C's and NumPy's names. A leading `>` means big-endian.
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.trim().trim_start_matches(['<', '>', '=']);
        let value_type = match &*name.to_lowercase() {
            "f32" | "f4" | "float32" | "float" | "single" => ValueType::F32,
            "f64" | "f8" | "float64" | "double" => ValueType::F64,
            "i32" | "i4" | "int32" => ValueType::I32,
            "i64" | "i8" | "int64" => ValueType::I64,
            _ => bail!("type {text:?} is not one of f32, f64, i32 and i64"),
        };
        Ok(Self {
            value_type,
            is_big_endian: text.trim().starts_with('>'),
        })
    }

    /// Converts between this byte order and the machine's.
    pub fn reorder<T: Value>(self, values: &mut [T]) {
        if self != Self::native(self.value_type) {
            values
                .iter_mut()
                .for_each(|value| *value = value.swap_bytes());
        }
    }
}

/// Bytes, as in `4096`, `1e6`, `2.5MB` or `512 KiB`.
pub fn parse_size(text: &str) -> Result<u64> {
    match parse_size::parse_size(text.trim()) {
        Ok(bytes) => Ok(bytes),
        Err(_) => bail!("expected a number of bytes, such as 4096, 2.5MB or 512KiB"),
    }
}

pub fn parse_positive(text: &str) -> Result<f64> {
    match text.trim().parse::<f64>() {
        Ok(number) if number > 0.0 && number.is_finite() => Ok(number),
        _ => bail!("expected a positive number, such as 0.5 or 1e-4"),
    }
}

/// A number with this many significant digits, as C's `%g` prints it.
pub fn general(number: f64, digits: usize) -> String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    let without_zeros = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let scientific = format!("{number:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').expect("it is finite");
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    match usize::try_from(digits as i32 - 1 - exponent) {
        Ok(decimals) if exponent >= -4 => without_zeros(&format!("{number:.decimals$}")),
        _ => format!("{}e{exponent:+03}", without_zeros(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_as_in_c() {
        let numbers = [
            0.0,
            1.5239,
            42.0,
            999.6,
            100.0,
            0.000123456,
            0.0000123,
            f64::NAN,
        ];
        let printed = [
            "0", "1.52", "42", "1e+03", "100", "0.000123", "1.23e-05", "nan",
        ];
        assert_eq!(numbers.map(|number| general(number, 3)), printed);
    }
}
