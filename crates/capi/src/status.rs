//! Errors and panics, as codes and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use zfarray::ErrorKind;

/// How a call ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum zfarray_status {
    ZFARRAY_OK = 0,
    /// A pointer, shape, mode, index or size is not valid.
    ZFARRAY_INVALID_ARGUMENT = 1,
    /// The format cannot hold one of the values. The message gives its index.
    ZFARRAY_UNSUPPORTED_VALUE = 2,
    /// Stored bytes end before the data that they describe.
    ZFARRAY_TRUNCATED = 3,
    /// Stored bytes are damaged, or are in another format.
    ZFARRAY_CORRUPT = 4,
    ZFARRAY_OUT_OF_MEMORY = 5,
    /// Stored bytes would decode to more than the limit.
    ZFARRAY_TOO_LARGE = 6,
    /// Reading or writing a file failed.
    ZFARRAY_IO = 7,
    /// A fault in the library.
    ZFARRAY_INTERNAL = 8,
}

use zfarray_status::*;

pub struct Failure {
    status: zfarray_status,
    message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self {
            status: ZFARRAY_INVALID_ARGUMENT,
            message: message.into(),
        }
    }

    pub fn in_file(mut self, path: &std::path::Path) -> Self {
        self.message = format!("{}: {}", path.display(), self.message);
        self
    }
}

impl From<zfarray::Error> for Failure {
    #[cold]
    fn from(error: zfarray::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidArgument => ZFARRAY_INVALID_ARGUMENT,
            ErrorKind::UnsupportedValue => ZFARRAY_UNSUPPORTED_VALUE,
            ErrorKind::Truncated => ZFARRAY_TRUNCATED,
            ErrorKind::Corrupt => ZFARRAY_CORRUPT,
            ErrorKind::OutOfMemory => ZFARRAY_OUT_OF_MEMORY,
            ErrorKind::TooLarge => ZFARRAY_TOO_LARGE,
            ErrorKind::Io(_) => ZFARRAY_IO,
            _ => ZFARRAY_INTERNAL,
        };
        let message = error.to_string();
        Self { status, message }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function, from which nothing may unwind.
#[inline]
pub fn guard(body: impl FnOnce() -> Outcome) -> zfarray_status {
    let body = || {
        crate::threads::prepare();
        body()
    };
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => ZFARRAY_OK,
        Ok(Err(failure)) => record(failure),
        Err(panic) => record(from_panic(&*panic)),
    }
}

#[cold]
fn from_panic(panic: &(dyn std::any::Any + Send)) -> Failure {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let cause = owned.or(panic.downcast_ref::<&str>().copied());
    Failure {
        status: ZFARRAY_INTERNAL,
        message: format!("internal error: {}", cause.unwrap_or("unknown")),
    }
}

#[cold]
fn record(failure: Failure) -> zfarray_status {
    let message = CString::new(failure.message.replace('\0', " ")).unwrap_or_default();
    // A static object's destructor may call in after the thread's own have run.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    failure.status
}

/// The message of this thread's last failure, or "". It is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn zfarray_last_error() -> *const c_char {
    (LAST_ERROR.try_with(|last| last.borrow().as_ptr())).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("block {}", 7)), ZFARRAY_INTERNAL);
        let message = LAST_ERROR.with_borrow(CString::clone);
        assert_eq!(message.as_c_str(), c"internal error: block 7");
    }
}
