//! Times the survey's cells and prints them. There are thousands, so each gets a few milliseconds.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::common::ratios::Summary;
use crate::inputs::Input;

/// The best time of `work`, in nanoseconds for each of `count` values.
pub fn best_time<R>(count: usize, mut work: impl FnMut() -> R) -> f64 {
    let batch = 2000_usize.div_ceil(count);
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    // A first run may be the first to touch its memory.
    while start.elapsed() < Duration::from_millis([300, 300, 30, 3][runs.min(3)]) {
        let before = Instant::now();
        (0..batch).for_each(|_| drop(black_box(work())));
        (best, runs) = (best.min(before.elapsed()), runs + 1);
    }
    best.as_secs_f64() * 1e9 / (batch * count) as f64
}

pub struct Table {
    filters: Vec<String>,
    input: String,
    summary: Summary,
}

impl Table {
    pub fn new(filters: Vec<String>) -> Self {
        println!("feature\tinput\tns per value\tspeed over the reference");
        Self {
            filters,
            input: String::new(),
            summary: Summary::default(),
        }
    }

    /// Moves on to `input`. Returns false if the first filter, which names inputs, leaves it out.
    pub fn start(&mut self, input: &Input) -> bool {
        self.input = input.to_string();
        self.filters
            .first()
            .is_none_or(|filter| self.input.contains(filter))
    }

    pub fn wants(&self, feature: &str) -> bool {
        self.filters
            .get(1)
            .is_none_or(|filter| feature.contains(filter))
    }

    /// Times `work` on `count` values, beside a reference's nanoseconds per value.
    pub fn add(&mut self, feature: &str, reference: f64, count: usize, work: &mut dyn FnMut()) {
        if self.wants(feature) {
            let time = best_time(count, work);
            println!(
                "{feature}\t{}\t{time:.2}\t{:.3}",
                self.input,
                reference / time
            );
            self.summary.add(feature, &self.input, reference / time);
        }
    }

    pub fn finish(self) {
        println!();
        self.summary.print();
    }
}
