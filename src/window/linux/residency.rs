//! Which granules of a window are resident, and how far a miss should read ahead.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use bitvec::boxed::BitBox;
use bitvec::vec::BitVec;

/// One bit per granule. It changes under the registry's lock, and may be read without it.
pub(super) struct Residency(BitBox<AtomicUsize>);

impl Residency {
    pub fn new(granules: usize) -> Self {
        Self(BitVec::repeat(false, granules).into_boxed_bitslice())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.0.as_raw_slice())
    }

    pub fn contains(&self, granule: usize) -> bool {
        self.0[granule]
    }

    pub fn contains_any(&self, run: Range<usize>) -> bool {
        self.0[run].any()
    }

    pub fn set(&self, run: Range<usize>, resident: bool) {
        run.for_each(|granule| self.0.set_aliased(granule, resident));
    }

    /// The absent granules to decode for a miss on `granule`, at most `most` of them.
    ///
    /// A sweep in either direction leaves a resident trail, so a miss right next to a resident
    /// granule takes the largest aligned chunk whose neighbour on that side is nearly full. That
    /// needs no state, and so serves any number of interleaved sweeps and threads. A jump, or a
    /// step of a strided walk, takes one granule.
    pub fn run_for(&self, granule: usize, most: usize) -> Range<usize> {
        let clipped = |start: usize, size: usize| {
            start.min(self.0.len())..start.saturating_add(size).min(self.0.len())
        };
        let touches = |neighbour: usize| self.0.get(neighbour).is_some_and(|bit| *bit);
        let (forwards, backwards) = (touches(granule.wrapping_sub(1)), touches(granule + 1));
        let mut size = 1 << most.max(1).ilog2();
        while size > 1 {
            let start = granule / size * size;
            let is_trail = |start| self.0[clipped(start, size)].count_ones() * 4 >= size * 3;
            if forwards && is_trail(start.wrapping_sub(size)) || backwards && is_trail(start + size)
            {
                let end = clipped(start, size).end;
                let before = self.0[start..granule].trailing_zeros();
                return granule - before..granule + self.0[granule..end].leading_zeros();
            }
            size /= 2;
        }
        granule..granule + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_lengths(order: impl Iterator<Item = usize>) -> Vec<usize> {
        let residency = Residency::new(100);
        let misses = order.filter(|&granule| !residency.contains(granule));
        let runs = misses.map(|granule| residency.run_for(granule, 24));
        runs.inspect(|run| residency.set(run.clone(), true))
            .map(|run| run.len())
            .collect()
    }

    #[test]
    fn sweeps_ramp_up_in_both_directions() {
        assert_eq!(run_lengths(0..100), [1, 1, 2, 4, 8, 16, 16, 16, 16, 16, 4]);
        assert_eq!(run_lengths((0..64).rev()), [1, 1, 2, 4, 8, 16, 16, 16]);
    }

    #[test]
    fn jumps_take_one_granule() {
        assert_eq!(run_lengths((0..100).step_by(7)), [1; 15]);
    }
}
