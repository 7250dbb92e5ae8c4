//! Finds where blocks end without decoding them.

use super::params::Format;
use super::planes;
use crate::simd::{Isa, Lanes, Pair, Peekable, Task, Word};
use crate::{Backend, LINE};

pub(super) enum Search<'a> {
    /// Lists the starts of blocks from a bit on, and moves it past them.
    InSequence(&'a mut usize, &'a mut [u64]),
    /// Turns unrelated starts into ends.
    Each(&'a mut [u64; LINE]),
}

pub(super) struct Ends<'a, 'b> {
    pub format: &'a Format,
    pub rank: usize,
    /// Whether values have 64 bits.
    pub is_wide: bool,
    pub bytes: &'a [u8],
    pub search: Search<'b>,
}

impl Ends<'_, '_> {
    #[inline(never)]
    pub fn find(self) {
        Backend::current().dispatch(self);
    }

    #[inline(always)]
    fn run_on_words<I: Isa, W: Word>(self, isa: I) {
        match self.rank {
            1 => self.run_on_blocks::<I, W, 4>(isa),
            2 => self.run_on_blocks::<I, W, 16>(isa),
            3 => self.run_on_blocks::<I, W, 64>(isa),
            _ => self.run_on_blocks::<I, W, 256>(isa),
        }
    }

    #[inline(never)]
    fn run_on_blocks<I: Isa, W: Word, const B: usize>(self, isa: I) {
        let mut spare = [0; Peekable::LOAD];
        let (format, bytes) = (self.format, Peekable::new(self.bytes, &mut spare));
        isa.run(
            #[inline(always)]
            || match self.search {
                Search::InSequence(next, starts) => {
                    planes::find_starts::<I, W, B>(isa, format, bytes, next, starts)
                }
                Search::Each(positions) if I::Bits::LEN == 1 => {
                    for lane in positions.chunks_mut(1) {
                        planes::end::<I::Bits, W, B>(format, bytes, Lanes::load(isa, lane))
                            .store(lane);
                    }
                }
                Search::Each(positions) => {
                    for lanes in positions.chunks_mut(2 * I::Bits::LEN) {
                        planes::end::<Pair<I::Bits>, W, B>(format, bytes, Lanes::load(isa, lanes))
                            .store(lanes);
                    }
                }
            },
        );
    }
}

impl Task for Ends<'_, '_> {
    type Output = ();

    #[inline]
    fn run<I: Isa>(self, isa: I) {
        match self.is_wide {
            true => self.run_on_words::<I, u64>(isa),
            false => self.run_on_words::<I, u32>(isa),
        }
    }
}
