//! [`zfarray`]'s compressed arrays under MPI.
//!
//! | to | start at |
//! |---|---|
//! | start and end a program, so that an error never leaves ranks waiting | [`run`] |
//! | send, receive and broadcast arrays and regions, still compressed | [`Comm`] |
//! | spread an array over ranks, and run kernels on it | [`DistributedArray`] |
//!
//! The manual is `docs/mpi.md` in the repository.

mod array;
mod comm;
mod layout;
mod program;
mod transfer;

pub use array::{DistributedArray, Neighbourhood};
pub use comm::Comm;
pub use layout::Layout;
pub use mpi;
pub use program::run;
pub use transfer::{Broadcast, Receiving, Sending, Source, Target};

/// An element type in words that do not depend on how a program names it.
fn describe_element<T: zfarray::Element>() -> String {
    let scalar = size_of::<T::Scalar>();
    format!("{} f{} per element", size_of::<T>() / scalar, 8 * scalar)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mpi.md")]
struct Manual;
