//! Checks the device's bytes against the CPU's, then times it from device buffer to device buffer,
//! beside a plain copy.
//!
//! `cargo bench -p zfarray-gpu [-- MIB]` uses fields of that many MiB, by default 1024.

#[path = "../../../benches/common/fields.rs"]
mod fields;

use std::error::Error;
use std::time::Instant;

use cubecl::cuda::CudaRuntime;
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::wgpu::WgpuRuntime;
use zfarray::Mode;
use zfarray_gpu::{Buffer, Gpu};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MODES: [Mode; 4] = [
    Mode::Rate(8.0),
    Mode::Rate(16.0),
    Mode::Accuracy(1e-3),
    Mode::Accuracy(1e-5),
];

#[cube(launch_unchecked)]
fn copy<N: Size>(from: &Array<Vector<u32, N>>, to: &mut Array<Vector<u32, N>>) {
    for index in range_stepped(ABSOLUTE_POS, from.len(), CUBE_COUNT * CUBE_DIM as usize) {
        to[index] = from[index];
    }
}

fn main() -> Result<()> {
    let size = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let mebibytes: f64 = size.map_or(Ok(1024.0), |size| size.parse())?;
    let bytes = ((mebibytes * 1024.0) as usize).max(1) << 10;
    let gpu = Gpu::new()?;
    println!("{}, fields of {mebibytes} MiB", gpu.name());
    println!("GB/s of uncompressed values, and in brackets as a share of the copy's\n");
    println!(
        "| field | mode | bits per value | copy | encode | decode |\n|---|---|---|---|---|---|"
    );
    match Gpu::cuda(0) {
        Ok(_) => run(&gpu, &CudaRuntime::client(&Default::default()), bytes),
        Err(_) => run(&gpu, &WgpuRuntime::client(&Default::default()), bytes),
    }
}

fn run<R: Runtime>(gpu: &Gpu, client: &ComputeClient<R>, bytes: usize) -> Result<()> {
    let (narrow, wide) = (bytes / 4, bytes / 8);
    measure::<R, f32, 1>(gpu, client, narrow)?;
    measure::<R, f32, 2>(gpu, client, narrow)?;
    measure::<R, f32, 3>(gpu, client, narrow)?;
    measure::<R, f64, 1>(gpu, client, wide)?;
    measure::<R, f64, 2>(gpu, client, wide)?;
    measure::<R, f64, 3>(gpu, client, wide)
}

fn measure<R: Runtime, T: zfarray::Float, const D: usize>(
    gpu: &Gpu,
    client: &ComputeClient<R>,
    len: usize,
) -> Result<()> {
    let side = 1_usize << (len.ilog2() / D as u32);
    let mut shape = [side; D];
    shape[0] = len / side.pow(D as u32 - 1);
    let values = fields::waves::<T>(&shape);
    let len = values.len();
    let (input, mut output) = (gpu.upload(&values)?, gpu.allocate(len)?);
    let speed = |seconds: f64| size_of_val(&values[..]) as f64 / seconds / 1e9;
    let copied = speed(median_seconds(|| copy_buffer(client, &input, &output))?);
    for mode in MODES {
        let name = format!("{} {shape:?} | {mode}", std::any::type_name::<T>());
        let encoded = gpu.encode(shape, &input, mode)?;
        let expected = zfarray::Array::from_slice(shape, &values, mode)?;
        if file_of(&encoded.to_array()?)? != file_of(&expected)? {
            return Err(format!("{name}: the bytes are not the CPU's").into());
        }
        encoded.decode_into(&mut output)?;
        if output.to_vec()? != expected.to_vec() {
            return Err(format!("{name}: the values are not the CPU's").into());
        }

        let encode = speed(median_seconds(|| {
            Ok(gpu.encode(shape, &input, mode).map(drop)?)
        })?);
        let decode = speed(median_seconds(|| Ok(encoded.decode_into(&mut output)?))?);
        println!(
            "| {name} | {:.1} | {copied:.1} | {encode:.1} ({:.2}) | {decode:.1} ({:.2}) |",
            8.0 * encoded.device_bytes() as f64 / len as f64,
            encode / copied,
            decode / copied,
        );
    }
    Ok(())
}

#[allow(unsafe_code)]
fn copy_buffer<R: Runtime, T: zfarray::Float>(
    client: &ComputeClient<R>,
    from: &Buffer<T>,
    to: &Buffer<T>,
) -> Result<()> {
    const THREADS: usize = 256;
    let words = from.len() * size_of::<T>() / 4;
    let cubes = (words / 4).div_ceil(THREADS).min(u16::MAX.into());
    // SAFETY: both buffers have that many words, and the kernel stays within `from`.
    unsafe {
        copy::launch_unchecked(
            client,
            CubeCount::new_1d(cubes as u32),
            CubeDim::new_1d(THREADS as u32),
            4,
            ArrayArg::from_raw_parts(from.handle().clone(), words),
            ArrayArg::from_raw_parts(to.handle().clone(), words),
        );
    }
    Ok(block_on(client.sync())?)
}

/// Times a call that waits for the device, so launches and allocations count. The first, which may
/// compile a kernel, is the slowest and so is not the median.
fn median_seconds(mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let time = |_| {
        let start = Instant::now();
        call().map(|()| start.elapsed().as_secs_f64())
    };
    let mut seconds = (0..9).map(time).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[seconds.len() / 2])
}

fn file_of<T: zfarray::Float, const D: usize>(array: &zfarray::Array<T, D>) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    array.write_to(&mut file)?;
    Ok(file)
}
