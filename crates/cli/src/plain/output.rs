//! Writing an uncompressed file.

use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use zfarray::zfp::ValueType;

use super::npy;
use crate::shape;
use crate::streams::{self, Output};
use crate::value::{StoredType, Value};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum PlainFormat {
    /// NumPy's format, in C order
    Npy,
    /// Little-endian values and nothing else
    Raw,
}

/// Takes the values of a row-major array a box at a time.
pub struct PlainOutput<'a, 'file> {
    output: &'a mut Output<'file>,
    /// The values before the output's position.
    position: usize,
    /// The length of the pieces that it can take.
    pub piece_len: usize,
}

/// Lets `write` fill an output with the values of `shape`, which arrive as pieces of shape `coded`.
///
/// A pipe takes whole slabs, or if those are too large, a copy of a temporary file.
pub fn write_plain<R>(
    path: &Path,
    format: PlainFormat,
    (value_type, shape): (ValueType, &[usize]),
    (coded, components): (&[usize], usize),
    write: impl FnOnce(&mut PlainOutput) -> Result<R>,
) -> Result<R> {
    let write_to = |output: &mut Output, least: usize| {
        write(&mut PlainOutput {
            output,
            position: 0,
            piece_len: least.max(shape::PIECE_LEN / components),
        })
    };
    streams::write_output(path, |output| {
        if format == PlainFormat::Npy {
            output.write_all(&npy::header_bytes(value_type, shape))?;
        }
        if output.is_seekable() {
            return write_to(output, 1);
        }
        if let Some(slab) = shape::slab_len(coded, value_type.size() * components) {
            return write_to(output, slab);
        }
        let mut file = streams::temporary_file()?;
        let result = write_to(
            &mut Output::new(&mut file, streams::temporary_name(), true),
            1,
        )?;
        file.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, file), output)?;
        Ok(result)
    })
}

impl PlainOutput<'_, '_> {
    /// Writes the values of `part`, within a box `outer` that starts after `before` values. It may
    /// change their byte order.
    pub fn write<T: Value>(
        &mut self,
        (before, outer): (usize, &[Range<usize>]),
        part: &[Range<usize>],
        values: &mut [T],
    ) -> Result<()> {
        let little_endian = StoredType {
            value_type: T::TYPE,
            is_big_endian: false,
        };
        little_endian.reorder(values);
        let mut done = 0;
        for run in shape::runs(outer, part) {
            let jump = (before + run.start) as i64 - self.position as i64;
            if jump != 0 {
                self.output.seek_relative(jump * size_of::<T>() as i64)?;
            }
            (self.output).write_all(bytemuck::cast_slice(&values[done..][..run.len()]))?;
            (self.position, done) = (before + run.end, done + run.len());
        }
        Ok(())
    }
}
