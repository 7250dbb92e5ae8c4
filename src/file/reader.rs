//! Random reads from a file that stays on disk.

use std::fs::File;
use std::io::{Read, Seek};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lru::LruCache;

use super::container::ChunkReader;
use super::directory::Directory;
use super::{FORMAT, Header};
use crate::element::{Element, Float, components, scalars_mut};
use crate::error::{Error, Result};
use crate::limits::{check_size, default_size_limit};
use crate::shape::{Extent, Tile, check_length};
use crate::store::record::Kind;
use crate::store::{Segment, Segmenting, Stored};

/// The chunks that stay in memory, still compressed: about 4 MiB.
const KEPT_CHUNKS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The scalars that are decoded in one step, which is enough to keep several threads busy.
const STEP_LEN: usize = 1 << 21;

/// Reads any part of a `.zfa` file without loading the rest.
///
/// Opening reads the header and the directory. Each read fetches and checks only the chunks that
/// it needs, and the latest few stay in memory. Large reads use the current rayon pool.
pub struct Reader<T: Element, R = File> {
    pub(super) chunks: ChunkReader<R>,
    /// For messages.
    path: Option<PathBuf>,
    header: Header,
    extent: Extent,
    segmenting: Segmenting,
    pub(super) directory: Directory,
    kept: LruCache<usize, Arc<Vec<Segment<T::Scalar>>>>,
    body: Vec<u8>,
    pub(super) size_limit: usize,
}

impl<T: Element> Reader<T> {
    /// Opens a file of `T`, of any rank.
    ///
    /// # Errors
    /// If the file cannot be read, is cut, has a damaged header or directory, or holds another
    /// type. The message names the file, as do those of later reads.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let reader = File::open(path).map_err(Error::from).and_then(Self::new);
        let mut reader = reader.map_err(|error| error.in_file(path))?;
        reader.path = Some(path.to_owned());
        Ok(reader)
    }
}

impl<S: Float, R: Read + Seek> Reader<S, R> {
    /// As [`new`](Self::new), for elements of any number of `S`. Reads give the components of each
    /// element in turn.
    ///
    /// # Errors
    /// As for [`open`](Reader::open).
    pub fn of_scalars(source: R) -> Result<Self> {
        Self::start(source, |header| header.components)
    }
}

impl<T: Element, R: Read + Seek> Reader<T, R> {
    /// Reads a file that runs from the position of `source` to its end.
    ///
    /// # Errors
    /// As for [`open`](Reader::open).
    pub fn new(source: R) -> Result<Self> {
        Self::start(source, |_| components::<T>())
    }

    fn start(source: R, components: fn(&Header) -> usize) -> Result<Self> {
        let mut chunks = ChunkReader::new(source, &FORMAT)?;
        let header = Header::read_chunk(&mut chunks)?;
        header.kind().expect(Kind {
            components: components(&header),
            ..Kind::of::<T>(header.shape.len())
        })?;
        let extent = Extent::new(&header.shape)?;
        let segmenting = Segmenting::new(&extent, header.components);
        let directory = Directory::find(&mut chunks, segmenting)?;
        let length = usize::try_from(chunks.length()?).unwrap_or(usize::MAX);
        Ok(Self {
            chunks,
            path: None,
            header,
            extent,
            segmenting,
            directory,
            kept: LruCache::new(KEPT_CHUNKS),
            body: Vec::new(),
            size_limit: default_size_limit(length),
        })
    }

    /// What the file holds.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Sets the most bytes that [`read`](Self::read) may allocate, in place of
    /// [the default](crate::default_size_limit).
    pub fn set_limit(&mut self, bytes: usize) {
        self.size_limit = bytes;
    }

    /// The element at `index`.
    ///
    /// # Errors
    /// If the index is out of bounds, reading fails, or the element's chunk is damaged.
    pub fn get(&mut self, index: &[usize]) -> Result<T> {
        let mut element = [T::zeroed()];
        self.read_into(&unit_region(index), &mut element)?;
        Ok(element[0])
    }

    /// The elements of a box, given as one range for each axis, in row-major order.
    ///
    /// # Errors
    /// As for [`get`](Self::get), or if they would exceed the [limit](Self::set_limit).
    pub fn read(&mut self, region: &[Range<usize>]) -> Result<Vec<T>> {
        let length = self.length_of(&self.extent.tile(region)?);
        check_size(length as u128 * size_of::<T>() as u128, self.size_limit)?;
        let mut values = bytemuck::zeroed_vec(length);
        self.read_into(region, &mut values).map(|()| values)
    }

    /// As [`read`](Self::read), into a slice of the box's length.
    ///
    /// # Errors
    /// As for [`get`](Self::get), or if `out` has another length.
    pub fn read_into(&mut self, region: &[Range<usize>], out: &mut [T]) -> Result<()> {
        let (tile, width) = (self.extent.tile(region)?, self.header.components);
        check_length(region, self.length_of(&tile), out.len())?;
        let (around, out) = (self.extent.geometry.blocks_around(&tile), scalars_mut(out));
        let mut scratch = Vec::new();
        for piece in self.extent.pieces(&around, STEP_LEN / width) {
            let part = tile.intersect(&piece).expect("its blocks touch the box");
            let out = &mut out[tile.offset(part.origin) * width..];
            if part.shape == piece.shape {
                self.decode(&part, out)?;
                continue;
            }
            scratch.resize(piece.len() * width, num_traits::Zero::zero());
            self.decode(&piece, &mut scratch)?;
            let length = part.shape[3] * width;
            for row in part.rows() {
                let from = &scratch[piece.offset(row) * width..][..length];
                out[part.offset(row) * width..][..length].copy_from_slice(from);
            }
        }
        Ok(())
    }

    /// The bits of the block that holds element `index`, over all components, without its share
    /// of the index and the exceptions.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn block_bits(&mut self, index: &[usize]) -> Result<usize> {
        let tile = self.extent.tile(&unit_region(index))?;
        let block = self.extent.geometry.block_of(tile.origin);
        let (number, block) = self.segmenting.locate(block);
        let chunk = self.directory.chunk_of(number);
        let segments = self.fetch(chunk)?;
        let group = self.directory.group(chunk, &segments, number);
        Ok(group.iter().map(|segment| segment.block_bits(block)).sum())
    }

    /// The blocks of one of the array's [pieces](super::pieces), to be decoded elsewhere.
    #[doc(hidden)]
    pub fn read_stored(&mut self, piece: &[Range<usize>]) -> Result<Stored<T::Scalar>> {
        if self.header.components > 1 {
            return Err(Error::invalid("the GPU codes scalars, not vector elements"));
        }
        let blocks = self.extent.blocks(&self.extent.tile(piece)?);
        let fetched = self.fetch_blocks(&blocks)?;
        let segment = |number| &fetched.group(&self.directory, number)[0];
        Stored::collect(self.header.mode, self.extent.rank, blocks, segment)
    }

    /// Reads and checks every chunk, without decoding.
    ///
    /// # Errors
    /// If reading fails, or any byte of the file is damaged.
    pub fn verify(&mut self) -> Result<()> {
        self.kept.clear();
        (0..self.directory.chunks()).try_for_each(|chunk| self.fetch(chunk).map(drop))
    }

    /// The length of a slice of `T` that holds a box.
    fn length_of(&self, tile: &Tile<4>) -> usize {
        tile.len() * (self.header.components / components::<T>())
    }

    /// Decodes a box of whole blocks.
    fn decode(&mut self, tile: &Tile<4>, out: &mut [T::Scalar]) -> Result<()> {
        for (run, blocks) in self.extent.geometry.block_runs(tile).enumerate() {
            let fetched = self.fetch_blocks(&blocks)?;
            let directory = &self.directory;
            let group = |number| fetched.group(directory, number);
            (self.segmenting).decode(&group, blocks.clone(), run * blocks.len(), tile, out);
        }
        Ok(())
    }

    fn fetch_blocks(&mut self, blocks: &Range<usize>) -> Result<Fetched<T::Scalar>> {
        let [first, last] = [blocks.start, blocks.end - 1]
            .map(|block| self.directory.chunk_of(self.segmenting.locate(block).0));
        let chunks = (first..=last).map(|chunk| self.fetch(chunk));
        let chunks = chunks.collect::<Result<_>>()?;
        Ok(Fetched { first, chunks })
    }

    pub(super) fn fetch(&mut self, chunk: usize) -> Result<Arc<Vec<Segment<T::Scalar>>>> {
        let segments = self.kept.try_get_or_insert(chunk, || {
            (self.directory)
                .read_listed(&mut self.chunks, self.segmenting, chunk, &mut self.body)
                .map(Arc::new)
        });
        segments.cloned().map_err(|error| match &self.path {
            Some(path) => error.in_file(path),
            None => error,
        })
    }
}

/// Consecutive chunks.
struct Fetched<S> {
    first: usize,
    chunks: Vec<Arc<Vec<Segment<S>>>>,
}

impl<S: Float> Fetched<S> {
    /// The segments with this number, one for each component.
    fn group(&self, directory: &Directory, number: usize) -> &[Segment<S>] {
        let chunk = directory.chunk_of(number);
        directory.group(chunk, &self.chunks[chunk - self.first], number)
    }
}

fn unit_region(index: &[usize]) -> Vec<Range<usize>> {
    index.iter().map(|&at| at..at.saturating_add(1)).collect()
}
