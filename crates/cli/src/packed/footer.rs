//! The original shape of a zfp stream whose axes were dropped or merged.
//!
//! zfp's header has room only for the shape that was coded, but its readers ignore what follows a
//! stream. So the lengths go there, then their count, then a mark, in 8 bytes each.

use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::rewound;
use crate::shape::{self, MAX_AXES};
use crate::streams::Input;

const MARK: [u8; 8] = *b"zfa-axes";

/// What to write after a stream: usually nothing.
pub fn footer_bytes(original: &[usize]) -> Vec<u8> {
    if shape::coded(original) == original {
        return Vec::new();
    }
    let numbers = original.iter().copied().chain([original.len()]);
    let words = numbers.map(|number| (number as u64).to_le_bytes());
    words.chain([MARK]).flatten().collect()
}

/// The shape in the footer, if there is one and it agrees with the stream's, or else the stream's.
pub fn original_shape(source: &mut Input, coded: &[usize]) -> Result<Vec<usize>> {
    let words = (source.remaining()?.unwrap_or(0) / 8).min(MAX_AXES as u64 + 2);
    let mut tail = Vec::new();
    rewound(source, |source| {
        source.seek(SeekFrom::End(-8 * words as i64))?;
        source.read_to_end(&mut tail)
    })?;
    let listed = || {
        let [rest @ .., count, MARK] = tail.as_chunks().0 else {
            return None;
        };
        let number = |word: &[u8; 8]| usize::try_from(u64::from_le_bytes(*word)).ok();
        let lengths = &rest[rest.len().checked_sub(number(count)?)?..];
        lengths.iter().map(number).collect::<Option<Vec<_>>>()
    };
    let agrees = |own: &Vec<_>| shape::checked_len(own).is_ok() && shape::coded(own) == coded;
    Ok(listed().filter(agrees).unwrap_or_else(|| coded.to_vec()))
}
