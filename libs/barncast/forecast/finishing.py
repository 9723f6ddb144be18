"""The second pass: the regression, the network and any trained model become one band for each series."""

from math import isnan
from typing import NamedTuple

import numpy as np

from barncast.arrays import Bools, Floats, Ints, Record, Records, kernel
from barncast.forecast.anchors import ANCHOR_POINTS, ANCHOR_STEPS, ANCHORS, HORIZON_STEPS, interpolate
from barncast.forecast.calibration import check_forecasts, place_to_keep
from barncast.forecast.history import BY_MODEL, BY_NETWORK, BY_RIDGE, HIGH, HOUR, LOW, MEDIAN
from barncast.forecast.memory import Memory
from barncast.forecast.trajectory import Standing

POINTS = len(HORIZON_STEPS)
CHANGE, ERROR = range(2)

_SNAPPED_POINTS, _SNAP_REACH = int((HORIZON_STEPS <= HOUR // 2).sum()), 0.7
_FIRST_SHARE, _FIRST_TUNED_SHARE = 0.5, 0.9
_TUNED_BONUS = 0.2
"""The network deserves more of a say beside the regression once it knows the houses."""


class Advice(NamedTuple):
    """What one trained model says of each input."""

    model: int
    """A checksum of its name and card."""
    is_tuned: bool
    """It stands in for the built-in network alone, and so is first blended with the regression."""
    learnt_until: int
    """The last window of its training data."""
    standings: Ints
    """`SERVING` where it has a forecast. The pass changes that to `WORSE` where it is so."""
    forecasts: Floats
    """By input, `CHANGE` or `ERROR`, and point, in the quantity's unit. NaN where it has none."""


def finish(
    memory: Memory, inputs: Records, drafts: Records, network: Floats, advice: Advice, checks: Records
) -> tuple[Floats, Bools]:
    """The bands for each input, and whether its standing is new. Adds to `checks`."""
    bands, is_news = np.empty((len(inputs), 3, POINTS), np.float32), np.empty(len(inputs), bool)
    _finish(memory, inputs, drafts, network, advice, checks, bands, is_news)
    return bands, is_news


@kernel
def _finish(
    memory: Memory,
    inputs: Records,
    drafts: Records,
    network: Floats,
    advice: Advice,
    checks: Records,
    bands: Floats,
    is_news: Bools,
) -> None:
    own, advised = np.empty((2, 2, POINTS))
    for index in range(len(inputs)):
        row, draft = inputs[index], drafts[index]
        series, details = memory.series[row.slot, 0], memory.details[row.slot]
        if series.model != advice.model:
            _start_trial(series, advice, row.window)
        if not isnan(row.last):
            check_forecasts(details, row.window, row.level, series, checks[row.quantity])
        if series.is_worse and advice.standings[index] == Standing.SERVING.value:
            advice.standings[index] = Standing.WORSE.value
        is_news[index], series.standing = series.standing != advice.standings[index], advice.standings[index]

        _built_in(draft, network[index], series, own)
        _advised(draft, own, advice.forecasts[index], advice.is_tuned, series, advised)
        # On its own training data a model looks too good, and would leave the bands too narrow for later.
        serves, is_fair = series.standing == Standing.SERVING.value, row.window >= advice.learnt_until
        if serves and is_fair:
            _blend(own, advised, series)
        _draw(row, draft, own, series, bands[index])

        kept, anchor = place_to_keep(details, row.window), row.window % ANCHORS
        # A dead sensor is always inside its band, and says nothing of the width that a live one needs.
        if draft.has_moved:
            point, unit = ANCHOR_POINTS[anchor], draft.unit[anchor]
            kept[LOW], kept[MEDIAN], kept[HIGH] = bands[index, :, point]
            kept[BY_RIDGE] = row.level + unit * draft.ridge[CHANGE, anchor]
            kept[BY_NETWORK] = row.level + unit * network[index, CHANGE, anchor]
            kept[BY_MODEL] = row.level + advised[CHANGE, point]
        if serves and not is_fair:
            _blend(own, advised, series)
            _draw(row, draft, own, series, bands[index])


@kernel
def _start_trial(series: Record, advice: Advice, window: int) -> None:
    series.model, series.model_since, series.standing = advice.model, window, Standing.NO_MODEL.value
    series.own_error = series.excess_error = series.is_worse = 0
    for anchor in range(ANCHORS):
        series.model_share[anchor] = _FIRST_TUNED_SHARE if advice.is_tuned else _FIRST_SHARE


@kernel
def _built_in(draft: Record, network: Floats, series: Record, own: Floats) -> None:
    """Between anchors, the median follows the daily shape."""
    for anchor, point in enumerate(ANCHOR_POINTS):
        for part in (CHANGE, ERROR):
            ridge = draft.ridge[part, anchor]
            blend = ridge + series.network_share[anchor] * (network[part, anchor] - ridge)
            own[part, point] = draft.unit[anchor] * blend
        own[CHANGE, point] -= draft.shape[point]
    interpolate(own[CHANGE])
    for point in range(POINTS):
        own[CHANGE, point] += draft.shape[point]


@kernel
def _advised(
    draft: Record, own: Floats, forecast: Floats, is_tuned: bool, series: Record, advised: Floats
) -> None:
    for point in range(POINTS):
        advised[CHANGE, point], advised[ERROR, point] = forecast[CHANGE, point], forecast[ERROR, point]
    if is_tuned:
        for anchor, point in enumerate(ANCHOR_POINTS):
            ridge = draft.unit[anchor] * draft.ridge[CHANGE, anchor]
            share = min(series.network_share[anchor] + _TUNED_BONUS, 1)
            advised[CHANGE, point] = ridge + share * (forecast[CHANGE, point] - ridge)
            advised[ERROR, point] = own[ERROR, point]  # its own would be that of houses it knows by heart


@kernel
def _blend(own: Floats, advised: Floats, series: Record) -> None:
    """Moves `own` towards the model. A point that the model lacks moves as the anchors around it do."""
    shares, moves = np.zeros((2, POINTS))
    for anchor, point in enumerate(ANCHOR_POINTS):
        if not isnan(advised[CHANGE, point]):
            shares[point] = series.model_share[anchor]
            moves[point] = shares[point] * (advised[CHANGE, point] - own[CHANGE, point])
            # Never below half, or a model that is sure of itself could close the band.
            error = max(advised[ERROR, point], own[ERROR, point] / 2)
            own[ERROR, point] += shares[point] * (error - own[ERROR, point])
    interpolate(shares)
    interpolate(moves)
    for point in range(POINTS):
        gap = advised[CHANGE, point] - own[CHANGE, point]
        own[CHANGE, point] += moves[point] if isnan(gap) else shares[point] * gap


@kernel
def _draw(row: Record, draft: Record, forecast: Floats, series: Record, bands: Floats) -> None:
    below, above = np.empty((2, POINTS))
    for anchor, point in enumerate(ANCHOR_POINTS):
        # Nothing learnt says whether an upset will be mended, so the band holds both outcomes.
        way_back = draft.way_back * min(1, ANCHOR_STEPS[anchor] / HOUR)
        below[point] = forecast[ERROR, point] * series.reach[anchor, 0] - min(way_back, 0)
        above[point] = forecast[ERROR, point] * series.reach[anchor, 1] + max(way_back, 0)
    interpolate(below)
    interpolate(above)
    for point in range(POINTS):
        middle = row.level + forecast[CHANGE, point]
        low, high = middle - below[point], middle + above[point]
        if point < _SNAPPED_POINTS:
            middle = _snapped(middle, draft.recent, _SNAP_REACH * draft.unit[0])
        for band, value in enumerate((min(low, middle), middle, max(high, middle))):
            bands[band, point] = min(max(value, row.lowest), row.highest)


@kernel
def _snapped(value: float, recent: Floats, reach: float) -> float:
    """The nearest recent level within reach. A coarse sensor's median is a value that it can report."""
    nearest = value
    for level in recent:
        if abs(level - value) < reach:
            nearest, reach = float(level), abs(level - value)
    return nearest
