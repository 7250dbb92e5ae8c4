//! zfp streams. The two calls of zfpy's that must be quick on tiny arrays are whole here.

use std::io::Write;

use numpy::{PyArrayDescr, PyUntypedArrayMethods};
use pyo3::prelude::*;
use zfarray::zfp::{Decoder, Encoder, Header, Mode};
use zfarray::{axes, file};

use crate::bytes::{NewBytes, to_bytes, with_bytes};
use crate::error::{Result, check_limit, invalid};
use crate::select::{Axes, padded_len};
use crate::source::Source;
use crate::threads::{self, Workers};
use crate::values::{self, Fresh, NumpyArray, Value, stream_type};

/// Up to this many values, a stream is made in one piece and then copied into its `bytes`.
const SMALL_LEN: usize = 1 << 19;

/// The most bytes to reserve for a stream that may turn out far shorter.
const MOST_RESERVED: usize = 1 << 30;

/// The values that are decoded between two looks for Ctrl-C.
const ROUND_LEN: usize = 1 << 25;

/// A mode as the name that Zarr gives it, and its numbers.
type Named = (String, Vec<f64>);

fn mode((name, numbers): &Named) -> Result<Mode> {
    Ok(match (&name[..], &numbers[..]) {
        ("fixed_rate", &[rate]) => Mode::Rate(rate),
        ("fixed_precision", &[planes]) => Mode::Precision(planes as u32),
        ("fixed_accuracy", &[tolerance]) => Mode::Accuracy(tolerance),
        ("reversible", []) => Mode::Reversible,
        ("expert", &[min_bits, max_bits, max_precision, min_exponent]) => Mode::Expert {
            min_bits: min_bits as u32,
            max_bits: max_bits as u32,
            max_precision: max_precision as u32,
            min_exponent: min_exponent as i32,
        },
        _ => {
            return Err(invalid(format!(
                "zfp has no mode {name:?} with {numbers:?}"
            )));
        }
    })
}

fn named(mode: Mode) -> (&'static str, Vec<f64>) {
    match mode {
        Mode::Rate(rate) => ("fixed_rate", vec![rate]),
        Mode::Precision(planes) => ("fixed_precision", vec![planes.into()]),
        Mode::Accuracy(tolerance) => ("fixed_accuracy", vec![tolerance]),
        Mode::Reversible => ("reversible", Vec::new()),
        Mode::Expert {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        } => (
            "expert",
            vec![
                min_bits.into(),
                max_bits.into(),
                max_precision.into(),
                min_exponent.into(),
            ],
        ),
    }
}

/// Compresses an array into the zfp stream that `zfpy.compress_numpy` makes of it.
///
/// At most one of `tolerance`, `rate` and `precision` may be given; with none, every bit is kept.
#[pyfunction]
#[pyo3(signature = (arr, tolerance=-1.0, rate=-1.0, precision=-1.0, write_header=None))]
#[pyo3(text_signature = "(arr, tolerance=-1, rate=-1, precision=-1, write_header=True)")]
pub fn compress_numpy<'py>(
    arr: &NumpyArray<'py>,
    tolerance: f64,
    rate: f64,
    precision: f64,
    write_header: Option<&Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let mode = chosen_mode(tolerance, rate, precision)?;
    compress(
        arr,
        mode,
        write_header.map_or(Ok(true), Bound::is_truthy)?,
        false,
    )
}

/// A negative number leaves a mode out. As in zfp, a precision out of range is the finest.
fn chosen_mode(tolerance: f64, rate: f64, precision: f64) -> Result<Mode> {
    Ok(
        match [tolerance, rate, precision].map(|number| number < 0.0) {
            [true, true, true] => Mode::Reversible,
            [false, true, true] => Mode::Accuracy(tolerance),
            [true, false, true] => Mode::Rate(rate),
            [true, true, false] if !(1.0..=64.0).contains(&precision) => Mode::Precision(64),
            [true, true, false] => Mode::Precision(precision as u32),
            _ => {
                return Err(invalid(
                    "only one of tolerance, rate and precision can be set",
                ));
            }
        },
    )
}

#[pyfunction]
pub fn zfpy_mode(tolerance: f64, rate: f64, precision: f64) -> Result<(&'static str, Vec<f64>)> {
    chosen_mode(tolerance, rate, precision).map(named)
}

#[pyfunction]
pub fn zfp_compress<'py>(
    values: &NumpyArray<'py>,
    named: Named,
    has_header: bool,
    drops_axes: bool,
) -> Result<Bound<'py, PyAny>> {
    compress(values, mode(&named)?, has_header, drops_axes)
}

fn compress<'py>(
    values: &NumpyArray<'py>,
    mode: Mode,
    has_header: bool,
    drops_axes: bool,
) -> Result<Bound<'py, PyAny>> {
    let (py, shape) = (values.py(), values.shape());
    let is_verbatim = !drops_axes && (1..=4).contains(&shape.len()) && !values.is_empty();
    let footer = if has_header && !is_verbatim {
        axes::footer(shape)
    } else {
        Vec::new()
    };
    let encoder = if has_header {
        Encoder::new(mode)
    } else {
        Encoder::new(mode).without_header()
    };
    with_value!(stream_type(&values.dtype())?, T => {
        if values.is_empty() {
            return match has_header {
                true => to_bytes(py, &[stand_in::<T>(mode, shape)?, footer].concat()),
                false => to_bytes(py, &[]),
            };
        }
        let axes = if is_verbatim { Axes::verbatim(shape) } else { Axes::coded(shape)? };
        encode(py, (encoder, mode), &Source::<T>::new(values, &axes), &axes.coded, &footer)
    })
}

/// The stream of an empty array. It keeps no value, so it need not be in the mode, which is only
/// checked: a rate that suits the array's rank may be too low for the stream's.
fn stand_in<T: Value>(mode: Mode, shape: &[usize]) -> Result<Vec<u8>> {
    Encoder::new(mode).max_size::<T>(&vec![1; shape.len().min(4)])?;
    Ok(Encoder::new(Mode::Reversible).compress(&[T::zeroed()], &axes::coded_in_stream(shape))?)
}

fn encode<'py, T: Value>(
    py: Python<'py>,
    (encoder, mode): (Encoder, Mode),
    source: &Source<'_, T>,
    shape: &[usize],
    footer: &[u8],
) -> Result<Bound<'py, PyAny>> {
    let (work, mut scratch) = (padded_len(shape), Vec::new());
    if work <= SMALL_LEN {
        let mut stream = threads::run(py, work, || {
            encoder.compress(source.lend(&source.whole(), &mut scratch), shape)
        })?;
        stream.extend(footer);
        return to_bytes(py, &stream);
    }
    let mut write = |sink: &mut (dyn Write + Send)| -> Result<()> {
        let mut writer = encoder.writer::<T, _>(sink, shape)?;
        let pieces = file::pieces(shape, source.piece_len(Workers::new(py, work)?.count()))?;
        threads::run_steps(py, work, pieces, |piece| {
            writer.write_piece(&piece, source.lend(&piece, &mut scratch), None)
        })?;
        Ok(writer.finish()?.write_all(footer).map_err(PyErr::from)?)
    };
    let most = encoder.max_size::<T>(shape)?.saturating_add(footer.len());
    if matches!(mode, Mode::Rate(_)) || most <= MOST_RESERVED {
        let mut stream = NewBytes::with_capacity(py, most)?;
        write(&mut stream.sink())?;
        return stream.finish();
    }
    let mut stream = Vec::new();
    write(&mut stream)?;
    to_bytes(py, &stream)
}

/// Decompresses a zfp stream with a full header, from any contiguous buffer.
///
/// `limit` is the most bytes to decode: by default 1 GiB or 256 times the stream, if that is more.
#[pyfunction]
#[pyo3(signature = (compressed_data, *, limit=None))]
pub fn decompress_numpy<'py>(
    compressed_data: &Bound<'py, PyAny>,
    limit: Option<usize>,
) -> Result<Bound<'py, PyAny>> {
    with_bytes(compressed_data, |stream| {
        let header = Header::read(stream)?;
        let len: usize = header.shape.iter().product();
        check_limit(
            len as u128 * header.value_type.size() as u128,
            stream.len(),
            limit,
        )?;
        decode(
            compressed_data.py(),
            &Decoder::new(),
            stream,
            &header,
            &axes::original(stream, &header.shape),
        )
    })
}

/// Decompresses a stream without a header.
#[pyfunction]
pub fn zfp_decompress<'py>(
    data: &Bound<'py, PyAny>,
    dtype: &Bound<'py, PyArrayDescr>,
    shape: Vec<usize>,
    named: Named,
) -> Result<Bound<'py, PyAny>> {
    let header = Header {
        value_type: stream_type(dtype)?,
        shape: if (1..=4).contains(&shape.len()) {
            shape.clone()
        } else {
            Axes::coded(&shape)?.coded
        },
        mode: mode(&named)?,
    };
    let decoder = Decoder::new().without_header(header.clone());
    with_bytes(data, |stream| {
        decode(data.py(), &decoder, stream, &header, &shape)
    })
}

fn decode<'py>(
    py: Python<'py>,
    decoder: &Decoder,
    stream: &[u8],
    header: &Header,
    shape: &[usize],
) -> Result<Bound<'py, PyAny>> {
    with_value!(header.value_type, T => {
        let mut result = Fresh::<T>::new(py, shape)?;
        let (out, work) = (result.values(), padded_len(&header.shape));
        if out.len() > ROUND_LEN {
            let (mut reader, layer) = (decoder.reader(stream)?, out.len() / header.shape[0]);
            let slabs = out.chunks_mut((ROUND_LEN / 8).div_ceil(layer).next_multiple_of(4) * layer);
            threads::run_steps(py, work, slabs, |slab| reader.read(slab))?;
        } else if !out.is_empty() {
            threads::run(py, work, || decoder.decompress_into(stream, out))?;
        }
        Ok(result.finish())
    })
}

type Description<'py> = (
    Bound<'py, PyArrayDescr>,
    Vec<usize>,
    [(&'static str, Vec<f64>); 2],
);

/// The dtype, the coded shape, and the mode both at its simplest and as an expert one.
#[pyfunction]
pub fn zfp_header<'py>(data: &Bound<'py, PyAny>) -> Result<Description<'py>> {
    let Header {
        value_type,
        shape,
        mode,
    } = with_bytes(data, |stream| Ok(Header::read(stream)?))?;
    let modes = [mode, mode.to_expert(shape.len())?].map(named);
    Ok((values::dtype(data.py(), value_type), shape, modes))
}
