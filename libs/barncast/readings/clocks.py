"""Reads a file's time column. Some rows can only be placed, or doubted, in the light of the others."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from barncast.arrays import Bools, Ints
from barncast.errors import InputError
from barncast.readings.checks import EARLIEST_MS, LATEST_MS, MAX_CLOCK_SKEW_MS, checked_time, shown
from barncast.readings.columns import Causes, attempt, distinct, spread
from barncast.readings.dates import DateOrder, date_order_in, epoch_ms, read_time
from barncast.times import DAY_MS, HOUR_MS, NEVER

MAX_GAP_INTO_FUTURE_MS = 12 * HOUR_MS
MAX_GAP_IN_SIMULATION_MS = 300 * DAY_MS

_NO_ZONE = "has no zone; pass --timezone, such as --timezone Europe/Copenhagen, or set the farm's timezone"


def read_times(
    column: pa.Array, sources: Ints, zones: Sequence[str | None], order: DateOrder | None, now_ms: int
) -> tuple[Ints, Causes]:
    """Each row's time in UTC. A cause reads on from the time's text.

    Rows of one source (a house and sensor, say) have the same number in `sources`, which indexes `zones`.
    """
    times_ms, is_local, causes = _as_written(column, order)
    is_local &= _plausible(times_ms)
    for zone in dict.fromkeys(zones) if is_local.any() else ():
        rows = np.flatnonzero(is_local & np.array([other == zone for other in zones])[sources])
        if not len(rows):
            continue
        if zone:
            times_ms[rows], local_causes = _in_utc(times_ms[rows], sources[rows], zone)
        elif 2 * is_local.sum() < _plausible(times_ms).sum():  # strays among times that have a zone
            local_causes = dict.fromkeys(range(len(rows)), _NO_ZONE)
        else:
            raise InputError(f"time {shown(column[rows[0]].as_py())} {_NO_ZONE}")
        causes |= {int(rows[at]): cause for at, cause in local_causes.items()}
    latest_ms = _latest_ms(times_ms[_plausible(times_ms)], now_ms)
    rows = np.flatnonzero((times_ms < EARLIEST_MS) | (times_ms > latest_ms))
    _, range_causes = attempt(lambda time_ms: checked_time(time_ms, latest_ms), times_ms[rows].tolist(), 0)
    return times_ms, {int(rows[at]): cause for at, cause in range_causes.items()} | causes


def _plausible(times_ms: Ints) -> Bools:
    return (times_ms >= EARLIEST_MS) & (times_ms <= LATEST_MS)


def _as_written(column: pa.Array, order: DateOrder | None) -> tuple[Ints, Bools, Causes]:
    """Milliseconds since 1970, and which of them are on a local clock."""
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.int64()):
        with suppress(pa.ArrowInvalid):
            column[:1].cast(kind)  # a cast that fails on every row is slow
            numbers = column.cast(kind).cast(pa.int64()).to_numpy()
            times_ms = epoch_ms(numbers.clip(0)) if kind == pa.int64() else numbers // 1000
            return times_ms, np.full(len(column), kind == pa.timestamp("us")), {}
    codes, texts = distinct(column)
    try:
        order = order or date_order_in(texts)
    except ValueError as error:
        raise InputError(
            f"dates such as {error} are ambiguous; pass --date-order dmy or --date-order mdy"
        ) from None
    times, causes = attempt(lambda text: read_time(text, order), texts, (NEVER, False))
    times_ms, is_local = np.array(times, np.int64)[codes].T
    return times_ms.copy(), is_local.astype(bool), spread(causes, codes)


def _in_utc(local_ms: Ints, sources: Ints, zone: str) -> tuple[Ints, Causes]:
    clock = pd.DatetimeIndex(local_ms.astype("datetime64[ms]"))
    one_ms, other_ms = (
        clock.tz_localize(zone, np.full(len(clock), summer), "NaT").to_numpy("datetime64[ms]").view(np.int64)
        for summer in (True, False)
    )
    times_ms, second_ms = np.minimum(one_ms, other_ms), np.maximum(one_ms, other_ms)
    causes = dict.fromkeys(np.flatnonzero(times_ms < 0).tolist(), f"is skipped by the clock change in {zone}")
    repeated = np.flatnonzero(times_ms != second_ms)
    if not len(repeated):
        return times_ms, causes
    by_source = pd.Series(local_ms).groupby(sources)
    newest_first = (by_source.first() > by_source.last()).to_dict()
    hours = pd.Series(repeated).groupby([sources[repeated], clock.year[repeated]])
    for (source, _), hour in hours:
        rows = hour.to_numpy()[:: -1 if newest_first[source] else 1]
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
    if not (times_ms > latest_ms).any():
        return latest_ms
    times_ms = np.sort(times_ms)
    middle = (len(times_ms) - 1) // 2
    longest_gap_ms = MAX_GAP_IN_SIMULATION_MS if times_ms[middle] > latest_ms else MAX_GAP_INTO_FUTURE_MS
    before, after = times_ms[middle:-1], times_ms[middle + 1 :]
    ends = before[(after > latest_ms) & (after - before > longest_gap_ms)]
    return max(latest_ms, int(ends[0] if len(ends) else times_ms[-1]))
