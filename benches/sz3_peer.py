"""Times SZ3 at its defaults for benches/archive.rs. Needs `pip install pysz numpy`.

Each request is a line `TYPE TOLERANCE LENGTH...` and then the raw values. Each answer is a line
with the compressed bytes and the median nanoseconds per value to compress and to decompress.
"""

import math
import statistics
import sys
import time

import numpy as np
from pysz import sz, szConfig, szErrorBoundMode


def timed(work):
    """The result of `work` and its median time, over at least three runs and 40 ms."""
    times = []
    while len(times) < 3 or sum(times) < 40e6:
        start = time.perf_counter_ns()
        result = work()
        times.append(time.perf_counter_ns() - start)
    return result, statistics.median(times)


print("ready", flush=True)
while request := sys.stdin.buffer.readline().decode().split():
    dtype, tolerance, shape = np.dtype(request[0]), float(request[1]), tuple(map(int, request[2:]))
    raw = sys.stdin.buffer.read(math.prod(shape) * dtype.itemsize)
    values = np.frombuffer(raw, dtype).reshape(shape).copy()

    def compress():
        config = szConfig()
        config.errorBoundMode = szErrorBoundMode.ABS
        config.absErrorBound = tolerance
        return sz.compress(values, config)[0]

    packed, compressing = timed(compress)
    _, decompressing = timed(lambda: sz.decompress(packed, dtype.type, shape))
    print(len(packed), compressing / values.size, decompressing / values.size, flush=True)
