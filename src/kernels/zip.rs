//! Element-wise work over several arrays.

use std::ops::Range;

use rayon::prelude::*;
use zfarray_codec::Backend;

use super::PIECE_LEN;
use super::operand::{Cursor, Domain, Items, Operands, Rows, Sizes, Span, unclosed};
use crate::array::{Array, Region};
use crate::element::Element;
use crate::error::Result;
use crate::shape::Tile;
use crate::store::{TASK_LEN, is_worth_threads};

/// Runs a closure over the matching elements of several arrays and slices, in parallel.
///
/// ```
/// use zfarray::{Array2, Mode, Zip};
///
/// let x = Array2::<f64>::from_fn([30, 50], Mode::Rate(32.0), |[j, i]| (j + i) as f64)?;
/// let mut y = x.clone();
/// let weights = vec![0.5; 30 * 50];
/// Zip::new((&mut y, &x, &weights)).for_each(|(y, x, weight)| *y += weight * x)?;
/// assert_eq!(y[[10, 20]], 45.0);
/// # Ok::<(), zfarray::Error>(())
/// ```
///
/// # Errors
///
/// Each way of running it fails, with nothing changed, if the operands' shapes differ or the
/// region does not lie within them.
#[must_use = "a zip does nothing until it is run"]
pub struct Zip<O, const D: usize> {
    operands: O,
    region: [Range<usize>; D],
}

impl<O: Operands<D>, const D: usize> Zip<O, D> {
    /// Takes one [operand](Operands) or a tuple of them, of which one must be a compressed array.
    pub fn new(operands: O) -> Self {
        Self {
            operands,
            region: unclosed([..; D]),
        }
    }

    /// Works on a box only. It need not be aligned to blocks.
    pub fn within(self, region: impl Region<D>) -> Self {
        Self {
            region: unclosed(region),
            ..self
        }
    }

    /// Calls `visit` with a reference to each operand's element, for every index.
    pub fn for_each(self, visit: impl Fn(Items<'_, O, D>) + Sync) -> Result<()> {
        self.fold_runs(
            || (),
            #[inline(always)]
            |(), rows| {
                for items in O::Cursor::items(rows) {
                    visit(items);
                }
            },
            |(), ()| (),
        )
    }

    /// Calls `visit` with the first index of a run along the last axis, and with that run of each
    /// operand. The runs cover the region once, and a long row may come in several.
    pub fn for_each_row(self, visit: impl Fn([usize; D], Rows<'_, O, D>) + Sync) -> Result<()> {
        self.fold_rows(
            || (),
            #[inline(always)]
            |(), index, rows| visit(index, rows),
            |(), ()| (),
        )
    }

    /// Folds the rows of each piece of the region into a value of its own that starts as `init()`,
    /// and merges those values. The order is the same for any number of threads.
    pub fn fold_rows<A: Send>(
        self,
        init: impl Fn() -> A + Sync,
        fold: impl Fn(A, [usize; D], Rows<'_, O, D>) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        self.run(false, init, fold, merge)
    }

    /// As `fold_rows`, but free to join rows, which helps when they are short.
    pub(super) fn fold_runs<A: Send>(
        self,
        init: impl Fn() -> A + Sync,
        fold: impl Fn(A, Rows<'_, O, D>) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        self.run(
            O::Cursor::BUFFERED,
            init,
            #[inline(always)]
            |value, _, rows| fold(value, rows),
            merge,
        )
    }

    fn run<A: Send>(
        self,
        join_rows: bool,
        init: impl Fn() -> A + Sync,
        fold: impl Fn(A, [usize; D], Rows<'_, O, D>) -> A + Sync,
        merge: impl Fn(A, A) -> A + Sync,
    ) -> Result<A> {
        let mut sizes = Sizes::default();
        self.operands.sizes(&mut sizes);
        let domain = sizes.check(&self.region)?;
        let (geometry, region) = (domain.geometry, domain.region);
        let mut cursor = self.operands.open(&geometry, &region);
        let blocks = geometry.blocks_around(&region);
        let shape = blocks.piece_shape(PIECE_LEN);
        let count: usize = blocks.piece_counts(shape).iter().product();

        // A task is a fixed number of pieces, so that few partial results wait to be merged.
        let task_len = (TASK_LEN / PIECE_LEN).max(count / 1024);
        let run_task = |cursor: &mut O::Cursor, task: usize| {
            let (mut value, mut outcome) = (init(), Ok(()));
            for number in task * task_len..count.min((task + 1) * task_len) {
                let piece = Piece::new(&domain, blocks.piece(shape, number));
                value = piece.fold(
                    cursor,
                    join_rows,
                    value,
                    #[inline(always)]
                    |value, index, _, rows| fold(value, index, rows),
                );
                outcome = outcome.and(piece.store(cursor));
            }
            outcome.map(|()| value)
        };
        let tasks = 0..count.div_ceil(task_len);
        let values: Vec<Result<A>> = if is_worth_threads(region.len()) {
            let tasks = tasks.into_par_iter().with_max_len(16);
            tasks.map_init(|| cursor.clone(), run_task).collect()
        } else {
            tasks.map(|task| run_task(&mut cursor, task)).collect()
        };
        let values = values.into_iter().collect::<Result<Vec<A>>>()?;
        Ok(values.into_iter().reduce(merge).unwrap_or_else(init))
    }
}

/// A box of whole blocks, and its share of a kernel's region.
pub(super) struct Piece<const D: usize> {
    domain: Domain<D>,
    blocks: Tile<D>,
    part: Tile<D>,
}

impl<const D: usize> Piece<D> {
    pub fn new(domain: &Domain<D>, blocks: Tile<D>) -> Self {
        Self {
            domain: *domain,
            blocks,
            part: (blocks.intersect(&domain.region))
                .expect("pieces cover only the region's blocks"),
        }
    }

    /// Loads the piece, and folds its rows with the processor's widest vectors. Every closure
    /// between here and the caller's must be inlined for that, and called directly. `fold` also gets the
    /// row's length, so that the compiler sees that all slices share it.
    pub fn fold<C: Cursor<D>, A>(
        &self,
        cursor: &mut C,
        join_rows: bool,
        mut value: A,
        fold: impl Fn(A, [usize; D], usize, C::Row<'_>) -> A,
    ) -> A {
        let (blocks, part) = (&self.blocks, &self.part);
        cursor.load(blocks, part);
        let (rows, len) = if join_rows && part.shape == blocks.shape {
            (1, part.len())
        } else {
            (usize::MAX, part.shape[D - 1])
        };
        Backend::current().run(
            #[inline(always)]
            || {
                for index in part.rows().take(rows) {
                    let span = Span {
                        in_piece: blocks.offset(index),
                        in_array: self.domain.geometry.flatten(index),
                        len,
                    };
                    let index = self.domain.place.index(index);
                    value = fold(value, index, span.len, cursor.row(span));
                }
                value
            },
        )
    }

    /// An error here concerns a choice of mode, and the values are stored all the same.
    pub fn store(&self, cursor: &mut impl Cursor<D>) -> Result<()> {
        cursor.store(&self.blocks, &self.part)
    }
}

impl<T: Element, const D: usize> Array<T, D> {
    /// Changes every element, in parallel and in no particular order.
    ///
    /// ```
    /// # use zfarray::{Array1, Mode};
    /// let mut a = Array1::<f32>::from_slice([3], &[1.0, 4.0, 9.0], Mode::Rate(32.0))?;
    /// a.map_inplace(|x| *x = x.sqrt());
    /// assert_eq!(a.to_vec(), [1.0, 2.0, 3.0]);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    pub fn map_inplace(&mut self, change: impl Fn(&mut T) + Sync) {
        (Zip::new(self).for_each(change)).expect("one array agrees with itself");
    }
}
