"""NumPy's reductions, on a few MiB of decoded values at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._native import Blocks
from ._pieces import Box, axes_of, collapse, reduce
from ._types import Axis, Shape, Values


def _finish(
    result: Values, axes: Shape, dtype: DTypeLike | None, out: Values | None, keepdims: bool
) -> Any:
    shaped = result if keepdims else result.squeeze(axes)
    if out is None:
        return shaped.astype(shaped.dtype if dtype is None else dtype, copy=False)[()]
    if out.shape != shaped.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {shaped.shape}")
    out[...] = shaped
    return out


class Reductions(Blocks):
    """They take NumPy's arguments and give NaN where it does, but sums accumulate in float64."""

    __slots__ = ()

    def _reduce(
        self,
        ufunc: np.ufunc,
        axis: Axis = None,
        out: Values | None = None,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
    ) -> Any:
        axes = axes_of(self, axis)
        if dtype is None and ufunc is np.add:
            return _finish(self._total(axes), axes, self.dtype, out, keepdims)
        return _finish(reduce(self, ufunc, axes, dtype), axes, None, out, keepdims)

    def _total(self, axes: Shape) -> Values:
        return reduce(self, np.add, axes, np.float64)

    def _count(self, axes: Shape) -> int:
        return math.prod(self.shape[axis] for axis in axes)

    def _total_without_nan(self, axes: Shape) -> tuple[Values, Values]:
        """The sums, and the number of values in each."""
        lengths = [1 if axis in axes else n for axis, n in enumerate(self.shape)]
        count = np.full(lengths, self._count(axes))

        def cleared(values: Values, box: Box) -> Values:
            if (is_nan := np.isnan(values)).any():
                count[collapse(box, axes)] -= is_nan.sum(axes, keepdims=True)
                np.putmask(values, is_nan, 0)
            return values

        return reduce(self, np.add, axes, np.float64, cleared), count

    def _variance(self, axes: Shape, ddof: float) -> Values:
        mean = np.asarray(self._total(axes) / self._count(axes))

        def squares(values: Values, box: Box) -> Values:
            distances = np.asarray(values - mean[collapse(box, axes)])
            distances *= distances
            return distances

        return reduce(self, np.add, axes, term=squares) / max(self._count(axes) - ddof, 0)

    def sum(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        keepdims: bool = False,
    ) -> Any:
        """The sum along some axes, or of everything."""
        return self._reduce(np.add, axis, out, keepdims, dtype)

    def prod(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        keepdims: bool = False,
    ) -> Any:
        """The product."""
        return self._reduce(np.multiply, axis, out, keepdims, dtype)

    def min(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        """The least value. `np.nanmin` passes over NaN."""
        return self._reduce(np.minimum, axis, out, keepdims)

    def max(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        """The greatest value. `np.nanmax` passes over NaN."""
        return self._reduce(np.maximum, axis, out, keepdims)

    def any(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        """Whether any value is not zero."""
        return self._reduce(np.logical_or, axis, out, keepdims)

    def all(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        """Whether no value is zero."""
        return self._reduce(np.logical_and, axis, out, keepdims)

    def mean(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        keepdims: bool = False,
    ) -> Any:
        """The arithmetic mean."""
        axes = axes_of(self, axis)
        return _finish(
            self._total(axes) / self._count(axes), axes, dtype or self.dtype, out, keepdims
        )

    def var(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Any:
        """The variance, in two passes."""
        axes = axes_of(self, axis)
        return _finish(self._variance(axes, ddof), axes, dtype or self.dtype, out, keepdims)

    def std(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Any:
        """The standard deviation, in two passes."""
        axes = axes_of(self, axis)
        return _finish(
            np.sqrt(self._variance(axes, ddof)), axes, dtype or self.dtype, out, keepdims
        )

    def _nanmin(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        return self._reduce(np.fmin, axis, out, keepdims)

    def _nanmax(self, axis: Axis = None, out: Values | None = None, keepdims: bool = False) -> Any:
        return self._reduce(np.fmax, axis, out, keepdims)

    def _nansum(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        keepdims: bool = False,
    ) -> Any:
        axes = axes_of(self, axis)
        return _finish(self._total_without_nan(axes)[0], axes, dtype or self.dtype, out, keepdims)

    def _nanmean(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Values | None = None,
        keepdims: bool = False,
    ) -> Any:
        axes = axes_of(self, axis)
        total, count = self._total_without_nan(axes)
        with np.errstate(invalid="ignore"):
            return _finish(total / count, axes, dtype or self.dtype, out, keepdims)
