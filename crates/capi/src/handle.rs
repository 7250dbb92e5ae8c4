//! Arrays whose type and rank are known only at run time.

use std::sync::atomic::AtomicBool;

use zfarray::lend::Lender;

use crate::arguments::required;
use crate::payload::Payload;
use crate::status::Outcome;

/// A handle on a compressed array. Any thread may use it, and calls on it take turns.
pub struct zfarray_array {
    pub lender: AnyLender,
    pub payload: Payload,
    /// Whether a C++ array is in the middle of a miss.
    pub is_missing: AtomicBool,
}

macro_rules! define_any_lender {
    ($($kind:ident $type:ident $rank:literal),*) => {
        pub enum AnyLender {
            $($kind(Lender<$type, $rank>)),*
        }

        $(impl From<Lender<$type, $rank>> for zfarray_array {
            fn from(lender: Lender<$type, $rank>) -> Self {
                Self {
                    lender: AnyLender::$kind(lender),
                    payload: Payload::default(),
                    is_missing: AtomicBool::new(false),
                }
            }
        })*
    };
}

/// Calls `$then!` with its other arguments, and then the kinds of array.
macro_rules! with_kinds {
    ($then:ident $($argument:tt)*) => {
        $then! { $($argument)*
            Float1 f32 1, Float2 f32 2, Float3 f32 3, Float4 f32 4,
            Double1 f64 1, Double2 f64 2, Double3 f64 3, Double4 f64 4
        }
    };
}

with_kinds!(define_any_lender);

/// Evaluates `$body` with `$lender` as the array's handle, and `T` as its type.
macro_rules! typed {
    ($array:expr, $lender:ident => $body:expr) => {
        with_kinds!(typed @ $array, $lender, $body;)
    };
    (@ $array:expr, $lender:ident, $body:expr; $($kind:ident $type:ident $rank:literal),*) => {
        match &$array.lender {
            $($crate::handle::AnyLender::$kind($lender) => {
                #[allow(dead_code)]
                type T = $type;
                $body
            })*
        }
    };
}

/// A new handle on the array that `$body` gives, with `T` and `D` as the type and rank of `$field`.
macro_rules! make_array {
    ($field:expr => $body:expr) => {
        with_kinds!(make_array @ $field, $body;)
    };
    (@ $field:expr, $body:expr; $($kind:ident $type:ident $rank:literal),*) => {
        match ($field.value_type()?, $field.rank) {
            $((<$type as zfarray::zfp::Value>::TYPE, $rank) => {
                type T = $type;
                const D: usize = $rank;
                let array: zfarray::Array<T, D> = $body;
                Ok(Box::new(zfarray::lend::Lender::new(array).into()))
            })*
            (value_type, rank) => Err($crate::status::Failure::invalid(format!(
                "an array holds f32 or f64 in 1 to 4 axes, and not {value_type} in {rank}"
            ))),
        }
    };
}

/// Evaluates `$body` with `T` as the type of `$field`, which must be one of those listed.
macro_rules! with_type {
    ($field:expr, $($type:ident)|* => $body:expr) => {
        match $field.value_type()? {
            $(<$type as zfarray::zfp::Value>::TYPE => {
                type T = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => {
                let message = format!("only zfp streams hold {other}");
                return Err($crate::status::Failure::invalid(message));
            }
        }
    };
}

/// As [`current`], for a call that changes the array, and so takes a pointer that is not `const`.
macro_rules! changed {
    ($array:ident) => {
        // SAFETY: the caller's handle. It is only ever shared, and changes behind its locks.
        $crate::handle::current(unsafe { $array.as_ref() })?
    };
}

/// The array, for a call that uses its values.
#[inline]
pub fn current(array: Option<&zfarray_array>) -> Outcome<&zfarray_array> {
    let array = required(array, "the array")?;
    array.take_back_payload()?;
    Ok(array)
}
