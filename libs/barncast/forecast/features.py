"""What the regression sees of a series at one origin. Training and forecasting share this code.

Every feature is a distance from the origin's level, in units of the series' recent change over the horizon.
So weights carry over between seasons and batches, and a feature that is unknown can be 0.
"""

from math import cos, isnan, pi, sin

import numpy as np

from barncast.arrays import Floats, Record, kernel
from barncast.forecast.analogues import (
    ECHO_AGES,
    NEAR_TIME_AGES,
    NEAR_TIME_WEIGHTS,
    SAME_TIME_AGES,
    usual_offset,
    weigh_by_course,
    weigh_by_level,
    weigh_echoes,
    what_followed,
)
from barncast.forecast.history import DAY, HOUR, RECALLED, mean_change, mean_level

PAST = np.dtype(
    [
        ("window", "i8"),  # the present, from which ages count
        ("first_step", "f8"),  # a guess at the change in one window, for a series without a past
        ("level", "f4", RECALLED),
        ("last", "f4", 3 * DAY),
        ("partner", "f4", RECALLED),  # the house's temperature; for that itself, its humidity
        ("outdoor", "f4", 4 * DAY),
    ]
)

_LAGS = np.array([1, 2, 3, 4, 5, 6, 9])
(
    _LAST_READING,
    _DAY_MEAN,
    _USUAL_OFFSET,
    _MOMENTUM,
    _SHORT_MOMENTUM,
    _PARTNER_STEP,
    _PARTNER_QUARTER,
    _PARTNER_HOURS,
    _PARTNER_DAY,
    _OUTDOOR_QUARTER,
    _OUTDOOR_HOUR,
    _AFTER_NEAR_TIME,
    _AFTER_SAME_LEVEL,
    _AFTER_SAME_COURSE,
    _AFTER_ECHOES,
    _OFFSET_WHEN_RESTLESS,
    _CLOCK_SINE,
    _CLOCK_COSINE,
    FEATURES,
) = range(len(_LAGS), len(_LAGS) + 19)

AFTER_ANALOGUES = (_AFTER_NEAR_TIME, _AFTER_SAME_LEVEL, _AFTER_SAME_COURSE, _AFTER_ECHOES)

FIRST_WEIGHTS = np.zeros(FEATURES)
"""Where learning starts: do some of what similar moments did, and lean towards the usual level."""
FIRST_WEIGHTS[[_LAST_READING, _AFTER_SAME_COURSE, _USUAL_OFFSET]] = 0.3, 0.3, 0.1

ORIGIN = np.dtype(
    [
        ("age", "i8"),
        ("step_unit", "f8"),  # the mean absolute change in one window
        ("way_back", "f8"),  # to the day's usual range, from a level that has left it; else 0
        ("distances", "f8", FEATURES),  # the features, in the quantity's unit
        ("level_weights", "f8", len(SAME_TIME_AGES)),
        ("course_weights", "f8", len(NEAR_TIME_AGES)),
        ("echo_weights", "f8", len(ECHO_AGES)),
    ]
)

_FEATURE_LIMIT = 5.0
"""A failed fan or a new batch lies far outside what was learnt, and must not be extrapolated."""


@kernel
def describe_origin(past: Record, age: int, origin: Record) -> None:
    """Fills `origin` with all that does not depend on the horizon."""
    level, partner, outdoor = past.level[age:], past.partner[age:], past.outdoor[age:]
    now, distances = level[0], origin.distances
    origin.age = age
    origin.step_unit = mean_change(level, 1, DAY, past.first_step)
    hour_unit = _usual_change(level, HOUR, origin.step_unit)
    level_unit = _usual_change(level, 6 * HOUR, origin.step_unit)
    rate = _exchange_rate(partner, hour_unit)
    weigh_by_level(level, level_unit, origin.level_weights)
    weigh_by_course(level, partner, rate, level_unit, hour_unit, origin.course_weights)
    weigh_echoes(level, origin.step_unit, origin.echo_weights)

    for index, lag in enumerate(_LAGS):
        distances[index] = level[lag] - now
    distances[_LAST_READING] = past.last[age] - now
    distances[_DAY_MEAN] = mean_level(level, DAY) - now
    usual_range = _FEATURE_LIMIT * level_unit
    origin.way_back = distances[_DAY_MEAN] - min(max(distances[_DAY_MEAN], -usual_range), usual_range)
    distances[_USUAL_OFFSET] = usual_offset(level)
    # A smooth series goes on as it went, a noisy one turns back, and one series can be each in turn.
    smoothness = _step_correlation(level)
    distances[_MOMENTUM] = smoothness * (mean_level(level, HOUR // 2) - now)
    distances[_SHORT_MOMENTUM] = smoothness * (level[1] - now)

    distances[_PARTNER_STEP] = rate * (partner[1] - partner[0])
    distances[_PARTNER_QUARTER] = rate * (partner[3] - partner[0])
    distances[_PARTNER_HOURS] = rate * (mean_level(partner, 2 * HOUR) - partner[0])
    distances[_PARTNER_DAY] = rate * (mean_level(partner, DAY) - partner[0])
    rate = _exchange_rate(outdoor, hour_unit)
    distances[_OUTDOOR_QUARTER] = rate * (outdoor[3] - outdoor[0])
    distances[_OUTDOOR_HOUR] = rate * (outdoor[HOUR] - outdoor[0])


@kernel
def describe_horizon(past: Record, origin: Record, steps: int, features: Floats) -> tuple[float, float]:
    """Fills `features`. Gives their unit, and the size of the change to expect from this origin."""
    level, distances = past.level[origin.age :], origin.distances
    usual = _usual_change(level, steps, origin.step_unit)
    unit = 0.75 * usual + 0.25 * mean_change(level, steps, 2 * HOUR, usual)

    distances[_AFTER_NEAR_TIME], size = what_followed(level, NEAR_TIME_AGES, NEAR_TIME_WEIGHTS, steps, 0.3)
    distances[_AFTER_SAME_LEVEL], _ = what_followed(level, SAME_TIME_AGES, origin.level_weights, steps, 0.3)
    distances[_AFTER_SAME_COURSE], _ = what_followed(level, NEAR_TIME_AGES, origin.course_weights, steps, 0.2)
    distances[_AFTER_ECHOES], _ = what_followed(level, ECHO_AGES, origin.echo_weights, steps, 1.0)
    distances[_OFFSET_WHEN_RESTLESS] = distances[_USUAL_OFFSET] * (size - unit) / (size + unit)
    clock = 2 * pi * ((past.window - origin.age) % DAY) / DAY
    distances[_CLOCK_SINE] = sin(clock) * unit / 2
    distances[_CLOCK_COSINE] = cos(clock) * unit / 2

    for index in range(FEATURES):
        feature = distances[index] / unit
        features[index] = 0.0 if isnan(feature) else min(max(feature, -_FEATURE_LIMIT), _FEATURE_LIMIT)
    return unit, 0.6 * unit + 0.4 * (size or unit)  # size is 0 until there is a day to compare with


@kernel
def daily_shape(past: Record, origin: Record, steps: int) -> float:
    """The change that this time of day usually brings."""
    return what_followed(past.level[origin.age :], NEAR_TIME_AGES, origin.course_weights, steps, 0.05)[0]


@kernel
def _usual_change(level: Floats, steps: int, step_unit: float) -> float:
    """The last day's mean change over `steps`. The guess grows a little slower than a random walk."""
    return step_unit if steps == 1 else mean_change(level, steps, DAY, step_unit * steps**0.4)


@kernel
def _exchange_rate(other: Floats, hour_unit: float) -> float:
    """The factor that gives another quantity this one's hourly change."""
    return 0.0 if isnan(other[0]) else hour_unit / mean_change(other, HOUR, DAY, 0.1)


@kernel
def _step_correlation(level: Floats) -> float:
    """Between successive steps of the last two hours."""
    together, alone = 0.0, 1e-12
    for age in range(2 * HOUR):
        step, step_before = level[age] - level[age + 1], level[age + 1] - level[age + 2]
        if not isnan(step * step_before):
            together += step * step_before
            alone += (step * step + step_before * step_before) / 2
    return together / alone
