//! Whole arrays come back as they were.

use std::io::Read;

use zfarray::{Array, Array1, Array2, Array3, ErrorKind, Float, Mode, Rounding, file, zfp};

use crate::{MODES, bytes_of, field, motley, same_bits};

fn round_trips<T: Float, const D: usize>(shape: [usize; D]) {
    for mode in MODES {
        let array = Array::from_slice(shape, &field::<T>(shape.iter().product()), mode).unwrap();
        let bytes = bytes_of(&array);
        let back = Array::<T, D>::read_from(&bytes[..]).unwrap();
        assert_eq!((back.shape(), back.mode()), (shape, mode));
        assert!(
            same_bits(&back.to_vec(), &array.to_vec()),
            "{shape:?} {mode}"
        );
        assert!(bytes_of(&back) == bytes);
        let [before, after] = [&array, &back].map(|array| array.memory());
        assert_eq!((before.payload, before.index), (after.payload, after.index));
        assert!(bytes.len() <= before.payload + before.index + before.exceptions + 400);
    }
}

#[test]
fn every_mode_type_and_rank_comes_back() {
    round_trips::<f64, 1>([70_001]);
    round_trips::<f32, 1>([3]);
    round_trips::<f32, 2>([131, 254]);
    round_trips::<f64, 3>([21, 30, 33]);
    round_trips::<f32, 4>([5, 9, 14, 18]);
    round_trips::<f64, 2>([0, 7]);
    round_trips::<f32, 1>([0]);
}

#[test]
fn shapes_beyond_a_zfp_header_fit() {
    round_trips::<f32, 3>([65537, 1, 1]);
    round_trips::<f64, 4>([1, 1, 1, 4097]);
}

#[test]
fn block_modes_and_missing_values_come_back() {
    let (array, directory) = (motley(), tempfile::tempdir().unwrap());
    let path = directory.path().join("a.zfa");
    array.save(&path).unwrap();
    let back = Array2::<f32>::load(&path).unwrap();
    assert!(same_bits(&back.to_vec(), &array.to_vec()));
    assert_eq!(back.missing(), Some(-9999.0));
    assert_eq!(back.block_mode([5, 9]), Some(MODES[2]));
    assert_eq!(back.get([5, 7]), Some(f32::INFINITY));
}

#[test]
fn vector_elements_come_back() {
    let velocity = |[k, j, i]: [usize; 3]| [k as f64, (j as f64).sin(), 1e9 * i as f64];
    let array = Array3::from_fn([9, 40, 41], Mode::Accuracy(1e-4), velocity).unwrap();
    let bytes = bytes_of(&array);
    assert!(Array3::<[f64; 3]>::read_from(&bytes[..]).unwrap() == array);
    let header = file::Header::read(&bytes[..]).unwrap();
    assert_eq!(
        (header.value_type, header.components),
        (zfp::ValueType::F64, 3)
    );
}

#[test]
fn pending_writes_and_pushes_are_saved_as_a_flush_would_store_them() {
    for mode in MODES {
        let mut array = Array1::<f64>::from_slice([20_001], &field(20_001), mode).unwrap();
        array.extend([1.25, 2.5, 3.75]);
        array[5] = 0.123;
        array[15_000] = f64::NAN;
        let back = Array1::<f64>::read_from(&bytes_of(&array)[..]).unwrap();
        array.flush();
        assert!(same_bits(&back.to_vec(), &array.to_vec()), "{mode}");
        assert!(back.len() == 20_004 && back[15_000].is_nan());
    }
}

#[test]
fn pops_and_pushes_around_the_end_of_a_segment_are_saved() {
    for (len, pops, pushes) in (8190..8199).flat_map(|len| [(len, 0, 1), (len, 1, 0), (len, 5, 9)])
    {
        let mode = MODES[len % 4];
        let mut array = Array1::<f32>::from_slice([len], &field(len), mode).unwrap();
        (0..pops).for_each(|_| assert!(array.pop().is_some()));
        (0..pushes).for_each(|number| array.push(number as f32));
        let saved = bytes_of(&array);
        array.flush();
        assert!(saved == bytes_of(&array), "{len} {pops} {pushes}");
    }
}

#[test]
fn a_restarted_run_rounds_as_the_original_does() {
    let mut array =
        Array2::from_slice([50, 60], &field::<f64>(3000), Mode::Accuracy(0.01)).unwrap();
    array.set_rounding(Rounding::Stochastic { seed: 7 });
    array += 0.003;
    let mut restarted = Array2::<f64>::read_from(&bytes_of(&array)[..]).unwrap();
    array += 0.003;
    restarted += 0.003;
    assert!(restarted == array);
}

#[test]
fn arrays_follow_each_other_in_a_stream_that_gives_a_byte_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
            let count = bytes.len().min(1);
            self.0.read(&mut bytes[..count])
        }
    }
    let second = Array1::from_slice([3], &[1.0, 2.0, 3.0_f64], Mode::Lossless).unwrap();
    let bytes = [bytes_of(&motley()), bytes_of(&second)].concat();
    let mut source = Trickle(&bytes);
    assert_eq!(
        Array2::<f32>::read_from(&mut source).unwrap().shape(),
        [9, 14]
    );
    assert_eq!(Array1::<f64>::read_from(&mut source).unwrap(), second);
    assert!(source.0.is_empty());
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("field.zfa");
    let absent = Array2::<f32>::load(&path).unwrap_err();
    assert_eq!(absent.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    motley().save(&path).unwrap();
    let other = Array3::<f64>::load(&path).unwrap_err();
    assert!(
        other
            .to_string()
            .contains("2-D with 1 f32 per element, not 3-D")
    );
    let unwritable = motley().save(path.join("field.zfa")).unwrap_err();
    for error in [absent, other, unwritable] {
        assert!(error.to_string().contains("field.zfa: "), "{error}");
    }
}
