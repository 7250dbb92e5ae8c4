"""What compression did to a field, and which tolerance keeps a statistic in place.

NaN, infinities and fill values are left out of every measure.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._create import as_floats

__all__ = ["Comparison", "Statistic", "compare", "tolerance_for"]

# In the library's order.
Statistic: TypeAlias = Literal["mean", "rms", "variance", "std", "median", "iqr"]
_STATISTICS: tuple[Statistic, ...] = get_args(Statistic)


@dataclass(frozen=True)
class Comparison:
    """How a decoded field differs from its original.

    `count` places hold ordinary values, and `mismatches` of the others changed. `bias` is the mean
    of decoded less original, and `original` and `decoded` hold each statistic.
    """

    count: int
    mismatches: int
    range: float
    max_error: float
    max_pointwise_error: float
    rmse: float
    psnr: float
    bias: float
    original: dict[Statistic, float]
    decoded: dict[Statistic, float]


def compare(original: ArrayLike, decoded: ArrayLike, *, missing: float | None = None) -> Comparison:
    """Measure the errors of a field against an original of the same shape. It decodes both."""
    fields = [as_floats(x, missing=missing) for x in (original, decoded)]
    before, after = (as_floats(x, np.result_type(*fields)) for x in fields)
    counts, errors, *statistics = _native.compare(before, after, missing)
    old, new = (dict(zip(_STATISTICS, each, strict=True)) for each in statistics)
    return Comparison(*counts, *errors, old, new)


def tolerance_for(
    x: ArrayLike, statistic: Statistic, change: float, *, missing: float | None = None
) -> float:
    """The largest absolute tolerance under which `statistic` cannot move by more than `change`."""
    if statistic not in _STATISTICS:
        raise ValueError(f"{statistic!r} is not one of {_STATISTICS}")
    values = as_floats(x, missing=missing)
    return _native.tolerance_for(values, _STATISTICS.index(statistic), change, missing)
