//! Changes of shape. Blocks that survive whole keep their bits.

use std::array::from_fn;

use super::access::PIECE_LEN;
use super::coding::Purpose;
use super::draft::Draft;
use super::segment::segment_blocks;
use super::{ReadBlocks, Settings, Store, WriteBlocks};
use crate::element::{Element, components};
use crate::error::Result;
use crate::shape::{Geometry, Tile};

impl<T: Element, const D: usize> Store<T, D> {
    /// Keeps each element that both shapes have, and sets the new ones to `value`. On an error
    /// nothing changes.
    pub fn resize(&mut self, shape: [usize; D], value: T) -> Result<()> {
        let old = *self.geometry();
        let new = Geometry::new(shape)?;
        let settings = Settings {
            geometry: new,
            ..self.settings
        };
        let kept = Tile::new([0; D], from_fn(|axis| shape[axis].min(old.shape()[axis])));
        if old.block_shape()[1..] == new.block_shape()[1..] {
            self.reserve_for(&settings)?;
            self.settings = settings;
            self.resize_at_end(old.block_count(), value);
        } else {
            let mut resized = Self::reserve(settings)?;
            resized.push_filled(value);
            resized.transplant([0; D], &old, &kept, |number| Ok(self.group(number)))?;
            *self = resized;
        }

        // Blocks that the old edge cut off now reach further.
        let (reached, unchanged) = (new.blocks_around(&kept), new.blocks_within(&kept));
        let mut values = Vec::new();
        for piece in (reached.without(&unchanged)).flat_map(|rim| rim.pieces(PIECE_LEN)) {
            values.clear();
            values.resize(piece.len(), value);
            if let Some(part) = piece.intersect(&kept) {
                self.read_tile(&part, &mut values);
            }
            self.encode_tile(&piece, &values, Purpose::Keep);
        }
        Ok(())
    }

    /// Adds or drops the last blocks, when the others keep their numbers.
    fn resize_at_end(&mut self, old_blocks: usize, value: T) {
        let blocks = self.geometry().block_count();
        if blocks == old_blocks {
            return;
        }
        let size = segment_blocks(D);
        let common = blocks.min(old_blocks);
        let (first, shared) = (common / size * components::<T>(), common % size);
        let partial: Vec<_> = (self.segments.drain(first..).take(components::<T>())).collect();
        self.push_filled(value);
        if shared > 0 {
            for (segment, old) in self.segments[first..].iter_mut().zip(&partial) {
                let mut draft = Draft::open(segment, D);
                draft.adopt(0, old, 0..shared);
                draft.close(segment);
            }
        }
    }
}

impl<T: Element> Store<T, 1> {
    /// Adds values at the end, in time that does not depend on the length so far.
    pub fn append(&mut self, values: &[T]) -> Result<()> {
        let len = self.geometry().len();
        let settings = Settings {
            geometry: Geometry::new([len + values.len()])?,
            ..self.settings
        };
        self.reserve_for(&settings)?;
        self.settings = settings;
        self.push_unwritten();

        let (topping, rest) = values.split_at(values.len().min(len.wrapping_neg() % 4));
        if !topping.is_empty() {
            let mut block = [T::zeroed(); 4];
            self.decode_block(len / 4, &mut block);
            block[len % 4..][..topping.len()].copy_from_slice(topping);
            let tile = Tile::between([len - len % 4], [len + topping.len()]);
            self.encode_tile(&tile, &block, Purpose::Keep);
        }
        let tile = Tile::new([len + topping.len()], [rest.len()]);
        self.encode_tile(&tile, rest, Purpose::Load);
        Ok(())
    }
}
