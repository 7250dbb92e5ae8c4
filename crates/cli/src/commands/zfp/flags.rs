//! The flags of zfp's own tool, and what it makes of them.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::ArgAction;
use zfarray::zfp::{Mode, Padding, ValueType};

use crate::packed::Limit;
use crate::value::StoredType;

/// zfp's `ZFP_MAX_BITS`, which it treats as no limit.
const UNLIMITED_BITS: u32 = 16658;

const TYPES: [&str; 3] = ["float", "double", "named_type"];
const SHAPES: [&str; 4] = ["one", "two", "three", "four"];
const MODES: [&str; 5] = ["reversible", "rate", "precision", "tolerance", "expert"];

/// Take the flags of zfp's own tool, and give the same files
#[derive(clap::Args)]
#[command(disable_help_flag = true, arg_required_else_help = true)]
#[command(args_override_self = true)]
pub struct Zfp {
    /// Write or read a header with the type, the dimensions and the mode
    #[arg(short = 'h')]
    pub header: bool,
    /// Print nothing
    #[arg(short = 'q')]
    pub quiet: bool,
    /// Print error statistics
    #[arg(short = 's', requires = "input")]
    pub statistics: bool,
    /// The raw input; - for standard input
    #[arg(short = 'i', value_name = "PATH")]
    pub input: Option<PathBuf>,
    /// The decompressed output; - for standard output
    #[arg(short = 'o', value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The stream: written with -i, and read without
    #[arg(short = 'z', value_name = "PATH", required_unless_present = "input")]
    pub stream: Option<PathBuf>,

    /// The values are floats
    #[arg(short = 'f', overrides_with_all = TYPES)]
    float: bool,
    /// The values are doubles
    #[arg(short = 'd', overrides_with_all = TYPES)]
    double: bool,
    /// The values are i32, i64, f32 or f64
    #[arg(short = 't', value_name = "TYPE", overrides_with_all = TYPES, value_parser = parse_type)]
    named_type: Option<ValueType>,

    /// An array a[NX]
    #[arg(short = '1', value_name = "NX", overrides_with_all = SHAPES)]
    one: Option<usize>,
    /// An array a[NY][NX]
    #[arg(short = '2', value_names = ["NX", "NY"], overrides_with_all = SHAPES, action = ArgAction::Set)]
    two: Vec<usize>,
    /// An array a[NZ][NY][NX]
    #[arg(short = '3', value_names = ["NX", "NY", "NZ"], overrides_with_all = SHAPES, action = ArgAction::Set)]
    three: Vec<usize>,
    /// An array a[NW][NZ][NY][NX]
    #[arg(short = '4', value_names = ["NX", "NY", "NZ", "NW"], overrides_with_all = SHAPES, action = ArgAction::Set)]
    four: Vec<usize>,

    /// Keep every bit
    #[arg(short = 'R', overrides_with_all = MODES)]
    reversible: bool,
    /// A fixed rate, in bits per value
    #[arg(short = 'r', overrides_with_all = MODES)]
    rate: Option<f64>,
    /// A fixed precision, in bit planes
    #[arg(short = 'p', overrides_with_all = MODES)]
    precision: Option<u32>,
    /// A fixed accuracy
    #[arg(short = 'a', overrides_with_all = MODES, allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// The four expert parameters; 0 lifts the limit of MAXBITS or MAXPREC
    #[arg(short = 'c', value_names = ["MINBITS", "MAXBITS", "MAXPREC", "MINEXP"])]
    #[arg(overrides_with_all = MODES, allow_hyphen_values = true, action = ArgAction::Set)]
    expert: Vec<i32>,

    /// serial, or omp[=THREADS[,CHUNK]] [default: all cores]
    #[arg(short = 'x', value_name = "POLICY", value_parser = parse_threads)]
    threads: Option<u16>,
    /// Pad the stream to 64 bits, as zfp does unless it is built for HDF5, as Debian's is
    #[arg(long)]
    pad_to_word: bool,
    #[command(flatten)]
    pub limit: Limit,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: (),
}

fn parse_type(text: &str) -> Result<ValueType> {
    let stored = StoredType::parse(text)?;
    ensure!(
        !stored.is_big_endian,
        "zfp's tool reads values in the machine's byte order"
    );
    Ok(stored.value_type)
}

/// Zero stands for all cores.
fn parse_threads(policy: &str) -> Result<u16> {
    match policy.split(['=', ',']).collect::<Vec<_>>()[..] {
        ["serial"] => Ok(1),
        ["omp"] => Ok(0),
        ["omp", threads] | ["omp", threads, _] => Ok(threads.parse()?),
        _ => bail!("the policies are serial and omp[=THREADS[,CHUNK]]"),
    }
}

impl Zfp {
    pub fn threads(&self) -> Option<u16> {
        self.threads
    }

    pub fn padding(&self) -> Padding {
        if self.pad_to_word {
            Padding::Word
        } else {
            Padding::Byte
        }
    }

    pub fn value_type(&self) -> Option<ValueType> {
        let flagged = [(self.float, ValueType::F32), (self.double, ValueType::F64)];
        let flagged = flagged.into_iter().find(|flag| flag.0);
        flagged.map(|flag| flag.1).or(self.named_type)
    }

    /// Row-major, and empty if none was given.
    pub fn shape(&self) -> Vec<usize> {
        let lengths = [self.one.as_slice(), &self.two, &self.three, &self.four].concat();
        lengths.into_iter().rev().collect()
    }

    /// The mode, with values that are out of range moved into it as zfp moves them.
    pub fn mode(&self, value_type: ValueType, rank: usize) -> Result<Option<Mode>> {
        Ok(Some(if let Some(rate) = self.rate {
            let header_bits = match value_type {
                ValueType::F32 => 9.0,
                ValueType::F64 => 12.0,
                _ => 0.0,
            };
            let lowest = header_bits / f64::from(1 << (2 * rank));
            Mode::Rate(if rate < lowest { lowest } else { rate })
        } else if let Some(planes) = self.precision {
            Mode::Precision(if planes == 0 { 64 } else { planes.min(64) })
        } else if let Some(tolerance) = self.tolerance {
            Mode::Accuracy(if tolerance < 0.0 { 0.0 } else { tolerance })
        } else if let [min_bits, max_bits, max_precision, min_exponent] = self.expert[..] {
            let or = |number: i32, zero: u32| match u32::try_from(number) {
                Ok(0) => Ok(zero),
                Ok(number) => Ok(number),
                Err(_) => bail!("only the last parameter of -c can be negative"),
            };
            Mode::Expert {
                min_bits: or(min_bits, 0)?,
                max_bits: or(max_bits, UNLIMITED_BITS)?,
                max_precision: or(max_precision, 8 * value_type.size() as u32)?,
                min_exponent,
            }
        } else if self.reversible {
            Mode::Reversible
        } else {
            return Ok(None);
        }))
    }
}
