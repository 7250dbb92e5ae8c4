//! What a kernel knows when it is compiled.

use zfarray_codec::{GridCoder, format};

/// The shared memory that a cube's blocks should fit in. Every desktop device offers 32 KiB, and a
/// smaller share lets more cubes run at once.
const SHARED_BYTES: usize = 20 << 10;

/// The threads in a cube, where shared memory allows.
pub const MOST_THREADS: usize = 256;

/// A warp. It also makes every tile of fixed-rate blocks a whole number of words.
const FEWEST_THREADS: usize = 32;

/// The variant of a kernel. Each thread codes one block, and a cube's blocks are a *tile*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    pub rank: usize,
    /// The bits in a value.
    pub bits: u32,
    /// The values that one access moves: a block's row if rows are aligned, and otherwise one.
    pub lanes: usize,
    /// For zfp's coder, a rate that the real one does not exceed.
    pub rate_bound: Option<usize>,
}

impl Spec {
    /// The bound for blocks of this length. Rates share one in eights, to compile few kernels.
    pub fn bound_for(rank: usize, block_bits: u32) -> usize {
        (block_bits as usize)
            .div_ceil(1 << (2 * rank))
            .next_multiple_of(8)
    }

    pub fn cells(self) -> usize {
        1 << (2 * self.rank)
    }

    pub fn fraction_bits(self) -> u32 {
        format::fraction_bits(self.bits)
    }

    pub fn exponent_bits(self) -> u32 {
        self.bits - 1 - self.fraction_bits()
    }

    pub fn bias(self) -> u32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    /// The pattern of positive infinity.
    pub fn infinity(self) -> u64 {
        u64::from(2 * self.bias() + 1) << self.fraction_bits()
    }

    /// The *scale* of a grid, and the biased exponent of the largest magnitude that fits it.
    pub fn grid(self, exponent: i16) -> (u32, u32) {
        let (step, limit) = format::grid_exponents(self.bits, exponent);
        let biased = |exponent: i16| self.bias().wrapping_add_signed(exponent.into());
        (biased(step + self.bits as i16 - 2), biased(limit))
    }

    /// The words of the longest block.
    fn block_words(self) -> usize {
        let bits = match (self.rate_bound, self.bits) {
            (Some(rate), _) => rate * self.cells(),
            (None, 32) => GridCoder::<f32>::new(self.rank).max_block_bits(),
            (None, _) => GridCoder::<f64>::new(self.rank).max_block_bits(),
        };
        bits.div_ceil(32)
    }

    pub fn threads(self) -> usize {
        let planes = self.rate_bound.map_or(0, |_| self.cells());
        let fitting = SHARED_BYTES / (4 * (self.block_words() + planes));
        (1 << fitting.ilog2()).clamp(FEWEST_THREADS, MOST_THREADS)
    }

    /// The words of the longest tile.
    pub fn tile_words(self) -> usize {
        self.threads() * self.block_words()
    }

    /// The words that stage a tile: its own, those that a reader looks ahead to, and the gaps.
    pub fn staging_words(self) -> usize {
        let words = self.tile_words() + 4;
        words + self.rate_bound.map_or(0, |_| words / 32)
    }

    /// At least the shared memory that a coder's kernels use.
    pub fn shared_bytes(self) -> usize {
        let (writing, sums) = (3, 5);
        let per_thread = writing + self.rate_bound.map_or(sums, |_| self.cells());
        4 * (self.staging_words() + per_thread * self.threads() + 1)
    }
}
