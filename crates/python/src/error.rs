//! The library's errors as ordinary Python exceptions.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use zfarray::ErrorKind;

/// An exception, which `?` can make from the library's errors too.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(PyValueError::new_err(message.into()))
}

/// Fails if `decoded` bytes are more than `limit`, or than the default for `stored` bytes.
pub fn check_limit(decoded: u128, stored: usize, limit: Option<usize>) -> Result<()> {
    let limit = limit.unwrap_or(zfarray::default_size_limit(stored));
    if decoded <= limit as u128 {
        return Ok(());
    }
    Err(too_large(format_args!(
        "the data would decode to {decoded} bytes, over the limit of {limit}"
    )))
}

fn too_large(cause: impl std::fmt::Display) -> Failure {
    invalid(format!("{cause}; if you trust it, raise that with limit="))
}

impl From<zfarray::Error> for Failure {
    fn from(error: zfarray::Error) -> Self {
        match error.kind() {
            ErrorKind::Io(kind) => Self(io::Error::new(kind, error.to_string()).into()),
            ErrorKind::OutOfMemory => Self(PyMemoryError::new_err(error.to_string())),
            ErrorKind::TooLarge => too_large(error),
            _ => invalid(error.to_string()),
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
