//! One interface to every CubeCL runtime, with errors where CubeCL would panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytemuck::Pod;
use cubecl::bytes::Bytes;
use cubecl::cuda::{CudaDevice, CudaRuntime, install};
use cubecl::future::block_on;
use cubecl::ir::DeviceProperties;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::wgpu::{WgpuDevice, WgpuRuntime};
use zfarray::{Error, ErrorKind, Result};

use crate::kernels::Kernel;

/// What the coders need of a client. As a trait object, it keeps the runtime out of every type.
trait Client: Send + Sync {
    fn properties(&self) -> &DeviceProperties;
    fn create(&self, bytes: Vec<u8>) -> Result<Handle>;
    fn empty(&self, bytes: usize) -> Result<Handle>;
    fn read(&self, handle: Handle) -> Result<Bytes>;
    fn launch(
        &self,
        kernel: Kernel,
        cubes: u32,
        buffers: &[&Handle],
        scalars: &[u32],
    ) -> Result<()>;
    fn wait(&self) -> Result<()>;
}

/// CubeCL queues work for a thread of its own, and only logs a panic there, so a kernel that failed
/// to compile would seem to have run. Work that is started on that thread fails to its caller.
fn watched<R: Runtime, T: Send + 'static>(
    client: &ComputeClient<R>,
    work: &str,
    call: impl FnOnce() -> T + Send,
) -> Result<T> {
    guarded(|| client.exclusive(call))?.map_err(|_| failure(format!("it could not {work}")))
}

impl<R: Runtime> Client for ComputeClient<R> {
    fn properties(&self) -> &DeviceProperties {
        self.properties()
    }

    fn create(&self, bytes: Vec<u8>) -> Result<Handle> {
        let work = format!("take {} bytes", bytes.len());
        watched(self, &work, || self.create(Bytes::from_bytes_vec(bytes)))
    }

    fn empty(&self, bytes: usize) -> Result<Handle> {
        watched(self, &format!("allocate {bytes} bytes"), || {
            self.empty(bytes)
        })
    }

    fn read(&self, handle: Handle) -> Result<Bytes> {
        guarded(|| self.read_one(handle))?.map_err(failure)
    }

    #[allow(unsafe_code)]
    fn launch(
        &self,
        kernel: Kernel,
        cubes: u32,
        buffers: &[&Handle],
        scalars: &[u32],
    ) -> Result<()> {
        watched(self, "compile or launch a kernel", || {
            let mut launcher = KernelLauncher::<R>::new(kernel.settings());
            for &buffer in buffers {
                let words = buffer.size_in_used() as usize / 4;
                // SAFETY: that is the buffer's own length.
                let array = unsafe { ArrayArg::from_raw_parts(buffer.clone(), words) };
                launcher.register_array(array, u32::as_type_native_unchecked());
            }
            for &scalar in scalars {
                launcher.register_scalar(scalar);
            }
            // SAFETY: only `slab` launches kernels. It sizes every buffer for the field that it
            // passes, which lies within its values. Whatever bits a block has, its decoder stops
            // within the length of the longest block, for which the staging area has room.
            unsafe { launcher.launch_unchecked(CubeCount::Static(cubes, 1, 1), kernel, self) }
        })
    }

    fn wait(&self) -> Result<()> {
        guarded(|| block_on(self.sync()))?.map_err(failure)
    }
}

pub fn unavailable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

fn failure(cause: impl std::fmt::Display) -> Error {
    unavailable(format!("the GPU failed: {cause}"))
}

/// CubeCL reports a device that is lost or cannot be opened by panicking.
fn guarded<T>(call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        failure(text.unwrap_or("CubeCL panicked"))
    })
}

pub struct Device {
    client: Box<dyn Client>,
    pub name: String,
    pub is_software: bool,
}

impl Device {
    pub fn new<R: Runtime>(client: ComputeClient<R>, name: String) -> Result<Self> {
        if !client
            .properties()
            .supports_type(u64::as_type_native_unchecked())
        {
            return Err(unavailable(format!(
                "{name} has no 64-bit integers, without which it cannot give the CPU's bytes"
            )));
        }
        Ok(Self {
            client: Box::new(client),
            name,
            is_software: false,
        })
    }

    #[allow(unsafe_code)]
    pub fn cuda(index: usize) -> Result<Self> {
        let lacks = |what: &str| Err(unavailable(format!("CUDA is not available: {what}")));
        // SAFETY: this loads NVIDIA's driver, as any use of CUDA does.
        if !unsafe { cudarc::driver::sys::is_culib_present() } {
            return lacks("the driver's library, libcuda, was not found");
        }
        // SAFETY: the same, for NVIDIA's compiler.
        if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
            return lacks("the toolkit's compiler, libnvrtc, was not found");
        }
        if install::cuda_path().is_none() {
            return lacks("the toolkit's headers were not found; set CUDA_PATH");
        }
        let name = guarded(|| {
            use cudarc::driver::result::{device, init};
            init()?;
            device::get_name(device::get(index.try_into().unwrap_or(i32::MAX))?)
        })?;
        let name = match name {
            Ok(name) => format!("{name} (CUDA)"),
            Err(error) => return lacks(&format!("device {index} gives {:?}", error.0)),
        };
        Self::new(
            guarded(|| CudaRuntime::client(&CudaDevice { index }))?,
            name,
        )
    }

    pub fn vulkan() -> Result<Self> {
        // The request that CubeCL makes, and unwraps.
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let request = instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        });
        let adapter = block_on(request)
            .map_err(|_| unavailable("Vulkan is not available: no driver has a device"))?;
        let info = adapter.get_info();
        let client = guarded(|| WgpuRuntime::client(&WgpuDevice::DefaultDevice))?;
        Ok(Self {
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            ..Self::new(client, format!("{} (Vulkan)", info.name))?
        })
    }

    pub fn properties(&self) -> &DeviceProperties {
        self.client.properties()
    }

    /// The size of the largest buffer.
    pub fn largest_buffer(&self) -> usize {
        (self.properties().memory.max_page_size.try_into()).unwrap_or(usize::MAX)
    }

    /// The bytes to allocate for at least this many: whole words, and never none.
    fn room_for(&self, bytes: usize) -> Result<usize> {
        let (name, largest) = (&self.name, self.largest_buffer());
        if bytes > largest {
            let message = format!("{name} has no buffer of {bytes} bytes: its limit is {largest}");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(bytes.next_multiple_of(4).max(8))
    }

    /// A buffer for `count` of `T`, with arbitrary contents.
    pub fn empty<T>(&self, count: usize) -> Result<Handle> {
        let room = self.room_for(count.saturating_mul(size_of::<T>()))?;
        self.client.empty(room)
    }

    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Handle> {
        let room = self.room_for(size_of_val(items))?;
        let mut bytes = Vec::with_capacity(room);
        bytes.extend_from_slice(bytemuck::cast_slice(items));
        bytes.resize(room, 0);
        self.client.create(bytes)
    }

    /// The first `count` of a buffer's `T`s.
    pub fn download<T: Pod>(&self, buffer: &Handle, count: usize) -> Result<Vec<T>> {
        let bytes = self.read(buffer, count * size_of::<T>())?;
        Ok(bytemuck::pod_collect_to_vec(
            &bytes[..count * size_of::<T>()],
        ))
    }

    /// At least the first `count` of a buffer's bytes.
    pub fn read(&self, buffer: &Handle, count: usize) -> Result<Bytes> {
        // On Vulkan, reading does not report a kernel that failed.
        self.wait()?;
        let unwanted = (buffer.size_in_used()).saturating_sub(self.room_for(count)? as u64);
        self.client.read(buffer.clone().offset_end(unwanted))
    }

    pub fn launch(
        &self,
        kernel: Kernel,
        cubes: usize,
        buffers: &[&Handle],
        scalars: &[u32],
    ) -> Result<()> {
        self.client.launch(kernel, cubes as u32, buffers, scalars)
    }

    /// Waits for the kernels, and reports any that failed.
    pub fn wait(&self) -> Result<()> {
        self.client.wait()
    }
}
