//! Copying, pasting, reading and writing regions without decoding them.

use std::io::Cursor;
use std::ops::Range;

use zfarray::file::{Reader, Writer};
use zfarray::{Array, Array1, Array2, ErrorKind, Mode};

use crate::{MODES, assert_same, same_bits, tuned};

fn file<const D: usize>(array: &Array<[f32; 2], D>) -> Vec<u8> {
    let mut bytes = Vec::new();
    array.write_to(&mut bytes).unwrap();
    bytes
}

fn check_region<const D: usize>(shape: [usize; D], region: [Range<usize>; D]) {
    for mode in MODES {
        let (array, origin) = (tuned(shape, mode), region.clone().map(|range| range.start));
        let copy = array.copy_blocks(region.clone()).unwrap();
        let expected = array.with_region(region.clone(), <[_]>::to_vec).unwrap();
        assert!(same_bits(&copy.to_vec(), &expected), "{mode}");
        assert_eq!((copy.mode(), copy.missing()), (mode, Some(-9999.0)));

        let mut reader = Reader::new(Cursor::new(file(&array))).unwrap();
        assert!(file(&reader.read_blocks(region.clone()).unwrap()) == file(&copy));

        let mut pasted = array.clone();
        let blank = Array::from_elem(copy.shape(), [1.0; 2], Mode::Rate(9.0)).unwrap();
        pasted.paste_blocks(origin, &blank).unwrap();
        assert_same(&pasted.copy_blocks(region.clone()).unwrap(), &blank);
        pasted.paste_blocks(origin, &copy).unwrap();
        assert_same(&pasted, &array);
        assert_eq!(pasted.rate_map().unwrap(), array.rate_map().unwrap());
    }
}

#[test]
#[expect(clippy::single_range_in_vec_init)]
fn regions_keep_their_bits_modes_and_exceptions() {
    check_region([9001], [100..9001]);
    check_region([150, 131], [8..150, 64..68]);
    check_region([150, 131], [20..120, 0..131]);
    check_region([150, 131], [4..4, 0..8]);
    check_region([21, 30, 23], [4..20, 8..30, 4..23]);
}

#[test]
fn slabs_make_the_file_of_the_whole() {
    for mode in MODES {
        let array = tuned([150, 131], mode);
        let mut writer = Writer::like(Vec::new(), array.shape(), &array).unwrap();
        for layers in [0..4, 4..4, 4..12, 12..140, 140..150] {
            let slab = array.copy_blocks((layers, ..)).unwrap();
            writer.write_blocks(&slab).unwrap();
        }
        let narrow = writer.write_blocks(&tuned([4, 8], mode)).unwrap_err();
        assert!(narrow.to_string().contains("not some layers"), "{narrow}");
        let written = Array::read_from(&writer.finish().unwrap()[..]).unwrap();
        assert_same(&written, &array);
    }
}

#[test]
fn pending_writes_and_pushes_are_copied() {
    let mut array = Array1::<f32>::zeros([5000], Mode::Lossless).unwrap();
    array[10] = 1.0;
    array.push(2.0);
    let copy = array.copy_blocks(8..).unwrap();
    assert_eq!((copy[2], copy[4992], copy.sum()), (1.0, 2.0, 3.0));
    let mut target = Array1::<f32>::zeros([5005], Mode::Rate(8.0)).unwrap();
    target[14] = 7.0;
    target.paste_blocks([4], &array).unwrap();
    assert_eq!((target[14], target[5004]), (1.0, 2.0));
}

#[test]
fn regions_that_cut_blocks_are_refused() {
    let mut array = Array2::from_elem([10, 10], [1.0_f32; 2], Mode::Lossless).unwrap();
    let error = array.copy_blocks([0..4, 2..8]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.to_string().contains("multiple of 4"), "{error}");
    assert!(array.copy_blocks([0..4, 8..12]).is_err());
    let partial = Array2::zeros([4, 2], Mode::Lossless).unwrap();
    for origin in [[0, 4], [1, 8], [8, 8], [usize::MAX, 8]] {
        assert!(array.paste_blocks(origin, &partial).is_err());
    }
    assert_eq!(array.to_vec(), [[1.0; 2]; 100]);
}
