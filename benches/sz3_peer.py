"""Times SZ3 at its defaults for benches/archive.rs. Needs `pip install pysz numpy`.

Each request is a line `TYPE TOLERANCE LENGTH...` and then the raw values. Each answer is a line
with the compressed bytes and the median nanoseconds per value to compress and to decompress.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysz import sz, szConfig, szErrorBoundMode


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of `work` and its median time, over at least three runs and 40 ms."""
    times: list[int] = []
    while len(times) < 3 or sum(times) < 40e6:
        start = time.perf_counter_ns()
        result = work(*arguments)
        times.append(time.perf_counter_ns() - start)
    return result, statistics.median(times)


def compress(values: NDArray[Any], tolerance: float) -> Any:
    config = szConfig()
    config.errorBoundMode = szErrorBoundMode.ABS
    config.absErrorBound = tolerance
    return sz.compress(values, config)[0]


print("ready", flush=True)
while request := sys.stdin.buffer.readline().decode().split():
    dtype, tolerance, shape = np.dtype(request[0]), float(request[1]), tuple(map(int, request[2:]))
    raw = sys.stdin.buffer.read(math.prod(shape) * dtype.itemsize)
    values = np.frombuffer(raw, dtype).reshape(shape).copy()
    packed, compressing = timed(compress, values, tolerance)
    _, decompressing = timed(sz.decompress, packed, dtype.type, shape)
    print(len(packed), compressing / values.size, decompressing / values.size, flush=True)
