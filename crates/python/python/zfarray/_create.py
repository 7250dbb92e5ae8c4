"""Making arrays."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._array import Array, converted
from ._mode import Mode, ModeOptions
from ._native import Blocks
from ._types import Bytes, Path, Values


def array(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    missing: float | None = None,
    **mode: Unpack[ModeOptions],
) -> Array:
    """Compress values with one of `rate=`, `precision=`, `accuracy=` and `lossless=True`.

    float32 and float64 are read in place, in any layout. Other real types become the smaller of
    the two that suits them, unless `dtype` chooses. NaN, infinities and the fill value `missing`
    are kept exactly, and a masked array's masked cells become that fill value, or else NaN.
    """
    if missing is None and isinstance(x, Array):
        if dtype is None or x.dtype == dtype:
            recoded = x.copy()
            recoded.set_mode(**mode)
            return recoded
        missing = x.missing
    named, x = Mode(**mode)._named(), np.asanyarray(x)
    values = as_floats(x, dtype, missing)
    if "lossless" in named and x.dtype.kind in "iu" and x.size:
        largest = max(-int(x.min()), int(x.max()))
        if largest > 2 ** (np.finfo(values.dtype).nmant + 1):
            raise ValueError(f"{values.dtype} cannot hold integers as large as {largest} exactly")
    return Array(Blocks._compress(values, named, missing))


def zeros(
    shape: SupportsIndex | Iterable[SupportsIndex],
    dtype: DTypeLike = np.float64,
    *,
    missing: float | None = None,
    **mode: Unpack[ModeOptions],
) -> Array:
    """An array of float32 or float64 zeros, with the keywords of `array`."""
    lengths = [operator.index(n) for n in (shape if isinstance(shape, Iterable) else [shape])]
    if not all(0 <= length < 2**63 for length in lengths):
        raise ValueError(f"shape {tuple(lengths)} has a length that is negative or too large")
    result = Array(Blocks._zeros(lengths, np.dtype(dtype), Mode(**mode)._named()))
    if missing is not None:
        result.missing = missing
    return result


def load(path: Path, *, limit: int | None = None) -> Array:
    """Read a `.zfa` file. The blocks stay compressed.

    `limit` is the most bytes that the array may decode to: by default 1 GiB or 256 times the
    file's length, whichever is more. Vector elements become a last axis of a lossless array.
    """
    try:
        return _loaded(Blocks._load(path, limit))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def loads(data: Bytes, *, limit: int | None = None) -> Array:
    """As `load`, from the bytes of a file or of `Array.dumps`."""
    return _loaded(Blocks._from_bytes(data, limit))


def _loaded(found: Blocks | Values) -> Array:
    return Array(found) if isinstance(found, Blocks) else array(found, lossless=True)


def as_floats(x: ArrayLike, dtype: DTypeLike | None = None, missing: float | None = None) -> Values:
    """A NumPy array of floats, which shares memory with `x` if it can."""
    values = np.asarray(x)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"this takes real numbers, not {values.dtype}")
    wanted: np.dtype[Any] = (
        np.result_type(values.dtype, np.float32) if dtype is None else np.dtype(dtype)
    )
    values = converted(values, wanted.newbyteorder("="))
    if np.any(mask := mask_of(x)):
        return np.where(mask, values.dtype.type(np.nan if missing is None else missing), values)
    return values


def mask_of(x: ArrayLike) -> Any:
    """A masked array's mask, or else False. This spares most programs the import of `numpy.ma`."""
    return isinstance(x, np.ndarray) and getattr(x, "mask", False)
