//! Copying regions between arrays without decoding them.

use super::{Array, Region, Settled};
use crate::element::Element;
use crate::error::Result;
use crate::store::{ReadBlocks, Store};

impl<T: Element, const D: usize> Array<T, D> {
    /// A copy of a region of whole blocks, which keep their bits, modes and exceptions.
    ///
    /// Each range must start at a multiple of 4, and end at one or at the end of its axis. Nothing
    /// is decoded, and pending writes are taken as a flush would encode them.
    ///
    /// ```
    /// use zfarray::{Array2, Mode};
    ///
    /// let a = Array2::from_fn([10, 30], Mode::Rate(6.0), |[j, i]| ((j * i) as f32).sqrt())?;
    /// let corner = a.copy_blocks([8..10, 12..20])?;
    /// let mut b = Array2::zeros([6, 8], Mode::Lossless)?;
    /// b.paste_blocks([4, 0], &corner)?;
    /// assert_eq!(b[[5, 7]], a[[9, 19]]);
    /// assert_eq!(b.block_mode([5, 7]), Some(Mode::Rate(6.0)));
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the region is not whole blocks of the array, or memory runs out.
    pub fn copy_blocks(&self, region: impl Region<D>) -> Result<Self> {
        let tile = self.geometry().check_blocks(&region.ranges(self.shape()))?;
        let settled = Settled::new(self);
        let group = |number| Ok(settled.group(number));
        Store::cut_out(settled.store().settings(), &tile, group).map(Self::from_store)
    }

    /// The shape of a region that [`copy_blocks`](Self::copy_blocks) would accept.
    ///
    /// # Errors
    /// If the region is not whole blocks of the array.
    pub fn check_blocks(&self, region: impl Region<D>) -> Result<[usize; D]> {
        let tile = self.geometry().check_blocks(&region.ranges(self.shape()))?;
        Ok(tile.shape)
    }

    /// Replaces the blocks from `origin` on with those of `blocks`, which keep their bits, modes
    /// and exceptions. See [`copy_blocks`](Self::copy_blocks).
    ///
    /// # Errors
    /// If they would not cover whole blocks of this array. Nothing is changed then.
    pub fn paste_blocks(&mut self, origin: [usize; D], blocks: &Self) -> Result<()> {
        self.geometry().check_blocks_at(origin, blocks.shape())?;
        let (settled, from) = (Settled::new(blocks), blocks.geometry());
        let group = |number| Ok(settled.group(number));
        (self.store_mut()).transplant(origin, &from, &from.tile(), group)
    }
}
