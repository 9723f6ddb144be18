"""Learns from forecasts that were really issued: how far a band must reach, and whom to trust how much.

Each origin keeps its forecast at one anchor, in turn. There are 7 anchors, which divides neither an hour nor
a day, so each is checked at every time of day.
"""

from math import exp, isnan, nan

from barncast.arrays import Floats, Record, Records, kernel
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS
from barncast.forecast.history import (
    BY_MODEL,
    BY_NETWORK,
    BY_RIDGE,
    DETAIL_CHUNKS,
    DETAIL_WINDOWS,
    HIGH,
    LOW,
    MEDIAN,
)
from barncast.forecast.trajectory import Standing

_TAIL = 0.1
_FIRST_RATE, _LAST_RATE, _SETTLING_CHECKS = 0.05, 0.015, 200
"""A new series finds its width fast. Later, a quick rate would only chase the last miss."""
_LEAST_REACH, _MOST_REACH = 0.25, 20.0

_ERRORS_IN_A_BAND = 3.0
_SHARE_RATES = 0.07 / ANCHOR_STEPS**0.7
"""Errors of long forecasts come in runs, so each says less."""
_MOST_GAP = 3.0
"""In expected errors. One upset must not decide."""
_FADE = 0.5 ** (1 / 600)
_WORSE_BY, _WORSE_BY_AT_LEAST = 0.04, 12.0
"""A share of the built-in forecaster's error, and a number of expected errors: more than chance gives."""


@kernel
def place_to_keep(details: Records, window: int) -> Floats:
    """For the forecast from this window, at the anchor `window % ANCHORS`."""
    number, place = divmod(window, DETAIL_WINDOWS)
    chunk = details[number % DETAIL_CHUNKS]
    if chunk.issued_chunk != number:
        chunk.issued_chunk = number
        for other in range(DETAIL_WINDOWS):
            chunk.issued[other, LOW] = nan
    return chunk.issued[place]


@kernel
def check_forecasts(details: Records, window: int, outcome: float, series: Record, checks: Records) -> None:
    """Learns from each kept forecast that falls due in this window, and counts it in `checks`."""
    for anchor, steps in enumerate(ANCHOR_STEPS):
        origin = window - steps
        number, place = divmod(origin, DETAIL_WINDOWS)
        chunk = details[number % DETAIL_CHUNKS]
        if (
            origin % ANCHORS == anchor
            and chunk.issued_chunk == number
            and not isnan(chunk.issued[place, LOW])
        ):
            issued = chunk.issued[place]
            tally = checks[anchor, int(series.standing == Standing.SERVING.value)]
            tally["count"] += 1
            tally["inside"] += issued[LOW] <= outcome <= issued[HIGH]
            tally["error"] += abs(outcome - issued[MEDIAN])
            _move_edges(issued, outcome, anchor, series)
            if issued[HIGH] > issued[LOW]:
                _move_shares(issued, outcome, anchor, origin >= series.model_since, series)


@kernel
def _move_edges(issued: Floats, outcome: float, anchor: int, series: Record) -> None:
    """Widens an edge that the outcome has crossed, and narrows the other a little."""
    rate = _LAST_RATE + (_FIRST_RATE - _LAST_RATE) * (1 - series.checks[anchor] / _SETTLING_CHECKS) ** 2
    series.checks[anchor] = min(series.checks[anchor] + 1, _SETTLING_CHECKS)
    for side, crossed in enumerate((outcome < issued[LOW], outcome > issued[HIGH])):
        moved = series.reach[anchor, side] * exp(rate * (crossed - _TAIL))
        series.reach[anchor, side] = min(max(moved, _LEAST_REACH), _MOST_REACH)


@kernel
def _move_shares(issued: Floats, outcome: float, anchor: int, same_model: bool, series: Record) -> None:
    scale = (issued[HIGH] - issued[LOW]) / _ERRORS_IN_A_BAND
    ridge, network = (issued[BY_RIDGE] - outcome) / scale, (issued[BY_NETWORK] - outcome) / scale
    model = (issued[BY_MODEL] - outcome) / scale
    own = ridge + series.network_share[anchor] * (network - ridge)
    series.network_share[anchor] = _moved_share(series.network_share[anchor], ridge, network, anchor)
    if same_model and not isnan(model):
        series.model_share[anchor] = _moved_share(series.model_share[anchor], own, model, anchor)
        series.own_error = _FADE * series.own_error + min(abs(own), _MOST_GAP)
        excess = min(max(abs(model) - abs(own), -_MOST_GAP), _MOST_GAP)
        series.excess_error = _FADE * series.excess_error + excess
        # To come back, a model must be no worse at all. So it does not come and go.
        allowed = 0.0 if series.is_worse else _WORSE_BY * series.own_error + _WORSE_BY_AT_LEAST
        series.is_worse = series.excess_error > allowed


@kernel
def _moved_share(share: float, other_error: float, error: float, anchor: int) -> float:
    """One step of gradient descent on the blend's absolute error."""
    gap = error - other_error
    slope = min(max(2 * (other_error + share * gap), -1), 1) * min(max(gap, -_MOST_GAP), _MOST_GAP)
    return float(min(max(share - _SHARE_RATES[anchor] * slope, 0), 1))
