//! An array of which each rank holds one box.

mod collect;
mod halo;
mod reduce;

use std::array::from_fn;
use std::ops::{Index, IndexMut, Range};

use zfarray::distributed::{Ghost, Part, Place};
use zfarray::{Array, Edge, Element, Error, Mode, Output, Result};

pub use halo::Neighbourhood;

use crate::{Comm, Layout, describe_element};

/// A compressed array that is cut into boxes of whole blocks, one for each rank.
///
/// It takes the place of an [`Array`] in [`Stencil`](zfarray::Stencil) and [`Zip`](zfarray::Zip),
/// with the same indices, regions and edges, and gets the same bits on any number of ranks. A
/// stencil is then collective, and exchanges its own halos. A zip works on each rank's part alone,
/// so pass the result of a fold to [`Comm::reduce`].
///
/// Indices are those of the whole array, and a rank can reach only its own [region](Self::region).
#[derive(Clone)]
pub struct DistributedArray<T: Element, const D: usize> {
    comm: Comm,
    layout: Layout<D>,
    region: [Range<usize>; D],
    local: Array<T, D>,
}

impl<T: Element, const D: usize> DistributedArray<T, D> {
    /// An array of zeros, given its shape or its [`Layout`]. Collective.
    ///
    /// # Errors
    /// As for [`Array::zeros`], or if the grid does not fit the ranks or they disagree.
    pub fn zeros(comm: &Comm, layout: impl Into<Layout<D>>, mode: Mode) -> Result<Self> {
        Self::build(comm, layout.into(), mode, |region| {
            Array::zeros(shape_of(region), mode)
        })
    }

    /// An array of `value(index)`, which each rank calls for its own elements. Collective.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    pub fn from_fn(
        comm: &Comm,
        layout: impl Into<Layout<D>>,
        mode: Mode,
        mut value: impl FnMut([usize; D]) -> T,
    ) -> Result<Self> {
        Self::build(comm, layout.into(), mode, |region| {
            Array::from_fn(shape_of(region), mode, |local| {
                value(from_fn(|axis| region[axis].start + local[axis]))
            })
        })
    }

    /// Lets each rank make the part for its region, and checks that all could.
    fn build(
        comm: &Comm,
        layout: Layout<D>,
        source: impl std::fmt::Display,
        make: impl FnOnce(&[Range<usize>; D]) -> Result<Array<T, D>>,
    ) -> Result<Self> {
        let made = layout.fit(comm.size()).and_then(|layout| {
            let region = layout.region(comm.rank());
            Ok(Self {
                local: make(&region)?,
                comm: comm.clone(),
                layout,
                region,
            })
        });
        let described = made.as_ref().map_or(String::new(), Self::describe);
        comm.agree(&format!("making {described} ({source})"), made)
    }

    /// The ranks that share the array.
    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> [usize; D] {
        self.layout.shape()
    }

    /// The shape, and the grid of ranks that was chosen.
    pub fn layout(&self) -> Layout<D> {
        self.layout
    }

    /// The indices that this rank holds.
    pub fn region(&self) -> [Range<usize>; D] {
        self.region.clone()
    }

    /// This rank's part, indexed from its own corner.
    pub fn local(&self) -> &Array<T, D> {
        &self.local
    }

    /// The same, for writing, flushing and settings such as modes. It must keep its shape.
    pub fn local_mut(&mut self) -> &mut Array<T, D> {
        &mut self.local
    }

    /// The element at `index`, if this rank holds it.
    #[inline]
    pub fn get(&self, index: [usize; D]) -> Option<T> {
        self.local.get(self.to_local(index)?)
    }

    /// The same for writing.
    #[inline]
    pub fn get_mut(&mut self, index: [usize; D]) -> Option<&mut T> {
        let local = self.to_local(index)?;
        self.local.get_mut(local)
    }

    /// As [`Array::overwrite`].
    pub fn overwrite(&mut self) -> Output<'_, T, D> {
        Part::overwrite(self)
    }

    /// As [`Array::update`].
    pub fn update(&mut self) -> Output<'_, T, D> {
        Part::update(self)
    }

    /// As [`Array::retune`], for this rank's blocks.
    ///
    /// # Errors
    /// If `choose` returns an invalid mode on this rank.
    pub fn retune(&mut self, choose: impl Fn([usize; D], &[T]) -> Mode + Sync) -> Result<()> {
        let origin = self.origin();
        (self.local).retune(|local, values| choose(from_fn(|a| origin[a] + local[a]), values))
    }

    #[inline]
    fn origin(&self) -> [usize; D] {
        from_fn(|axis| self.region[axis].start)
    }

    #[inline]
    fn to_local(&self, index: [usize; D]) -> Option<[usize; D]> {
        within(self.origin(), self.local.shape(), index)
    }

    #[inline]
    #[track_caller]
    fn expect_local(&self, index: [usize; D]) -> [usize; D] {
        match self.to_local(index) {
            Some(local) => local,
            None => not_held(index, &self.region),
        }
    }

    /// A region of the whole that this rank holds, in the part's indices.
    fn local_region(&self, region: &[Range<usize>; D]) -> [Range<usize>; D] {
        relative(region, self.origin())
    }

    fn describe(&self) -> String {
        let (shape, grid, element) = (self.shape(), self.layout.grid(), describe_element::<T>());
        format!("shape {shape:?} with {element} on grid {grid:?}")
    }

    /// What the ranks compare in a collective call on this array, and whether this one can go on.
    fn ballot<R>(&self, call: &str, outcome: Result<R>) -> (String, Result<R>) {
        let (shape, expected) = (self.local.shape(), shape_of(&self.region));
        let outcome = match shape == expected {
            true => outcome,
            false => Err(Error::invalid(format!(
                "the local part has been given shape {shape:?}, not {expected:?}"
            ))),
        };
        (format!("{call} on {}", self.describe()), outcome)
    }

    fn agree_on<R>(&self, call: &str, outcome: Result<R>) -> Result<R> {
        let (call, outcome) = self.ballot(call, outcome);
        self.comm.agree(&call, outcome)
    }
}

impl<T: Element, const D: usize> Part<D> for DistributedArray<T, D> {
    type Element = T;

    fn place(&self) -> Place<D> {
        let (whole, origin) = (self.shape(), self.origin());
        Place { whole, origin }
    }

    fn local(&self) -> &Array<T, D> {
        &self.local
    }

    fn local_mut(&mut self) -> &mut Array<T, D> {
        &mut self.local
    }

    fn agree(&self, call: &str, outcome: &Result<()>) -> Result<()> {
        self.agree_on(call, outcome.clone())
    }

    fn fetch_ghosts(&self, radii: [usize; D], edges: [Edge; D]) -> Result<Vec<Ghost<T, D>>> {
        self.exchange(radii, edges.map(|edge| edge == Edge::Periodic))
    }
}

/// # Panics
/// If this rank does not hold the element.
impl<T: Element, const D: usize> Index<[usize; D]> for DistributedArray<T, D> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: [usize; D]) -> &T {
        &self.local[self.expect_local(index)]
    }
}

impl<T: Element, const D: usize> IndexMut<[usize; D]> for DistributedArray<T, D> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        let local = self.expect_local(index);
        &mut self.local[local]
    }
}

#[cold]
#[track_caller]
fn not_held<const D: usize>(index: [usize; D], region: &[Range<usize>; D]) -> ! {
    panic!("index {index:?} is out of this rank's reach: it holds {region:?}")
}

/// `index` as seen from `origin`, if it lies in the box of this shape there.
#[inline]
fn within<const D: usize>(
    origin: [usize; D],
    shape: [usize; D],
    index: [usize; D],
) -> Option<[usize; D]> {
    let local: [usize; D] = from_fn(|axis| index[axis].wrapping_sub(origin[axis]));
    (0..D)
        .all(|axis| local[axis] < shape[axis])
        .then_some(local)
}

fn relative<const D: usize>(region: &[Range<usize>; D], origin: [usize; D]) -> [Range<usize>; D] {
    from_fn(|axis| region[axis].start - origin[axis]..region[axis].end - origin[axis])
}

fn shape_of<const D: usize>(region: &[Range<usize>; D]) -> [usize; D] {
    region.each_ref().map(Range::len)
}

fn origin_of<const D: usize>(region: &[Range<usize>; D]) -> [usize; D] {
    region.each_ref().map(|range| range.start)
}
