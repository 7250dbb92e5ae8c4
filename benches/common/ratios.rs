//! Criterion's measurements, kept so that a benchmark can print its ratios to a peer.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};

/// Criterion with short runs, since there are hundreds. Its command-line options still apply.
pub fn quick() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(10))
        .measurement_time(Duration::from_millis(40))
        .sample_size(10)
        .nresamples(1001)
        .configure_from_args()
}

/// Benchmarks `work` on this many values, and returns its median time in nanoseconds per value.
/// That is NaN if the command line filtered it out.
pub fn time<R>(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    values: usize,
    mut work: impl FnMut() -> R,
) -> f64 {
    let mut samples = Vec::new();
    let mut group = criterion.benchmark_group(group);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(values as u64));
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|runs| {
            let start = Instant::now();
            (0..runs).for_each(|_| drop(std::hint::black_box(work())));
            let elapsed = start.elapsed();
            samples.push(elapsed.as_secs_f64() * 1e9 / runs as f64 / values as f64);
            elapsed
        });
    });
    group.finish();
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
}

/// Speed-ups under labels, summarised in the order of their first use.
#[derive(Default)]
pub struct Summary(Vec<(String, Vec<(f64, String)>)>);

impl Summary {
    /// Records that `case` ran `ratio` times as fast as the peer.
    pub fn add(&mut self, label: &str, case: &str, ratio: f64) {
        if ratio.is_nan() {
            return;
        }
        let known = self.0.iter().position(|(own, _)| own == label);
        let index = known.unwrap_or_else(|| {
            self.0.push((label.to_owned(), Vec::new()));
            self.0.len() - 1
        });
        self.0[index].1.push((ratio, case.to_owned()));
    }

    /// Prints a Markdown table.
    pub fn print(&self) {
        println!("| comparison | cases | geometric mean | least | in |\n|---|---|---|---|---|");
        for (label, cases) in &self.0 {
            let mean =
                (cases.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / cases.len() as f64).exp();
            let (least, case) = cases
                .iter()
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .expect("one was added");
            println!(
                "| {label} | {} | {mean:.2} | {least:.2} | {case} |",
                cases.len()
            );
        }
    }
}
