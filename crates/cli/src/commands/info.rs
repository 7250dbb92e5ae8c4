//! `zfarray info`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value as Json, json};
use zfarray::zfp;

use crate::packed::{Details, Packed, Unpacker};
use crate::streams;
use crate::value::general;

/// Describe a compressed file, without decoding it
#[derive(clap::Args)]
pub struct Info {
    /// A compressed file; - for standard input
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self) -> Result<()> {
        let packed = Packed::open(&self.file)?;
        let facts = facts(&packed);
        // This reads a .zfa file's directory, and so notices a cut.
        with_type!(packed.value_type, T => drop(Unpacker::<T>::new(packed)?));
        if self.json {
            return streams::report(None, Json::Object(facts));
        }
        let is_dull = |name: &str| match name {
            "components" => facts[name] == 1,
            "coded_shape" => facts[name] == facts["shape"],
            _ => facts[name].is_null(),
        };
        for (name, value) in facts.iter().filter(|fact| !is_dull(fact.0)) {
            let text = match (value.as_str(), value.as_f64(), &**name) {
                (Some(text), ..) => text.to_owned(),
                (_, Some(number), "ratio" | "bits_per_value") => general(number, 4),
                _ => value.to_string().replace(',', ", "),
            };
            streams::report(None, format!("{:16}{text}", name.replace('_', " ")))?;
        }
        Ok(())
    }
}

fn facts(packed: &Packed) -> Map<String, Json> {
    let (mode, parameter) = packed.mode();
    let decoded = packed.decoded_bytes(&packed.shape) as f64;
    let values = decoded / packed.value_type.size() as f64;
    let mut facts = vec![
        ("file", json!(packed.name)),
        (
            "format",
            json!(format!("{:?}", packed.format()).to_lowercase()),
        ),
        ("type", json!(packed.value_type.to_string())),
        ("components", json!(packed.components)),
        ("shape", json!(packed.original_shape)),
        ("coded_shape", json!(packed.shape)),
        ("mode", json!(mode)),
    ];
    match (&*mode, parameter) {
        ("accuracy", _) => facts.push(("tolerance", json!(parameter))),
        (_, Some(number)) if number.fract() == 0.0 => facts.push((&mode, json!(number as u64))),
        (_, Some(number)) => facts.push((&mode, json!(number))),
        (_, None) => {}
    }
    if let Details::Zfp { header, .. } = &packed.details
        && let zfp::Mode::Expert {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        } = header.mode
    {
        facts.extend([
            ("min_bits", json!(min_bits)),
            ("max_bits", json!(max_bits)),
            ("max_precision", json!(max_precision)),
            ("min_exponent", json!(min_exponent)),
        ]);
    }
    if let Details::Archive(header) = &packed.details {
        facts.push(("tolerance", json!(header.tolerance())));
    }
    // An f32 is shown with the digits that were typed, not those of its widening.
    let missing = packed.missing().map(|missing| match packed.value_type {
        zfp::ValueType::F32 => (missing as f32).to_string().parse().unwrap_or(missing),
        _ => missing,
    });
    facts.extend([
        ("missing", json!(missing)),
        ("bytes", json!(packed.bytes)),
        ("decoded_bytes", json!(decoded as u64)),
        ("ratio", json!(decoded / packed.bytes as f64)),
        ("bits_per_value", json!(8.0 * packed.bytes as f64 / values)),
    ]);
    let facts = facts.into_iter();
    facts.map(|(name, fact)| (name.to_owned(), fact)).collect()
}
