"""Making, tuning, copying and storing arrays."""

import copy
import pickle

import numpy as np
import pytest
import zfpy
from fields import EMPTY_SHAPES, LAYOUTS, MODES, SHAPES, assert_same, plain, run_python, waves

import zfarray
from zfarray import Mode


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_shape_is_held_saved_and_pickled(mode, dtype, tmp_path):
    for shape in SHAPES + EMPTY_SHAPES:
        x = waves(shape, dtype)
        a = zfarray.array(x, **mode)
        assert (a.shape, a.dtype, a.ndim, a.size) == (x.shape, x.dtype, x.ndim, x.size)
        np.testing.assert_allclose(np.asarray(a), x, atol=0 if "lossless" in mode else 1e-4)
        assert_same(np.asarray(zfarray.zeros(shape, dtype, **mode)), np.zeros_like(x))
        a.save(tmp_path / "a.zfa")
        assert (tmp_path / "a.zfa").read_bytes() == a.dumps()
        for twin in zfarray.load(tmp_path / "a.zfa"), pickle.loads(pickle.dumps(a)), a.copy():
            assert type(twin) is zfarray.Array and twin.mode == Mode(**mode)
            assert_same(np.asarray(twin), np.asarray(a))


def test_rate_blocks_hold_the_values_of_zfp():
    x = waves((18, 21, 30))
    expected = zfpy.decompress_numpy(zfpy.compress_numpy(x, rate=6))
    assert_same(np.asarray(zfarray.array(x, rate=6)), expected)


def test_axes_of_length_one_cost_nothing():
    x = waves((1, 1, 64, 64))
    a, flat = zfarray.array(x, rate=8), zfarray.array(x[0, 0], rate=8)
    assert x.size < a.nbytes == flat.nbytes < 1.3 * x.size
    assert_same(a[0, 0], np.asarray(flat))
    assert a.rate_map().shape == a.block_shape == (1, 1, 16, 16)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_array_of_its_values(layout):
    for shape in (50,), (6, 1, 9, 19), (2, 3, 4, 5, 3, 4), (9, 300, 301):
        x = LAYOUTS[layout](waves(shape, "f4"))
        assert zfarray.array(x, rate=12).dumps() == zfarray.array(plain(x), rate=12).dumps()


def test_no_layout_or_operation_needs_a_whole_copy():
    grown = run_python("""
import resource
zfarray.set_threads(2)
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
x = np.ones((320, 320, 320), ">f8", order="F")[::-1]
before = peak()
zfarray.zfpy.compress_numpy(x, rate=1)
a = zfarray.array(x, accuracy=0.1)
a += x
a[:] = np.broadcast_to(np.int8(4), x.shape)
np.sqrt(a, out=a)
assert a.mean() == 2
print((peak() - before) * 1024 / x.nbytes)
""")
    assert float(grown) < 0.2


def test_other_types_become_floats():
    assert zfarray.array([[1, 2]], lossless=True).dtype == np.float64
    assert zfarray.array(np.ones(3, "f2"), rate=8).dtype == np.float32
    assert zfarray.array(np.ones(3), "f4", rate=8).dtype == np.float32
    recoded = zfarray.array(zfarray.array([1.0, 9.0], lossless=True, missing=9), rate=16)
    assert (list(recoded), recoded.mode, recoded.missing) == ([1, 9], Mode(rate=16), 9)
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    assert np.isnan(zfarray.array(masked, rate=16)[1])
    assert zfarray.array(masked, rate=16, missing=-9)[1] == -9


@pytest.mark.parametrize("mode", MODES)
def test_special_values_come_back(mode):
    x = np.array([0.25, np.nan, -9999, 0.75, np.inf, 0.5])
    a = zfarray.array(x, missing=-9999, **mode)
    np.testing.assert_allclose(a, x, atol=1e-4)
    assert a.missing == copy.deepcopy(a).missing == -9999
    a.missing = None
    assert a.missing is None


def test_real_fields_keep_their_bound(real_fields):
    for x in map(np.load, real_fields):
        tolerance = 1e-4 * zfarray.quality.compare(x, x).range
        report = zfarray.quality.compare(x, zfarray.array(x, accuracy=tolerance))
        assert 0 < report.max_error <= tolerance and report.mismatches == 0


def test_copies_are_separate_and_hold_pending_writes():
    a = zfarray.zeros(10, lossless=True)
    a[3] = 1
    twins = copy.copy(a), zfarray.loads(a.dumps())
    a[3] = 2
    assert [twin[3] for twin in twins] == [1, 1]


def test_regions_are_tuned():
    x = waves((1, 16, 24))
    a = zfarray.array(x, lossless=True)
    a.set_mode(rate=32)
    a.set_mode(np.s_[0, 5:9, -4:], rate=8)
    expected = np.full((1, 4, 6), 32, "f4")
    expected[0, 1:3, 5] = 8
    assert_same(a.rate_map(), expected)
    assert (a.mode, a.block_mode((0, 11, -1))) == (Mode(rate=32), Mode(rate=8))
    np.testing.assert_allclose(a[0, :4], x[0, :4], atol=1e-6)

    a.retune([Mode(rate=4), Mode(rate=12)], expected > 8)
    assert_same(a.rate_map(), np.where(expected > 8, 12, 4).astype("f4"))
    for call in [
        lambda: a.set_mode(np.s_[:, ::2], rate=8),
        lambda: a.retune([Mode(rate=8), Mode(rate=500)], expected > 8),
        lambda: a.retune([Mode(rate=8)], -1),
    ]:
        with pytest.raises(ValueError):
            call()
    assert set(a.rate_map().flat) == {4, 12}


def test_a_region_of_merged_axes_is_tuned():
    a = zfarray.zeros((3, 8, 4, 4, 4), rate=2)
    a.set_mode(np.s_[1:, :2], rate=4)
    assert a.rate_map().ravel().tolist() == [2, 2, 4, 2, 4, 2]


def test_a_byte_budget_is_kept():
    x = waves((100, 100))
    a = zfarray.array(x, lossless=True)
    error = a.fit_to_bytes(15_000)
    assert a.nbytes <= 15_000 and 0 < np.abs(a - x).max() <= error


def test_small_increments_add_up_unless_rounding_is_to_nearest():
    a, b = (zfarray.array(waves((4096,)), accuracy=0.01) for _ in "ab")
    b.set_rounding("nearest")
    start = a.mean()
    for _ in range(100):
        a += 1e-3
        b += 1e-3
    assert a.mean() - start == pytest.approx(0.1, abs=0.01) and b.mean() == start


def test_bad_input_names_its_cause(tmp_path):
    x = waves((8,))
    a = zfarray.array(x, rate=16)
    damaged = bytearray(a.dumps())
    damaged[-40] ^= 1
    (tmp_path / "damaged.zfa").write_bytes(damaged)
    for error, words, call in [
        (ValueError, "exactly one", lambda: zfarray.array(x)),
        (
            ValueError,
            "rate and lossless|lossless and",
            lambda: zfarray.array(x, rate=8, lossless=True),
        ),
        (TypeError, "tolerance", lambda: zfarray.array(x, tolerance=1)),
        (ValueError, "rate 1 ", lambda: zfarray.array(x, rate=1)),
        (ValueError, "precision -1", lambda: zfarray.array(x, precision=-1)),
        (ValueError, "accuracy 0", lambda: zfarray.array(x, accuracy=0)),
        (ValueError, "mask", lambda: zfarray.compress(np.ma.masked_less(x, 0.1), rate=16)),
        (ValueError, "budget of -1", lambda: a.fit_to_bytes(-1e6)),
        (TypeError, "complex", lambda: zfarray.array(x * 1j, rate=8)),
        (ValueError, "exactly", lambda: zfarray.array([2**53 + 1], lossless=True)),
        (TypeError, "int32", lambda: zfarray.zeros(4, "i4", rate=8)),
        (ValueError, "negative", lambda: zfarray.zeros((4, -1), rate=8)),
        (ValueError, "too large", lambda: zfarray.zeros((2**40, 2**40), rate=8)),
        (MemoryError, "allocate", lambda: zfarray.zeros(2**47, rate=64)),
        (ValueError, "copy", lambda: np.asarray(a, copy=False)),
        (FileNotFoundError, "absent", lambda: zfarray.load(tmp_path / "absent")),
        (FileNotFoundError, "absent", lambda: a.save(tmp_path / "absent" / "a.zfa")),
        (ValueError, "damaged.zfa", lambda: zfarray.load(tmp_path / "damaged.zfa")),
        (ValueError, "follow", lambda: zfarray.loads(a.dumps() + b"x")),
        (ValueError, "limit=", lambda: zfarray.loads(a.dumps(), limit=63)),
    ]:
        with pytest.raises(error, match=words):
            call()
