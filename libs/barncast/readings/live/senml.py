"""SenML in JSON, as in RFC 8428."""

import math
from functools import lru_cache
from itertools import compress, repeat
from operator import attrgetter, is_
from typing import Any

import numpy as np
from msgspec import Struct

from barncast.arrays import Bools, Floats, Ints
from barncast.errors import InputError
from barncast.readings.checks import shown
from barncast.readings.live.decoding import items_in
from barncast.readings.live.points import (
    MAX_SERIES,
    Coded,
    Envelope,
    Field,
    Points,
    Said,
    clipped,
    coded,
    coded_numbers,
    number_of,
    refuse_many,
)
from barncast.readings.routing import Source
from barncast.titles import meaning

_ABSENT, _NO_VALUE = -math.inf, object()
_RELATIVE_BELOW_S = 2**28
_UNITS = {"%": "/", "/100": "%"}
"""In SenML, `%` is a ratio from 0 to 1."""


class _Record(Struct, forbid_unknown_fields=True, gc=False):
    bn: str | None = None
    bu: str | None = None
    bt: float = _ABSENT
    bv: float = _ABSENT
    n: str = ""
    u: str = ""
    t: float = 0.0
    v: Any = _NO_VALUE


def parse_senml(body: bytes, envelope: Envelope) -> Points:
    records, places, faults = items_in(body, _Record, _mended)
    names = coded(map(attrgetter("bn", "bu", "n", "u"), records))
    (name_of, base_names), (unit_of, base_units) = _base_texts(names, 0), _base_texts(names, 1)
    own_of, own = coded([key[2:] for key in names.distinct])
    base_of, bases = coded_numbers(name_of * len(base_units) + unit_of)
    codes, pairs = coded_numbers(base_of * len(own) + own_of[names.codes])
    refuse_many(len(pairs), "series", MAX_SERIES)
    own, outside = (
        [(clipped(name), clipped(unit)) for name, unit in own],
        Source(*map(clipped, envelope.source)),
    )
    texts = [(base_names[base // len(base_units)], base_units[base % len(base_units)]) for base in bases]
    series = [_series(texts[pair // len(own)], own[pair % len(own)], outside) for pair in pairs]

    with np.errstate(over="ignore", invalid="ignore"):
        times = _base_numbers([record.bt for record in records])
        if any(offsets := [record.t for record in records]):
            times += offsets
        times[times < _RELATIVE_BELOW_S] += envelope.received_ms / 1000

    values = [record.v for record in records]
    base_values = _base_numbers([record.bv for record in records])
    for at in np.flatnonzero(base_values).tolist():
        values[at] = _sum(float(base_values[at]), values[at])
    point_of: Ints = np.arange(len(records))
    if any(map(is_, values, repeat(_NO_VALUE))):
        has_value = [value is not _NO_VALUE for value in values]
        point_of, values = point_of[has_value], list(compress(values, has_value))
    sources, fields = [one[0] for one in series], [one[1] for one in series]
    return Points(
        Coded(codes, sources), times, places, point_of, Coded(codes[point_of], fields), values, faults
    )


def _in_force(column: Any, is_set: Bools) -> Any:
    """A base field lasts until a record replaces it. Before the first, it is 0."""
    return np.concatenate(([0], column[is_set]))[np.cumsum(is_set)]


def _base_numbers(column: list[float]) -> Floats:
    if column[:1] == [_ABSENT] and column.count(_ABSENT) == len(column):
        return np.zeros(len(column))
    numbers = np.fromiter(column, float, len(column))
    return _in_force(numbers, numbers != _ABSENT)


def _base_texts(names: Coded[Any], at: int) -> Coded[str]:
    codes, texts = coded([None, *(key[at] for key in names.distinct)])
    column = codes[1:][names.codes]
    return Coded(_in_force(column, column > 0), [clipped(text or "") for text in texts])


@lru_cache(maxsize=1 << 15)
def _series(base: Field, own: Field, outside: Source) -> tuple[Said, Field]:
    base_name, name, unit = base[0], own[0], own[1] or base[1]
    if base_name and name and ":" not in name and "/" not in name:
        device = base_name.rstrip(":/._-")
    else:
        whole = base_name + name
        cut = max(whole.rfind(":"), whole.rfind("/"))
        device, name = whole[: max(cut, 0)], whole[cut + 1 :]
        if whole.startswith("urn:") and unit and meaning(name) is None:
            device, name = (
                whole.rstrip(":/"),
                unit,
            )  # the name is the device's, and the unit tells its values apart
    return Source(device or outside.device, outside.house), (name, _UNITS.get(unit, unit))


def _sum(base: float, value: Any) -> Any:
    number = _number(value)
    return value if math.isnan(number) else round(base + number, 9)


def _number(value: Any) -> float:
    """NaN unless it is a finite number."""
    try:
        number = number_of(value) if type(value) in (str, int, float) else math.nan
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _mended(record: dict[str, Any]) -> dict[str, Any]:
    """Never rejects one record, since those after it rest on its base fields."""
    for key in record:
        if key.endswith("_"):
            raise InputError(
                f"the pack has the key {shown(key)}, which a reader must understand; barncast does not"
            )
    mended: dict[str, Any] = {}
    for key, value in record.items():
        if key in ("bn", "bu", "n", "u") and value is not None:
            mended[key] = str(value) if type(value) in (str, int) else "\0"  # which no name may hold
        elif key in ("bt", "bv", "t") and value is not None:
            mended[key] = _number(value)
        elif key == "v" or (key in ("vs", "vb") and "v" not in record):
            mended["v"] = value
    return mended
