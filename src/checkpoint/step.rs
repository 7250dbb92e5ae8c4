//! Writing one sub-step.

use std::fmt::Display;
use std::fs::File;

use super::directory::{Directory, Form, Variable};
use crate::archive::{Encoder, for_each_band, type_of, write_bands};
use crate::array::Array;
use crate::element::{Element, Float};
use crate::error::{Error, ErrorKind, Result};
use crate::file::container::ChunkWriter;
use crate::file::write_array;

/// The most bytes in a name, a key or a value of metadata.
const MAX_TEXT: usize = 1 << 20;

/// A sub-step that is being written. Each variable goes to the file as it is added.
pub struct Step<'a> {
    chunks: ChunkWriter<&'a File>,
    directory: Directory,
    /// After a failed write the file holds an unknown part of a chunk, so nothing may follow.
    failure: Option<Error>,
}

impl<'a> Step<'a> {
    /// Writes a sub-step and its directory, and returns the offset of that.
    pub(super) fn record(
        chunks: ChunkWriter<&'a File>,
        previous: u64,
        write: impl FnOnce(&mut Step<'_>) -> Result<()>,
    ) -> Result<u64> {
        let directory = Directory {
            previous,
            ..Directory::default()
        };
        let mut step = Self {
            chunks,
            directory,
            failure: None,
        };
        write(&mut step)?;
        step.failure.map_or(Ok(()), Err)?;
        let offset = step.chunks.position();
        step.directory.write(&mut step.chunks).map(|()| offset)
    }

    /// Adds row-major values within a [`Bound`](crate::archive::Bound), or with an [`Encoder`].
    ///
    /// # Errors
    /// As [`compress`](crate::archive::compress), or if the sub-step has the name already, or
    /// writing fails.
    pub fn slice<T: Float>(
        &mut self,
        name: &str,
        values: &[T],
        shape: &[usize],
        bound: impl Into<Encoder>,
    ) -> Result<()> {
        self.add::<T>(name, Form::Archive, shape, |chunks| {
            bound.into().write_all(chunks, values, shape)
        })
    }

    /// Adds an array as it is in memory, without decoding it. It restores to the values that a
    /// [`flush`](Array::flush) would leave, with its modes and settings.
    ///
    /// # Errors
    /// If the sub-step has the name already, or writing fails.
    pub fn array<T: Element, const D: usize>(
        &mut self,
        name: &str,
        array: &Array<T, D>,
    ) -> Result<()> {
        self.array_as(name, array, &array.shape())
    }

    /// As [`array`](Self::array), recording the shape that the values had before they were
    /// [coded](crate::axes::coded).
    ///
    /// # Errors
    /// As [`array`](Self::array), or if that shape has another number of elements.
    pub fn array_as<T: Element, const D: usize>(
        &mut self,
        name: &str,
        array: &Array<T, D>,
        original_shape: &[usize],
    ) -> Result<()> {
        self.add::<T::Scalar>(name, Form::Array, original_shape, |chunks| {
            write_array(chunks, array, original_shape)
        })
    }

    /// As [`slice`](Self::slice), for values that never lie in one. `fill` gets a row-major index
    /// and room for the values from there on. A bound that needs the range asks for them twice.
    ///
    /// # Errors
    /// As [`slice`](Self::slice).
    pub fn values_from<T: Float>(
        &mut self,
        name: &str,
        shape: &[usize],
        bound: impl Into<Encoder>,
        fill: impl FnMut(usize, &mut [T]),
    ) -> Result<()> {
        self.add::<T>(name, Form::Archive, shape, |chunks| {
            bound.into().write_filled(chunks, shape, fill)
        })
    }

    /// Adds an array's values within a bound, which is usually smaller than [`array`](Self::array).
    /// It decodes at most 2²³ values at a time.
    ///
    /// # Errors
    /// As [`slice`](Self::slice).
    pub fn array_within<T: Float, const D: usize>(
        &mut self,
        name: &str,
        array: &Array<T, D>,
        bound: impl Into<Encoder>,
    ) -> Result<()> {
        let encoder = bound.into().or_missing(array.missing().map(T::widen));
        self.add::<T>(name, Form::Archive, &array.shape(), |chunks| {
            let header = encoder.header::<T>(&array.shape(), |header, range| {
                for_each_band(header, |_, tile, values| {
                    array.read_tile(tile, values);
                    range.add(values);
                    Ok(())
                })
            })?;
            header.write_chunk(chunks)?;
            for_each_band(&header, |band, tile, values| {
                array.read_tile(tile, values);
                write_bands(chunks, &header, band, values, false).map(drop)
            })
        })
    }

    /// Adds a piece of metadata as text. Floats print so that they parse back exactly.
    ///
    /// # Errors
    /// If the sub-step has the key already, or the key or the value is over 1 MiB.
    pub fn metadata(&mut self, key: &str, value: impl Display) -> Result<()> {
        let value = value.to_string();
        check_name(key, self.directory.metadata.iter().map(|(key, _)| key))?;
        check_length(&value)?;
        self.directory.metadata.push((key.to_owned(), value));
        Ok(())
    }

    fn add<S: Float>(
        &mut self,
        name: &str,
        form: Form,
        shape: &[usize],
        write: impl FnOnce(&mut ChunkWriter<&'a File>) -> Result<()>,
    ) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        check_name(
            name,
            self.directory
                .variables
                .iter()
                .map(|variable| &variable.name),
        )?;
        let offset = self.chunks.position();
        if let Err(error) = write(&mut self.chunks) {
            let error = Error::new(error.kind(), format!("variable {name:?}: {error}"));
            self.failure = matches!(error.kind(), ErrorKind::Io(_)).then(|| error.clone());
            return Err(error);
        }
        self.directory.variables.push(Variable {
            name: name.to_owned(),
            form,
            value_type: type_of::<S>(),
            shape: shape.to_vec(),
            stored_bytes: self.chunks.position() - offset,
            offset,
        });
        Ok(())
    }
}

fn check_length(text: &str) -> Result<()> {
    if text.len() <= MAX_TEXT {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "a name or value of {} bytes is over the limit of 1 MiB",
        text.len()
    )))
}

fn check_name<'a>(name: &str, mut taken: impl Iterator<Item = &'a String>) -> Result<()> {
    check_length(name)?;
    if taken.any(|other| other == name) {
        return Err(Error::invalid(format!(
            "this sub-step has {name:?} already"
        )));
    }
    Ok(())
}
