"""Random sequences of everything that changes an array, beside a NumPy array."""

import pickle

import numpy as np
import pytest
from fields import waves
from test_indexing import random_key

import zfarray


def column(rng, shape):
    """A box that is long, but only a block or two wide."""
    start = rng.integers(shape[-1])
    return np.s_[rng.integers(3) :, ..., start : start + rng.integers(1, 7)]


@pytest.mark.parametrize("shape", [(5003, 41), (70, 90, 45), (14, 13, 15, 37)])
@pytest.mark.parametrize(
    ("mode", "tolerance"),
    [({"lossless": True}, 0), ({"accuracy": 1e-3}, 1e-3), ({"rate": 40}, 1e-6)],
)
def test_each_value_stays_near_the_last_one_written(shape, mode, tolerance, threads):
    rng, x = np.random.default_rng(threads), waves(shape)
    a = zfarray.array(x, **mode)
    for _ in range(40):
        key = column(rng, shape) if rng.random() < 0.5 else random_key(rng, shape, True)
        match rng.integers(8):
            case 0:
                a = pickle.loads(pickle.dumps(a))
            case 1:
                a.flush()
                x = np.asarray(a) * -0.9
                a *= -0.9
            case 2:
                x[key] = a[key] + 0.25
                a[key] += 0.25
            case 3:
                x = np.clip(a, -1, 1)
                np.clip(a, -1, 1, out=a)
            case 4:
                a.set_mode(np.s_[8:12], lossless=True)
            case 5:
                spot = tuple(rng.integers(shape))
                a[spot] = x[spot] = np.nan
            case _:
                a[key] = x[key] = rng.random(x[key].shape)
        for found, expected in (a[key], x[key]), (a[...], x):
            assert np.array_equal(np.isnan(found), np.isnan(expected))
            assert not (np.abs(found - expected) > tolerance).any()
