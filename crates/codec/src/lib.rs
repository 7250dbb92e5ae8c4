//! The block coders behind `zfarray`: pure functions between blocks of values and bits.
//!
//! This crate is an implementation detail, and its interface follows the needs of `zfarray`.
//!
//! Coders work on a *line* of consecutive blocks and give each block one vector lane. Every step is
//! then the scalar algorithm on a wider type, written once for all ranks, types and instruction
//! sets. No call allocates, locks, or touches memory outside the slices that it is given.

#[cfg(target_endian = "big")]
compile_error!("zfarray supports little-endian targets only");

mod bits;
mod blocks;
mod cube;
mod grid;
mod order;
mod scalar;
mod simd;
mod streams;
mod zfp;

pub mod format;

pub use blocks::{Blocks, BlocksMut, Region, pad_block};
pub use grid::{GridCoder, Rounding, scramble};
pub use scalar::{Real, Scalar};
pub use simd::Backend;
pub use zfp::{Params, ZfpCoder};

/// Blocks in a line. A run of a multiple of this many fills every lane.
pub const LINE: usize = 16;
