//! The codings of a segment's blocks: one for all, or a short list and a few bits for each block.

use std::ops::Range;

use super::coding::{Coder, Coding};
use super::record::{Reader, Writer, ensure};
use crate::bits::{self, BitWriter};
use crate::element::Float;
use crate::error::Result;

#[derive(Clone)]
pub enum Codings {
    Uniform(Coding),
    Mixed(Box<Palette>),
}

#[derive(Clone)]
pub struct Palette {
    codings: Box<[Coding]>,
    /// For each block, its place in `codings`, in `width` bits.
    picks: Box<[u8]>,
    width: u8,
}

impl Codings {
    #[inline]
    pub fn get(&self, block: usize) -> Coding {
        match self {
            Self::Uniform(coding) => *coding,
            Self::Mixed(palette) => palette.codings[palette.pick(block)],
        }
    }

    /// The bits in each block, if all share one fixed rate.
    #[inline]
    pub fn stride(&self, rank: usize) -> Option<u32> {
        match self {
            Self::Uniform(coding) => coding.coder(rank).fixed_bits(),
            Self::Mixed(_) => None,
        }
    }

    /// The coder of the first of some blocks, and how many of them in a row share it.
    #[inline]
    pub fn run(&self, rank: usize, blocks: Range<usize>) -> (Coder, usize) {
        match self {
            Self::Uniform(coding) => (coding.coder(rank), blocks.len()),
            Self::Mixed(palette) => {
                let picks = blocks.map(|block| palette.pick(block));
                leading_run(&palette.codings, rank, picks)
            }
        }
    }

    /// The exponents of the steps of the grid blocks from `first` on.
    #[inline]
    pub fn exponents(&self, first: usize, exponents: &mut [i16]) {
        match self {
            Self::Uniform(coding) => exponents.fill(coding.exponent()),
            Self::Mixed(_) => {
                for (block, exponent) in (first..).zip(exponents) {
                    *exponent = self.get(block).exponent();
                }
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Uniform(_) => 0,
            Self::Mixed(palette) => {
                size_of::<Palette>() + size_of_val(&*palette.codings) + palette.picks.len()
            }
        }
    }
}

impl Palette {
    #[inline]
    fn pick(&self, block: usize) -> usize {
        bits::field(&self.picks, self.width, block) as usize
    }
}

fn leading_run(
    codings: &[Coding],
    rank: usize,
    mut picks: impl Iterator<Item = usize>,
) -> (Coder, usize) {
    let first = picks.next().expect("a run has a block");
    let coder = codings[first].coder(rank);
    let followers = picks.take_while(|&pick| pick == first || codings[pick].coder(rank) == coder);
    (coder, 1 + followers.count())
}

/// A segment's codings, unpacked for editing.
pub struct CodingDraft {
    codings: Vec<Coding>,
    picks: Vec<u16>,
}

impl CodingDraft {
    pub fn open(codings: &Codings, blocks: usize) -> Self {
        match codings {
            Codings::Uniform(coding) => Self {
                codings: vec![*coding],
                picks: vec![0; blocks],
            },
            Codings::Mixed(palette) => Self {
                codings: palette.codings.to_vec(),
                picks: (0..blocks).map(|b| palette.pick(b) as u16).collect(),
            },
        }
    }

    #[inline]
    pub fn get(&self, block: usize) -> Coding {
        self.codings[usize::from(self.picks[block])]
    }

    /// The exponents of the steps of some grid blocks.
    pub fn exponents(&self, blocks: &[usize]) -> Vec<i16> {
        if let [only] = self.codings[..] {
            return vec![only.exponent(); blocks.len()];
        }
        let known: Vec<_> = self
            .codings
            .iter()
            .map(|coding| coding.exponent())
            .collect();
        let picks = blocks.iter().map(|&block| usize::from(self.picks[block]));
        picks.map(|pick| known[pick]).collect()
    }

    pub fn set(&mut self, blocks: Range<usize>, coding: Coding) {
        let pick = self.pick_for(coding);
        self.picks[blocks].fill(pick);
    }

    /// Gives each of some blocks the coding that `change` makes of its present one.
    pub fn update(&mut self, blocks: Range<usize>, change: impl Fn(Coding) -> Coding) {
        if let [only] = self.codings[..] {
            match blocks.len() == self.picks.len() {
                true => self.codings[0] = change(only),
                false => self.set(blocks, change(only)),
            }
            return;
        }
        let mut first = blocks.start;
        while first < blocks.end {
            let picks = &self.picks[first..blocks.end];
            let count = picks.iter().position(|&pick| pick != picks[0]);
            let end = count.map_or(blocks.end, |count| first + count);
            self.set(first..end, change(self.get(first)));
            first = end;
        }
    }

    pub fn resize(&mut self, blocks: usize, coding: Coding) {
        let pick = self.pick_for(coding);
        self.picks.resize(blocks, pick);
    }

    fn pick_for(&mut self, coding: Coding) -> u16 {
        // A bounded search keeps the work linear when every block has a mode of its own. An entry
        // that it misses is merely listed twice.
        const SEARCHED: usize = 64;
        let mut recent = self.codings.iter().enumerate().rev().take(SEARCHED);
        let known = recent.find(|entry| *entry.1 == coding).map(|entry| entry.0);
        known.unwrap_or_else(|| {
            self.codings.push(coding);
            self.codings.len() - 1
        }) as u16
    }

    /// As [`Codings::run`].
    pub fn run(&self, rank: usize, blocks: Range<usize>) -> (Coder, usize) {
        if let [coding] = self.codings[..] {
            return (coding.coder(rank), blocks.len());
        }
        let picks = self.picks[blocks].iter().map(|&pick| pick.into());
        leading_run(&self.codings, rank, picks)
    }

    /// Packs the codings that are still in use.
    pub fn close(mut self) -> Codings {
        let first = self.picks[0];
        if (self.picks.iter()).fold(true, |same, &pick| same & (pick == first)) {
            return Codings::Uniform(self.get(0));
        }
        let old = std::mem::take(&mut self.codings);
        let mut renumbered = vec![None; old.len()];
        for block in 0..self.picks.len() {
            let pick = usize::from(self.picks[block]);
            self.picks[block] = *renumbered[pick].get_or_insert_with(|| self.pick_for(old[pick]));
        }
        if let [coding] = self.codings[..] {
            return Codings::Uniform(coding);
        }
        let width = bits::width_of(self.codings.len() as u32 - 1);
        let mut picks = vec![0; (self.picks.len() * usize::from(width)).div_ceil(8)];
        let mut writer = BitWriter::new(&mut picks);
        for &pick in &self.picks {
            writer.push(pick.into(), width.into());
        }
        Codings::Mixed(Box::new(Palette {
            codings: self.codings.into(),
            picks: picks.into(),
            width,
        }))
    }
}

impl Codings {
    pub fn write(&self, writer: &mut Writer) {
        let (codings, picks) = match self {
            Self::Uniform(coding) => (std::slice::from_ref(coding), &[][..]),
            Self::Mixed(palette) => (&*palette.codings, &*palette.picks),
        };
        writer.number(2, codings.len() as u64);
        codings.iter().for_each(|&coding| writer.coding(coding));
        writer.bytes(picks);
    }

    pub fn read<S: Float>(reader: &mut Reader<'_>, rank: usize, blocks: usize) -> Result<Self> {
        let count = reader.number(2)? as u32;
        if count == 1 {
            return reader.coding::<S>(rank).map(Self::Uniform);
        }
        ensure(count as usize <= blocks, "there are more modes than blocks")?;
        let codings = (0..count).map(|_| reader.coding::<S>(rank));
        let codings: Vec<_> = codings.collect::<Result<_>>()?;
        let width = bits::width_of(count.saturating_sub(1));
        let packed = reader.bytes((blocks * usize::from(width)).div_ceil(8))?;
        let picks: Vec<_> = (0..blocks)
            .map(|block| bits::field(packed, width, block) as u16)
            .collect();
        ensure(
            picks.iter().all(|&pick| u32::from(pick) < count),
            "a block has no mode",
        )?;
        Ok(CodingDraft { codings, picks }.close())
    }
}
