import os
import pathlib
import shutil
import subprocess

import pytest

import zfarray


@pytest.fixture(scope="session")
def command():
    """Runs the `zfarray` command, from `$ZFARRAY_COMMAND` or the path, and returns its output."""
    path = os.environ.get("ZFARRAY_COMMAND") or shutil.which("zfarray")
    if not path:
        pytest.skip("the zfarray command is neither in ZFARRAY_COMMAND nor on the path")
    return lambda *words: subprocess.check_output([path, *map(str, words)], text=True)


@pytest.fixture(scope="session")
def real_fields():
    if "ZFARRAY_DATA" not in os.environ:
        pytest.skip("ZFARRAY_DATA is not set")
    paths = sorted(pathlib.Path(os.environ["ZFARRAY_DATA"]).glob("*.npy"))
    assert paths
    return paths


@pytest.fixture(params=[1, 3])
def threads(request):
    zfarray.set_threads(request.param)
    yield request.param
    zfarray.set_threads(None)
