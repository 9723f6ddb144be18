"""What every parser yields: the values of one body in columns, not yet checked."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.farms.settings import MAX_NAME_LENGTH
from barncast.readings.numbers import read_number
from barncast.readings.routing import Source

MAX_VALUES = 500_000
MAX_SERIES = 100_000
"""In one body, counting each field of each device. A new one costs ten times as much as a value."""
MAX_CAUSES = 1000
"""Further rejections in a body are only counted."""
MAX_VALUE_DEPTH = 8
MAX_TEXT_LENGTH = 500

_T = TypeVar("_T")
_Key = TypeVar("_Key", bound=Hashable)
Field: TypeAlias = tuple[str, str]
"""A name, and the unit that came with it."""
Said: TypeAlias = tuple[str, str, str, str]
"""The fields of a `Source`. A plain tuple is five times quicker to make."""


class TooLargeError(InputError):
    """The same readings would be taken in smaller parts."""


class Envelope(NamedTuple):
    """What is known of a body from outside it."""

    received_ms: int
    source: Source = Source()
    """For a format that names no device, or no house."""
    precision: str = ""
    """The unit of epoch times, where the sender declares it."""


class Coded(NamedTuple, Generic[_T]):
    """A column in which values recur, so that each is looked at once."""

    codes: Ints
    distinct: list[_T]

    def mapped(self, change: Callable[[_T], Any]) -> "Coded[Any]":
        return Coded(self.codes, list(map(change, self.distinct)))


class Fault(NamedTuple):
    """An item of a body that is not in the format."""

    place: int
    cause: str
    text: str


@dataclass
class Faults:
    first: list[Fault] = field(default_factory=list)
    count: int = 0

    def add(self, place: int, cause: object, item: _T, as_text: Callable[[_T], str]) -> None:
        self.count += 1
        if self.count <= MAX_CAUSES:
            self.first.append(Fault(place, str(cause)[:MAX_TEXT_LENGTH], as_text(item)[:MAX_TEXT_LENGTH]))


@dataclass
class Points:
    """A point is the values that one device sent for one time."""

    sources: Coded[Said]
    times: Sequence[Any] | Floats
    """For each point, as sent. None where it has no time."""
    places: Sequence[int]
    """For each point, its index in the body."""
    point_of: Ints
    """For each value."""
    fields: Coded[Field]
    values: Sequence[Any]
    faults: Faults = field(default_factory=Faults)
    are_quantities: bool = False
    """Every field is meant as a quantity, so an unknown one is a mistake, and not a battery."""
    counters: Sequence[int] = ()
    """For each point, if it is a radio uplink: the frame counter."""


def coded(column: Iterable[_Key]) -> Coded[_Key]:
    codes: defaultdict[_Key, int] = defaultdict(count().__next__)
    return Coded(np.fromiter(map(codes.__getitem__, column), np.int64), list(codes))


def coded_numbers(numbers: Ints) -> Coded[int]:
    """For numbers from 0 up. Where they are dense, marking them is several times quicker than sorting."""
    size = int(numbers.max(initial=0)) + 1
    if size > 4 * len(numbers) + 20_000:
        distinct, codes = np.unique(numbers, return_inverse=True)
        return Coded(codes, distinct.tolist())
    is_used, code_of = np.zeros(size, bool), np.empty(size, np.int64)
    is_used[numbers] = True
    distinct = np.flatnonzero(is_used)
    code_of[distinct] = np.arange(len(distinct))
    return Coded(code_of[numbers], distinct.tolist())


def numbers_in(values: Sequence[Any]) -> Floats:
    """NaN for whatever is not a plain number."""
    if set(map(type, values)) <= {float, int}:
        with contextlib.suppress(OverflowError):
            return np.fromiter(values, float, len(values))
    plain = [v if type(v) is float or (type(v) is int and -(2**62) < v < 2**62) else math.nan for v in values]
    return np.fromiter(plain, float, len(values))


def number_of(value: str | float) -> float:
    """Numeric text is a number. Raises ValueError with a cause that reads on from the value."""
    if not isinstance(value, str):
        return float(value) if abs(value) < 1e300 else math.inf
    if len(value) > MAX_TEXT_LENGTH:
        raise ValueError("is not a number")
    return read_number(value)


def clipped(name: str) -> str:
    """Still too long to pass as a name, but cheap to repeat for each value of a body."""
    return name[: MAX_NAME_LENGTH + 1]


def refuse_many(found: int, what: str = "values", limit: int = MAX_VALUES) -> None:
    if found > limit:
        raise TooLargeError(f"the body has more than {limit:,} {what}; send it in parts")


def wide_points(
    sources: Coded[Said],
    times: Sequence[Any],
    payloads: Sequence[dict[str, Any]],
    places: Sequence[int],
    faults: Faults,
) -> Points:
    """For formats in which a point is an object of names and values."""
    values = list(chain.from_iterable(map(dict.values, payloads)))
    refuse_many(len(values))
    if not {dict, list}.isdisjoint(map(type, values)):
        payloads = _flattened(payloads)
        values = list(chain.from_iterable(map(dict.values, payloads)))
    point_of = np.repeat(np.arange(len(payloads)), np.fromiter(map(len, payloads), np.int64, len(payloads)))
    fields = coded(chain.from_iterable(payloads)).mapped(lambda name: (name, ""))
    return Points(sources, times, places, point_of, fields, values, faults)


def _flattened(payloads: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """`{"probes": [{"t": 1}]}` becomes `{"probes.0.t": 1}`."""
    seen = count(1)

    def leaves(items: Iterable[tuple[Any, Any]], prefix: str, depth: int) -> Iterable[tuple[str, Any]]:
        for key, value in items:
            refuse_many(next(seen))
            name = clipped(f"{prefix}{key}")
            if value and type(value) in (dict, list) and depth < MAX_VALUE_DEPTH:
                yield from leaves(
                    value.items() if type(value) is dict else enumerate(value), f"{name}.", depth + 1
                )
            else:
                yield name, value

    return [dict(leaves(payload.items(), "", 1)) for payload in payloads]
