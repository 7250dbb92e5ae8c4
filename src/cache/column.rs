//! Single decoded blocks, for reads whose lines are not worth fetching.
//!
//! A walk down a column uses one block of each line. If a fixed budget cannot hold those lines, it
//! can as a rule hold the blocks.

use super::recent::Version;
use crate::element::Element;
use crate::shape::block_len;

/// Direct-mapped by a block's position on the leading axes, so a column's blocks never collide.
#[derive(Default)]
pub(super) struct Column<T> {
    /// For each way, `first_tag` plus the number of its block. Their count is a power of two.
    pub tags: Vec<u64>,
    pub values: Vec<T>,
    /// Raising it past all tags forgets every block at once.
    pub first_tag: u64,
    next_first_tag: u64,
    /// The state of the store that the blocks come from.
    pub version: Option<Version>,
}

impl<T: Element> Column<T> {
    /// Makes it `ways` blocks of this version of a store, which has `blocks`.
    #[inline]
    pub fn renew<const D: usize>(&mut self, ways: usize, version: Version, blocks: usize) {
        if self.tags.len() != ways {
            *self = Self {
                tags: vec![0; ways],
                values: bytemuck::zeroed_vec(ways * block_len(D)),
                first_tag: 1,
                next_first_tag: 0,
                version: Some(version),
            };
        }
        if self.version.replace(version) != Some(version) {
            self.first_tag = self.next_first_tag;
        }
        self.next_first_tag = self.first_tag + blocks as u64;
    }

    /// The tag and the values of the way for an element's block.
    #[inline]
    pub fn way<const D: usize>(&mut self, index: [usize; D]) -> (&mut u64, &mut [T]) {
        let position: usize = index[..D - 1].iter().map(|at| at / 4).sum();
        let way = position & (self.tags.len() - 1);
        let values = &mut self.values[way * block_len(D)..][..block_len(D)];
        (&mut self.tags[way], values)
    }
}
