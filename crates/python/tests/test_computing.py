"""Arithmetic, reductions and NumPy's functions."""

import operator

import numpy as np
import pytest
from fields import LAYOUTS, assert_same, waves

import zfarray

OPERATORS = [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ifloordiv]
REDUCTIONS = [np.sum, np.mean, np.min, np.max, np.var, np.std, np.any, np.all]
REDUCTIONS += [np.nansum, np.nanmean, np.nanmin, np.nanmax]


def lossless(x):
    return zfarray.array(x, lossless=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (7, 1, 10), (2, 3, 2, 3, 5)])
def test_in_place_arithmetic_is_numpys(shape, dtype):
    other = np.asarray(waves(shape) + 3)
    operands = [2, 0.1, np.float64(0.1), np.int8(3), other, other.astype("f4"), other.astype("i4")]
    operands += [lossless(other), lossless(other.astype("f4")), np.full(shape[-1:], 1.5).tolist()]
    operands += [lossless(np.full(shape[-1:], 1.5))]
    for apply in OPERATORS:
        for operand in operands:
            x = waves(shape, dtype)
            a = lossless(x)
            assert apply(a, operand) is a
            apply(x, np.asarray(operand) if isinstance(operand, zfarray.Array) else operand)
            assert_same(np.asarray(a), x)


@pytest.mark.parametrize("layout", ["fortran", "swapped", "broadcast last"])
def test_large_arithmetic(layout, threads):
    x = waves((70, 130, 131), "f4")
    a, other = lossless(x), LAYOUTS[layout](x + 3)
    for target in a, x:
        target *= other
        target += target
        target[5:60] -= 1
        np.maximum(target, other[0], out=target, where=other > 3)
    assert_same(np.asarray(a), x)


def test_results_do_not_depend_on_threads():
    results = set()
    for count in 1, 3, None:
        zfarray.set_threads(count)
        a = zfarray.array(x := waves((130, 130, 130), "f4"), accuracy=0.01)
        a += x
        results.add((a.dumps(), a.sum()))
    assert len(results) == 1


def test_a_failed_operation_changes_nothing():
    x = np.ones((200, 100, 100), "f4")
    x[-1, -1, -1] = -1
    a = lossless(x * 4)
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        np.sqrt(a, out=a)
    with pytest.raises(ValueError, match="broadcast"):
        a += np.ones((1, 200, 100, 100), "f4")
    with pytest.raises(TypeError):
        a += 1j
    assert_same(np.asarray(a), x * 4)


def test_any_function_stores_its_result_in_out():
    x = waves((5, 6))
    a = lossless(x)
    assert np.cumsum(a, 0, out=a) is a and np.round(a, 2, out=a) is a
    assert_same(np.asarray(a), x.cumsum(0).round(2))


def test_writes_that_could_not_reach_the_array_are_errors():
    a = lossless(np.zeros((3, 3)))
    for call in [
        lambda: np.copyto(a, 1),
        lambda: np.fill_diagonal(a, 1),
        lambda: np.add.at(a, 0, 1),
        lambda: np.cumsum(np.ones((3, 3)), 0, None, a),
        lambda: a.T.fill(1),
        lambda: a.reshape(9).fill(1),
    ]:
        with pytest.raises((TypeError, ValueError)):
            call()


@pytest.mark.parametrize("shape", [(), (7, 1, 10), (9, 301, 302), (1_200_001,), (3, 4, 30, 40, 50)])
def test_reductions_are_numpys(shape):
    x = waves(shape, "f4")
    if x.size > 1:
        x.flat[x.size // 3] = np.nan
    a = lossless(x)
    for reduce in REDUCTIONS:
        for options in [{}, {"axis": 0}, {"axis": (0, -1), "keepdims": True}][: x.ndim + 1]:
            if x.ndim == 1 and options.get("keepdims"):
                continue
            found, expected = reduce(a, **options), reduce(x.astype("f8"), **options)
            assert type(found) is type(reduce(x, **options))
            assert (found.dtype, found.shape) == (reduce(x, **options).dtype, expected.shape)
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_reduction_arguments():
    x, out = waves((900, 700)) + 2, np.empty(900)
    a = lossless(x)
    assert a.sum(1, out=out) is out
    np.testing.assert_allclose(out, x.sum(1))
    np.testing.assert_allclose(a.std(axis=0, ddof=1), x.std(axis=0, ddof=1))
    np.testing.assert_allclose(np.add.reduce(a), np.add.reduce(x))
    np.testing.assert_allclose(a.prod(1), x.prod(1))
    np.testing.assert_allclose([a.sum(), a.mean()], [x.sum(), x.mean()])
    assert (a.min(), a.max()) == (x.min(), x.max())
    assert np.max(a, where=x < 2, initial=0) == x[x < 2].max()
    assert a.mean(dtype="f4").dtype == np.float32
    with pytest.raises(np.exceptions.AxisError):
        a.sum(2)
    empty = zfarray.zeros((0, 3), rate=8)
    assert empty.sum() == 0
    with pytest.raises(ValueError, match="zero-size"):
        empty.min()


def test_other_functions_give_numpy_arrays():
    x = waves((6, 7))
    a = lossless(x)
    for compute in [
        lambda v: 1 - 2 * v,
        lambda v: x + v,
        lambda v: v @ v.T,
        lambda v: v < 0.5,
        lambda v: np.concatenate([v, v]),
        lambda v: np.median(v, axis=1),
        lambda v: np.where(v > 0.5, v, 0),
        lambda v: np.full_like(v, v),
        lambda v: v.astype("f4"),
        lambda v: v.argmax(1),
        lambda v: v.reshape(7, 6).ravel(),
        np.sin,
        np.zeros_like,
    ]:
        assert_same(compute(a), compute(x))
    assert np.result_type(a, a, "f4") == np.float64
    assert x[2, 3] in a and 9 not in a and float(lossless([2.5])) == 2.5
