//! `--gpu`, which a build without the feature `gpu` refuses.

use anyhow::Result;

#[cfg(not(feature = "gpu"))]
pub use absent::Gpu;
#[cfg(feature = "gpu")]
pub use zfarray_gpu::Gpu;

#[derive(clap::Args, Clone, Copy)]
pub struct GpuOption {
    /// Code the blocks on a GPU, with the same result: a fixed rate, or the accuracy of a .zfa file
    #[arg(long, hide = !cfg!(feature = "gpu"))]
    gpu: bool,
}

impl GpuOption {
    pub fn is_set(self) -> bool {
        self.gpu
    }

    pub fn open(self) -> Result<Option<Gpu>> {
        let gpu = self.gpu.then(Gpu::new).transpose()?;
        if let Some(name) = gpu.as_ref().filter(|gpu| gpu.is_software()).map(Gpu::name) {
            eprintln!(
                "zfarray: warning: no GPU was found, and the software driver {name} is slower \
                 than leaving out --gpu"
            );
        }
        Ok(gpu)
    }
}

/// A type without values, so that its users compile either way.
#[cfg(not(feature = "gpu"))]
mod absent {
    use std::ops::Range;

    use zfarray::coded::{Coded, Stored};
    use zfarray::{Error, ErrorKind, Mode, Result};

    pub enum Gpu {}

    impl Gpu {
        pub fn new() -> Result<Self> {
            let message = "--gpu needs a build with the feature: cargo install --features gpu";
            Err(Error::new(ErrorKind::Device, message))
        }

        pub fn name(&self) -> &str {
            match *self {}
        }

        pub fn is_software(&self) -> bool {
            match *self {}
        }

        pub fn encode_piece<T>(&self, _: &[Range<usize>], _: &[T], _: Mode) -> Result<Coded> {
            match *self {}
        }

        pub fn decode_piece<T>(
            &self,
            _: &[Range<usize>],
            _: &Stored<T>,
            _: &mut [T],
        ) -> Result<()> {
            match *self {}
        }
    }
}
