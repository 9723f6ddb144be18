"""SenML in JSON, as in RFC 8428."""

import math
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct

from barncast.arrays import Bools, Floats, Ints
from barncast.errors import InputError
from barncast.readings.checks import shown
from barncast.readings.live.decoding import items_in
from barncast.readings.live.points import Coded, Envelope, Field, Points, Said, clipped, coded
from barncast.readings.numbers import read_number
from barncast.readings.routing import Source
from barncast.readings.titles import meaning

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
    values = [record.v for record in records]
    bases = _base_numbers([record.bv for record in records])
    for at in np.flatnonzero(bases).tolist():
        values[at] = _sum(float(bases[at]), values[at])
    with np.errstate(over="ignore", invalid="ignore"):
        times = _base_numbers([record.bt for record in records]) + [record.t for record in records]
        times[times < _RELATIVE_BELOW_S] += envelope.received_ms / 1000

    names = coded(map(attrgetter("bn", "bu", "n", "u"), records))
    (name_of, base_names), (unit_of, base_units) = _base_texts(names, 0), _base_texts(names, 1)
    sizes = len(base_names), len(base_units), len(names.distinct) + 1
    keys, codes = np.unique(np.ravel_multi_index((name_of, unit_of, names.codes), sizes), return_inverse=True)
    own = [(clipped(name), clipped(unit)) for _, _, name, unit in names.distinct]
    outside = clipped(envelope.source.device)
    series = [
        _series(base_names[bn], base_units[bu], own[n], outside)
        for bn, bu, n in zip(*(part.tolist() for part in np.unravel_index(keys, sizes)), strict=True)
    ]
    point_of: Ints = np.arange(len(records))
    if _NO_VALUE in values:
        has_value = [value is not _NO_VALUE for value in values]
        point_of, values = point_of[has_value], list(compress(values, has_value))
    sources, fields = (
        Coded(codes, [one[0] for one in series]),
        Coded(codes[point_of], [one[1] for one in series]),
    )
    return Points(sources, times, places, point_of, fields, values, faults)


def _in_force(column: Any, is_set: Bools) -> Any:
    """A base field lasts until a record replaces it. Before the first, it is 0."""
    return np.concatenate(([0], column[is_set]))[np.cumsum(is_set)]


def _base_numbers(column: list[float]) -> Floats:
    numbers = np.fromiter(column, float, len(column))
    return _in_force(numbers, numbers != _ABSENT)


def _base_texts(names: Coded[Any], at: int) -> Coded[str]:
    codes, texts = coded([None, *(key[at] for key in names.distinct)])
    column = codes[1:][names.codes]
    return Coded(_in_force(column, column > 0), [clipped(text or "") for text in texts])


@lru_cache(maxsize=1 << 15)
def _series(base_name: str, base_unit: str, own: Field, outside: str) -> tuple[Said, Field]:
    name, unit = own[0], own[1] or base_unit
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
    return Source(device or outside), (name, _UNITS.get(unit, unit))


def _sum(base: float, value: Any) -> Any:
    number = _number(value)
    return value if math.isnan(number) else round(base + number, 9)


def _number(value: Any) -> float:
    try:
        return (
            read_number(value)
            if type(value) is str
            else float(value)
            if type(value) in (int, float)
            else math.nan
        )
    except (ValueError, OverflowError):
        return math.nan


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
            mended[key] = number if math.isfinite(number := _number(value)) else math.nan
        elif key == "v" or (key in ("vs", "vb") and "v" not in record):
            mended["v"] = value
    return mended
