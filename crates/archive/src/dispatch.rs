//! Running loops with the best vector instructions.
//!
//! Most loops are plain Rust that the compiler vectorises. None lets it reorder or fuse float
//! operations, so all back ends give the same bits.

/// Evaluates an expression with the instructions of the current back end switched on. Only what is
/// inlined into it gets them. `|simd|` names the token that explicit vectors need.
macro_rules! vectorised {
    (|$simd:ident| $body:expr) => {{
        use fearless_simd::{Fallback, Level, Simd};
        use zfarray_codec::Backend;
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let (Backend::Avx512, Some($simd)) = (Backend::current(), Level::new().as_avx512()) {
                break 'chosen Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                );
            }
            #[cfg(target_arch = "x86_64")]
            if let (Backend::Avx2, Some($simd)) = (Backend::current(), Level::new().as_avx2()) {
                break 'chosen Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                );
            }
            #[cfg(target_arch = "aarch64")]
            if let (Backend::Neon, Some($simd)) = (Backend::current(), Level::new().as_neon()) {
                break 'chosen Simd::vectorize(
                    $simd,
                    #[inline(always)]
                    || $body,
                );
            }
            let $simd = Fallback::new();
            Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            )
        }
    }};
    ($body:expr) => {
        vectorised!(|_simd| $body)
    };
}
