"""Files between Python and the `zfarray` command, and files that Rust wrote."""

import pathlib

import numpy as np
import pytest
from fields import EMPTY_SHAPES, SHAPES, assert_same, waves

import zfarray

RELEASED = pathlib.Path(__file__).parents[3] / "tests"
FORMATS = {
    "zfa": (lambda x: zfarray.array(x, accuracy=1e-3).dumps(), zfarray.loads),
    "zfp": (lambda x: zfarray.compress(x, accuracy=1e-3), zfarray.decompress),
    "zfr": (lambda x: zfarray.archive.compress(x, accuracy=1e-3), zfarray.archive.decompress),
}


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("shape", [*SHAPES, *EMPTY_SHAPES[:2], (1, 1, 16, 16)])
def test_both_write_the_same_file_and_read_the_same_values(command, tmp_path, shape, extension):
    (write, read), x = FORMATS[extension], waves(shape, "f4")
    ours, theirs, npy = (tmp_path / name for name in [f"a.{extension}", f"b.{extension}", "c.npy"])
    ours.write_bytes(write(x))
    command("decompress", ours, npy)
    assert np.load(npy).shape == shape
    assert_same(np.asarray(read(ours.read_bytes())), np.load(npy))
    if x.size or extension != "zfp":
        np.save(npy, x)
        command("compress", npy, theirs, "--accuracy", 1e-3)
        assert theirs.read_bytes() == ours.read_bytes()


def test_released_array_files_read_as_the_command_reads_them(command, tmp_path):
    paths = sorted((RELEASED / "files/version1").glob("*.zfa"))
    assert "vectors.zfa" in [path.name for path in paths]
    for path in paths:
        command("decompress", path, tmp_path / "a.npy")
        assert_same(np.asarray(zfarray.load(path)), np.load(tmp_path / "a.npy"))


def test_a_released_checkpoint_reads():
    with zfarray.checkpoint.Checkpoint(RELEASED / "archive/version1/two-steps.zfc") as file:
        assert file.steps == 2 and file.variables
        for name, variable in file.variables.items():
            assert (file[name].shape, file[name].dtype) == (variable.shape, variable.dtype)
