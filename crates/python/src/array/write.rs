//! Assignment and in-place arithmetic. Each holds the array's lock from start to end, so that other
//! threads and Ctrl-C find it either not begun or done.

use std::iter::zip;
use std::ops::Range;

use pyo3::Python;

use super::shared::Shared;
use crate::error::{Result, invalid};
use crate::lattice::{Lattice, has_long_runs};
use crate::select::len_of;
use crate::source::Source;
use crate::threads::PARALLEL;
use crate::values::Float;

/// It must not depend on the threads, since each piece advances the rounding's random sequence.
const PIECE_LEN: usize = 1 << 20;

/// Cells with gaps go through the cache, in pieces that its least budget holds.
const SCATTERED_LEN: usize = 1 << 13;

/// What becomes of a row and an operand.
#[derive(Clone, Copy)]
pub struct Operator<T> {
    pub overwrites: bool,
    pub with_row: fn(&mut [T], &[T]),
    with_number: fn(&mut [T], T),
}

impl<T: Float> Operator<T> {
    /// By the name of its ufunc, or `assign`.
    pub fn named(name: &str) -> Result<Self> {
        macro_rules! operator {
            ($assign:tt) => {
                Self {
                    overwrites: name == "assign",
                    with_row: |row, other| zip(row, other).for_each(|(x, &y)| *x $assign y),
                    with_number: |row, y| row.iter_mut().for_each(|x| *x $assign y),
                }
            };
        }
        Ok(match name {
            "assign" => operator!(=),
            "add" => operator!(+=),
            "subtract" => operator!(-=),
            "multiply" => operator!(*=),
            "divide" => operator!(/=),
            _ => return Err(invalid(format!("there is no operator {name:?}"))),
        })
    }
}

/// A small or thin box goes to the cache, so that writing plane by plane encodes each block once.
/// But the cache would decode a whole line of blocks for each one of a long column.
fn suits_cache(region: &[Range<usize>], shape: &[usize], work: usize) -> bool {
    let is_thin = region.iter().any(|range| range.len() < 4) && work < 64 * PARALLEL;
    let is_column = work > PARALLEL / 8 && !has_long_runs(region, shape);
    (len_of(region) < PARALLEL || is_thin) && !is_column
}

/// Only assignment may have a lattice with gaps.
pub fn write<T: Float>(
    py: Python<'_>,
    array: &Shared<T>,
    shape: &[usize],
    lattice: &Lattice,
    source: &Source<'_, T>,
    operator: Operator<T>,
) -> Result<()> {
    let (work, whole) = (lattice.work(), lattice.region(&lattice.whole()));
    let Operator {
        overwrites,
        with_row,
        with_number,
    } = operator;
    array.write(py, work, |array| {
        let mut scratch = Vec::new();
        let Some(whole) = whole else {
            for piece in lattice.pieces(SCATTERED_LEN)? {
                array.write_lists(&lattice.indices(&piece), source.lend(&piece, &mut scratch));
            }
            return Ok(());
        };
        if overwrites && suits_cache(&whole, shape, work) {
            return Ok(array.write_box(&whole, source.lend(&lattice.whole(), &mut scratch))?);
        }
        if let Some(number) = source.constant() {
            return Ok(array.change_rows(&whole, overwrites, &|_, row| with_number(row, number))?);
        }
        for piece in lattice.pieces(PIECE_LEN)? {
            let region = lattice.region(&piece).expect("it has no gaps");
            let values = source.lend(&piece, &mut scratch);
            array.change_rows(&region, overwrites, &|index, row| {
                let axes = index.iter().zip(&region);
                let start = axes.fold(0, |start, (at, range)| {
                    start * range.len() + at - range.start
                });
                with_row(row, &values[start..][..row.len()]);
            })?;
        }
        Ok(())
    })
}
