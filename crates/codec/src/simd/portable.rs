//! Plain Rust for any CPU: short arrays, which the compiler vectorises where it can.

use fearless_simd::Fallback;

use super::scalar::One;
use super::vector::{isa_with_lanes, vector_lanes};

vector_lanes!(Fallback, u32, u32x4, i32x4, f32x4, mask32x4);
vector_lanes!(Fallback, u64, u64x2, i64x2, f64x2, mask64x2);
isa_with_lanes!(Fallback, u32x4, u64x2, One<u64, Self>, const PLAIN_ARRAYS: bool = true;);
