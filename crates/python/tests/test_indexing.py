"""Reading and writing by keys, against NumPy."""

import numpy as np
import pytest
from fields import EMPTY_SHAPES, LAYOUTS, MODES, SHAPES, assert_same, waves

import zfarray

LARGE_SHAPES = [(700_001,), (803, 1001), (70, 90, 131), (3, 500, 600), (5, 7, 20, 30, 31)]


def random_slice(rng, length):
    ends = [None if rng.random() < 0.5 else rng.integers(-length - 2, length + 3) for _ in "ab"]
    return slice(*ends, rng.choice([None, None, None, 2, 3, 4, 5, 9, -1, -2, -7]))


def random_key(rng, shape, advanced=False):
    items = []
    for length in shape:
        kind = rng.integers(6 if advanced else 4) if length else 1
        if kind == 0:
            items.append(rng.choice([int, np.int16, np.array])(rng.integers(-length, length) // 50))
        elif kind == 4:
            items.append(rng.integers(-length, length, [(3,), (2, 1)][rng.integers(2)]).tolist())
        elif kind == 5:
            items.append(np.arange(length) == rng.integers(length))
        else:
            items.append(random_slice(rng, length))
    start, stop = sorted(rng.integers(len(items) + 1, size=2))
    items = [items, items[:start], [*items[:start], ..., *items[stop:]]][rng.integers(3)]
    if rng.random() < 0.3:
        items.insert(rng.integers(len(items) + 1), rng.choice([None, True]) if advanced else None)
    return tuple(items)


@pytest.mark.parametrize("advanced", [False, True])
@pytest.mark.parametrize("shape", SHAPES + EMPTY_SHAPES)
def test_keys_read_and_write_as_in_numpy(shape, advanced):
    rng, x = np.random.default_rng(1), waves(shape, "f4")
    a = zfarray.array(x, lossless=True)
    for turn in range(300):
        key = random_key(rng, shape, advanced)
        assert_same(a[key], x[key])
        lengths = [n if rng.random() < 0.8 else 1 for n in x[key].shape[rng.integers(2) :]]
        a[key] = x[key] = rng.random(lengths, "f4" if turn % 2 else "f8")
        assert_same(np.asarray(a), x)
        if turn % 7 == 0:
            a.flush()


@pytest.mark.parametrize("shape", LARGE_SHAPES)
def test_large_selections(shape, threads):
    rng, x = np.random.default_rng(2), waves(shape, "f4")
    a = zfarray.array(x, lossless=True)
    fixed = [np.s_[1:], np.s_[..., 1:-1], np.s_[::-1], np.s_[..., 2], np.s_[1], np.s_[..., ::5]]
    for key in fixed + [random_key(rng, shape) for _ in range(6)]:
        assert_same(a[key], x[key])
        a[key] = x[key] = rng.random(x[key].shape, "f4")
    a[1:] = x[1:] = 0.25
    assert_same(np.asarray(a), x)


@pytest.mark.parametrize("mode", MODES)
def test_slices_agree_with_the_whole_in_every_mode(mode):
    x = waves((30, 41, 70))
    x[::7, 3, ::5], x[4:9, 20:] = np.nan, -9999
    a = zfarray.array(x, missing=-9999, **mode)
    a.set_mode(np.s_[10:20, :, 30:], rate=5.3)
    a[17, 17, 17] = 0.123
    whole, rng = np.asarray(a), np.random.default_rng(3)
    for _ in range(100):
        key = random_key(rng, x.shape)
        assert_same(a[key], whole[key])


def test_a_slice_of_a_huge_array_decodes_only_its_own_blocks():
    # Decoding all of it would take minutes and 128 GiB.
    a = zfarray.zeros((2048, 2048, 4096), accuracy=1e-3)
    a[1024, 512, 100] = 1.0
    assert a[::512, ::512, ::100].sum() == a[:, 512, 100].sum() == a[[1024], 512].sum() == 1


def test_writing_with_steps_leaves_other_blocks_alone():
    a = zfarray.array(waves((64, 64)), rate=3)
    before = np.asarray(a)
    a[::16, ::16] = 5
    a.flush()
    touched = np.arange(64) % 16 < 4
    outside = ~np.outer(touched, touched)
    assert_same(np.asarray(a)[outside], before[outside])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_in_any_layout_are_assigned(layout):
    for shape in (9, 10, 23), (2, 3, 4, 5, 3, 4):
        x, a = LAYOUTS[layout](waves(shape)), zfarray.zeros(shape, lossless=True)
        a[::-1, :, ::-1] = x
        assert np.array_equal(a, x[::-1, :, ::-1])


def test_compressed_arrays_masks_and_repeats_are_assigned():
    x = waves((9, 9))
    a, b = zfarray.zeros((9, 9), lossless=True), zfarray.array(x, lossless=True)
    a[...] = b
    a[:] = a
    a[::-1] = a
    a[a > 0.5] = 7
    a[[0, 0], 1] = [1, 2]
    x = np.where(x > 0.5, 7, x)[::-1]
    x[0, 1] = 2
    assert_same(np.asarray(a), x)


@pytest.mark.parametrize(
    "key",
    [4, -5, (0, 0, 0), (..., ...), 1.0, "a", 10**30, [4], [0.5], ([0, 1], [0, 1, 2]), [True] * 3],
)
def test_bad_keys_are_index_errors(key):
    a = zfarray.zeros((4, 5), lossless=True)
    with pytest.raises(IndexError):
        a[key]
    with pytest.raises(IndexError):
        a[key] = 1


def test_bad_values_change_nothing():
    a = zfarray.zeros((4, 5), lossless=True)
    for error, values in (ValueError, np.ones(4)), (ValueError, "a"), (TypeError, 1j):
        with pytest.raises(error):
            a[1:] = values
    with pytest.raises(ValueError, match="step"):
        a[::0] = 1
    with pytest.raises(ValueError, match="delete"):
        del a[0]
    assert not a.any()


def test_iteration():
    for x in waves((11,)), waves((11, 3)), waves((9, 300, 300)), waves((0, 2)):
        for row, expected in zip(zfarray.array(x, lossless=True), x, strict=True):
            assert_same(row, expected)
    with pytest.raises(TypeError):
        iter(zfarray.array(1.0, lossless=True))
