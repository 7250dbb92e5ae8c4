//! Checking the shapes and strides that callers give.

use zfarray_codec::Region;

use crate::{Error, Result};

/// The region of a field of this shape, which must lie within `available` values.
pub(super) fn checked_region(
    shape: &[usize],
    strides: Option<&[isize]>,
    available: usize,
) -> Result<Region> {
    check_rank(shape)?;
    let Some(strides) = strides else {
        let region = Region::contiguous(shape);
        if region.span() != available {
            let needed = region.span();
            return Err(Error::invalid(format!(
                "shape {shape:?} has {needed} values, but the slice has {available}"
            )));
        }
        return Ok(region);
    };
    if strides.len() != shape.len() {
        return Err(Error::invalid(format!(
            "strides {strides:?} do not match the axes of shape {shape:?}"
        )));
    }
    let region = Region::signed(shape, strides);
    if region.span() > available {
        let needed = region.span();
        return Err(Error::invalid(format!(
            "shape {shape:?} with strides {strides:?} spans {needed} values, but the slice has {available}"
        )));
    }
    Ok(region)
}

pub(super) fn check_rank(shape: &[usize]) -> Result<()> {
    if (1..=4).contains(&shape.len()) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "shape {shape:?} has {} axes, but zfp takes 1 to 4",
        shape.len()
    )))
}
