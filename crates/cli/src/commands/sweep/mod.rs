//! `zfarray sweep`.

mod method;
mod plot;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::{Map, Value as Json, json};
use zfarray::archive::ValueRange;

use crate::field::{Field, fill_as};
use crate::packed::Limit;
use crate::plain::RawOptions;
use crate::value::{Value, general, parse_positive};
use crate::{progress, shape, streams};
use method::{Method, Outcome, Trial};

/// Try each method over a range of settings, in memory, and report size, error and speed
#[derive(clap::Args)]
pub struct Sweep {
    /// An .npy, raw or compressed file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The methods to try [default: all]
    #[arg(long, value_delimiter = ',')]
    methods: Vec<Method>,
    /// Tolerances, as fractions of the range
    #[arg(long, value_name = "FRACTIONS", value_delimiter = ',', value_parser = parse_positive, default_value = "1e-1,1e-2,1e-3,1e-4,1e-5,1e-6")]
    relative: Vec<f64>,
    /// Fixed rates, in bits per value
    #[arg(long, value_name = "BITS", value_delimiter = ',', value_parser = parse_positive, default_value = "4,8,12,16,24")]
    rates: Vec<f64>,
    /// Precisions, in bit planes
    #[arg(
        long,
        value_name = "PLANES",
        value_delimiter = ',',
        default_value = "8,12,16,20,24"
    )]
    precisions: Vec<u32>,
    /// A fill value, which is kept exactly and left out of the errors
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Option<f64>,
    /// Print comma-separated values
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Also draw error and speed against size, in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    raw: RawOptions,
}

struct Row {
    method: Method,
    /// A fraction of the range, a rate or a precision.
    setting: f64,
    outcome: Outcome,
}

const COLUMNS: [&str; 9] = [
    "setting",
    "bytes",
    "ratio",
    "bits",
    "largest_error",
    "rmse",
    "psnr",
    "compress_mb_s",
    "decompress_mb_s",
];

impl Row {
    fn numbers(&self) -> [f64; COLUMNS.len()] {
        let Outcome {
            bytes,
            ratio,
            bits,
            largest_error,
            rmse,
            psnr,
            speeds,
        } = self.outcome;
        [
            self.setting,
            bytes as f64,
            ratio,
            bits,
            largest_error,
            rmse,
            psnr,
            speeds[0],
            speeds[1],
        ]
    }
}

impl Sweep {
    pub fn run(self) -> Result<()> {
        if let Some(path) = &self.plot {
            streams::check_distinct(&self.input, path)?;
            let is_svg = streams::extension(path) == "svg" || streams::is_standard(path);
            ensure!(
                is_svg,
                "{}: the name of the plot must end in .svg",
                path.display()
            );
        }
        let field = Field::open(&self.input, &self.raw, self.limit)?;
        let name = field.name.clone();
        ensure!(!field.shape.contains(&0), "{name}: it has no values");
        let rows = with_type!(field.value_type, T => self.measure::<T>(field)?, F32 f32, F64 f64, I32 f32, I64 f64);
        ensure!(!rows.is_empty(), "{name}: no method could compress it");
        if let Some(path) = &self.plot {
            let picture = plot::draw(&name, &rows)?;
            streams::write_output(path, |output| Ok(output.write_all(picture.as_bytes())?))?;
        }
        streams::report(self.plot.as_deref(), self.table(&rows))
    }

    fn measure<T: Value + zfarray::Float>(&self, field: Field) -> Result<Vec<Row>> {
        let missing = self
            .missing
            .or(field.missing)
            .map(|missing| fill_as(field.value_type, missing));
        let (shape, values) = (shape::coded(&field.shape), field.load::<T>()?);
        let mut range = ValueRange::of::<f64>(&[], missing);
        range.add(&values);
        let trial = Trial {
            values: &values,
            shape: &shape,
            missing,
            range: range.width(),
        };
        let methods = if self.methods.is_empty() {
            Method::value_variants()
        } else {
            &self.methods
        };
        let settings = |method: Method| match method {
            Method::Rate => self.rates.clone(),
            Method::Precision => self
                .precisions
                .iter()
                .map(|&planes| planes.into())
                .collect(),
            _ => self.relative.clone(),
        };
        let runs: Vec<_> = methods
            .iter()
            .flat_map(|&method| {
                settings(method)
                    .into_iter()
                    .map(move |setting| (method, setting))
            })
            .collect();
        let bytes = size_of_val(&values[..]) as u64;
        let (bar, mut rows) = (
            progress::start("sweeping", runs.len() as u64 * bytes),
            Vec::new(),
        );
        for (method, setting) in runs {
            match trial.run(method, setting) {
                Ok(outcome) => rows.push(Row {
                    method,
                    setting,
                    outcome,
                }),
                Err(error) => bar
                    .suspend(|| eprintln!("skipped {method} at {}: {error}", general(setting, 3))),
            }
            bar.inc(bytes);
        }
        Ok(rows)
    }

    fn table(&self, rows: &[Row]) -> String {
        if self.json {
            let object = |row: &Row| {
                let mut facts =
                    Map::from_iter([("method".to_owned(), json!(row.method.to_string()))]);
                facts.extend(
                    COLUMNS
                        .iter()
                        .zip(row.numbers())
                        .map(|(name, number)| (name.to_string(), json!(number))),
                );
                facts["bytes"] = row.outcome.bytes.into();
                Json::Object(facts)
            };
            return Json::Array(rows.iter().map(object).collect()).to_string();
        }
        let line = |method: &str, cells: [String; COLUMNS.len()]| {
            if self.csv {
                return format!("{method},{}", cells.join(","));
            }
            let aligned = cells
                .iter()
                .zip(COLUMNS)
                .map(|(cell, name)| format!("{cell:>0$}", name.len().max(10)));
            format!("{method:10}{}", aligned.collect::<Vec<_>>().join(" "))
        };
        let mut lines = vec![line("method", COLUMNS.map(String::from))];
        lines.extend(rows.iter().map(|row| {
            let mut cells = row
                .numbers()
                .map(|number| general(number, if self.csv { 9 } else { 4 }));
            cells[1] = row.outcome.bytes.to_string();
            line(&row.method.to_string(), cells)
        }));
        lines.join("\n")
    }
}
