//! Vector lanes and the choice between instruction sets.
//!
//! Everything here is always inlined, into a closure given to [`Isa::run`]. A call that escaped
//! inlining would still be correct, but compiled without the instructions and very slow.

#![allow(unsafe_code)]

mod backend;
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pair;
mod peekable;
mod portable;
mod scalar;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use backend::Backend;
pub(crate) use backend::Task;
pub(crate) use lanes::{BitLanes, Fetched, Isa, Lanes, Mask, ValueLanes, Word};
pub(crate) use pair::Pair;
pub(crate) use peekable::Peekable;
pub(crate) use scalar::{One, Single};

/// Asks for the memory at `address` ahead of its use. Any address is allowed.
#[inline(always)]
pub(crate) fn prefetch(#[allow(unused_variables)] address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
