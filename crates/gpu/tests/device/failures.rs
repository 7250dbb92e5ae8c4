//! Errors that name their cause.

use zfarray::{Array1, ErrorKind, Mode, Result, zfp};
use zfarray_gpu::Gpu;

use crate::GPU;

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn bad_arguments_are_refused() {
    let (values, rate, invalid) = ([1.5_f32; 16], Mode::Rate(8.0), ErrorKind::InvalidArgument);
    let buffer = GPU.upload(&values).unwrap();
    assert_fails(
        GPU.encode([17], &buffer, rate),
        invalid,
        "17 values, not 16",
    );
    assert_fails(
        GPU.encode([usize::MAX, 3], &buffer, rate),
        invalid,
        "not 16",
    );
    assert_fails(GPU.compress([2; 4], &values, rate), invalid, "1 to 3 axes");
    assert_fails(
        GPU.compress([16], &values, Mode::Lossless),
        invalid,
        "not lossless",
    );
    assert_fails(
        GPU.compress([16], &values, Mode::Rate(1.0)),
        invalid,
        "out of range",
    );
    assert_fails(
        GPU.compress([16], &values, Mode::Accuracy(f64::NAN)),
        invalid,
        "tolerance",
    );
    assert_fails(GPU.allocate::<f32>(1 << 32), invalid, "2^32");

    let encoded = GPU.encode([16], &buffer, rate).unwrap();
    assert_fails(
        encoded.decode_into(&mut GPU.allocate(15).unwrap()),
        invalid,
        "not 15",
    );
    let precise = Array1::from_slice([16], &values, Mode::Precision(9)).unwrap();
    assert_fails(GPU.upload_array(&precise), invalid, "not precision 9");
    let stream = precise.to_zfp().unwrap();
    assert_fails(GPU.upload_zfp::<f32, 1>(&stream), invalid, "fixed rate");
    assert_fails(
        GPU.decompress_zfp(&stream, &mut [0.0_f32; 16]),
        invalid,
        "fixed rate",
    );
}

#[test]
fn streams_fail_as_on_the_cpu() {
    let mut values = [1.5_f32; 400];
    let stream = GPU.compress_zfp(&values, &[400], 8.0).unwrap();
    let cut = GPU.decompress_zfp(&stream[..300], &mut values);
    assert_fails(cut, ErrorKind::Truncated, "cut short");
    let other_type = GPU.decompress_zfp(&stream, &mut [0.0_f64; 400]);
    assert_fails(other_type, ErrorKind::InvalidArgument, "f32");

    values[321] = f32::NAN;
    let expected = zfp::compress(&values, &[400], zfp::Mode::Rate(8.0)).unwrap_err();
    let refused = GPU
        .clone()
        .with_slab_bytes(400)
        .compress_zfp(&values, &[400], 8.0);
    assert_fails(refused, ErrorKind::UnsupportedValue, &expected.to_string());
}

#[test]
fn what_the_device_lacks_is_an_error() {
    assert_fails(Gpu::cuda(999), ErrorKind::Device, "CUDA is not available");
    if !GPU.name().contains("llvmpipe") {
        return eprintln!("skipped: the limits of the software driver, since this is another");
    }
    assert_fails(
        GPU.allocate::<f64>(1 << 31),
        ErrorKind::OutOfMemory,
        "its limit",
    );
    let too_long = GPU.compress([4; 3], &[0.0_f64; 64], Mode::Rate(128.0));
    assert_fails(too_long, ErrorKind::Device, "shared memory");
}
