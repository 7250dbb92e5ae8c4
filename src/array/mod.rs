//! The array type and its `Vec`-like surface.

#[macro_use]
mod access;
mod blocks;
mod builder;
mod chunks;
mod compare;
mod frame;
mod growth;
mod index;
mod iter;
mod lattice;
#[cfg(feature = "ndarray")]
mod ndarray;
mod reader;
mod region;
#[cfg(feature = "serde")]
mod serde;
mod settled;
mod storage;
mod transplant;
mod view;
mod view_mut;

use std::borrow::Cow;

pub use blocks::{Block, Blocks};
pub use builder::ArrayBuilder;
pub use growth::CollectArray;
pub use index::ArrayIndex;
pub use iter::{IndexedIter, IntoIter, Iter};
pub use reader::Reader;
pub use region::{Region, Shape};
pub(crate) use settled::Settled;
pub use storage::Storage;
pub use view::View;
pub use view_mut::ViewMut;

use crate::cache::{Backing, Cached, Memory};
use crate::element::Element;
use crate::error::Result;
use crate::mode::Mode;
use crate::shape::{Geometry, Tile};
use crate::store::{ReadBlocks, Store};
use frame::Frame;

/// A compressed array of rank `D`, in row-major order, that is indexed like a plain one.
///
/// ```
/// use zfarray::{Array3, Mode};
///
/// let mut a = Array3::<f64>::zeros([32, 32, 32], Mode::Rate(16.0))?;
/// a[[1, 2, 3]] += 0.5;
/// assert_eq!(a.get([1, 2, 3]), Some(0.5));
///
/// a.flush();
/// assert!((a[[1, 2, 3]] - 0.5).abs() < 1e-3);
/// assert!(a.memory().total() < 32 * 32 * 32 * 8 / 3);
/// # Ok::<(), zfarray::Error>(())
/// ```
///
/// A written element reads back exactly until its block is written back, which any `&mut` call may
/// do, and as its compressed value from then on. Reading never changes what is stored.
pub struct Array<T: Element, const D: usize> {
    pub(crate) cached: Cached<'static, T, D>,
}

/// A compressed vector.
pub type Array1<T> = Array<T, 1>;
/// A compressed array of shape `[ny, nx]`.
pub type Array2<T> = Array<T, 2>;
/// A compressed array of shape `[nz, ny, nx]`.
pub type Array3<T> = Array<T, 3>;
/// A compressed array of shape `[nw, nz, ny, nx]`.
pub type Array4<T> = Array<T, 4>;

impl<T: Element, const D: usize> Array<T, D> {
    /// An array of zeros.
    ///
    /// # Errors
    /// If the shape is too large, the mode is not valid for this rank and type, or memory runs out.
    pub fn zeros(shape: [usize; D], mode: Mode) -> Result<Self> {
        Store::zeros(shape, mode).map(Self::from_store)
    }

    /// An array in which every element is `value`.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    pub fn from_elem(shape: [usize; D], value: T, mode: Mode) -> Result<Self> {
        Store::filled(shape, value, mode).map(Self::from_store)
    }

    /// Compresses `values`, which are in row-major order, on the current rayon pool.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros), or if the number of values does not match the shape.
    pub fn from_slice(shape: [usize; D], values: &[T], mode: Mode) -> Result<Self> {
        Store::from_slice(shape, values, mode).map(Self::from_store)
    }

    /// An array of `value(index)`, built without ever holding all of it uncompressed.
    ///
    /// `value` is called once per element, a few blocks at a time, which is row-major order only
    /// in one dimension.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    pub fn from_fn(
        shape: [usize; D],
        mode: Mode,
        value: impl FnMut([usize; D]) -> T,
    ) -> Result<Self> {
        Store::from_fn(shape, mode, value).map(Self::from_store)
    }

    /// The mode that the array was made with, or last changed to as a whole.
    pub fn mode(&self) -> Mode {
        self.store().mode()
    }

    /// All elements in row-major order, decoded on the current rayon pool.
    pub fn to_vec(&self) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(self.len());
        self.cached.unload(&mut values);
        values
    }

    /// Decodes all elements into `out`, on the current rayon pool.
    ///
    /// # Errors
    /// If `out` has another length.
    pub fn copy_to_slice(&self, out: &mut [T]) -> Result<()> {
        frame::check_len(self.shape(), out.len())?;
        self.cached.unload(out);
        Ok(())
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) {
        self.store_mut().fill(value);
    }

    /// Changes the shape. Elements keep their indices and values, and new ones are `value`.
    ///
    /// An [`Array1`] takes a plain length, as a `Vec` does.
    ///
    /// # Errors
    /// If the shape is too large or memory runs out. The array then keeps its shape and data.
    pub fn resize(&mut self, shape: impl Shape<D>, value: T) -> Result<()> {
        self.cached.resize(shape.lengths(), value)
    }

    /// Encodes what has been written, and frees every decoded copy and all spare room.
    pub fn flush(&mut self) {
        self.cached.shrink_to_fit();
        self.cached.rest_budget();
    }

    /// The bytes that the array holds now.
    pub fn memory(&self) -> Memory {
        self.cached.memory()
    }

    /// A view of the whole array.
    #[inline(always)]
    pub fn view(&self) -> View<'_, T, D> {
        View::new(&self.cached, Frame::whole(self.cached.shape()))
    }

    #[inline(always)]
    fn parts_mut(&mut self) -> (&mut Cached<'static, T, D>, Frame<D, D>) {
        let frame = Frame::whole(self.cached.shape());
        (&mut self.cached, frame)
    }

    reading_methods!('_, D);
    writing_methods!(D);
}

impl<T: Element, const D: usize> Array<T, D> {
    pub(crate) fn from_store(store: Store<T, D>) -> Self {
        Self {
            cached: Cached::new(Backing::Whole(store), None),
        }
    }

    pub(crate) fn geometry(&self) -> Geometry<D> {
        Geometry::new(self.shape()).expect("the shape was checked")
    }

    /// The blocks, without the writes, pushes and pops that are still pending.
    pub(crate) fn store(&self) -> &Store<T, D> {
        self.cached.store()
    }

    /// The blocks, up to date and with no decoded copy left. They must keep their shape.
    pub(crate) fn store_mut(&mut self) -> &mut Store<T, D> {
        self.cached.store_mut()
    }

    /// The blocks as they would be after a flush: a copy, if anything is pending.
    pub(crate) fn settled(&self) -> Cow<'_, Store<T, D>> {
        self.cached.settled()
    }

    /// Decodes a box, with the latest value of each element.
    pub(crate) fn read_tile(&self, tile: &Tile<D>, out: &mut [T]) {
        self.cached.read_tile(tile, out);
    }
}

impl<T: Element, const D: usize> Clone for Array<T, D> {
    /// Copies the compressed blocks and the pending writes, so that the copy equals the original.
    fn clone(&self) -> Self {
        Self {
            cached: self.cached.duplicate(),
        }
    }
}
