//! Where a block's planes end, found from their group tests alone.

use super::nibbles::times;
use super::piece::Piece;
use super::planes_per_word;
use crate::simd::{BitLanes, Mask, Peekable};

/// Passes `planes` planes from `position` by the stages of [`nibbles`](super::nibbles).
#[inline(always)]
pub(super) fn blocks_of_four<V: BitLanes>(bytes: Peekable<'_>, position: V, planes: V) -> V {
    let mut stages = Stages {
        position,
        planes,
        window: position.peek(bytes),
        room: position.with(Stages::<V>::ROOM),
    };
    stages.pass::<0>(bytes);
    stages.pass::<1>(bytes);
    stages.pass::<2>(bytes);
    stages.position + stages.planes.left(2)
}

struct Stages<V> {
    position: V,
    planes: V,
    /// The bits from `position`, with edits.
    window: V,
    /// How far the window may move before it is loaded again.
    room: V,
}

impl<V: BitLanes> Stages<V> {
    /// Leaves enough bits for one plane to pass through all the stages.
    const ROOM: i64 = 57;

    /// Passes the planes of stage `N`, and edits the one that ends it.
    #[inline(always)]
    fn pass<const N: u32>(&mut self, bytes: Peekable<'_>) {
        let (zero, one) = (self.planes.with(0), self.planes.with(1));
        let tests =
            zero.with([u64::MAX, 0xaaaa_aaaa_aaaa_aaaa, 0x4924_9249_2492_4924][N as usize] as i64);
        loop {
            let bits = (self.window & tests).lowest_one().min(self.room);
            let run = match N {
                0 => bits,
                1 => bits.right(1),
                // 43 / 128 is close enough to a third.
                _ => (bits.left(5) + bits.left(3) + times(bits, 3)).right(7),
            };
            let run = run.min(self.planes);
            let bits = times(run, N + 1);
            (self.position, self.planes) = (self.position + bits, self.planes - run);
            (self.window, self.room) = (self.window.right_within(bits), self.room - bits);
            let goes_on = zero.less(self.planes) & (self.window & one.left(N)).equals(zero);
            if !goes_on.any() {
                break;
            }
            self.window = V::select(goes_on, self.position.peek(bytes), self.window);
            self.room = V::select(goes_on, zero.with(Self::ROOM), self.room);
        }
        let scanned_one = (self.window.right(N + 1) & one).only(zero.less(self.planes));
        self.window = V::select(
            zero.less(scanned_one),
            self.window.right(1),
            self.window | one.left(N + 1),
        );
        self.position = self.position + scanned_one;
        self.room = (self.room - scanned_one).max(zero);
    }
}

/// Passes `planes` planes of `B` coefficients from `position`. Each step takes one piece of a scan.
#[inline(always)]
pub(super) fn larger_blocks<V: BitLanes, const B: usize>(
    bytes: Peekable<'_>,
    mut position: V,
    mut planes: V,
) -> V {
    let (zero, one, last) = (planes.with(0), planes.with(1), planes.with(B as i64 - 1));
    // Integers often start with dozens of empty planes.
    let empty = position.peek(bytes).lowest_one().min(planes);
    (position, planes) = (position + empty, planes - empty);

    // Lanes that are done run on, so that no step waits for a mask. What they had is kept.
    let (mut significant, mut resumed, mut live) = (zero, zero, zero.less(planes));
    let (mut window, mut planes_in_window) = (zero, 0);
    let (mut end, mut last_scan, mut wanted, mut plain_planes) = (position, zero, zero, zero);
    let mut full = zero.less(zero);
    while live.any() {
        let test = position + (significant & (resumed - one));
        if B >= 64 {
            window = test.peek(bytes) | resumed;
        } else {
            if planes_in_window == 0 {
                (window, planes_in_window) = (position.peek(bytes), planes_per_word(B));
            }
            (window, planes_in_window) = (window.right_by(significant), planes_in_window - 1);
        }
        let piece = Piece::parse::<B>(window.left(1) | one);
        if B >= 64 {
            // An unfinished scan goes on after a made-up positive test, in place of its last bit.
            resumed = one.only(piece.unfinished);
        }
        wanted = V::select(live, last - significant, wanted);
        plain_planes = V::select(live, planes - one, plain_planes);
        last_scan = V::select(live, window, last_scan);
        position = test + one + piece.length - resumed;
        significant = significant + piece.coefficients;
        planes = planes - one + resumed;
        window = window.right(1).right_by(piece.length);

        let fills = last.less(significant);
        end = V::select(live, V::select(fills, test, position), end);
        full = full | (live & fills);
        live = live & !fills & zero.less(planes);
    }

    // A scan that fills the block ends after the `wanted` coefficients before the last. Its tests are
    // positive, so `n` bits hold `n` coefficients less half their ones. Find the most that hold too few.
    let (scan, mut length) = (last_scan.right(1), zero);
    for step in (0..(2 * B).min(64).ilog2()).rev() {
        let longer = length + one.left(step);
        let coefficients = longer - (scan.low(longer).count_ones() + one).right(1);
        length = V::select(coefficients.less(wanted), longer, length);
    }
    let rest = one + (length + one).only(zero.less(wanted)) + plain_planes.left(B.ilog2());
    end + rest.only(full)
}
