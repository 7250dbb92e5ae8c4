"""The real numcodecs, zarr, dask and xarray."""

import json
import pickle

import dask.array
import numcodecs
import numpy as np
import pytest
import xarray
import zarr
import zfpy
from fields import assert_same, run_python, waves

import zfarray
import zfarray.numcodecs
import zfarray.zarr

NAMES = ["zfarray", "zfarray.archive"]


@pytest.mark.parametrize("name", NAMES)
def test_a_numcodecs_codec_keeps_the_contract(name):
    codec, x = numcodecs.get_codec({"id": name, "accuracy": np.float32(0.001)}), waves((20, 30))
    assert numcodecs.get_codec(json.loads(json.dumps(codec.get_config()))) == codec
    assert pickle.loads(pickle.dumps(codec)) == codec
    for order in "CF":
        packed, out = codec.encode(x.copy(order)), np.empty_like(x, order=order)
        codec.decode(packed, out)
        assert len(packed) < x.nbytes / 2 and np.abs(out - x).max() <= 1e-3
        assert codec.decode(bytearray(packed)).tobytes() == out.tobytes(order)
    with pytest.raises(ValueError, match="byteorder='>'"):
        codec.encode(x.astype(">f8"))
    with pytest.raises(TypeError, match="uint8"):
        codec.encode(b"bytes")


def test_our_zfpy_codec_is_that_of_numcodecs():
    x, settings = waves((20, 30)), {"mode": zfpy.mode_fixed_rate, "rate": 8}
    ours, theirs = zfarray.numcodecs.ZFPY(**settings), numcodecs.ZFPY(**settings)
    assert (ours.get_config(), ours.encode(x)) == (theirs.get_config(), theirs.encode(x))
    assert_same(ours.decode(theirs.encode(x)), theirs.decode(ours.encode(x)))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("order", "dtype"), [("C", "<f4"), ("F", "<f8"), ("F", ">f4")])
def test_zarr_format_2(tmp_path, name, order, dtype):
    x = waves((3, 25, 30), dtype)
    codec = numcodecs.get_codec({"id": name, "accuracy": 1e-3, "byteorder": dtype[0]})
    options = {"chunks": (1, 16, 12), "order": order, "fill_value": np.nan, "zarr_format": 2}
    zarr.create_array(tmp_path, data=x, compressors=codec, **options)
    assert 0 < np.abs(zarr.open_array(tmp_path)[...] - x).max() <= 1e-3


@pytest.mark.parametrize("codec", [zfarray.zarr.Blocks, zfarray.zarr.Archive])
@pytest.mark.parametrize(
    "options",
    [{}, {"shards": (2, 32, 24)}, {"fill_value": np.nan}, {"config": {"order": "F"}}],
)
def test_zarr_format_3(tmp_path, codec, options):
    x, serializer = waves((3, 25, 30), "f4"), codec(accuracy=1e-3)
    x[1, 2, 3] = np.nan
    options = {"chunks": (1, 16, 12), "compressors": None, **options}
    zarr.create_array(tmp_path, data=x, serializer=serializer, **options)
    stored = pickle.loads(pickle.dumps(zarr.open_array(tmp_path)))
    assert stored.serializer == serializer
    np.testing.assert_allclose(stored[...], x, atol=1e-3, rtol=0)


def test_rewriting_part_of_a_chunk_of_blocks_does_not_make_the_rest_drift():
    x, rng, codec = waves((16, 16)), np.random.default_rng(0), zfarray.zarr.Blocks
    stored = zarr.create_array({}, data=x, chunks=x.shape, serializer=codec(accuracy=1e-2))
    for _ in range(100):
        stored[:2] = rng.random((2, 16))
    assert np.abs(stored[2:] - x[2:]).max() <= 1e-2


def archived(zarr_format, settings, **options):
    if zarr_format == 2:
        codecs = {"compressors": zfarray.numcodecs.Archive(**settings)}
    else:
        codecs = {"serializer": zfarray.zarr.Archive(**settings), "compressors": None}
    store = {}
    zarr.create_array(store, zarr_format=zarr_format, **codecs, **options)
    return zarr.open_array(store)


@pytest.mark.parametrize(("zarr_format", "dtype"), [(2, "f4"), (3, "f8")])
@pytest.mark.parametrize(
    ("bound", "allowed"),
    [
        ({"accuracy": 0.01}, lambda x, span: 0.01),
        ({"relative": 0.001}, lambda x, span: 0.001 * span),
        ({"accuracy": 0.01, "relative": 0.001}, lambda x, span: min(0.01, 0.001 * span)),
        ({"accuracy": 0.01, "relative": 0.001, "either": True}, lambda x, s: max(0.01, 0.001 * s)),
        ({"pointwise": 0.01}, lambda x, span: 0.01 * np.abs(x)),
        ({"rmse": 0.01}, lambda x, span: 0.01),
        ({"psnr": 60}, lambda x, span: 0.001 * span),
    ],
)
def test_an_archived_chunk_keeps_its_bound_however_often_it_is_rewritten(
    bound, allowed, zarr_format, dtype
):
    x, rng, span = waves((24, 24), dtype), np.random.default_rng(0), 0
    stored = archived(zarr_format, bound, data=x, chunks=x.shape)
    for turn in range(60):
        span = max(span, np.ptp(x))
        errors = np.abs(stored[...] - x)
        assert errors.any() and (errors <= allowed(x, span)).all()
        stored[:2] = x[:2] = (1.07**turn * rng.random((2, 24))).astype(dtype)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("write_once", [False, True])
def test_the_padding_of_an_edge_chunk_is_no_part_of_its_range(write_once, zarr_format):
    x, settings = 1000 + waves((21, 21)), {"relative": 1e-3, "write_once": write_once}
    stored = archived(zarr_format, settings, data=x, chunks=(16, 16))
    assert 0 < np.abs(stored[...] - x).max() <= 1e-3 * np.ptp(x)


def test_a_chunk_that_is_written_once_is_a_plain_archive():
    x, codec = waves((40, 50)), zfarray.numcodecs.Archive(accuracy=1e-2, write_once=True)
    reopened = numcodecs.get_codec(codec.get_config())
    assert reopened.encode(x) == zfarray.archive.compress(x, accuracy=1e-2)


@pytest.mark.filterwarnings("error")
def test_choosing_a_zfp_tolerance_warns_that_rewrites_break_it():
    with pytest.warns(UserWarning, match="part of a chunk"):
        codec = zfarray.zarr.Zfp("fixed_accuracy", tolerance=2**-7)
    x, rng, store = waves((16, 16)), np.random.default_rng(0), {}
    zarr.create_array(store, data=x, chunks=x.shape, serializer=codec)
    stored = zarr.open_array(store)
    for _ in range(200):
        stored[:2] = rng.random((2, 16))
    errors = np.abs(stored[...] - x)
    assert errors[4:].max() <= 2**-7 < errors[2:4].max()


@pytest.mark.parametrize("module", [zfarray.zarr, zfarray.numcodecs])
def test_a_bad_setting_is_refused_before_anything_is_written(module):
    with pytest.raises(ValueError, match="not negative"):
        module.Archive(accuracy=-1)
    with pytest.raises(ValueError, match="lossless=True"):
        module.Blocks(accuracy=0)


def test_the_fill_value_of_a_zarr_array_is_kept_exactly():
    x = np.array([0.25, 0.5, -777.7, 0.75, 1])
    stored = zarr.create_array(
        {}, data=x, fill_value=-777.7, serializer=zfarray.zarr.Blocks(rate=16)
    )
    assert stored[2] == -777.7 and np.abs(stored[:] - x).max() < 1e-3


@pytest.mark.parametrize("dtype", ["f8", "i4"])
@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        ("reversible", {}),
        ("fixed_rate", {"rate": 10.5}),
        ("fixed_precision", {"precision": 19}),
        ("fixed_accuracy", {"tolerance": 0.05}),
    ],
)
def test_the_registered_zfp_codec_writes_streams_without_a_header(tmp_path, mode, settings, dtype):
    x, serializer = waves((1, 9, 10), dtype), zfarray.zarr.Zfp(mode, write_once=True, **settings)
    zarr.create_array(tmp_path, data=x, chunks=x.shape, serializer=serializer, compressors=None)
    codecs = json.loads((tmp_path / "zarr.json").read_text())["codecs"]
    assert codecs == [{"name": "zfp", "configuration": {"mode": mode, **settings}}]
    bare = zfpy.compress_numpy(x, write_header=False, **settings)
    assert (tmp_path / "c/0/0/0").read_bytes() == bare
    expected = zfpy.decompress_numpy(zfpy.compress_numpy(x, **settings))
    assert_same(zarr.open_array(tmp_path)[...], expected)


def test_a_type_that_a_codec_cannot_hold_is_refused_at_once():
    with pytest.raises(TypeError, match="int16"):
        zarr.create_array({}, shape=(4,), dtype="i2", serializer=zfarray.zarr.Blocks(rate=8))


def test_entry_points_serve_a_program_that_has_no_zfpy_and_imports_no_codec(tmp_path):
    x = waves((9, 10))
    zarr.create_array(tmp_path / "0", data=x, serializer=zfarray.zarr.Blocks(lossless=True))
    zarr.create_array(tmp_path / "1", data=x, serializer=zfarray.zarr.Archive(lossless=True))
    zarr.create_array(tmp_path / "2", data=x, serializer=zfarray.zarr.Zfp("reversible"))
    zarr.create_array(tmp_path / "3", data=x, compressors=numcodecs.ZFPY(), zarr_format=2)
    printed = run_python(f"""
import sys
assert "zarr" not in sys.modules
sys.modules["zfpy"] = None
import zarr
for number in range(4):
    print(zarr.open_array(f"{tmp_path}/{{number}}")[8, 9])
""")
    assert printed.split() == [str(x[8, 9])] * 4


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_reads_it(scheduler):
    x = waves((30, 40, 50))
    lazy = dask.array.from_array(zfarray.array(x, lossless=True), chunks=(16, 20, 50))
    assert_same((2 * lazy)[3:, ::3].compute(scheduler=scheduler, num_workers=2), 2 * x[3:, ::3])


def test_dask_stores_into_it_without_a_lock():
    x, a = waves((30, 40, 50)), zfarray.zeros((30, 40, 50), lossless=True)
    dask.array.from_array(x, chunks=7).store(a, lock=False, num_workers=4)
    assert_same(np.asarray(a), x)


def test_xarray_keeps_it_compressed():
    x = waves((6, 20, 30))
    x[1, 2, 3] = np.nan
    a, options = zfarray.array(x, lossless=True), {"dims": list("tyx"), "coords": {"t": range(6)}}
    ours, theirs = xarray.DataArray(a, **options), xarray.DataArray(x, **options)
    assert ours.data is a and "zfarray.Array" in repr(ours)
    for compute in [
        lambda v: v.sel(t=slice(2, 4)),
        lambda v: v.isel(x=[3, 1], y=[0, 5, 5]),
        lambda v: v.mean("t") + v.std("x") + v.max() + v.sum("y"),
        lambda v: (v - v.isel(t=0)).where(v > 0),
        lambda v: v.transpose("x", ...),
        lambda v: v.rolling(y=3).mean(),
        lambda v: v.groupby(v.t % 2).mean(),
        lambda v: xarray.concat([v, v], "y"),
        lambda v: v.chunk(t=2).sum("x").compute(),
        lambda v: v.astype("f4").round(2).fillna(0),
    ]:
        xarray.testing.assert_allclose(compute(ours), compute(theirs))
    ours.loc[{"t": 5}] = 1
    ours += 1
    assert ours.data is a and a[5, 0, 0] == 2


def test_xarray_writes_zarr_with_our_codec(tmp_path):
    data = xarray.Dataset({"u": (("y", "x"), zfarray.array(waves((20, 30)), rate=32))})
    encoding = {"u": {"serializer": zfarray.zarr.Archive(accuracy=1e-3), "chunks": (16, 16)}}
    data.to_zarr(tmp_path, encoding=encoding, consolidated=False)
    assert 0 < abs(xarray.open_zarr(tmp_path, consolidated=False) - data).u.max() <= 1e-3
