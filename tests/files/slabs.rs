//! Files that are written and read without holding the array.

use std::io::Cursor;
use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use zfarray::file::{self, Header, Reader, Writer};
use zfarray::{Array, Array2, Array3, Element, ErrorKind, Mode, zfp};

use crate::{MODES, bytes_of, field, same_bits};

/// The elements of a box, by plain indexing.
pub fn crop<T: Copy>(values: &[T], shape: &[usize], region: &[Range<usize>]) -> Vec<T> {
    let Some(range) = region.first() else {
        return vec![values[0]];
    };
    let stride: usize = shape[1..].iter().product();
    let layer = |index: usize| crop(&values[index * stride..], &shape[1..], &region[1..]);
    range.clone().flat_map(layer).collect()
}

fn pieces_agree_with_the_array<T: Element, const D: usize>(shape: [usize; D], values: &[T]) {
    for (mode, piece_len) in MODES.into_iter().zip([3000, 700, 9000, 1 << 20]) {
        let array = Array::from_slice(shape, values, mode).unwrap();
        let expected = array.to_vec();
        let mut writer = Writer::new(Vec::new(), &shape, mode).unwrap();
        for piece in file::pieces(&shape, piece_len).unwrap() {
            let values = crop(values, &shape, &piece);
            let mut decoded = vec![T::zeroed(); values.len()];
            writer
                .write_piece(&piece, &values, Some(&mut decoded))
                .unwrap();
            assert!(same_bits(&decoded, &crop(&expected, &shape, &piece)));
        }
        let bytes = writer.finish().unwrap();
        let loaded = Array::<T, D>::read_from(&bytes[..]).unwrap();
        assert!(same_bits(&loaded.to_vec(), &expected), "{shape:?} {mode}");

        let reader = std::cell::RefCell::new(Reader::<T, _>::new(Cursor::new(bytes)).unwrap());
        let ends = shape.map(|length| (0..=length, 0..=length));
        let config = Config {
            cases: 6,
            rng_seed: RngSeed::Fixed(piece_len as u64),
            failure_persistence: None,
            ..Config::default()
        };
        let reads_agree = |ends: [(usize, usize); D]| {
            let region = ends.map(|(a, b)| a.min(b)..a.max(b));
            let read = reader.borrow_mut().read(&region).unwrap();
            prop_assert!(same_bits(&read, &crop(&expected, &shape, &region)));
            Ok(())
        };
        TestRunner::new(config).run(&ends, reads_agree).unwrap();
        reads_agree(shape.map(|length| (0, length))).unwrap();
    }
}

fn with_gaps(len: usize) -> Vec<f64> {
    let mut values = field(len);
    values[100..160].fill(f64::NAN);
    values[len - 1] = f64::NEG_INFINITY;
    values
}

#[test]
fn pieces_and_random_reads_agree_with_the_array_in_memory() {
    pieces_agree_with_the_array([40_003], &with_gaps(40_003));
    pieces_agree_with_the_array([19, 1301], &field::<f32>(19 * 1301));
    pieces_agree_with_the_array([10, 45, 51], &with_gaps(10 * 45 * 51));
    pieces_agree_with_the_array([6, 7, 17, 22], &field::<f32>(6 * 7 * 17 * 22));
    let vectors: Vec<[f64; 2]> = bytemuck::cast_vec(with_gaps(2 * 70 * 150));
    pieces_agree_with_the_array([70, 150], &vectors);
}

#[test]
fn slabs_give_the_bytes_of_a_save_on_any_number_of_threads() {
    let (shape, mode) = ([22, 128, 130], Mode::Accuracy(1e-4));
    let values = field::<f32>(shape.iter().product());
    let saved = bytes_of(&Array3::from_slice(shape, &values, mode).unwrap());
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let mut writer = Writer::new(Vec::new(), &shape, mode).unwrap();
        let mut slabs = values.chunks(12 * 128 * 130);
        pool.unwrap()
            .install(|| slabs.try_for_each(|slab| writer.write(slab)))
            .unwrap();
        assert!(writer.finish().unwrap() == saved);
    }
}

#[test]
fn a_header_and_a_change_of_mode_reach_the_file() {
    let mut header = Header::new::<f32>(&[8, 4], Mode::Rate(8.0));
    (header.missing, header.original_shape) = (Some(-9999.0), vec![1, 8, 4]);
    let mut writer = Writer::<f32, _>::with_header(Vec::new(), &header).unwrap();
    writer.write(&[-9999.0; 16]).unwrap();
    writer.set_mode(Mode::Rate(20.0)).unwrap();
    writer.write(&field(16)).unwrap();
    let bytes = writer.finish().unwrap();
    let mut reader = Reader::<f32, _>::new(Cursor::new(&bytes)).unwrap();
    assert_eq!(*reader.header(), header);
    assert_eq!(reader.get(&[3, 3]).unwrap(), -9999.0);
    let bits = [[3, 0], [4, 0]].map(|index| reader.block_bits(&index).unwrap());
    assert_eq!(bits, [128, 320]);
    assert_eq!(
        Array2::<f32>::read_from(&bytes[..]).unwrap().missing(),
        Some(-9999.0)
    );
}

#[test]
fn vectors_can_be_read_as_scalars() {
    let array = Array2::from_fn([5, 6], Mode::Lossless, |[j, i]| [j as f32, i as f32]).unwrap();
    let source = Cursor::new(bytes_of(&array));
    assert!(Reader::<f32, _>::new(source.clone()).is_err());
    let mut reader = Reader::<f32, _>::of_scalars(source).unwrap();
    assert_eq!(reader.read(&[4..5, 1..3]).unwrap(), [4.0, 1.0, 4.0, 2.0]);
}

#[test]
fn wrong_slabs_and_regions_are_refused_and_lose_nothing() {
    let values = field::<f64>(90);
    let mut writer = Writer::new(Vec::new(), &[9, 10], Mode::Lossless).unwrap();
    let refused = [
        writer.write(&values[..30]),
        writer.write(&values[..41]),
        writer.write_piece(&[4..8, 0..10], &values[..40], None),
        writer.write_piece(&[0..8, 0..4], &values[..32], None),
        writer.write_piece(&[0..4, 0..10], &values[..40], Some(&mut [0.0; 39])),
        writer.set_mode(Mode::Rate(0.0)),
        Writer::<f64, _>::new(Vec::new(), &[1; 5], Mode::Lossless).map(drop),
        Writer::<f64, _>::new(Vec::new(), &[4], Mode::Lossless)
            .unwrap()
            .finish()
            .map(drop),
    ];
    writer.write(&values).unwrap();
    let mut reader = Reader::<f64, _>::new(Cursor::new(writer.finish().unwrap())).unwrap();
    let reads = [
        reader.get(&[9, 0]).map(drop),
        reader.get(&[usize::MAX, 0]).map(drop),
        reader.get(&[0]).map(drop),
        reader.read_into(&[0..2, 0..2], &mut [0.0; 5]),
    ];
    for result in refused.into_iter().chain(reads) {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
    assert_eq!(reader.read(&[0..9, 0..10]).unwrap(), values);
}

#[test]
fn a_writer_whose_sink_failed_does_not_finish() {
    let mut room = [0; 1000];
    let mut writer = Writer::new(&mut room[..], &[40_000], Mode::Rate(32.0)).unwrap();
    let full = writer.write(&field::<f64>(40_000)).unwrap_err();
    assert_eq!(full.kind(), ErrorKind::Io(std::io::ErrorKind::WriteZero));
    assert!(
        writer
            .finish()
            .unwrap_err()
            .to_string()
            .contains("failed write")
    );
}

#[test]
fn zfp_streams_pass_in_pieces_too() {
    let (shape, mode) = ([6, 21, 30], zfp::Mode::Accuracy(1e-3));
    let values = field::<f64>(shape.iter().product());
    let stream = zfp::compress(&values, &shape, mode).unwrap();
    let expected = zfp::decompress::<f64>(&stream).unwrap().0;
    let mut writer = zfp::Encoder::new(mode).writer(Vec::new(), &shape).unwrap();
    let mut reader = zfp::Decoder::new().reader(&stream[..]).unwrap();
    for piece in file::pieces(&shape, 200).unwrap() {
        let values = crop(&values, &shape, &piece);
        let (mut decoded, mut read) = (values.clone(), values.clone());
        writer
            .write_piece(&piece, &values, Some(&mut decoded))
            .unwrap();
        reader.read_piece(&piece, &mut read).unwrap();
        assert!(decoded == read && read == crop(&expected, &shape, &piece));
    }
    assert!(writer.finish().unwrap() == stream);
    assert_eq!(reader.bits_read().div_ceil(64), stream.len() as u64 / 8);
}

#[test]
fn a_refused_piece_names_its_index_in_the_field_and_can_be_written_again() {
    let (shape, encoder) = ([4, 40_000], zfp::Encoder::new(zfp::Mode::Accuracy(0.5)));
    let mut values = field::<f64>(160_000);
    (values[79_998], values[79_999]) = (3.0, 1e35);
    let mut writer = encoder.writer(Vec::new(), &shape).unwrap();
    for piece in file::pieces(&shape, 80_000).unwrap() {
        let values = crop(&values, &shape, &piece);
        if piece[1].start > 0 {
            let refusal = writer.write_piece(&piece, &values, None).unwrap_err();
            assert!(refusal.to_string().contains("[1, 39999]"), "{refusal}");
            writer.waive_tolerance();
        }
        writer.write_piece(&piece, &values, None).unwrap();
    }
    let unchecked = zfp::Mode::Expert {
        min_bits: 1,
        max_bits: 16658,
        max_precision: 64,
        min_exponent: -1,
    };
    assert!(writer.finish().unwrap() == zfp::compress(&values, &shape, unchecked).unwrap());
}
