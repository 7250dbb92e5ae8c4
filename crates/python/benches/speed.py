#!/usr/bin/env python3
"""Times each feature of the package beside zfpy, or else beside the package's own bulk call.

Usage: speed.py [--threads N] [--filter TEXT] [SECTION...]

With $ZFARRAY_DATA, the section `real` takes the .npy files there. The last column is the other
call's time over ours, so more is better.
"""

import argparse
import copy
import functools
import math
import operator
import os
import pathlib
import pickle
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import zfpy
from numpy.typing import NDArray

import zfarray

Values: TypeAlias = NDArray[Any]
Call: TypeAlias = Callable[[], object]
# The work, our call, and the other call with the share of its time that counts.
Case: TypeAlias = tuple[str, Call, Call, float]

bind = functools.partial
RATE: dict[str, Any] = {"rate": 16}
STREAM_MODES: list[dict[str, Any]] = [RATE, {"tolerance": 1e-4}, {"precision": 20}, {}]


def waves(shape: tuple[int, ...], dtype: str = "f8") -> Values:
    """Plane waves whose strength falls with their wavelength."""
    field = np.zeros(shape, dtype)
    for wave in 1, 10, 19:
        slopes = 0.01 * 1.2**wave * np.cos(wave * (1.7 + 0.6 * np.arange(len(shape))))
        phases = np.ix_(*(slope * np.arange(n) for slope, n in zip(slopes, shape, strict=True)))
        field += 0.76**wave * np.sin(sum(phases))
    return field


def label(x: Values, settings: dict[str, Any]) -> str:
    mode = "".join(f"{name} {value:.3g}" for name, value in settings.items()) or "reversible"
    return f"{'x'.join(map(str, x.shape))} {x.dtype.str[1:]}, {mode}"


def both_ways(name: str, x: Values, settings: dict[str, Any]) -> Iterator[Case]:
    ours, name = zfarray.zfpy, f"{name}{label(x, settings)}"
    yield (
        f"compress {name}",
        bind(ours.compress_numpy, x, **settings),
        bind(zfpy.compress_numpy, x, **settings),
        1,
    )
    stream = ours.compress_numpy(x, **settings)
    yield (
        f"decompress {name}",
        bind(ours.decompress_numpy, stream),
        bind(zfpy.decompress_numpy, stream),
        1,
    )


def streams(*fields: tuple[tuple[int, ...], str]) -> Iterator[Case]:
    for shape, dtype in fields:
        x = waves(shape, dtype)
        for settings in STREAM_MODES:
            yield from both_ways("", x, settings)


def real() -> Iterator[Case]:
    for path in sorted(pathlib.Path(os.environ.get("ZFARRAY_DATA", "/nonexistent")).glob("*.npy")):
        if np.abs(x := np.load(path)).max() < 1e30:
            for settings in RATE, {"tolerance": 1e-4 * float(np.ptp(x))}:
                yield from both_ways(f"{path.stem} ", x, settings)


def awkward() -> Iterator[Case]:
    x = waves((96, 96, 96))
    for shape in (5, 64, 128), (1000, 3), (300_000, 3), (3, 300_001), (33, 35, 37), (3, 700, 700):
        yield from both_ways("", waves(shape), RATE)
    yield from both_ways("", x, {"rate": 7.3})
    noise = np.random.default_rng(1).standard_normal(x.shape)
    for name, field in (
        ("noise ", noise),
        ("constant ", x * 0 + 1),
        ("half zeros ", x * (x > np.median(x))),
    ):
        for settings in STREAM_MODES[:2]:
            yield from both_ways(name, field, settings)
    for name, field in layouts(x):
        # zfpy needs these two copied.
        is_copied = name in ("broadcast", "swapped")
        other = bind(
            lambda x, copies: zfpy.compress_numpy(np.array(x, "f8", copy=copies or None), **RATE),
            field,
            is_copied,
        )
        yield f"compress {name}", bind(zfarray.zfpy.compress_numpy, field, **RATE), other, 1


def layouts(x: Values) -> Iterator[tuple[str, Values]]:
    yield "Fortran order", np.asfortranarray(x)
    yield "reversed", np.flip(x)
    yield "every other value", np.stack([x, x], -1)[..., 0]
    yield "broadcast", np.broadcast_to(x[0], x.shape)
    yield "swapped", x.astype(">f8")


def planes() -> Iterator[Case]:
    """Beside the share of decoding everything that a plane's blocks take."""
    for dtype in "f8", "f4":
        x = waves((256, 256, 256), dtype)
        for mode in RATE, {"accuracy": 1e-4}:
            a = zfarray.array(x, **mode)
            for axis in range(3):
                # Each plane is in other blocks than the last, as when they are first read.
                keys = [(slice(None),) * axis + (at,) for at in range(1, 256, 4)]
                sweep = bind(lambda a, keys: [a[key].size for key in keys], a, keys)
                yield (
                    f"64 planes across axis {axis}, {label(x, mode)}",
                    sweep,
                    bind(np.asarray, a),
                    1,
                )


def reading() -> Iterator[Case]:
    """Beside decoding everything, or the share of that which the touched blocks take."""
    x = waves((160, 160, 160))
    a = zfarray.array(x, **RATE)
    decode, rng = bind(np.asarray, a), np.random.default_rng(1)
    points = tuple(rng.integers(160, size=(3, 1000)))
    for name, key, share in [
        ("[1:-1, 1:-1, 1:-1]", np.s_[1:-1, 1:-1, 1:-1], 1),
        ("[::-1, :, ::-1]", np.s_[::-1, :, ::-1], 1),
        ("[::2]", np.s_[::2], 1),
        ("[::2, ::2, ::2]", np.s_[::2, ::2, ::2], 1),
        ("[::8, ::8, ::8]", np.s_[::8, ::8, ::8], 1 / 8),
        ("[:, 5, 5]", np.s_[:, 5, 5], 1 / 1600),
        ("[8:16, 8:16, 8:16]", np.s_[8:16, 8:16, 8:16], 1 / 8000),
        ("[[3, 50, 90]]", np.s_[[3, 50, 90]], 3 / 40),
        ("[mask]", x > np.median(x), 1),
        ("[1000 points]", points, 1 / 64),
    ]:
        yield f"a{name}", bind(a.__getitem__, key), decode, share
    cells = list(np.ndindex(4, 4, 160))
    yield (
        "2560 of a[k, j, i], beside NumPy",
        lambda: [a[at] for at in cells],
        lambda: [x[at] for at in cells],
        1,
    )
    yield "iteration", lambda: [row.size for row in a], decode, 1
    for reduction in "sum", "max", "mean", "std":
        yield f"a.{reduction}()", getattr(a, reduction), decode, 1
    for axis in 0, 2:
        yield f"a.sum({axis})", bind(a.sum, axis), decode, 1
    yield "np.nanmean(a)", bind(np.nanmean, a), decode, 1
    yield "a.rate_map()", a.rate_map, decode, 1
    for shape, key, share in [
        ((4_000_000,), np.s_[::2], 1),
        ((4_000_000,), np.s_[::16], 1 / 4),
        ((2000, 2000), np.s_[:, 7], 1 / 500),
        ((1_000_000, 3), np.s_[:, 1], 1),
        ((1_000_000, 3), np.s_[1:], 1),
        ((6, 6, 20, 60, 60), np.s_[:, 1:5], 1),
    ]:
        thin = zfarray.array(waves(shape), **RATE)
        yield f"{shape} at {key}", bind(thin.__getitem__, key), bind(np.asarray, thin), share


def writing() -> Iterator[Case]:
    """Beside making the array from plain values."""
    x = waves((160, 160, 160))
    a, b = zfarray.array(x, **RATE), zfarray.array(x, **RATE)
    make = bind(zfarray.array, x, **RATE)

    def assign(*pairs: tuple[Any, Any]) -> None:
        for key, values in pairs:
            a[key] = values
        a.flush()

    yield "array, beside zfpy", make, bind(zfpy.compress_numpy, x, **RATE), 1
    for name, field in [*layouts(x), ("half NaN", np.where(x > np.median(x), x, np.nan))]:
        yield f"array, {name}", bind(zfarray.array, field, **RATE), make, 1
    tiny = waves((100,))
    yield (
        "array of 100, beside zfpy",
        bind(zfarray.array, tiny, **RATE),
        bind(zfpy.compress_numpy, tiny, **RATE),
        1,
    )
    yield "zeros", bind(zfarray.zeros, x.shape, **RATE), make, 1
    for name, key, share in [
        ("[...]", ..., 1),
        ("[1:-1, 1:-1, 1:-1]", np.s_[1:-1, 1:-1, 1:-1], 1),
        ("[::2]", np.s_[::2], 1),
        ("[:, :, ::2]", np.s_[:, :, ::2], 1),
        ("[5]", 5, 1 / 40),
        ("[:, :, 5]", np.s_[:, :, 5], 1 / 40),
        ("[mask]", x > np.median(x), 1),
    ]:
        yield f"a{name} = values", bind(assign, (key, a[key])), make, share
    grid, side = zfarray.array(x, accuracy=1e-4), np.s_[:, :, 5]
    yield (
        "a[:, :, 5] = values, at a tolerance",
        bind(grid.__setitem__, side, x[side].copy()),
        bind(zfarray.array, x, accuracy=1e-4),
        1 / 40,
    )
    yield "a[k] = plane, for each k", bind(assign, *enumerate(x)), make, 1
    cells = [(at, 0.5) for at in np.ndindex(4, 4, 160)]
    yield (
        "2560 of a[k, j, i] = y, beside NumPy",
        bind(assign, *cells),
        bind(lambda v: [v.__setitem__(*cell) for cell in cells], x.copy()),
        1,
    )
    for name, operand in ("1", 1), ("values", x), ("row", x[0, 0]), ("b", b):
        yield f"a += {name}", bind(operator.iadd, a, operand), make, 1
    yield "np.abs(a, out=a)", bind(np.abs, a, out=a), make, 1
    yield "a.set_mode", bind(a.set_mode, **RATE), make, 1
    yield (
        "a.retune",
        bind(a.retune, [zfarray.Mode(rate=8), a.mode], x[::4, ::4, ::4] > np.median(x)),
        make,
        1,
    )
    thin = zfarray.array(column := waves((1_000_000, 3)), **RATE)
    yield (
        "(1000000, 3) += values",
        bind(operator.iadd, thin, column),
        bind(zfarray.array, column, **RATE),
        1,
    )


def storing() -> Iterator[Case]:
    """Beside zfpy to the same tolerance, or the call that is named."""
    x = waves((128, 128, 128))
    a, archive, checkpoint = zfarray.array(x, accuracy=1e-4), zfarray.archive, zfarray.checkpoint
    packed, stream = archive.compress(x, accuracy=1e-4), zfpy.compress_numpy(x, tolerance=1e-4)
    pack, unpack = bind(zfpy.compress_numpy, x, tolerance=1e-4), bind(zfpy.decompress_numpy, stream)
    for name, field in [("plain", x), *layouts(x)]:
        yield f"archive.compress, {name}", bind(archive.compress, field, accuracy=1e-4), pack, 1
    yield "archive.compress, an Array", bind(archive.compress, a, accuracy=1e-4), pack, 1
    yield "archive.decompress", bind(archive.decompress, packed), unpack, 1
    yield (
        "quality.compare, beside NumPy's median",
        bind(zfarray.quality.compare, x, x),
        bind(np.median, x),
        1,
    )
    yield "pickle.dumps, beside NumPy", bind(pickle.dumps, a), bind(pickle.dumps, x), 1
    yield (
        "pickle.loads, beside NumPy",
        bind(pickle.loads, pickle.dumps(a)),
        bind(pickle.loads, pickle.dumps(x)),
        1,
    )
    yield "copy, beside NumPy", bind(copy.copy, a), x.copy, 1
    with tempfile.TemporaryDirectory() as directory:
        path, bounds = pathlib.Path(directory, "file"), {"x": archive.Bound(accuracy=1e-4)}
        yield "save", bind(a.save, path), pack, 1
        a.save(path)
        yield "load", bind(zfarray.load, path), unpack, 1
        yield (
            "checkpoint.save",
            (save := bind(checkpoint.save, path, {"x": x}, bounds=bounds)),
            pack,
            1,
        )
        save()
        yield "checkpoint, reading", lambda: checkpoint.Checkpoint(path)["x"], unpack, 1


def ecosystem() -> Iterator[Case]:
    """Zarr beside numcodecs' zfpy codec, and dask and xarray beside decoding everything."""
    import dask.array
    import numcodecs
    import xarray
    import zarr

    from zfarray.zarr import Archive, Blocks, Zfp

    x, create = waves((128, 128, 128)), bind(zarr.create_array, chunks=(64, 64, 64))
    theirs = create({}, data=x, compressors=numcodecs.ZFPY(tolerance=1e-4), zarr_format=2)
    for codec in (
        Blocks(accuracy=1e-4),
        Archive(accuracy=1e-4),
        Zfp("fixed_accuracy", tolerance=1e-4, write_once=True),
    ):
        ours = create({}, data=x, serializer=codec, compressors=None)
        yield (
            f"zarr, writing {codec.name}",
            bind(ours.__setitem__, ..., x),
            bind(theirs.__setitem__, ..., x),
            1,
        )
        yield f"zarr, reading {codec.name}", bind(np.asarray, ours), bind(np.asarray, theirs), 1
    a, from_array = zfarray.array(x, **RATE), dask.array.from_array
    yield "dask sum", from_array(a, chunks=64).sum().compute, bind(np.asarray, a), 1
    yield "xarray mean", xarray.DataArray(a).mean, bind(np.asarray, a), 1


SECTIONS: dict[str, Callable[[], Iterator[Case]]] = {
    "tiny": bind(streams, ((100,), "f8"), ((10, 10), "f8"), ((100,), "f4"), ((4, 5, 5), "f4")),
    "1MB": bind(
        streams,
        ((131_072,), "f8"),
        ((362, 362), "f8"),
        ((51, 51, 51), "f8"),
        ((64, 64, 64), "f4"),
        ((19, 19, 19, 19), "f8"),
    ),
    "100MB": bind(
        streams,
        ((12_500_000,), "f8"),
        ((3536, 3536), "f8"),
        ((232, 232, 232), "f8"),
        ((292, 292, 292), "f4"),
    ),
    **{
        case.__name__: case
        for case in (real, awkward, planes, reading, writing, storing, ecosystem)
    },
}


def seconds(call: Call) -> float:
    """The least time of one call, over at least two batches and 25 ms."""
    best, spent, batch, batches = math.inf, 0.0, 1, 0
    while spent < 0.025 or batches < (3 if spent < 0.15 else 2):
        start = time.perf_counter()
        for _ in range(batch):
            call()
        elapsed = time.perf_counter() - start
        best, spent, batches = min(best, elapsed / batch), spent + elapsed, batches + 1
        batch = max(1, int(1e-3 / best))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=[[], *SECTIONS])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--filter", default="")
    options = parser.parse_args()
    zfarray.set_threads(options.threads)
    for section in options.sections or SECTIONS:
        print(f"\n| {section} | ours, µs | other, µs | ratio |\n|---|---|---|---|")
        ratios = []
        for name, ours, other, share in SECTIONS[section]():
            if options.filter in name:
                own, theirs = 1e6 * seconds(ours), 1e6 * share * seconds(other)
                ratios.append(theirs / own)
                print(f"| {name} | {own:.1f} | {theirs:.1f} | {ratios[-1]:.2f} |", flush=True)
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"| geometric mean (least) | | | {mean:.2f} ({min(ratios):.2f}) |")


if __name__ == "__main__":
    main()
