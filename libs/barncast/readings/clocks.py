"""Reads a file's time column. Some rows can only be placed, or doubted, in the light of the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from barncast.arrays import Bools, Ints, kernel
from barncast.errors import InputError
from barncast.readings.checks import EARLIEST_MS, LATEST_MS, MAX_CLOCK_SKEW_MS, checked_time, shown
from barncast.readings.columns import Causes, attempt
from barncast.readings.mapping import Mapping
from barncast.readings.stamps import as_written
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, NEVER

MAX_GAP_INTO_FUTURE_MS = 12 * HOUR_MS
MAX_GAP_IN_SIMULATION_MS = 300 * DAY_MS

_NO_ZONE = "has no zone; pass --timezone, such as --timezone Europe/Copenhagen, or set the farm's timezone"


def read_times(
    column: pa.ChunkedArray, sources: Ints, zones: Sequence[str | None], mapping: Mapping, now_ms: int
) -> tuple[Ints, Causes]:
    """Each row's time in UTC. A cause reads on from the time's text.

    Rows of one source (a house and sensor, say) have the same number in `sources`, which indexes `zones`.
    """
    times_ms, is_local, causes = as_written(column, mapping)
    is_local &= _plausible(times_ms)
    for zone in dict.fromkeys(zones) if is_local.any() else ():
        in_zone = np.array([other == zone for other in zones])
        rows = np.flatnonzero(is_local if in_zone.all() else is_local & in_zone[sources])
        if not len(rows):
            continue
        if zone and len(rows) == len(times_ms):
            times_ms, local_causes = _in_utc(times_ms, sources, zone)
        elif zone:
            times_ms[rows], local_causes = _in_utc(times_ms[rows], sources[rows], zone)
        elif 2 * is_local.sum() < _plausible(times_ms).sum():  # strays among times that have a zone
            local_causes = dict.fromkeys(range(len(rows)), _NO_ZONE)
        else:
            raise InputError(f"time {shown(column[rows[0]].as_py())} {_NO_ZONE}")
        causes |= {int(rows[at]): cause for at, cause in local_causes.items()}
    if mapping.clock_ahead_min:
        times_ms[_plausible(times_ms)] -= round(mapping.clock_ahead_min * MINUTE_MS)
    latest_ms = _latest_ms(times_ms, now_ms)
    rows = np.flatnonzero((times_ms < EARLIEST_MS) | (times_ms > latest_ms))
    _, range_causes = attempt(lambda time_ms: checked_time(time_ms, latest_ms), times_ms[rows].tolist(), 0)
    return times_ms, {int(rows[at]): cause for at, cause in range_causes.items()} | causes


def _plausible(times_ms: Ints) -> Bools:
    return (times_ms >= EARLIEST_MS) & (times_ms <= LATEST_MS)


def _in_utc(local_ms: Ints, sources: Ints, zone: str) -> tuple[Ints, Causes]:
    """Most days have one offset, and only the rows of the others need a look of their own."""
    first_day = local_ms.min() // DAY_MS
    midnights_ms = np.arange(first_day - 1, local_ms.max() // DAY_MS + 3) * DAY_MS
    midnights = pd.DatetimeIndex(midnights_ms.astype("datetime64[ms]"), tz="UTC")
    offsets_ms = _as_ms(midnights.tz_convert(zone).tz_localize(None)) - midnights_ms
    days = local_ms // DAY_MS
    days -= first_day
    near = np.flatnonzero((offsets_ms[:-3] != offsets_ms[3:])[days])
    times_ms = np.subtract(local_ms, offsets_ms[days], out=days)
    if not len(near):
        return times_ms, {}
    first_ms, last_ms = _first_and_last(local_ms, sources)
    times_ms[near], causes = _near_a_change(local_ms[near], sources[near], first_ms > last_ms, zone)
    return times_ms, {int(near[at]): cause for at, cause in causes.items()}


@kernel
def _first_and_last(times_ms: Ints, sources: Ints) -> Ints:
    ends_ms = np.zeros((2, sources.max() + 1), np.int64)
    for row, source in enumerate(sources):
        ends_ms[0, source] = ends_ms[0, source] or times_ms[row]
        ends_ms[1, source] = times_ms[row]
    return ends_ms


def _as_ms(times: pd.DatetimeIndex) -> Ints:
    return times.to_numpy("datetime64[ms]").view(np.int64)


def _near_a_change(local_ms: Ints, sources: Ints, newest_first: Bools, zone: str) -> tuple[Ints, Causes]:
    clock = pd.DatetimeIndex(local_ms.astype("datetime64[ms]"))
    one_ms, other_ms = (
        _as_ms(clock.tz_localize(zone, np.full(len(clock), summer), "NaT")) for summer in (True, False)
    )
    times_ms, second_ms = np.minimum(one_ms, other_ms), np.maximum(one_ms, other_ms)
    causes = dict.fromkeys(np.flatnonzero(times_ms < 0).tolist(), f"is skipped by the clock change in {zone}")
    repeated = np.flatnonzero(times_ms != second_ms)
    hours = pd.Series(repeated).groupby([sources[repeated], clock.year[repeated]]).indices
    for places in hours.values():
        rows = repeated[places]
        rows = rows[:: -1 if newest_first[sources[rows[0]]] else 1]
        second = rows[_second_pass(local_ms[rows])]
        times_ms[second] = second_ms[second]
        if not len(second):
            cause = f"occurs twice in {zone}, and the order of the rows does not tell which is meant"
            causes |= dict.fromkeys(rows.tolist(), cause)
    return times_ms, causes


def _second_pass(local_ms: Ints) -> Bools:
    """Which rows of a repeated hour follow the clock's step back or, without one, repeat a time."""
    steps_ms = np.diff(local_ms, prepend=NEVER)
    return np.arange(len(local_ms)) >= steps_ms.argmin() if steps_ms.min() < 0 else steps_ms == 0


def _latest_ms(times_ms: Ints, now_ms: int) -> int:
    """How far a file reaches: to now, and on from there until its first long gap."""
    latest_ms = now_ms + MAX_CLOCK_SKEW_MS
    if not (times_ms[times_ms > latest_ms] <= LATEST_MS).any():
        return latest_ms
    times_ms = np.sort(times_ms[_plausible(times_ms)])
    middle = (len(times_ms) - 1) // 2
    longest_gap_ms = MAX_GAP_IN_SIMULATION_MS if times_ms[middle] > latest_ms else MAX_GAP_INTO_FUTURE_MS
    before, after = times_ms[middle:-1], times_ms[middle + 1 :]
    ends = before[(after > latest_ms) & (after - before > longest_gap_ms)]
    return max(latest_ms, int(ends[0] if len(ends) else times_ms[-1]))
