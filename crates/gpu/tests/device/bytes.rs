//! The device gives the CPU's bytes and values.

use zfarray::{Mode, zfp};

use crate::{GPU, Value, assert_same, check, fields, noise, of, patchwork};

/// From the least, where a block is only its header. One kernel serves each eight rates.
fn rates<T: Value>(rank: usize) -> [f64; 5] {
    let header = if size_of::<T>() == 4 { 9.0 } else { 12.0 };
    let cells = f64::from(1 << (2 * rank));
    [header / cells, (header + 2.0) / cells, 3.3, 7.77, 8.0]
}

fn fixed_rate<T: Value, const D: usize>(aligned: [usize; D], ragged: [usize; D]) {
    for shape in [aligned, ragged] {
        for with_exceptions in [false, true] {
            let values = patchwork::<T>(&shape, with_exceptions);
            for rate in rates::<T>(D).into_iter().filter(|&rate| rate <= 8.0) {
                check(&GPU, shape, &values, Mode::Rate(rate));
            }
        }
    }
    // Enough for every plane of an `f64`, and for padding after them.
    let values = patchwork::<T>(&aligned, false);
    for rate in [64.25, 72.0] {
        check(&GPU, aligned, &values, Mode::Rate(rate));
    }
}

fn grid<T: Value, const D: usize>(aligned: [usize; D], ragged: [usize; D]) {
    let smallest = (T::min_positive_value() * T::epsilon()).to_f64().unwrap();
    let huge = T::max_value().to_f64().unwrap() / 1e4;
    for shape in [aligned, ragged] {
        let values = patchwork::<T>(&shape, true);
        for tolerance in [
            0.5,
            1.0 / 1024.0,
            1e-8,
            1e-17,
            1e3 * smallest,
            5e-324,
            huge,
            f64::MAX,
        ] {
            check(&GPU, shape, &values, Mode::Accuracy(tolerance));
        }
    }
}

macro_rules! for_each_kind {
    ($($module:ident: $type:ty, $aligned:expr, $ragged:expr;)*) => {$(
        mod $module {
            #[test]
            fn fixed_rate() {
                super::fixed_rate::<$type, _>($aligned, $ragged);
            }

            #[test]
            fn grid() {
                super::grid::<$type, _>($aligned, $ragged);
            }
        }
    )*};
}

for_each_kind! {
    f32_1d: f32, [5000], [4503];
    f64_1d: f64, [5000], [4501];
    f32_2d: f32, [258, 36], [131, 45];
    f64_2d: f64, [257, 36], [130, 46];
    f32_3d: f32, [129, 7, 12], [66, 9, 10];
    f64_3d: f64, [131, 6, 12], [65, 11, 9];
}

const BOTH: [Mode; 2] = [Mode::Rate(7.3), Mode::Accuracy(1e-3)];

#[test]
fn every_partial_block_is_padded_as_on_the_cpu() {
    let values: Vec<f32> = (0..64).map(|seed| of(noise(seed))).collect();
    for mode in BOTH {
        for cell in 0..64 {
            let shape = [cell / 16 + 1, cell / 4 % 4 + 1, cell % 4 + 1];
            check(&GPU, shape, &values[..shape.iter().product()], mode);
        }
    }
}

#[test]
fn empty_shapes_work() {
    for mode in BOTH {
        check::<f32, 1>(&GPU, [0], &[], mode);
        check::<f64, 3>(&GPU, [5, 0, 4], &[], mode);
    }
}

#[test]
fn slabs_change_nothing() {
    // Whole layers, parts of four layers, and parts of a row of blocks.
    for slab_bytes in [9000, 3000, 700] {
        let gpu = GPU.clone().with_slab_bytes(slab_bytes);
        for mode in BOTH {
            check(
                &gpu,
                [62, 13, 14],
                &patchwork::<f32>(&[62, 13, 14], true),
                mode,
            );
            check(&gpu, [62, 52], &patchwork::<f64>(&[62, 52], true), mode);
            check(&gpu, [4999], &patchwork::<f64>(&[4999], true), mode);
        }
    }
}

#[test]
fn offsets_are_summed_over_several_runs_of_tiles() {
    let values: Vec<f32> = (0..600_000)
        .map(|i| of(noise(i) * (i % 1001) as f64))
        .collect();
    check(&GPU, [values.len()], &values, Mode::Accuracy(0.5));
}

#[test]
fn streams_are_those_of_zfp() {
    let (shape, gpu) = ([50, 7, 12], GPU.clone().with_slab_bytes(5000));
    let values = patchwork::<f64>(&shape, false);
    // The second needs the long header, after which no block starts on a byte.
    for rate in [7.3, 71.0] {
        let expected = zfp::compress(&values, &shape, zfp::Mode::Rate(rate)).unwrap();
        assert_same(
            &gpu.compress_zfp(&values, &shape, rate).unwrap(),
            &expected,
            "from a slice",
        );
        let encoded = gpu.encode(shape, &gpu.upload(&values).unwrap(), Mode::Rate(rate));
        assert_same(
            &encoded.unwrap().to_zfp().unwrap(),
            &expected,
            "from a buffer",
        );
        check_stream::<f64, 3>(&expected);
    }
}

fn check_stream<T: Value, const D: usize>(stream: &[u8]) {
    let gpu = GPU.clone().with_slab_bytes(5000);
    let (expected, _) = zfp::decompress::<T>(stream).unwrap();
    let mut out = vec![T::one(); expected.len()];
    gpu.decompress_zfp(stream, &mut out).unwrap();
    assert_same(&out, &expected, "to a slice");
    let uploaded = gpu.upload_zfp::<T, D>(stream).unwrap();
    assert_same(
        &uploaded.decode().unwrap().to_vec().unwrap(),
        &expected,
        "to a buffer",
    );
}

#[test]
fn random_bits_decode_as_on_the_cpu() {
    fn random<T: Value, const D: usize>(shape: [usize; D], rate: f64) {
        let zeros = vec![T::zero(); shape.iter().product()];
        let mut stream = zfp::compress(&zeros, &shape, zfp::Mode::Rate(rate)).unwrap();
        for (seed, byte) in (0..).zip(&mut stream).skip(19) {
            *byte = zfarray_codec::scramble(seed) as u8;
        }
        check_stream::<T, D>(&stream);
    }
    random::<f32, 1>([8000], 7.75);
    random::<f64, 2>([200, 200], 70.0);
    random::<f32, 3>([40, 40, 40], 6.1);
}

#[test]
fn real_fields_keep_their_bytes() {
    fn each<T: Value + npyz::Deserialize>() {
        for fields::Field { shape, values, .. } in fields::real::<T>() {
            let layer: usize = shape[1..].iter().product();
            let layers = shape[0].min((100_000 / layer).max(5));
            let values = &values[..layers * layer];
            let middle = values[values.len() / 2].abs().to_f64().unwrap();
            for mode in [Mode::Rate(8.0), Mode::Accuracy(1e-4 * middle.max(1e-9))] {
                match shape[1..] {
                    [] => check(&GPU, [layers], values, mode),
                    [x] => check(&GPU, [layers, x], values, mode),
                    [y, ..] => check(&GPU, [layers, y, layer / y], values, mode),
                }
            }
        }
    }
    each::<f32>();
    each::<f64>();
}
