//! Where variable-length blocks go: a prefix sum over each tile, then one over the tiles.
//!
//! No cube waits for another, since Vulkan does not promise that both would run. The encoder adds
//! each tile's length to that of its *run* of [`MOST_THREADS`] tiles, so that one more launch can
//! sum all runs at once.

use cubecl::prelude::*;

use super::MOST_THREADS;

/// Where the runs' lengths start in the encoder's status. The number of flawed blocks is first.
pub const FIRST_RUN: usize = 1;

/// The sum of `value` over the cube's earlier threads, and over all. It is also a barrier.
#[cube]
pub fn scan(value: u32, #[comptime] threads: usize) -> (u32, u32) {
    let levels = comptime!(threads.ilog2().div_ceil(2) as usize);
    let mut sums = SharedMemory::<u32>::new(comptime!(levels * threads));
    let own = UNIT_POS as usize;
    let mut sum = value;
    let mut total = 0u32;
    // Each level makes the stretch that a thread has summed four times as long.
    #[unroll]
    for level in 0..levels {
        let (base, stretch) = comptime!((level * threads, 1usize << (2 * level)));
        sums[base + own] = sum;
        sync_cube();
        #[unroll]
        for step in 0..comptime!((threads / stretch).min(4)) {
            let back = comptime!(step * stretch);
            if comptime!(step > 0) {
                sum += select(own >= back, sums[base + max(own, back) - back], 0u32);
            }
            if comptime!(level + 1 == levels) {
                total += sums[comptime!(base + threads - 1 - back)];
            }
        }
    }
    (sum - value, total)
}

/// Notes the length of the cube's tile.
#[cube]
pub fn record_tile(tile_bits: &mut Array<u32>, status: &mut Array<Atomic<u32>>, bits: u32) {
    if UNIT_POS == 0 {
        let tile = CUBE_POS_X as usize;
        tile_bits[tile] = bits;
        status[FIRST_RUN + tile / MOST_THREADS].fetch_add(bits);
    }
}

/// Finds the first bit of each tile, with a cube for each run.
#[cube]
pub fn find_starts(
    tile_bits: &Array<u32>,
    status: &Array<u32>,
    starts: &mut Array<u32>,
    tiles: u32,
) {
    let mut share = 0u32;
    for run in range_stepped(UNIT_POS, CUBE_POS_X, CUBE_DIM) {
        share += status[FIRST_RUN + run as usize];
    }
    let (_, earlier_runs) = scan(share, MOST_THREADS);
    let tile = ABSOLUTE_POS_X;
    let (before, _) = scan(tile_bits[min(tile, tiles - 1) as usize], MOST_THREADS);
    if tile < tiles {
        starts[tile as usize] = earlier_runs + before;
    }
}

/// Moves the tiles from their rooms of `room` words to their starts. A cube writes the words that
/// begin in its tile, so the last may take some bits from the next tile.
#[cube]
pub fn join(
    rooms: &Array<u32>,
    tile_bits: &Array<u32>,
    starts: &Array<u32>,
    words: &mut Array<u32>,
    tiles: u32,
    room: u32,
) {
    let tile = CUBE_POS_X;
    let (start, bits) = (starts[tile as usize], tile_bits[tile as usize]);
    let (first, skipped) = ((start + 31) / 32, (32 - start % 32) % 32);
    for word in range_stepped(UNIT_POS, (start + bits + 31) / 32 - first, CUBE_DIM) {
        let from = (tile * room + word) as usize;
        let mut joined = rooms[from] >> skipped;
        if skipped > 0 && 32 * (word + 1) < bits {
            joined |= rooms[from + 1] << (32 - skipped);
        }
        let own = bits - skipped - 32 * word;
        if own < 32 && tile + 1 < tiles {
            joined |= rooms[((tile + 1) * room) as usize] << own;
        }
        words[(first + word) as usize] = joined;
    }
}
