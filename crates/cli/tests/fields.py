#!/usr/bin/env python3
"""Runs the command on every .npy file in a directory, as NumPy saves it, and checks it with NumPy.

Usage: fields.py ZFARRAY DIRECTORY
"""

import pathlib
import subprocess
import sys
import tempfile

import numpy as np

FILL = 1e35


def run(*arguments):
    subprocess.run([sys.argv[1], *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def round_trip(source, packed, *flags, region=()):
    restored = packed.with_suffix(".npy")
    run("compress", source, packed, *flags)
    run("verify", packed)
    run("decompress", packed, restored, *region)
    return np.load(restored)


def check(path, scratch):
    field, file, stream = np.load(path), scratch / "a.zfa", scratch / "a.zfp"
    ordinary = np.isfinite(field) & (field != field.dtype.type(FILL))
    values = field[ordinary].astype(float)

    other = scratch / "other.npy"
    with other.open("wb") as output:
        swapped = field.astype(field.dtype.newbyteorder(">"), order="F")
        np.lib.format.write_array(output, swapped, version=(3, 0))
    for packed in file, stream:
        assert round_trip(other, packed, "--lossless").tobytes() == field.tobytes()
        part = round_trip(path, packed, "--lossless", region=["--region", "1:-1"])
        assert part.tobytes() == field[1:-1].tobytes()
        run("map", packed, scratch / "map.png")

    for fraction in 1e-2, 1e-5:
        decoded = round_trip(path, file, "--relative", fraction, "--missing", FILL)
        assert np.abs(decoded[ordinary] - values).max() <= fraction * np.ptp(values)
        assert decoded[~ordinary].tobytes() == field[~ordinary].tobytes()

    budget = field.size * 6 // 8
    round_trip(path, file, "--budget", budget, "--missing", FILL)
    assert 0.9 * budget <= file.stat().st_size <= budget, file.stat().st_size / budget


paths = sorted(pathlib.Path(sys.argv[2]).glob("*.npy"))
assert paths, "the directory has no .npy files"
with tempfile.TemporaryDirectory() as directory:
    for path in paths:
        print(path.name, flush=True)
        check(path, pathlib.Path(directory))
