"""Whole arrays, as small as possible within an error bound. The bytes are a `.zfr` file's."""

from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._create import as_floats
from ._types import Bytes, Shape, Values

__all__ = ["Bound", "Header", "compress", "decompress", "header"]


class Bound(TypedDict, total=False):
    """The keywords that say how far decoded values may be from the originals. Give one bound.

    No error is above `accuracy`, above `relative` times the range, or above `pointwise` times its
    own value. The first two may be given together: both then hold, or with `either=True` the
    looser. `rmse` and `psnr` bound the mean error, and `lossless=True` keeps every bit. `missing`
    declares a fill value, which comes back exactly, as NaN and infinities do.
    """

    accuracy: float | None
    relative: float | None
    pointwise: float | None
    rmse: float | None
    psnr: float | None
    lossless: bool
    either: bool
    missing: float | None


@dataclass(frozen=True)
class Header:
    """What an archive holds. `tolerance` is the most that a value can be off, if there is one."""

    shape: Shape
    dtype: np.dtype[Any]
    bound: str
    tolerance: float | None
    missing: float | None


def compress(x: ArrayLike, **bound: Unpack[Bound]) -> bytes:
    """Compress a NumPy array in any layout, or a `zfarray.Array`, within a `Bound`."""
    return _native.archive_compress(_field(x, bound), _native_bound(bound))


def decompress(data: Bytes, *, limit: int | None = None) -> Values:
    """Decompress to at most `limit` bytes: by default 1 GiB or 256 times the archive, if more."""
    return _native.archive_decompress(data, limit)


def header(data: Bytes) -> Header:
    """Read the start of an archive."""
    found = _native.archive_header(data)
    return Header(tuple(found[0]), *found[1:])


def _chunk_settings(bound: Bound, write_once: bool) -> dict[str, Any]:
    """The configuration of a codec. A bad bound is refused now, and not at the first write."""
    compress(np.zeros(1), **bound)
    return _plain(bound) | ({"write_once": True} if write_once else {})


def _compress_chunk(values: Values, write_once: bool = False, **bound: Unpack[Bound]) -> bytes:
    """A chunk of a store, which may hold padding and values that were decoded before."""
    if not write_once:
        return _native.archive_compress_stable(_floats(values, bound), _native_bound(bound))
    ends_in_zero = values.size and values.flat[-1] == 0
    if ends_in_zero and bound.get("missing") is None and bound.keys() & {"relative", "psnr"}:
        # Padding must not widen the range.
        bound["missing"] = 0.0
    return compress(values, **bound)


def _field(x: ArrayLike, bound: Bound) -> Values | _native.Blocks:
    return x if isinstance(x, _native.Blocks) else _floats(x, bound)


def _floats(x: ArrayLike, bound: Bound) -> Values:
    # Another type could not come back, and converting it could break the bound.
    if (values := np.asanyarray(x)).dtype.kind != "f" or values.itemsize not in (4, 8):
        raise TypeError(f"an archive takes float32 or float64, not {values.dtype}")
    return as_floats(values, missing=bound.get("missing"))


def _plain(bound: Bound) -> dict[str, Any]:
    """The keywords that are set, with plain numbers that JSON can hold."""
    if unknown := bound.keys() - Bound.__optional_keys__:
        raise TypeError(f"{min(unknown)!r} is not one of {sorted(Bound.__optional_keys__)}")
    options: dict[str, Any] = dict(bound)
    flags = {name: True for name in ("lossless", "either") if options.pop(name, False)}
    return {**{name: float(x) for name, x in options.items() if x is not None}, **flags}


def _native_bound(bound: Bound) -> _native.Bound:
    given = _plain(bound)
    missing, either = given.pop("missing", None), given.pop("either", False)
    if given.keys() == {"accuracy", "relative"}:
        numbers = [given["accuracy"], given["relative"]]
        return _native.Bound("either" if either else "both", numbers, missing)
    if len(given) != 1 or either:
        raise ValueError(
            "give one of accuracy=, relative=, pointwise=, rmse=, psnr= and lossless=True, "
            "or the first two together, which either=True needs"
        )
    name, number = given.popitem()
    return _native.Bound(name, [number], missing)
