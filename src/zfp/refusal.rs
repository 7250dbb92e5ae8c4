//! Saying which value a mode cannot hold, and why.

use zfarray_codec::{Blocks, BlocksMut, Region, ZfpCoder};

use super::Value;
use super::payload::Input;
use crate::{Error, ErrorKind, Result};

/// Names the value that a block was refused for. There is none if only padding was off.
#[cold]
pub(super) fn explain<T: Value>(
    coder: &ZfpCoder<T>,
    rank: usize,
    tolerance: Option<f64>,
    input: Input<'_, T>,
    block: usize,
) -> Result<()> {
    let (mut bits, mut decoded) = (
        vec![0; coder.max_block_bits().div_ceil(8)],
        [T::zeroed(); 256],
    );
    let blocks = Blocks::new(input.values, input.region).range(block..block + 1);
    coder.encode(blocks, &mut bits, 0, &mut |_| {});
    coder.decode(
        &bits,
        0,
        BlocksMut::new(&mut decoded, Region::contiguous(&[4; 4][..rank])),
    );

    let as_float = |value: T| value.to_f64().unwrap_or(f64::NAN);
    let in_field = |index: Vec<usize>| -> Vec<_> {
        std::iter::zip(index, input.origin)
            .map(|(at, origin)| origin + at)
            .collect()
    };
    let refusal = |index: Vec<usize>, value: T, reason: String| {
        let index = in_field(index);
        Err(Error::new(
            ErrorKind::UnsupportedValue,
            format!("the value {value:?} at index {index:?} {reason}"),
        ))
    };
    let values = || {
        input
            .region
            .values_of(block)
            .map(|(position, index, at)| (index, input.values[at], decoded[position]))
    };
    if let Some((index, value, _)) = values().find(|&(_, value, _)| !as_float(value).is_finite()) {
        return refusal(
            index,
            value,
            "is not finite, which only a reversible zfp stream can hold".into(),
        );
    }
    let tolerance = tolerance.unwrap_or(f64::INFINITY);
    match values()
        .find(|&(_, value, decoded)| (as_float(value) - as_float(decoded)).abs() > tolerance)
    {
        Some((index, value, decoded)) => {
            let by_size =
                |a: &(_, T, _), b: &(_, T, _)| as_float(a.1).abs().total_cmp(&as_float(b.1).abs());
            let (at, largest, _) = values().max_by(by_size).expect("a block has a value");
            let at = in_field(at);
            let reason = format!(
                "would come back as {decoded:?}: zfp cannot keep tolerance {tolerance:e} in the same block \
                 as {largest:?} at index {at:?}"
            );
            refusal(index, value, reason)
        }
        None => Ok(()),
    }
}
