//! Compressed files, known by their first bytes.

mod unpack;

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use zfarray::{Mode, archive, axes, file, zfp};

pub use unpack::Unpacker;

use crate::shape;
use crate::streams::{self, Input};
use crate::value::parse_size;

/// The bytes that tell the formats apart.
pub const MAGIC_BYTES: usize = file::SIGNATURE.len();

/// Enough for the longest zfp header.
const ZFP_HEADER_BYTES: usize = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A zfarray file: checksummed, with random access, NaN and fill values
    Zfa,
    /// A standard zfp stream with a full header
    Zfp,
    /// An archive: the smallest within an error bound, checksummed, without random access
    #[value(alias = "zfr")]
    Archive,
}

impl Format {
    pub fn detect(start: &[u8]) -> Option<Self> {
        // The rest of a signature is left to the reader, whose message is more exact.
        match start {
            _ if start.starts_with(&file::SIGNATURE[..4]) => Some(Self::Zfa),
            _ if start.starts_with(&archive::SIGNATURE[..4]) => Some(Self::Archive),
            [b'z', b'f', b'p', ..] => Some(Self::Zfp),
            _ => None,
        }
    }
}

/// The guard against a small file that describes a huge field.
#[derive(clap::Args, Clone, Copy)]
pub struct Limit {
    /// The most bytes to decode, such as 200GB [default: 1 GiB, or 256 times the file's size]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    limit: Option<u64>,
}

/// What only one format says.
pub enum Details {
    Zfa(file::Header),
    Archive(archive::Header),
    /// A stream whose header is given, rather than read, has none of its own.
    Zfp {
        header: zfp::Header,
        is_given: bool,
    },
}

/// A compressed file whose header has been read.
pub struct Packed {
    pub name: String,
    pub details: Details,
    pub value_type: zfp::ValueType,
    /// The scalars in an element.
    pub components: usize,
    /// As it was coded.
    pub shape: Vec<usize>,
    /// As it was given.
    pub original_shape: Vec<usize>,
    /// The size of the file.
    pub bytes: u64,
    source: Input,
}

impl Packed {
    /// Errors name the file. A pipe is first copied, still compressed, to a temporary file.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, |source| {
            let start = source.peek(ZFP_HEADER_BYTES)?;
            match Format::detect(&start) {
                Some(Format::Zfa) => Ok(Details::Zfa(rewound(source, |from| {
                    file::Header::read(from)
                })?)),
                Some(Format::Archive) => Ok(Details::Archive(rewound(source, |from| {
                    archive::Header::read(from)
                })?)),
                Some(Format::Zfp) => Ok(Details::Zfp {
                    header: zfp::Header::read(&start)?,
                    is_given: false,
                }),
                None if start.starts_with(&zfarray::checkpoint::SIGNATURE) => {
                    bail!("it is a checkpoint, which only the library reads")
                }
                None if start.is_empty() => bail!("it is empty"),
                None => bail!(
                    "it is neither a .zfa file, an archive nor a zfp stream with a header; \
                     `zfarray zfp` reads streams without one"
                ),
            }
        })
    }

    /// Opens a zfp stream that has a header of its own, or else this one.
    pub fn open_zfp(path: &Path, given: Option<zfp::Header>) -> Result<Self> {
        Self::open_with(path, |source| {
            let is_given = given.is_some();
            let header = match given {
                Some(header) => header,
                None => zfp::Header::read(&source.peek(ZFP_HEADER_BYTES)?)?,
            };
            Ok(Details::Zfp { header, is_given })
        })
    }

    fn open_with(path: &Path, read: impl FnOnce(&mut Input) -> Result<Details>) -> Result<Self> {
        let name = streams::input_name(path);
        let open = || -> Result<Self> {
            let mut source = Input::open(path)?;
            source.make_seekable(u64::MAX)?;
            let details = read(&mut source)?;
            let (value_type, components, shape, original_shape) = match &details {
                Details::Zfa(header) => {
                    let original = header.original_shape.clone();
                    (
                        header.value_type,
                        header.components,
                        header.shape.clone(),
                        original,
                    )
                }
                Details::Archive(header) => (
                    header.value_type,
                    1,
                    shape::coded(&header.shape),
                    header.shape.clone(),
                ),
                Details::Zfp { header, .. } => {
                    let original = stream_shape(&mut source, &header.shape)?;
                    (header.value_type, 1, header.shape.clone(), original)
                }
            };
            shape::checked_len(&shape)?;
            Ok(Self {
                name: name.clone(),
                details,
                value_type,
                components,
                shape,
                original_shape,
                bytes: source.remaining()?.unwrap_or(0),
                source,
            })
        };
        open().context(name.clone())
    }

    pub fn format(&self) -> Format {
        match self.details {
            Details::Zfa(_) => Format::Zfa,
            Details::Archive(_) => Format::Archive,
            Details::Zfp { .. } => Format::Zfp,
        }
    }

    pub fn missing(&self) -> Option<f64> {
        match &self.details {
            Details::Zfa(header) => header.missing,
            Details::Archive(header) => header.missing,
            Details::Zfp { .. } => None,
        }
    }

    /// The mode's name, and its parameter if it has just one.
    pub fn mode(&self) -> (String, Option<f64>) {
        let (name, parameter) = match self.details {
            Details::Zfa(ref header) => match header.mode {
                Mode::Rate(rate) => ("rate", Some(rate)),
                Mode::Precision(planes) => ("precision", Some(planes.into())),
                Mode::Accuracy(tolerance) => ("accuracy", Some(tolerance)),
                other => return (other.to_string(), None),
            },
            Details::Archive(ref header) => return (header.bound.to_string(), None),
            Details::Zfp { ref header, .. } => match header.mode {
                zfp::Mode::Rate(rate) => ("rate", Some(rate)),
                zfp::Mode::Precision(planes) => ("precision", Some(planes.into())),
                zfp::Mode::Accuracy(tolerance) => ("accuracy", Some(tolerance)),
                zfp::Mode::Reversible => ("lossless", None),
                zfp::Mode::Expert { .. } => ("expert", None),
            },
        };
        (name.to_owned(), parameter)
    }

    /// The size of this many elements, decoded.
    pub fn decoded_bytes(&self, shape: &[usize]) -> u128 {
        let elements = shape.iter().product::<usize>() as u128;
        elements * self.components as u128 * self.value_type.size() as u128
    }

    /// Fails if values of this shape are over the limit.
    pub fn check_limit(&self, shape: &[usize], Limit { limit }: Limit) -> Result<()> {
        let stored = usize::try_from(self.bytes).unwrap_or(usize::MAX);
        let limit = limit.unwrap_or(zfarray::default_size_limit(stored) as u64);
        let (name, decoded) = (&self.name, self.decoded_bytes(shape));
        ensure!(
            decoded <= limit.into(),
            "{name}: it would decode to {decoded} bytes, over the limit of {limit}; \
             if you trust it, raise that with --limit"
        );
        Ok(())
    }
}

/// The shape in a zfp stream's footer, or else the one in its header.
fn stream_shape(source: &mut Input, coded: &[usize]) -> Result<Vec<usize>> {
    let length = (source.remaining()?.unwrap_or(0)).min(axes::MAX_FOOTER_BYTES as u64);
    let mut tail = Vec::new();
    rewound(source, |source| {
        source.seek(SeekFrom::End(-(length as i64)))?;
        source.read_to_end(&mut tail)
    })?;
    Ok(axes::original(&tail, coded))
}

/// Reads from `source`, and then goes back to where it was.
fn rewound<T, E: Into<anyhow::Error>>(
    source: &mut Input,
    read: impl FnOnce(&mut Input) -> Result<T, E>,
) -> Result<T> {
    let start = source.stream_position()?;
    let result = read(source).map_err(Into::into)?;
    source.seek(SeekFrom::Start(start))?;
    Ok(result)
}
