//! Opening a device, and what every call checks first.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use cubecl::prelude::{ComputeClient, Runtime};
use zfarray::coded::BlockCoder;
use zfarray::{Error, Float, Mode, Result, file};

use crate::device::{Device, unavailable};
use crate::slab::Coder;

/// Large enough to hide the launches, and small enough for a device that is nearly full.
const SLAB_BYTES: usize = 256 << 20;

/// One range for each axis.
pub(crate) type Piece = Vec<Range<usize>>;

/// A device that compresses and decompresses. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) device: Arc<Device>,
    slab_bytes: usize,
}

impl Gpu {
    /// The first CUDA device, or else the best Vulkan device, which may be a
    /// [software driver](Self::is_software).
    ///
    /// # Errors
    /// Of kind [`Device`](zfarray::ErrorKind::Device) if there is neither. The message says what
    /// each lacks.
    pub fn new() -> Result<Self> {
        Self::cuda(0).or_else(|cuda| {
            Self::vulkan().map_err(|vulkan| unavailable(format!("no GPU: {cuda}; {vulkan}")))
        })
    }

    /// The CUDA device with this number.
    ///
    /// # Errors
    /// If the driver, the toolkit or the device is missing.
    pub fn cuda(index: usize) -> Result<Self> {
        Device::cuda(index).map(Self::of)
    }

    /// The best Vulkan device, which is a software driver if there is no other.
    ///
    /// # Errors
    /// If there is none, or it has no 64-bit integers.
    pub fn vulkan() -> Result<Self> {
        Device::vulkan().map(Self::of)
    }

    /// The device of a CubeCL client, so that its buffers can be [wrapped](Self::wrap).
    ///
    /// # Errors
    /// If the device has no 64-bit integers.
    pub fn from_client<R: Runtime>(client: ComputeClient<R>) -> Result<Self> {
        let name = format!("the {} device", R::name(&client));
        Device::new(client, name).map(Self::of)
    }

    fn of(device: Device) -> Self {
        Self {
            slab_bytes: SLAB_BYTES.min(device.largest_buffer() / 4),
            device: Arc::new(device),
        }
    }

    /// The device and its interface, for messages.
    pub fn name(&self) -> &str {
        &self.device.name
    }

    /// Whether Vulkan gave a driver that runs on the CPU. Its results are the same, but `zfarray`'s
    /// own coders are much faster. This is false for [a client's device](Self::from_client).
    pub fn is_software(&self) -> bool {
        self.device.is_software
    }

    /// Sets the most bytes of values that are coded at once: by default 256 MiB, or a quarter of the
    /// device's largest buffer. It changes no result.
    pub fn with_slab_bytes(self, slab_bytes: usize) -> Self {
        Self { slab_bytes, ..self }
    }

    pub(crate) fn coder<T: Float>(&self, mode: Mode, rank: usize) -> Result<Coder<'_>> {
        if !(1..=3).contains(&rank) {
            return Err(Error::invalid(format!(
                "the GPU codes 1 to 3 axes, not {rank}"
            )));
        }
        Coder::new::<T>(&self.device, BlockCoder::of::<T>(mode, rank)?, rank)
    }

    /// The slabs of a shape.
    pub(crate) fn pieces(&self, coder: &Coder<'_>, shape: &[usize]) -> Result<Vec<Piece>> {
        Ok(file::pieces(shape, coder.slab_len(self.slab_bytes))?.collect())
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Gpu").field(&self.name()).finish()
    }
}

pub(crate) fn check_len(shape: &[usize], len: usize) -> Result<()> {
    let needed = (shape.iter()).fold(1_usize, |len, &length| len.saturating_mul(length));
    if needed == len {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "shape {shape:?} has {needed} values, not {len}"
    )))
}
