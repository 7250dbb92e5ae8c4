//! The container of every zfarray file: a signature, a version, and checksummed chunks.
//!
//! A chunk's head has a checksum of its own, so a length is known to be sound before it is used,
//! and a torn tail can be told from damage. That checksum also covers the chunk's offset, so whole
//! chunks cannot be dropped, repeated or exchanged unnoticed.

use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};

use crate::error::{Error, ErrorKind, Result};

/// The bytes before the first chunk.
pub const PREAMBLE_BYTES: usize = 12;
/// The bytes before a chunk's body.
pub const HEAD_BYTES: usize = 16;

/// What a chunk holds.
pub type Tag = [u8; 4];

/// One kind of file.
pub struct Format {
    /// What messages call it.
    pub name: &'static str,
    /// The fourth byte of the signature.
    pub letter: u8,
    pub version: u32,
}

impl Format {
    /// As in PNG, the first byte and the line ends expose a transfer in text mode.
    pub const fn signature(&self) -> [u8; 8] {
        [0x89, b'Z', b'F', self.letter, b'\r', b'\n', 0x1a, b'\n']
    }
}

/// A chunk's head, already checked.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub tag: Tag,
    /// Of the body, in bytes.
    pub length: u32,
    checksum: u32,
}

impl Head {
    fn to_bytes(self, position: u64) -> [u8; HEAD_BYTES] {
        let mut words = [
            self.tag,
            self.length.to_le_bytes(),
            self.checksum.to_le_bytes(),
            [0; 4],
        ];
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&position.to_le_bytes());
        hasher.update(words[..3].as_flattened());
        words[3] = hasher.finalize().to_le_bytes();
        bytemuck::cast(words)
    }
}

/// Writes chunks straight to a sink, without a buffer.
pub struct ChunkWriter<W> {
    sink: W,
    position: u64,
}

impl<W: Write> ChunkWriter<W> {
    pub fn new(mut sink: W, format: &Format) -> Result<Self> {
        sink.write_all(&[&format.signature()[..], &format.version.to_le_bytes()].concat())?;
        Ok(Self::resume(sink, PREAMBLE_BYTES as u64))
    }

    /// Continues a file whose first `position` bytes are written.
    pub fn resume(sink: W, position: u64) -> Self {
        Self { sink, position }
    }

    /// The offset of the next chunk.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn write(&mut self, tag: Tag, body: &[u8]) -> Result<()> {
        let too_long = |_| Error::invalid(format!("{} bytes do not fit in a chunk", body.len()));
        let head = Head {
            tag,
            length: body.len().try_into().map_err(too_long)?,
            checksum: crc32fast::hash(body),
        };
        let head = head.to_bytes(self.position);
        let mut rest = &mut [IoSlice::new(&head), IoSlice::new(body)][..];
        while !rest.is_empty() {
            match self.sink.write_vectored(rest) {
                Ok(0) => return Err(io::Error::from(io::ErrorKind::WriteZero).into()),
                Ok(count) => IoSlice::advance_slices(&mut rest, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.position += (HEAD_BYTES + body.len()) as u64;
        Ok(())
    }

    /// Flushes the sink, and returns it.
    pub fn finish(mut self) -> Result<W> {
        self.sink.flush()?;
        Ok(self.sink)
    }
}

/// Reads chunks, and never a byte beyond the one that is asked for.
pub struct ChunkReader<R> {
    source: R,
    name: &'static str,
    position: u64,
}

impl<R: Read> ChunkReader<R> {
    pub fn new(source: R, format: &Format) -> Result<Self> {
        let (name, position) = (format.name, 0);
        let mut reader = Self {
            source,
            name,
            position,
        };
        let mut preamble = [0; PREAMBLE_BYTES];
        let count = reader.fill(&mut preamble)?;
        if !std::iter::zip(&preamble[..count], format.signature()).all(|(&a, b)| a == b) {
            let message = format!("not a valid {name}: it does not start with the signature");
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        if count < PREAMBLE_BYTES {
            return Err(reader.cut_short());
        }
        let [.., version]: [[u8; 4]; 3] = bytemuck::cast(preamble);
        let (version, newest) = (u32::from_le_bytes(version), format.version);
        if version != newest {
            let message = format!(
                "the {name} has format version {version}, but this release reads version {newest}"
            );
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        Ok(reader)
    }

    /// The bytes before the next one that will be read.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The next chunk's head, or `None` if the file ends right here.
    pub fn next_head(&mut self) -> Result<Option<Head>> {
        let (start, mut bytes) = (self.position, [0; HEAD_BYTES]);
        match self.fill(&mut bytes)? {
            0 => return Ok(None),
            HEAD_BYTES => {}
            _ => return Err(self.cut_short()),
        }
        let [tag, length, checksum, _]: [[u8; 4]; 4] = bytemuck::cast(bytes);
        let head = Head {
            tag,
            length: u32::from_le_bytes(length),
            checksum: u32::from_le_bytes(checksum),
        };
        if head.to_bytes(start) != bytes {
            return Err(self.mismatch(start));
        }
        Ok(Some(head))
    }

    /// Replaces `body` with that of the chunk whose head was just read.
    pub fn body(&mut self, head: &Head, body: &mut Vec<u8>) -> Result<()> {
        /// A forged length costs no more memory than this and twice the bytes that follow it.
        const FIRST_STEP: usize = 1 << 20;
        let (start, length) = (self.position - HEAD_BYTES as u64, head.length as usize);
        let mut filled = 0;
        body.truncate(length);
        while filled < length {
            let end = length.min(FIRST_STEP.max(filled.saturating_mul(2)));
            body.resize(end.max(body.len()), 0);
            filled += self.fill(&mut body[filled..end])?;
            if filled < end {
                return Err(self.cut_short());
            }
        }
        if crc32fast::hash(body) != head.checksum {
            return Err(self.mismatch(start));
        }
        Ok(())
    }

    /// Reads the next chunk, which must have this tag.
    pub fn expect(&mut self, tag: Tag, body: &mut Vec<u8>) -> Result<()> {
        let start = self.position;
        let head = self.next_head()?.ok_or_else(|| self.cut_short())?;
        if head.tag != tag {
            let (found, expected) = (head.tag.escape_ascii(), tag.escape_ascii());
            return Err(self.damaged(format!(
                "the chunk at byte {start} is {found}, not {expected}"
            )));
        }
        self.body(&head, body)
    }

    /// Fails if anything follows.
    pub fn expect_end(&mut self) -> Result<()> {
        let end = self.position;
        match self.fill(&mut [0])? {
            0 => Ok(()),
            _ => Err(self.damaged(format!("it goes on after its end, at byte {end}"))),
        }
    }

    /// The error for a file whose chunks are sound, but do not make sense.
    #[cold]
    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("the {} is damaged: {cause}", self.name);
        Error::new(ErrorKind::Corrupt, message)
    }

    #[cold]
    fn mismatch(&self, start: u64) -> Error {
        self.damaged(format!("the chunk at byte {start} fails its checksum"))
    }

    #[cold]
    fn cut_short(&self) -> Error {
        let message = format!("the {} is cut short at byte {}", self.name, self.position);
        Error::new(ErrorKind::Truncated, message)
    }

    /// Reads until `bytes` is full or the source ends, and returns the count.
    fn fill(&mut self, bytes: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < bytes.len() {
            match self.source.read(&mut bytes[filled..]) {
                Ok(0) => break,
                Ok(count) => {
                    filled += count;
                    self.position += count as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(filled)
    }
}

/// Positions count from the signature, which need not be at the start of the source.
impl<R: Read + Seek> ChunkReader<R> {
    pub fn seek(&mut self, position: u64) -> Result<()> {
        let distance = i64::try_from(i128::from(position) - i128::from(self.position));
        let distance = distance.map_err(|_| self.damaged("an offset is out of range"))?;
        self.source.seek_relative(distance)?;
        self.position = position;
        Ok(())
    }

    /// Passes over the body of the chunk whose head was just read, without checking it.
    pub fn skip(&mut self, head: &Head) -> Result<()> {
        let (end, length) = (self.position + u64::from(head.length), self.length()?);
        self.seek(end.min(length))?;
        if end > length {
            return Err(self.cut_short());
        }
        Ok(())
    }

    /// The position of the end.
    pub fn length(&mut self) -> Result<u64> {
        let here = self.source.stream_position()?;
        let end = self.source.seek(SeekFrom::End(0))?;
        self.source.seek(SeekFrom::Start(here))?;
        Ok((end + self.position).saturating_sub(here))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format {
        name: "sample",
        letter: b'S',
        version: 3,
    };

    fn write(bodies: &[&[u8]]) -> Vec<u8> {
        let mut writer = ChunkWriter::new(Vec::new(), &FORMAT).unwrap();
        for body in bodies {
            writer.write(*b"BODY", body).unwrap();
        }
        writer.finish().unwrap()
    }

    fn read(bytes: &[u8], count: usize) -> Result<Vec<Vec<u8>>> {
        let (mut reader, mut body) = (ChunkReader::new(bytes, &FORMAT)?, Vec::new());
        let bodies = (0..count).map(|_| reader.expect(*b"BODY", &mut body).map(|()| body.clone()));
        let bodies = bodies.collect::<Result<_>>()?;
        reader.expect_end().map(|()| bodies)
    }

    #[test]
    fn bodies_of_any_length_come_back() {
        let long: Vec<u8> = (0..3_000_001).map(|i| (i % 251) as u8).collect();
        let bodies = [b"one", &long[..], b"", &long[5..], b"two"];
        assert!(read(&write(&bodies), 5).unwrap() == bodies);
    }

    #[test]
    fn cuts_flips_and_exchanges_are_told_apart() {
        let bytes = write(&[b"abc", b"xyz", b""]);
        for bit in 0..8 * bytes.len() {
            let cut = read(&bytes[..bit / 8], 3).unwrap_err();
            assert_eq!(cut.kind(), ErrorKind::Truncated);
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(read(&flipped, 3).unwrap_err().kind(), ErrorKind::Corrupt);
        }
        let mut exchanged = bytes.clone();
        exchanged[PREAMBLE_BYTES..][..2 * (HEAD_BYTES + 3)].rotate_left(HEAD_BYTES + 3);
        assert_eq!(read(&exchanged, 3).unwrap_err().kind(), ErrorKind::Corrupt);
    }

    #[test]
    fn skipping_counts_from_the_signature_and_finds_a_torn_body() {
        let bytes = [&b"prefix"[..], &write(&[b"abc", b"wxyz"])].concat();
        let mut source = io::Cursor::new(&bytes[..bytes.len() - 1]);
        source.set_position(6);
        let mut reader = ChunkReader::new(source, &FORMAT).unwrap();
        let first = reader.next_head().unwrap().unwrap();
        reader.skip(&first).unwrap();
        assert_eq!(reader.position(), 31);
        let torn = reader.next_head().unwrap().unwrap();
        assert_eq!(reader.skip(&torn).unwrap_err().kind(), ErrorKind::Truncated);
    }
}
