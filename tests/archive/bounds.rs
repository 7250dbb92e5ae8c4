//! Every bound holds for every input, and the sizes are sane.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use zfarray::archive::{self, Bound, Encoder, ValueRange};
use zfarray::{Array3, ErrorKind, Float, Mode};

use crate::fields::{real, waves};
use crate::{assert_holds, noise, round_trip, same_bits, wide};

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let rank = |rank: usize, longest: usize| {
        prop::collection::vec(prop_oneof![1..4usize, 1..longest, 1..longest], rank)
    };
    prop_oneof![rank(1, 3000), rank(2, 90), rank(3, 36), rank(4, 18)]
}

/// Smooth or rough, at any scale and offset, with a share of awkward values.
fn field<T: Float>(shape: &[usize], seed: u64, scale: f64) -> Vec<T> {
    let mut noise = noise(seed);
    let mut pick =
        |choices: &[f64]| choices[((noise() + 1.0) / 2.0 * choices.len() as f64) as usize];
    let (roughness, offset) = (
        pick(&[0.0, 0.0, 1e-6, 1e-2, 3.0]),
        pick(&[0.0, 0.0, 10.0, -1e6]),
    );
    let (odd_share, land) = (
        pick(&[0.0, 0.0, 0.001, 0.05, 0.9]),
        pick(&[-9.0, -9.0, 0.0]),
    );
    let (huge, tiny) = (wide(T::max_value()), wide(T::min_positive_value()) / 8.0);
    let odd = [
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        0.0,
        -0.0,
        1e35,
        -9999.0,
        huge,
        -huge,
        tiny,
        1e9 * scale,
    ];
    let (fill, kinds) = (pick(&odd), pick(&[1.0, 6.0, 12.0]) as usize);
    let value = |wave: f64| match pick(&[0.0005, 0.02, 0.5, 0.6, 0.7, 0.95]) {
        _ if wave < land => fill,
        chance if chance < odd_share && pick(&[0.0, 1.0, 1.0, 1.0]) == 0.0 => pick(&odd[..kinds]),
        _ => scale * (offset + wave + roughness * pick(&[-1.0, -0.37, 0.013, 0.59, 0.91])),
    };
    waves(shape)
        .into_iter()
        .map(value)
        .map(|value| T::from(value).unwrap_or(T::infinity()))
        .collect()
}

fn check_every_bound<T: Float>(shape: &[usize], seed: u64, scale: f64, share: f64) {
    let (values, absolute) = (
        field::<T>(shape, seed, scale),
        (share * scale).min(f64::MAX),
    );
    let bounds = [
        Bound::Exact,
        Bound::Absolute(absolute),
        Bound::Relative(share),
        Bound::Pointwise(share.min(0.99)),
        Bound::Rmse(absolute),
        Bound::Psnr((-20.0 * share.log10()).max(0.0)),
        Bound::Both {
            absolute,
            relative: 1e-3,
        },
        Bound::Either {
            absolute,
            relative: 1e-5,
        },
    ];
    for bound in bounds {
        let (decoded, bits) = round_trip(&values, shape, bound);
        assert_holds(&values, &decoded, bound);
        assert!(bits <= 8.0 * (size_of_val(&values[..]) + 144) as f64 / values.len() as f64);

        let stable = |values| {
            let packed = Encoder::new(bound).compress_stable(values, shape).unwrap();
            archive::decompress::<T>(&packed).unwrap().0
        };
        assert_holds(&values, &stable(stable(stable(values.clone()))), bound);
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn bounds_hold_for_f32(shape in shapes(), seed: u64, scale in prop_oneof![-3.0..3.0, -44.0..38.5], share in -10.0..1.0) {
        check_every_bound::<f32>(&shape, seed, 10f64.powf(scale), 10f64.powf(share));
    }

    #[test]
    fn bounds_hold_for_f64(shape in shapes(), seed: u64, scale in prop_oneof![-3.0..3.0, -320.0..308.0], share in -18.0..1.0) {
        check_every_bound::<f64>(&shape, seed, 10f64.powf(scale), 10f64.powf(share));
    }
}

#[test]
fn any_bit_patterns_come_back() {
    let mut noise = noise(1);
    // Zeros among them, so that the chunk is coded and not just stored.
    let pattern = |i: usize| {
        if i % 64 < 8 {
            noise().to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15)
        } else {
            0
        }
    };
    let words: Vec<u64> = (0..4096).map(pattern).collect();
    let (doubles, singles): (&[f64], &[f32]) =
        (bytemuck::cast_slice(&words), bytemuck::cast_slice(&words));
    for bound in [
        Bound::Exact,
        Bound::Absolute(0.0),
        Bound::Pointwise(0.0),
        Bound::Rmse(0.0),
    ] {
        let (decoded, bits) = round_trip(doubles, &[64, 64], bound);
        assert!(same_bits(doubles, &decoded) && bits < 32.0);
        assert!(same_bits(singles, &round_trip(singles, &[8192], bound).0));
    }
}

/// Checks a few values alone, and at the start of larger fields of every rank.
fn check_neighbours<T: Float>(start: [T; 4], tolerance: f64) {
    for shape in [&[4][..], &[501], &[21, 30], &[7, 9, 18], &[3, 5, 6, 17]] {
        let mut values = waves::<T>(shape);
        values[..4].copy_from_slice(&start);
        let bound = Bound::Absolute(tolerance);
        assert_holds(&values, &round_trip(&values, shape, bound).0, bound);
    }
}

#[test]
fn huge_values_cost_their_neighbours_no_accuracy() {
    check_neighbours([280.5f32, 281.25, 1e35, 282.0], 0.01);
    check_neighbours([280.5f64, 281.25, 1e35, 282.0], 0.01);
    check_neighbours([3e7f32, 0.01, 0.02, 0.03], 1e-3);
    check_neighbours([1e20f64, 1.0, 2.0, 3.0], 1e-3);
    check_neighbours([f64::MAX, 0.0, -f64::MAX, 3e30], 1e-3);
}

#[test]
fn fill_values_come_back_exactly_and_are_no_part_of_the_range() {
    let (shape, sea) = ([200, 300], waves::<f32>(&[200, 300]));
    let (bound, plain_bits) = (
        Bound::Relative(1e-4),
        round_trip(&sea, &[200, 300], Bound::Relative(1e-4)).1,
    );
    for (fill, declared) in [
        (f32::NAN, false),
        (9.96921e36, false),
        (-1e20, false),
        (-9999.0, false),
        (-7.77, true),
    ] {
        let is_land =
            |i: usize| (i / 300).abs_diff(90).pow(2) + (i % 300).abs_diff(100).pow(2) < 3000;
        let values: Vec<f32> = (0..sea.len())
            .map(|i| if is_land(i) { fill } else { sea[i] })
            .collect();
        let encoder = if declared {
            Encoder::new(bound).missing(fill)
        } else {
            Encoder::new(bound)
        };
        let packed = encoder.compress(&values, &shape).unwrap();
        let decoded = archive::decompress::<f32>(&packed).unwrap().0;
        assert_holds(
            &values,
            &decoded,
            Bound::Absolute(1e-4 * ValueRange::of(&sea, None).width()),
        );
        assert!(
            (0..sea.len())
                .filter(|&i| is_land(i))
                .all(|i| decoded[i].to_bits() == fill.to_bits())
        );
        let bits = 8.0 * packed.len() as f64 / sea.len() as f64;
        assert!(
            bits < plain_bits + 0.3,
            "{bits} bits with fill {fill}, {plain_bits} without"
        );
    }
}

#[test]
fn smooth_fields_go_far_below_a_bit_per_value() {
    let shape = [64, 64, 128];
    assert!(round_trip(&waves::<f32>(&shape), &shape, Bound::Relative(1e-2)).1 < 32.0 / 500.0);
    for constant in [0.0, -0.0, 0.1, f32::NAN] {
        let values = vec![constant; 64 * 64 * 128];
        let (decoded, bits) = round_trip(&values, &shape, Bound::Absolute(0.5));
        assert!(
            same_bits(&values, &decoded) && bits < 0.01,
            "{constant} takes {bits} bits"
        );
    }
}

#[test]
fn noise_takes_little_more_than_its_entropy_whatever_the_shape() {
    let mut noise = noise(2);
    // Normal steps with a deviation of 64 have 8.05 bits of entropy.
    let mut level = 0.0;
    let walk = std::iter::repeat_with(|| {
        level += 32.0 * (0..12).map(|_| noise()).sum::<f64>();
        level
    });
    let values: Vec<f64> = walk.take(60_000).collect();
    for shape in [&[60_000][..], &[1, 60_000, 1], &[20, 3000]] {
        let bits = round_trip(&values, shape, Bound::Absolute(0.5)).1;
        assert!((8.0..8.35).contains(&bits), "{shape:?} takes {bits} bits");
    }
    let columns: Vec<f64> = (0..60_000)
        .map(|i| values[i % 3 * 20_000 + i / 3])
        .collect();
    let (decoded, bits) = round_trip(&columns, &[20_000, 3], Bound::Absolute(0.5));
    assert_holds(&columns, &decoded, Bound::Absolute(0.5));
    assert_eq!(
        bits,
        round_trip(&values, &[3, 20_000], Bound::Absolute(0.5)).1
    );
}

#[test]
fn a_bound_on_the_rmse_is_used_up() {
    let values = waves::<f64>(&[300, 300]);
    for rmse in [1e-2, 1e-4, 1e-8] {
        let decoded = round_trip(&values, &[300, 300], Bound::Rmse(rmse)).0;
        let measured = zfarray::quality::compare(&values, &decoded).unwrap().rmse;
        assert!(
            (0.8 * rmse..=rmse).contains(&measured),
            "{measured} for {rmse}"
        );
    }
}

#[test]
fn an_accuracy_array_is_on_a_grid_already() {
    let shape = [20, 40, 64];
    let array = Array3::from_slice(shape, &waves::<f64>(&shape), Mode::Accuracy(1e-4)).unwrap();
    let values = array.to_vec();
    let (decoded, bits) = round_trip(&values, &shape, Bound::Exact);
    assert!(same_bits(&values, &decoded));
    assert!(bits < 8.0 * array.memory().total() as f64 / values.len() as f64);
}

#[test]
fn bounds_hold_on_real_fields() {
    for field in real::<f32>() {
        for bound in [Bound::Relative(1e-3), Bound::Pointwise(1e-2), Bound::Exact] {
            assert_holds(
                &field.values,
                &round_trip(&field.values, &field.shape, bound).0,
                bound,
            );
        }
    }
}

#[test]
fn empty_fields_work_and_bad_arguments_are_named() {
    assert!(
        round_trip::<f32>(&[], &[0], Bound::Relative(0.1))
            .0
            .is_empty()
    );
    assert!(
        round_trip::<f64>(&[], &[1 << 40, 0, 3], Bound::Exact)
            .0
            .is_empty()
    );
    assert_eq!(round_trip(&[1.5f32], &[], Bound::Exact).0, [1.5]);
    assert_eq!(
        round_trip(&[1.5f32; 32], &[2, 2, 1, 2, 2, 2], Bound::Exact).0,
        [1.5; 32]
    );
    let refused = |shape: &[usize], bound, cause: &str| {
        let error = archive::compress(&[1.0; 6], shape, bound).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause),
            "{error}"
        );
    };
    refused(&[2, 4], Bound::Exact, "8 values, not 6");
    refused(&[1; 65], Bound::Exact, "more than 64");
    refused(&[usize::MAX, 2], Bound::Exact, "too large");
    refused(&[6], Bound::Absolute(-1.0), "not negative");
    refused(&[6], Bound::Psnr(f64::NAN), "finite");
    refused(&[6], Bound::Pointwise(1.0), "below 1");
    let packed = archive::compress(&[1.0f64; 6], &[6], Bound::Exact).unwrap();
    assert_eq!(
        archive::decompress::<f32>(&packed).unwrap_err().to_string(),
        "the archive holds f64, not f32"
    );
    assert!(archive::decompress_into(&packed, &mut [0.0f64; 7]).is_err());
}
