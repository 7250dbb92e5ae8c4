//! The list of what a sub-step holds, and the pointer that commits it.
//!
//! Each sub-step ends with a directory, which points to the one before. The file's first chunk
//! points to the last. That pointer is rewritten in one small write, after everything it leads to
//! is on disk, so a file that was cut short can be told from one whose writer was killed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use super::FORMAT;
use crate::error::Result;
use crate::file::container::{ChunkReader, ChunkWriter, PREAMBLE_BYTES, Tag};
use crate::store::record;
use crate::zfp::ValueType;

const POINTER: Tag = *b"LAST";
const DIRECTORY: Tag = *b"STEP";

/// How a variable is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Within a bound, for [`read`](super::Checkpoint::read) and
    /// [`read_into_array`](super::Checkpoint::read_into_array).
    Archive,
    /// As an array was in memory, for [`read_array`](super::Checkpoint::read_array).
    Array,
}

/// What a checkpoint says about a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// How it is stored.
    pub form: Form,
    /// The type of its scalars.
    pub value_type: ValueType,
    /// Its row-major shape: the original one, if it was [coded](crate::axes::coded) in another.
    pub shape: Vec<usize>,
    /// The bytes that it takes in the file.
    pub stored_bytes: u64,
    pub(super) offset: u64,
}

#[derive(Default)]
pub struct Directory {
    /// The offset of the directory before this one, or zero.
    pub previous: u64,
    pub variables: Vec<Variable>,
    pub metadata: Vec<(String, String)>,
}

fn write_text(body: &mut record::Writer, text: &str) {
    body.number(4, text.len() as u64);
    body.bytes(text.as_bytes());
}

fn read_text(body: &mut record::Reader<'_>) -> Option<String> {
    let length = body.number(4).ok()? as usize;
    String::from_utf8(body.bytes(length).ok()?.to_vec()).ok()
}

impl Directory {
    pub fn write(&self, chunks: &mut ChunkWriter<impl Write>) -> Result<()> {
        let mut body = record::Writer::default();
        body.number(8, self.previous);
        body.number(4, self.variables.len() as u64);
        for variable in &self.variables {
            write_text(&mut body, &variable.name);
            body.bytes(&[
                variable.form as u8,
                variable.value_type.size() as u8,
                variable.shape.len() as u8,
            ]);
            variable
                .shape
                .iter()
                .for_each(|&length| body.number(8, length as u64));
            body.number(8, variable.offset);
            body.number(8, variable.stored_bytes);
        }
        body.number(4, self.metadata.len() as u64);
        for (key, value) in &self.metadata {
            write_text(&mut body, key);
            write_text(&mut body, value);
        }
        chunks.write(DIRECTORY, &body.0)
    }

    /// Reads the directory at `offset`. Whatever it points to lies before it.
    pub fn read(chunks: &mut ChunkReader<impl Read + Seek>, offset: u64) -> Result<Self> {
        let mut body = Vec::new();
        chunks.seek(offset)?;
        chunks.expect(DIRECTORY, &mut body)?;
        let parsed = Self::parse(record::Reader::new(&body)).filter(|directory| {
            let within = |variable: &Variable| {
                directory.previous < variable.offset
                    && variable.offset.saturating_add(variable.stored_bytes) <= offset
            };
            directory.previous < offset && directory.variables.iter().all(within)
        });
        parsed.ok_or_else(|| chunks.damaged(format!("the directory at byte {offset} is not valid")))
    }

    fn parse(mut body: record::Reader<'_>) -> Option<Self> {
        let mut directory = Self {
            previous: body.number(8).ok()?,
            ..Self::default()
        };
        for _ in 0..body.number(4).ok()? {
            let name = read_text(&mut body)?;
            let &[form @ 0..=1, size @ (4 | 8), rank] = body.bytes(3).ok()? else {
                return None;
            };
            let mut number = || body.number(8).ok();
            directory.variables.push(Variable {
                name,
                form: if form == 0 {
                    Form::Archive
                } else {
                    Form::Array
                },
                value_type: if size == 4 {
                    ValueType::F32
                } else {
                    ValueType::F64
                },
                shape: (0..rank)
                    .map(|_| number()?.try_into().ok())
                    .collect::<Option<_>>()?,
                offset: number()?,
                stored_bytes: number()?,
            });
        }
        for _ in 0..body.number(4).ok()? {
            directory
                .metadata
                .push((read_text(&mut body)?, read_text(&mut body)?));
        }
        body.finish(directory).ok()
    }
}

pub fn write_pointer(chunks: &mut ChunkWriter<impl Write>, directory: u64) -> Result<()> {
    chunks.write(POINTER, &directory.to_le_bytes())
}

/// Reads the pointer, which is the next chunk.
pub fn read_pointer(chunks: &mut ChunkReader<impl Read>) -> Result<u64> {
    let mut body = Vec::new();
    chunks.expect(POINTER, &mut body)?;
    let bytes = body
        .try_into()
        .map_err(|_| chunks.damaged("its first chunk is not valid"))?;
    Ok(u64::from_le_bytes(bytes))
}

/// Commits the sub-step whose directory is at this offset.
pub fn point_at(mut file: &File, directory: u64) -> Result<()> {
    let mut chunk = ChunkWriter::resume(Vec::new(), PREAMBLE_BYTES as u64);
    write_pointer(&mut chunk, directory)?;
    file.seek(SeekFrom::Start(PREAMBLE_BYTES as u64))?;
    Ok(file.write_all(&chunk.finish()?)?)
}

/// Where the last committed directory starts and ends.
pub fn find_end(file: &File) -> Result<(u64, u64)> {
    let mut chunks = ChunkReader::new(file, &FORMAT)?;
    let last = read_pointer(&mut chunks)?;
    Directory::read(&mut chunks, last)?;
    Ok((last, chunks.position()))
}
