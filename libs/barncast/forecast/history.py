"""A series' past, in rings of hourly chunks, so that a window changes one small record.

Time here is a window's number: its end over `STEP_MS`. An age counts windows back from the present.
"""

from math import isnan, nan

import numpy as np

from barncast.arrays import Floats, Ints, Record, Records, kernel
from barncast.times import HOUR_MS, STEP_MS

HOUR = HOUR_MS // STEP_MS
DAY = 24 * HOUR

DAYS_KEPT = 10
LEVEL_HOURS = 24 * DAYS_KEPT + 10
DETAIL_HOURS = 26
"""Long enough to hold the longest forecast until it falls due."""
RECALLED = (DAYS_KEPT + 3) * DAY
"""The length of a recalled series. NaN pads it, so that no feature of a training origin reads beyond it."""

NO_HOUR = np.iinfo(np.int32).min
_UNKNOWN = np.full(HOUR, nan)

BLANK_LEVELS = np.array((NO_HOUR, _UNKNOWN), [("hour", "<i4"), ("level", "<f4", HOUR)])
BLANK_DETAILS = np.array(
    (NO_HOUR, _UNKNOWN, _UNKNOWN, _UNKNOWN),
    [
        ("hour", "<i4"),
        ("last", "<f4", HOUR),  # the window's last reading; NaN unless the window was measured
        ("low", "<f4", HOUR),  # one of the bands that were issued then, kept to be checked
        ("high", "<f4", HOUR),
    ],
)


@kernel
def record_level(ring: Records, window: int, level: float) -> None:
    """A level holds until the next one, or until the end of the hour. So short gaps leave no holes."""
    hour, place = divmod(window, HOUR)
    chunk = ring[hour % LEVEL_HOURS]
    if chunk.hour != hour:
        before = ring[(hour - 1) % LEVEL_HOURS]
        chunk.hour = hour
        for earlier in range(place):
            chunk.level[earlier] = before.level[HOUR - 1] if before.hour == hour - 1 else nan
    for later in range(place, HOUR):
        chunk.level[later] = level


@kernel
def open_details(ring: Records, window: int) -> Record:
    """The chunk of this window, emptied if it held an older hour."""
    hour = window // HOUR
    chunk = ring[hour % DETAIL_HOURS]
    if chunk.hour != hour:
        chunk.hour = hour
        for place in range(HOUR):
            chunk.last[place] = chunk.low[place] = chunk.high[place] = nan
    return chunk


@kernel
def recall(hours: Ints, chunks: Floats, window: int, since: int, by_age: Floats) -> None:
    """Unrolls one field of a ring, newest first. What is unknown, or older than `since`, is NaN."""
    for age in range(len(by_age)):
        by_age[age] = nan
    hour, newest = divmod(window, HOUR)
    at = hour % len(hours)
    for back in range(min(len(hours), len(by_age) // HOUR, hour - since // HOUR + 1)):
        if hours[at] == hour - back:
            start_age = newest + back * HOUR
            for place in range(max(0, start_age - (window - since)), min(HOUR, start_age + 1)):
                by_age[start_age - place] = chunks[at, place]
        at = (at or len(hours)) - 1


@kernel
def mean_level(level: Floats, windows: int) -> float:
    """The mean of the newest `windows`, or NaN. A long span is sampled."""
    total, count = 0.0, 0
    for age in range(0, windows, 1 + windows // 64):
        if not isnan(level[age]):
            total += level[age]
            count += 1
    return total / count if count else nan


@kernel
def mean_change(level: Floats, steps: int, windows: int, guess: float) -> float:
    """The mean absolute change over `steps` in the newest `windows`. `guess` counts as one observation."""
    total, count = guess, 1
    # Long changes overlap, so a sample will do. These strides do not fall in step with a slow sensor.
    for age in range(0, windows, 1 if steps < 6 else 5 if steps <= HOUR else 7):
        change = abs(level[age] - level[age + steps])
        if not isnan(change):
            total += change
            count += 1
    return total / count
