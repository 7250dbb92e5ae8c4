"""How much of each value an array or a stream keeps."""

import math
import operator
from dataclasses import dataclass
from typing import Any, Self, TypedDict


class ModeOptions(TypedDict, total=False):
    """The keywords of `Mode`, of which exactly one must be given."""

    rate: float | None
    precision: int | None
    accuracy: float | None
    lossless: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class Mode:
    """One way to trade size for accuracy.

    `rate` fixes the bits per value, `precision` the bit planes of each block, and `accuracy` the
    largest absolute error. `lossless=True` keeps every bit.
    """

    rate: float | None = None
    precision: int | None = None
    accuracy: float | None = None
    lossless: bool = False

    def __post_init__(self) -> None:
        if len(given := self.options()) != 1:
            raise ValueError(
                "give exactly one of rate=, precision=, accuracy= and lossless=True, "
                f"not {' and '.join(given) or 'none'}"
            )

    def __repr__(self) -> str:
        return f"Mode({self})"

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.options().items())

    def options(self) -> dict[str, Any]:
        """The keyword that makes this mode, with a plain number that JSON can hold."""
        given: dict[str, Any] = {"lossless": True} if self.lossless else {}
        if self.rate is not None:
            given["rate"] = float(self.rate)
        if self.precision is not None:
            given["precision"] = operator.index(self.precision)
            if not 1 <= self.precision <= 64:
                raise ValueError(f"precision {self.precision} is not from 1 to 64")
        if self.accuracy is not None:
            given["accuracy"] = float(self.accuracy)
        for name in given.keys() & {"rate", "accuracy"}:
            if not 0 < given[name] < math.inf:
                hint = "; lossless=True keeps every bit" if name == "accuracy" else ""
                raise ValueError(f"{name} {given[name]} is not positive and finite{hint}")
        return given

    def _named(self) -> tuple[str, float]:
        return self.options().popitem()

    @classmethod
    def _from_named(cls, name: str, number: float) -> Self:
        kind: Any = {"precision": int, "lossless": bool}.get(name, float)
        return cls(**{name: kind(number)})
