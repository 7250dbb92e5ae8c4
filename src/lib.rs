//! Compressed floating-point arrays that replace `Vec`.
//!
//! | to | start at |
//! |---|---|
//! | hold a field compressed, and index it | [`Array`], [`Mode`] |
//! | compute on whole arrays, in parallel | [`Zip`], [`Stencil`] |
//! | run kernels on an array that several processes share | [`distributed`] |
//! | save and load arrays | [`mod@file`] |
//! | exchange data with zfp | [`zfp`] |
//! | store the fewest bytes within an error bound | [`archive`], [`checkpoint`] |
//! | measure errors, and choose a bound | [`quality`] |
//! | store a shape with more than four axes, or some of length 1 | [`axes`] |
//!
//! The manual is in the repository's `docs` directory.

mod array;
mod bits;
mod cache;
mod element;
mod error;
mod exponent;
mod kernels;
mod limits;
mod mode;
mod shape;
mod store;
mod tuning;
mod window;

pub mod archive;
pub mod axes;
pub mod checkpoint;
#[doc(hidden)]
pub mod coded;
pub mod file;
#[doc(hidden)]
pub mod lend;
pub mod quality;
pub mod settings;
pub mod zfp;

/// The iterators of arrays and views.
pub mod iter {
    pub use crate::array::{Block, Blocks, IndexedIter, IntoIter, Iter};
}

/// What lets kernels run on arrays that are spread over processes, as `zfarray-mpi`'s are.
pub mod distributed {
    pub use crate::kernels::{Ghost, Part};
    pub use crate::shape::Place;
}

pub use array::{Array, Array1, Array2, Array3, Array4, ArrayBuilder};
pub use array::{ArrayIndex, CollectArray, Reader, Region, Shape, Storage, View, ViewMut};
pub use cache::{CacheStats, Memory};
pub use element::{Element, Float};
pub use error::{Error, ErrorKind, Result};
pub use kernels::{Edge, Halo, Operands, Output, Stencil, StencilInputs, Zip};
pub use limits::default_size_limit;
pub use mode::{Mode, Rounding};
pub use tuning::Norm;
pub use zfarray_codec::Backend;

#[cfg(doctest)]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/views.md")]
#[doc = include_str!("../docs/vec-idioms.md")]
#[doc = include_str!("../docs/kernels.md")]
#[doc = include_str!("../docs/adaptive.md")]
#[doc = include_str!("../docs/choosing-a-mode.md")]
struct ArrayPages;

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
struct FilePages;

#[cfg(doctest)]
#[doc = include_str!("../docs/archives.md")]
#[doc = include_str!("../docs/checkpoints.md")]
#[doc = include_str!("../docs/choosing-a-bound.md")]
struct ArchivePages;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/zfp-streams.md")]
#[doc = include_str!("../docs/from-zfp.md")]
struct FrontPages;
