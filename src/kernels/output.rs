//! Arrays that a kernel writes.

use std::array::from_fn;
use std::sync::Arc;

use super::operand::{Cursor, Operands, Sizes, Span, room};
use crate::array::Array;
use crate::element::{Element, components};
use crate::error::{Error, Result};
use crate::mode::Mode;
use crate::shape::{Geometry, Place, Tile, block_len, copy_overlap, indices};
use crate::store::{Purpose, ReadBlocks, SharedStore, WriteBlocks};

/// Picks a block's mode from its first index and its elements.
type Chooser<'a, T, const D: usize> = Arc<dyn Fn([usize; D], &[T]) -> Mode + Send + Sync + 'a>;

/// An array that a kernel writes, with options that plain `&mut Array` lacks.
#[must_use = "an output does nothing until a kernel runs on it"]
pub struct Output<'a, T: Element, const D: usize> {
    array: &'a mut Array<T, D>,
    access: Access,
    chooser: Option<Chooser<'a, T, D>>,
    place: Option<Place<D>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Update,
    Overwrite,
    /// The kernel leaves the values alone, and only modes change.
    Retune,
}

impl<T: Element, const D: usize> Array<T, D> {
    /// This array as a kernel's output whose old values are not needed, which saves decoding them.
    ///
    /// The kernel finds zeros in its region. Cells outside it keep their values.
    pub fn overwrite(&mut self) -> Output<'_, T, D> {
        Output::new(self, Access::Overwrite)
    }

    /// This array as a kernel's output that starts from its present values, as `&mut Array` does.
    pub fn update(&mut self) -> Output<'_, T, D> {
        Output::new(self, Access::Update)
    }

    /// This array as the output of a kernel that changes no value.
    pub(crate) fn unchanged(&mut self) -> Output<'_, T, D> {
        Output::new(self, Access::Retune)
    }
}

impl<'a, T: Element, const D: usize> Output<'a, T, D> {
    fn new(array: &'a mut Array<T, D>, access: Access) -> Self {
        Self {
            array,
            access,
            chooser: None,
            place: None,
        }
    }

    /// The same output, as a part of a larger array.
    pub(super) fn at(self, place: Place<D>) -> Self {
        Self {
            place: Some(place),
            ..self
        }
    }

    /// Encodes each block that the kernel writes in the mode that `choose` returns for the block's
    /// first index and its new elements, row-major.
    ///
    /// A block for which it returns an invalid mode is written in the mode it had. The kernel
    /// still runs to its end, and then returns the error.
    pub fn retune(self, choose: impl Fn([usize; D], &[T]) -> Mode + Send + Sync + 'a) -> Self {
        Self {
            chooser: Some(Arc::new(choose)),
            ..self
        }
    }
}

#[derive(Clone)]
pub struct OutputCursor<'a, T: Element, const D: usize> {
    store: SharedStore<'a, T, D>,
    purpose: Purpose,
    access: Access,
    chooser: Option<Chooser<'a, T, D>>,
    place: Place<D>,
    values: Vec<T>,
}

impl<'a, T: Element, const D: usize> Operands<D> for Output<'a, T, D> {
    type Cursor = OutputCursor<'a, T, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.shapes.push(self.array.shape());
        sizes.places.extend(self.place);
    }

    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor {
        let mut store = self.array.store_mut().share(region);
        if let Some(place) = &self.place {
            store.round_as_part(place);
        }
        OutputCursor {
            purpose: match self.access {
                Access::Retune => Purpose::Keep,
                _ => store.settings_mut().next_update(),
            },
            store,
            access: self.access,
            chooser: self.chooser,
            place: self.place.unwrap_or(geometry.alone()),
            values: Vec::new(),
        }
    }
}

impl<'a, T: Element, const D: usize> Operands<D> for &'a mut Array<T, D> {
    type Cursor = OutputCursor<'a, T, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.shapes.push(self.shape());
    }

    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor {
        self.update().open(geometry, region)
    }
}

impl<T: Element, const D: usize> Cursor<D> for OutputCursor<'_, T, D> {
    type Row<'r> = &'r mut [T];
    type Item<'r> = &'r mut T;

    const ENCODED: usize = components::<T>();

    fn load(&mut self, piece: &Tile<D>, part: &Tile<D>) {
        let values = room(&mut self.values, piece);
        if self.access != Access::Overwrite {
            return self.store.decode_tile(piece, values);
        }
        self.store.decode_around(piece, part, values);
        for row in part.rows() {
            values[piece.offset(row)..][..part.shape[D - 1]].fill(T::zeroed());
        }
    }

    #[inline(always)]
    fn row(&mut self, span: Span) -> &mut [T] {
        &mut self.values[span.in_piece..][..span.len]
    }

    #[inline(always)]
    fn items<'r>(row: Self::Row<'r>) -> impl Iterator<Item = Self::Item<'r>> {
        row.iter_mut()
    }

    fn store(&mut self, piece: &Tile<D>, _: &Tile<D>) -> Result<()> {
        let Some(choose) = &self.chooser else {
            self.store.encode_tile(piece, &self.values, self.purpose);
            return Ok(());
        };
        let mut modes = self.store.tile_modes(piece);
        let mut outcome = Ok(());
        let mut cells = vec![T::zeroed(); block_len(D)];
        for (mode, position) in modes.iter_mut().zip(indices(piece.piece_counts([4; D]))) {
            let origin = from_fn(|axis| piece.origin[axis] + 4 * position[axis]);
            let block = Tile::new(
                origin,
                from_fn(|axis| (piece.end()[axis] - origin[axis]).min(4)),
            );
            copy_overlap(piece, &self.values, &block, &mut cells);
            let origin = self.place.index(origin);
            match choose(origin, &cells[..block.len()]).check::<T::Scalar>(D) {
                Ok(chosen) => *mode = chosen,
                Err(error) if outcome.is_ok() => {
                    outcome = Err(Error::invalid(format!("block at {origin:?}: {error}")));
                }
                Err(_) => {}
            }
        }
        self.store
            .retune_tile(piece, &self.values, &modes, self.purpose);
        outcome
    }
}
