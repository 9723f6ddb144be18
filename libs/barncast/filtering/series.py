"""Runs each series' windows through its filter: leaves spikes and faults out, and bridges short gaps."""

import numpy as np

from barncast.arrays import Ints, Record, Records, kernel
from barncast.farms.sites import pace_ms
from barncast.farms.species import Mode
from barncast.filtering.health import follow, judge_stillness, leave_out_zeros, may_be_stuck
from barncast.filtering.kalman import spike_gate, start, update
from barncast.filtering.neighbours import Probes, compare
from barncast.filtering.tempers import TEMPERS
from barncast.filtering.track import BRIDGED_INTERVALS, LONGEST_INTERVAL_MS, forget_probe, is_current
from barncast.filtering.weather import blank_faulty_weather
from barncast.stream.block import VALUE, Quality
from barncast.times import HOUR_MS, NEVER, STEP_MS

_SPIKES_AFTER_A_GAP = 4  # much can change unseen, but a sensor that wakes may first send rubbish
_CLEAN_DAYS = 14  # fresh litter gives off next to no ammonia
_SPIKE, _BRIDGED, _DRIFT = int(Quality.SPIKE), int(Quality.BRIDGED), int(Quality.DRIFT)
_EMPTY = int(Mode.EMPTY)

FILTERED = np.dtype([*VALUE.descr, ("frame", "i8"), ("trusted", "f8")])
"""A `VALUE`, with its frame and the mean of the readings that were believed (NaN if none was)."""


@kernel
def filter_series(
    frames: Records, bounds: Ints, windows: Records, sites: Records, probes: Probes, out: Records
) -> int:
    """Fills `out`, which needs a row for each name under each frame's house, and returns the rows used."""
    nodes, order, tracks, kalmans = probes
    used = 0
    for index in range(len(frames)):
        frame, next_window = frames[index], bounds[index]
        time_ms, house = frame.time_ms, order[frame.house]
        is_clean = frame.mode == _EMPTY or 0 <= frame.age_days < _CLEAN_DAYS or nodes[frame.house].outdoors
        for place in range(house.rank, house.end):
            series = order[place].id
            track, kalman, row = tracks[series], kalmans[series], out[used]
            if next_window < bounds[index + 1] and windows[next_window].series == series:
                window, temper = windows[next_window], TEMPERS[nodes[series].quantity]
                next_window += 1
                row.quality, row.measured, row.trusted = 0, window["mean"], window["mean"]
                row.last = window.last
                gap_ms = _keep_time(track, sites[series], time_ms)
                is_afresh = gap_ms > (BRIDGED_INTERVALS + 1) * track.interval_ms

                # What looks at the neighbours is called from here, and seldom, as passing arrays is slow.
                has_zeros = temper.zero_reach != np.inf and (window["min"] == 0 or window["max"] == 0)
                if has_zeros:
                    reach = temper.zero_reach * (_SPIKES_AFTER_A_GAP if is_afresh else 1)
                    has_zeros = leave_out_zeros(series, window, temper, reach, time_ms, probes, row)
                track.was_zero = has_zeros and np.isnan(row.trusted)
                gap_h = min(gap_ms, max(track.interval_ms, LONGEST_INTERVAL_MS)) / HOUR_MS
                follow(track, temper, window, gap_h, is_clean, row.trusted)
                if not _is_dead(track) and may_be_stuck(track, temper):
                    judge_stillness(series, temper, time_ms, probes)

                if _is_dead(track):
                    kalman.level = np.nan  # so that it comes back at what it then reads, however hot
                else:
                    _estimate(window, temper, gap_ms, is_afresh, track, kalman, row)
                    hour = time_ms // HOUR_MS
                    # A repetition is not compared, so `offset` stays as it was before a standstill.
                    is_news = track.held_h == 0 and not np.isnan(row.trusted)
                    if is_news and hour != track.compared_hour and temper.drift_down != np.inf:
                        track.compared_hour = hour
                        compare(series, temper, time_ms, probes)
            elif is_current(track, time_ms) and not _is_dead(track) and time_ms <= sites[series].retired_ms:
                row.quality, row.measured, row.trusted, row.last = _BRIDGED, np.nan, np.nan, np.nan
            else:
                continue
            row.frame, row.series, row.value = index, series, kalman.level
            if track.fault:
                row.quality, row.trusted, row.last = track.fault | row.quality & _BRIDGED, np.nan, np.nan
                row.value = track.held if track.was_sound or row.quality & _BRIDGED else row.measured
            used += 1
        if not (np.isnan(frame.outdoor_temperature_c) and np.isnan(frame.outdoor_humidity_pct)):
            blank_faulty_weather(frame, probes)
    return used


@kernel
def _is_dead(track: Record) -> bool:
    """A drifting probe is still filtered and bridged: it may return, or have been right all along."""
    return bool(track.fault != 0 and track.fault != _DRIFT)


@kernel
def _keep_time(track: Record, site: Record, time_ms: int) -> int:
    """Returns the gap before this window."""
    gap_ms: int = time_ms - track.time_ms
    if track.time_ms != NEVER:
        track.interval_ms = min(gap_ms, track.gap_ms, LONGEST_INTERVAL_MS)
        track.gap_ms = gap_ms
    track.interval_ms = max(track.interval_ms, pace_ms(site, time_ms))
    if track.time_ms - STEP_MS < site.fitted_ms <= time_ms - STEP_MS:  # the new probe's first whole window
        forget_probe(track)
    track.time_ms = time_ms
    return gap_ms


@kernel
def _estimate(
    window: Record, temper: Record, gap_ms: int, is_afresh: bool, track: Record, kalman: Record, row: Record
) -> None:
    was_suspect, track.suspect = track.suspect, False
    if not temper.smoothed:
        kalman.level = window.last
        return
    # A second outlier in a row is believed, so the filter cannot stay on a wrong level.
    if not was_suspect and not row.quality and not np.isnan(kalman.level):
        gate = spike_gate(kalman, temper.least_spike * (_SPIKES_AFTER_A_GAP if is_afresh else 1))
        track.suspect = _leave_out_spike(window, kalman.level, gate, row)
    if np.isnan(row.trusted):
        return
    if is_afresh or np.isnan(kalman.level):
        start(kalman, row.trusted, temper.start_r)
    else:
        update(kalman, row.trusted, gap_ms / STEP_MS, temper.start_r)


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
