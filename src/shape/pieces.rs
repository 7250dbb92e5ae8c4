//! Shapes whose rank is known only at run time, and the pieces in which streams carry them.
//!
//! A *piece* is a box of whole blocks with consecutive numbers, such as four layers, or some rows
//! of blocks within them. Leading axes of length 1 change no block's number, so every rank is
//! handled as rank 4.

use std::array::from_fn;
use std::ops::Range;

use super::{Geometry, Tile, block_len};
use crate::error::{Error, Result};

/// A checked shape of one to four axes.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub rank: usize,
    pub geometry: Geometry<4>,
}

impl Extent {
    pub fn new(shape: &[usize]) -> Result<Self> {
        let rank = shape.len();
        if !(1..=4).contains(&rank) {
            return Err(Error::invalid(format!(
                "shape {shape:?} has {rank} axes, not 1 to 4"
            )));
        }
        let too_large = |_| Error::invalid(format!("shape {shape:?} is too large"));
        let geometry = Geometry::new(padded(shape, 1)).map_err(too_large)?;
        Ok(Self { rank, geometry })
    }

    pub fn shape(&self) -> Vec<usize> {
        self.geometry.shape()[4 - self.rank..].to_vec()
    }

    /// The box that `region` names, which must lie within the shape.
    pub fn tile(&self, region: &[Range<usize>]) -> Result<Tile<4>> {
        let tile = (region.len() == self.rank)
            .then(|| self.geometry.check_region(&padded(region, 0..1)).ok());
        tile.flatten().ok_or_else(|| {
            let shape = self.shape();
            Error::invalid(format!(
                "region {region:?} does not lie within an array of shape {shape:?}"
            ))
        })
    }

    pub fn region(&self, tile: &Tile<4>) -> Vec<Range<usize>> {
        let axes = 4 - self.rank..4;
        axes.map(|axis| tile.origin[axis]..tile.end()[axis])
            .collect()
    }

    /// From the first block of a box that is not empty to its last.
    pub fn blocks(&self, tile: &Tile<4>) -> Range<usize> {
        let last = self.geometry.block_of(tile.end().map(|end| end - 1));
        self.geometry.block_of(tile.origin)..last + 1
    }

    /// Cuts a box of whole blocks into boxes of at most `values` cells, or else one block.
    pub fn pieces(&self, tile: &Tile<4>, values: usize) -> impl Iterator<Item = Tile<4>> + use<> {
        tile.pieces((values / block_len(self.rank)).saturating_mul(block_len(4)))
    }
}

fn padded<T: Clone>(axes: &[T], filler: T) -> [T; 4] {
    from_fn(|axis| match (axis + axes.len()).checked_sub(4) {
        Some(own) => axes[own].clone(),
        None => filler.clone(),
    })
}

/// How far a stream has got through the blocks of a shape.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub extent: Extent,
    /// The blocks that are done.
    pub blocks: usize,
}

impl Progress {
    pub fn new(shape: &[usize]) -> Result<Self> {
        let extent = Extent::new(shape)?;
        Ok(Self { extent, blocks: 0 })
    }

    /// The next layers along the slowest axis, if they have this many values.
    pub fn slab(&self, values: usize) -> Result<Vec<Range<usize>>> {
        let (shape, geometry) = (self.extent.shape(), self.extent.geometry);
        let mut region: Vec<_> = shape.iter().map(|&length| 0..length).collect();
        let layer: usize = shape[1..].iter().product();
        let first = match self.blocks < geometry.block_count() {
            true => geometry.block_origin(self.blocks)[4 - shape.len()],
            false => shape[0],
        };
        let (layers, left) = (values.checked_div(layer).unwrap_or(0), shape[0] - first);
        if layers * layer != values || layers > left || (layers < left && layers % 4 != 0) {
            return Err(Error::invalid(format!(
                "a slab of {values} values is neither a multiple of 4 of the {left} layers of \
                 {layer} values that are left, nor all of them"
            )));
        }
        region[0] = first..first + layers;
        Ok(region)
    }

    /// The box and the blocks of `region`, if it is a next piece with this many values.
    pub fn piece(&self, region: &[Range<usize>], values: usize) -> Result<(Tile<4>, Range<usize>)> {
        let (tile, geometry) = (self.extent.tile(region)?, self.extent.geometry);
        check_length(region, tile.len(), values)?;
        if tile.is_empty() {
            return Ok((tile, self.blocks..self.blocks));
        }
        let blocks = self.extent.blocks(&tile);
        let count: usize = tile.shape.iter().map(|length| length.div_ceil(4)).product();
        if !geometry.is_aligned(&tile) || blocks != (self.blocks..self.blocks + count) {
            return Err(Error::invalid(format!(
                "region {region:?} is not the next piece: it must consist of whole blocks, \
                 consecutive from block {}",
                self.blocks
            )));
        }
        Ok((tile, blocks))
    }

    /// Fails unless every block is done.
    pub fn finish(&self) -> Result<()> {
        let (geometry, shape) = (self.extent.geometry, self.extent.shape());
        if self.blocks == geometry.block_count() {
            return Ok(());
        }
        let (done, layers) = (
            geometry.block_origin(self.blocks)[4 - shape.len()],
            shape[0],
        );
        Err(Error::invalid(format!(
            "only {done} of the stream's {layers} layers were written"
        )))
    }
}

pub fn check_length(region: &[Range<usize>], needed: usize, given: usize) -> Result<()> {
    if needed == given {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "region {region:?} has {needed} values, but the slice has {given}"
    )))
}
