//! zfp's C++ arrays, as the peer that the array benchmarks run beside.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::marker::PhantomData;

use zfarray::Float;

unsafe extern "C" {
    fn peer_new(
        scalar_bytes: usize,
        rank: usize,
        shape: *const usize,
        values: *const c_void,
        rate: f64,
        cache: usize,
    ) -> *mut c_void;
    fn peer_free(peer: *mut c_void);
    fn peer_sweep(peer: *const c_void) -> f64;
    fn peer_gather(peer: *const c_void, indices: *const u32, count: usize) -> f64;
    fn peer_stencil(target: *mut c_void, source: *const c_void);
    fn peer_gauss_seidel(peer: *mut c_void);
    fn peer_scatter_add(peer: *mut c_void, indices: *const u32, count: usize, amount: f64);
}

/// Indices that are known to lie within a shape, since zfp does not check.
pub struct Indices<const D: usize> {
    shape: [usize; D],
    list: Vec<[u32; D]>,
}

impl<const D: usize> Indices<D> {
    /// Clamps each index to `shape`.
    pub fn new(shape: [usize; D], list: impl Iterator<Item = [usize; D]>) -> Self {
        let clamp = |at: [usize; D]| std::array::from_fn(|a| at[a].min(shape[a] - 1) as u32);
        let list = list.map(clamp).collect();
        Self { shape, list }
    }

    /// The indices, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = [usize; D]> {
        self.list.iter().map(|index| index.map(|at| at as usize))
    }
}

/// A `zfp::array1`, `array2` or `array3`. Each method runs a whole loop in C++.
pub struct ZfpArray<T, const D: usize> {
    peer: *mut c_void,
    shape: [usize; D],
    scalar: PhantomData<T>,
}

impl<T: Float, const D: usize> ZfpArray<T, D> {
    /// zfp rounds `cache_bytes` up to a power of two.
    pub fn new(shape: [usize; D], values: &[T], rate: f64, cache_bytes: usize) -> Self {
        assert!((1..=3).contains(&D) && !values.is_empty());
        assert_eq!(values.len(), shape.iter().product());
        let (lengths, values) = (shape.as_ptr(), values.as_ptr().cast());
        Self {
            // SAFETY: there are `D` lengths, and as many values as they call for.
            peer: unsafe { peer_new(size_of::<T>(), D, lengths, values, rate, cache_bytes) },
            shape,
            scalar: PhantomData,
        }
    }

    /// The sum of all elements, read in row-major order.
    pub fn sweep(&self) -> f64 {
        // SAFETY: the peer is alive.
        unsafe { peer_sweep(self.peer) }
    }

    /// The sum of the elements at `indices`.
    pub fn gather(&self, indices: &Indices<D>) -> f64 {
        assert_eq!(indices.shape, self.shape);
        // SAFETY: the indices lie within the shape.
        unsafe { peer_gather(self.peer, indices.list.as_ptr().cast(), indices.list.len()) }
    }

    /// Sets the interior to one diffusion step from `source`.
    pub fn stencil(&mut self, source: &Self) {
        assert_eq!(source.shape, self.shape);
        // SAFETY: both have the same type and shape.
        unsafe { peer_stencil(self.peer, source.peer) }
    }

    /// One diffusion step in place.
    pub fn gauss_seidel(&mut self) {
        // SAFETY: the peer is alive.
        unsafe { peer_gauss_seidel(self.peer) }
    }

    /// Adds `amount` at each of `indices`.
    pub fn scatter_add(&mut self, indices: &Indices<D>, amount: f64) {
        assert_eq!(indices.shape, self.shape);
        let list = &indices.list;
        // SAFETY: the indices lie within the shape.
        unsafe { peer_scatter_add(self.peer, list.as_ptr().cast(), list.len(), amount) }
    }
}

impl<T, const D: usize> Drop for ZfpArray<T, D> {
    fn drop(&mut self) {
        // SAFETY: `new` made it.
        unsafe { peer_free(self.peer) }
    }
}
