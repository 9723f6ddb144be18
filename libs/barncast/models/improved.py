"""The improved form: everything is a change from the newest level, in units of the house's recent changes.

So a network carries over between seasons and houses, and whatever is unknown can be 0.
"""

from math import isnan

import numpy as np

from barncast.arrays import Floats, Ints, kernel
from barncast.models.designs import WINDOW_MIN
from barncast.models.form import Form, Network, Tensors
from barncast.models.recipe import Recipe
from barncast.times import DAY_MS, STEP_MS

_DAY, _DAYS = DAY_MS // STEP_MS, 7
_LIMIT = 5.0
"""A failed fan or a new batch lies far outside what was learnt, and must not be extrapolated."""
_OUTCOME_LIMIT = 20.0
"""No quantile lies this far out. Without it, one revived sensor would decide when training stops."""

_AFTER_THIS_TIME, _TO_USUAL_LEVEL, _TO_YESTERDAY, _TO_DAY_MEAN, _TO_HALF_HOUR, _TO_LAST, GUIDES = range(7)
"""A guide is a simple forecast of the change. The network weighs them, and adds a change of its own."""


class Improved(Form):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.context_windows = _DAYS * _DAY + 1
        self.channels = (*recipe.inputs * 3, "", "")
        self.learnt_horizons_min = self.design.horizons_min
        self._ahead = np.array(self.design.horizons_min) // WINDOW_MIN
        self._ago_ms = np.arange(self.span - 1, -1, -self.stride) * STEP_MS

    def lesson(self, values: Floats, origin_ms: Ints, outcomes: Floats) -> tuple[Tensors, Floats]:
        tensors, now, units = self._encoded(values, origin_ms)
        changes = np.clip((outcomes - now) / units, -_OUTCOME_LIMIT, _OUTCOME_LIMIT)
        changes[np.ptp(values[:, -_DAY:, : now.shape[1]], axis=1) == 0] = np.nan  # a dead sensor
        return tensors, changes

    def forecast(self, network: Network, values: Floats, origin_ms: Ints) -> Floats:
        tensors, now, units = self._encoded(values, origin_ms)
        return (now[..., None] + units[..., None] * network(tensors)).swapaxes(2, 3)

    def _encoded(self, values: Floats, origin_ms: Ints) -> tuple[Tensors, Floats, Floats]:
        targets, first_step = len(self.recipe.targets), np.sqrt(self.noise)
        values = np.ascontiguousarray(values)
        series = self.filtered(self.sampled(values))
        changes = _changes(values, series, self.stride, first_step)
        clock = (origin_ms[:, None] - self._ago_ms) % DAY_MS * (2 * np.pi / DAY_MS)
        steps = np.dstack((changes, np.sin(clock).astype(np.float32), np.cos(clock).astype(np.float32)))
        guides, units = _guides(values, targets, self._ahead, first_step)
        return (steps, guides), values[:, -1, :targets, None], units


@kernel
def _changes(values: Floats, series: Floats, stride: int, first_step: Floats) -> Floats:
    """For each step and input: its distance from the newest level, its change, and whether it is missing."""
    houses, steps, columns = series.shape
    changes = np.empty((houses, steps, 3 * columns), np.float32)
    for house in range(houses):
        for column in range(columns):
            level, line = values[house, ::-1, column], series[house, :, column]
            step_unit = _usual_change(level, stride, first_step[column])
            span_unit = _usual_change(level, stride * steps // 3, first_step[column])
            for step in range(steps):
                changes[house, step, column] = _bounded((line[step] - level[0]) / span_unit)
                change = line[step] - line[max(step - 1, 0)]
                changes[house, step, columns + column] = _bounded(change / step_unit)
                changes[house, step, 2 * columns + column] = isnan(line[step])
    return changes


@kernel
def _guides(values: Floats, targets: int, ahead: Ints, first_step: Floats) -> tuple[Floats, Floats]:
    """By house, target and horizon: the guides, and their unit."""
    guides = np.empty((len(values), targets, len(ahead), GUIDES), np.float32)
    units = np.empty((len(values), targets, len(ahead)), np.float32)
    for house in range(len(values)):
        for target in range(targets):
            level = values[house, ::-1, target]
            now, day_mean, half_hour = level[0], _mean(level[:_DAY:4]), _mean(level[:6])
            for point in range(len(ahead)):
                steps, guide = ahead[point], guides[house, target, point]
                unit = units[house, target, point] = _usual_change(level, steps, first_step[target])
                followed, usual, days = 0.0, 0.0, 0
                for age in range(_DAY, len(level), _DAY):
                    if not isnan(level[age - steps] - level[age]):
                        followed += _bounded((level[age - steps] - level[age]) / unit)
                        usual += _bounded((level[age - steps] - now) / unit)
                        days += 1
                guide[_AFTER_THIS_TIME], guide[_TO_USUAL_LEVEL] = followed / (days + 1), usual / (days + 1)
                guide[_TO_YESTERDAY] = _bounded((level[_DAY - steps] - now) / unit)
                guide[_TO_DAY_MEAN] = _bounded((day_mean - now) / unit)
                guide[_TO_HALF_HOUR] = _bounded((half_hour - now) / unit)
                guide[_TO_LAST] = _bounded((level[1] - now) / unit)
    return guides, units


@kernel
def _usual_change(level: Floats, steps: int, first_step: float) -> float:
    """The last day's mean absolute change over `steps`. A guess counts as one small observation."""
    total, count = 0.2 * first_step * steps**0.4, 1
    for age in range(0, _DAY, 1 if steps < 6 else 5):
        change = abs(level[age] - level[age + steps])
        if not isnan(change):
            total += change
            count += 1
    return total / count


@kernel
def _mean(levels: Floats) -> float:
    total, count = 0.0, 0
    for level in levels:
        if not isnan(level):
            total += level
            count += 1
    return total / count


@kernel
def _bounded(feature: float) -> float:
    return 0.0 if isnan(feature) else min(max(feature, -_LIMIT), _LIMIT)
