//! Choosing an instruction set at run time.

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use fearless_simd::Level;

use super::Isa;

/// A set of vector instructions. All back ends give the same bits and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// AVX-512 as in Intel Ice Lake, AMD Zen 4 and later.
    Avx512,
    /// AVX2 with BMI2 and FMA.
    Avx2,
    /// NEON on 64-bit Arm.
    Neon,
    /// Plain Rust, for any CPU.
    Portable,
}

/// The position in `Backend::ALL` of the back end in use, once it is chosen.
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

/// Work that is written once for all instruction sets.
pub(crate) trait Task {
    type Output;
    fn run<I: Isa>(self, isa: I) -> Self::Output;
}

impl Backend {
    /// Every back end, fastest first.
    pub const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable];

    /// Whether this CPU can run the back end.
    pub fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Level::new().as_avx512().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().is_some(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Level::new().as_neon().is_some(),
            other => other == Self::Portable,
        }
    }

    /// The back end in use: the fastest that the CPU has, unless another was [forced](Self::force).
    #[inline]
    pub fn current() -> Self {
        let chosen = Self::ALL.get(usize::from(CHOSEN.load(Ordering::Relaxed)));
        chosen.copied().unwrap_or_else(Self::choose)
    }

    #[cold]
    fn choose() -> Self {
        let best = Self::ALL.into_iter().find(|backend| backend.is_available());
        let best = best.unwrap_or(Self::Portable);
        // Losing this race means that another thread has chosen or forced one, which stands.
        _ = CHOSEN.compare_exchange(u8::MAX, best as u8, Ordering::Relaxed, Ordering::Relaxed);
        best
    }

    /// Makes the whole process use this back end from now on, for tests and benchmarks. Returns
    /// false, and changes nothing, if the CPU lacks it.
    #[must_use]
    pub fn force(self) -> bool {
        let available = self.is_available();
        if available {
            CHOSEN.store(self as u8, Ordering::Relaxed);
        }
        available
    }

    /// Calls `task` with this back end's instructions switched on, if the CPU has them, so that
    /// the compiler can vectorise whatever it inlines there.
    #[inline(always)]
    pub fn run<R>(self, task: impl FnOnce() -> R) -> R {
        struct Call<F>(F);
        impl<R, F: FnOnce() -> R> Task for Call<F> {
            type Output = R;
            #[inline(always)]
            fn run<I: Isa>(self, isa: I) -> R {
                isa.run(self.0)
            }
        }
        self.dispatch(Call(task))
    }

    #[inline(always)]
    pub(crate) fn dispatch<T: Task>(self, task: T) -> T::Output {
        #[cfg(target_arch = "x86_64")]
        match (self, Level::new().as_avx512(), Level::new().as_avx2()) {
            (Self::Avx512, Some(isa), _) => return task.run(isa),
            (Self::Avx2, _, Some(isa)) => return task.run(isa),
            _ => {}
        }
        #[cfg(target_arch = "aarch64")]
        if let (Self::Neon, Some(isa)) = (self, Level::new().as_neon()) {
            return task.run(isa);
        }
        task.run(fearless_simd::Fallback::new())
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Neon => "NEON",
            Self::Portable => "portable",
        })
    }
}
