//! Inputs and back ends for the property tests.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::io::Write;
use std::sync::{Mutex, Once, PoisonError};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use zfarray_codec::{Backend, Scalar};

pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Runs `check` on each back end that this CPU has, and says which it lacks.
pub fn on_each_backend(mut check: impl FnMut(Backend)) {
    static TURN: Mutex<()> = Mutex::new(());
    static NOTICE: Once = Once::new();
    NOTICE.call_once(|| {
        for backend in Backend::ALL
            .into_iter()
            .filter(|backend| !backend.is_available())
        {
            // Not `eprintln`, whose output the harness hides.
            let notice = format!("skipped: this CPU has no {backend} back end\n");
            std::io::stderr().write_all(notice.as_bytes()).unwrap();
        }
    });
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for backend in Backend::ALL.into_iter().filter(|backend| backend.force()) {
        assert_eq!(Backend::current(), backend);
        check(backend);
    }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Between -1 and 1.
    pub fn signed(&mut self) -> f64 {
        self.word() as i64 as f64 / 2f64.powi(63)
    }
}

pub trait Value: Scalar + Default + PartialEq {
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    fn from_word(word: u64) -> Self;
}

macro_rules! values {
    ($($type:ty: $word:ty, $scale:expr);*) => {$(
        impl Value for $type {
            fn from_f64(value: f64) -> Self {
                (value * $scale) as Self
            }
            fn to_f64(self) -> f64 {
                self as f64
            }
            fn from_word(word: u64) -> Self {
                bytemuck::cast(word as $word)
            }
        }
    )*};
}

values!(f32: u32, 1.0; f64: u64, 1.0; i32: u32, 1e6; i64: u64, 1e15);

pub fn same_bits<T: Value>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

/// Shapes with partial blocks, short rows, and rows of more than a line.
pub fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let row = || prop_oneof![1..12usize, 60..75usize, Just(64), Just(32)];
    prop_oneof![
        vec![1..300usize],
        (1..14usize, row()).prop_map(|(y, x)| vec![y, x]),
        (1..7usize, 1..7usize, row()).prop_map(|(z, y, x)| vec![z, y, x]),
        (1..6usize, 1..5usize, 3..5usize, row()).prop_map(|(w, z, y, x)| vec![w, z, y, x]),
    ]
}

/// A field whose character changes along the last axis, so that a line's blocks differ.
pub fn field<T: Value>(shape: &[usize], seed: u64) -> Vec<T> {
    let mut random = Random(seed);
    let row = shape[shape.len() - 1];
    let patch = [4, 12, 1000][random.word() as usize % 3];
    let patches: Vec<_> = (0..row.div_ceil(patch))
        .map(|_| (random.word() % 8, random.signed()))
        .collect();
    let value = |index: usize| {
        let (kind, level) = patches[index % row / patch];
        let smooth = (0.07 * (index % row) as f64 + level).sin() + 1e-3 * (index / row) as f64;
        T::from_f64(match kind {
            0 => 0.0,
            1 => level,
            2 => random.signed(),
            3 => smooth,
            4 => 300.0 + smooth + 1e-5 * random.signed(),
            5 => f64::from(random.word().is_multiple_of(9)) * random.signed(),
            6 => (8.0 * smooth).round(),
            _ => level * 2f64.powi((30.0 * (random.signed() - 1.0)) as i32),
        })
    };
    (0..shape.iter().product()).map(value).collect()
}
