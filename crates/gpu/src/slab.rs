//! The blocks of one slab on the device, and the launches that make and read them.

use std::ops::Range;

use cubecl::server::Handle;
use zfarray::coded::{BlockCoder, Coded, Stored};
use zfarray::{Error, Float, Result};

use crate::device::{Device, unavailable};
use crate::kernels::{FIRST_RUN, Field, Kernel, MOST_THREADS, PATCH_CELLS, Spec};

/// The most cubes that every runtime launches along one axis.
const MOST_CUBES: usize = u16::MAX as usize;

/// A coder for blocks of one type and rank, on one device.
#[derive(Clone, Copy)]
pub struct Coder<'a> {
    device: &'a Device,
    kind: BlockCoder,
    /// With one lane.
    spec: Spec,
}

/// A box of whole blocks in a buffer of values.
pub struct Values<'a> {
    buffer: &'a Handle,
    field: Field,
}

impl<'a> Values<'a> {
    /// The box `piece` of a field of this shape, whose length must fit in 32 bits.
    pub fn within(buffer: &'a Handle, shape: &[usize], piece: &[Range<usize>]) -> Self {
        let (mut first, mut stride) = (0, 1);
        let (mut lengths, mut strides) = ([1; 3], [0; 3]);
        for (axis, (&length, range)) in shape.iter().zip(piece).rev().enumerate() {
            (lengths[axis], strides[axis]) = (range.len() as u32, stride as u32);
            first += range.start * stride;
            stride *= length;
        }
        let field = Field {
            first: first as u32,
            row_stride: strides[1],
            layer_stride: strides[2],
            width: lengths[0],
            height: lengths[1],
            depth: lengths[2],
            blocks: lengths.iter().map(|length| length.div_ceil(4)).product(),
        };
        Self { buffer, field }
    }

    /// A whole field.
    pub fn whole(buffer: &'a Handle, shape: &[usize]) -> Self {
        let piece: Vec<_> = shape.iter().map(|&length| 0..length).collect();
        Self::within(buffer, shape, &piece)
    }

    fn blocks(&self) -> usize {
        self.field.blocks as usize
    }
}

/// Compressed blocks on the device.
pub struct Slab {
    blocks: usize,
    words: Handle,
    bits: usize,
    index: Option<Index>,
    patches: Option<Patches>,
    /// The blocks that the encoder left to the host, in rising order.
    pub flawed: Vec<u32>,
}

/// What a grid decoder needs beside the bits.
struct Index {
    lengths: Handle,
    tile_starts: Handle,
    scales: Option<Handle>,
}

struct Patches {
    count: usize,
    records: Handle,
    kept: Handle,
}

impl Slab {
    pub fn bytes(&self) -> usize {
        let index = (self.index.iter()).flat_map(|index| {
            [&index.lengths, &index.tile_starts]
                .into_iter()
                .chain(&index.scales)
        });
        let patches = (self.patches.iter()).flat_map(|patches| [&patches.records, &patches.kept]);
        let buffers = index.chain(patches).chain([&self.words]);
        buffers.map(|buffer| buffer.size_in_used() as usize).sum()
    }
}

impl<'a> Coder<'a> {
    pub fn new<T: Float>(device: &'a Device, kind: BlockCoder, rank: usize) -> Result<Self> {
        let spec = Spec {
            rank,
            bits: 8 * size_of::<T>() as u32,
            lanes: 1,
            rate_bound: match kind {
                BlockCoder::FixedRate { bits } => Some(Spec::bound_for(rank, bits)),
                BlockCoder::Grid { .. } => None,
            },
        };
        let (name, hardware) = (&device.name, &device.properties().hardware);
        let (needed, offered) = (spec.shared_bytes(), hardware.max_shared_memory_size);
        if needed > offered {
            return Err(unavailable(format!(
                "this mode needs {needed} bytes of shared memory, but {name} has {offered}"
            )));
        }
        Ok(Self { device, kind, spec })
    }

    /// The most cells in a slab of about this many bytes. Its bits are counted in 32 bits, and it
    /// must fit a buffer however badly it compresses.
    pub fn slab_len(&self, bytes: usize) -> usize {
        let tile_len = self.spec.threads() * self.spec.cells();
        let words = (self.device.largest_buffer() / 4).min(u32::MAX as usize / 32 - 1);
        let tiles = (words / self.spec.tile_words()).min(MOST_CUBES);
        let bytes = bytes.min(self.device.largest_buffer());
        (bytes / (self.spec.bits as usize / 8)).min(tiles * tile_len)
    }

    /// Fails unless a box of this shape can be one slab.
    pub fn check_slab(&self, shape: &[usize]) -> Result<()> {
        let cells: usize = shape
            .iter()
            .map(|length| length.next_multiple_of(4))
            .product();
        let most = self.slab_len(usize::MAX);
        if shape.len() == self.spec.rank && (1..=most).contains(&cells) {
            return Ok(());
        }
        let rank = self.spec.rank;
        Err(Error::invalid(format!(
            "a piece of shape {shape:?} is not a {rank}-D slab of 1 to {most} values"
        )))
    }

    fn tiles(&self, blocks: usize) -> usize {
        blocks.div_ceil(self.spec.threads())
    }

    /// The variant that suits the alignment of these values.
    fn spec_for(&self, values: &Values<'_>) -> Spec {
        let is_aligned = (values.field.width | values.field.row_stride).is_multiple_of(4);
        let lanes = if is_aligned { 4 } else { 1 };
        Spec { lanes, ..self.spec }
    }

    /// Launches a kernel that shares out `count` cells itself.
    fn launch_over(
        &self,
        kernel: fn(Spec) -> Kernel,
        count: usize,
        buffers: &[&Handle],
        field: &Field,
    ) -> Result<()> {
        let spec = Spec {
            rate_bound: None,
            ..self.spec
        };
        let cubes = count.div_ceil(MOST_THREADS).min(MOST_CUBES);
        let scalars = field.followed_by(&[count as u32]);
        self.device.launch(kernel(spec), cubes, buffers, &scalars)
    }

    pub fn encode(&self, values: &Values<'_>) -> Result<Slab> {
        let (device, kernel) = (self.device, Kernel::Encode(self.spec_for(values)));
        let (blocks, tiles) = (values.blocks(), self.tiles(values.blocks()));
        let runs = tiles.div_ceil(MOST_THREADS);
        let status = device.upload(&vec![0_u32; FIRST_RUN + runs])?;
        let flaws = device.empty::<u32>(blocks)?;
        let (words, bits, index, counts) = match self.kind {
            BlockCoder::FixedRate { bits: block_bits } => {
                let bits = blocks * block_bits as usize;
                let words = device.empty::<u32>(bits.div_ceil(32))?;
                let buffers = [values.buffer, &words, &status, &flaws];
                let scalars = values.field.followed_by(&[block_bits]);
                device.launch(kernel, tiles, &buffers, &scalars)?;
                (words, bits, None, device.download::<u32>(&status, 1)?)
            }
            BlockCoder::Grid { exponent } => {
                let (room, (scale, limit)) = (self.spec.tile_words(), self.spec.grid(exponent));
                let (rooms, lengths) = (
                    device.empty::<u32>(tiles * room)?,
                    device.empty::<u16>(blocks)?,
                );
                let (sizes, starts) = (device.empty::<u32>(tiles)?, device.empty::<u32>(tiles)?);
                let buffers = [values.buffer, &rooms, &lengths, &sizes, &status, &flaws];
                let scalars = values.field.followed_by(&[scale, limit]);
                device.launch(kernel, tiles, &buffers, &scalars)?;
                let buffers = [&sizes, &status, &starts];
                device.launch(Kernel::FindStarts, runs, &buffers, &[tiles as u32])?;

                let counts = device.download::<u32>(&status, FIRST_RUN + runs)?;
                let bits = counts[FIRST_RUN..].iter().sum::<u32>() as usize;
                let words = device.empty::<u32>(bits.div_ceil(32))?;
                let (buffers, scalars) = (
                    [&rooms, &sizes, &starts, &words],
                    [tiles as u32, room as u32],
                );
                device.launch(Kernel::Join, tiles, &buffers, &scalars)?;
                let index = Index {
                    lengths,
                    tile_starts: starts,
                    scales: None,
                };
                (words, bits, Some(index), counts)
            }
        };
        let mut flawed = match counts[0] {
            0 => Vec::new(),
            count => device.download(&flaws, count as usize)?,
        };
        flawed.sort_unstable();
        Ok(Slab {
            blocks,
            words,
            bits,
            index,
            patches: None,
            flawed,
        })
    }

    /// The cells of the flawed blocks of a slab that was encoded from `values`.
    pub fn flawed_cells<T: Float>(&self, slab: &Slab, values: &Values<'_>) -> Result<Vec<T>> {
        let (device, count) = (self.device, slab.flawed.len() * self.spec.cells());
        if count == 0 {
            return Ok(Vec::new());
        }
        let (blocks, cells) = (device.upload(&slab.flawed)?, device.empty::<T>(count)?);
        let buffers = [values.buffer, &blocks, &cells];
        self.launch_over(Kernel::Gather, count, &buffers, &values.field)?;
        device.download(&cells, count)
    }

    /// The blocks of a slab that was encoded here.
    pub fn download(&self, slab: &Slab) -> Result<Coded> {
        Ok(Coded {
            coder: self.kind,
            bytes: self.device.download(&slab.words, slab.bits.div_ceil(8))?,
            lengths: match &slab.index {
                Some(index) => self.device.download(&index.lengths, slab.blocks)?,
                None => Vec::new(),
            },
            flawed: slab.flawed.iter().map(|&block| block as usize).collect(),
        })
    }

    pub fn upload<T: Float>(&self, stored: &Stored<T>) -> Result<Slab> {
        let (device, coded) = (self.device, stored.blocks());
        let (bits, index) = match self.kind {
            BlockCoder::FixedRate { bits } => (stored.count() * bits as usize, None),
            BlockCoder::Grid { .. } => {
                let (mut starts, mut bits) = (Vec::new(), 0);
                for tile in coded.lengths.chunks(self.spec.threads()) {
                    starts.push(bits);
                    bits += tile.iter().map(|&length| u32::from(length)).sum::<u32>();
                }
                let scale = |&exponent: &i16| self.spec.grid(exponent).0 as u16;
                let scales: Vec<_> = stored.exponents().iter().map(scale).collect();
                let index = Index {
                    lengths: device.upload(&coded.lengths)?,
                    tile_starts: device.upload(&starts)?,
                    scales: (!scales.is_empty())
                        .then(|| device.upload(&scales))
                        .transpose()?,
                };
                (bits as usize, Some(index))
            }
        };
        let records = stored.patches().iter().map(|patch| {
            let source = 2 * patch.first as u32 + u32::from(!patch.is_uniform);
            let [low, high] = [patch.mask as u32, (patch.mask >> 32) as u32];
            [patch.number as u32, low, high, source]
        });
        let patches = match records.len() {
            0 => None,
            count => Some(Patches {
                count,
                records: device.upload(&records.collect::<Vec<_>>())?,
                kept: device.upload(stored.kept())?,
            }),
        };
        Ok(Slab {
            blocks: stored.count(),
            words: device.upload(&coded.bytes)?,
            bits,
            index,
            patches,
            flawed: Vec::new(),
        })
    }

    /// Starts to decode a slab that has no flawed blocks.
    pub fn decode(&self, slab: &Slab, values: &Values<'_>) -> Result<()> {
        assert_eq!(slab.blocks, values.blocks(), "the slab is of another box");
        let (kernel, tiles) = (
            Kernel::Decode(self.spec_for(values)),
            self.tiles(slab.blocks),
        );
        let (buffers, scalar) = match (self.kind, &slab.index) {
            (BlockCoder::FixedRate { bits }, _) => (vec![&slab.words, values.buffer], bits),
            (BlockCoder::Grid { exponent }, index) => {
                let Index {
                    lengths,
                    tile_starts,
                    scales,
                } = index.as_ref().expect("grid blocks have an index");
                let (scales, scale) = match scales {
                    Some(scales) => (scales, 0),
                    None => (lengths, self.spec.grid(exponent).0),
                };
                (
                    vec![&slab.words, lengths, tile_starts, scales, values.buffer],
                    scale,
                )
            }
        };
        let scalars = values.field.followed_by(&[scalar]);
        self.device.launch(kernel, tiles, &buffers, &scalars)?;
        let Some(patches) = &slab.patches else {
            return Ok(());
        };
        let buffers = [&patches.records, &patches.kept, values.buffer];
        let count = patches.count * PATCH_CELLS as usize;
        self.launch_over(Kernel::Restore, count, &buffers, &values.field)
    }
}
