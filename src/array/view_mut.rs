//! Mutable views, and their division among threads.

use super::frame::Frame;
use super::{View, chunks};
use crate::cache::{Cached, Memory};
use crate::element::Element;
use crate::error::{Error, Result};

/// A box of rank `R` in an array of rank `D`, for writing.
///
/// It has its own cache and window over its own blocks, so the parts of a split view can go to
/// different threads. Dropping a view encodes its writes. If it is forgotten instead, the array
/// stays valid and lacks only the writes that were still in the view's cache.
///
/// ```
/// use zfarray::{Array2, Mode};
///
/// let mut a = Array2::<f64>::zeros([64, 64], Mode::Rate(32.0))?;
/// let parts = a.view_mut().split(0, 2)?;
/// std::thread::scope(|scope| {
///     for mut part in parts {
///         scope.spawn(move || part[[0, 0]] = part.origin()[0] as f64);
///     }
/// });
/// assert!((a[[32, 0]] - 32.0).abs() < 1e-6);
/// # Ok::<(), zfarray::Error>(())
/// ```
pub struct ViewMut<'a, T: Element, const D: usize, const R: usize = D> {
    cached: Cached<'a, T, D>,
    frame: Frame<D, R>,
}

impl<'a, T: Element, const D: usize, const R: usize> ViewMut<'a, T, D, R> {
    pub(super) fn new(parent: &'a mut Cached<T, D>, frame: Frame<D, R>) -> Self {
        Self::within_blocks(parent.lend(&frame.tile()), frame)
    }

    /// `cached` covers the whole blocks around `frame`, and counts from their corner.
    fn within_blocks(cached: Cached<'a, T, D>, mut frame: Frame<D, R>) -> Self {
        frame.origin = frame.origin.map(|start| start % 4);
        Self { cached, frame }
    }

    /// A view for reading, which shares this one's cache.
    #[inline(always)]
    pub fn view(&self) -> View<'_, T, D, R> {
        View::new(&self.cached, self.frame)
    }

    #[inline(always)]
    pub(super) fn parts_mut(&mut self) -> (&mut Cached<'a, T, D>, Frame<D, R>) {
        (&mut self.cached, self.frame)
    }

    /// The array's index of the view's first element.
    pub fn origin(&self) -> [usize; D] {
        self.view().origin()
    }

    /// All elements, in row-major order.
    pub fn to_vec(&self) -> Vec<T> {
        self.view().to_vec()
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) {
        chunks::update(&mut self.cached, self.frame.tile(), |all| all.fill(value));
    }

    /// Encodes what has been written, and frees every decoded copy.
    pub fn flush(&mut self) {
        self.cached.flush();
        self.cached.rest_budget();
    }

    /// The bytes that the view holds besides the array's blocks.
    pub fn memory(&self) -> Memory {
        self.cached.decoded_memory()
    }

    /// Cuts the view in two before `index` along `axis`.
    ///
    /// # Errors
    /// If there is no such axis or index, or if the cut would go through blocks: inside the view
    /// it must fall on a multiple of 4 in the array. The view's writes are kept.
    pub fn split_at(mut self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let first = self.frame.slice_axis(axis, 0..index)?;
        let length = self.frame.shape[axis];
        let in_array = self.origin()[self.frame.axes[axis]] + index;
        if index != 0 && index != length && !in_array.is_multiple_of(4) {
            return Err(Error::invalid(format!(
                "cannot split at index {index} of axis {axis}: that is index {in_array} of the \
                 array, and parts must meet at a multiple of 4"
            )));
        }
        let second = self.frame.slice_axis(axis, index..length)?;
        Ok((self.split_off(first), self.split_off(second)))
    }

    /// Cuts the view along `axis` into `parts` of nearly equal size, or into fewer if it is not
    /// that many blocks long.
    ///
    /// # Errors
    /// If there is no such axis, or `parts` is zero. The view's writes are kept.
    pub fn split(mut self, axis: usize, parts: usize) -> Result<Vec<Self>> {
        self.frame.check_axis(axis)?;
        if parts == 0 {
            return Err(Error::invalid("cannot split a view into zero parts"));
        }
        let (frame, length) = (self.frame, self.frame.shape[axis]);
        let lead = frame.origin[frame.axes[axis]];
        let blocks = (lead + length).div_ceil(4).max(1);
        let parts = parts.min(blocks);
        let cut = |part: usize| {
            let block = part * (blocks / parts) + part.min(blocks % parts);
            (4 * block).saturating_sub(lead).min(length)
        };
        (0..parts)
            .map(|part| Ok(self.split_off(frame.slice_axis(axis, cut(part)..cut(part + 1))?)))
            .collect()
    }

    fn split_off(&mut self, frame: Frame<D, R>) -> Self {
        Self::within_blocks(self.cached.split_off(&frame.tile()), frame)
    }

    reading_methods!('_, R);
    writing_methods!(R);
}

impl<T: Element, const D: usize, const R: usize> Drop for ViewMut<'_, T, D, R> {
    fn drop(&mut self) {
        self.cached.flush();
    }
}
