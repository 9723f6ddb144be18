"""What the alarm kernels find, before it is put into words."""

from typing import NamedTuple

import numpy as np

from barncast.arrays import kernel

LOW, HIGH, SILENT = 0, 1, 2
"""An event's cause. LOW and HIGH also index whatever is kept for each side of a range.

The cause of a sensor fault is its `Quality`.
"""

REPLACED = 1
"""Cleared only because a new alarm takes its place."""
RETIRED = 2
"""Cleared because its house is no longer listed, or its site was given up."""
BEHIND = 4
"""Not silent, but too late to be used."""
THERMOMETER, LAST_THERMOMETER = 8, 16
"""What a silent or faulty sensor takes with it."""
WITHOUT_A_SENSOR = 32
"""Cleared on the word of the sensors that remain."""
NOT_ESTIMATED = 64
"""Cleared because a probe has taken over from the estimate, or the house is empty."""
DOUBTED = 128
"""Beyond the limit only if a thermometer that seems to have drifted is right."""
WITH_ITS_DEVICE = 256
"""Other quantities of the sensor failed at the same time."""


class Event(NamedTuple):
    node: int
    """What it is about, as an id in Names."""
    cause: int
    raised: bool
    time_ms: int
    since_ms: int
    value: float
    limit: float
    note: int
    """A sum of the flags above."""


@kernel
def no_events() -> list[Event]:
    """An empty list whose type the compiler knows."""
    return [Event(0, 0, False, 0, 0, np.nan, np.nan, 0) for _ in range(0)]


@kernel
def excess(value: float, limit: float, side: int) -> float:
    """How far a value is beyond a limit. Negative on the safe side."""
    return value - limit if side == HIGH else limit - value
