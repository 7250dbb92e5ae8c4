//! No cut or flipped bit passes, and no header is believed.

use std::io::Cursor;

use zfarray::file::{Header, Reader, Writer};
use zfarray::{Array, Array1, Array2, Array3, Element, ErrorKind, Mode, Result};

use crate::{bytes_of, field, motley};

fn verify<T: Element>(bytes: &[u8]) -> Result<()> {
    Reader::<T, _>::new(Cursor::new(bytes))?.verify()
}

fn refuses_all_damage<T: Element, const D: usize>(array: &Array<T, D>) {
    let mut bytes = bytes_of(array);
    let kinds = |bytes: &[u8]| {
        let results = [
            Array::<T, D>::read_from(bytes).map(drop),
            verify::<T>(bytes),
        ];
        results.map(|result| result.err().map(|error| error.kind()))
    };
    assert_eq!(kinds(&bytes), [None; 2]);
    for length in 0..bytes.len() {
        assert_eq!(
            kinds(&bytes[..length]),
            [Some(ErrorKind::Truncated); 2],
            "{length}"
        );
    }
    for bit in 0..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(kinds(&bytes), [Some(ErrorKind::Corrupt); 2], "{bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

/// Zeros but for a few values, so that its index lists runs.
fn sparse() -> Array1<f64> {
    let value = |[i]: [usize; 1]| if i % 500 == 9 { i as f64 } else { 0.0 };
    Array1::from_fn([1000], Mode::Precision(20), value).unwrap()
}

#[test]
fn every_cut_and_every_flipped_bit_is_an_error() {
    refuses_all_damage(&motley());
    refuses_all_damage(&sparse());
    refuses_all_damage(&Array3::from_elem([2, 3, 5], [1.0_f32, 2.0], Mode::Lossless).unwrap());
    refuses_all_damage(&Array2::<f64>::zeros([0, 4], Mode::Rate(8.0)).unwrap());
}

/// The offset and the length of each chunk's body.
fn bodies(bytes: &[u8]) -> Vec<(usize, usize)> {
    let (mut found, mut at) = (Vec::new(), 12);
    while at < bytes.len() {
        let length = u32::from_le_bytes(bytes[at + 4..][..4].try_into().unwrap()) as usize;
        found.push((at + 16, length));
        at += 16 + length;
    }
    found
}

/// Makes a chunk's checksums right again, as `docs/format.md` defines them.
fn reseal(bytes: &mut [u8], (start, length): (usize, usize)) {
    let body = crc32fast::hash(&bytes[start..][..length]);
    bytes[start - 8..start - 4].copy_from_slice(&body.to_le_bytes());
    let offset = (start as u64 - 16).to_le_bytes();
    let head = crc32fast::hash(&[&offset, &bytes[start - 16..start - 4]].concat());
    bytes[start - 4..start].copy_from_slice(&head.to_le_bytes());
}

fn survives_forgery<T: Element, const D: usize>(array: &Array<T, D>) {
    let (bytes, mut outcomes) = (bytes_of(array), [0; 2]);
    for (start, length) in bodies(&bytes) {
        for bit in 0..8 * length {
            let mut forged = bytes.clone();
            forged[start + bit / 8] ^= 1 << (bit % 8);
            reseal(&mut forged, (start, length));
            let loaded = Array::<T, D>::read_from(&forged[..]);
            assert!(loaded.is_err() || verify::<T>(&forged).is_ok());
            outcomes[usize::from(loaded.is_ok())] += 1;
            if let Ok(mut loaded) = loaded {
                loaded.set([0; D], loaded.to_vec()[1]);
                loaded.flush();
            }
        }
    }
    assert!(outcomes[0] > 300 && outcomes[1] > 300, "{outcomes:?}");
}

#[test]
fn forged_chunks_with_right_checksums_are_refused_or_harmless() {
    survives_forgery(&motley());
    survives_forgery(&sparse());
}

#[test]
fn a_random_read_checks_its_own_chunks_only() {
    let array = Array1::from_slice([50_000], &field::<f64>(50_000), Mode::Rate(32.0)).unwrap();
    let mut bytes = bytes_of(&array);
    let (second_data_chunk, _) = bodies(&bytes)[2];
    bytes[second_data_chunk + 100] ^= 1;
    let mut reader = Reader::<f64, _>::new(Cursor::new(bytes)).unwrap();
    assert_eq!(reader.get(&[5]).unwrap(), array[5]);
    assert_eq!(reader.get(&[49_999]).unwrap(), array[49_999]);
    assert_eq!(
        reader.get(&[20_000]).unwrap_err().kind(),
        ErrorKind::Corrupt
    );
}

#[test]
fn extra_bytes_and_other_versions_are_named() {
    let directory = tempfile::tempdir().unwrap();
    let (path, mut bytes) = (directory.path().join("a.zfa"), bytes_of(&motley()));
    bytes.push(b'\n');
    std::fs::write(&path, &bytes).unwrap();
    for error in [
        Array2::<f32>::load(&path).err(),
        Reader::<f32>::open(&path).err(),
    ] {
        assert!(error.unwrap().to_string().contains("goes on after its end"));
    }
    bytes[8] = 2;
    assert!(
        Header::read(&bytes[..])
            .unwrap_err()
            .to_string()
            .contains("format version 2")
    );
}

#[test]
fn a_huge_shape_in_a_small_file_is_refused_at_once() {
    let mut start = Vec::new();
    Writer::<f64, _>::new(&mut start, &[1 << 20, 1 << 20], Mode::Rate(64.0)).unwrap();
    let error = |result: Result<Array2<f64>>| result.unwrap_err().kind();
    assert_eq!(error(Array2::read_from(&start[..])), ErrorKind::Truncated);
    assert_eq!(
        error(Array2::read_from_with_limit(&start[..], 1 << 40)),
        ErrorKind::TooLarge
    );
}

#[test]
fn the_limit_on_decoded_size_can_be_raised() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("zeros.zfa");
    let shape = [513, 512, 512];
    Array3::<f64>::zeros(shape, Mode::Lossless)
        .unwrap()
        .save(&path)
        .unwrap();
    let from_stream = Array3::<f64>::read_from(std::fs::File::open(&path).unwrap());
    for refused in [Array3::<f64>::load(&path), from_stream] {
        assert_eq!(refused.err().unwrap().kind(), ErrorKind::TooLarge);
    }
    assert_eq!(
        Array3::<f64>::load_with_limit(&path, 2 << 30)
            .unwrap()
            .shape(),
        shape
    );

    let mut reader = Reader::<f64>::open(&path).unwrap();
    let whole = shape.map(|length| 0..length);
    assert_eq!(reader.read(&whole).unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(reader.get(&[512, 511, 511]).unwrap(), 0.0);
}
