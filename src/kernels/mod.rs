//! Whole-array work on rayon that decodes each block once and encodes it once.
//!
//! A kernel cuts its region into *pieces*, boxes of whole blocks that fit the processor's cache.
//! For each piece, every operand's cursor decodes into a buffer, the closure runs on its rows, and
//! the written operands are encoded. The pieces do not depend on the thread count, and so neither
//! do the results. Nothing is locked while a closure runs, and a piece is encoded only after it
//! returns, so a panic leaves each block with either its old or its new values.

mod halo;
mod indexed;
mod operand;
mod operators;
mod output;
mod parts;
mod reduce;
mod stencil;
mod tuples;
mod zip;

pub use halo::{Edge, Halo};
pub use operand::Operands;
pub use output::Output;
pub use parts::{Ghost, Part};
pub use stencil::{Stencil, StencilInputs};
pub use zip::Zip;

/// The cells in a piece: 128 KiB of `f64`, so that several operands fit a second-level cache.
const PIECE_LEN: usize = 1 << 14;
