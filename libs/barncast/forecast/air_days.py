"""Keeps four days of hourly means for each place that measures a pollutant, and gives them as a day ends."""

import numpy as np

from barncast.air.next_day.hours import HOURS, VARIABLES
from barncast.air.standards import POLLUTANTS
from barncast.arrays import Bools, Floats, Ints, Record, Records, kernel
from barncast.stream.state import blank_row
from barncast.times import DAY_MS, HOUR_MS, STEP_MS

_UNSEEN, _POLLUTANTS = -1, len(POLLUTANTS)

# Apart, so that a window saves only the first.
BLANK_HOUR = blank_row(hour=_UNSEEN, day=0, totals=np.zeros(len(VARIABLES)), counts=np.zeros(len(VARIABLES)))
BLANK_DAYS = blank_row(means=np.full((HOURS, len(VARIABLES)), np.nan, np.float32))


@kernel
def keep_hours(
    hours: Records, days: Records, slots: Ints, starts_ms: Ints, values: Floats
) -> tuple[Bools, list[int], list[Floats]]:
    """Which samples closed an hour; those that were a day's first to end in it; and the hours before each."""
    closed, origins, pasts = np.zeros(len(slots), np.bool_), [], []
    for at in range(len(slots)):
        now, means = hours[slots[at]], days[slots[at]].means
        hour, day = starts_ms[at] // HOUR_MS, (starts_ms[at] + STEP_MS) // DAY_MS
        if now.hour == _UNSEEN or abs(hour - now.hour) > HOURS:
            closed[at], now.hour = now.hour != _UNSEEN, _UNSEEN
            means[:], now.totals[:], now.counts[:] = np.nan, 0, 0
            if np.isnan(values[at, :_POLLUTANTS]).all():
                continue
            now.hour, now.day = hour, day
        before, is_early = now.hour, hour < day * 24
        if is_early:  # the window that ends at midnight belongs to the old day
            _add(now, means, hour, values[at])
        if day > now.day:
            now.day = day
            _close(now, means, day * 24)
            origins.append(at)
            pasts.append(means[(np.arange(HOURS) + day * 24) % HOURS])
        if not is_early:
            _add(now, means, hour, values[at])
        closed[at] |= now.hour != before
    return closed, origins, pasts


@kernel
def _add(now: Record, means: Floats, hour: int, values: Floats) -> None:
    _close(now, means, hour)
    for at in range(len(values)):
        if hour == now.hour and not np.isnan(values[at]):
            now.totals[at] += values[at]
            now.counts[at] += 1


@kernel
def _close(now: Record, means: Floats, hour: int) -> None:
    while now.hour < hour:
        for at in range(means.shape[1]):
            means[now.hour % HOURS, at] = now.totals[at] / now.counts[at]
            now.totals[at] = now.counts[at] = 0
        now.hour += 1
