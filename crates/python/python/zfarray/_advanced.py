"""Keys with lists, arrays or masks, as row-major indices."""

import math
from typing import Any

import numpy as np

from ._types import Shape, Values


def flat_indices(shape: Shape, key: Any) -> Values:
    """What `np.arange(size).reshape(shape)[key]` is, without an array of that size."""
    items = [_checked(item) for item in (key if isinstance(key, tuple) else (key,))]
    taken = sum(map(_axes_taken, items))
    if taken > len(shape):
        raise IndexError(f"too many indices for an array with {len(shape)} axes: {taken}")
    if (ellipses := sum(item is ... for item in items)) > 1:
        raise IndexError("an index can only have one ellipsis")
    items += [...] * (1 - ellipses)

    # Each slice adds an axis of offsets. All arrays and integers together add one group of axes.
    sliced: list[Values] = []
    listed: list[Values] = []
    places, axis = [], 0
    for number, item in enumerate(items):
        count = len(shape) - taken if item is ... else _axes_taken(item)
        lengths, stride = shape[axis : axis + count], math.prod(shape[axis + count :])
        if isinstance(item, np.ndarray):
            places.append((number, len(sliced)))
            listed.append(_positions(item, lengths, axis) * stride)
        elif item is None:
            sliced.append(np.zeros(1, np.intp))
        else:
            for own in range(axis, axis + count):
                run = range(shape[own])[slice(None) if item is ... else item]
                sliced.append(
                    np.arange(run.start, run.stop, run.step) * math.prod(shape[own + 1 :])
                )
        axis += count

    try:
        np.broadcast_shapes(*(offsets.shape for offsets in listed))
    except ValueError as error:
        raise IndexError(f"the indexing arrays do not broadcast: {error}") from None
    are_adjacent = places[-1][0] - places[0][0] == len(places) - 1
    sliced.insert(places[0][1] if are_adjacent else 0, np.asarray(sum(listed[1:], listed[0])))
    flat = sliced[0]
    for offsets in sliced[1:]:
        flat = np.add.outer(flat, offsets)
    return np.asarray(flat, np.intp, order="C")


def _checked(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    indices = np.asarray(item)
    if indices.dtype.kind in "biu":
        return indices
    if indices.size == 0 and not isinstance(item, np.ndarray):
        return indices.astype(np.intp)
    raise IndexError("only integers, slices, ellipsis, None and integer or boolean arrays index")


def _axes_taken(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is ... else 1


def _positions(indices: Values, lengths: Shape, axis: int) -> Values:
    """The row-major positions that a mask or some integers pick among axes of these lengths."""
    if indices.dtype == bool:
        if indices.shape != lengths:
            raise IndexError(f"a mask of shape {indices.shape} does not match axes of {lengths}")
        return np.flatnonzero(indices)
    (length,) = lengths
    for index in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    signed = indices.astype(np.intp)
    return np.where(signed < 0, signed + length, signed)
