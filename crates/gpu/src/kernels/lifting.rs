//! The transforms of both coders, on a block in registers.

use cubecl::prelude::*;

use super::Spec;
use super::word::{Word, right_signed};

/// Applies the coder's transform along each axis from the fastest, or undoes that.
#[cube]
pub fn lift<W: Word>(block: &mut Array<W>, #[comptime] forward: bool, #[comptime] spec: Spec) {
    #[unroll]
    for turn in 0..spec.rank {
        let axis = comptime!(if forward { turn } else { spec.rank - 1 - turn });
        let stride = comptime!(1usize << (2 * axis));
        #[unroll]
        for line in 0..comptime!(spec.cells() / 4) {
            let a = comptime!(line / stride * 4 * stride + line % stride);
            let (b, c, d) = comptime!((a + stride, a + 2 * stride, a + 3 * stride));
            let (x, y, z, w) = if comptime!(spec.rate_bound.is_some() && forward) {
                zfp_forward::<W>(block[a], block[b], block[c], block[d])
            } else if comptime!(spec.rate_bound.is_some()) {
                zfp_inverse::<W>(block[a], block[b], block[c], block[d])
            } else if comptime!(forward) {
                grid_forward::<W>(block[a], block[b], block[c], block[d])
            } else {
                grid_inverse::<W>(block[a], block[b], block[c], block[d])
            };
            block[a] = x;
            block[b] = y;
            block[c] = z;
            block[d] = w;
        }
    }
}

#[cube]
fn half<W: Word>(word: W) -> W {
    right_signed::<W>(word, 1u32)
}

#[cube]
fn zfp_forward<W: Word>(x: W, y: W, z: W, w: W) -> (W, W, W, W) {
    let (outer, inner) = (half::<W>(x + w), half::<W>(z + y));
    let (outer_slope, inner_slope) = (w - outer, y - inner);
    let (mean, odd) = (
        half::<W>(outer + inner),
        half::<W>(outer_slope + inner_slope),
    );
    let slope = inner_slope - odd;
    let twist = odd + half::<W>(slope);
    (mean, slope - half::<W>(twist), inner - mean, twist)
}

#[cube]
fn zfp_inverse<W: Word>(mean: W, first: W, second: W, twist: W) -> (W, W, W, W) {
    let slope = first + half::<W>(twist);
    let odd = twist - half::<W>(slope);
    let (outer_slope, inner_slope) = (odd - slope, odd + slope);
    let (outer, inner) = (mean - second, mean + second);
    (
        outer - outer_slope,
        inner + inner_slope,
        inner - inner_slope,
        outer + outer_slope,
    )
}

#[cube]
fn eleven_32nds<W: Word>(word: W) -> W {
    right_signed::<W>(word * W::new(11) + W::new(16), 5u32)
}

#[cube]
fn five_16ths<W: Word>(word: W) -> W {
    right_signed::<W>(word * W::new(5) + W::new(8), 4u32)
}

#[cube]
fn grid_forward<W: Word>(x: W, y: W, z: W, w: W) -> (W, W, W, W) {
    let (outer_slope, inner_slope) = (w - x, z - y);
    let outer = x + half::<W>(outer_slope);
    let bend = y + half::<W>(inner_slope) - outer;
    let twist = inner_slope - eleven_32nds::<W>(outer_slope);
    let slope = outer_slope + five_16ths::<W>(twist);
    (outer + half::<W>(bend), slope, bend, twist)
}

#[cube]
fn grid_inverse<W: Word>(mean: W, slope: W, bend: W, twist: W) -> (W, W, W, W) {
    let outer_slope = slope - five_16ths::<W>(twist);
    let inner_slope = twist + eleven_32nds::<W>(outer_slope);
    let outer = mean - half::<W>(bend);
    let x = outer - half::<W>(outer_slope);
    let y = outer + bend - half::<W>(inner_slope);
    (x, y, y + inner_slope, x + outer_slope)
}
