//! Whole arrays to and from files, without decoding a block.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use super::container::{ChunkReader, ChunkWriter};
use super::directory::{Directory, Packer};
use super::{FORMAT, header, write_atomically};
use crate::array::{Array, Settled};
use crate::element::Element;
use crate::error::Result;
use crate::limits::{check_size, default_size_limit};
use crate::store::{ReadBlocks, Store};

impl<T: Element, const D: usize> Array<T, D> {
    /// Writes a `.zfa` file: the blocks with their modes, and pending writes as a flush would
    /// encode them.
    ///
    /// The file is [replaced in one step](crate::file::write_atomically), so a kill or a full disk
    /// leaves the old one whole.
    ///
    /// ```
    /// use zfarray::{Array2, Mode};
    ///
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path().join("a.zfa");
    /// let mut a = Array2::<f64>::zeros([30, 40], Mode::Lossless)?;
    /// a[[1, 2]] = 0.1;
    /// a.save(&path)?;
    /// assert_eq!(Array2::<f64>::load(&path)?, a);
    /// # Ok::<(), zfarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written. The message names it.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        write_atomically(path, |file| {
            self.write_to(file).map_err(|error| error.in_file(path))
        })
    }

    /// Writes the bytes of a `.zfa` file to `sink`, which needs no buffer.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        self.write_to_as(sink, &self.shape())
    }

    /// As [`write_to`](Self::write_to), recording the shape that the values had before they were
    /// [coded](crate::axes::coded).
    ///
    /// # Errors
    /// If that shape has another number of elements, or writing fails.
    pub fn write_to_as(&self, sink: impl Write, original_shape: &[usize]) -> Result<()> {
        // Linux fills its page cache 1.7 times as fast in writes of 1 MiB as in single chunks.
        let mut chunks = ChunkWriter::new(BufWriter::with_capacity(1 << 20, sink), &FORMAT)?;
        write_chunks(&mut chunks, self, original_shape)?.write(&mut chunks)?;
        chunks.finish().map(drop)
    }

    /// Reads a `.zfa` file of this element type and rank. The blocks stay compressed.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or damaged, or holds another type or rank. Also if it
    /// would decode to more than 1 GiB and more than 256 times its length: see
    /// [`load_with_limit`](Self::load_with_limit). The message names the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), None)
    }

    /// As [`load`](Self::load), for arrays that decode to at most `limit` bytes.
    ///
    /// Zeros compress thousands of times, so a small file can describe a huge array. Pass
    /// `usize::MAX` for files that you trust.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_with_limit(path: impl AsRef<Path>, limit: usize) -> Result<Self> {
        load(path.as_ref(), Some(limit))
    }

    /// Reads the bytes of one `.zfa` file from `source`, and none after them.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn read_from(source: impl Read) -> Result<Self> {
        read_file(&mut ChunkReader::new(source, &FORMAT)?, None)
    }

    /// As [`read_from`](Self::read_from), for arrays that decode to at most `limit` bytes.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn read_from_with_limit(source: impl Read, limit: usize) -> Result<Self> {
        read_file(&mut ChunkReader::new(source, &FORMAT)?, Some(limit))
    }
}

fn load<T: Element, const D: usize>(path: &Path, limit: Option<usize>) -> Result<Array<T, D>> {
    let load = || {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let length = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
        let limit = limit.or(metadata.is_file().then(|| default_size_limit(length)));
        let mut chunks = ChunkReader::new(file, &FORMAT)?;
        let array = read_file(&mut chunks, limit)?;
        chunks.expect_end().map(|()| array)
    };
    load().map_err(|error| error.in_file(path))
}

fn read_file<T: Element, const D: usize>(
    chunks: &mut ChunkReader<impl Read>,
    limit: Option<usize>,
) -> Result<Array<T, D>> {
    let (array, directory) = read_chunks(chunks, limit)?;
    directory.confirm(chunks).map(|()| array)
}

/// Writes an array into a file of another format.
pub fn write_array<T: Element, const D: usize>(
    chunks: &mut ChunkWriter<impl Write>,
    array: &Array<T, D>,
    original_shape: &[usize],
) -> Result<()> {
    write_chunks(chunks, array, original_shape).map(drop)
}

/// Reads it back. Without a limit on its decoded size, the default applies.
pub fn read_array<T: Element, const D: usize>(
    chunks: &mut ChunkReader<impl Read>,
    limit: Option<usize>,
) -> Result<Array<T, D>> {
    Ok(read_chunks(chunks, limit)?.0)
}

fn write_chunks<T: Element, const D: usize>(
    chunks: &mut ChunkWriter<impl Write>,
    array: &Array<T, D>,
    original_shape: &[usize],
) -> Result<Directory> {
    header::check_original(original_shape, &array.shape())?;
    let settled = Settled::new(array);
    let store = settled.store();
    let body = header::settings_body::<T, D>(store.settings(), original_shape);
    header::write_body(chunks, &body)?;
    let mut packer = Packer::new(chunks);
    for number in 0..Store::<T, D>::segmenting(store.settings()).count() {
        packer.push(chunks, settled.group(number))?;
    }
    packer.finish(chunks)
}

fn read_chunks<T: Element, const D: usize>(
    chunks: &mut ChunkReader<impl Read>,
    limit: Option<usize>,
) -> Result<(Array<T, D>, Directory)> {
    let start = chunks.position();
    let settings = header::read_settings::<T, D>(chunks)?;
    let decoded = settings.geometry.len() as u128 * size_of::<T>() as u128;
    check_size(decoded, limit.unwrap_or(usize::MAX))?;

    let all = Store::<T, D>::segmenting(&settings);
    let mut directory = Directory::new(chunks.position());
    let (mut body, mut segments) = (Vec::new(), Vec::new());
    while segments.len() / all.components < all.count() {
        directory.read_next(chunks, all, &mut body, &mut segments)?;
    }
    // A stream's length is known only now. Memory has so far grown only with the bytes read.
    let stored = usize::try_from(chunks.position() - start).unwrap_or(usize::MAX);
    check_size(decoded, limit.unwrap_or(default_size_limit(stored)))?;
    let store = Store::from_segments(settings, segments);
    Ok((Array::from_store(store), directory))
}
