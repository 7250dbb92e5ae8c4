//! `zfarray::zfp` against zfp-rs, and on the inputs that zfp gets wrong.

mod common;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use zfarray::ErrorKind;
use zfarray::zfp::{self, Decoder, Encoder, Header, Mode, Padding, Value, ValueType};
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpFieldMut, ZfpHeaderMask, ZfpScalar};

use common::same_bits;

trait Sample: Value + ZfpScalar + Default + PartialEq + num_traits::NumCast {}
impl<T: Value + ZfpScalar + Default + PartialEq + num_traits::NumCast> Sample for T {}

/// Waves with some noise, and stretches of zeros.
fn field<T: Sample>(shape: &[usize], seed: u64) -> Vec<T> {
    let value = |index: usize| {
        let noise = (seed ^ index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (56 + seed % 8);
        let wave = 1e4 * (0.05 * index as f64).sin() + noise as f64;
        num_traits::cast(if index / 90 % 5 == 3 { 0.0 } else { wave }).unwrap()
    };
    (0..shape.iter().product()).map(value).collect()
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    (1..=4usize)
        .prop_flat_map(|rank| prop::collection::vec(1..[400, 80, 20, 10usize][rank - 1], rank))
}

fn modes() -> impl Strategy<Value = Mode> {
    let expert = (
        1..300u32,
        19..3000u32,
        1..=64u32,
        prop_oneof![-30..10, Just(-1075)],
    );
    prop_oneof![
        (3.0..70.0).prop_map(|rate: f64| Mode::Rate(rate.min(65.0))),
        (1..=64u32).prop_map(Mode::Precision),
        (0.1..500.0).prop_map(Mode::Accuracy),
        Just(Mode::Accuracy(0.0)),
        Just(Mode::Reversible),
        expert.prop_map(|(min, max_bits, max_precision, min_exponent)| {
            Mode::Expert {
                min_bits: min.min(max_bits),
                max_bits,
                max_precision,
                min_exponent,
            }
        }),
    ]
}

/// The stream that zfp-rs writes, and the values that it reads back.
fn peer<T: Sample>(values: &[T], shape: &[usize], mode: Mode) -> (Vec<u8>, Vec<T>) {
    let config = match mode {
        Mode::Rate(rate) => {
            let bits = (rate * 4f64.powi(shape.len() as i32)).round() as u32;
            ZfpConfig::expert(bits, bits, 64, -1074).unwrap()
        }
        Mode::Precision(planes) => ZfpConfig::fixed_precision(planes),
        Mode::Accuracy(tolerance) => ZfpConfig::fixed_accuracy(tolerance),
        Mode::Reversible => ZfpConfig::reversible(),
        Mode::Expert {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        } => ZfpConfig::expert(min_bits, max_bits, max_precision, min_exponent).unwrap(),
    };
    let sizes: [usize; 4] =
        std::array::from_fn(|axis| shape.iter().rev().nth(axis).map_or(0, |&n| n));
    let field = ZfpField::new(values, sizes).unwrap();
    let blocks: usize = shape.iter().map(|length| length.div_ceil(4)).product();
    let mut stream = ZfpBitStream::new(blocks * (400 + (9 << (2 * shape.len()))) + 64).unwrap();
    stream
        .write_header(&config, &field.metadata(), ZfpHeaderMask::FULL)
        .unwrap();
    let length = stream.compress(&config, &field).unwrap();
    let bytes = stream.as_bytes()[..length].to_vec();
    let mut decoded = vec![T::default(); values.len()];
    stream.rewind();
    stream.read_header(ZfpHeaderMask::FULL).unwrap();
    stream
        .decompress(&config, &mut ZfpFieldMut::new(&mut decoded, sizes).unwrap())
        .unwrap();
    (bytes, decoded)
}

fn check_against_peer<T: Sample>(shape: &[usize], mode: Mode, seed: u64) {
    let values = field::<T>(shape, seed);
    let (bytes, decoded) = peer(&values, shape, mode);
    assert!(
        zfp::compress(&values, shape, mode).unwrap() == bytes,
        "other bytes"
    );
    let (ours, our_shape) = zfp::decompress::<T>(&bytes).unwrap();
    assert!(
        same_bits(&ours, &decoded) && our_shape == shape,
        "other values"
    );
    assert!(bytes.len() <= Encoder::new(mode).max_size::<T>(shape).unwrap());
}

fn message<T>(result: zfarray::Result<T>, kind: ErrorKind) -> String {
    let error = result.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn streams_equal_those_of_zfp_rs(shape in shapes(), mode in modes(), seed: u64) {
        check_against_peer::<f32>(&shape, mode, seed);
        check_against_peer::<f64>(&shape, mode, seed);
        check_against_peer::<i32>(&shape, mode, seed);
        check_against_peer::<i64>(&shape, mode, seed);
    }

    #[test]
    fn slabs_give_the_same_bytes_and_values(shape in shapes(), mode in modes(), layers in 1..4usize, bare: bool, seed: u64) {
        let values = field::<f64>(&shape, seed);
        let (mut encoder, mut decoder) = (Encoder::new(mode), Decoder::new());
        if bare {
            encoder = encoder.without_header().padding(Padding::Byte);
            decoder = decoder.without_header(Header { value_type: ValueType::F64, shape: shape.clone(), mode });
        }
        let slab = 4 * layers * values.len() / shape[0];
        let mut writer = encoder.writer(Vec::new(), &shape).unwrap();
        values.chunks(slab).for_each(|slab| writer.write(slab).unwrap());
        let stream = writer.finish().unwrap();
        prop_assert!(stream == encoder.compress(&values, &shape).unwrap());

        let (mut reader, mut decoded) = (decoder.reader(&stream[..]).unwrap(), vec![0.0; values.len()]);
        decoded.chunks_mut(slab).for_each(|slab| reader.read(slab).unwrap());
        prop_assert!(same_bits(&decoded, &peer(&values, &shape, mode).1));
    }

    #[test]
    fn any_order_and_direction_of_axes_gives_the_same_stream(shape in shapes(), mode in modes(), seed: u64) {
        let rank = shape.len();
        let (mut strides, mut span, mut origin) = (vec![0; rank], 1 + seed as usize % 2, 0);
        for axis in (0..rank).map(|step| (rank + (seed >> 8) as usize % rank - 1 - step + rank) % rank) {
            let backwards = seed >> (16 + axis) & 1 == 1;
            strides[axis] = if backwards { -(span as isize) } else { span as isize };
            origin += usize::from(backwards) * span * (shape[axis] - 1);
            span *= shape[axis];
        }
        let scatter = |values: &[f32]| {
            let mut memory = vec![-1.0; span];
            for (mut index, &value) in values.iter().enumerate() {
                let mut place = origin as isize;
                for axis in (0..rank).rev() {
                    place += (index % shape[axis]) as isize * strides[axis];
                    index /= shape[axis];
                }
                memory[place as usize] = value;
            }
            memory
        };
        let values = field::<f32>(&shape, seed);
        let (stream, decoded) = peer(&values, &shape, mode);
        prop_assert!(Encoder::new(mode).compress_strided(&scatter(&values), &shape, &strides).unwrap() == stream);
        let mut memory = vec![-1.0; span];
        Decoder::new().decompress_strided(&stream, &mut memory, &strides).unwrap();
        prop_assert!(same_bits(&memory, &scatter(&decoded)));
    }

    #[test]
    fn a_tolerance_holds_or_is_refused(shape in shapes(), log_tolerance in -50.0..0.0, seed: u64) {
        fn check<T: Sample>(shape: &[usize], tolerance: f64, seed: u64) {
            let as_float = |value: &T| value.to_f64().unwrap();
            let values = field::<f64>(shape, seed);
            let values: Vec<T> = values.iter().map(|value| num_traits::cast((value / 1e4).powi(7)).unwrap()).collect();
            let (bytes, decoded) = peer(&values, shape, Mode::Accuracy(tolerance));
            let holds = values.iter().zip(&decoded).all(|(a, b)| (as_float(a) - as_float(b)).abs() <= tolerance);
            match zfp::compress(&values, shape, Mode::Accuracy(tolerance)) {
                Ok(stream) => assert!(holds && stream == bytes),
                Err(error) => assert!(!holds && error.kind() == ErrorKind::UnsupportedValue, "{error}"),
            }
        }
        check::<f32>(&shape, 2f64.powf(log_tolerance * 0.7), seed);
        check::<f64>(&shape, 2f64.powf(log_tolerance - 25.0), seed);
    }
}

#[test]
fn threads_change_nothing() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let shapes = [&[200_003][..], &[401, 499], &[50, 61, 67], &[2, 31, 37, 70]];
    for shape in shapes {
        // Rate 33 has the long header, after which blocks do not start on a byte.
        for mode in [
            Mode::Rate(7.3),
            Mode::Rate(33.0),
            Mode::Accuracy(0.5),
            Mode::Reversible,
        ] {
            pool.install(|| check_against_peer::<f64>(shape, mode, 3));
        }
        let mut values = field::<f32>(shape, 1);
        (values[0], values[150_000]) = (f32::INFINITY, f32::NAN);
        let refusal = pool.install(|| zfp::compress(&values, shape, Mode::Rate(33.0)));
        assert!(message(refusal, ErrorKind::UnsupportedValue).contains("inf at index [0"));
    }
}

/// Large variable-rate streams are searched for their blocks' starts, which must find those of a
/// plain reading whether its guesses are good or bad.
#[test]
fn a_search_for_blocks_agrees_with_reading_them_in_turn() {
    fn check<T: Sample>(values: &[T], shape: &[usize], mode: Mode) {
        let (mut stream, expected) = peer(values, shape, mode);
        let read = |stream: &[u8]| zfp::decompress::<T>(stream).unwrap().0;
        assert!(same_bits(&read(&stream), &expected), "{shape:?} {mode:?}");

        // Damage leads astray, and the zeros keep the blocks from running out.
        let middle = stream.len() / 2;
        stream[middle..][..40].fill(0xa7);
        stream.resize(Encoder::new(mode).max_size::<T>(shape).unwrap(), 0);
        let mut in_turn = expected;
        let mut reader = Decoder::new().reader(&stream[..]).unwrap();
        for layer in in_turn.chunks_mut(4 * shape[1..].iter().product::<usize>()) {
            reader.read(layer).unwrap();
        }
        assert!(same_bits(&read(&stream), &in_turn), "{shape:?} {mode:?}");
    }

    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build();
    pool.unwrap().install(|| {
        for shape in [
            &[140_001][..],
            &[401, 399],
            &[62, 47, 49],
            &[30, 19, 20, 21],
        ] {
            let waves = field::<f64>(shape, 5);
            // Exponents that no earlier block had, after a long run of zeros.
            let scale = |index: usize| f64::from(index > 20_000) * 0.5f64.powi(index as i32 / 1500);
            let fading: Vec<_> = (waves.iter().enumerate())
                .map(|(at, wave)| wave * scale(at))
                .collect();
            check(&fading, shape, Mode::Precision(14));
            check(&waves, shape, Mode::Reversible);
            check(&field::<f32>(shape, 1), shape, Mode::Accuracy(0.5));
            check(&field::<i64>(shape, 2), shape, Mode::Precision(58));
        }
    });
}

#[test]
fn values_that_a_lossy_stream_cannot_hold_are_refused_by_index() {
    for odd in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        for mode in [Mode::Rate(16.0), Mode::Accuracy(1e-3), Mode::Precision(20)] {
            let refusal = zfp::compress(&[1.5, 2.5, odd, 4.5], &[4], mode);
            assert!(message(refusal, ErrorKind::UnsupportedValue).contains("index [2]"));
            let mut values = vec![1.0; 5 * 6 * 70];
            values[(4 * 6 + 5) * 70 + 69] = odd as f32;
            let refusal = zfp::compress(&values, &[5, 6, 70], mode);
            assert!(message(refusal, ErrorKind::UnsupportedValue).contains("index [4, 5, 69]"));
        }
    }
    let refusal = zfp::compress(&[280.5, 281.25, 1e35, 282.0], &[4], Mode::Accuracy(0.01));
    let text = message(refusal, ErrorKind::UnsupportedValue);
    assert!(
        text.contains("280.5 at index [0]") && text.contains("1e35 at index [2]"),
        "{text}"
    );
    let refusal = zfp::compress(&[3e7f32, 0.01, 0.02, 0.03], &[4], Mode::Accuracy(1e-3));
    assert!(message(refusal, ErrorKind::UnsupportedValue).contains("index [1]"));
    let refusal = zfp::compress(&[1e20, 1.0, 2.0, 3.0], &[4], Mode::Accuracy(1e-3));
    assert!(message(refusal, ErrorKind::UnsupportedValue).contains("index [1]"));
}

#[test]
fn tiny_and_huge_values_come_back() {
    fn check<T: Sample>(values: [T; 4]) {
        let (decoded, _) =
            zfp::decompress::<T>(&zfp::compress(&values, &[4], Mode::Rate(32.0)).unwrap()).unwrap();
        let largest = values
            .iter()
            .fold(0.0, |largest, value| value.to_f64().unwrap().max(largest));
        for (value, decoded) in values.iter().zip(decoded) {
            assert!(
                (value.to_f64().unwrap() - decoded.to_f64().unwrap()).abs() <= 1e-6 * largest,
                "{decoded:?}"
            );
        }
    }
    check([1e-31f32, 2e-31, 3e-31, 2.5e-31]);
    check([1e-295, 2e-295, 3e-295, 4e-295]);
    check([1e-310, 2e-310, 3e-310, 4e-310]);
    check([f64::MAX, 0.0, 0.0, 0.0]);
    check([f32::MAX, 0.0, 0.0, 0.0]);
}

#[test]
fn every_cut_is_an_error_and_no_flipped_bit_panics() {
    for mode in [
        Mode::Rate(9.0),
        Mode::Rate(33.0),
        Mode::Accuracy(1.0),
        Mode::Reversible,
    ] {
        for shape in [&[70][..], &[5, 9], &[3, 5, 6], &[2, 2, 3, 5]] {
            let stream = Encoder::new(mode)
                .padding(Padding::Byte)
                .compress(&field::<f32>(shape, 0), shape)
                .unwrap();
            for cut in 0..stream.len() {
                message(zfp::decompress::<f32>(&stream[..cut]), ErrorKind::Truncated);
            }
            for bit in 0..(8 * stream.len()).min(1500) {
                let mut damaged = stream.clone();
                damaged[bit / 8] ^= 1 << (bit % 8);
                let result = zfp::decompress::<f32>(&damaged);
                assert!(
                    bit >= 34 || result.is_err(),
                    "the magic and the type are checked"
                );
            }
        }
    }
}

#[test]
fn a_stream_of_8_bit_words_is_read_and_written() {
    let stream =
        b"\x7a\x66\x70\x05\x33\x00\x00\x00\x00\x00\x90\xca\x05\x68\x71\x00\xb5\x0a\x00\x00\x00";
    let values = [1.5, 2.5, 3.25, 4.5];
    assert_eq!(zfp::decompress(stream).unwrap(), (values.to_vec(), vec![4]));
    let mode = Header::read(stream).unwrap().mode;
    assert_eq!(
        Encoder::new(mode)
            .padding(Padding::Byte)
            .compress(&values, &[4])
            .unwrap(),
        stream
    );
}

#[test]
fn a_header_reads_alone() {
    let expert = Mode::Expert {
        min_bits: 20,
        max_bits: 900,
        max_precision: 30,
        min_exponent: -9,
    };
    let modes = [
        Mode::Rate(2.5),
        Mode::Rate(40.0),
        Mode::Precision(9),
        Mode::Accuracy(0.25),
        Mode::Reversible,
        expert,
    ];
    for mode in modes {
        let stream = zfp::compress(&[1i32; 30], &[2, 3, 5], mode).unwrap();
        let expected = Header {
            value_type: ValueType::I32,
            shape: vec![2, 3, 5],
            mode,
        };
        assert_eq!(
            Header::read(&stream[..stream.len().min(19)]).unwrap(),
            expected
        );
    }
}

#[test]
fn bad_arguments_name_their_cause() {
    let invalid = |shape: &[usize], mode| {
        let values = vec![0.0; shape.iter().product()];
        message(
            zfp::compress::<f64>(&values, shape, mode),
            ErrorKind::InvalidArgument,
        )
    };
    for rate in [0.0, -1.0, f64::NAN, 1e9] {
        assert!(invalid(&[8], Mode::Rate(rate)).contains("rate"));
    }
    assert!(invalid(&[8], Mode::Rate(2.0)).contains("lowest rate in 1-D is 3"));
    assert!(invalid(&[8], Mode::Precision(0)).contains("precision"));
    assert!(invalid(&[8], Mode::Accuracy(-1.0)).contains("tolerance"));
    assert!(invalid(&[], Mode::Reversible).contains("0 axes"));
    assert!(invalid(&[1; 5], Mode::Reversible).contains("5 axes"));
    assert!(invalid(&[0, 4], Mode::Reversible).contains("1 to 16777216"));
    assert!(invalid(&[65537, 1, 1], Mode::Reversible).contains("1 to 65536"));
    assert!(invalid(&[1, 1, 1, 4097], Mode::Reversible).contains("1 to 4096"));

    let wrong_length = zfp::compress(&[0.0; 7], &[usize::MAX, 2], Mode::Reversible);
    assert!(message(wrong_length, ErrorKind::InvalidArgument).contains("slice has 7"));
    let stream = zfp::compress(&[0.0f64; 8], &[2, 4], Mode::Reversible).unwrap();
    assert!(
        message(zfp::decompress::<f32>(&stream), ErrorKind::InvalidArgument)
            .contains("f64 values, not f32")
    );
    assert!(
        message(
            zfp::decompress_into(&stream, &mut [0.0; 9]),
            ErrorKind::InvalidArgument
        )
        .contains("slice has 9")
    );
    let overlapping = Decoder::new().decompress_strided(&stream, &mut [0.0; 8], &[1, 1]);
    assert!(message(overlapping, ErrorKind::InvalidArgument).contains("overlap"));
    assert!(message(zfp::decompress::<f64>(b"\x93NUMPY"), ErrorKind::Corrupt).contains("zfp"));
    let mut writer = Encoder::new(Mode::Reversible)
        .writer(Vec::new(), &[9, 2])
        .unwrap();
    assert!(message(writer.write(&[0.0; 6]), ErrorKind::InvalidArgument).contains("multiple of 4"));
    assert!(message(writer.finish(), ErrorKind::InvalidArgument).contains("0 of the stream's 9"));
}

#[test]
fn a_small_stream_of_a_huge_field_is_refused_at_once() {
    let mut stream = Encoder::new(Mode::Precision(8))
        .writer::<f64, _>(Vec::new(), &[4, 4, 4, 4])
        .unwrap();
    stream.write(&[0.0; 256]).unwrap();
    let mut stream = stream.finish().unwrap();
    assert!(
        message(
            Decoder::new().limit(2047).decompress::<f64>(&stream),
            ErrorKind::TooLarge
        )
        .contains("2048")
    );
    // Makes each axis 132 long: 2.4 GB, in 1.2 million empty blocks.
    for axis in 0..4 {
        let bit = 36 + 12 * axis + 7;
        stream[bit / 8] |= 1 << (bit % 8);
    }
    message(zfp::decompress::<f64>(&stream), ErrorKind::Truncated);
    stream.resize(200_000, 0);
    message(zfp::decompress::<f64>(&stream), ErrorKind::TooLarge);
}

#[test]
fn a_broadcast_axis_is_read_as_its_values() {
    let row = [1.0, 2.0, 3.0, 4.0, 5.0];
    let stream = Encoder::new(Mode::Reversible)
        .compress_strided(&row, &[3, 5], &[0, 1])
        .unwrap();
    assert_eq!(zfp::decompress::<f64>(&stream).unwrap().0, row.repeat(3));
}
