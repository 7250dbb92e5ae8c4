//! zfp streams beside zfp-rs, on one thread and on two. The last lines are a table of ratios.
//!
//! Groups are `rate/`, `mode/`, `small/` and `threads/`; pass one as a filter to run it alone.
//! zfp-rs writes into a buffer that it reuses, while `zfp::compress` allocates its result.

mod common {
    pub mod chart;
    pub mod fields;
    pub mod peer;
    pub mod ratios;
}

use std::path::Path;

use common::chart;
use common::fields::{self, Field};
use common::peer::Peer;
use common::ratios::{self, Summary};
use criterion::Criterion;
use num_traits::NumCast;
use rayon::ThreadPool;
use zfarray::Backend;
use zfarray::zfp::{self, Mode, Value};
use zfp_rs::ZfpScalar;

const SHAPES: [&[usize]; 4] = [&[250_000], &[500, 500], &[60, 64, 68], &[20, 20, 24, 28]];

struct Bench {
    criterion: Criterion,
    summary: Summary,
    backends: Vec<Backend>,
    /// The generated fields at rate 16.
    chart: Vec<chart::Row>,
}

trait Sample: Value + ZfpScalar + NumCast {}
impl<T: Value + ZfpScalar + NumCast> Sample for T {}

fn label(mode: Mode) -> String {
    match mode {
        Mode::Accuracy(tolerance) => format!("Accuracy({tolerance:.0e})"),
        _ => format!("{mode:.0?}"),
    }
}

fn on<R: Send>(pool: Option<&ThreadPool>, work: impl FnOnce() -> R + Send) -> R {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

impl Bench {
    /// The times to compress and decompress.
    fn ours<T: Sample>(
        &mut self,
        group: &str,
        name: &str,
        field: &Field<T>,
        mode: Mode,
        pool: Option<&ThreadPool>,
    ) -> [f64; 2] {
        let compress = || {
            on(pool, || {
                zfp::compress(&field.values, &field.shape, mode).unwrap()
            })
        };
        let (count, stream, mut values) = (field.values.len(), compress(), field.values.clone());
        let decompress = || on(pool, || zfp::decompress_into(&stream, &mut values).unwrap());
        [
            ratios::time(
                &mut self.criterion,
                group,
                &format!("compress/{name}"),
                count,
                compress,
            ),
            ratios::time(
                &mut self.criterion,
                group,
                &format!("decompress/{name}"),
                count,
                decompress,
            ),
        ]
    }

    fn peer<T: Sample>(&mut self, group: &str, field: &Field<T>, mode: Mode) -> [f64; 2] {
        let (mut peer, count) = (
            Peer::new(&field.values, &field.shape, mode),
            field.values.len(),
        );
        let criterion = &mut self.criterion;
        [
            ratios::time(criterion, group, "compress/zfp-rs", count, || {
                peer.compress()
            }),
            ratios::time(criterion, group, "decompress/zfp-rs", count, || {
                peer.decompress()
            }),
        ]
    }

    /// Compares the first `backends` back ends with the peer, and files the ratios under `kind`.
    fn compare<T: Sample>(&mut self, kind: &str, field: &Field<T>, mode: Mode, backends: usize) {
        let (rank, setting) = (field.shape.len(), label(mode));
        let case = format!("{}/{}/{setting}", field.name, T::TYPE);
        let group = format!("{kind}/{rank}d/{case}");
        let peer = self.peer(&group, field, mode);
        for (index, backend) in self.backends.clone().into_iter().enumerate().take(backends) {
            assert!(backend.force());
            let ours = self.ours(&group, &backend.to_string(), field, mode, None);
            let is_charted = kind == "rate" && index == 0 && mode == Mode::Rate(16.0);
            if is_charted && field.name.starts_with("waves") && !ours[0].is_nan() {
                let label = format!("{rank}-D {}", T::TYPE);
                self.chart.push(chart::Row { label, ours, peer });
            }
            for (way, (peer, ours)) in ["compress", "decompress"]
                .into_iter()
                .zip(peer.into_iter().zip(ours))
            {
                self.summary.add(
                    &format!("{kind}, {backend}"),
                    &format!("{way} {case}"),
                    peer / ours,
                );
                if index == 0 {
                    self.summary.add(
                        &format!("{kind}, {backend}, {rank}-D {way}"),
                        &case,
                        peer / ours,
                    );
                }
            }
        }
        assert!(self.backends[0].force());
    }

    fn floats<T: Sample + num_traits::Float + npyz::Deserialize>(&mut self) {
        let mut all = fields::real::<T>();
        all.retain(|field| field.values.iter().all(|value| value.is_finite()));
        all.extend(SHAPES.map(fields::generated));
        for field in &all {
            for rate in [4.0, 8.0, 16.0, 32.0] {
                self.compare("rate", field, Mode::Rate(rate), usize::MAX);
            }
            let magnitudes = field
                .values
                .iter()
                .map(|value| value.abs().to_f64().unwrap());
            let tolerance = 1e-4 * magnitudes.fold(0.0, f64::max);
            for mode in [
                Mode::Precision(20),
                Mode::Accuracy(tolerance),
                Mode::Reversible,
            ] {
                self.compare("mode", field, mode, 1);
            }
        }
        for shape in [&[100][..], &[30, 30], &[10, 10, 10], &[8, 8, 8, 8]] {
            self.compare("small", &fields::generated::<T>(shape), Mode::Rate(16.0), 1);
        }
    }

    fn integers<T: Sample>(&mut self) {
        for Field {
            name,
            shape,
            values,
        } in SHAPES.map(fields::generated::<f64>)
        {
            let values = values
                .iter()
                .map(|value| T::from(value * 1e6).unwrap())
                .collect();
            let field = Field {
                name,
                shape,
                values,
            };
            for mode in [
                Mode::Rate(8.0),
                Mode::Precision(8 * size_of::<T>() as u32 - 8),
                Mode::Reversible,
            ] {
                self.compare("mode", &field, mode, 1);
            }
        }
    }

    fn threads(&mut self, pools: &[ThreadPool; 2]) {
        for shape in [
            &[1 << 23][..],
            &[2900, 2900],
            &[200, 200, 200],
            &[52, 52, 56, 56],
        ] {
            let field = fields::generated::<f64>(shape);
            for mode in [Mode::Rate(16.0), Mode::Accuracy(1e-4)] {
                let case = format!("{}/{}", field.name, label(mode));
                let [one, two] = pools.each_ref().map(|pool| {
                    let threads = pool.current_num_threads().to_string();
                    self.ours(
                        &format!("threads/{case}"),
                        &threads,
                        &field,
                        mode,
                        Some(pool),
                    )
                });
                for (way, name) in ["compress", "decompress"].into_iter().enumerate() {
                    self.summary.add(
                        &format!("two threads, {name} at {}", label(mode)),
                        &case,
                        one[way] / two[way],
                    );
                }
            }
        }
    }
}

fn main() {
    let pools = [1, 2].map(|threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
    });

    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .unwrap();
    let backends = Backend::ALL
        .into_iter()
        .filter(|backend| backend.is_available())
        .collect();
    let mut bench = Bench {
        criterion: ratios::quick(),
        summary: Summary::default(),
        backends,
        chart: Vec::new(),
    };
    bench.floats::<f32>();
    bench.floats::<f64>();
    bench.integers::<i32>();
    bench.integers::<i64>();
    bench.threads(&pools);
    bench.summary.print();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("codec.svg");
    chart::draw(&path, "zfp-rs", &bench.chart).unwrap();
    println!("chart: {}", path.display());
}
