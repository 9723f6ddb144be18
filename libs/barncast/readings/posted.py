"""barncast's own JSON: an array of readings in the long form."""

import json
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from barncast.arrays import Records
from barncast.errors import InputError
from barncast.farms.directory import Directory
from barncast.quantities import Quantity
from barncast.readings.checks import (
    LATEST_MS,
    MAX_CLOCK_SKEW_MS,
    checked_quantity,
    checked_series,
    checked_time,
    checked_value,
    folded,
    refuse_crowded_houses,
    shown,
)
from barncast.readings.dates import read_time
from barncast.readings.numbers import read_number
from barncast.stream.block import READING
from barncast.stream.names import Names, Path
from barncast.times import SECOND_MS

MAX_ITEMS = 500_000
MAX_TEXT_LENGTH = 500

_NAME_KEYS = ("farm", "house", "sensor", "quantity", "unit")
_KEYS = frozenset((*_NAME_KEYS, "time", "value"))
_KINDS = {type(None): "null", bool: "a boolean", float: "a fraction", list: "an array", dict: "an object"}
_REMEDY = 'send an array like [{"house": "h1", "quantity": "temperature_c", "value": 21.5}]'


class RejectedItem(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    cause: str
    text: str
    """The item as JSON, cut to `MAX_TEXT_LENGTH`."""


def parse_json(
    body: bytes, names: Names, directory: Directory, now_ms: int
) -> tuple[Records, list[RejectedItem]]:
    """`READING` rows in the order of the array, and the items that were left out.

    Raises InputError if the body as a whole cannot be used.
    """
    reader = _ItemReader(directory, now_ms)
    readings, rejected = [], []
    try:
        for index, item in enumerate(_items(body)):
            try:
                readings.append(reader.read(item))
            except ValueError as error:
                rejected.append(RejectedItem(index, str(error), json.dumps(item)[:MAX_TEXT_LENGTH]))
    except RecursionError:
        raise InputError(f"the body is nested too deeply; {_REMEDY}") from None
    paths = dict.fromkeys(path for path, _, _ in readings)
    refuse_crowded_houses(paths)
    return np.array([(names.id(path), time, value) for path, time, value in readings], READING), rejected


def _items(body: bytes) -> list[Any]:
    try:
        items = json.loads(body)
    except ValueError as error:
        raise InputError(f"the body is not valid JSON ({error}); {_REMEDY}") from None
    if not isinstance(items, list):
        raise InputError(f"the body is not a JSON array; {_REMEDY}")
    if len(items) > MAX_ITEMS:
        raise InputError(f"the body has more than {MAX_ITEMS:,} items; send them in several requests")
    return items


class _ItemReader:
    """Reads the items of one body. Names and times recur, so each is checked once."""

    def __init__(self, directory: Directory, now_ms: int) -> None:
        self._directory = directory
        self._now_ms = now_ms
        self._latest_ms = now_ms + MAX_CLOCK_SKEW_MS
        self._series: dict[tuple[str, ...], tuple[Path, Quantity]] = {}
        self._times_ms: dict[str, int] = {}

    def read(self, item: object) -> tuple[Path, int, float]:
        """Raises ValueError with the cause."""
        if not isinstance(item, dict):
            raise ValueError("the item is not an object")
        if not _KEYS.issuperset(item):
            item = _with_known_keys(item)
        path, quantity = self._read_series(item)
        return path, self._read_time(item.get("time"), path[0]), _read_value(item, quantity)

    def _read_series(self, item: dict[str, Any]) -> tuple[Path, Quantity]:
        key = tuple([name if type(name := item.get(k, "")) is str else _as_name(k, name) for k in _NAME_KEYS])
        if key not in self._series:
            farm, house, sensor, title, unit = key
            quantity = checked_quantity(f"{title} {unit}".strip())
            self._series[key] = checked_series(farm, house, sensor, quantity, self._directory), quantity
        return self._series[key]

    def _read_time(self, time: object, farm: str) -> int:
        if time is None:
            return self._now_ms
        text = str(time)
        if text not in self._times_ms:
            try:
                time_ms, is_local = read_time(text)
                if is_local:
                    return checked_time(self._in_utc(time_ms, farm), self._latest_ms)
                self._times_ms[text] = checked_time(time_ms, self._latest_ms)
            except ValueError as error:
                raise ValueError(f"time {shown(text)} {error}") from None
        return self._times_ms[text]

    def _in_utc(self, local_ms: int, farm: str) -> int:
        """Of an hour that the clocks repeat, takes the last pass that has come."""
        zone = self._directory.timezone(farm)
        if zone is None:
            raise ValueError(f"has no zone, and farm {farm!r} has no timezone in the config")
        seconds = checked_time(local_ms, LATEST_MS) // SECOND_MS
        clock = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=ZoneInfo(zone))
        first_ms, second_ms = (
            local_ms + (int(clock.replace(fold=fold).timestamp()) - seconds) * SECOND_MS for fold in (0, 1)
        )
        if second_ms < first_ms:
            raise ValueError(f"is skipped by the clock change in {zone}")
        return second_ms if second_ms <= self._latest_ms else first_ms


def _with_known_keys(item: dict[str, Any]) -> dict[str, Any]:
    """Other keys are ignored, unless one of them could be the time under another name."""
    item = {folded(key): value for key, value in item.items()}
    if "time" not in item and (unknown := item.keys() - _KEYS):
        raise ValueError(f"time is missing, and {shown(min(unknown))} is not a known key")
    return item


def _as_name(key: str, name: object) -> str:
    if name is None:
        return ""
    if type(name) is not int:
        raise ValueError(f"{key} is {_KINDS[type(name)]}, not text")
    return str(name)


def _read_value(item: dict[str, Any], quantity: Quantity) -> float:
    if "value" not in item:
        raise ValueError("value is missing")
    value = item["value"]
    if type(value) not in (float, int, str):
        raise ValueError(f"{quantity.name} is {_KINDS[type(value)]}, not a number")
    try:
        return checked_value(quantity, read_number(value) if type(value) is str else float(value))
    except OverflowError:
        raise ValueError(f"{quantity.name} {shown(str(value))} is not finite") from None
    except ValueError as error:
        raise ValueError(f"{quantity.name} {shown(str(value))} {error}") from None
