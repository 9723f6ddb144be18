"""Moments in a series' past that resemble the present, and what followed them.

A set of analogues is a list of ages with a weight for each. `level` runs back from the origin, so nothing
here can see the future.
"""

from math import isnan

import numpy as np

from barncast.arrays import Floats, Ints, kernel
from barncast.forecast.history import DAY, DAYS_KEPT, HOUR

_FADE_PER_DAY = 0.85
_DAYS = np.arange(1, DAYS_KEPT + 1)
_SHIFTS = np.array([-24, -17, -12, -8, -5, -3, -1, 0, 1, 3, 5, 8, 12, 17, 24])

SAME_TIME_AGES = _DAYS * DAY
SAME_TIME_WEIGHTS = _FADE_PER_DAY ** (_DAYS - 1)

NEAR_TIME_AGES = np.add.outer(SAME_TIME_AGES, _SHIFTS).ravel()
"""Within two hours of this time of day."""
NEAR_TIME_WEIGHTS = np.repeat(SAME_TIME_WEIGHTS, len(_SHIFTS))
_HOURS_OFF = np.tile(_SHIFTS / HOUR, DAYS_KEPT)

ECHO_AGES = np.arange(1, 4 * HOUR + 1)
"""The last hours, in which a controller's cycle repeats."""

_SLOPE_STEPS = 4
_ECHO_STEPS = 8


@kernel
def weigh_by_level(level: Floats, level_unit: float, weights: Floats) -> None:
    """Weights for `SAME_TIME_AGES` that favour days with the present level."""
    for index, age in enumerate(SAME_TIME_AGES):
        weights[index] = SAME_TIME_WEIGHTS[index] / (1 + ((level[age] - level[0]) / level_unit) ** 2)


@kernel
def weigh_by_course(
    level: Floats, partner: Floats, partner_rate: float, level_unit: float, slope_unit: float, weights: Floats
) -> None:
    """Weights for `NEAR_TIME_AGES` that favour the present level, slope, time of day and partner's level."""
    slope = level[0] - level[_SLOPE_STEPS]
    per_level, per_slope, per_partner = 1.5 / level_unit, 2 / slope_unit, 1.2 * partner_rate / level_unit
    for index, age in enumerate(NEAR_TIME_AGES):
        level_gap = (level[age] - level[0]) * per_level
        slope_gap = (level[age] - level[age + _SLOPE_STEPS] - slope) * per_slope
        partner_gap = (partner[age] - partner[0]) * per_partner
        distance = 1 + level_gap**2 + slope_gap**2 + _HOURS_OFF[index] ** 2
        distance += 0.0 if isnan(partner_gap) else partner_gap**2
        weights[index] = NEAR_TIME_WEIGHTS[index] / distance**2


@kernel
def weigh_echoes(level: Floats, step_unit: float, weights: Floats) -> None:
    """Weights for `ECHO_AGES` that favour moments which the same few steps led up to."""
    for index in range(len(ECHO_AGES)):
        weights[index] = 0.3 * abs(level[index + 1] - level[0])
    for back in range(_ECHO_STEPS):
        step, then = level[back] - level[back + 1], level[back + 1 :]
        for index in range(len(ECHO_AGES)):
            weights[index] += abs(then[index] - then[index + 1] - step) / _ECHO_STEPS
    for index in range(len(ECHO_AGES)):
        weights[index] = 1 / (0.2 + weights[index] / step_unit) ** 4


@kernel
def what_followed(
    level: Floats, ages: Ints, weights: Floats, steps: int, doubt: float
) -> tuple[float, float]:
    """The weighted mean change in the `steps` after each analogue, and its mean size.

    `doubt` is the weight of one more analogue that did not change: poor matches then say little.
    """
    total, size, weight = 0.0, 0.0, doubt
    for index in range(len(ages)):
        age = ages[index]
        if age >= steps:
            change = weights[index] * (level[age - steps] - level[age])
            if not isnan(change):
                total += change
                size += abs(change)
                weight += weights[index]
    return total / weight, size / weight


@kernel
def usual_offset(level: Floats) -> float:
    """How far above the present level the series has been at this time of day."""
    total, weight = 0.0, 1e-9
    for index, age in enumerate(SAME_TIME_AGES):
        if not isnan(level[age]):
            total += SAME_TIME_WEIGHTS[index] * (level[age] - level[0])
            weight += SAME_TIME_WEIGHTS[index]
    return total / weight
