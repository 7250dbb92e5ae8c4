//! Choosing how each block is kept, and finding out.

mod budget;

use crate::array::{Array, Region};
use crate::element::{Element, components};
use crate::error::Result;
use crate::kernels::Zip;
use crate::mode::{Mode, Rounding};
use crate::shape::{block_len, flatten};
use crate::store::{ReadBlocks, Settings, Store, WriteBlocks};

pub use budget::Norm;

impl<T: Element, const D: usize> Array<T, D> {
    /// Changes every block to `mode`, in place and keeping the data. New blocks get it too.
    ///
    /// ```
    /// # use zfarray::{Array1, Mode};
    /// let mut a = Array1::<f64>::from_slice([4], &[1.0, 2.0, 3.0, 4.0], Mode::Rate(16.0))?;
    /// a.set_mode(Mode::Lossless)?;
    /// assert_eq!(a.to_vec(), [1.0, 2.0, 3.0, 4.0]);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the mode is not valid for this rank and type.
    pub fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.set_region_mode([..; D], mode)?;
        self.store_mut().settings_mut().mode = mode;
        Ok(())
    }

    /// Changes every block that `region` touches to `mode`, keeping the data.
    ///
    /// # Errors
    ///
    /// If the mode is not valid, or the region does not lie within the array.
    pub fn set_region_mode(&mut self, region: impl Region<D>, mode: Mode) -> Result<()> {
        mode.check::<T::Scalar>(D)?;
        let output = self.unchanged().retune(|_, _| mode);
        Zip::new(output).within(region).for_each_row(|_, _| ())
    }

    /// Changes the block that holds element `index` to `mode`, keeping the data.
    ///
    /// # Errors
    ///
    /// If the mode is not valid, or the index is out of bounds.
    pub fn set_block_mode(&mut self, index: [usize; D], mode: Mode) -> Result<()> {
        self.set_region_mode(index.map(|at| at..at.saturating_add(1)), mode)
    }

    /// Gives each block the mode that `choose` returns for its first index and its elements, which
    /// are row-major. Runs in parallel. A block that keeps its mode keeps its bits.
    ///
    /// ```
    /// # use zfarray::{Array2, Mode};
    /// let mut a = Array2::<f32>::from_fn([8, 8], Mode::Lossless, |[_, i]| i as f32)?;
    /// a.retune(|_, values| match values.iter().any(|&x| x > 5.0) {
    ///     true => Mode::Rate(16.0),
    ///     false => Mode::Rate(4.0),
    /// })?;
    /// assert_eq!(a.block_mode([0, 7]), Some(Mode::Rate(16.0)));
    /// assert_eq!(a.block_bits([0, 0]), Some(64));
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `choose` returns an invalid mode. Those blocks stay as they were, and the others change.
    pub fn retune(&mut self, choose: impl Fn([usize; D], &[T]) -> Mode + Sync) -> Result<()> {
        Zip::new(self.unchanged().retune(&choose)).for_each_row(|_, _| ())
    }

    /// The mode of the block that holds element `index`, or `None` if that is out of bounds.
    pub fn block_mode(&self, index: [usize; D]) -> Option<Mode> {
        self.ask_block(index, self.mode(), Store::block_mode)
    }

    /// The bits of the block that holds element `index`, or `None` if that is out of bounds.
    ///
    /// It counts neither the index nor exceptions, and writes only once they are written back.
    pub fn block_bits(&self, index: [usize; D]) -> Option<usize> {
        self.ask_block(index, 0, Store::block_bits)
    }

    /// `pending` is the answer for a block that was pushed but not yet stored.
    fn ask_block<A>(
        &self,
        index: [usize; D],
        pending: A,
        ask: fn(&Store<T, D>, usize) -> A,
    ) -> Option<A> {
        let (geometry, store) = (self.geometry(), self.store());
        let block = geometry.contains(index).then(|| geometry.block_of(index))?;
        let is_stored = block < store.geometry().block_count();
        Some(if is_stored {
            ask(store, block)
        } else {
            pending
        })
    }

    /// The bits per value of each block, as they would be after a flush, in an array with one
    /// element for each block. A block that the array's edge cuts off counts as a full one.
    ///
    /// # Errors
    ///
    /// If memory runs out.
    pub fn rate_map(&self) -> Result<Array<f32, D>> {
        let store = self.settled();
        let shape = store.geometry().block_shape();
        let values = block_len(D) * components::<T>();
        Array::from_fn(shape, Mode::Lossless, |position| {
            store.block_bits(flatten(shape, position)) as f32 / values as f32
        })
    }

    /// As [`from_slice`](Self::from_slice), with a [missing value](Self::set_missing) declared
    /// before anything is compressed.
    ///
    /// ```
    /// # use zfarray::{Array1, Mode};
    /// let values = [0.25, 0.5, -9999.0, 0.75];
    /// let a = Array1::from_slice_with_missing([4], &values, Mode::Rate(16.0), -9999.0)?;
    /// assert_eq!(a.get([2]), Some(-9999.0));
    /// assert!((a[0] - 0.25_f64).abs() < 1e-3);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `from_slice`.
    pub fn from_slice_with_missing(
        shape: [usize; D],
        values: &[T],
        mode: Mode,
        missing: T::Scalar,
    ) -> Result<Self> {
        let settings = Settings {
            missing: Some(missing),
            ..Settings::new(shape, mode)?
        };
        Store::load(settings, values).map(Self::from_store)
    }

    /// Declares a fill value, or none. From now on, a component equal to it is kept exactly in
    /// every mode and costs its neighbours no accuracy. NaN and infinities always are.
    ///
    /// Blocks that are already stored do not change, so declare it before writing such values.
    /// Kernels and reductions treat it as the number that it is.
    pub fn set_missing(&mut self, missing: Option<T::Scalar>) {
        self.store_mut().settings_mut().missing = missing;
    }

    /// Chooses how accuracy blocks round what is written from now on. A seed starts its sequence
    /// afresh.
    pub fn set_rounding(&mut self, rounding: Rounding) {
        let settings = self.store_mut().settings_mut();
        settings.stochastic = rounding != Rounding::Nearest;
        if let Rounding::Stochastic { seed } = rounding {
            (settings.seed, settings.epoch) = (seed, 0);
        }
    }

    /// The declared fill value.
    pub fn missing(&self) -> Option<T::Scalar> {
        self.store().settings().missing
    }
}
