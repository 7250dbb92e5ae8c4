//! Files that are checksummed, and replaced in one step.

mod atomic;
#[allow(dead_code)]
pub(crate) mod container;

pub use atomic::write_atomically;
