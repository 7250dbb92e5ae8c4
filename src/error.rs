//! The library's one error type.

/// What went wrong, in the terms that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A shape, mode, length or other argument is not valid.
    InvalidArgument,
    /// The format cannot hold one of the values. The message gives its index.
    UnsupportedValue,
    /// Stored bytes end before the data that they describe.
    Truncated,
    /// Stored bytes are damaged, or are not in the expected format.
    Corrupt,
    /// The memory for the result could not be allocated.
    OutOfMemory,
    /// Stored bytes would decode to more than the limit, which the caller can raise.
    TooLarge,
    /// A GPU is missing, lacks something that is needed, or failed.
    Device,
    /// Reading or writing failed, for this reason.
    Io(std::io::ErrorKind),
}

/// An error with a [kind](Error::kind) to match on and a message that names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The result of a fallible `zfarray` call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// An error of your own, for a closure or a trait that returns this library's [`Result`].
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// An error of kind [`InvalidArgument`](ErrorKind::InvalidArgument).
    #[doc(hidden)]
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// The same error, with where it comes from in front.
    #[doc(hidden)]
    #[cold]
    pub fn prefixed(self, source: impl std::fmt::Display) -> Self {
        Self::new(self.kind, format!("{source}: {}", self.message))
    }

    #[cold]
    pub(crate) fn in_file(self, path: &std::path::Path) -> Self {
        self.prefixed(path.display())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error.to_string())
    }
}
