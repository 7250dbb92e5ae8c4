//! The shapes, contents and modes of the survey.

use std::fmt;

use num_traits::Float;
use zfarray::Mode;

use crate::common::fields;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Waves,
    Noise,
    Constant,
    /// NaN wherever the waves are negative, as over land.
    HalfMissing,
}

pub struct Input {
    pub group: &'static str,
    pub shape: &'static [usize],
    pub content: Content,
    pub mode: Mode,
}

const RATE: Mode = Mode::Rate(16.0);
const ACCURACY: Mode = Mode::Accuracy(1e-4);
const ODD: [&[usize]; 4] = [&[200_003], &[451, 449], &[61, 57, 59], &[19, 21, 22, 23]];

pub fn all() -> Vec<Input> {
    let mut inputs = Vec::new();
    let mut add = |group, shapes: &[&'static [usize]], content, modes: &[Mode]| {
        for &shape in shapes {
            inputs.extend(modes.iter().map(|&mode| Input {
                group,
                shape,
                content,
                mode,
            }));
        }
    };
    let both = [RATE, ACCURACY];
    add("tiny", &[&[7], &[9, 11], &[6, 5, 7]], Content::Waves, &both);
    let thin: [&[usize]; 6] = [
        &[1000, 3],
        &[100_000, 3],
        &[3, 100_000],
        &[5, 64, 128],
        &[128, 64, 5],
        &[1, 500, 500],
    ];
    add("thin", &thin, Content::Waves, &both);
    add(
        "odd",
        &ODD,
        Content::Waves,
        &[
            Mode::Rate(5.3),
            ACCURACY,
            Mode::Precision(20),
            Mode::Lossless,
        ],
    );
    add("noise", &ODD[..3], Content::Noise, &both);
    add("constant", &ODD[..3], Content::Constant, &both);
    add("missing", &ODD[..3], Content::HalfMissing, &both);
    add(
        "large",
        &[&[20_000_003], &[4501, 4499], &[271, 269, 273]],
        Content::Waves,
        &[RATE],
    );
    inputs
}

/// A fixed pseudo-random number for each `position`.
pub fn scramble(position: usize) -> usize {
    let mixed = (position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize
}

impl Input {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn values<T: Float>(&self) -> Vec<T> {
        let from = |value: f64| T::from(value).unwrap();
        let or_missing = |value: T| if value < T::zero() { T::nan() } else { value };
        match self.content {
            Content::Waves => fields::waves(self.shape),
            Content::Noise => (0..self.len())
                .map(|at| from(scramble(at) as f64 / 4e9))
                .collect(),
            Content::Constant => vec![from(273.15); self.len()],
            Content::HalfMissing => fields::waves(self.shape)
                .into_iter()
                .map(or_missing)
                .collect(),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        write!(
            formatter,
            "{} {} {:?}",
            self.group,
            lengths.join("x"),
            self.mode
        )
    }
}
