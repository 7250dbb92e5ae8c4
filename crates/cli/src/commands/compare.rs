//! `zfarray compare`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Map, Value as Json, json};
use zfarray::quality::{self, Comparison, Statistic};
use zfarray::zfp::ValueType;

use crate::field::{Field, fill_as};
use crate::packed::Limit;
use crate::plain::RawOptions;
use crate::value::general;
use crate::{shape, streams};

/// Measure how far a field is from its original, with both in memory
#[derive(clap::Args)]
pub struct Compare {
    /// The original: an .npy, raw or compressed file
    #[arg(value_name = "A")]
    original: PathBuf,
    /// What became of it: an .npy, raw or compressed file
    #[arg(value_name = "B")]
    decoded: PathBuf,
    /// A fill value, which is left out of the statistics [default: the one that a file declares]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Option<f64>,
    /// Print one JSON object, with null for what is not finite
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    raw: RawOptions,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let a = Field::open(&self.original, &self.raw, self.limit)?;
        let b = Field::open(&self.decoded, &self.raw, self.limit)?;
        ensure!(
            shape::coded(&a.shape) == shape::coded(&b.shape),
            "{} has shape {:?}, but {} has {:?}",
            a.name,
            a.shape,
            b.name,
            b.shape
        );
        let missing = self
            .missing
            .or(a.missing)
            .or(b.missing)
            .map(|missing| fill_as(a.value_type, missing));
        let report = if [a.value_type, b.value_type] == [ValueType::F32; 2] {
            quality::compare_with_missing(
                &a.load()?,
                &b.load()?,
                missing.map(|missing| missing as f32),
            )?
        } else {
            quality::compare_with_missing(&a.load()?, &b.load()?, missing)?
        };
        streams::report(
            None,
            if self.json {
                to_json(&report).to_string()
            } else {
                to_text(&report)
            },
        )
    }
}

fn errors(report: &Comparison) -> [(&'static str, f64); 6] {
    [
        ("range", report.range),
        ("largest error", report.max_error),
        ("largest pointwise error", report.max_pointwise_error),
        ("RMSE", report.rmse),
        ("PSNR", report.psnr),
        ("bias", report.bias),
    ]
}

fn to_text(report: &Comparison) -> String {
    let mut lines = vec![
        format!("{:25}{}", "ordinary values", report.count),
        format!("{:25}{}", "other values changed", report.mismatches),
    ];
    lines.extend(errors(report).map(|(name, number)| format!("{name:25}{}", general(number, 6))));
    lines.push(format!("\n{:19}{:>18}{:>18}{:>12}", "", "A", "B", "change"));
    lines.extend(Statistic::ALL.map(|statistic| {
        let [a, b] = [report.original(statistic), report.decoded(statistic)]
            .map(|number| general(number, 9));
        format!(
            "{statistic:19}{a:>18}{b:>18}{:>12}",
            general(report.change(statistic), 3)
        )
    }));
    lines.join("\n")
}

fn to_json(report: &Comparison) -> Json {
    let key = |name: &str| name.to_lowercase().replace(' ', "_");
    let counts = [
        ("ordinary_values", report.count),
        ("other_values_changed", report.mismatches),
    ];
    let mut facts: Map<_, _> = counts
        .into_iter()
        .map(|(name, count)| (key(name), json!(count)))
        .collect();
    facts.extend(errors(report).map(|(name, number)| (key(name), json!(number))));
    facts.extend(Statistic::ALL.map(|statistic| {
        let (a, b) = (report.original(statistic), report.decoded(statistic));
        (
            key(&statistic.to_string()),
            json!({ "a": a, "b": b, "change": report.change(statistic) }),
        )
    }));
    facts.into()
}
