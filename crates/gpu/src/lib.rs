//! `zfarray`'s fixed-rate and error-bounded coders on CUDA and Vulkan, with the CPU's bytes.
//!
//! Start at [`Gpu`]. The manual is `docs/gpu.md` in the repository.

mod array;
mod buffer;
mod device;
mod gpu;
mod host;
mod kernels;
mod slab;

pub use array::DeviceArray;
pub use buffer::Buffer;
pub use cubecl;
pub use gpu::Gpu;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/gpu.md")]
struct Page;
