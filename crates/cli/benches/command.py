#!/usr/bin/env python3
"""Times the command beside zfp's own tool, file to file, or measures its memory on 4 GiB.

Usage: command.py ZFARRAY speed [FILTER] | command.py ZFARRAY memory [FILTER]

FILTER picks fields by name, such as waves, awkward or real. Files go to $TMPDIR.
With $ZFARRAY_DATA, the real fields that zfp can hold are timed too.
"""

import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

ZFARRAY = os.path.abspath(sys.argv[1])
FILTER = "".join(sys.argv[3:])
GENERATED = [
    ((1 << 24,), "f8"),
    ((4096, 4096), "f8"),
    ((256, 256, 256), "f8"),
    ((256, 256, 256), "f4"),
    ((64, 64, 64, 64), "f4"),
]


def waves(shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """Plane waves whose strength falls with their wavelength."""
    field = np.zeros(shape, dtype)
    for wave in range(1, 25, 4):
        slopes = 0.01 * 1.2**wave * np.cos(wave * (1.7 + 0.6 * np.arange(len(shape))))
        phases = np.ix_(*(s * np.arange(n) for s, n in zip(slopes, shape, strict=True)))
        field += 0.76**wave * np.sin(sum(phases))
    return field


def awkward() -> Iterator[tuple[str, NDArray[Any]]]:
    for shape in (1000, 3), (1_000_000, 3), (5, 640, 1280), (1280, 640, 5):
        yield f"awkward {'x'.join(map(str, shape))}", waves(shape, "f8")
    odd = waves((161, 157, 159), "f8")
    yield "awkward noise", np.random.default_rng(1).random(odd.shape)
    yield "awkward constant", np.full_like(odd, 273.15)
    yield "awkward half zeros", np.maximum(odd, 0)


def fields() -> Iterator[tuple[str, NDArray[Any]]]:
    for shape, dtype in GENERATED:
        name = f"waves {'x'.join(map(str, shape))} {dtype}"
        if FILTER in name:
            yield name, waves(shape, dtype)
    yield from ((name, field) for name, field in awkward() if FILTER in name)
    for path in sorted(pathlib.Path(os.environ.get("ZFARRAY_DATA", "/nonexistent")).glob("*.npy")):
        name, field = f"real {path.stem}", np.load(path)
        if FILTER in name and np.abs(field).max() < 1e30:
            yield name, field


def seconds(line: str, output: str) -> float:
    """The best of three runs, each of which makes `output` anew."""
    times = []
    for _ in range(3):
        pathlib.Path(output).unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(line.split(), check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def speed() -> None:
    columns = ["zfp -i", "compress .zfp", "compress .zfa", "zfp -o", "decompress .zfa"]
    print("| field | mode |", " | ".join(columns), "|\n" + "|---" * 7 + "|")
    rows = []
    for name, field in fields():
        field.tofile("in")
        os.sync()
        kind, tolerance = f"f{8 * field.itemsize}", 1e-4 * float(np.ptp(field) or 1)
        theirs = f"-q -h -t {kind} -{field.ndim} {' '.join(map(str, field.shape[::-1]))} -i in"
        ours = f"--type {kind} --shape {','.join(map(str, field.shape))}"
        for short, long in [("-r 8", "--rate 8"), (f"-a {tolerance}", f"--accuracy {tolerance}")]:
            pack = seconds(f"zfp {theirs} {short} -z a.zfp", "a.zfp")
            unpack = seconds("zfp -q -h -z a.zfp -o out", "out")
            rows.append(
                [
                    pack / seconds(f"{ZFARRAY} zfp {theirs} {short} -z b.zfp", "b.zfp"),
                    pack / seconds(f"{ZFARRAY} compress in b.zfp {ours} {long}", "b.zfp"),
                    pack / seconds(f"{ZFARRAY} compress in b.zfa {ours} {long}", "b.zfa"),
                    unpack / seconds(f"{ZFARRAY} zfp -q -h -z a.zfp -o out", "out"),
                    unpack / seconds(f"{ZFARRAY} decompress b.zfa out", "out"),
                ]
            )
            mode = f"{long.split()[0][2:]} ({pack * 1e3:.0f}, {unpack * 1e3:.0f} ms)"
            print(f"| {name} | {mode} |", " | ".join(f"{r:.1f}" for r in rows[-1]), "|", flush=True)
    means = (f"{statistics.geometric_mean(column):.1f}" for column in zip(*rows, strict=True))
    print("| geometric mean | |", " | ".join(means), "|")


def memory() -> None:
    # A child starts with its parent's peak, so this process never holds much.
    noise = np.random.default_rng(1)
    with open("in", "wb") as file:
        for _ in range(1 << 11):
            np.cumsum(noise.standard_normal(1 << 18)).tofile(file)
    print("| 4 GiB of f64 | command | peak MiB | seconds |\n|---|---|---|---|")
    for shape in "536870912", "512,1024,1024", "8,512,512,256":
        raw = f"--type f64 --shape {shape}"
        for line in (
            [
                f"compress in a.zfa --accuracy 1 {raw}",
                "decompress a.zfa /dev/null",
                f"compress in a.zfp --rate 8 {raw}",
            ]
            if FILTER in shape
            else []
        ):
            start = time.perf_counter()
            child = subprocess.Popen([ZFARRAY, *line.split()], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            print(
                f"| {shape} | `{line.removesuffix(raw).strip()}` | {usage.ru_maxrss / 1024:.0f} |",
                f"{time.perf_counter() - start:.1f} |",
                flush=True,
            )


with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    {"speed": speed, "memory": memory}[sys.argv[2]]()
