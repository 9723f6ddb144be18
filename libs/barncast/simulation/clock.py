"""The farm's time of day and calendar."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from barncast.arrays import Floats, Ints
from barncast.times import DAY_MS, MINUTE_MS, SECOND_MS

_EPOCH = date(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)
_ZONES_CHANGE_EVERY_MS = 30 * MINUTE_MS


def local_date(time_ms: int, zone: str) -> date:
    return _local(time_ms, zone).date()


def days_since(first: date, times_ms: Ints, zone: str) -> Floats:
    """Days on the farm's clocks since the midnight that began `first`."""
    spells, spell_of_time = np.unique(times_ms // _ZONES_CHANGE_EVERY_MS, return_inverse=True)
    offsets = [_local(spell * _ZONES_CHANGE_EVERY_MS, zone).utcoffset() for spell in spells.tolist()]
    offsets_ms = np.array(offsets, "timedelta64[ms]").astype(np.int64)
    return (times_ms + offsets_ms[spell_of_time]) / DAY_MS - (first - _EPOCH).days


def solar_days(times_ms: Ints, zone: str) -> Floats:
    """Days since 1970 by the sun, which knows no summer time."""
    midwinter = datetime(2025, 1, 1, tzinfo=ZoneInfo(zone))
    return (times_ms + (midwinter.utcoffset() or timedelta()) / _MILLISECOND) / DAY_MS


def _local(time_ms: int, zone: str) -> datetime:
    return datetime.fromtimestamp(time_ms // SECOND_MS, ZoneInfo(zone))
