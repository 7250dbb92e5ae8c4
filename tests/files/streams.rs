//! Arrays to and from zfp streams.

use zfarray::zfp::{self, Decoder, Encoder};
use zfarray::{Array, Array1, Array2, Array3, ErrorKind, Float, Mode};

use crate::{bytes_of, field, motley, same_bits};

fn keeps_the_bits<T: Float + zfp::Value, const D: usize>(shape: [usize; D]) {
    let values = field::<T>(shape.iter().product());
    for (own, standard) in [
        (Mode::Rate(7.25), zfp::Mode::Rate(7.25)),
        (Mode::Rate(33.0), zfp::Mode::Rate(33.0)),
        (Mode::Precision(11), zfp::Mode::Precision(11)),
        (Mode::Precision(64), zfp::Mode::Precision(64)),
        (Mode::Lossless, zfp::Mode::Reversible),
    ] {
        let array = Array::from_slice(shape, &values, own).unwrap();
        let stream = zfp::compress(&values, &shape, standard).unwrap();
        assert!(array.to_zfp().unwrap() == stream, "{shape:?} {own}");
        let adopted = Array::<T, D>::from_zfp(&stream).unwrap();
        assert!(bytes_of(&adopted) == bytes_of(&array), "{shape:?} {own}");
    }
}

#[test]
fn zfp_blocks_pass_both_ways_bit_for_bit() {
    keeps_the_bits::<f64, 1>([18_001]);
    keeps_the_bits::<f32, 2>([70, 131]);
    keeps_the_bits::<f64, 3>([13, 22, 35]);
    keeps_the_bits::<f32, 4>([5, 6, 11, 30]);
}

#[test]
fn a_repeated_block_is_written_out_each_time() {
    let array = Array2::from_elem([40, 40], 2.5_f32, Mode::Lossless).unwrap();
    let stream = zfp::compress(&[2.5_f32; 1600], &[40, 40], zfp::Mode::Reversible).unwrap();
    assert!(array.to_zfp().unwrap() == stream);
}

#[test]
fn other_arrays_become_reversible_streams_of_their_values() {
    let mut written = Array2::from_slice([9, 14], &field(126), Mode::Rate(8.0)).unwrap();
    written[[2, 3]] = f32::NAN;
    let accurate = Array2::from_slice([9, 14], &field(126), Mode::Accuracy(0.01)).unwrap();
    for mut array in [motley(), written, accurate] {
        let stream = array.to_zfp().unwrap();
        array.flush();
        assert_eq!(
            zfp::Header::read(&stream).unwrap().mode,
            zfp::Mode::Reversible
        );
        assert!(same_bits(
            &zfp::decompress(&stream).unwrap().0,
            &array.to_vec()
        ));
    }
}

#[test]
fn other_streams_keep_their_values_or_take_the_mode_that_is_asked() {
    let (shape, values) = ([9, 30, 41], field::<f64>(9 * 30 * 41));
    let stream = zfp::compress(&values, &shape, zfp::Mode::Accuracy(1e-3)).unwrap();
    let decoded = zfp::decompress::<f64>(&stream).unwrap().0;
    let exact = Array3::<f64>::from_zfp(&stream).unwrap();
    assert!(exact.mode() == Mode::Lossless && exact.to_vec() == decoded);

    let mode = Mode::Accuracy(0.01);
    let recoded: Array3<f64> = Decoder::new()
        .decompress_array(&stream, Some(mode))
        .unwrap();
    assert!(recoded == Array3::from_slice(shape, &decoded, mode).unwrap());

    let encoder = Encoder::new(zfp::Mode::Rate(5.0)).without_header();
    assert!(encoder.compress_array(&exact).unwrap() == encoder.compress(&decoded, &shape).unwrap());
}

#[test]
fn bad_streams_and_shapes_are_errors() {
    for mode in [
        zfp::Mode::Rate(9.0),
        zfp::Mode::Precision(9),
        zfp::Mode::Accuracy(0.1),
    ] {
        let encoder = Encoder::new(mode).padding(zfp::Padding::Byte);
        let stream = encoder.compress(&field::<f64>(50), &[50]).unwrap();
        for length in 0..stream.len() {
            let cut = Array1::<f64>::from_zfp(&stream[..length]).unwrap_err();
            assert_eq!(cut.kind(), ErrorKind::Truncated);
        }
        assert!(
            Array2::<f64>::from_zfp(&stream)
                .unwrap_err()
                .to_string()
                .contains("1-D, not 2-D")
        );
        assert!(Array1::<f32>::from_zfp(&stream).is_err());
        let limited = Decoder::new()
            .limit(399)
            .decompress_array::<f64, 1>(&stream, None);
        assert_eq!(limited.unwrap_err().kind(), ErrorKind::TooLarge);
    }
    let long = Array3::<f32>::zeros([65537, 1, 1], Mode::Lossless).unwrap();
    assert!(long.to_zfp().unwrap_err().to_string().contains("65536"));
}
