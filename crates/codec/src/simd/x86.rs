//! AVX2 and AVX-512, with the bit-stream operations that have no portable form.
//!
//! Gathers and scatters are spelled as single loads and stores: the instructions for them are
//! microcoded on AMD, and slowed by a security mitigation on many Intel cores.

use std::arch::x86_64::*;

use fearless_simd::{Avx2, Avx512, SimdInto, u64x4, u64x8};

use super::vector::{isa_with_lanes, vector_lanes};
use super::{BitLanes, Fetched, Lanes, Peekable};

vector_lanes!(Avx2, u32, u32x8, i32x8, f32x8, mask32x8);
vector_lanes!(Avx2, u64, u64x4, i64x4, f64x4, mask64x4);
isa_with_lanes!(Avx2, u32x8, u64x4, u64x4<Self>);

vector_lanes!(Avx512, u32, u32x16, i32x16, f32x16, mask32x16);
vector_lanes!(Avx512, u64, u64x8, i64x8, f64x8, mask64x8);
isa_with_lanes!(Avx512, u32x16, u64x8, u64x8<Self>);

/// Defines a variable shift as one instruction. The intrinsics are compiled as a comparison and a
/// blend around the shift, which the optimiser often fails to put together again.
macro_rules! variable_shift {
    ($name:ident, $instruction:literal, $feature:literal, $vector:ty, $class:ident) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(words: $vector, counts: $vector) -> $vector {
            let shifted;
            // SAFETY: the instruction only reads and writes these registers.
            unsafe {
                std::arch::asm!(
                    concat!($instruction, " {}, {}, {}"),
                    lateout($class) shifted, in($class) words, in($class) counts,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            shifted
        }
    };
}

variable_shift!(left_256, "vpsllvq", "avx2", __m256i, ymm_reg);
variable_shift!(right_256, "vpsrlvq", "avx2", __m256i, ymm_reg);
variable_shift!(left_512, "vpsllvq", "avx512f", __m512i, zmm_reg);
variable_shift!(right_512, "vpsrlvq", "avx512f", __m512i, zmm_reg);

/// The operations that differ between the two only in the width of their instructions.
macro_rules! common_bit_operations {
    ($len:literal, $left:ident, $right:ident) => {
        #[inline(always)]
        fn left_by(self, counts: Self) -> Self {
            // SAFETY: the token in `self` proves that the CPU has the instruction.
            unsafe { $left(self.into(), counts.into()) }.simd_into(self.simd)
        }

        #[inline(always)]
        fn right_by(self, counts: Self) -> Self {
            // SAFETY: the token in `self` proves that the CPU has the instruction.
            unsafe { $right(self.into(), counts.into()) }.simd_into(self.simd)
        }

        #[inline(always)]
        fn count_ones(self) -> Self {
            fearless_simd::SimdInt::count_ones(self)
        }

        #[inline(always)]
        fn fetch(self, bytes: Peekable<'_>) -> Fetched<Self> {
            let offsets = self.right(3).min(self.with(bytes.last_load() as i64));
            // SAFETY: the offsets are at most `last_load`, and not negative after the shift.
            let [low, high] = unsafe { Self::load_pairs(self.simd, bytes.start(), offsets) };
            Fetched {
                low,
                high,
                first_bit: offsets.left(3),
            }
        }

        #[inline(always)]
        fn scatter(self, index: Self, words: &mut [u64]) {
            let last = words.len().checked_sub(1).expect("somewhere to write");
            let index: [u64; $len] = index.clamp(0, last as i64).into();
            let values: [u64; $len] = self.into();
            for lane in 0..$len {
                // SAFETY: the index was clamped to the slice.
                unsafe {
                    *words.get_unchecked_mut(spilled(&index, lane)) = spilled(&values, lane) as u64
                };
            }
        }
    };
}

/// Reads a lane through memory, which is cheaper than the shuffles that the compiler would use.
#[inline(always)]
fn spilled<const N: usize>(lanes: &[u64; N], lane: usize) -> usize {
    // SAFETY: a reference is valid for reads.
    unsafe { std::ptr::read_volatile(&lanes[lane]) as usize }
}

trait LoadPairs: Lanes {
    /// The two words at each byte offset.
    ///
    /// # Safety
    /// The 16 bytes at each offset from `start` must be readable.
    unsafe fn load_pairs(isa: Self::Isa, start: *const u8, offsets: Self) -> [Self; 2];
}

/// The 16 bytes at the offsets in lanes `first` and `first + 2`, ready to be unpacked.
///
/// # Safety
/// Those bytes must be readable, and the CPU must have AVX.
#[inline(always)]
unsafe fn load_two<const N: usize>(start: *const u8, offsets: &[u64; N], first: usize) -> __m256i {
    // SAFETY: the caller's promises.
    unsafe {
        let (low, high) = (
            start.add(spilled(offsets, first)),
            start.add(spilled(offsets, first + 2)),
        );
        _mm256_loadu2_m128i(high.cast(), low.cast())
    }
}

impl LoadPairs for u64x4<Avx2> {
    #[inline(always)]
    unsafe fn load_pairs(isa: Avx2, start: *const u8, offsets: Self) -> [Self; 2] {
        let offsets: [u64; 4] = offsets.into();

        // SAFETY: the caller vouches for the bytes, and `isa` for the instructions.
        unsafe {
            let (even, odd) = (load_two(start, &offsets, 0), load_two(start, &offsets, 1));
            [
                _mm256_unpacklo_epi64(even, odd).simd_into(isa),
                _mm256_unpackhi_epi64(even, odd).simd_into(isa),
            ]
        }
    }
}

impl LoadPairs for u64x8<Avx512> {
    #[inline(always)]
    unsafe fn load_pairs(isa: Avx512, start: *const u8, offsets: Self) -> [Self; 2] {
        let offsets: [u64; 8] = offsets.into();

        // SAFETY: the caller vouches for the bytes, and `isa` for the instructions.
        unsafe {
            let even = _mm512_castsi256_si512(load_two(start, &offsets, 0));
            let even = _mm512_inserti64x4::<1>(even, load_two(start, &offsets, 4));
            let odd = _mm512_castsi256_si512(load_two(start, &offsets, 1));
            let odd = _mm512_inserti64x4::<1>(odd, load_two(start, &offsets, 5));
            [
                _mm512_unpacklo_epi64(even, odd).simd_into(isa),
                _mm512_unpackhi_epi64(even, odd).simd_into(isa),
            ]
        }
    }
}

impl BitLanes for u64x4<Avx2> {
    common_bit_operations!(4, left_256, right_256);

    #[inline(always)]
    fn width(self) -> Self {
        // Converting to float finds the highest one; each half is exact in a double.
        let (low, high) = (self & self.with(0xffff_ffff), self.right(32));
        let upper = low.with(0).less(high);
        let magic = self.with(0x433 << 52);
        let half = Self::select(upper, high, low);
        let float = super::ValueLanes::float_sub(half | magic, magic);
        let width = float.right(52) - self.with(1022) + self.with(32).only(upper);
        width.only(low.with(0).less(half))
    }
}

impl BitLanes for u64x8<Avx512> {
    common_bit_operations!(8, left_512, right_512);

    #[inline(always)]
    fn width(self) -> Self {
        // SAFETY: the token in `self` proves that the CPU has the instruction.
        let zeros: Self = unsafe { _mm512_lzcnt_epi64(self.into()) }.simd_into(self.simd);
        self.with(64) - zeros
    }
}
