//! Regions as NumPy spells them, and where they lie in the shape that was coded.

use anyhow::{Context, Result, bail, ensure};

use crate::shape::{self, Region};

/// Part of an array.
pub struct Selection {
    /// The shape of the result.
    pub shape: Vec<usize>,
    region: Region,
    original: Vec<usize>,
}

impl Selection {
    pub fn whole(original: &[usize]) -> Self {
        Self {
            shape: original.to_vec(),
            region: shape::whole(original),
            original: original.to_vec(),
        }
    }

    /// Takes `5,10:20,-8:`. A single index drops its axis, and axes that are left out are whole.
    pub fn parse(text: &str, original: &[usize]) -> Result<Self> {
        let parse = || {
            let inner = text.trim().trim_matches(['[', ']']).replace("..", ":");
            let words: Vec<_> = inner.trim_end_matches([',', ' ']).split(',').collect();
            ensure!(words.len() <= original.len(), "it has too many axes");
            let mut selection = Self::whole(original);
            for (axis, word) in words.iter().enumerate().rev() {
                let length = original[axis];
                let range = match word.split(':').collect::<Vec<_>>()[..] {
                    [index] => {
                        selection.shape.remove(axis);
                        let index = position(index, length)?.context("an index is missing")?;
                        index..index.saturating_add(1)
                    }
                    [start, end] => {
                        let start = position(start, length)?.unwrap_or(0);
                        let range = start..position(end, length)?.unwrap_or(length);
                        selection.shape[axis] = range.len();
                        range
                    }
                    _ => bail!("{word:?} is neither an index nor START:END"),
                };
                ensure!(
                    range.start <= range.end && range.end <= length && range.start != usize::MAX,
                    "{word:?} does not lie within axis {axis}, of length {length}"
                );
                selection.region[axis] = range;
            }
            Ok(selection)
        };
        parse().with_context(|| format!("region {text:?} does not suit shape {original:?}"))
    }

    /// The boxes of shape `coded` that hold the selection, one after another. There are several
    /// only if axes were merged.
    pub fn boxes(&self, coded: &[usize]) -> Result<Vec<Region>> {
        if self.region.iter().any(|range| range.is_empty()) {
            return Ok(Vec::new());
        } else if coded == self.original {
            return Ok(vec![self.region.clone()]);
        } else if self.region == shape::whole(&self.original) {
            return Ok(vec![shape::whole(coded)]);
        }
        ensure!(
            coded == shape::coded(&self.original),
            "a region cannot be traced from shape {:?} to the coded shape {coded:?}",
            self.original
        );
        let axes = std::iter::zip(self.original.clone(), self.region.clone());
        let (lengths, ranges): (Vec<_>, Vec<_>) = axes.filter(|axis| axis.0 != 1).unzip();
        let merged = lengths.len() + 1 - coded.len();
        let runs = shape::runs(&shape::whole(&lengths[..merged]), &ranges[..merged]);
        let with_rest = |run| [&[run], &ranges[merged..]].concat();
        Ok(runs.map(with_rest).collect())
    }
}

/// An index, counted from the end if it is negative.
fn position(text: &str, length: usize) -> Result<Option<usize>> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    let number = text.parse::<i128>().ok();
    let number = number.with_context(|| format!("{text:?} is not a whole number"))?;
    let index = if number < 0 {
        number + length as i128
    } else {
        number
    };
    Ok(Some(index.try_into().unwrap_or(usize::MAX)))
}
