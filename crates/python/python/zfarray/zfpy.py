"""zfpy's interface, with the same arguments and the same bytes: `from zfarray import zfpy`."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._native import compress_numpy, decompress_numpy
from ._types import Bytes, Values

__all__ = ["compress_numpy", "decompress_numpy", "dtype_to_ztype", "header", "ztype_to_dtype"]

# zfp's own numbers.
type_none, type_int32, type_int64, type_float, type_double = range(5)
mode_null, mode_expert, mode_fixed_rate, mode_fixed_precision, mode_fixed_accuracy = range(5)
mode_reversible = 5

_TYPES: dict[int, type[np.generic]] = {
    type_int32: np.int32,
    type_int64: np.int64,
    type_float: np.float32,
    type_double: np.float64,
}
_MODES = {
    "expert": (mode_expert, "expert"),
    "fixed_rate": (mode_fixed_rate, "rate"),
    "fixed_precision": (mode_fixed_precision, "precision"),
    "fixed_accuracy": (mode_fixed_accuracy, "tolerance"),
    "reversible": (mode_reversible, "reversible"),
}


def dtype_to_ztype(dtype: DTypeLike) -> int:
    """zfp's number for a NumPy type."""
    for ztype, scalar in _TYPES.items():
        if np.dtype(dtype).newbyteorder("=") == scalar:
            return ztype
    raise TypeError(f"zfp takes float32, float64, int32 or int64, not {np.dtype(dtype)}")


def ztype_to_dtype(ztype: int) -> type[np.generic]:
    """The NumPy type that has this number in zfp."""
    if ztype not in _TYPES:
        raise ValueError(f"zfp has no type {ztype}")
    return _TYPES[ztype]


def header(compressed_data: Bytes) -> dict[str, Any]:
    """What a stream's header says. `nx` is the last axis, and axes that are absent are 0."""
    dtype, shape, ((kind, numbers), (_, expert)) = _native.zfp_header(compressed_data)
    number, name = _MODES[kind]
    config: dict[str, Any] = {"mode": number, "tolerance": 0.0, "rate": 0.0, "precision": 0}
    if name in config:
        config[name] = type(config[name])(numbers[0])
    limits = "minbits", "maxbits", "maxprec", "minexp"
    config["expert"] = dict(zip(limits, map(int, expert), strict=True))
    lengths = itertools.zip_longest(("nx", "ny", "nz", "nw"), reversed(shape), fillvalue=0)
    return {
        **{str(axis): length for axis, length in lengths},
        "type": dtype.type,
        "mode": name,
        "config": config,
    }


def _decompress(
    compressed_data: Bytes,
    ztype: int,
    shape: Iterable[int],
    out: Bytes | None = None,
    tolerance: float = -1,
    rate: float = -1,
    precision: int = -1,
) -> Values:
    """Decompress a stream that was written with `write_header=False` and these settings."""
    dtype, shape = np.dtype(ztype_to_dtype(ztype)), tuple(shape)
    named = _native.zfpy_mode(tolerance, rate, precision)
    values = _native.zfp_decompress(compressed_data, dtype, shape, named)
    if out is None:
        return values
    target = out if isinstance(out, np.ndarray) else np.frombuffer(out, dtype).reshape(shape)
    if (target.dtype, target.shape) != (dtype, shape):
        raise ValueError(f"out is {target.dtype} {target.shape}, but the stream is {dtype} {shape}")
    target[...] = values
    return target
