//! A store as byte records: a header, then one for each segment. Files pack them into checksummed
//! chunks, and serde gets each with a CRC-32 of its own.
//!
//! Numbers are little-endian and floats are bit patterns, so no serde format can alter them.
//! Reading checks every count against the bytes that are there before it allocates.

use std::fmt;

use zfarray_codec::Backend;

use super::Settings;
use super::coding::{Coding, Form};
use super::exceptions::Exceptions;
use super::index::Index;
use super::palette::Codings;
use super::segment::Segment;
use crate::element::{Element, Float, components};
use crate::error::{Error, ErrorKind, Result};
use crate::mode::{MAX_RATE, Mode, bits_per_block};
use crate::shape::block_len;

const VERSION: u8 = 1;

pub fn corrupt(what: &str) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!("the stored array is damaged: {what}"),
    )
}

pub fn ensure(holds: bool, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(corrupt(what)) }
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Writes the low `size` bytes.
    pub fn number(&mut self, size: usize, number: u64) {
        self.bytes(&number.to_le_bytes()[..size]);
    }

    pub fn float<S: Float>(&mut self, value: S) {
        self.number(size_of::<S>(), value.pattern());
    }

    pub fn coding(&mut self, coding: Coding) {
        let (kind, parameter) = match coding.mode {
            Mode::Rate(rate) => (0, rate.to_bits()),
            Mode::Precision(planes) => (1, planes.into()),
            Mode::Lossless => (2, 0),
            Mode::Accuracy(tolerance) => (3, tolerance.to_bits()),
        };
        self.number(1, kind);
        self.number(8, parameter);
        self.number(1, coding.form as u64);
    }

    #[cfg(any(feature = "serde", test))]
    fn finish(mut self) -> Vec<u8> {
        self.number(4, crc32fast::hash(&self.0).into());
        self.0
    }
}

pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    #[cfg(any(feature = "serde", test))]
    fn open(record: &'a [u8]) -> Result<Self> {
        match record.split_last_chunk() {
            Some((body, &sum)) if crc32fast::hash(body) == u32::from_le_bytes(sum) => {
                Ok(Self(body))
            }
            _ => Err(corrupt("a checksum does not match")),
        }
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        (self.0.split_off(..count)).ok_or_else(|| corrupt("a record ends early"))
    }

    pub fn number(&mut self, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(self.bytes(size)?);
        Ok(u64::from_le_bytes(bytes))
    }

    /// Eight bytes. A number too large for this machine becomes one that no check passes.
    pub fn size(&mut self) -> Result<usize> {
        Ok(self.number(8)?.try_into().unwrap_or(usize::MAX))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn float<S: Float>(&mut self) -> Result<S> {
        self.number(size_of::<S>()).map(S::from_pattern)
    }

    pub fn coding<S: Float>(&mut self, rank: usize) -> Result<Coding> {
        let mode = match (self.number(1)?, self.number(8)?) {
            (0, bits) => Mode::Rate(f64::from_bits(bits)),
            (1, planes) => Mode::Precision(planes.try_into().unwrap_or(u32::MAX)),
            (2, _) => Mode::Lossless,
            (3, bits) => Mode::Accuracy(f64::from_bits(bits)),
            _ => return Err(corrupt("a mode is unknown")),
        };
        let mode = mode
            .check::<S>(rank)
            .map_err(|error| corrupt(&error.to_string()))?;
        let form = match (self.number(1)?, mode) {
            (0, _) => Form::Fresh,
            (1, Mode::Accuracy(_) | Mode::Lossless) => Form::Rounded,
            (2, Mode::Accuracy(_)) => Form::Exact,
            _ => return Err(corrupt("a block's form does not suit its mode")),
        };
        Ok(Coding { mode, form })
    }

    pub fn finish<T>(self, value: T) -> Result<T> {
        ensure(self.0.is_empty(), "a record is too long").map(|()| value)
    }
}

impl<S: Float> Segment<S> {
    pub fn write(&self, writer: &mut Writer) {
        self.codings.write(writer);
        self.index.write(&self.bytes, writer);
        writer.number(1, self.exceptions.is_some().into());
        if let Some(exceptions) = &self.exceptions {
            exceptions.write(writer);
        }
    }

    /// `sibling` is the segment of the same blocks' previous component, if there is one.
    pub fn read(
        reader: &mut Reader<'_>,
        rank: usize,
        blocks: usize,
        sibling: Option<&Self>,
    ) -> Result<Self> {
        let codings = Codings::read::<S>(reader, rank, blocks)?;
        let agrees = |other: &Self| match (&other.codings, &codings) {
            (Codings::Uniform(theirs), Codings::Uniform(own)) => theirs.mode == own.mode,
            (theirs, own) => (0..blocks).all(|block| theirs.get(block).mode == own.get(block).mode),
        };
        ensure(
            sibling.is_none_or(agrees),
            "the components of a block differ in mode",
        )?;
        let (index, payload, table) = Backend::current().run(
            #[inline(always)]
            || Index::read(reader, blocks, bits_per_block(MAX_RATE, rank)),
        )?;
        let mut bytes = Vec::with_capacity(Self::room_for(index));
        bytes.extend_from_slice(payload);
        bytes.extend_from_slice(&table);
        bytes.resize(Self::room_for(index), 0);
        let exceptions = match reader.number(1)? {
            0 => None,
            _ => Some(Exceptions::read(reader, blocks * block_len(rank))?.into()),
        };
        // Fixed-rate blocks are found and rewritten by their stride.
        let strides_hold = match (&codings, codings.stride(rank)) {
            (_, Some(bits)) => index == Index::strided(blocks, bits),
            (Codings::Uniform(_), None) => true,
            (Codings::Mixed(_), None) => {
                let holds = |block| {
                    let bits = codings.get(block).coder(rank).fixed_bits();
                    bits.is_none_or(|bits| index.span(&bytes, block).len() == bits as usize)
                };
                !index.is_repeated() && (0..blocks).all(holds)
            }
        };
        ensure(strides_hold, "a block's length does not match its rate")?;
        Ok(Self {
            bytes: bytes.into(),
            index,
            codings,
            exceptions,
        })
    }
}

/// The start of a header: what is needed to pick the type that reads the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub rank: usize,
    pub scalar_bytes: usize,
    pub components: usize,
}

impl Kind {
    pub fn of<T: Element>(rank: usize) -> Self {
        Self {
            rank,
            scalar_bytes: size_of::<T::Scalar>(),
            components: components::<T>(),
        }
    }

    pub fn write(self, writer: &mut Writer) {
        writer.number(1, VERSION.into());
        writer.number(1, self.rank as u64);
        writer.number(1, self.scalar_bytes as u64);
        writer.number(4, self.components as u64);
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self> {
        ensure(
            reader.number(1)? == u64::from(VERSION),
            "its format version is unknown",
        )?;
        match [reader.number(1)?, reader.number(1)?, reader.number(4)?].map(|n| n as usize) {
            [rank @ 1..=4, scalar_bytes @ (4 | 8), components @ (1..)] => Ok(Self {
                rank,
                scalar_bytes,
                components,
            }),
            _ => Err(corrupt("its rank or element type is unknown")),
        }
    }

    /// Fails unless a stored array of this kind is of the kind that the caller asked for.
    pub fn expect(self, expected: Self) -> Result<()> {
        if self == expected {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the stored array is {self}, not {expected}"
        )))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rank, components, bits) = (self.rank, self.components, 8 * self.scalar_bytes);
        write!(f, "{rank}-D with {components} f{bits} per element")
    }
}

/// The rest of a header.
impl<S: Float, const D: usize> Settings<S, D> {
    pub fn write(&self, writer: &mut Writer) {
        for length in self.geometry.shape() {
            writer.number(8, length as u64);
        }
        writer.coding(Coding::new(self.mode));
        writer.number(1, self.missing.is_some().into());
        writer.float(self.missing.unwrap_or_default());
        writer.number(1, self.stochastic.into());
        writer.number(8, self.seed);
        writer.number(8, self.epoch);
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let mut shape = [0; D];
        for length in &mut shape {
            *length = reader.size()?;
        }
        let settings = Self::new(shape, reader.coding::<S>(D)?.mode);
        let mut settings = settings.map_err(|error| corrupt(&error.to_string()))?;
        let (declared, missing) = (reader.number(1)? != 0, reader.float()?);
        settings.missing = declared.then_some(missing);
        settings.stochastic = reader.number(1)? != 0;
        settings.seed = reader.number(8)?;
        settings.epoch = reader.number(8)?;
        Ok(settings)
    }
}

/// Records with a checksum each, for serde.
#[cfg(any(feature = "serde", test))]
impl<T: Element, const D: usize> super::Store<T, D> {
    pub(super) fn records(&self) -> impl ExactSizeIterator<Item = Vec<u8>> {
        (0..1 + self.segments.len()).map(|number| {
            let mut writer = Writer::default();
            match number.checked_sub(1) {
                Some(place) => self.segments[place].write(&mut writer),
                None => {
                    Kind::of::<T>(D).write(&mut writer);
                    self.settings.write(&mut writer);
                }
            }
            writer.finish()
        })
    }

    /// A store that still lacks its segments.
    pub(super) fn from_header(record: &[u8]) -> Result<Self> {
        let mut reader = Reader::open(record)?;
        Kind::read(&mut reader)?.expect(Kind::of::<T>(D))?;
        let (settings, segments) = (Settings::read(&mut reader)?, Vec::new());
        reader.finish(Self { settings, segments })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.segments.len() / components::<T>() == self.settings.segment_count()
    }

    /// Adds the next segment of a store that is being read.
    pub(super) fn push_record(&mut self, record: &[u8]) -> Result<()> {
        ensure(!self.is_complete(), "it has more blocks than its shape")?;
        let (place, mut reader) = (self.segments.len(), Reader::open(record)?);
        let blocks = self.settings.blocks_in(place / components::<T>());
        let sibling = self
            .segments
            .last()
            .filter(|_| place % components::<T>() > 0);
        let segment = Segment::read(&mut reader, D, blocks, sibling)?;
        self.segments.push(reader.finish(segment)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Purpose, ReadBlocks, Store, WriteBlocks};
    use super::*;
    use crate::shape::Tile;

    const SHAPE: [usize; 2] = [7, 10];

    /// Mixed modes, a mask and a listed exception.
    fn sample() -> Store<f32, 2> {
        let value = |flat: usize| match flat {
            3 => f32::INFINITY,
            20..32 => f32::NAN,
            _ => (flat as f32).sin(),
        };
        let values: Vec<f32> = (0..70).map(value).collect();
        let mut store = Store::from_slice(SHAPE, &values, Mode::Rate(5.0)).unwrap();
        let (tile, modes) = (
            Tile::new([4, 0], [3, 8]),
            [Mode::Accuracy(0.01), Mode::Precision(9)],
        );
        store
            .share(&tile)
            .retune_tile(&tile, &values, &modes, Purpose::Keep);
        store
    }

    fn read(records: &[Vec<u8>]) -> Result<Store<f32, 2>> {
        let mut store = Store::from_header(&records[0])?;
        records[1..]
            .iter()
            .try_for_each(|record| store.push_record(record))?;
        ensure(store.is_complete(), "blocks are missing").map(|()| store)
    }

    #[test]
    fn records_come_back_and_any_damage_is_refused() {
        let records: Vec<_> = sample().records().collect();
        assert!(read(&records).unwrap().records().eq(records.clone()));
        let other_type = Store::<f64, 2>::from_header(&records[0]).err().unwrap();
        assert!(other_type.to_string().contains("1 f32 per element"));
        for number in 0..records.len() {
            for bit in 0..8 * records[number].len() {
                let mut damaged = records.clone();
                damaged[number][bit / 8] ^= 1 << (bit % 8);
                assert!(read(&damaged).is_err());
                damaged[number].truncate(bit / 8);
                assert!(read(&damaged).is_err());
            }
        }
    }

    #[test]
    fn damage_under_a_right_checksum_is_refused_or_harmless() {
        let records: Vec<_> = sample().records().collect();
        let mut refused = 0;
        for (number, record) in records.iter().enumerate() {
            for bit in 0..8 * (record.len() - 4) {
                let mut body = record[..record.len() - 4].to_vec();
                body[bit / 8] ^= 1 << (bit % 8);
                let mut damaged = records.clone();
                damaged[number] = Writer(body).finish();
                let Ok(mut store) = read(&damaged) else {
                    refused += 1;
                    continue;
                };
                let mut values = vec![0.0; store.geometry().len()];
                store.unload(&mut values);
                store.write_tile(&Tile::new([1, 1], [2, 5]), &values);
                store.resize([9, 3], 1.0).unwrap();
            }
        }
        assert!(refused > 400, "{refused}");
    }
}
