//! The calls on plain slices: zfp streams on each back end, archives and error measures.

use std::hint::black_box;

use zfarray::archive::{self, Bound};
use zfarray::{Backend, Float, Mode, quality, zfp};
use zfp_rs::ZfpScalar;

use crate::common::fields;
use crate::common::peer::Peer;
use crate::inputs::{Content, Input};
use crate::table::{Table, best_time};

pub trait Sample: Float + zfp::Value + ZfpScalar {}
impl<T: Float + zfp::Value + ZfpScalar> Sample for T {}

/// Nanoseconds per value for a stream of waves at rate 16.
#[derive(Clone, Copy)]
pub struct Codec {
    pub encode: f64,
    pub decode: f64,
}

pub fn bulk_codec<T: Sample>(input: &Input) -> Codec {
    let mut values = fields::waves::<T>(input.shape);
    let compress = || zfp::compress(&values, input.shape, zfp::Mode::Rate(16.0)).unwrap();
    let (stream, encode) = (compress(), best_time(input.len(), compress));
    let decode = best_time(input.len(), || zfp::decompress_into(&stream, &mut values));
    Codec { encode, decode }
}

pub fn survey<T: Sample>(table: &mut Table, input: &Input, values: &[T], codec: Codec) {
    let (shape, count, mut out) = (input.shape, values.len(), values.to_vec());
    if table.wants("stream") {
        zfp_streams(table, input, values);
    }
    if let Mode::Accuracy(tolerance) = input.mode {
        let compress = || archive::compress(values, shape, Bound::Absolute(tolerance)).unwrap();
        let packed = compress();
        table.add("archive, write", codec.encode, count, &mut || {
            drop(black_box(compress()))
        });
        table.add("archive, read", codec.decode, count, &mut || {
            archive::decompress_into(&packed, &mut out).unwrap();
        });
        table.add("quality::compare", codec.decode, count, &mut || {
            black_box(quality::compare(values, &out).unwrap());
        });
    }
}

fn zfp_streams<T: Sample>(table: &mut Table, input: &Input, values: &[T]) {
    let mode = match input.mode {
        // No lossy stream holds NaN.
        _ if input.content == Content::HalfMissing => zfp::Mode::Reversible,
        Mode::Rate(rate) => zfp::Mode::Rate(rate),
        Mode::Accuracy(tolerance) => zfp::Mode::Accuracy(tolerance),
        Mode::Precision(planes) => zfp::Mode::Precision(planes),
        _ => zfp::Mode::Reversible,
    };
    let (shape, count, mut out) = (input.shape, values.len(), values.to_vec());
    let Ok(stream) = zfp::compress(values, shape, mode) else {
        return eprintln!("skipped: streams of {input}, whose shape zfp's header cannot hold");
    };
    let mut peer = Peer::new(values, shape, mode);
    let encode = best_time(count, || peer.compress());
    let decode = best_time(count, || peer.decompress());
    let best = Backend::current();
    for backend in Backend::ALL.into_iter().filter(|backend| backend.force()) {
        table.add(
            &format!("stream compress, {backend}"),
            encode,
            count,
            &mut || {
                black_box(zfp::compress(values, shape, mode).unwrap());
            },
        );
        table.add(
            &format!("stream decompress, {backend}"),
            decode,
            count,
            &mut || {
                zfp::decompress_into(&stream, &mut out).unwrap();
            },
        );
    }
    assert!(best.force());
}
