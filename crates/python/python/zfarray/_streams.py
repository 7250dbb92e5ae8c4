"""zfp streams as the `zfarray` command writes them."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._create import mask_of
from ._mode import Mode, ModeOptions
from ._types import Bytes, Values


def compress(x: ArrayLike, **mode: Unpack[ModeOptions]) -> bytes:
    """Compress float32, float64, int32 or int64 values into a standard zfp stream.

    Axes of length 1 are dropped before coding, and a footer that zfp ignores records the shape.
    A value that the stream cannot hold, such as NaN in a lossy mode, is a `ValueError`.
    """
    values, (name, number) = np.asarray(x), Mode(**mode)._named()
    if np.any(mask_of(x)):
        raise ValueError("a zfp stream holds no mask; use x.filled(), zfarray.array or an archive")
    if name == "accuracy" and values.dtype.kind == "i":
        raise ValueError("zfp keeps no tolerance for integers; use rate, precision or lossless")
    named = ("reversible", []) if name == "lossless" else (f"fixed_{name}", [number])
    return _native.zfp_compress(values, named, has_header=True, drops_axes=True)


def decompress(stream: Bytes, *, limit: int | None = None) -> Values:
    """Decompress a zfp stream with a full header, to at most `limit` bytes.

    The default limit is 1 GiB or 256 times the stream's length, whichever is more.
    """
    return _native.decompress_numpy(stream, limit=limit)
