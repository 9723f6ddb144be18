"""The times of a body's points, in UTC."""

import contextlib
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import repeat
from operator import sub
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.readings.checks import EARLIEST_MS, LATEST_MS, MAX_CLOCK_SKEW_MS, checked_time, shown
from barncast.readings.dates import epoch_ms, read_time
from barncast.readings.live.points import Envelope, coded
from barncast.times import SECOND_MS

_NS_PER_MS = 10**6
_NS_IN = {
    "ns": 1,
    "n": 1,
    "us": 10**3,
    "u": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONED = list[Annotated[datetime, msgspec.Meta(tz=True)]]
_ROUNDING_S = 5e-7
"""As a float, 1773129600.123 is a little less."""


def read_stamps(
    times: Sequence[Any] | Floats, envelope: Envelope, zone_of: Callable[[int], str | None]
) -> tuple[Ints, dict[int, str]]:
    """Each point's time, and for the points that have none, the cause."""
    if envelope.precision and envelope.precision not in _NS_IN:
        raise InputError(f"the precision {shown(envelope.precision)} is not one of ns, us, ms, s")
    unit_ns, latest_ms = _NS_IN.get(envelope.precision), envelope.received_ms + MAX_CLOCK_SKEW_MS
    times_ms: Ints = np.zeros(len(times), np.int64)
    with contextlib.suppress(ValueError, OverflowError, msgspec.ValidationError):
        times_ms = _all_alike(times, unit_ns, envelope.received_ms)
    causes, read = {}, dict[tuple[str, str | None], tuple[int, str]]()
    for point in np.flatnonzero((times_ms < EARLIEST_MS) | (times_ms > latest_ms)).tolist():
        if (time := times[point]) is None:
            times_ms[point] = envelope.received_ms
            continue
        text = str(time) if isinstance(time, str | int | float) else f"({type(time).__name__})"
        if (key := (text, zone_of(point))) not in read:
            try:
                read[key] = checked_time(_read_one(*key, unit_ns, latest_ms), latest_ms), ""
            except ValueError as error:
                read[key] = 0, f"time {shown(text)} {error}"
        times_ms[point], cause = read[key]
        if cause:
            causes[point] = cause
    return times_ms, causes


def _all_alike(times: Sequence[Any] | Floats, unit_ns: int | None, received_ms: int) -> Ints:
    """The quick way, for the usual kinds of column. What it gets wrong is out of range, and is read again."""
    if isinstance(times, np.ndarray):
        return epoch_ms(np.nan_to_num(times.clip(0, 2.0**62)) + _ROUNDING_S).astype(np.int64)
    kinds = set(map(type, times))
    if kinds == {int}:
        numbers = np.fromiter(times, np.int64, len(times)).clip(min=0)
        if unit_ns is None:
            return epoch_ms(numbers)
        if unit_ns < _NS_PER_MS:
            return numbers // (_NS_PER_MS // unit_ns)
        unit_ms = unit_ns // _NS_PER_MS
        return numbers.clip(max=LATEST_MS // unit_ms) * unit_ms
    if kinds == {str}:
        codes, texts = coded(times)
        return _zoned_ms(texts)[codes]
    return np.full(len(times), received_ms if kinds == {type(None)} else 0)


def _zoned_ms(texts: list[str]) -> Ints:
    spans = map(sub, msgspec.convert(texts, _ZONED), repeat(_EPOCH))
    seconds = np.array([span.total_seconds() for span in spans])
    return np.floor((seconds + _ROUNDING_S) * SECOND_MS).astype(np.int64)


def _read_one(text: str, zone: str | None, unit_ns: int | None, latest_ms: int) -> int:
    if len(text) > 100:
        raise ValueError("is too long")
    with contextlib.suppress(ValueError, OverflowError):
        number = int(text) if text.isdecimal() else float(text)
        if unit_ns:
            return int(number * unit_ns // _NS_PER_MS)
        if math.isfinite(number):
            return int(epoch_ms(number if type(number) is int else max(number, 0) + _ROUNDING_S))
    with contextlib.suppress(ValueError, msgspec.ValidationError):
        return int(_zoned_ms([text])[0])
    time_ms, is_local = read_time(text)
    return _in_utc(time_ms, zone, latest_ms) if is_local else time_ms


def _in_utc(local_ms: int, zone: str | None, latest_ms: int) -> int:
    """Of an hour that the clocks repeat, takes the last pass that has come."""
    seconds = checked_time(local_ms, LATEST_MS) // SECOND_MS
    if zone is None:
        raise ValueError("has no zone, and its farm has no timezone in the config")
    clock = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=ZoneInfo(zone))
    first_ms, second_ms = (
        local_ms + (int(clock.replace(fold=fold).timestamp()) - seconds) * SECOND_MS for fold in (0, 1)
    )
    if second_ms < first_ms:
        raise ValueError(f"is skipped by the clock change in {zone}")
    return second_ms if second_ms <= latest_ms else first_ms
