"""A series' past, in rings of chunks, so that a window changes one small record.

Time here is a window's number: its end over `STEP_MS`. An age counts windows back from the present.
"""

from math import isnan, nan

import numpy as np

from barncast.arrays import Floats, Ints, Records, kernel
from barncast.times import FOREVER, HOUR_MS, STEP_MS

HOUR = HOUR_MS // STEP_MS
DAY = 24 * HOUR

DAYS_KEPT = 10
LEVEL_HOURS = 24 * DAYS_KEPT + 10
DETAIL_WINDOWS = 3
DETAIL_CHUNKS = DAY // DETAIL_WINDOWS + 2
"""Enough to hold the longest forecast until it falls due."""
RECALLED = (DAYS_KEPT + 3) * DAY
"""The length of a recalled series. NaN pads it, so that no feature of a training origin reads beyond it."""

NO_CHUNK = np.iinfo(np.int32).min

LOW, MEDIAN, HIGH, BY_RIDGE, BY_NETWORK, BY_MODEL, _ISSUED = range(7)
"""What is kept of a forecast, to be checked: its band, and the medians that were blended."""

BLANK_LEVELS = np.array((NO_CHUNK, nan), [("hour", "<i4"), ("level", "<f4", HOUR)])
BLANK_DETAILS = np.array(
    (NO_CHUNK, nan, NO_CHUNK, nan),
    [
        ("last_chunk", "<i4"),
        ("last", "<f4", DETAIL_WINDOWS),  # the window's last reading; NaN unless the window was measured
        ("issued_chunk", "<i4"),  # a number of its own, as forecasts are issued in a later pass
        ("issued", "<f4", (DETAIL_WINDOWS, _ISSUED)),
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
def record_last(ring: Records, window: int, last: float) -> None:
    number, place = divmod(window, DETAIL_WINDOWS)
    chunk = ring[number % DETAIL_CHUNKS]
    if chunk.last_chunk != number:
        chunk.last_chunk = number
        for other in range(DETAIL_WINDOWS):
            chunk.last[other] = nan
    chunk.last[place] = last


@kernel
def recall(numbers: Ints, chunks: Floats, window: int, since: int, by_age: Floats) -> None:
    """Unrolls one field of a ring, newest first. What is unknown, or older than `since`, is NaN."""
    for age in range(len(by_age)):
        by_age[age] = nan
    size, oldest_age = chunks.shape[1], min(window - since, len(by_age) - 1)
    number, newest = divmod(window, size)
    at = number % len(numbers)
    for back in range(min(len(numbers), oldest_age // size + 2)):
        if numbers[at] == number - back:
            start_age = newest + back * size
            for place in range(max(0, start_age - oldest_age), min(size, start_age + 1)):
                by_age[start_age - place] = chunks[at, place]
        at = (at or len(numbers)) - 1


@kernel
def recall_levels(levels: Records, slot: int, window: int, since: int, by_age: Floats) -> None:
    """Slot -1 is a series that the house lacks, and gives only NaN."""
    ring = levels[max(slot, 0)]
    recall(ring["hour"], ring["level"], window, since if slot >= 0 else FOREVER, by_age)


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
