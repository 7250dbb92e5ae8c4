"""Streams, against the real zfpy."""

import inspect

import numpy as np
import pytest
import zfpy
from fields import EMPTY_SHAPES, LAYOUTS, assert_same, plain, waves

import zfarray
from zfarray import zfpy as ours

SETTINGS = [
    {},
    {"rate": 8},
    {"rate": 40.3},
    {"precision": 19},
    {"precision": 0},
    {"precision": 99},
    {"tolerance": 1e-3},
    {"tolerance": 0},
]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("shape", [(1,), (101,), (13, 22), (1, 16, 16), (5, 6, 7), (3, 5, 6, 9)])
def test_bytes_values_and_headers_are_those_of_zfpy(shape, dtype):
    x = waves(shape, dtype)
    for settings in SETTINGS:
        stream = zfpy.compress_numpy(x, **settings)
        assert ours.compress_numpy(x, **settings) == stream
        assert_same(ours.decompress_numpy(stream), zfpy.decompress_numpy(stream))

        found, expected = ours.header(stream), zfpy.header(stream)
        # zfpy reports `minbits` in place of `maxbits`.
        most, _ = (header["config"]["expert"].pop("maxbits") for header in (found, expected))
        assert found == expected
        assert most == (round(settings["rate"] * 4**x.ndim) if "rate" in settings else 16658)

        bare = zfpy.compress_numpy(x, write_header=False, **settings)
        assert ours.compress_numpy(x, write_header=False, **settings) == bare
        values = ours._decompress(bare, ours.dtype_to_ztype(dtype), shape, **settings)
        assert_same(values, zfpy.decompress_numpy(stream))


def test_arguments_and_constants_are_those_of_zfpy():
    assert inspect.signature(ours.compress_numpy) == inspect.signature(zfpy.compress_numpy)
    for name in dir(zfpy):
        if name.startswith(("type_", "mode_")):
            assert getattr(ours, name) == getattr(zfpy, name)
    x, out = waves((9,)), np.empty(9)
    bare = ours.compress_numpy(x, -1, -1, -1, 0)
    assert ours._decompress(bare, ours.type_double, [9], out) is out
    assert_same(out, x)


@pytest.mark.parametrize("shape", [(1_100_003,), (2, 700, 901), (130, 90, 101), (400_001, 3)])
@pytest.mark.parametrize("settings", [{"rate": 9.1}, {"tolerance": 1e-3}])
def test_large_streams_are_the_same_on_any_threads(shape, settings, threads):
    x = waves(shape, "f4")
    stream = zfpy.compress_numpy(x, **settings)
    assert ours.compress_numpy(x, **settings) == stream
    assert ours.compress_numpy(x.astype(">f4", order="F"), **settings) == stream
    assert_same(ours.decompress_numpy(stream), zfpy.decompress_numpy(stream))


def test_fields_that_are_coded_in_rounds():
    x = np.broadcast_to(waves((8203, 1), "f4"), (8203, 4100))
    assert np.array_equal(ours.decompress_numpy(ours.compress_numpy(x)), x)
    a = zfarray.array(x, lossless=True)
    assert np.array_equal(a, x)
    packed = zfarray.archive.compress(x, relative=1e-3)
    assert packed == zfarray.archive.compress(a, relative=1e-3)
    assert np.abs(zfarray.archive.decompress(packed) - x).max() < 2.2e-3


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(50,), (21, 35), (6, 9, 19), (2, 5, 6, 11)])
def test_any_layout_gives_the_stream_of_its_values(layout, shape):
    x = LAYOUTS[layout](waves(shape))
    assert ours.compress_numpy(x, rate=12) == zfpy.compress_numpy(plain(x), rate=12)


def test_real_fields(real_fields):
    for x in map(np.load, real_fields):
        assert ours.compress_numpy(x) == zfpy.compress_numpy(x)
        assert_same(ours.decompress_numpy(zfpy.compress_numpy(x)), plain(x))


@pytest.mark.parametrize("rate", [0, 1, 2])
def test_a_rate_that_is_too_low_is_an_error(rate):
    with pytest.raises(ValueError, match="rate"):
        ours.compress_numpy(waves((8,)), rate=rate)


@pytest.mark.parametrize("shape", [*EMPTY_SHAPES, (), (2, 3, 2, 3, 2, 3)])
@pytest.mark.parametrize("settings", [{}, {"rate": 8}])
def test_shapes_that_zfpy_cannot_hold_come_back(shape, settings):
    x = np.ones(shape, "f4")
    assert_same(ours.decompress_numpy(ours.compress_numpy(x, **settings)), x)
    bare = ours.compress_numpy(x, write_header=False, **settings)
    assert_same(ours._decompress(bare, ours.type_float, shape, **settings), x)


def test_compress_drops_axes_of_length_one():
    x = waves((1, 1, 16, 16))
    stream, flat = zfarray.compress(x, rate=8), zfpy.compress_numpy(x[0, 0], rate=8)
    assert stream.startswith(flat) and len(stream) == len(flat) + 48
    assert_same(zfarray.decompress(stream), zfpy.decompress_numpy(stream)[None, None])


def test_any_buffer_decompresses():
    x = waves((30,))
    stream = ours.compress_numpy(x)
    for data in bytearray(stream), memoryview(b"_" + stream)[1:], np.frombuffer(stream, "u8"):
        assert_same(ours.decompress_numpy(data), x)


def test_bad_input_names_its_cause():
    x = waves((12,))
    stream = ours.compress_numpy(x, rate=16)
    for error, words, call in [
        (ValueError, "only one", lambda: ours.compress_numpy(x, rate=8, tolerance=1)),
        (ValueError, r"index \[2\]", lambda: ours.compress_numpy(np.r_[1, 2, np.nan], rate=16)),
        (ValueError, "tolerance", lambda: ours.compress_numpy(np.r_[1e20, 1, 2], tolerance=1e-3)),
        (ValueError, "tolerance", lambda: ours.compress_numpy(x, tolerance=np.nan)),
        (ValueError, "65536", lambda: ours.compress_numpy(np.zeros((65537, 1, 1)))),
        (ValueError, "integers", lambda: zfarray.compress(np.arange(4), accuracy=1)),
        (TypeError, "float16", lambda: ours.compress_numpy(x.astype("f2"))),
        (TypeError, "list", lambda: ours.compress_numpy([1.0])),
        (ValueError, "cut short", lambda: ours.decompress_numpy(stream[:-9])),
        (ValueError, "header", lambda: ours.decompress_numpy(b"")),
        (ValueError, "zfp", lambda: ours.header(b"something else entirely")),
        (ValueError, "limit=", lambda: ours.decompress_numpy(stream, limit=95)),
        (ValueError, "contiguous", lambda: ours.decompress_numpy(memoryview(stream)[::2])),
        (TypeError, "bytes-like", lambda: ours.decompress_numpy(None)),
    ]:
        with pytest.raises(error, match=words):
            call()
