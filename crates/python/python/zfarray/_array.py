"""The compressed array."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._advanced import flat_indices
from ._mode import Mode, ModeOptions
from ._native import Blocks
from ._pieces import PIECE_SIZE
from ._protocols import Protocols, decoded
from ._types import Path, Values


def _on_decoded(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(array: Blocks, *args: Any, **kwargs: Any) -> Any:
        return method(decoded(array), *args, **kwargs)

    call.__name__ = method.__name__
    call.__doc__ = f"NumPy's `{method.__name__}`, on a decoded and read-only copy."
    return call


class Array(Protocols):
    """A compressed array of float32 or float64, made by `array`, `zeros` or `load`.

    It is indexed like a NumPy array, except that a slice is a decoded copy and not a view: write
    `a[k, j] = x`, since `a[k][j] = x` changes only that copy. A written value reads back exactly
    until its block is encoded, at the latest by `flush`. Threads may share one array.
    """

    __slots__ = ("__weakref__",)
    __module__ = "zfarray"

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one decoded element."""
        return self.dtype.itemsize

    @property
    def mode(self) -> Mode:
        """The mode that the array was made with, or last given as a whole."""
        return Mode._from_named(*self._mode())

    def set_mode(self, region: Any = None, **mode: Unpack[ModeOptions]) -> None:
        """Change the mode of everything, or of each block that a region touches, keeping the data.

        A region is a key without steps, such as `np.s_[:8, 40:90]`. A finer mode cannot bring back
        what a coarser one dropped.
        """
        self._set_mode(Mode(**mode)._named(), region)

    def block_mode(self, index: int | tuple[int, ...]) -> Mode:
        """The mode of the block that holds one element."""
        return Mode._from_named(*self._block_mode(index))

    def retune(self, modes: Sequence[Mode], choices: ArrayLike) -> None:
        """Give each block `modes[choice]`, from integers or booleans of `block_shape`."""
        numbers = np.asarray(choices).astype(np.intp, casting="same_kind", copy=False)
        flat = np.broadcast_to(numbers, self.block_shape).ravel()
        self._retune([mode._named() for mode in modes], flat.view(np.uintp))

    def fit_to_bytes(self, nbytes: float, norm: Literal["max", "rms"] = "max") -> float:
        """Choose the tolerances that minimise an error within `nbytes`, and return that error.

        It is measured from the values held now, so start from a lossless or a fine mode.
        """
        if norm not in ("max", "rms"):
            raise ValueError(f"norm must be 'max' or 'rms', not {norm!r}")
        if not nbytes >= 0:
            raise ValueError(f"a budget of {nbytes} bytes is not zero or more")
        return self._fit(int(min(nbytes, sys.maxsize)), norm == "rms")

    def set_rounding(self, rounding: Literal["stochastic", "nearest"], seed: int = 0) -> None:
        """Choose how accuracy blocks round what is written. The default is stochastic."""
        if rounding not in ("stochastic", "nearest"):
            raise ValueError(f"rounding must be 'stochastic' or 'nearest', not {rounding!r}")
        self._set_rounding(seed if rounding == "stochastic" else None)

    def save(self, path: Path) -> None:
        """Write a `.zfa` file, which replaces any old one only once it is whole and on disk."""
        self._save(path)

    def dumps(self) -> bytes:
        """The bytes of a `.zfa` file, for `loads`."""
        return self._to_bytes()

    def copy(self) -> Self:
        """A copy of the compressed blocks."""
        return type(self)(self._copy())

    def fill(self, value: float) -> None:
        """Set every element."""
        self[...] = value

    # These decode everything. xarray needs most of them.
    argmax = _on_decoded(np.ndarray.argmax)
    argmin = _on_decoded(np.ndarray.argmin)
    argsort = _on_decoded(np.ndarray.argsort)
    clip = _on_decoded(np.ndarray.clip)
    conj = _on_decoded(np.ndarray.conj)
    conjugate = _on_decoded(np.ndarray.conjugate)
    cumsum = _on_decoded(np.ndarray.cumsum)
    dot = _on_decoded(np.ndarray.dot)
    flatten = _on_decoded(np.ndarray.flatten)
    nonzero = _on_decoded(np.ndarray.nonzero)
    ravel = _on_decoded(np.ndarray.ravel)
    reshape = _on_decoded(np.ndarray.reshape)
    round = _on_decoded(np.ndarray.round)
    searchsorted = _on_decoded(np.ndarray.searchsorted)
    squeeze = _on_decoded(np.ndarray.squeeze)
    swapaxes = _on_decoded(np.ndarray.swapaxes)
    take = _on_decoded(np.ndarray.take)
    tobytes = _on_decoded(np.ndarray.tobytes)
    tolist = _on_decoded(np.ndarray.tolist)
    transpose = _on_decoded(np.ndarray.transpose)

    def astype(self, dtype: DTypeLike, **options: Any) -> Values:
        """The values as a NumPy array of some type."""
        values: Values = self[...]
        return values.astype(dtype, **{**options, "copy": False})

    def item(self) -> float:
        """The value of an array with one element."""
        if self.size != 1:
            raise ValueError(f"an array of {self.size} elements is not one number")
        return float(self[(0,) * self.ndim])

    @property
    def T(self) -> Values:
        """The same as `transpose()`."""
        return decoded(self).T

    @property
    def real(self) -> Self:
        """The array itself."""
        return self

    @property
    def imag(self) -> Values:
        """Read-only zeros."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def __repr__(self) -> str:
        return f"<zfarray.Array {self.shape} {self.dtype}, {self.mode}, {self.nbytes} bytes>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the first axis, decoding whole layers of blocks ahead."""
        layers = 4 * max(1, PIECE_SIZE * len(self) // (4 * max(self.size, 1)))
        return (row for at in range(0, len(self), layers) for row in self[at : at + layers])

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return self.item()

    def __sizeof__(self) -> int:
        return self.nbytes

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._to_bytes(),)

    # The native indexing calls these for what it leaves to NumPy.

    def _convert(self, values: ArrayLike) -> Values:
        plain = np.asarray(values)
        if plain.dtype.kind == "c":
            raise TypeError(f"an array of {self.dtype} cannot hold complex values")
        return converted(plain, self.dtype)

    def _get_advanced(self, key: Any) -> Any:
        flat = flat_indices(self.shape, key)
        return self._take(flat.ravel().view(np.uintp)).reshape(flat.shape)[()]

    def _set_advanced(self, key: Any, values: ArrayLike) -> None:
        flat = flat_indices(self.shape, key)
        spread = np.empty(flat.shape, self.dtype)
        spread[...] = self._convert(values)
        # In order, each block is fetched and encoded once. The last of equal indices still wins.
        order = np.argsort(flat, axis=None, kind="stable")
        self._put(flat.ravel()[order].view(np.uintp), spread.ravel()[order])


def converted(values: Values, dtype: np.dtype[Any]) -> Values:
    """`values` as a type, in either byte order, without spelling out what is only broadcast."""
    if values.dtype.newbyteorder("=") == dtype:
        return values
    once = values[(*(slice(None if stride else 1) for stride in values.strides), ...)]
    return np.broadcast_to(once.astype(dtype), values.shape)


def _unpickle(data: bytes) -> Array:
    blocks = Blocks._from_bytes(data, sys.maxsize)
    assert isinstance(blocks, Blocks)
    return Array(blocks)
