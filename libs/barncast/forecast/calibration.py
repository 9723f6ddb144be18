"""Keeps a tenth of the outcomes beyond each edge of a band, by checking bands that were really issued.

Each origin keeps its band at one anchor, in turn. There are 7 anchors, which divides neither an hour nor a
day, so each is checked at every time of day.
"""

from math import exp, isnan

import numpy as np

from barncast.arrays import Floats, Ints, Record, Records, kernel
from barncast.forecast.anchors import ANCHOR_POINTS, ANCHOR_STEPS, ANCHORS
from barncast.forecast.history import DETAIL_HOURS, HOUR

FIRST_REACH = np.full((ANCHORS, 2), 1.5)
"""How far a band reaches below and above its median, in expected errors."""

_TAIL = 0.1
_FIRST_RATE, _LAST_RATE, _SETTLING_CHECKS = 0.05, 0.015, 100
"""A new series finds its width fast. Later, a quick rate would only chase the last miss."""
_LEAST_REACH, _MOST_REACH = 0.25, 20.0


@kernel
def keep_band(chunk: Record, window: int, bands: Floats) -> None:
    point = ANCHOR_POINTS[window % ANCHORS]
    chunk.low[window % HOUR] = bands[0, point]
    chunk.high[window % HOUR] = bands[2, point]


@kernel
def check_bands(details: Records, window: int, outcome: float, reach: Floats, checks: Ints) -> None:
    """Widens each edge that this window's outcome has crossed, and narrows the others a little."""
    for anchor, steps in enumerate(ANCHOR_STEPS):
        hour, place = divmod(window - steps, HOUR)
        chunk = details[hour % DETAIL_HOURS]
        if (window - steps) % ANCHORS == anchor and chunk.hour == hour and not isnan(chunk.low[place]):
            rate = _LAST_RATE + (_FIRST_RATE - _LAST_RATE) * exp(-checks[anchor] / _SETTLING_CHECKS)
            checks[anchor] += 1
            for side, crossed in enumerate((outcome < chunk.low[place], outcome > chunk.high[place])):
                moved = reach[anchor, side] * exp(rate * (crossed - _TAIL))
                reach[anchor, side] = min(max(moved, _LEAST_REACH), _MOST_REACH)
