"""Compressed floating-point arrays that are indexed like NumPy's.

`array`, `zeros` and `load` make an `Array`. `compress` and `decompress` move whole arrays to and
from zfp streams, as does `zfarray.zfpy` with zfpy's interface. `archive` and `checkpoint` store the
fewest bytes within an error bound, and `quality` measures errors. `zfarray.numcodecs` and
`zfarray.zarr` hold codecs, and need those packages.
"""

import functools
import os

from . import _native, archive, checkpoint, quality, zfpy
from ._array import Array
from ._create import array, load, loads, zeros
from ._mode import Mode
from ._native import get_threads, set_threads
from ._streams import compress, decompress

__all__ = [
    "Array",
    "Mode",
    "archive",
    "array",
    "checkpoint",
    "compress",
    "decompress",
    "get_threads",
    "load",
    "loads",
    "quality",
    "set_threads",
    "zeros",
    "zfpy",
]
__version__ = _native.VERSION

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=functools.partial(_native.after_fork, False),
        after_in_child=functools.partial(_native.after_fork, True),
    )
