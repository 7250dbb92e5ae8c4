//! NEON. Two 64-bit lanes without a gather are no gain for bit streams, so those stay scalar.

use fearless_simd::Neon;

use super::scalar::One;
use super::vector::{isa_with_lanes, vector_lanes};

vector_lanes!(Neon, u32, u32x4, i32x4, f32x4, mask32x4);
vector_lanes!(Neon, u64, u64x2, i64x2, f64x2, mask64x2);
isa_with_lanes!(Neon, u32x4, u64x2, One<u64, Self>);
