//! Leaving a caller's inner loop without slowing it.
//!
//! A plain call, however rare, can make the compiler keep the loop's floats in memory: it may
//! unwind, and on x86-64 Unix it may overwrite every vector register. That cost over 2 ns per
//! element in a sum. A foreign calling convention cannot unwind, and the Windows one also
//! preserves ten vector registers, as the usual one does on AArch64.

macro_rules! define {
    ($convention:literal) => {
        /// Calls `miss`, which should capture by value. A panic in it aborts, so it must not run
        /// a caller's code, nor panic on any input.
        #[cold]
        #[inline(never)]
        pub(crate) extern $convention fn slow_path<R>(miss: impl FnOnce() -> R) -> R {
            miss()
        }
    };
}

#[cfg(target_arch = "x86_64")]
define!("win64");
#[cfg(not(target_arch = "x86_64"))]
define!("C");
