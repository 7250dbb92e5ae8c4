//! Every back end of the zfp coder against a plain reference coder and against zfp-rs.

mod common;
#[path = "common/reference.rs"]
mod reference;

use bitvec::prelude::*;
use common::{Random, Value, field, on_each_backend, same_bits, seeded, shapes};
use proptest::prelude::*;
use reference::{Bits, Reference};
use zfarray_codec::{Blocks, BlocksMut, LINE, Params, Region, ZfpCoder, pad_block};
use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpFieldMut, ZfpScalar};

/// Parameters for a block of the given size, so that rates cover the same range in every rank.
#[derive(Clone, Copy, Debug)]
enum Mode {
    Rate(f64),
    Other(Params),
}

impl Mode {
    fn params(self, rank: usize) -> Params {
        match self {
            Self::Rate(rate) => {
                Params::fixed_rate(((rate * 4f64.powi(rank as i32)) as u32).clamp(12, 16658))
            }
            Self::Other(params) => params,
        }
    }
}

fn lossy_modes() -> impl Strategy<Value = Mode> {
    let expert = (1..200u32, 19..900u32, 1..=64u32, -60..4).prop_map(
        |(min, max, max_precision, min_exponent)| Params {
            min_bits: min.min(max),
            max_bits: max,
            max_precision,
            min_exponent,
        },
    );
    prop_oneof![
        2 => (0.0..8.0).prop_map(Mode::Rate),
        2 => (0.0..70.0).prop_map(Mode::Rate),
        1 => (0..7).prop_map(|log| Mode::Rate(2f64.powi(log))),
        1 => (1..=64u32).prop_map(|planes| Mode::Other(Params::precision(planes))),
        1 => (-70..12).prop_map(|exponent| Mode::Other(Params::accuracy(exponent))),
        1 => expert.prop_map(Mode::Other),
    ]
}

/// Both ways to find the ends of blocks agree with the encoder's.
fn check_ends<T: Value>(coder: &ZfpCoder<T>, bytes: &[u8], starts: &[u32], total: u32) {
    let bounds: Vec<u64> = starts
        .iter()
        .chain([&total])
        .map(|&bit| bit.into())
        .collect();
    let (mut found, mut end) = (vec![0; starts.len()], 0);
    coder.find_starts(bytes, &mut end, &mut found);
    found.push(end as u64);
    assert_eq!(found, bounds);
    for first in (0..starts.len()).step_by(LINE) {
        let block = |lane: usize| (first + lane) % starts.len();
        let mut positions = std::array::from_fn(|lane| bounds[block(lane)]);
        coder.skip_each(bytes, &mut positions);
        assert_eq!(
            positions,
            std::array::from_fn(|lane| bounds[block(lane) + 1])
        );
    }
}

/// The stream, the start of each block in it, and the values that it decodes to.
fn round_trip<T: Value>(values: &[T], shape: &[usize], params: Params) -> (Bits, Vec<u32>, Vec<T>) {
    let (coder, region) = (
        ZfpCoder::<T>::new(shape.len(), params),
        Region::contiguous(shape),
    );
    let mut bytes = vec![0; (region.blocks() * coder.max_block_bits()).div_ceil(8)];
    let mut lengths = vec![0; region.blocks()];
    let blocks = Blocks::new(values, region);
    coder.encode_variable(blocks, &mut bytes, 0, &mut lengths, &mut |_| {
        panic!("all are finite")
    });
    let total: u32 = lengths.iter().sum();
    bytes.truncate(total.div_ceil(8) as usize);
    let starts = lengths.iter().scan(0, |next, length| {
        Some(std::mem::replace(next, *next + length))
    });
    let starts: Vec<u32> = starts.collect();
    check_ends(&coder, &bytes, &starts, total);
    let mut decoded = vec![T::from_f64(7.0); values.len()];
    coder.decode_at(&bytes, &starts, BlocksMut::new(&mut decoded, region));
    (
        bytes.view_bits()[..total as usize].to_bitvec(),
        starts,
        decoded,
    )
}

fn check_against_zfp_rs<T: Value + ZfpScalar>(values: &[T], shape: &[usize], params: Params) {
    let Params {
        min_bits,
        max_bits,
        max_precision,
        min_exponent,
    } = params;
    let config = ZfpConfig::expert(min_bits, max_bits, max_precision, min_exponent).unwrap();
    let sizes: [usize; 4] =
        std::array::from_fn(|axis| shape.iter().rev().nth(axis).map_or(0, |&n| n));
    let mut stream = ZfpBitStream::new(Region::contiguous(shape).blocks() * 2100 + 64).unwrap();
    let length = stream
        .compress(&config, &ZfpField::new(values, sizes).unwrap())
        .unwrap();
    let mut expected = vec![T::default(); values.len()];
    stream.rewind();
    stream
        .decompress(
            &config,
            &mut ZfpFieldMut::new(&mut expected, sizes).unwrap(),
        )
        .unwrap();
    stream.rewind();
    stream
        .compress(&config, &ZfpField::new(values, sizes).unwrap())
        .unwrap();
    on_each_backend(|backend| {
        let (mut bits, _, decoded) = round_trip(values, shape, params);
        bits.resize(bits.len().next_multiple_of(64), false);
        assert!(
            bits.as_raw_slice() == &stream.as_bytes()[..length],
            "{backend} wrote other bits"
        );
        assert!(
            same_bits(&decoded, &expected),
            "{backend} read other values"
        );
    });
}

/// Codes `blocks` whole blocks that are stacked along the slowest axis.
fn check_against_reference<T: Value>(rank: usize, blocks: usize, params: Params, seed: u64) {
    let (size, mut random) = (1 << (2 * rank), Random(seed));
    let mut values = field::<T>(&[blocks * size], seed);
    let (least, most) = if T::BITS == 32 {
        (-150, 128)
    } else {
        (-1075, 1024)
    };
    for block in values.chunks_mut(size) {
        let largest = block
            .iter()
            .fold(1e-30, |largest, value| value.to_f64().abs().max(largest));
        let nudge = (random.word() % 130) as i32;
        let exponent = [0, least + nudge, most - nudge % 4][random.word() as usize % 3];
        let scaled = |value: f64| {
            0.999 * value / largest * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
        };
        block
            .iter_mut()
            .for_each(|value| *value = T::from_f64(scaled(value.to_f64())));
    }
    let reference = Reference::new::<T>(rank, params);
    let coded: Vec<Bits> = values
        .chunks(size)
        .map(|block| reference.encode(block))
        .collect();
    let expected: Vec<T> = coded
        .iter()
        .flat_map(|bits| reference.decode::<T>(bits))
        .collect();
    let coded: Bits = coded.into_iter().flatten().collect();
    on_each_backend(|backend| {
        let (bits, _, decoded) = round_trip(&values, &stacked(rank, blocks), params);
        assert!(bits == coded, "{backend} wrote other bits");
        assert!(
            same_bits(&decoded, &expected),
            "{backend} read other values"
        );
    });
}

fn stacked(rank: usize, blocks: usize) -> Vec<usize> {
    (0..rank)
        .map(|axis| if axis == 0 { 4 * blocks } else { 4 })
        .collect()
}

fn check_noise_decodes_as_reference<T: Value>(
    rank: usize,
    blocks: usize,
    params: Params,
    seed: u64,
) {
    let (mut random, stride) = (Random(seed), params.max_bits as usize);
    let density = random.word() % 3;
    let mut byte = || {
        [
            random.word(),
            random.word() | random.word(),
            random.word() & random.word(),
        ][density as usize] as u8
    };
    let mut bits = Bits::from_vec((0..(blocks * stride).div_ceil(8)).map(|_| byte()).collect());
    // No encoder writes an exponent field of zero.
    (0..blocks).for_each(|block| bits.set(block * stride + 1, true));
    let reference = Reference::new::<T>(rank, params);
    let expected: Vec<T> = (0..blocks)
        .flat_map(|block| reference.decode::<T>(&bits[block * stride..]))
        .collect();
    on_each_backend(|backend| {
        let mut decoded = vec![T::default(); expected.len()];
        let target = BlocksMut::new(&mut decoded, Region::contiguous(&stacked(rank, blocks)));
        ZfpCoder::new(rank, params).decode(bits.as_raw_slice(), 0, target);
        assert!(
            same_bits(&decoded, &expected),
            "{backend} read other values"
        );
    });
}

fn check_any_bits_survive<T: Value + ZfpScalar>(shape: &[usize], seed: u64) {
    let (mut values, mut random) = (field::<T>(shape, seed), Random(seed));
    check_against_zfp_rs(&values, shape, Params::reversible());
    let odd_ones = [
        -0.0,
        f64::NAN,
        f64::INFINITY,
        1e-310,
        1e-40,
        1e-30,
        f64::MAX,
    ]
    .map(T::from_f64);
    for _ in 0..values.len().div_ceil(40) {
        let (index, word) = (random.word() as usize % values.len(), random.word());
        values[index] = odd_ones
            .get(word as usize % 10)
            .copied()
            .unwrap_or(T::from_word(word));
    }
    check_against_zfp_rs(&values, shape, Params::reversible());
    assert!(same_bits(
        &round_trip(&values, shape, Params::reversible()).2,
        &values
    ));
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn floats_match_zfp_rs(shape in shapes(), mode in lossy_modes(), seed: u64) {
        check_against_zfp_rs(&field::<f32>(&shape, seed), &shape, mode.params(shape.len()));
        check_against_zfp_rs(&field::<f64>(&shape, seed), &shape, mode.params(shape.len()));
    }

    #[test]
    fn integers_match_zfp_rs(shape in shapes(), mode in lossy_modes(), seed: u64) {
        check_against_zfp_rs(&field::<i32>(&shape, seed), &shape, mode.params(shape.len()));
        check_against_zfp_rs(&field::<i64>(&shape, seed), &shape, mode.params(shape.len()));
    }

    #[test]
    fn reversible_blocks_match_zfp_rs_and_keep_every_bit(shape in shapes(), seed: u64) {
        check_any_bits_survive::<f32>(&shape, seed);
        check_any_bits_survive::<f64>(&shape, seed);
        check_any_bits_survive::<i32>(&shape, seed);
        check_any_bits_survive::<i64>(&shape, seed);
    }

    #[test]
    fn floats_of_any_magnitude_match_the_reference(rank in 1..=4usize, blocks in 1..20usize, mode in lossy_modes(), seed: u64) {
        let blocks = blocks.min(2000 >> (2 * rank));
        check_against_reference::<f32>(rank, blocks, mode.params(rank), seed);
        check_against_reference::<f64>(rank, blocks, mode.params(rank), seed);
    }

    #[test]
    fn random_bits_decode_as_in_the_reference(rank in 1..=4usize, blocks in 1..20usize, rate in 0.0..20.0, seed: u64) {
        let (blocks, params) = (blocks.min(2000 >> (2 * rank)), Mode::Rate(rate).params(rank));
        check_noise_decodes_as_reference::<f32>(rank, blocks, params, seed);
        check_noise_decodes_as_reference::<f64>(rank, blocks, params, seed);
    }

    #[test]
    fn a_range_of_a_strided_region_touches_nothing_else(shape in shapes(), rate in 3.0..20.0, step in 1..3usize, seed: u64) {
        let params = Mode::Rate(rate).params(shape.len());
        let (coder, stride) = (ZfpCoder::<f64>::new(shape.len(), params), params.max_bits as usize);
        let values = field::<f64>(&shape, seed);
        let (whole, _, expected) = round_trip(&values, &shape, params);
        let strides: Vec<usize> = (1..=shape.len()).map(|axis| step * shape[axis..].iter().product::<usize>()).collect();
        let region = Region::strided(&shape, &strides);
        let spread: Vec<f64> = values.iter().flat_map(|&value| [value, f64::NAN].into_iter().take(step)).collect();
        let cut = seed as usize % (region.blocks() + 1);
        on_each_backend(|backend| {
            let mut bits = bitvec![u8, Lsb0; 1; whole.len() + 16];
            let (front, back) = Blocks::new(&spread, region).split_at(cut);
            coder.encode(back, bits.as_raw_mut_slice(), 3 + cut * stride, &mut |_| panic!("all are finite"));
            assert!(bits[..3 + cut * stride].all(), "{backend}");
            coder.encode(front, bits.as_raw_mut_slice(), 3, &mut |_| panic!("all are finite"));
            assert!(bits[3..3 + whole.len()] == whole && bits[3 + whole.len()..].all(), "{backend}");

            let mut decoded = vec![f64::NAN; spread.len()];
            coder.decode(bits.as_raw_slice(), 3, BlocksMut::new(&mut decoded, region).range(0..cut));
            let written = decoded.iter().filter(|value| !value.is_nan()).count();
            let mut rest = vec![f64::NAN; spread.len()];
            coder.decode(bits.as_raw_slice(), 3 + cut * stride, BlocksMut::new(&mut rest, region).split_at(cut).1);
            assert_eq!(written + rest.iter().filter(|value| !value.is_nan()).count(), values.len());
            let merged: Vec<f64> = decoded.iter().zip(rest).map(|(a, b)| a.max(b)).step_by(step).collect();
            assert!(merged == expected, "{backend}");
        });
    }
}

#[test]
fn blocks_with_nan_or_infinity_are_reported() {
    let mut values = vec![1.0f32; 160];
    (values[5], values[70], values[159]) = (f32::NAN, f32::INFINITY, f32::NEG_INFINITY);
    on_each_backend(|backend| {
        let mut reported = Vec::new();
        let blocks = Blocks::new(&values, Region::contiguous(&[160])).range(1..40);
        ZfpCoder::new(1, Params::fixed_rate(64))
            .encode(blocks, &mut [0; 320], 0, &mut |block| reported.push(block));
        assert_eq!(reported, [0, 16, 38], "{backend}");
    });
}

#[test]
fn padding_repeats_values_as_zfp_does() {
    let mut block = [1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0, 0, 0, 0, 0];
    pad_block(&mut block, &[3, 2]);
    assert_eq!(block, [1, 2, 2, 1, 3, 4, 4, 3, 5, 6, 6, 5, 1, 2, 2, 1]);
}
