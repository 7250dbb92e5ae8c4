//! `zfarray zfp`, which stands in for zfp's own tool in scripts.

mod flags;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zfarray::ErrorKind;
use zfarray::zfp::{Encoder, Header, ValueType};

pub use flags::Zfp;

use crate::packed::{Packed, Unpacker};
use crate::plain::{PlainFormat, PlainInput, PlainOutput, write_plain};
use crate::progress;
use crate::shape::{self, PIECE_LEN};
use crate::statistics::{Extremes, largest_error};
use crate::streams::{self, Counter};
use crate::value::{Value, general};

/// The errors that `-s` prints.
struct Errors {
    largest: f64,
    squares: f64,
    extremes: Extremes,
}

impl Zfp {
    pub fn run(self) -> Result<()> {
        progress::set_quiet(self.quiet);
        let paths = [&self.input, &self.stream, &self.output];
        let paths: Vec<&Path> = paths.into_iter().flatten().map(|path| &**path).collect();
        for output in &paths[1..] {
            streams::check_distinct(paths[0], output)?;
        }
        if let [_, stream, output] = paths[..] {
            let is_shared =
                stream == output && (streams::is_standard(stream) || !is_device(stream));
            ensure!(
                !is_shared,
                "-z and -o cannot both write {}",
                streams::output_name(stream)
            );
        }
        let summary = match &self.input {
            Some(input) => self.compress(input)?,
            None => self.decompress(paths[0])?,
        };
        if !self.quiet {
            writeln!(io::stderr(), "{summary}")?;
        }
        Ok(())
    }

    /// What the flags say of the field.
    fn given_header(&self) -> Result<Header> {
        let or = if self.input.is_none() {
            ", or -h to read a header"
        } else {
            ""
        };
        let (value_type, shape) = (self.value_type(), self.shape());
        let value_type =
            value_type.with_context(|| format!("give the type with -f, -d or -t{or}"))?;
        ensure!(
            !shape.is_empty(),
            "give the dimensions with -1, -2, -3 or -4{or}"
        );
        ensure!(!shape.contains(&0), "no dimension can be zero");
        let mode = self.mode(value_type, shape.len())?;
        Ok(Header {
            value_type,
            shape,
            mode: mode.with_context(|| format!("give the mode with -R, -r, -p, -a or -c{or}"))?,
        })
    }

    fn compress(&self, path: &Path) -> Result<String> {
        let Header {
            value_type,
            shape,
            mode,
        } = self.given_header()?;
        let mut input = PlainInput::open_prefix(path, value_type, &shape)?;
        let mut encoder = Encoder::new(mode).padding(self.padding());
        if !self.header {
            encoder = encoder.without_header();
        }
        let mut write_stream = |mut decoded: Option<&mut PlainOutput>| {
            let mut pass = |sink: &mut (dyn Write + Send)| {
                with_type!(value_type, T => {
                    self.pass::<T>(&mut input, encoder, sink, decoded.as_deref_mut())
                })
            };
            match &self.stream {
                Some(path) => streams::write_output(path, |output| pass(output)),
                None => pass(&mut io::sink()),
            }
        };
        let (bytes, errors) = match &self.output {
            Some(path) => write_raw(path, value_type, &shape, |output| {
                write_stream(Some(output))
            }),
            None => write_stream(None),
        }?;
        let mut summary = sizes(value_type, &shape, bytes);
        if self.statistics {
            summary += &errors.describe(shape.iter().product());
        }
        Ok(summary)
    }

    /// Returns the length of the stream.
    fn pass<T: Value>(
        &self,
        input: &mut PlainInput,
        encoder: Encoder,
        sink: &mut (dyn Write + Send),
        mut output: Option<&mut PlainOutput>,
    ) -> Result<(u64, Errors)> {
        let (name, whole) = (input.name.clone(), shape::whole(&input.shape));
        let writer = encoder.writer::<T, _>(Counter::new(sink), &input.shape);
        let mut writer = writer.context(name.clone())?;
        let mut errors = Errors {
            largest: 0.0,
            squares: 0.0,
            extremes: Extremes::NONE,
        };
        let (mut decoded, decodes) = (Vec::new(), self.statistics || output.is_some());
        let piece_len = output.as_ref().map_or(PIECE_LEN, |output| output.piece_len);
        input.for_each_piece::<T>("compressing", piece_len, |piece, values| {
            decoded.resize(if decodes { values.len() } else { 0 }, T::zeroed());
            let mut write = |writer: &mut zfarray::zfp::Writer<T, _>| {
                writer.write_piece(piece, values, decodes.then_some(&mut decoded))
            };
            match write(&mut writer) {
                // zfp writes such a stream without a word, and a script may depend on that.
                Err(error) if error.kind() == ErrorKind::UnsupportedValue => {
                    writer.waive_tolerance();
                    write(&mut writer).context(name.clone())?;
                    if !self.quiet {
                        eprintln!("zfarray: warning: {name}: {error}");
                    }
                }
                result => result?,
            }
            if self.statistics {
                errors.add(values, &decoded);
            }
            match &mut output {
                Some(output) => output.write((0, &whole), piece, &mut decoded),
                None => Ok(()),
            }
        })?;
        Ok((writer.finish()?.bytes, errors))
    }

    fn decompress(&self, path: &Path) -> Result<String> {
        ensure!(
            !self.header || (self.value_type().is_none() && self.shape().is_empty()),
            "with -h, the type and the dimensions come from the stream, and cannot be given too"
        );
        let given = (!self.header).then(|| self.given_header()).transpose()?;
        let packed = Packed::open_zfp(path, given)?;
        let (value_type, shape) = (packed.value_type, packed.shape.clone());
        if self.header && self.output.is_some() {
            packed.check_limit(&shape, self.limit)?;
        }
        let summary = sizes(value_type, &shape, packed.bytes);
        with_type!(value_type, T => {
            let mut unpacker = Unpacker::<T>::new(packed)?;
            match &self.output {
                Some(path) => write_raw(path, value_type, &shape, |output| {
                    unpacker.copy_to(&[shape::whole(&shape)], output)
                })?,
                None => unpacker.verify()?,
            }
        });
        Ok(summary)
    }
}

fn is_device(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

fn write_raw<R>(
    path: &Path,
    value_type: ValueType,
    shape: &[usize],
    write: impl FnOnce(&mut PlainOutput) -> Result<R>,
) -> Result<R> {
    write_plain(
        path,
        PlainFormat::Raw,
        (value_type, shape),
        (shape, 1),
        write,
    )
}

/// The line that zfp's tool prints.
fn sizes(value_type: ValueType, shape: &[usize], bytes: u64) -> String {
    let type_name = match value_type {
        ValueType::I32 => "int32",
        ValueType::I64 => "int64",
        ValueType::F32 => "float",
        ValueType::F64 => "double",
    };
    let [nx, ny, nz, nw] = std::array::from_fn(|axis| shape.iter().nth_back(axis).unwrap_or(&1));
    let count: usize = shape.iter().product();
    let raw = count * value_type.size();
    format!(
        "type={type_name} nx={nx} ny={ny} nz={nz} nw={nw} raw={raw} zfp={bytes} ratio={} rate={}",
        general(raw as f64 / bytes as f64, 3),
        general(8.0 * bytes as f64 / count as f64, 4),
    )
}

impl Errors {
    fn add<T: Value>(&mut self, values: &[T], decoded: &[T]) {
        self.largest = self.largest.max(largest_error(values, decoded));
        self.extremes.add(values, None);
        let errors = values.iter().zip(decoded).map(|(a, &b)| a.distance(b));
        let errors = errors.filter(|error| !error.is_nan());
        self.squares += errors.map(|error| error * error).sum::<f64>();
    }

    fn describe(&self, count: usize) -> String {
        let (rmse, range) = (
            (self.squares / count as f64).sqrt(),
            self.extremes.share(1.0),
        );
        let [rmse_text, nrmse, largest] = [rmse, rmse / range, self.largest].map(|n| general(n, 4));
        let psnr = format!("{:.2}", 20.0 * (range / (2.0 * rmse)).log10()).to_lowercase();
        format!(" rmse={rmse_text} nrmse={nrmse} maxe={largest} psnr={psnr}")
    }
}
