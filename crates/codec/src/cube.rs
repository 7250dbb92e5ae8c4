//! Steps on blocks of `B` = 4^d values, one block per lane, that every coder shares.

use crate::blocks::{Rows, RowsMut};
use crate::simd::{Lanes, ValueLanes, Word};

/// Keeps vector loads within one cache line.
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub T);

/// One 64-bit word for each of the `L` blocks of a line.
pub(crate) type Row<const L: usize> = [u64; L];

/// Up to this many blocks are quicker one by one than in mostly empty vectors.
pub(crate) const FEW_BLOCKS: usize = 2;

/// Calls `$function::<_, $word, L, B>($isa, $job)` with the line and block size for `$blocks`.
macro_rules! for_blocks {
    ($blocks:expr, $function:ident::<$word:ty>($isa:expr, $job:expr)) => {{
        use $crate::LINE;
        use $crate::simd::Single;
        match ($blocks.len() <= $crate::cube::FEW_BLOCKS, $blocks.rank()) {
            (true, 1) => $function::<_, $word, 1, 4>(Single($isa), $job),
            (true, 2) => $function::<_, $word, 1, 16>(Single($isa), $job),
            (true, 3) => $function::<_, $word, 1, 64>(Single($isa), $job),
            (true, _) => $function::<_, $word, 1, 256>(Single($isa), $job),
            (false, 1) => $function::<_, $word, LINE, 4>($isa, $job),
            (false, 2) => $function::<_, $word, LINE, 16>($isa, $job),
            (false, 3) => $function::<_, $word, LINE, 64>($isa, $job),
            (false, _) => $function::<_, $word, LINE, 256>($isa, $job),
        }
    }};
}

pub(crate) use for_blocks;

/// Reads the blocks from `first` on, and returns the largest magnitude in each, read as floats.
#[inline(always)]
pub(crate) fn load<V: ValueLanes, const B: usize>(
    isa: V::Isa,
    rows: &Rows<'_, V::Word>,
    first: usize,
    block: &mut [V; B],
) -> V {
    let mut largest = V::splat(isa, 0);
    for (row, values) in block.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let [a, b, c, d] = V::load_row(isa, rows.get(row, first, V::LEN));
        largest = largest.max(
            a.magnitude()
                .max(b.magnitude())
                .max(c.magnitude().max(d.magnitude())),
        );
        *values = [a, b, c, d];
    }
    largest
}

#[inline(always)]
pub(crate) fn store<V: ValueLanes, const B: usize>(
    block: &[V; B],
    rows: &mut RowsMut<'_, V::Word, B>,
    first: usize,
) {
    for (row, values) in block.as_chunks::<4>().0.iter().enumerate() {
        V::store_row(*values, rows.get(row, first, V::LEN));
    }
}

/// A transform of four values, applied along each axis in turn.
pub(crate) trait Lifting {
    fn forward<V: Lanes>(values: [V; 4]) -> [V; 4];
    fn inverse<V: Lanes>(coefficients: [V; 4]) -> [V; 4];
}

#[inline(always)]
pub(crate) fn lift_forward<T: Lifting, V: Lanes, const B: usize>(block: &mut [V; B]) {
    // Sixteen values stay in registers for two axes.
    for slice in block.chunks_exact_mut(B.min(16)) {
        lift_axis::<T, V, true>(slice, 1);
        lift_axis::<T, V, true>(slice, 4);
    }
    lift_axis::<T, V, true>(block, 16);
    lift_axis::<T, V, true>(block, 64);
}

#[inline(always)]
pub(crate) fn lift_inverse<T: Lifting, V: Lanes, const B: usize>(block: &mut [V; B]) {
    lift_axis::<T, V, false>(block, 64);
    lift_axis::<T, V, false>(block, 16);
    for slice in block.chunks_exact_mut(B.min(16)) {
        lift_axis::<T, V, false>(slice, 4);
        lift_axis::<T, V, false>(slice, 1);
    }
}

/// Does nothing if the block has no axis of this stride.
#[inline(always)]
fn lift_axis<T: Lifting, V: Lanes, const FORWARD: bool>(block: &mut [V], stride: usize) {
    for slab in block.chunks_exact_mut(4 * stride) {
        for i in 0..stride {
            let old = [
                slab[i],
                slab[i + stride],
                slab[i + 2 * stride],
                slab[i + 3 * stride],
            ];
            let new = if FORWARD {
                T::forward(old)
            } else {
                T::inverse(old)
            };
            [
                slab[i],
                slab[i + stride],
                slab[i + 2 * stride],
                slab[i + 3 * stride],
            ] = new;
        }
    }
}

/// Multiplication by `2^exponent`, which may be beyond the range of normal floats.
#[derive(Clone, Copy)]
pub(crate) struct Scale<V>(V, V);

impl<V: ValueLanes> Scale<V> {
    #[inline(always)]
    pub fn new(exponent: V) -> Self {
        let half = exponent.right_signed(1);
        Self(half.power_of_two(), (exponent - half).power_of_two())
    }

    #[inline(always)]
    pub fn apply(self, floats: V) -> V {
        floats.float_mul(self.0).float_mul(self.1)
    }
}

/// The bits of positive infinity.
#[inline(always)]
pub(crate) fn infinity<V: Lanes>(isa: V::Isa) -> V {
    V::splat(
        isa,
        (2 * V::Word::EXPONENT_BIAS + 1) << V::Word::FRACTION_BITS,
    )
}
