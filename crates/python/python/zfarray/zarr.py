"""Codecs for Zarr's format 3, to pass as `serializer=`. Entry points register them."""

import asyncio
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, Unpack

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from . import _native, archive
from ._create import array, loads
from ._mode import Mode, ModeOptions
from ._types import Shape, Values

__all__ = ["Archive", "Blocks", "Zfp"]


@dataclass(frozen=True)
class _Serializer(ArrayBytesCodec):
    name: ClassVar[str]
    dtypes: ClassVar[tuple[str, ...]] = ("float32", "float64")
    is_fixed_size = False

    settings: tuple[tuple[str, Any], ...]

    def _pack(self, values: Values, fill_value: Any) -> bytes:
        raise NotImplementedError

    def _unpack(self, data: Values, shape: Shape, dtype: np.dtype[Any]) -> Values:
        raise NotImplementedError

    def _with_fill(self, fill_value: Any) -> dict[str, Any]:
        """The settings, with the array's fill value as the missing one. Zero is usually data."""
        is_missing = np.isfinite(fill_value) and fill_value != 0
        return {"missing": float(fill_value) if is_missing else None, **dict(self.settings)}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data["name"] != cls.name:
            raise ValueError(f"this codec is {cls.name!r}, not {data['name']!r}")
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "configuration": dict(self.settings)}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        if (dtype := array_spec.dtype.to_native_dtype()).name not in self.dtypes:
            raise TypeError(f"the {self.name} codec takes {', '.join(self.dtypes)}, not {dtype}")
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size depends on the values")

    def _encode_sync(self, chunk_array: NDBuffer, chunk_spec: ArraySpec) -> Buffer | None:
        packed = self._pack(chunk_array.as_numpy_array(), chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(packed)

    def _decode_sync(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        shape, dtype = chunk_spec.shape, chunk_spec.dtype.to_native_dtype()
        values = self._unpack(chunk_bytes.as_numpy_array(), shape, dtype)
        if (values.shape, values.dtype.name) != (shape, dtype.name):
            raise ValueError(f"a chunk holds {values.dtype} {values.shape}, not {dtype} {shape}")
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values.astype(dtype, copy=False))

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer | None:
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)


def _nbytes(shape: Shape, dtype: np.dtype[Any]) -> int:
    return int(np.prod(shape)) * dtype.itemsize


class Blocks(_Serializer):
    """Each chunk as the bytes of a `.zfa` file, with the keywords of `zfarray.array`."""

    name = "zfarray"

    def __init__(self, *, missing: float | None = None, **mode: Unpack[ModeOptions]) -> None:
        declared = {} if missing is None else {"missing": float(missing)}
        super().__init__(tuple((Mode(**mode).options() | declared).items()))

    def _pack(self, values: Values, fill_value: Any) -> bytes:
        return array(values, **self._with_fill(fill_value)).dumps()

    def _unpack(self, data: Values, shape: Shape, dtype: np.dtype[Any]) -> Values:
        return np.asarray(loads(data, limit=_nbytes(shape, dtype)))


class Archive(_Serializer):
    """Each chunk as an archive, with the keywords of `zfarray.archive.compress`.

    The bound holds however often a part of a chunk is rewritten. A relative bound or a PSNR refers
    to the widest range that each chunk has had. `write_once=True` is a promise to write chunks only
    whole, and never from decoded values, which makes them smaller.
    """

    name = "zfarray.archive"

    def __init__(self, *, write_once: bool = False, **bound: Unpack[archive.Bound]) -> None:
        super().__init__(tuple(sorted(archive._chunk_settings(bound, write_once).items())))

    def _pack(self, values: Values, fill_value: Any) -> bytes:
        return archive._compress_chunk(values, **self._with_fill(fill_value))

    def _unpack(self, data: Values, shape: Shape, dtype: np.dtype[Any]) -> Values:
        return archive.decompress(data, limit=_nbytes(shape, dtype))


_ZFP_PARAMETERS: dict[str, dict[str, type[Any]]] = {
    "reversible": {},
    "fixed_rate": {"rate": float},
    "fixed_precision": {"precision": int},
    "fixed_accuracy": {"tolerance": float},
    "expert": {"minbits": int, "maxbits": int, "maxprec": int, "minexp": int},
}


class Zfp(_Serializer):
    """The registered `zfp` extension, as in `Zfp("fixed_rate", rate=8)`: a stream without a header.

    Its specification keeps axes of length 1 and allows four axes. Lossy modes refuse NaN.

    No zfp stream keeps a tolerance when parts of its blocks are rewritten. So "fixed_accuracy"
    warns, unless `write_once=True` promises that chunks are written whole. That is not stored.
    """

    name = "zfp"
    dtypes = ("float32", "float64", "int32", "int64")

    def __init__(
        self,
        mode: Literal["reversible", "fixed_rate", "fixed_precision", "fixed_accuracy", "expert"],
        *,
        write_once: bool = False,
        **parameters: float,
    ) -> None:
        if mode not in _ZFP_PARAMETERS:
            raise ValueError(f"{mode!r} is not one of {list(_ZFP_PARAMETERS)}")
        if parameters.keys() != (kinds := _ZFP_PARAMETERS[mode]).keys():
            raise ValueError(f"mode {mode!r} takes {list(kinds)}, not {list(parameters)}")
        if mode == "fixed_accuracy" and not write_once:
            warnings.warn(
                "zfp's tolerance holds for one write, and each write to a part of a chunk can add "
                "to the error of the rest. Use Blocks(accuracy=...), whose bound always holds, or "
                "pass write_once=True if chunks are only written whole.",
                stacklevel=2,
            )
        super().__init__(
            (("mode", mode), *((name, kind(parameters[name])) for name, kind in kinds.items()))
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        # Only whoever chooses the codec can act on its warning.
        configuration = {**data.get("configuration", {}), "write_once": True}
        return super().from_dict({**data, "configuration": configuration})

    def _named(self, shape: Shape) -> tuple[str, list[float]]:
        if len(shape) > 4:
            raise ValueError(f"the zfp codec takes chunks of up to four axes, not {shape}")
        mode, *numbers = (value for _, value in self.settings)
        return mode, numbers

    def _pack(self, values: Values, fill_value: Any) -> bytes:
        return _native.zfp_compress(
            values, self._named(values.shape), has_header=False, drops_axes=False
        )

    def _unpack(self, data: Values, shape: Shape, dtype: np.dtype[Any]) -> Values:
        return _native.zfp_decompress(data, dtype, shape, self._named(shape))
