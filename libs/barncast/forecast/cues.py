"""What the network sees of a series at one origin. Training and forecasting share this code.

No cue has a unit, so one network serves every quantity and house. A signed cue changes its sign when the
series is turned upside down. The others say what kind of series it is, and so which signed cues to trust.
Any change here needs new weights: see `tools/pretrain.py`, and `CUES_VERSION`.
"""

from math import isnan, log, sqrt

import numpy as np

from barncast.arrays import Floats, Record, kernel
from barncast.forecast.analogues import NEAR_TIME_AGES, NEAR_TIME_WEIGHTS, SAME_TIME_AGES, what_followed
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS
from barncast.forecast.cycles import continue_steps
from barncast.forecast.features import (
    AFTER_ANALOGUES,
    FEATURES,
    describe_horizon,
    describe_origin,
)
from barncast.forecast.history import DAY, HOUR, mean_change, mean_level

CUES_VERSION = 1
"""Stored with trained weights, which mean nothing beside other cues."""
SIGNED_CUES, CUES = 121, 173

SURVEY = np.dtype(
    [
        ("unit", "f8", ANCHORS),  # the series' recent change over each anchor's horizon
        ("change", "f8", ANCHORS),  # the size of the change to expect from this origin
        ("features", "f8", (ANCHORS, FEATURES)),  # the regression's
        ("cues", "f4", CUES),
    ]
)

_STEP, _QUARTER, _HALF_HOUR, _HOUR, _THREE_HOURS, _SIX_HOURS, _DAY = range(ANCHORS)
_SHARP_AGES = np.add.outer(SAME_TIME_AGES, np.array([-1, 0, 1])).ravel()
_SHARP_WEIGHTS = np.repeat(0.7 ** np.arange(len(SAME_TIME_AGES)), 3)
"""This very time on the last few days, for what a timer switches."""


@kernel
def survey_origin(past: Record, origin: Record, survey: Record) -> None:
    """Describes the present, for the regression and for the network."""
    level, unit = past.level[0:], survey.unit[0:]
    signed, context = [0.0][:0], [0.0][:0]
    describe_origin(past, 0, origin)
    for anchor, steps in enumerate(ANCHOR_STEPS):
        unit[anchor], survey.change[anchor] = describe_horizon(past, origin, steps, survey.features[anchor])
        for feature in AFTER_ANALOGUES:
            signed.append(origin.distances[feature] / unit[anchor])
        signed.append(what_followed(level, _SHARP_AGES, _SHARP_WEIGHTS, steps, 0.3)[0] / unit[anchor])
        context.append(2 * log(survey.change[anchor] / unit[anchor]))
        if anchor:
            context.append(2 * log(unit[anchor] / unit[anchor - 1]) - 1)
    _course(level, unit, signed)
    _ranges(level, unit, signed, context)
    _last_readings(level, past.last[0:], unit[_STEP], signed, context)
    _cycles(level, unit, signed, context)
    _companion(level, past.partner[0:], signed, context)
    _companion(level, past.outdoor[0:], signed, context)
    _character(level, unit, context)

    assert len(signed) == SIGNED_CUES
    assert len(context) == CUES - SIGNED_CUES
    for index in range(CUES):
        cue = signed[index] if index < SIGNED_CUES else context[index - SIGNED_CUES]
        survey.cues[index] = 0.0 if isnan(cue) else cue / (1 + abs(cue) / 4)  # softly held within ±4


@kernel
def _course(level: Floats, unit: Floats, signed: list[float]) -> None:
    """Where the series has been, ever more coarsely, and how it usually comes to this time of day."""
    now = level[0]
    for age in range(16):
        signed.append((level[age] - level[age + 1]) / unit[_STEP])
    for age in (3, 6, 9, 12):
        signed.append((level[age] - now) / unit[_HALF_HOUR])
    for age in (18, 24, 36, 48, 72, 108, 144, 216, DAY):
        signed.append((level[age] - now) / unit[_THREE_HOURS])
    for windows in (HOUR, 3 * HOUR):
        signed.append((mean_level(level, windows) - now) / unit[_HOUR])
    for windows in (8 * HOUR, DAY, 2 * DAY, 4 * DAY, 8 * DAY):
        signed.append((mean_level(level, windows) - now) / unit[_SIX_HOURS])
    signed.append((mean_level(level[DAY::DAY], len(SAME_TIME_AGES)) - now) / unit[_SIX_HOURS])
    for steps, anchor in ((3, _QUARTER), (HOUR, _HOUR), (4 * HOUR, _THREE_HOURS)):
        signed.append(what_followed(level, NEAR_TIME_AGES, NEAR_TIME_WEIGHTS, -steps, 0.3)[0] / unit[anchor])


@kernel
def _ranges(level: Floats, unit: Floats, signed: list[float], context: list[float]) -> None:
    """A controller holds a series between a floor and a ceiling."""
    for windows, anchor in ((HOUR, _HALF_HOUR), (4 * HOUR, _THREE_HOURS), (DAY, _THREE_HOURS)):
        lowest = highest = level[0]
        for age in range(0, windows, 1 + windows // 64):
            if not isnan(level[age]):
                lowest, highest = min(lowest, level[age]), max(highest, level[age])
        signed.append(((lowest + highest) / 2 - level[0]) / unit[anchor])
        context.append(log((highest - lowest) / unit[anchor] + 0.2))


@kernel
def _last_readings(
    level: Floats, last: Floats, step_unit: float, signed: list[float], context: list[float]
) -> None:
    """A window's last reading is newer than its mean, and noisier. Its record says which matters more."""
    with_next, with_own, alone = 0.0, 0.0, step_unit**2
    for age in range(1, 200):
        offset, next_step, step = (
            last[age] - level[age],
            level[age - 1] - level[age],
            level[age] - level[age + 1],
        )
        if not isnan(offset * next_step * step):
            with_next += offset * next_step
            with_own += offset * step
            alone += offset * offset
    newest = (last[0] - level[0]) / step_unit
    for cue in (newest, newest * with_next / alone, (last[1] - level[1]) / step_unit):
        signed.append(cue)
    context.append(with_next / alone)
    context.append(with_own / alone)


@kernel
def _cycles(level: Floats, unit: Floats, signed: list[float], context: list[float]) -> None:
    for span, order in ((64, 6), (256, 14), (1024, 6)):
        changes, coefficients = continue_steps(level, unit[_STEP], span, order)
        for anchor in range(_THREE_HOURS):
            signed.append(2 * changes[ANCHOR_STEPS[anchor] - 1] * unit[_STEP] / unit[anchor])
        for back in range(3):
            context.append(3 * coefficients[back])


@kernel
def _companion(level: Floats, other: Floats, signed: list[float], context: list[float]) -> None:
    """Another quantity's changes, each weighted by how this series has gone with such changes."""
    step_unit, hour_unit = mean_change(other, 1, DAY, 0.01), mean_change(other, HOUR, DAY, 0.1)
    by_step, by_hour = _correlation(level, other, 1, 96, 1), _correlation(level, other, HOUR, DAY, 5)
    step_lead = _correlation(level, other[1:], 1, DAY, 1)
    quarter_lead = _correlation(level, other[3:], 3, DAY, 2)
    side = np.sign(by_hour)
    for cue in (2 * abs(by_step), 2 * abs(by_hour), 2 * by_step * side, 4 * step_lead * side):
        context.append(cue)
    context.append(3 * quarter_lead * side)
    context.append(log(mean_change(other, 1, 6, step_unit) / step_unit + 0.1))

    for age in range(3):
        signed.append(2 * by_step * (other[age] - other[age + 1]) / step_unit)
    signed.append(4 * step_lead * (other[0] - other[1]) / step_unit)
    signed.append(6 * quarter_lead * (other[0] - other[3]) / hour_unit)
    rate = by_hour / hour_unit
    for age, scale in ((1, 4.5), (3, 2.3), (6, 1.5), (HOUR, 1.0), (3 * HOUR, 0.5), (DAY, 0.33)):
        signed.append(scale * rate * (other[age] - other[0]))
    signed.append(0.33 * rate * (mean_level(other, DAY) - other[0]))
    for steps, scale in ((HOUR, 1.0), (6 * HOUR, 0.33)):
        signed.append(scale * rate * what_followed(other, _SHARP_AGES[:9], _SHARP_WEIGHTS, steps, 0.3)[0])


@kernel
def _character(level: Floats, unit: Floats, context: list[float]) -> None:
    """How restless, how alike from day to day, how steady in its trends, how coarse and how well known."""
    for windows in (3, HOUR, 4 * HOUR):
        context.append(log(mean_change(level, 1, windows, unit[_STEP]) / unit[_STEP] + 0.1))
    for steps, windows, stride in ((3, DAY, 2), (HOUR, 72, 3), (HOUR, 3 * DAY, 7), (6 * HOUR, 4 * DAY, 13)):
        context.append(2 * _correlation(level, level[DAY:], steps, windows, stride))
    for steps, windows, stride in ((3, 72, 1), (HOUR, DAY, 5)):
        context.append(2 * _correlation(level, level[steps:], steps, windows, stride))
    for anchor in (_HOUR, _DAY):
        day_before = mean_change(level[DAY:], ANCHOR_STEPS[anchor], DAY, unit[anchor])
        context.append(log(day_before / unit[anchor] + 0.1))
    repeats, days = 0, 0
    for age in range(4 * HOUR):
        repeats += level[age] == level[age + 1]
    for day_ago in SAME_TIME_AGES:
        days += not isnan(level[day_ago])
    context.append(repeats / (2 * HOUR))
    context.append(sqrt(days) - 2)


@kernel
def _correlation(one: Floats, other: Floats, steps: int, windows: int, stride: int) -> float:
    """Between their changes over `steps`, in the newest `windows`. Few pairs count for less."""
    together, one_alone, other_alone, pairs = 0.0, 1e-12, 1e-12, 0
    one_before, other_before = one[steps:], other[steps:]
    for age in range(0, windows, stride):
        change, other_change = float(one[age] - one_before[age]), float(other[age] - other_before[age])
        if not isnan(change * other_change):
            together += change * other_change
            one_alone += change * change
            other_alone += other_change * other_change
            pairs += 1
    return together / sqrt(one_alone * other_alone) * pairs / (pairs + 4)
