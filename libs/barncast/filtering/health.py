"""Decides, window by window, whether a probe can be believed. `docs/health.md` sets out the rules."""

import math

from barncast.arrays import Record, kernel
from barncast.farms.thermometers import FAR_FROM_ZERO_C
from barncast.filtering.neighbours import Probes, consensus
from barncast.filtering.stillness import (
    forgive,
    has_moved,
    is_overdue,
    note_window,
    patience_h,
    still_fault,
    without_zeros,
)
from barncast.stream.block import Quality
from barncast.times import HOUR_MS

_SPIKE, _STUCK, _PINNED, _ZERO, _DRIFT = (
    int(Quality.SPIKE),
    int(Quality.STUCK),
    int(Quality.PINNED),
    int(Quality.ZERO),
    int(Quality.DRIFT),
)
_CONTRADICTED = 0.25
"""The share of its patience that a probe keeps when the others move without it."""
_MOVED = 0.5  # of the allowed drift
_TOGETHER_H = 0.5


@kernel
def leave_out_zeros(
    series: int, window: Record, temper: Record, reach: float, time_ms: int, probes: Probes, row: Record
) -> bool:
    """Takes a window that holds an exact 0, and returns whether that cannot be real."""
    track = probes.tracks[series]
    is_false = reach < 0 or abs(track.held) > reach or track.was_zero or track.fault == _ZERO
    if not is_false and not abs(consensus(series, 0.0, time_ms, probes)[0]) >= FAR_FROM_ZERO_C:
        return False
    row.quality, row.trusted = _SPIKE, without_zeros(window)
    if window.last == 0:
        row.last = row.trusted
    # A lone one is an outlier, if there is a level to stand in for it.
    if math.isnan(row.trusted) and (track.was_zero or not abs(probes.kalmans[series].level) > 0):
        track.fault, track.held = _PINNED if temper.bottom > 0 else _ZERO, 0.0
    return True


@kernel
def follow(
    track: Record, temper: Record, window: Record, gap_h: float, is_clean: bool, reading: float
) -> None:
    """Keeps up with a probe's habits, or with its recovery. `reading` is the mean less false zeros."""
    if track.fault and track.fault != _DRIFT:
        # As with a step, the second window in a row is believed.
        was_sound, track.was_sound = track.was_sound, has_moved(track, temper, window, reading)
        if not track.was_sound:
            track.held_h += gap_h * (window["min"] == window["max"] == track.held)
            return
        if not was_sound:
            forgive(track, temper, reading)
            return
        track.fault, track.was_sound = 0, False
    if reading == window["mean"]:
        note_window(track, temper, window, gap_h, is_clean)
    elif not math.isnan(reading):
        track.held, track.held_h = reading, 0


@kernel
def may_be_stuck(track: Record, temper: Record) -> bool:
    """Spares most windows the look at their neighbours."""
    return bool(track.held_h >= _TOGETHER_H and patience_h(track, temper) != math.inf)


@kernel
def judge_stillness(series: int, temper: Record, time_ms: int, probes: Probes) -> None:
    track = probes.tracks[series]
    is_faulty = is_overdue(track, temper) or _froze_with_its_device(series, probes)
    if not is_faulty and track.held_h >= _CONTRADICTED * patience_h(track, temper):
        offset = track.held - consensus(series, track.held, time_ms, probes)[0]
        is_faulty = abs(offset - track.offset) > _MOVED * temper.drift_down
    if is_faulty:
        track.fault = still_fault(track, temper)


@kernel
def _froze_with_its_device(series: int, probes: Probes) -> bool:
    """Whether it stopped, against its habit, when another of the sensor's quantities got stuck."""
    track, sensor = probes.tracks[series], probes.order[probes.nodes[series].parent]
    if track.held_h > track.longest_h:
        for place in range(sensor.rank, sensor.end):
            other = probes.tracks[probes.order[place].id]
            apart_h = abs(other.held_h - track.held_h)
            if other.fault == _STUCK and apart_h <= _TOGETHER_H + track.interval_ms / HOUR_MS:
                return True
    return False
