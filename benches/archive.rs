//! Archives beside SZ3, on one thread and at the same absolute tolerance.
//!
//! SZ3 runs in `sz3_peer.py`, under `$ZFARRAY_PYTHON` or `python3`, right after each of our cases.
//! Without `pysz` only our own figures are printed.

#[path = "common/fields.rs"]
mod fields;
#[path = "common/ratios.rs"]
mod ratios;

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use criterion::Criterion;
use fields::{Field, generated, real};
use ratios::{Summary, time};
use zfarray::Float;
use zfarray::archive::{self, Bound, ValueRange};

const SHARES: [f64; 4] = [1e-2, 1e-3, 1e-4, 1e-6];

struct Sz3 {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Sz3 {
    fn start() -> Option<Self> {
        let python = std::env::var_os("ZFARRAY_PYTHON").unwrap_or("python3".into());
        let mut command = Command::new(python);
        command
            .args(["-c", include_str!("sz3_peer.py")])
            .env("OMP_NUM_THREADS", "1");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        let answers = BufReader::new(process.stdout.take()?).lines();
        let mut peer = Self { process, answers };
        peer.answers.next().map(|_ready| peer)
    }

    /// The compressed bytes, and the nanoseconds per value to compress and to decompress.
    fn run<T: Float>(&mut self, field: &Field<T>, tolerance: f64) -> [f64; 3] {
        let requests = self.process.stdin.as_mut().expect("a pipe");
        let lengths: Vec<_> = field.shape.iter().map(usize::to_string).collect();
        writeln!(
            requests,
            "f{} {tolerance:e} {}",
            size_of::<T>(),
            lengths.join(" ")
        )
        .unwrap();
        requests
            .write_all(bytemuck::cast_slice(&field.values))
            .unwrap();
        let answer = self.answers.next().expect("SZ3 answers").unwrap();
        let numbers: Vec<f64> = answer
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        numbers.try_into().unwrap()
    }
}

impl Drop for Sz3 {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

struct Bench {
    criterion: Criterion,
    peer: Option<Sz3>,
    rows: Vec<String>,
    /// Of the compression ratio, the compression speed and the decompression speed.
    summaries: [Summary; 3],
}

impl Bench {
    fn field<T: Float>(&mut self, kind: &str, field: &Field<T>) {
        let Field {
            name,
            shape,
            values,
        } = field;
        let range = ValueRange::of(values, None).width();
        for share in SHARES {
            let (case, bound) = (
                format!("{kind}/{name}/{share:e}"),
                Bound::Absolute(share * range),
            );
            let compress = || archive::compress(values, shape, bound).unwrap();
            let compressing = time(
                &mut self.criterion,
                &case,
                "compress",
                values.len(),
                compress,
            );
            if compressing.is_nan() {
                continue;
            }
            let packed = compress();
            let decompress = || archive::decompress::<T>(&packed).unwrap();
            let decompressing = time(
                &mut self.criterion,
                &case,
                "decompress",
                values.len(),
                decompress,
            );
            let ours = [packed.len() as f64, compressing, decompressing];
            let theirs = self
                .peer
                .as_mut()
                .map_or([f64::NAN; 3], |peer| peer.run(field, share * range));
            for (i, measure) in ["ratio", "compress", "decompress"].into_iter().enumerate() {
                for label in [
                    format!("{measure}, {kind}"),
                    format!("{measure}, {kind}, {share:e}"),
                ] {
                    self.summaries[i].add(&label, &case, theirs[i] / ours[i]);
                }
            }
            let cells = [ours, theirs].map(|[bytes, compressing, decompressing]| {
                format!(
                    "{:.3} | {compressing:.2} | {decompressing:.2}",
                    8.0 * bytes / values.len() as f64
                )
            });
            self.rows
                .push(format!("| {case} | {} |", cells.join(" | ")));
        }
    }
}

fn main() {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()
        .unwrap();
    let peer = Sz3::start();
    if peer.is_none() {
        eprintln!("skipped: SZ3, because Python cannot import pysz and numpy");
    }
    let mut bench = Bench {
        criterion: ratios::quick(),
        peer,
        rows: Vec::new(),
        summaries: Default::default(),
    };
    real::<f32>()
        .iter()
        .for_each(|field| bench.field("real", field));
    real::<f64>()
        .iter()
        .for_each(|field| bench.field("real", field));
    bench.field("generated", &generated::<f64>(&[4_000_000]));
    bench.field("generated", &generated::<f64>(&[2000, 2000]));
    bench.field("generated", &generated::<f32>(&[256, 256, 256]));
    bench.field("generated", &generated::<f32>(&[20, 48, 48, 96]));

    println!(
        "| case | bits | compress ns | decompress ns | SZ3 bits | compress ns | decompress ns |"
    );
    println!("|---|---|---|---|---|---|---|\n{}\n", bench.rows.join("\n"));
    bench.summaries.iter().for_each(Summary::print);
}
