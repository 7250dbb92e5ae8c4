//! `zfarray compress`.

mod archive;
mod budget;
mod encode;

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use zfarray::Mode;
use zfarray::zfp::ValueType;

use crate::gpu::GpuOption;
use crate::packed::Format;
use crate::plain::{PlainInput, RawOptions};
use crate::shape::PIECE_LEN;
use crate::statistics::Extremes;
use crate::value::{Value, general, is_float, parse_positive, parse_size};
use crate::{progress, streams};
use encode::Plan;

/// Compress an .npy or raw file, and print the ratio and the largest error
#[derive(clap::Args)]
pub struct Compress {
    /// An .npy file, or raw values with --type and --shape; - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A .zfa file, a .zfp stream or a .zfr archive; - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// A fill value, which is kept exactly and costs its neighbours nothing
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Option<f64>,
    /// The format of OUT [default: by its extension; zfa for -]
    #[arg(long)]
    format: Option<Format>,
    /// Write an archive: the smallest file within an error bound, without random access
    #[arg(long, conflicts_with = "format")]
    archive: bool,
    /// With both --accuracy and --relative, keep the looser rather than the tighter
    #[arg(long, requires_all = ["accuracy", "relative"])]
    either: bool,
    /// Print nothing, and skip measuring the error
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    gpu: GpuOption,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    raw: RawOptions,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(
    next_help_heading = "Mode (choose one; an archive also takes --accuracy with --relative)"
)]
#[command(group = clap::ArgGroup::new("alone").conflicts_with_all(["accuracy", "relative"]))]
struct Target {
    /// A fixed size, in bits per value
    #[arg(long, group = "alone", value_name = "BITS", allow_hyphen_values = true)]
    rate: Option<f64>,
    /// Keep this many bit planes of each block, 1 to 64
    #[arg(long, group = "alone", value_name = "PLANES")]
    precision: Option<u32>,
    /// No value is off by more than this
    #[arg(long, value_name = "TOLERANCE", value_parser = parse_positive, allow_hyphen_values = true)]
    accuracy: Option<f64>,
    /// No value is off by more than this fraction of the range
    #[arg(long, value_name = "FRACTION", value_parser = parse_positive, allow_hyphen_values = true)]
    relative: Option<f64>,
    /// Keep every bit
    #[arg(long, group = "alone")]
    lossless: bool,
    /// The least error in a file of at most this size, such as 250000, 2MB or 512KiB
    #[arg(long, group = "alone", value_name = "SIZE", value_parser = parse_size)]
    budget: Option<u64>,
    /// No value is off by more than this fraction of itself (archives only)
    #[arg(long, group = "alone", value_name = "FRACTION", value_parser = parse_positive, allow_hyphen_values = true)]
    pointwise: Option<f64>,
    /// The root mean square error is at most this (archives only)
    #[arg(long, group = "alone", value_name = "ERROR", value_parser = parse_positive, allow_hyphen_values = true)]
    rmse: Option<f64>,
    /// The peak signal-to-noise ratio is at least this (archives only)
    #[arg(long, group = "alone", value_name = "DECIBELS", value_parser = parse_positive, allow_hyphen_values = true)]
    psnr: Option<f64>,
}

impl Compress {
    pub fn run(self) -> Result<()> {
        progress::set_quiet(self.quiet);
        streams::check_distinct(&self.input, &self.output)?;
        let format = self.format()?;
        let mut input = PlainInput::open(&self.input, &self.raw)?;
        let missing = self.check(&input, format).context(input.name.clone())?;
        let gpu = self.gpu.open()?;
        let (mode, largest_error, bytes) = streams::write_output(&self.output, |output| {
            with_type!(input.value_type(), T => {
                let mut sink = streams::Counter::new(BufWriter::with_capacity(1 << 20, output));
                let (mode, error) = if format == Format::Archive {
                    let bound = self.target.bound(self.either)?;
                    let error = archive::encode::<T>(&mut input, bound, missing, &mut sink, !self.quiet)?;
                    (bound.to_string(), error)
                } else {
                    let plan = self.plan::<T>(&mut input, format, missing)?;
                    // A field without a range is kept exactly, by the CPU.
                    let gpu = gpu.as_ref().filter(|_| plan.mode != Mode::Lossless);
                    (plan.mode.to_string(), plan.encode::<T>(&mut input, gpu, &mut sink, !self.quiet)?)
                };
                sink.flush()?;
                Ok((mode, error, sink.bytes))
            })
        })?;
        if self.quiet {
            return Ok(());
        }
        let summary = format!(
            "{}: {bytes} bytes, ratio {}, {} bits per value, largest error {} ({})",
            streams::output_name(&self.output),
            general(input.bytes() as f64 / bytes as f64, 4),
            general(8.0 * bytes as f64 / input.len().max(1) as f64, 4),
            general(largest_error, 6),
            mode,
        );
        streams::report(Some(&self.output), summary)
    }

    fn format(&self) -> Result<Format> {
        let named = match &*streams::extension(&self.output) {
            "zfa" | "zfp" if self.archive => bail!(
                "{}: that is not the name of an archive; use .zfr",
                self.output.display()
            ),
            "zfr" => Some(Format::Archive),
            _ if self.archive => Some(Format::Archive),
            "zfa" => Some(Format::Zfa),
            "zfp" => Some(Format::Zfp),
            _ => streams::is_standard(&self.output).then_some(Format::Zfa),
        };
        self.format.or(named).with_context(|| {
            let name = self.output.display();
            format!("{name}: the name must end in .zfa, .zfp or .zfr, or else give --format")
        })
    }

    /// Refuses what the format cannot do, and returns the fill value as the input's type holds it.
    fn check(&self, input: &PlainInput, format: Format) -> Result<Option<f64>> {
        let (value_type, target) = (input.value_type(), &self.target);
        ensure!(
            format == Format::Archive || !target.needs_archive(),
            "only an archive keeps that bound; add --archive"
        );
        if self.gpu.is_set() {
            let has_tolerance = target.accuracy.or(target.relative).is_some();
            ensure!(
                target.rate.is_some() || has_tolerance && format == Format::Zfa,
                "--gpu takes --rate, or --accuracy or --relative for a .zfa file"
            );
            ensure!(
                is_float(value_type),
                "--gpu takes f32 or f64, not {value_type}"
            );
        }
        if !is_float(value_type) {
            ensure!(
                format == Format::Zfp,
                "it holds {value_type}, which only a .zfp stream can"
            );
            ensure!(
                target.accuracy.or(target.relative).is_none(),
                "zfp keeps no tolerance for {value_type}; use --lossless, --rate or --precision"
            );
        }
        // NaN and infinities are never ordinary values, declared or not.
        let Some(missing) = self.missing.filter(|missing| missing.is_finite()) else {
            return Ok(None);
        };
        if format == Format::Zfp && !target.lossless {
            bail!("a lossy zfp stream cannot keep a fill value; write a .zfa file");
        }
        if value_type != ValueType::F32 {
            return Ok(Some(missing));
        }
        let narrow = f64::from(missing as f32);
        ensure!(
            narrow.is_finite(),
            "it holds f32, so no value can be {missing:e}"
        );
        Ok(Some(narrow))
    }

    fn plan<T: Value>(
        &self,
        input: &mut PlainInput,
        format: Format,
        missing: Option<f64>,
    ) -> Result<Plan> {
        let target = &self.target;
        let mut plan = Plan::new(format, Mode::Lossless, missing);
        if let Some(rate) = target.rate {
            plan.mode = Mode::Rate(rate);
        } else if let Some(planes) = target.precision {
            plan.mode = Mode::Precision(planes);
        } else if let Some(tolerance) = target.accuracy {
            plan.mode = Mode::Accuracy(tolerance);
        } else if let Some(fraction) = target.relative {
            let tolerance = extremes::<T>(input, missing)?.share(fraction);
            // A field without a range may have no error.
            if tolerance > 0.0 {
                plan.mode = Mode::Accuracy(tolerance);
            }
        } else if let Some(bytes) = target.budget {
            return budget::fit::<T>(input, plan, bytes);
        }
        Ok(plan)
    }
}

/// Reads the input once, ahead of compressing it.
fn extremes<T: Value>(input: &mut PlainInput, missing: Option<f64>) -> Result<Extremes> {
    let mut extremes = Extremes::NONE;
    input.make_seekable()?;
    input.for_each_piece::<T>("finding the range", PIECE_LEN, |_, values| {
        extremes.add(values, missing);
        Ok(())
    })?;
    Ok(extremes)
}
