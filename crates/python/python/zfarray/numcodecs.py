"""Codecs for numcodecs, and so for Zarr's format 2. Entry points register them."""

from typing import Any, Literal, Unpack

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from . import archive, zfpy
from ._create import array, loads
from ._mode import Mode, ModeOptions
from ._types import Values

__all__ = ["ZFPY", "Archive", "Blocks"]


class _Numbers(Codec):
    """A codec's caller reads decoded memory in the byte order and layout that it encoded."""

    byteorder: Literal["<", ">"] = "<"

    def _pack(self, values: Values) -> bytes:
        raise NotImplementedError

    def _unpack(self, data: Values, limit: int | None) -> Values:
        raise NotImplementedError

    def encode(self, buf: Any) -> bytes:
        values = ensure_ndarray(buf)
        if values.dtype != values.dtype.newbyteorder(self.byteorder):
            raise ValueError(
                f"values of {values.dtype.str} need a codec with byteorder={values.dtype.str[0]!r}"
            )
        return self._pack(values.T if np.isfortran(values) else values)

    def decode(self, buf: Any, out: Any = None) -> Any:
        limit = None if out is None else ensure_ndarray(out).nbytes + 8
        values = self._unpack(ensure_contiguous_ndarray(buf), limit)
        return ndarray_copy(
            values.astype(values.dtype.newbyteorder(self.byteorder), copy=False), out
        )


class Blocks(_Numbers):
    """Floats as the bytes of a `.zfa` file, with the keywords of `zfarray.array`."""

    codec_id = "zfarray"

    def __init__(
        self,
        *,
        missing: float | None = None,
        byteorder: Literal["<", ">"] = "<",
        **mode: Unpack[ModeOptions],
    ) -> None:
        self._options: dict[str, Any] = Mode(**mode).options() | (
            {} if missing is None else {"missing": float(missing)}
        )
        self.__dict__.update(self._options, byteorder=byteorder)

    def _pack(self, values: Values) -> bytes:
        if values.dtype.kind != "f" or values.itemsize not in (4, 8):
            raise TypeError(f"this codec takes float32 or float64, not {values.dtype}")
        return array(values, **self._options).dumps()

    def _unpack(self, data: Values, limit: int | None) -> Values:
        return np.asarray(loads(data, limit=limit))


class Archive(_Numbers):
    """Floats as an archive, with the keywords of `zfarray.zarr.Archive`."""

    codec_id = "zfarray.archive"

    def __init__(
        self,
        *,
        write_once: bool = False,
        byteorder: Literal["<", ">"] = "<",
        **bound: Unpack[archive.Bound],
    ) -> None:
        self._options = archive._chunk_settings(bound, write_once)
        self.__dict__.update(self._options, byteorder=byteorder)

    def _pack(self, values: Values) -> bytes:
        return archive._compress_chunk(values, **self._options)

    def _unpack(self, data: Values, limit: int | None) -> Values:
        return archive.decompress(data, limit=limit)


class ZFPY(_Numbers):
    """numcodecs' own `ZFPY`, with the same configuration and the same bytes.

    As there, a tolerance holds for one write, and not when parts of a chunk are rewritten.
    """

    codec_id = "zfpy"

    def __init__(
        self,
        mode: int = zfpy.mode_fixed_accuracy,
        tolerance: float = -1,
        rate: float = -1,
        precision: int = -1,
        compression_kwargs: dict[str, Any] | None = None,
    ) -> None:
        settings: dict[int, dict[str, Any]] = {
            zfpy.mode_fixed_accuracy: {"tolerance": tolerance},
            zfpy.mode_fixed_rate: {"rate": rate},
            zfpy.mode_fixed_precision: {"precision": precision},
        }
        if mode not in settings:
            raise ValueError(f"mode {mode} is not one of zfpy's three fixed modes")
        self.mode, self.compression_kwargs = mode, settings[mode]
        self.tolerance, self.rate, self.precision = tolerance, rate, precision

    def _pack(self, values: Values) -> bytes:
        return zfpy.compress_numpy(values, **self.compression_kwargs)

    def _unpack(self, data: Values, limit: int | None) -> Values:
        return zfpy.decompress_numpy(data, limit=limit)
