//! Plain values in the device's memory.

use std::marker::PhantomData;

use cubecl::server::Handle;
use zfarray::{Error, Float, Result};

use crate::gpu::Gpu;

/// Values in the device's memory, fewer than 2³². Use it only with the device that made it.
#[derive(Debug)]
pub struct Buffer<T> {
    gpu: Gpu,
    handle: Handle,
    len: usize,
    value: PhantomData<T>,
}

impl Gpu {
    /// Copies values to the device.
    ///
    /// # Errors
    /// If the device has no buffer of that size.
    pub fn upload<T: Float>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.buffer(values.len(), || self.device.upload(values))
    }

    /// A buffer of values that are arbitrary until they are written.
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn allocate<T: Float>(&self, len: usize) -> Result<Buffer<T>> {
        self.buffer(len, || self.device.empty::<T>(len))
    }

    /// The memory of a CubeCL handle, without a copy. The handle must come from the
    /// [client](Self::from_client) of this device.
    ///
    /// # Errors
    /// If it is too long, is not a whole number of values, or has an offset that the device cannot
    /// bind.
    pub fn wrap<T: Float>(&self, handle: Handle) -> Result<Buffer<T>> {
        let (bytes, offset) = (handle.size_in_used(), handle.offset_start.unwrap_or(0));
        let size = size_of::<T>() as u64;
        let alignment = self.device.properties().memory.alignment.max(4 * size);
        if !bytes.is_multiple_of(size) || !offset.is_multiple_of(alignment) {
            return Err(Error::invalid(format!(
                "the handle has {bytes} bytes from offset {offset}, but needs a multiple of {size} \
                 from a multiple of {alignment}"
            )));
        }
        self.buffer((bytes / size) as usize, || Ok(handle))
    }

    fn buffer<T>(&self, len: usize, handle: impl FnOnce() -> Result<Handle>) -> Result<Buffer<T>> {
        if u32::try_from(len).is_err() {
            return Err(Error::invalid(format!(
                "a device buffer holds fewer than 2^32 values, not {len}"
            )));
        }
        Ok(Buffer {
            gpu: self.clone(),
            handle: handle()?,
            len,
            value: PhantomData,
        })
    }
}

impl<T: Float> Buffer<T> {
    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory, for your own kernels.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Copies the values to the host.
    ///
    /// # Errors
    /// If the device fails.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        match self.len {
            0 => Ok(Vec::new()),
            len => self.gpu.device.download(&self.handle, len),
        }
    }
}
