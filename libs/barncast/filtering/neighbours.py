"""A probe against the house's other probes of the same quantity."""

import math
from typing import NamedTuple

import numpy as np

from barncast.arrays import Record, Records, kernel
from barncast.filtering.track import is_current
from barncast.quantities import HUMIDITY, TEMPERATURE
from barncast.stream.block import Quality

_DRIFT = int(Quality.DRIFT)
_ASTRAY_H = 12
"""Longer than the sun stays on a wall."""
_HYSTERESIS = 0.875  # so that noise does not restart those hours
_SLOW = 0.25  # of the allowed drift, in an hour
_LEAST_PCT_PER_C, _MOST_PCT_PER_C = 1.0, 8.0  # by which warmer air is drier; about 4 at 60 %


class Probes(NamedTuple):
    """Each is indexed by id."""

    nodes: Records
    order: Records
    tracks: Records
    kalmans: Records


@kernel
def consensus(series: int, own: float, time_ms: int, probes: Probes) -> tuple[float, int]:
    """What the house's sound probes agree on, and how many others there are. NaN if there is none."""
    nodes, order = probes.nodes, probes.order
    house, count = order[nodes[series].house], 0
    levels = np.empty(house.end - house.rank)
    for place in range(house.rank, house.end):
        other = order[place].id
        if other != series and nodes[other].quantity == nodes[series].quantity:
            track, level = probes.tracks[other], probes.kalmans[other].level
            if not track.fault and is_current(track, time_ms) and not math.isnan(level):
                levels[count] = level
                count += 1
    if count < 2:
        return (levels[0] if count else np.nan), count
    # With itself among them, one stray of three cannot move the middle far.
    levels[count] = own
    for unsorted in range(1, count + 1):  # by hand, as NumPy's median takes numba seconds to compile
        end = unsorted
        while end and levels[end - 1] > levels[end]:
            levels[end - 1], levels[end] = levels[end], levels[end - 1]
            end -= 1
    return (levels[count // 2] + levels[(count + 1) // 2]) / 2, count


@kernel
def compare(series: int, temper: Record, time_ms: int, probes: Probes) -> None:
    """The hourly comparison, which finds a drift and its end."""
    track, level = probes.tracks[series], probes.kalmans[series].level
    middle, others = consensus(series, level, time_ms, probes)
    offset = level - middle
    step = offset - track.offset if others == track.neighbours else 0.0  # else the middle itself has moved
    track.offset, track.neighbours = offset, others
    if others == 0:
        track.creep = 0  # a doubtful value is better than none
    elif abs(step) <= _SLOW * temper.drift_down:
        track.creep += step
    elif step * track.creep < 0:
        # A quick change is the air's doing, or a repair. It can undo a creep, but never add to one.
        track.creep = 0 if abs(step) > abs(track.creep) else track.creep + step

    allowed = temper.drift_up if offset > 0 else temper.drift_down
    drift = min(abs(offset), abs(track.creep)) if offset * track.creep > 0 else 0.0
    if track.astray_h:
        allowed *= _HYSTERESIS
    if track.fault == _DRIFT:
        if drift < allowed / 2:
            track.fault, track.astray_h = 0, 0
    elif drift > allowed and others >= 2 and not _air_explains(series, probes):
        track.astray_h = min(track.astray_h + 1, _ASTRAY_H)
        if track.astray_h == _ASTRAY_H:
            track.fault = _DRIFT
    else:
        track.astray_h = 0


@kernel
def _air_explains(series: int, probes: Probes) -> bool:
    """Whether the site is as much drier as it is warmer, or the reverse. Two probes do not drift so."""
    nodes, order = probes.nodes, probes.order
    if nodes[series].quantity not in (TEMPERATURE, HUMIDITY):
        return False
    sensor, warmer_c, drier_pct = order[nodes[series].parent], np.nan, np.nan
    for place in range(sensor.rank, sensor.end):
        other = order[place].id
        if nodes[other].quantity == TEMPERATURE:
            warmer_c = probes.tracks[other].offset
        elif nodes[other].quantity == HUMIDITY:
            drier_pct = -probes.tracks[other].offset
    return bool(_LEAST_PCT_PER_C <= drier_pct / warmer_c <= _MOST_PCT_PER_C)
