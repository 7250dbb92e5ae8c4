//! Reading an uncompressed file.

use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use zfarray::zfp::ValueType;

use super::{npy, transpose};
use crate::shape::{self, Shape};
use crate::streams::{self, Input};
use crate::value::{StoredType, Value};
use crate::{packed, progress};

/// What a raw file cannot say for itself.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Raw input")]
pub struct RawOptions {
    /// f32, f64, i32 or i64, little-endian; '>f32' and so on for big-endian
    #[arg(long = "type", alias = "dtype", value_name = "TYPE", value_parser = StoredType::parse)]
    pub stored_type: Option<StoredType>,
    /// The lengths, slowest axis first, such as 64,128,128
    #[arg(long, value_parser = Shape::parse)]
    pub shape: Option<Shape>,
}

/// The values of an `.npy` or raw file, in row-major order. Its errors name the file.
pub struct PlainInput {
    pub name: String,
    /// As the file has it.
    pub original_shape: Vec<usize>,
    /// The shape in which pieces are cut, of one to four axes.
    pub shape: Vec<usize>,
    stored_type: StoredType,
    source: Input,
    /// The bytes of values before the source's position.
    position: u64,
    may_have_more: bool,
}

impl PlainInput {
    /// Opens an `.npy` file, known by its first bytes, or else a raw one.
    pub fn open(path: &Path, raw: &RawOptions) -> Result<Self> {
        let name = streams::input_name(path);
        Self::open_named(path, name.clone(), raw).context(name)
    }

    fn open_named(path: &Path, name: String, raw: &RawOptions) -> Result<Self> {
        let mut source = Input::open(path)?;
        let start = source.peek(packed::MAGIC_BYTES)?;
        if !start.starts_with(npy::MAGIC) {
            let (Some(stored_type), Some(shape)) = (raw.stored_type, &raw.shape) else {
                bail!(match packed::Format::detect(&start) {
                    _ if start.is_empty() => "it is empty",
                    Some(_) => "it is already compressed",
                    None if start.starts_with(b"PK\x03\x04") => {
                        "it is an .npz or zip archive; unzip it to get its .npy files"
                    }
                    None => "it is not an .npy file; for raw values, give both --type and --shape",
                });
            };
            return Self::new(name, source, stored_type, &shape.0, false);
        }
        let header = npy::read_header(&mut source)?;
        let (value_type, shape) = (header.stored_type.value_type, &header.shape);
        ensure!(
            raw.stored_type
                .is_none_or(|given| given.value_type == value_type)
                && raw.shape.as_ref().is_none_or(|given| given.0 == *shape),
            "it holds {value_type} of shape {shape:?}, which --type and --shape cannot change"
        );
        let mut input = Self::new(name, source, header.stored_type, shape, false)?;
        if header.is_fortran_order && input.shape.len() > 1 && input.len() > 0 {
            input.spool()?;
            let (from, bytes) = (&mut input.source, value_type.size());
            input.source = Input::new(transpose::to_row_major(from, shape, bytes)?)?;
        }
        Ok(input)
    }

    /// Opens the first values of a raw file, as zfp's own tool does. Every axis is kept.
    pub fn open_prefix(path: &Path, value_type: ValueType, shape: &[usize]) -> Result<Self> {
        let (name, stored_type) = (streams::input_name(path), StoredType::native(value_type));
        let open = || Self::new(name.clone(), Input::open(path)?, stored_type, shape, true);
        let mut input = open().context(name)?;
        input.shape = shape.to_vec();
        Ok(input)
    }

    fn new(
        name: String,
        source: Input,
        stored_type: StoredType,
        shape: &[usize],
        may_have_more: bool,
    ) -> Result<Self> {
        shape::checked_len(shape)?;
        let mut input = Self {
            name,
            original_shape: shape.to_vec(),
            shape: shape::coded(shape),
            stored_type,
            source,
            position: 0,
            may_have_more,
        };
        input.check_length().map(|()| input)
    }

    pub fn value_type(&self) -> ValueType {
        self.stored_type.value_type
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of the values, without a header.
    pub fn bytes(&self) -> u64 {
        (self.len() * self.value_type().size()) as u64
    }

    fn check_length(&mut self) -> Result<()> {
        let needed = self.bytes();
        match self.source.remaining()? {
            Some(found) if found < needed || (found > needed && !self.may_have_more) => {
                Err(self.wrong_length(found))
            }
            _ => Ok(()),
        }
    }

    fn wrong_length(&self, found: impl std::fmt::Display) -> anyhow::Error {
        let (shape, value_type, needed) = (&self.original_shape, self.value_type(), self.bytes());
        anyhow!(
            "shape {shape:?} of {value_type} needs {needed} bytes of values, but it has {found}"
        )
    }

    /// Lets a pipe be read more than once. It must not have been read yet.
    pub fn make_seekable(&mut self) -> Result<()> {
        self.spool().context(self.name.clone())
    }

    fn spool(&mut self) -> Result<()> {
        if self.source.is_seekable() {
            return Ok(());
        }
        self.source.make_seekable(self.bytes() + 1)?;
        if !self.may_have_more && self.source.remaining()? > Some(self.bytes()) {
            return Err(self.wrong_length("more"));
        }
        self.check_length()
    }

    /// The length of pieces that this input can supply: `wanted`, unless a pipe needs whole slabs.
    /// A pipe whose slabs are too large is made seekable.
    pub fn piece_len(&mut self, wanted: usize) -> Result<usize> {
        match shape::slab_len(&self.shape, self.value_type().size()) {
            Some(slab) if !self.source.is_seekable() => Ok(slab.max(wanted)),
            _ => self.make_seekable().map(|()| wanted),
        }
    }

    /// Calls `visit` for each piece of about `piece_len` values, while the next is being read.
    pub fn for_each_piece<T: Value>(
        &mut self,
        action: &'static str,
        piece_len: usize,
        visit: impl FnMut(&[Range<usize>], &[T]) -> Result<()> + Send,
    ) -> Result<()> {
        let piece_len = self.piece_len(piece_len)?;
        let pieces = zfarray::file::pieces(&self.shape, piece_len).context(self.name.clone())?;
        self.visit(action, pieces, visit)
    }

    /// Calls `visit` with all the values in row-major order, some at a time.
    pub fn for_each_stretch<T: Value>(
        &mut self,
        action: &'static str,
        mut visit: impl FnMut(&[T]) -> Result<()> + Send,
    ) -> Result<()> {
        let stretches = shape::stretches(&self.shape, shape::PIECE_LEN);
        self.visit(action, stretches, |_, values| visit(values))
    }

    fn visit<T: Value>(
        &mut self,
        action: &'static str,
        pieces: impl Iterator<Item = shape::Region>,
        mut visit: impl FnMut(&[Range<usize>], &[T]) -> Result<()> + Send,
    ) -> Result<()> {
        let bar = progress::start(action, self.bytes());
        let (mut current, mut values, mut ahead) = (None::<Vec<_>>, Vec::new(), Vec::new());
        for next in pieces.map(Some).chain([None]) {
            let (visited, read) = rayon::join(
                || {
                    current
                        .as_ref()
                        .map_or(Ok(()), |piece| visit(piece, &values))
                },
                || match &next {
                    Some(piece) => self.read(piece, &mut ahead),
                    None => self.check_end(),
                },
            );
            visited.and(read.with_context(|| self.name.clone()))?;
            bar.inc(size_of_val(&values[..]) as u64);
            std::mem::swap(&mut values, &mut ahead);
            current = next;
        }
        Ok(())
    }

    fn read<T: Value>(&mut self, piece: &[Range<usize>], values: &mut Vec<T>) -> Result<()> {
        values.resize(shape::len(piece), T::zeroed());
        let mut rest = &mut values[..];
        for run in shape::runs(&shape::whole(&self.shape), piece) {
            let start = (run.start * size_of::<T>()) as u64;
            if start != self.position {
                (self.source).seek_relative(start as i64 - self.position as i64)?;
            }
            let part = rest
                .split_off_mut(..run.len())
                .expect("the runs make up the piece");
            match self.source.read_exact(bytemuck::cast_slice_mut(part)) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err(self.wrong_length("fewer"));
                }
                result => result?,
            }
            self.position = start + size_of_val(part) as u64;
        }
        self.stored_type.reorder(values);
        Ok(())
    }

    fn check_end(&mut self) -> Result<()> {
        if !self.may_have_more && !self.source.peek(1)?.is_empty() {
            return Err(self.wrong_length("more"));
        }
        Ok(())
    }
}
