//! Sizes that come from stored bytes, which must be checked and may be too large to allocate.

use crate::error::{Error, ErrorKind, Result};

/// The most bytes that `stored` bytes may decode to, unless the caller sets a limit: 1 GiB or 256
/// times as many, whichever is more.
pub fn default_size_limit(stored: usize) -> usize {
    stored.saturating_mul(256).max(1 << 30)
}

pub(crate) fn check_size(decoded: u128, limit: usize) -> Result<()> {
    if decoded <= limit as u128 {
        return Ok(());
    }
    let message = format!("the data would decode to {decoded} bytes, over the limit of {limit}");
    Err(Error::new(ErrorKind::TooLarge, message))
}

pub(crate) fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(length).map_err(|()| {
        let bytes = length as u128 * size_of::<T>() as u128;
        Error::new(
            ErrorKind::OutOfMemory,
            format!("cannot allocate {bytes} bytes"),
        )
    })
}
