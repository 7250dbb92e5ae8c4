//! Every back end of the grid coder against the definition of its rounding.

mod common;

use common::{Random, Value, field, on_each_backend, same_bits, seeded, shapes};
use num_traits::Float;
use proptest::prelude::*;
use zfarray_codec::{Blocks, BlocksMut, GridCoder, Region, Rounding};

struct Coded<T> {
    bytes: Vec<u8>,
    unfit: Vec<usize>,
    decoded: Vec<T>,
}

/// Codes the blocks `batch` at a time.
fn round_trip<T: Value + Float>(
    values: &[T],
    shape: &[usize],
    exponents: &[i16],
    rounding: Rounding,
    batch: usize,
) -> Coded<T> {
    let (coder, region) = (GridCoder::<T>::new(shape.len()), Region::contiguous(shape));
    let mut bytes = vec![0; region.blocks() * coder.max_block_bits() / 8];
    let (mut starts, mut end, mut unfit) = (Vec::new(), 0, Vec::new());
    let batches = || {
        (0..region.blocks())
            .step_by(batch)
            .map(|first| first..region.blocks().min(first + batch))
    };
    for range in batches() {
        let (blocks, mut lengths) = (
            Blocks::new(values, region).range(range.clone()),
            vec![0; range.len()],
        );
        let report = &mut |block| unfit.push(range.start + block);
        coder.encode(
            blocks,
            &exponents[range.clone()],
            rounding,
            range.start as u64,
            &mut bytes,
            end,
            &mut lengths,
            report,
        );
        for length in lengths {
            starts.push(end as u32);
            end += length as usize;
        }
    }
    bytes.truncate(end.div_ceil(8));
    let mut decoded = vec![T::nan(); values.len()];
    for range in batches() {
        let blocks = BlocksMut::new(&mut decoded, region).range(range.clone());
        coder.decode_at(&bytes, &starts[range.clone()], &exponents[range], blocks);
    }
    Coded {
        bytes,
        unfit,
        decoded,
    }
}

fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

fn check<T: Value + Float>(shape: &[usize], rounding: Rounding, seed: u64) {
    let (region, mut random) = (Region::contiguous(shape), Random(seed));
    let (least, most) = if T::BITS == 32 {
        (-149, 127)
    } else {
        (-1074, 1023)
    };
    let magnitude = [0, 0, least + 20, most - 8][seed as usize % 4];
    let scale = |value: T| T::from_f64(Value::to_f64(value) * power_of_two(magnitude));
    let mut values: Vec<T> = field(shape, seed).into_iter().map(scale).collect();
    let odd_one = random.word() as usize % values.len();
    values[odd_one] = [T::nan(), T::max_value(), -T::zero()][seed as usize % 3];
    let exponent = |_| (magnitude + 3 - (random.word() % u64::from(T::BITS)) as i32) as i16;
    let exponents: Vec<i16> = (0..region.blocks()).map(exponent).collect();

    let one_by_one = round_trip(&values, shape, &exponents, rounding, 1);
    on_each_backend(|backend| {
        let coded = round_trip(&values, shape, &exponents, rounding, 3 + seed as usize % 40);
        assert!(
            coded.bytes == one_by_one.bytes && coded.unfit == one_by_one.unfit,
            "{backend}"
        );
        assert!(same_bits(&coded.decoded, &one_by_one.decoded), "{backend}");
    });
    let again = round_trip(
        &one_by_one.decoded,
        shape,
        &exponents,
        Rounding::Stochastic { key: 1 },
        16,
    );
    assert!(
        same_bits(&again.decoded, &one_by_one.decoded),
        "values on the grid stay put"
    );

    for (block, &exponent) in exponents.iter().enumerate() {
        let places: Vec<usize> = region.values_of(block).map(|(_, _, place)| place).collect();
        let constant = places
            .iter()
            .all(|&place| same_bits(&[values[place]], &[values[places[0]]]));
        let limit = GridCoder::<T>::new(shape.len()).limit(exponent);
        let fits = places.iter().all(|&place| values[place].abs() <= limit);
        assert_eq!(one_by_one.unfit.contains(&block), !fits && !constant);
        let step = power_of_two(i32::from(exponent).max(least));
        for place in places {
            let (value, decoded) = (
                Value::to_f64(values[place]),
                Value::to_f64(one_by_one.decoded[place]),
            );
            if constant {
                assert!(same_bits(&[values[place]], &[one_by_one.decoded[place]]));
            } else if fits {
                let (steps, decoded) = (value / step, decoded / step);
                assert!(
                    decoded == steps.floor() || decoded == steps.ceil(),
                    "{steps} became {decoded}"
                );
                assert!(rounding != Rounding::Nearest || (steps - decoded).abs() <= 0.5);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn values_go_to_a_neighbouring_grid_point(shape in shapes(), key: Option<u64>, seed: u64) {
        let rounding = key.map_or(Rounding::Nearest, |key| Rounding::Stochastic { key });
        check::<f32>(&shape, rounding, seed);
        check::<f64>(&shape, rounding, seed);
    }

    #[test]
    fn random_bits_decode_alike_on_every_backend(shape in shapes(), exponent: i16, seed: u64) {
        let (region, mut random) = (Region::contiguous(&shape), Random(seed));
        let bytes: Vec<u8> = (0..seed % 3000).map(|_| random.word() as u8).collect();
        let starts: Vec<u32> = (0..region.blocks()).map(|_| (random.word() % 25000) as u32).collect();
        let mut results = Vec::new();
        on_each_backend(|_| {
            let mut decoded = vec![0f64; shape.iter().product()];
            GridCoder::new(shape.len()).decode_at(&bytes, &starts, &vec![exponent; starts.len()], BlocksMut::new(&mut decoded, region));
            results.push(decoded);
        });
        prop_assert!(results.iter().all(|decoded| same_bits(decoded, &results[0])));
    }
}

#[test]
fn stochastic_rounding_is_unbiased_and_uncorrelated() {
    fn check<T: Value + Float>(fraction: f64) {
        const COUNT: usize = 1 << 16;
        // A ramp, since constant blocks are exact.
        let values: Vec<T> = (0..COUNT)
            .map(|index| T::from_f64((index % 2) as f64 + fraction))
            .collect();
        let errors = |key| -> Vec<f64> {
            let coded = round_trip(
                &values,
                &[256, 256],
                &[0; COUNT / 16],
                Rounding::Stochastic { key },
                4096,
            );
            coded
                .decoded
                .iter()
                .zip(&values)
                .map(|(&a, &b)| Value::to_f64(a - b))
                .collect()
        };
        let (first, second) = (errors(1), errors(2));
        let variance = fraction.rem_euclid(1.0) * (1.0 - fraction.rem_euclid(1.0));
        let noise = 5.0 / (COUNT as f64).sqrt();
        assert!((first.iter().sum::<f64>() / COUNT as f64).abs() < noise * variance.sqrt());
        for other in [
            &second[..],
            &first[1..],
            &first[2..],
            &first[4..],
            &first[256..],
        ] {
            let covariance =
                first.iter().zip(other).map(|(a, b)| a * b).sum::<f64>() / COUNT as f64;
            assert!(
                covariance.abs() < noise * variance,
                "{covariance} at {fraction}"
            );
        }
    }
    for fraction in [0.5, 0.0128, -3.3] {
        check::<f32>(fraction);
        check::<f64>(fraction);
    }
}
