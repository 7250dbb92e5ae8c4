//! Decoding a compressed file a piece at a time.

use std::io::BufReader;
use std::ops::Range;

use anyhow::{Context, Result};
use zfarray::{archive, file, zfp};

use super::{Details, Packed};
use crate::gpu::Gpu;
use crate::plain::PlainOutput;
use crate::progress;
use crate::shape::{self, Region};
use crate::streams::Input;
use crate::value::Value;

enum Source<T: Value> {
    Zfa(file::Reader<T::Float, Input>),
    Archive(archive::Reader<Input>),
    Zfp(zfp::Reader<BufReader<Input>>),
}

/// The values of a compressed file. Its errors name the file.
pub struct Unpacker<T: Value> {
    name: String,
    shape: Vec<usize>,
    components: usize,
    source: Source<T>,
    /// Decodes the pieces, if it is set.
    pub gpu: Option<Gpu>,
}

impl<T: Value> Unpacker<T> {
    /// `T` must be the file's type.
    pub fn new(packed: Packed) -> Result<Self> {
        let source = match packed.details {
            Details::Zfa(_) => file::Reader::of_scalars(packed.source).map(Source::Zfa),
            Details::Archive(_) => archive::Reader::new(packed.source).map(Source::Archive),
            Details::Zfp { header, is_given } => {
                let decoder = match is_given {
                    true => zfp::Decoder::new().without_header(header),
                    false => zfp::Decoder::new(),
                };
                (decoder.reader(BufReader::new(packed.source))).map(Source::Zfp)
            }
        };
        Ok(Self {
            source: source.context(packed.name.clone())?,
            name: packed.name,
            shape: packed.shape,
            components: packed.components,
            gpu: None,
        })
    }

    /// The pieces, in the order in which they must be read.
    pub fn pieces(&self, len: usize) -> Result<Box<dyn Iterator<Item = Region>>> {
        Ok(match self.source {
            Source::Archive(_) => Box::new(shape::stretches(&self.shape, len)),
            _ => Box::new(file::pieces(&self.shape, len).context(self.name.clone())?),
        })
    }

    /// Decodes at least the `wanted` part of the next piece, and returns the box that `values` then
    /// holds. A zfp stream or an archive can skip nothing.
    pub fn read(
        &mut self,
        piece: &[Range<usize>],
        wanted: Option<Region>,
        values: &mut Vec<T>,
    ) -> Result<Region> {
        let held = match (&self.source, wanted) {
            (Source::Zfa(_), Some(_)) if self.gpu.is_some() => piece.to_vec(),
            (Source::Zfa(_), Some(wanted)) => wanted,
            (Source::Zfa(_), None) => vec![0..0; piece.len()],
            (Source::Zfp(_) | Source::Archive(_), _) => piece.to_vec(),
        };
        values.resize(shape::len(&held) * self.components, T::zeroed());
        if let (Some(gpu), false) = (&self.gpu, values.is_empty()) {
            let blocks = match &mut self.source {
                Source::Zfa(reader) => reader.read_stored(piece),
                Source::Zfp(reader) => reader.read_stored(piece),
                Source::Archive(_) => anyhow::bail!("{}: --gpu cannot read an archive", self.name),
            };
            let floats = bytemuck::cast_slice_mut(values);
            let read = blocks.and_then(|blocks| gpu.decode_piece(piece, &blocks, floats));
            return read.with_context(|| self.name.clone()).map(|()| held);
        }
        let read = match &mut self.source {
            Source::Zfa(reader) => reader.read_into(&held, bytemuck::cast_slice_mut(values)),
            Source::Archive(reader) => reader.read::<T::Float>(bytemuck::cast_slice_mut(values)),
            Source::Zfp(reader) => reader.read_piece(piece, values),
        };
        read.with_context(|| self.name.clone()).map(|()| held)
    }

    /// Decodes the next piece, which is one block, and returns its length in bits.
    pub fn read_block(&mut self, block: &[Range<usize>], values: &mut Vec<T>) -> Result<u64> {
        let before = match &self.source {
            Source::Zfa(_) | Source::Archive(_) => 0,
            Source::Zfp(reader) => reader.bits_read(),
        };
        self.read(block, Some(block.to_vec()), values)?;
        match &mut self.source {
            Source::Zfa(reader) => {
                let origin: Vec<_> = block.iter().map(|range| range.start).collect();
                Ok(reader.block_bits(&origin).context(self.name.clone())? as u64)
            }
            Source::Archive(_) => anyhow::bail!("{}: an archive has no blocks", self.name),
            Source::Zfp(reader) => Ok(reader.bits_read() - before),
        }
    }

    /// Checks all that the format allows: each checksum of a file, or that a stream is long enough.
    pub fn verify(mut self) -> Result<()> {
        if let Source::Zfa(reader) = &mut self.source {
            return reader.verify().context(self.name.clone());
        }
        let mut values = Vec::new();
        let bar = progress::start("decoding", self.bytes_of(&shape::whole(&self.shape)));
        for piece in self.pieces(shape::PIECE_LEN)? {
            self.read(&piece, None, &mut values)?;
            bar.inc(self.bytes_of(&piece));
        }
        match self.source {
            Source::Archive(reader) => reader.finish().context(self.name),
            _ => Ok(()),
        }
    }

    fn bytes_of(&self, region: &[Range<usize>]) -> u64 {
        (shape::len(region) * self.components * size_of::<T>()) as u64
    }

    /// Writes some boxes, which differ only along the first axis and rise along it, one after
    /// another. Each piece is written while the next is being decoded.
    pub fn copy_to(&mut self, boxes: &[Region], output: &mut PlainOutput) -> Result<()> {
        let (Some(first), Some(last)) = (boxes.first(), boxes.last()) else {
            return Ok(());
        };
        let mut bounds = first.clone();
        bounds[0].end = last[0].end;
        let bar = progress::start("decompressing", self.bytes_of(&bounds));
        let pieces = self.pieces(output.piece_len)?;
        let pieces = pieces.take_while(|piece| piece[0].start < bounds[0].end);
        let mut cropper = Cropper {
            boxes,
            components: self.components,
            scratch: Vec::new(),
        };
        let (mut held, mut values, mut ahead) = (None::<Region>, Vec::new(), Vec::new());
        for next in pieces.map(Some).chain([None]) {
            let read = |piece: Region| {
                let wanted = shape::overlap(&piece, &bounds);
                bar.inc(wanted.as_ref().map_or(0, |wanted| self.bytes_of(wanted)));
                self.read(&piece, wanted, &mut ahead)
            };
            let (written, read) = rayon::join(
                || held.map_or(Ok(()), |held| cropper.write(&held, &mut values, output)),
                || next.map(read).transpose(),
            );
            held = written.and(read)?;
            std::mem::swap(&mut values, &mut ahead);
        }
        Ok(())
    }
}

/// Cuts the wanted boxes out of decoded ones.
struct Cropper<'a, T> {
    /// All of one shape.
    boxes: &'a [Region],
    components: usize,
    scratch: Vec<T>,
}

impl<T: Value> Cropper<'_, T> {
    fn write(&mut self, held: &Region, values: &mut [T], output: &mut PlainOutput) -> Result<()> {
        let of_scalars = |region: &Region| {
            let components = 0..self.components;
            region
                .iter()
                .cloned()
                .chain([components])
                .collect::<Region>()
        };
        let first = (self.boxes).partition_point(|own| own[0].end <= held[0].start);
        for (number, own) in self.boxes.iter().enumerate().skip(first) {
            let Some(part) = shape::overlap(own, held) else {
                break;
            };
            let (own, held, part) = (of_scalars(own), of_scalars(held), of_scalars(&part));
            let place = (number * shape::len(&own), &own[..]);
            if part == held {
                return output.write(place, &part, values);
            }
            self.scratch.clear();
            for run in shape::runs(&held, &part) {
                self.scratch.extend_from_slice(&values[run]);
            }
            output.write(place, &part, &mut self.scratch)?;
        }
        Ok(())
    }
}
