//! The chunks of segments, and the directory at the end of a file that finds them.

use std::io::{Read, Seek, Write};

use super::container::{ChunkReader, ChunkWriter, HEAD_BYTES, Tag};
use crate::element::Float;
use crate::error::Result;
use crate::store::{Segment, Segmenting, record};

const DATA: Tag = *b"DATA";
const DIRECTORY: Tag = *b"LIST";
/// Holds the directory's offset, and has a fixed length, so it can be found from the end.
const TAIL: Tag = *b"TAIL";
const TAIL_BYTES: u64 = HEAD_BYTES as u64 + 8;

/// A chunk ends once it reaches either size. A random read checks and parses a whole chunk, which
/// takes about 20 µs, and smaller ones would make system calls count in a sweep.
const CHUNK_BYTES: usize = 1 << 16;
const CHUNK_SEGMENTS: usize = 256;

/// Where each data chunk ends.
#[derive(Debug, PartialEq, Eq)]
pub struct Directory {
    /// The offset and the first segment of each chunk, and then of what follows the last.
    starts: Vec<(u64, usize)>,
}

impl Directory {
    /// For chunks from this offset on.
    pub fn new(offset: u64) -> Self {
        Self {
            starts: vec![(offset, 0)],
        }
    }

    fn end(&self) -> (u64, usize) {
        self.starts[self.chunks()]
    }

    fn push(&mut self, bytes: usize, segments: usize) {
        let (offset, first) = self.end();
        let end = offset + (HEAD_BYTES + bytes) as u64;
        self.starts.push((end, first + segments));
    }

    pub fn chunks(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn chunk_of(&self, segment: usize) -> usize {
        self.starts.partition_point(|start| start.1 <= segment) - 1
    }

    /// Among a chunk's segments, those with this number.
    pub fn group<'a, S>(&self, chunk: usize, segments: &'a [S], number: usize) -> &'a [S] {
        let (first, end) = (self.starts[chunk].1, self.starts[chunk + 1].1);
        let components = segments.len() / (end - first);
        &segments[(number - first) * components..][..components]
    }

    fn body(&self) -> Vec<u8> {
        let mut body = record::Writer::default();
        for pair in self.starts.windows(2) {
            body.number(4, pair[1].0 - pair[0].0 - HEAD_BYTES as u64);
            body.number(4, (pair[1].1 - pair[0].1) as u64);
        }
        body.0
    }

    /// Ends a file.
    pub fn write(&self, chunks: &mut ChunkWriter<impl Write>) -> Result<()> {
        chunks.write(DIRECTORY, &self.body())?;
        chunks.write(TAIL, &self.end().0.to_le_bytes())
    }

    /// Reads the end of a file whose data chunks were found to be these.
    pub fn confirm(&self, chunks: &mut ChunkReader<impl Read>) -> Result<()> {
        let (mut listed, mut tail) = (Vec::new(), Vec::new());
        chunks.expect(DIRECTORY, &mut listed)?;
        chunks.expect(TAIL, &mut tail)?;
        if listed != self.body() || tail != self.end().0.to_le_bytes() {
            return Err(mismatch(chunks));
        }
        Ok(())
    }

    /// Reads the directory from the end of a file whose header has just been read.
    pub fn find(chunks: &mut ChunkReader<impl Read + Seek>, all: Segmenting) -> Result<Self> {
        let (mut directory, mut body) = (Self::new(chunks.position()), Vec::new());
        let tail = chunks.length()?.saturating_sub(TAIL_BYTES);
        chunks.seek(tail)?;
        if chunks.expect(TAIL, &mut body).is_err() {
            return Err(directory.diagnose(chunks));
        }
        let offset = record::Reader::new(&body).number(8)?;
        chunks.seek(offset.min(tail))?;
        chunks.expect(DIRECTORY, &mut body)?;
        let (entries, rest) = body.as_chunks::<8>();
        for entry in entries {
            let mut entry = record::Reader::new(entry);
            let (bytes, segments) = (entry.number(4)?, entry.number(4)?);
            // Each segment takes some bytes, so a small file cannot claim a boundless shape.
            let least = segments.saturating_mul(all.components as u64);
            if !(1..=bytes).contains(&least) || directory.end().0 > offset {
                return Err(mismatch(chunks));
            }
            directory.push(bytes as usize, segments as usize);
        }
        let is_whole = rest.is_empty() && chunks.position() == tail;
        if !is_whole || directory.end() != (offset, all.count()) {
            return Err(mismatch(chunks));
        }
        Ok(directory)
    }

    /// Walks a file that has no tail at its end, to tell a cut from damage or extra bytes.
    #[cold]
    fn diagnose(&self, chunks: &mut ChunkReader<impl Read + Seek>) -> crate::Error {
        let mut walk = || {
            chunks.seek(self.starts[0].0)?;
            while let Some(head) = chunks.next_head()? {
                if head.tag == TAIL {
                    chunks.body(&head, &mut Vec::new())?;
                    return chunks.expect_end();
                }
                chunks.skip(&head)?;
            }
            chunks.expect(TAIL, &mut Vec::new())
        };
        walk().err().unwrap_or_else(|| mismatch(chunks))
    }

    /// Reads the next data chunk of a file in order, and lists it.
    pub fn read_next<S: Float>(
        &mut self,
        chunks: &mut ChunkReader<impl Read>,
        all: Segmenting,
        body: &mut Vec<u8>,
        segments: &mut Vec<Segment<S>>,
    ) -> Result<()> {
        chunks.expect(DATA, body)?;
        let count = parse(body, all, self.end().1, segments)?;
        self.push(body.len(), count);
        Ok(())
    }

    /// Reads a data chunk that is listed.
    pub fn read_listed<S: Float>(
        &self,
        chunks: &mut ChunkReader<impl Read + Seek>,
        all: Segmenting,
        chunk: usize,
        body: &mut Vec<u8>,
    ) -> Result<Vec<Segment<S>>> {
        let ((offset, first), mut segments) = (self.starts[chunk], Vec::new());
        chunks.seek(offset)?;
        chunks.expect(DATA, body)?;
        let count = parse(body, all, first, &mut segments)?;
        if (chunks.position(), first + count) != self.starts[chunk + 1] {
            return Err(mismatch(chunks));
        }
        Ok(segments)
    }
}

fn mismatch(chunks: &ChunkReader<impl Read>) -> crate::Error {
    chunks.damaged("its directory does not match its chunks")
}

/// Appends the segments of a chunk, from number `first` on, and returns how many numbers it has.
fn parse<S: Float>(
    body: &[u8],
    all: Segmenting,
    first: usize,
    segments: &mut Vec<Segment<S>>,
) -> Result<usize> {
    let mut body = record::Reader::new(body);
    for number in first..all.count() {
        for component in 0..all.components {
            let sibling = segments.last().filter(|_| component > 0);
            let blocks = all.blocks_in(number);
            segments.push(Segment::read(&mut body, all.rank, blocks, sibling)?);
        }
        if body.is_empty() {
            return Ok(number + 1 - first);
        }
    }
    Err(record::corrupt("it has more blocks than its shape"))
}

/// Collects segments into data chunks.
pub struct Packer {
    directory: Directory,
    body: record::Writer,
    segments: usize,
}

impl Packer {
    pub fn new(chunks: &ChunkWriter<impl Write>) -> Self {
        Self {
            directory: Directory::new(chunks.position()),
            body: record::Writer::default(),
            segments: 0,
        }
    }

    /// Adds the segments with the next number, one for each component.
    pub fn push<S: Float>(
        &mut self,
        chunks: &mut ChunkWriter<impl Write>,
        group: &[Segment<S>],
    ) -> Result<()> {
        for segment in group {
            segment.write(&mut self.body);
        }
        self.segments += 1;
        if self.body.0.len() >= CHUNK_BYTES || self.segments == CHUNK_SEGMENTS {
            self.close_chunk(chunks)?;
        }
        Ok(())
    }

    fn close_chunk(&mut self, chunks: &mut ChunkWriter<impl Write>) -> Result<()> {
        chunks.write(DATA, &self.body.0)?;
        self.directory.push(self.body.0.len(), self.segments);
        self.body.0.clear();
        self.segments = 0;
        Ok(())
    }

    pub fn finish(mut self, chunks: &mut ChunkWriter<impl Write>) -> Result<Directory> {
        if self.segments > 0 {
            self.close_chunk(chunks)?;
        }
        Ok(self.directory)
    }
}
