"""Computing on an array a few MiB at a time, so that it is never decoded whole."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from ._native import Blocks
from ._types import Axis, Shape, Values

PIECE_SIZE = 1 << 19

Box: TypeAlias = tuple[slice, ...]


def boxes(shape: Shape) -> Iterator[Box]:
    """Cut a shape into boxes of whole blocks, keeping later axes whole first."""
    steps = [min(max(length, 1), 4) for length in shape]
    for axis in reversed(range(len(shape))):
        room = PIECE_SIZE * steps[axis] // math.prod(steps)
        steps[axis] = max(steps[axis], min(shape[axis], room // 4 * 4))
    cuts = zip(shape, steps, strict=True)
    return itertools.product(
        *([slice(at, at + step) for at in range(0, n, step)] for n, step in cuts)
    )


def axes_of(array: Blocks, axis: Axis) -> Shape:
    rank = len(array.shape)
    return tuple(range(rank)) if axis is None else normalize_axis_tuple(axis, rank)


def collapse(box: Box, axes: Shape) -> Any:
    """The place of a box in the result of reducing some axes to length 1."""
    return (*(slice(None) if axis in axes else cut for axis, cut in enumerate(box)), ...)


def reduce(
    array: Blocks,
    ufunc: np.ufunc,
    axes: Shape,
    dtype: DTypeLike | None = None,
    term: Callable[[Values, Box], Values] = lambda values, _: values,
) -> Values:
    """Reduce each box's `term` with an associative ufunc. The axes stay, with length 1."""

    def partial(box: Box) -> Values:
        values = term(array[(*box, ...)], box)
        return np.asarray(ufunc.reduce(values, axes, dtype, keepdims=True))

    if math.prod(array.shape) <= PIECE_SIZE:
        return partial((slice(None),) * len(array.shape))
    pieces = boxes(array.shape)
    first = partial(start := next(pieces))
    result = np.empty([1 if axis in axes else n for axis, n in enumerate(array.shape)], first.dtype)
    result[collapse(start, axes)] = first
    for box in pieces:
        target = result[collapse(box, axes)]
        if any(box[axis].start for axis in axes):
            ufunc(target, partial(box), out=target)
        else:
            target[...] = partial(box)
    return result
