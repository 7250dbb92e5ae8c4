"""Inputs that the tests share."""

import math
import subprocess
import sys

import numpy as np

MODES = [{"rate": 24}, {"precision": 24}, {"accuracy": 1e-4}, {"lossless": True}]
SHAPES = [(), (1,), (37,), (9, 14), (1, 6, 1, 7), (5, 6, 7), (3, 5, 2, 9), (3, 2, 3, 5, 4, 6)]
EMPTY_SHAPES = [(0,), (0, 4), (3, 0, 2), (1, 0), (2, 2, 2, 0, 2)]


def waves(shape, dtype=np.float64):
    flat = np.arange(math.prod(shape))
    values = np.sin(0.013 * flat) + 0.1 * np.cos(0.7 * flat)
    scale = 2**20 if np.dtype(dtype).kind == "i" else 1
    return (scale * values).astype(dtype).reshape(shape)


def misaligned(x):
    copy = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def in_records(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


# Each gives an array of the same shape that does not lie in plain row-major order.
LAYOUTS = {
    "fortran": lambda x: x.copy("F"),
    "reversed": lambda x: np.flip(x),
    "gaps": lambda x: np.stack([x, x], -1)[..., 1],
    "permuted": lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    "broadcast first": lambda x: np.broadcast_to(x[:1], x.shape),
    "broadcast last": lambda x: np.broadcast_to(x[..., :1], x.shape),
    "constant": lambda x: np.broadcast_to(x.flat[3], x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "swapped fortran": lambda x: x.astype(x.dtype.newbyteorder(), order="F"),
    "misaligned": misaligned,
    "records": in_records,
}


def plain(x):
    return np.array(x, x.dtype.newbyteorder("="), order="C")


def assert_same(found, expected):
    """Type, shape, dtype and every bit agree."""
    assert type(found) is type(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def run_python(script):
    """Runs a script in a new interpreter, which must end well, and returns what it prints."""
    prelude = "import numpy as np, zfarray\n"
    return subprocess.check_output([sys.executable, "-c", prelude + script], text=True, timeout=200)
