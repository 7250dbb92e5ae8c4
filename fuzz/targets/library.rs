//! Every reader of the library. What they accept must read alike by every path, and be writable.

#![no_main]

mod seal;

use std::io::Cursor;

use bytemuck::cast_slice;
use zfarray::checkpoint::Checkpoint;
use zfarray::zfp::{self, ValueType};
use zfarray::{Array, Element, Float, archive, file};

/// Small, so that each input is quick.
const LIMIT: usize = 1 << 18;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &seal::sealed(bytes)[..];
    if let Ok(header) = file::Header::read(bytes) {
        match (header.value_type, header.shape.len(), header.components) {
            (ValueType::F64, 1, 1) => array_file::<f64, 1>(bytes),
            (ValueType::F32, 2, 1) => array_file::<f32, 2>(bytes),
            (ValueType::F64, 3, 2) => array_file::<[f64; 2], 3>(bytes),
            (ValueType::F32, 4, 1) => array_file::<f32, 4>(bytes),
            (ValueType::F32, ..) => drop(random_reads::<f32>(bytes)),
            _ => drop(random_reads::<f64>(bytes)),
        }
    }
    drop((
        packed::<f32>(bytes),
        packed::<f64>(bytes),
        checkpoint(bytes),
    ));
    if let Ok(header) = zfp::Header::read(bytes) {
        match (header.value_type, header.shape.len()) {
            (ValueType::F64, 1) => array_stream::<f64, 1>(bytes),
            (ValueType::F32, 2) => array_stream::<f32, 2>(bytes),
            (ValueType::F32, 4) => array_stream::<f32, 4>(bytes),
            (ValueType::F32, _) => drop(stream::<f32>(bytes)),
            (ValueType::F64, _) => drop(stream::<f64>(bytes)),
            (ValueType::I32, _) => drop(stream::<i32>(bytes)),
            (ValueType::I64, _) => drop(stream::<i64>(bytes)),
        }
    }
});

fn assert_same<A: bytemuck::Pod, B: bytemuck::Pod>(a: &[A], b: &[B]) {
    assert!(cast_slice::<A, u8>(a) == cast_slice::<B, u8>(b));
}

fn random_reads<S: Float>(bytes: &[u8]) -> zfarray::Result<Vec<S>> {
    let mut reader = file::Reader::<S, _>::of_scalars(Cursor::new(bytes))?;
    let shape = reader.header().shape.clone();
    reader.set_limit(LIMIT);
    let inner: Vec<_> = shape.iter().map(|length| length / 3..length / 2).collect();
    reader.read(&inner)?;
    reader.verify()?;
    reader.read(&shape.iter().map(|&length| 0..length).collect::<Vec<_>>())
}

fn array_file<T: Element, const D: usize>(bytes: &[u8]) {
    let read = random_reads::<T::Scalar>(bytes);
    let Ok(mut array) = Array::<T, D>::read_from_with_limit(bytes, LIMIT) else {
        return assert!(read.is_err());
    };
    let values = array.to_vec();
    // Only a random reader minds what follows the file.
    if let Ok(read) = read {
        assert_same(&read, &values);
    }
    if let Some(&last) = values.last() {
        array.set([0; D], last);
        array
            .resize(array.shape().map(|length| length + 1), last)
            .unwrap();
    }
    let mut again = Vec::new();
    array.write_to(&mut again).unwrap();
    array.flush();
    assert_same(
        &Array::<T, D>::read_from(&again[..]).unwrap().to_vec(),
        &array.to_vec(),
    );
}

fn packed<T: Float>(bytes: &[u8]) -> zfarray::Result<()> {
    let (values, shape) = archive::decompress_with_limit::<T>(bytes, LIMIT)?;
    let mut reader = archive::Reader::new(bytes).unwrap();
    let mut pieces = vec![T::zero(); values.len()];
    for piece in pieces.chunks_mut(1000) {
        reader.read(piece).unwrap();
    }
    assert_same(&pieces, &values);
    let again = archive::compress(&values, &shape, archive::Bound::Exact).unwrap();
    assert_same(&archive::decompress::<T>(&again).unwrap().0, &values);
    Ok(())
}

fn checkpoint(bytes: &[u8]) -> zfarray::Result<()> {
    let mut file = Checkpoint::new(Cursor::new(bytes))?;
    file.set_limit(LIMIT);
    for variable in file.variables().cloned().collect::<Vec<_>>() {
        let name = &variable.name;
        drop((file.read::<f32>(name), file.read::<f64>(name)));
        drop(file.read_array::<f32, 2>(name));
    }
    file.verify()
}

fn stream<T: zfp::Value>(bytes: &[u8]) -> zfarray::Result<Vec<T>> {
    let (values, _) = zfp::Decoder::new().limit(LIMIT).decompress::<T>(bytes)?;
    let mut slab = vec![T::zeroed(); values.len()];
    zfp::Decoder::new()
        .reader(bytes)
        .unwrap()
        .read(&mut slab)
        .unwrap();
    assert_same(&slab, &values);
    Ok(values)
}

fn array_stream<T: Float + zfp::Value, const D: usize>(bytes: &[u8]) {
    let array = zfp::Decoder::new()
        .limit(LIMIT)
        .decompress_array::<T, D>(bytes, None);
    let Ok(values) = stream::<T>(bytes) else {
        return assert!(array.is_err());
    };
    let array = array.unwrap();
    assert_same(&array.to_vec(), &values);
    assert_same(&stream::<T>(&array.to_zfp().unwrap()).unwrap(), &values);
}
