//! Arrays with a history, and buffers that belong to the caller.

use zfarray::{Array2, Mode};
use zfarray_gpu::Gpu;
use zfarray_gpu::cubecl::Runtime;
use zfarray_gpu::cubecl::wgpu::WgpuRuntime;

use crate::{GPU, assert_same, fields, file_of};

const SHAPE: [usize; 2] = [203, 120];

fn check_upload(array: &Array2<f64>, case: &str) -> usize {
    let mut flushed = array.clone();
    flushed.flush();
    let gpu = GPU.clone().with_slab_bytes(50_000);
    let uploaded = gpu.upload_array(array).unwrap();
    let mut values = uploaded.decode().unwrap().to_vec().unwrap();
    assert_same(&values, &flushed.to_vec(), case);
    assert_same(
        &file_of(&uploaded.to_array().unwrap()),
        &file_of(&flushed),
        case,
    );
    values.fill(1.0);
    gpu.decompress(array, &mut values).unwrap();
    assert_same(&values, &flushed.to_vec(), case);
    uploaded.device_bytes()
}

#[test]
fn rewritten_and_retuned_arrays_upload() {
    for mode in [Mode::Rate(8.0), Mode::Accuracy(1e-3)] {
        check_upload(&Array2::from_elem(SHAPE, 0.7, mode).unwrap(), "constant");
        let mut array = Array2::from_slice(SHAPE, &fields::waves(&SHAPE), mode).unwrap();
        for index in (9000..20_000).step_by(37) {
            array[index] += 0.123;
        }
        array[[202, 119]] = f64::INFINITY;
        check_upload(&array, "with pending writes");
        let others = [
            Mode::Lossless,
            Mode::Accuracy(1e-9),
            Mode::Rate(3.0),
            Mode::Precision(9),
        ];
        for (band, other) in others.into_iter().enumerate() {
            array
                .set_region_mode([40 * band..40 * band + 9, 8..50], other)
                .unwrap();
        }
        check_upload(&array, "with mixed modes");
    }
}

#[test]
fn missing_values_upload_compressed() {
    let mut values = fields::waves::<f64>(&SHAPE);
    values[..12_000].fill(-9999.0);
    for mode in [Mode::Rate(8.0), Mode::Accuracy(1e-3)] {
        let array = Array2::from_slice_with_missing(SHAPE, &values, mode, -9999.0).unwrap();
        let bytes = check_upload(&array, "half missing");
        assert!(
            bytes < size_of_val(&values[..]) / 6,
            "{bytes} bytes at {mode}"
        );
    }
}

#[test]
fn the_callers_own_handles_are_coded_in_place() {
    let client = WgpuRuntime::client(&Default::default());
    let gpu = Gpu::from_client(client.clone()).unwrap();
    let values = fields::waves::<f32>(&[1000]);
    let padded = [&[9.0; 256], &values[..], &[9.0; 3]].concat();
    let whole = client.create_from_slice(bytemuck::cast_slice(&padded));
    let handle = whole.clone().offset_start(1024).offset_end(12);
    let mut buffer = gpu.wrap::<f32>(handle.clone()).unwrap();
    let encoded = gpu.encode([1000], &buffer, Mode::Rate(8.0)).unwrap();
    assert_eq!(encoded.device_bytes(), 1000);
    encoded.decode_into(&mut buffer).unwrap();

    let expected = zfarray::Array1::from_slice([1000], &values, Mode::Rate(8.0)).unwrap();
    let expected = [&[9.0; 256], &expected.to_vec()[..], &[9.0; 3]].concat();
    let bytes = client.read_one(whole).unwrap();
    assert_same(
        &bytes,
        bytemuck::cast_slice(&expected),
        "the caller's buffer",
    );
    let error = gpu.wrap::<f32>(handle.offset_start(4)).unwrap_err();
    assert!(error.to_string().contains("offset 1028"), "{error}");
}
