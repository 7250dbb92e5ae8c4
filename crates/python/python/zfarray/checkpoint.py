"""One checksummed file of named variables, each with its own bound, and small metadata."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._array import Array
from ._types import Path, Shape, Values
from .archive import Bound, _field, _native_bound

__all__ = ["Checkpoint", "Variable", "append", "save"]


def save(
    path: Path,
    variables: Mapping[str, ArrayLike],
    *,
    bounds: Mapping[str, Bound] | None = None,
    metadata: Mapping[str, object] | None = None,
) -> None:
    """Write a checkpoint, which replaces any old file only once it is whole and on disk.

    A variable in `bounds`, as in `{"density": {"relative": 1e-6}}`, is stored as an archive. The
    others keep every bit, and a `zfarray.Array` its blocks and modes. Metadata is stored as text.
    """
    _write(path, variables, bounds or {}, metadata or {}, appends=False)


def append(
    path: Path,
    variables: Mapping[str, ArrayLike],
    *,
    bounds: Mapping[str, Bound] | None = None,
    metadata: Mapping[str, object] | None = None,
) -> None:
    """Add a sub-step, whose names hide any earlier ones. If this fails, only it is lost."""
    _write(path, variables, bounds or {}, metadata or {}, appends=True)


def _write(
    path: Path,
    variables: Mapping[str, ArrayLike],
    bounds: Mapping[str, Bound],
    metadata: Mapping[str, object],
    appends: bool,
) -> None:
    if unknown := bounds.keys() - variables.keys():
        raise ValueError(f"there is a bound for {min(unknown)!r}, but no such variable")
    entries = [
        (
            name,
            _field(x, bounds.get(name, {})),
            _native_bound(bounds[name]) if name in bounds else None,
        )
        for name, x in variables.items()
    ]
    # Booleans are spelled as Rust parses them.
    texts = [
        (key, str(x).lower() if isinstance(x, bool | np.bool_) else str(x))
        for key, x in metadata.items()
    ]
    _native.checkpoint_write(path, entries, texts, appends)


@dataclass(frozen=True)
class Variable:
    """What a checkpoint says about a variable. `is_blocks` ones are read as a `zfarray.Array`."""

    shape: Shape
    dtype: np.dtype[Any]
    stored_bytes: int
    is_blocks: bool


class Checkpoint(Mapping[str, Values | Array]):
    """An open checkpoint: a mapping that reads each variable alone, when it is asked for.

    `steps` shows the file as it was after that many sub-steps. `limit` is the most bytes that one
    variable may decode to: by default 1 GiB or 256 times its stored size, whichever is more.
    """

    variables: dict[str, Variable]
    metadata: dict[str, str]
    steps: int
    """The number of sub-steps in the file."""

    def __init__(self, path: Path, *, steps: int | None = None, limit: int | None = None) -> None:
        try:
            file = _native.CheckpointFile(path, steps, limit)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        self._file: _native.CheckpointFile | None = file
        self.steps, metadata, variables = file.contents()
        self.variables = {
            name: Variable(tuple(shape), dtype, stored_bytes, is_blocks)
            for name, shape, dtype, stored_bytes, is_blocks in variables
        }
        self.metadata = dict(metadata)

    def verify(self) -> None:
        """Check every checksum without decoding. Damage is a `ValueError`."""
        self._open_file().verify()

    def close(self) -> None:
        """Close the file. What was read from it stays valid."""
        self._file = None

    def _open_file(self) -> _native.CheckpointFile:
        if self._file is None:
            raise ValueError("the checkpoint is closed")
        return self._file

    def __getitem__(self, name: str) -> Values | Array:
        found = self._open_file().read(name)
        return Array(found) if isinstance(found, _native.Blocks) else found

    def __contains__(self, name: object) -> bool:
        return name in self.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
