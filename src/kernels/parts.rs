//! Kernels on arrays that are spread over several processes.

use super::halo::{Edge, Plan, Ring};
use super::operand::{ArrayCursor, Operands, Sizes};
use super::output::{Output, OutputCursor};
use super::stencil::StencilInputs;
use crate::array::Array;
use crate::element::Element;
use crate::error::Result;
use crate::shape::{Geometry, Place, Tile};

/// One process's box of whole blocks of a larger array, and its way to reach the other processes.
///
/// A reference to a part is an operand of [`Zip`](crate::Zip) and an input of
/// [`Stencil`](crate::Stencil). They then take regions, pass indices and apply edge rules as on the
/// whole array, and compute this part's share, with the same result bit for bit. All arrays in one
/// call must be parts with the same place, and a plain slice holds the part alone.
pub trait Part<const D: usize> {
    /// What the array holds.
    type Element: Element;

    /// Where the part lies.
    fn place(&self) -> Place<D>;

    /// The part's elements, indexed from its own corner.
    fn local(&self) -> &Array<Self::Element, D>;

    /// The same, for writing. It must keep its shape.
    fn local_mut(&mut self) -> &mut Array<Self::Element, D>;

    /// Fails in every process unless all describe the same `call` and all outcomes are good.
    ///
    /// # Errors
    /// That of a process that failed, or one that says how the calls differ.
    fn agree(&self, call: &str, outcome: &Result<()>) -> Result<()>;

    /// Fetches the blocks of other parts that a stencil with these radii and edges reads, and
    /// serves the other processes likewise. All have just agreed on the call.
    ///
    /// # Errors
    /// If the exchange fails. It need not fail everywhere.
    fn fetch_ghosts(
        &self,
        radii: [usize; D],
        edges: [Edge; D],
    ) -> Result<Vec<Ghost<Self::Element, D>>>;

    /// As [`Array::overwrite`].
    fn overwrite(&mut self) -> Output<'_, Self::Element, D> {
        let place = self.place();
        self.local_mut().overwrite().at(place)
    }

    /// As [`Array::update`].
    fn update(&mut self) -> Output<'_, Self::Element, D> {
        let place = self.place();
        self.local_mut().update().at(place)
    }
}

/// A copy of some blocks of another [`Part`].
#[derive(Clone)]
pub struct Ghost<T: Element, const D: usize> {
    /// The index of their first element in the whole array.
    pub origin: [usize; D],
    /// The blocks.
    pub blocks: Array<T, D>,
}

impl<'a, P: Part<D>, const D: usize> Operands<D> for &'a P {
    type Cursor = ArrayCursor<'a, P::Element, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        sizes.shapes.push(self.local().shape());
        sizes.places.push(self.place());
    }

    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor {
        self.local().open(geometry, region)
    }
}

impl<'a, P: Part<D>, const D: usize> Operands<D> for &'a mut P {
    type Cursor = OutputCursor<'a, P::Element, D>;

    fn sizes(&self, sizes: &mut Sizes<D>) {
        (&**self).sizes(sizes);
    }

    fn open(self, geometry: &Geometry<D>, region: &Tile<D>) -> Self::Cursor {
        self.update().open(geometry, region)
    }
}

impl<'a, P: Part<D>, const D: usize> StencilInputs<D> for &'a P {
    type Cursor = Ring<'a, P::Element, D>;

    fn shapes(&self, sizes: &mut Sizes<D>) {
        self.sizes(sizes);
    }

    fn agree(&self, call: &dyn Fn() -> String, outcome: &Result<()>) -> Result<()> {
        P::agree(self, &call(), outcome)
    }

    fn open_halo(&self, plan: &Plan<D>) -> Result<Self::Cursor> {
        let ghosts = self.fetch_ghosts(plan.radii, plan.edges)?;
        Ok(Ring::new(P::local(self), *plan).among(self.place().origin, ghosts))
    }
}
