"""Runs each series' windows through its filter: leaves spikes out, and bridges short gaps."""

import numpy as np

from barncast.arrays import Ints, Record, Records, kernel
from barncast.filtering.kalman import spike_gate, start, update
from barncast.quantities import QUANTITIES, Role
from barncast.stream.block import VALUE, Quality
from barncast.stream.state import blank_row
from barncast.times import HOUR_MS, NEVER, STEP_MS

_BRIDGED_INTERVALS = 3
_SPIKES_AFTER_A_GAP = 4  # much can change unseen, but a sensor that wakes may first send rubbish
_LONGEST_INTERVAL_MS = HOUR_MS
_SPIKE, _BRIDGED = int(Quality.SPIKE), int(Quality.BRIDGED)

RHYTHM = blank_row(
    time_ms=NEVER,  # of the series' latest window
    gap_ms=_LONGEST_INTERVAL_MS,  # before that window
    interval_ms=STEP_MS,  # the shorter of the last two gaps, so that one outage does not lengthen it
    suspect=False,  # that window was left out as a spike
)

FILTERED = np.dtype([*VALUE.descr, ("frame", "i8"), ("trusted", "f8")])
"""A `VALUE`, with its frame and the mean of the readings that were believed (NaN if none was)."""

_SETTINGS = np.array(
    [(quantity.noise, quantity.spike, quantity.role is not Role.STATE) for quantity in QUANTITIES],
    np.dtype([("start_r", "f8"), ("least_spike", "f8"), ("smoothed", "?")], align=True),
)


@kernel
def filter_series(
    frames: Records,
    bounds: Ints,
    windows: Records,
    nodes: Records,
    order: Records,
    rhythms: Records,
    kalmans: Records,
    out: Records,
) -> int:
    """Fills `out`, which needs a row for each name under each frame's house, and returns the rows used."""
    used = 0
    for frame in range(len(frames)):
        time_ms, house, next_window = frames[frame].time_ms, order[frames[frame].house], bounds[frame]
        for place in range(house.rank, house.end):
            series = order[place].id
            rhythm, row = rhythms[series], out[used]
            if next_window < bounds[frame + 1] and windows[next_window].series == series:
                settings = _SETTINGS[nodes[series].quantity]
                _take_window(windows[next_window], time_ms, settings, rhythm, kalmans[series], row)
                next_window += 1
            elif time_ms - rhythm.time_ms <= _BRIDGED_INTERVALS * rhythm.interval_ms:
                row.quality, row.measured, row.trusted, row.last = _BRIDGED, np.nan, np.nan, np.nan
            else:
                continue
            row.frame, row.series, row.value = frame, series, kalmans[series].level
            used += 1
    return used


@kernel
def _take_window(
    window: Record, time_ms: int, settings: Record, rhythm: Record, kalman: Record, row: Record
) -> None:
    gap_ms = time_ms - rhythm.time_ms
    if rhythm.time_ms != NEVER:
        rhythm.interval_ms = min(gap_ms, rhythm.gap_ms, _LONGEST_INTERVAL_MS)
        rhythm.gap_ms = gap_ms
    was_suspect = rhythm.suspect
    rhythm.time_ms, rhythm.suspect = time_ms, False
    row.quality, row.measured, row.trusted, row.last = 0, window["mean"], window["mean"], window.last

    if not settings.smoothed:
        kalman.level = window.last
        return
    is_afresh = gap_ms > (_BRIDGED_INTERVALS + 1) * rhythm.interval_ms
    # A second outlier in a row is believed, so the filter cannot stay on a wrong level.
    if not was_suspect and not np.isnan(kalman.level):
        gate = spike_gate(kalman, settings.least_spike * (_SPIKES_AFTER_A_GAP if is_afresh else 1))
        rhythm.suspect = _leave_out_spike(window, kalman.level, gate, row)
    if np.isnan(row.trusted):
        return
    if is_afresh:
        start(kalman, row.trusted, settings.start_r)
    else:
        update(kalman, row.trusted, gap_ms / STEP_MS, settings.start_r)


@kernel
def _leave_out_spike(window: Record, level: float, gate: float, row: Record) -> bool:
    """Takes a lone outlier out of the window. Returns whether it came last, and so may start a step."""
    extreme = window["max"] if window["max"] - level > level - window["min"] else window["min"]
    if abs(extreme - level) <= gate:
        return False
    rest = np.nan
    if window["count"] > 1:
        rest = (window["mean"] * window["count"] - extreme) / (window["count"] - 1)
        if abs(rest - level) > gate or abs(extreme - rest) <= gate:
            return False  # other readings bear it out
    row.quality, row.trusted = _SPIKE, rest
    if window.last != extreme:
        return False
    row.last = rest
    return True
