//! The store against a plain model, at a rate high enough to tell any misplaced value.

use bitvec::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRng};

use super::*;
use crate::mode::Mode;
use crate::shape::{Geometry, block_len, copy_overlap, indices, unflatten};

type Pair = [f32; 2];

const MODES: [Mode; 5] = [
    Mode::Accuracy(1e-4),
    Mode::Accuracy(1e-30),
    Mode::Rate(29.25),
    Mode::Precision(30),
    Mode::Lossless,
];

fn random_value(rng: &mut TestRng) -> f32 {
    match rng.random_range(0..200) {
        0..20 => f32::NAN,
        20 => f32::NEG_INFINITY,
        21 => f32::from_bits(0x7fc0_0000 | rng.random_range(1..100)),
        _ => rng.random_range(-1.0..1.0),
    }
}

/// The first component is sometimes exceptional, the second never.
fn random_values(rng: &mut TestRng, len: usize) -> Vec<Pair> {
    let period: Vec<Pair> = (0..len.min(997))
        .map(|_| [random_value(rng), rng.random_range(2.0..3.0)])
        .collect();
    period.into_iter().cycle().take(len).collect()
}

fn assert_close(got: &[Pair], expected: &[Pair]) {
    assert_eq!(got.len(), expected.len());
    let pairs = got.as_flattened().iter().zip(expected.as_flattened());
    for (at, (got, expected)) in pairs.enumerate() {
        assert!(
            got.to_bits() == expected.to_bits() || (got - expected).abs() < 1e-3,
            "scalar {at} is {got}, not {expected}"
        );
    }
}

fn contents<T: Element, const D: usize>(store: &Store<T, D>) -> Vec<T> {
    let mut values = vec![T::zeroed(); store.geometry().len()];
    store.unload(&mut values);
    values
}

fn random_tile<const D: usize>(rng: &mut TestRng, shape: [usize; D]) -> Tile<D> {
    let origin = shape.map(|length| rng.random_range(0..=length / 2));
    let end = std::array::from_fn(|axis| rng.random_range(origin[axis]..=shape[axis]));
    Tile::between(origin, end)
}

/// Changes random slots of a line, and spoils the others, which must not be written.
fn rewrite_line<const D: usize>(
    rng: &mut TestRng,
    store: &mut impl WriteBlocks<Pair, D>,
    model: &mut [Pair],
) {
    let geometry = *store.geometry();
    let width = rng.random_range(1..=geometry.block_count().min(40));
    let first = rng.random_range(0..=geometry.block_count() - width);
    let mut line = random_values(rng, width * block_len(D));
    let dirty: BitVec = (0..width).map(|_| rng.random_ratio(2, 3)).collect();
    let place = |slot: usize, cell: [usize; D]| {
        let row = cell[..D - 1].iter().fold(0, |row, step| 4 * row + step);
        (row * width + slot) * 4 + cell[D - 1]
    };
    let cells = |slot: usize| {
        let origin = geometry.block_origin(first + slot);
        indices(geometry.block_extent(first + slot)).map(move |cell| {
            let index = std::array::from_fn(|axis| origin[axis] + cell[axis]);
            (place(slot, cell), geometry.flatten(index))
        })
    };
    for (in_line, in_model) in dirty.iter_ones().flat_map(cells) {
        model[in_model] = line[in_line];
    }
    store.write_back(first, width, &mut line, &dirty);
    store.decode_lines(first, 0..width, width, &mut line);
    for (in_line, in_model) in (0..width).flat_map(cells) {
        assert_close(&[line[in_line]], &[model[in_model]]);
    }
}

fn follows_the_model<const D: usize>(rng: &mut TestRng, longest: usize) {
    let random_shape = |rng: &mut TestRng| [0; D].map(|_| rng.random_range(1..=longest));
    let mode = MODES[rng.random_range(0..MODES.len())];
    let mut geometry = Geometry::new(random_shape(rng)).unwrap();
    let mut model = random_values(rng, geometry.len());
    let mut store = Store::from_slice(geometry.shape(), &model, mode).unwrap();
    for _ in 0..8 {
        let tile = random_tile(rng, geometry.shape());
        let mut values = random_values(rng, tile.len());
        match rng.random_range(0..7) {
            0 => {
                store.share(&tile).write_tile(&tile, &values);
                copy_overlap(&tile, &values, &geometry.tile(), &mut model);
            }
            1 => {
                let mut expected = values.clone();
                copy_overlap(&geometry.tile(), &model, &tile, &mut expected);
                store.read_tile(&tile, &mut values);
                assert_close(&values, &expected);
            }
            2 | 3 => rewrite_line(rng, &mut store, &mut model),
            6 => {
                let tile = geometry.blocks_around(&tile);
                let mut shared = store.share(&tile);
                let mut modes = shared.tile_modes(&tile);
                modes.fill_with(|| MODES[rng.random_range(0..MODES.len())]);
                values.resize(tile.len(), [0.0; 2]);
                shared.decode_tile(&tile, &mut values);
                shared.retune_tile(&tile, &values, &modes, Purpose::Keep);
                assert_eq!(shared.tile_modes(&tile), modes);
            }
            choice => {
                let mut shape = random_shape(rng);
                if choice == 4 {
                    shape[1..].copy_from_slice(&geometry.shape()[1..]);
                }
                let value = [random_value(rng), 2.5];
                store.resize(shape, value).unwrap();
                let mut resized = vec![value; store.geometry().len()];
                copy_overlap(
                    &geometry.tile(),
                    &model,
                    &store.geometry().tile(),
                    &mut resized,
                );
                (geometry, model) = (*store.geometry(), resized);
            }
        }
    }
    assert_close(&contents(&store), &model);
}

fn seeded_rng() -> impl Strategy<Value = TestRng> {
    Just(()).prop_perturb(|(), rng| rng)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_rank_follows_the_model(mut rng in seeded_rng()) {
        follows_the_model::<1>(&mut rng, 14_000);
        follows_the_model::<2>(&mut rng, 140);
        follows_the_model::<3>(&mut rng, 34);
        follows_the_model::<4>(&mut rng, 13);
    }

    #[test]
    fn appending_keeps_every_value(mut rng in seeded_rng()) {
        let mode = MODES[rng.random_range(0..MODES.len())];
        let (mut store, mut model) = (Store::zeros([0], mode).unwrap(), Vec::new());
        for longest in [3, 3, 9, 5000, 2, 0, 5000, 7] {
            let count = rng.random_range(0..=longest);
            let values = random_values(&mut rng, count);
            store.append(&values).unwrap();
            model.extend(values);
        }
        assert_close(&contents(&store), &model);
    }
}

fn wave<const D: usize>(index: [usize; D]) -> f64 {
    let phase = index.iter().fold(0.0, |sum, &i| 0.7 * sum + i as f64);
    if index[D - 1] % 97 == 5 {
        f64::NAN
    } else {
        (0.05 * phase).sin()
    }
}

fn bits_of(values: &[f64]) -> &[u64] {
    bytemuck::cast_slice(values)
}

#[test]
fn threads_and_constructors_give_the_same_values() {
    // One layer of blocks, too large for one task.
    let shape = [3, 410, 401];
    let values: Vec<f64> = indices(shape).map(wave).collect();
    let round_trip = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let load = || Store::from_slice(shape, &values, Mode::Rate(6.0)).unwrap();
        pool.unwrap().install(|| contents(&load()))
    };
    let expected = round_trip(1);
    assert!(bits_of(&round_trip(3)) == bits_of(&expected));
    let generated = Store::from_fn(shape, Mode::Rate(6.0), wave).unwrap();
    assert!(bits_of(&contents(&generated)) == bits_of(&expected));
}

#[test]
fn handles_write_interleaved_blocks_from_many_threads() {
    // At this rate neighbouring blocks share bytes.
    let (shape, mode) = ([40, 48], Mode::Rate(20.0625));
    let mut store = Store::<f64, 2>::zeros(shape, mode).unwrap();
    let mut shared = store.share(&Tile::new([0; 2], shape));
    std::thread::scope(|scope| {
        for column in 0..12 {
            let mut handle = shared.fork();
            scope.spawn(move || {
                let tile = Tile::new([0, 4 * column], [40, 4]);
                let mut values = vec![0.0; tile.len()];
                for _ in 0..20 {
                    handle.read_tile(&tile, &mut values);
                    values.iter_mut().for_each(|value| *value += column as f64);
                    handle.write_tile(&tile, &values);
                }
            });
        }
    });
    drop(shared);
    for (flat, value) in contents(&store).into_iter().enumerate() {
        assert_eq!(value, (20 * (unflatten(shape, flat)[1] / 4)) as f64);
    }
}

#[test]
fn a_field_that_is_one_third_nan_stays_small() {
    let land = |[y, x]: [usize; 2]| (0.03 * x as f32).sin() + (0.04 * y as f32).cos() > 0.5;
    let value_at = |index| if land(index) { f32::NAN } else { 1.0 };
    let memory = Store::from_fn([400, 400], Mode::Rate(8.0), value_at)
        .unwrap()
        .memory();
    assert_eq!(memory.payload, 160_000);
    assert!(
        (1..memory.payload / 20).contains(&memory.exceptions),
        "{memory:?}"
    );
}

/// The largest magnitude after rewriting random blocks of magnitude up to 1 many times.
fn peak_after_rewrites<const D: usize>(rng: &mut TestRng, mode: Mode) -> f64 {
    let mut shape = [4; D];
    shape[0] = 512 >> (2 * D - 2);
    let mut values = Vec::new();
    for kind in 0..shape[0] / 4 {
        let (mean, spread) = (rng.random_range(-0.5..0.5), [0.0, 0.05, 0.5][kind % 3]);
        values.extend((0..block_len(D)).map(|_| mean + spread * rng.random_range(-1.0..1.0)));
    }
    let mut store = Store::<f64, D>::from_slice(shape, &values, mode).unwrap();
    for _ in 0..24 {
        store.write_tile(&Tile::new([0; D], shape), &contents(&store));
    }
    (contents(&store).into_iter()).fold(0.0, |peak, value| value.abs().max(peak))
}

#[test]
fn blocks_that_are_short_of_bits_do_not_run_away() {
    fn check<const D: usize>(rng: &mut TestRng) {
        let len = block_len(D);
        let rates = (13..28 + 4 * len).step_by(len.div_ceil(6));
        let rates = rates.map(|bits| Mode::Rate(bits as f64 / len as f64));
        for mode in rates.chain((1..16).map(Mode::Precision)) {
            let peak = peak_after_rewrites::<D>(rng, mode);
            assert!(peak < 8.0, "{D}-D blocks at {mode} reached {peak}");
        }
    }
    let rng = &mut TestRng::deterministic_rng(proptest::test_runner::RngAlgorithm::XorShift);
    check::<1>(rng);
    check::<2>(rng);
    check::<3>(rng);
    check::<4>(rng);
}

/// A column takes the scattered path, and each of its blocks alone the plain one.
#[test]
fn a_column_is_coded_as_its_blocks_are_one_by_one() {
    let rng = &mut TestRng::deterministic_rng(proptest::test_runner::RngAlgorithm::XorShift);
    let (shape, column) = ([21, 38, 43], Tile::new([0, 4, 36], [21, 34, 7]));
    for mode in [Mode::Rate(16.0), Mode::Rate(9.3), Mode::Accuracy(1e-3)] {
        let mut together = Store::from_fn(shape, mode, |_| rng.random::<f32>()).unwrap();
        let mut apart = together.clone();
        // In turn: all is plain, a value is not, and a segment is not.
        for last in [0.5, f32::NAN, 0.5] {
            let mut values: Vec<f32> = (0..column.len()).map(|_| rng.random()).collect();
            values[column.len() - 1] = last;
            together.encode_tile(&column, &values, Purpose::Load);
            for block in column.pieces(block_len(3)) {
                let mut cells = vec![0.0; block.len()];
                copy_overlap(&column, &values, &block, &mut cells);
                apart.encode_tile(&block, &cells, Purpose::Load);
            }
            let bits = |values: &[f32]| bytemuck::cast_slice::<_, u32>(values).to_vec();
            let mut expected = contents(&apart);
            assert_eq!(bits(&contents(&together)), bits(&expected), "{mode}");
            together.decode_tile(&column, &mut values);
            copy_overlap(&column, &values, &apart.geometry().tile(), &mut expected);
            assert_eq!(bits(&expected), bits(&contents(&apart)), "{mode}");
        }
    }
}
