//! The header of NumPy's `.npy` format, versions 1 to 3.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use num_traits::ToPrimitive;
use py_literal::Value as Python;
use zfarray::zfp::ValueType;

use crate::value::{StoredType, is_float};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Far more than the header of any plain array, however it is padded.
const MAX_HEADER_BYTES: u32 = 1 << 20;
/// Likewise without the padding.
const MAX_TEXT_BYTES: usize = 2048;

pub struct Header {
    pub stored_type: StoredType,
    pub shape: Vec<usize>,
    pub is_fortran_order: bool,
}

pub fn read_header(source: &mut impl Read) -> Result<Header> {
    let mut read = |count: u32| {
        let mut bytes = vec![0; count as usize];
        let done = source.read_exact(&mut bytes);
        done.context("it ends inside its .npy header")
            .map(|()| bytes)
    };
    let mut length = match read(8)?[MAGIC.len()..] {
        [1, 0] => read(2)?,
        [2 | 3, 0] => read(4)?,
        ref version => bail!(
            "its .npy version is {}.{}, not 1 to 3",
            version[0],
            version[1]
        ),
    };
    length.resize(4, 0);
    let length = u32::from_le_bytes(bytemuck::pod_read_unaligned(&length));
    ensure!(
        length <= MAX_HEADER_BYTES,
        "its .npy header claims {length} bytes"
    );
    parse(String::from_utf8_lossy(&read(length)?).trim())
}

fn parse(text: &str) -> Result<Header> {
    // This also keeps nested brackets, which take the parser exponential time, away from it.
    ensure!(
        text.len() <= MAX_TEXT_BYTES && text.matches(['(', '[', '{']).count() <= 2,
        "it holds records or dates, not plain numbers; save one field of floats"
    );
    let invalid = || format!("its .npy header is not valid: {text:?}");
    // Python 2 wrote an L after long integers.
    let dictionary: Python = text.replace('L', "").parse().ok().with_context(invalid)?;
    let field = |name: &str| {
        let mut entries = dictionary.as_dict()?.iter();
        let entry = entries.find(|(key, _)| key.as_string().is_some_and(|key| key == name));
        entry.map(|(_, value)| value)
    };
    let fields = || {
        let lengths = field("shape")?;
        let lengths = lengths.as_tuple().or(lengths.as_list())?.iter();
        let shape = lengths.map(|length| length.as_integer()?.to_usize());
        Some((
            field("descr")?.as_string()?,
            shape.collect::<Option<_>>()?,
            field("fortran_order")?.as_boolean()?,
        ))
    };
    let (name, shape, is_fortran_order) = fields().with_context(invalid)?;
    let stored_type = StoredType::parse(name).ok().with_context(|| {
        format!(
            "its values have type {name:?}, not float32, float64, int32 or int64; \
             convert them with astype"
        )
    })?;
    Ok(Header {
        stored_type,
        shape,
        is_fortran_order,
    })
}

/// A version 1 header for little-endian values in C order, as NumPy writes it.
pub fn header_bytes(value_type: ValueType, shape: &[usize]) -> Vec<u8> {
    /// NumPy aligns the values for memory mapping.
    const ALIGNMENT: usize = 64;
    let (kind, size) = (
        if is_float(value_type) { 'f' } else { 'i' },
        value_type.size(),
    );
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    let (lengths, comma) = (lengths.join(", "), if shape.len() == 1 { "," } else { "" });
    let text = format!(
        "{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({lengths}{comma}), }}"
    );
    let before = MAGIC.len() + 4;
    let width = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    let text = format!("{text:width$}\n");
    [
        MAGIC,
        &[1, 0],
        &(text.len() as u16).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat()
}
