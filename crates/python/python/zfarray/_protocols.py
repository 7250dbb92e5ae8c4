"""What NumPy's functions and operators do with a compressed array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from ._native import Blocks
from ._pieces import boxes
from ._reductions import Reductions
from ._types import Values

_IN_PLACE = {np.add, np.subtract, np.multiply, np.divide}
_ASSOCIATIVE = {
    np.add,
    np.multiply,
    np.minimum,
    np.maximum,
    np.fmin,
    np.fmax,
    np.logical_and,
    np.logical_or,
}
_METHODS: dict[Callable[..., Any], str] = {
    np.all: "all",
    np.amax: "max",
    np.amin: "min",
    np.any: "any",
    np.max: "max",
    np.mean: "mean",
    np.min: "min",
    np.nanmax: "_nanmax",
    np.nanmean: "_nanmean",
    np.nanmin: "_nanmin",
    np.nansum: "_nansum",
    np.prod: "prod",
    np.std: "std",
    np.sum: "sum",
    np.var: "var",
}
_METHOD_KEYWORDS = {"axis", "dtype", "out", "ddof", "keepdims"}
_WITHOUT_VALUES: set[Callable[..., Any]] = {
    np.empty_like,
    np.full_like,
    np.iscomplexobj,
    np.isrealobj,
    np.ndim,
    np.ones_like,
    np.shape,
    np.size,
    np.zeros_like,
}


def _replace(item: Any, convert: Callable[[Blocks], Values]) -> Any:
    if isinstance(item, Blocks):
        return convert(item)
    if type(item) in (list, tuple):
        return type(item)(_replace(each, convert) for each in item)
    if type(item) is dict:
        return {name: _replace(each, convert) for name, each in item.items()}
    return item


def decoded(array: Blocks) -> Values:
    """A read-only copy, so that a write which would never reach the array is an error."""
    values: Values = array[...]
    values.flags.writeable = False
    return values


def _stand_in(array: Blocks) -> Values:
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


class Protocols(Reductions, NDArrayOperatorsMixin):
    """Results are NumPy arrays, unless they go into a compressed one, as with `+=` or `out=`."""

    __slots__ = ()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Values:
        if copy is False:
            raise ValueError("a compressed array cannot become a NumPy array without a copy")
        return np.asarray(self[...], dtype)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        is_first = bool(args) and args[0] is self
        if is_first and function in _METHODS and kwargs.keys() <= _METHOD_KEYWORDS:
            return getattr(self, _METHODS[function])(*args[1:], **kwargs)
        if isinstance(target := kwargs.get("out"), Blocks):
            values = target[...]
            function(*_replace(args, decoded), **_replace({**kwargs, "out": values}, decoded))
            target[...] = values
            return target
        if function is np.result_type:
            return function(*_replace(args, _stand_in))
        if is_first and function in _WITHOUT_VALUES:
            args = (_stand_in(self), *args[1:])
        return function(*_replace(args, decoded), **_replace(kwargs, decoded))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        outputs = kwargs.get("out", ())
        if any(isinstance(output, Blocks) for output in outputs):
            if method != "__call__" or len(outputs) > 1 or ufunc.signature:
                return NotImplemented
            return kwargs.pop("out")[0]._compute(ufunc, inputs, kwargs)
        if method == "at" and isinstance(inputs[0], Blocks):
            return NotImplemented
        if (
            method == "reduce"
            and ufunc in _ASSOCIATIVE
            and kwargs.keys() <= {"axis", "dtype", "keepdims"}
        ):
            return self._reduce(ufunc, **{"axis": 0 if self.shape else None, **kwargs})
        return getattr(ufunc, method)(*_replace(inputs, decoded), **_replace(kwargs, decoded))

    def _compute(self, ufunc: np.ufunc, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Store a ufunc's result in this array."""
        # Python's numbers stay as they are, and so take the array's type.
        operands = [x if isinstance(x, Blocks | int | float) else np.asarray(x) for x in inputs]
        shapes = [np.shape(x) for x in (*operands, kwargs.get("where", True))]
        if np.broadcast_shapes(self.shape, *shapes) != self.shape:
            raise ValueError(f"shapes {shapes[:-1]} do not broadcast to the output's {self.shape}")
        if ufunc in _IN_PLACE and operands[0] is self and not kwargs and self._suits(operands[1]):
            self._apply(ufunc.__name__, operands[1])
            return self

        def part(operand: Any, key: Any) -> Any:
            if isinstance(operand, Blocks):
                return operand[key]
            return (
                operand
                if isinstance(operand, int | float)
                else np.broadcast_to(operand, self.shape)[key]
            )

        operands = [
            x[...] if isinstance(x, Blocks) and x.shape != self.shape else x for x in operands
        ]
        if (where := kwargs.pop("where", True)) is not True:
            # The other cells may be another thread's, so they must not be written at all.
            kind: Any = "safe" if isinstance(where, np.ndarray) else "unsafe"
            mask = np.broadcast_to(np.asarray(where).astype(bool, casting=kind), self.shape)
            chosen = np.empty(np.count_nonzero(mask), self.dtype)
            self[mask] = ufunc(*(part(x, mask) for x in operands), out=chosen, **kwargs)
            return self

        # Working on a copy leaves this array whole after an error or Ctrl-C.
        result = type(self)(self._copy())
        for cuts in boxes(self.shape):
            box = (*cuts, ...)
            values = self[box]
            parts = (values if x is self else part(x, box) for x in operands)
            ufunc(*parts, out=values, **kwargs)
            result[box] = values
        self._swap(result)
        return self

    def _suits(self, operand: Any) -> bool:
        """Whether the native operators give NumPy's result, without a large temporary."""
        if isinstance(operand, int | float) and not isinstance(operand, np.generic):
            return True
        if isinstance(operand, Blocks) and operand.shape == self.shape:
            return operand.dtype == self.dtype
        own = operand.dtype.newbyteorder("=") == self.dtype
        return bool(
            own or (operand.ndim == 0 and np.result_type(operand.dtype, self.dtype) == self.dtype)
        )
