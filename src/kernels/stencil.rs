//! Kernels that read each cell's neighbours.
//!
//! The region is cut into columns along the first axis, and each column into steps. A thread walks
//! down a column with a ring of decoded planes, so the halo costs no second decoding.

use std::ops::Range;

use rayon::prelude::*;

use super::PIECE_LEN;
use super::halo::{Edge, HaloCursor, LendsHalo, Plan, Ring};
use super::operand::{Cursor, Domain, Operands, Rows, Sizes, unclosed};
use super::zip::Piece;
use crate::array::{Array, Region};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::shape::{Geometry, Tile};
use crate::store::is_worth_threads;

/// The most cells in one layer of a column. A wider array is cut into several columns, whose
/// sides are decoded twice.
const LAYER_LEN: usize = 1 << 19;

/// One `&Array` that a [`Stencil`] reads with a [`Halo`](crate::Halo), or a tuple of up to eight.
///
/// A [`Part`](crate::distributed::Part) can stand for an array.
pub trait StencilInputs<const D: usize> {
    #[doc(hidden)]
    type Cursor: HaloCursor<D>;

    #[doc(hidden)]
    fn shapes(&self, sizes: &mut Sizes<D>);

    /// Lets the processes that share the inputs compare their calls and outcomes.
    #[doc(hidden)]
    fn agree(&self, _call: &dyn Fn() -> String, _outcome: &Result<()>) -> Result<()> {
        Ok(())
    }

    #[doc(hidden)]
    fn open_halo(&self, plan: &Plan<D>) -> Result<Self::Cursor>;
}

/// A halo of each input.
pub type Halos<'r, I, const D: usize> = <<I as StencilInputs<D>>::Cursor as LendsHalo>::Halo<'r>;

impl<'a, T: Element, const D: usize> StencilInputs<D> for &'a Array<T, D> {
    type Cursor = Ring<'a, T, D>;

    fn shapes(&self, sizes: &mut Sizes<D>) {
        sizes.shapes.push(self.shape());
    }

    fn open_halo(&self, plan: &Plan<D>) -> Result<Self::Cursor> {
        Ok(Ring::new(self, *plan))
    }
}

/// Computes rows of some arrays from the neighbouring rows of others, in parallel.
///
/// ```
/// use zfarray::{Array2, Edge, Mode, Stencil};
///
/// let u = Array2::<f64>::from_fn([40, 60], Mode::Rate(32.0), |[j, _]| (j * j) as f64)?;
/// let mut laplacian = Array2::<f64>::zeros([40, 60], Mode::Rate(32.0))?;
/// let stencil = Stencil::new(1, Edge::Periodic);
/// stencil.apply(&u, laplacian.overwrite(), |_, u, out| {
///     let [north, south, west, east] = [[-1, 0], [1, 0], [0, -1], [0, 1]].map(|to| u.at(to));
///     let centre = u.at([0, 0]);
///     for i in 0..out.len() {
///         out[i] = north[i] + south[i] + west[i] + east[i] - 4.0 * centre[i];
///     }
/// })?;
/// assert_eq!(laplacian[[20, 0]], 2.0);
/// # Ok::<(), zfarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a stencil does nothing until it is applied"]
pub struct Stencil<const D: usize> {
    radii: [usize; D],
    edges: [Edge; D],
    region: [Range<usize>; D],
}

impl<const D: usize> Stencil<D> {
    /// Reaches `radius` cells along every axis, corners included, with one rule for all edges.
    pub fn new(radius: usize, edge: Edge) -> Self {
        Self::per_axis([radius; D], [edge; D])
    }

    /// Has a radius and an edge rule for each axis.
    pub fn per_axis(radii: [usize; D], edges: [Edge; D]) -> Self {
        Self {
            radii,
            edges,
            region: unclosed([..; D]),
        }
    }

    /// Computes a box only, such as the interior of a grid with ghost cells. It need not be
    /// aligned to blocks, and its halo is read from the cells around it.
    pub fn within(self, region: impl Region<D>) -> Self {
        Self {
            region: unclosed(region),
            ..self
        }
    }

    /// Calls `compute` with the first index of a run along the last axis, a [`Halo`](crate::Halo)
    /// around that run for each input, and the run of each output.
    ///
    /// `outputs` takes any [`Operands`], so it may include arrays and slices that are only read,
    /// such as coefficients that need no halo.
    ///
    /// # Errors
    ///
    /// If the shapes differ, the region does not lie within them, or the radius is so large that
    /// the halo cannot be allocated. Nothing is changed then.
    pub fn apply<I: StencilInputs<D>, O: Operands<D>>(
        &self,
        inputs: I,
        outputs: O,
        compute: impl Fn([usize; D], Halos<'_, I, D>, Rows<'_, O, D>) + Sync,
    ) -> Result<()> {
        let mut sizes = Sizes::default();
        inputs.shapes(&mut sizes);
        outputs.sizes(&mut sizes);
        let planned = sizes
            .check(&self.region)
            .and_then(|domain| match domain.is_idle {
                true => Ok(None),
                false => Ok(Some((domain, self.plan(&domain)?))),
            });
        let outcome = planned.as_ref().map(drop).map_err(Error::clone);
        inputs.agree(&|| self.describe(), &outcome)?;
        let Some((domain, plan)) = planned? else {
            return Ok(());
        };
        let outcome = inputs.open_halo(&plan).and_then(|halos| {
            let outputs = outputs.open(&domain.geometry, &domain.region);
            Self::sweep::<I, O>(&domain, &plan, &(halos, outputs), compute)
        });
        inputs.agree(&|| "the end of a stencil".into(), &outcome)?;
        outcome
    }

    fn sweep<I: StencilInputs<D>, O: Operands<D>>(
        domain: &Domain<D>,
        plan: &Plan<D>,
        cursors: &(I::Cursor, O::Cursor),
        compute: impl Fn([usize; D], Halos<'_, I, D>, Rows<'_, O, D>) + Sync,
    ) -> Result<()> {
        let region = domain.region;
        let blocks = domain.geometry.blocks_around(&region);

        // Steps are numbered down each column in turn.
        let counts = blocks.piece_counts(plan.step);
        let (depth, columns) = (counts[0], counts[1..].iter().product::<usize>());
        let run_steps = |steps: Range<usize>| {
            let (mut inputs, mut outputs) = cursors.clone();
            let mut outcome = Ok(());
            for number in steps {
                let step = blocks.piece(plan.step, number % depth * columns + number / depth);
                inputs.advance(&domain.place.tile(&step));
                for piece in step.pieces(PIECE_LEN) {
                    let piece = Piece::new(domain, piece);
                    piece.fold(
                        &mut outputs,
                        false,
                        (),
                        #[inline(always)]
                        |(), row, len, runs| compute(row, inputs.halo(row, len), runs),
                    );
                    outcome = outcome.and(piece.store(&mut outputs));
                }
            }
            outcome
        };
        let steps = depth * columns;
        if !is_worth_threads(region.len() * O::Cursor::ENCODED.max(1)) {
            return run_steps(0..steps);
        }
        // Each task starts by decoding a halo, so tasks are few unless they can be long.
        let threads = rayon::current_num_threads();
        let tasks = (threads * (steps / (64 * threads)).clamp(1, 8)).min(steps);
        (0..tasks)
            .into_par_iter()
            .map(|task| run_steps(task * steps / tasks..(task + 1) * steps / tasks))
            .reduce(|| Ok(()), Result::and)
    }

    fn describe(&self) -> String {
        let mut call = format!(
            "a stencil with radii {:?} and edges {:?}",
            self.radii, self.edges
        );
        if self.region != unclosed([..; D]) {
            call += &format!(" within {:?}", self.region);
        }
        call
    }

    /// The halo is planned in the whole array's indices, so its edges are the whole array's.
    fn plan(&self, domain: &Domain<D>) -> Result<Plan<D>> {
        let step = match domain.region.is_empty() {
            true => [4; D],
            false => step_shape(&domain.geometry.blocks_around(&domain.region)),
        };
        let (whole, region) = (
            Geometry::new(domain.place.whole)?,
            domain.place.tile(&domain.region),
        );
        Plan::new(whole, region, step, self.radii, self.edges).ok_or_else(|| {
            Error::invalid(format!(
                "stencil radii {:?} are too large: a few blocks with their halo may have at most \
                 2^{} cells",
                self.radii,
                Plan::<D>::MAX_RING_LEN.ilog2()
            ))
        })
    }
}

/// One layer of a column, or several if they are small.
fn step_shape<const D: usize>(blocks: &Tile<D>) -> [usize; D] {
    let mut step = blocks.shape.map(|length| length.next_multiple_of(4));
    step[0] = 4;
    while step.iter().product::<usize>() > LAYER_LEN {
        // Rows stay long, for the sake of the vectors.
        let weight = |&axis: &usize| step[axis] / if axis == D - 1 { 8 } else { 1 };
        let widest = (1..D).max_by_key(weight).unwrap_or_default();
        step[widest] = (step[widest] / 2).next_multiple_of(4);
    }
    let layers = (PIECE_LEN / step.iter().product::<usize>()).max(1);
    step[0] = (4 * layers).min(blocks.shape[0].next_multiple_of(4));
    step
}
