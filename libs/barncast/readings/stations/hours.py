"""Which station and hour each row of a station's file is."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.readings.columns import Causes, distinct_rows, filled, quoted
from barncast.readings.mapping import Mapping
from barncast.readings.numbers import PLAIN_MARKS
from barncast.readings.table import Table
from barncast.readings.values import read_numbers
from barncast.times import HOUR_MS
from barncast.units import folded

_STATIONS = (
    *(name + end for name in ("station", "site", "location") for end in ("", "id", "name", "code", "num")),
    *("farm", "house", "sensor", "device", "city", "watchpoint"),
)
_TIMES = tuple(
    name + end for name in ("timestamp", "datetime", "dateandtime", "time") for end in ("", "utc", "local")
)
_LONGEST_MEAN_HOURS = 24


class Hours(NamedTuple):
    stations: Ints
    hours: Ints
    """Since 1970, on the file's clock. Without times, a station's rows are an hour apart."""
    order: Ints
    """The rows that have a place, by station and hour."""
    causes: Causes
    """The rows that have no place in time."""
    is_timed: bool


def read_hours(table: Table, by: Sequence[str], mapping: Mapping) -> Hours:
    places = {folded(title): at for at, title in enumerate(table.titles)}
    for title in by:
        if folded(title) not in places:
            raise InputError(f"--by: it has no column {title!r}")
    keys = [table.trimmed(places[key]) for key in map(folded, by or _STATIONS) if key in places]
    stations, _ = distinct_rows(keys, len(table.lines))
    if not len(stations) or (timed := _times_ms(table, places, mapping)) is None:
        hours: Ints = np.empty(len(stations), np.int64)
        hours[order := np.argsort(stations, kind="stable")] = np.arange(len(stations))
        return Hours(stations, hours, order, {}, False)

    times_ms, causes = timed
    hours, placed = times_ms // HOUR_MS, np.delete(np.arange(len(stations)), list(causes))
    if not len(placed):
        raise InputError(f"line {table.lines[0]}: {causes[0]}")
    order = placed[np.lexsort((hours[placed], stations[placed]))]
    again = np.flatnonzero((np.diff(hours[order]) == 0) & (np.diff(stations[order]) == 0))
    if len(again) > max(1, len(order) // 10):
        first, second = table.lines[order[again[0] :][:2]]
        raise InputError(
            f"lines {first} and {second} are in the same hour; give one row for each hour, "
            "or name the column that tells the stations apart with --by"
        )
    for first, second in zip(table.lines[order[again]].tolist(), order[again + 1].tolist(), strict=True):
        causes[second] = f"it repeats the hour of line {first}"
    return Hours(stations, hours, np.delete(order, again + 1), causes, True)


def _times_ms(table: Table, places: dict[str, int], mapping: Mapping) -> tuple[Ints, Causes] | None:
    """From one column, or from a date with a clock or an hour. The date may be in three columns."""

    def column(*keys: str) -> pa.ChunkedArray | None:
        return next((table.trimmed(places[key]) for key in keys if key in places), None)

    times, hours, dates = column(*_TIMES), column("hour"), column("date", "datelocal")
    if dates is None and places.keys() >= {"year", "month", "day"}:
        month, day = (pc.utf8_lpad(column(key), 2, "0") for key in ("month", "day"))
        dates = pc.binary_join_element_wise(column("year"), month, day, "-")
    if dates is None and times is None:
        return None
    if dates is None and times is not None and (plain_ms := _iso_ms(times)) is not None:
        return plain_ms, {}
    from barncast.readings.stamps import as_written  # compiled, and slow to import

    if dates is not None:
        dates = pc.replace_substring_regex(dates, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        clocks = hours if times is None else times
        if clocks is None:
            times = dates
        elif _mostly(clocks, r"^\d\d?(\.0+)?$"):
            numbers = np.empty(len(clocks))
            read_numbers(clocks, filled(clocks), PLAIN_MARKS, numbers)
            is_hour = (numbers >= 0) & (numbers <= 24)
            times_ms, _, causes = as_written(pc.binary_join_element_wise(dates, "00:00", " "), mapping)
            no_hours = dict.fromkeys(np.flatnonzero(~is_hour).tolist(), "is not from 0 to 24")
            times_ms = times_ms + np.where(is_hour, numbers, 0).astype(np.int64) * HOUR_MS
            return times_ms, _named("hour", clocks, no_hours) | _named("date", dates, causes)
        elif _mostly(clocks, r"^\d\d?[:.]\d\d([:.]\d\d)?\s*\D*$"):
            times = pc.binary_join_element_wise(dates, clocks, " ")
    times = hours if times is None else times
    times_ms, _, causes = as_written(times, mapping)
    return times_ms, _named("time", times, causes)


def _iso_ms(times: pa.ChunkedArray) -> Ints | None:
    """Spares the usual file the general reader's start."""
    for kind in (pa.timestamp("ms"), pa.timestamp("ms", "UTC")):
        with suppress(pa.ArrowInvalid):
            times[:1].cast(kind)  # a cast that fails on every row is slow
            return times.cast(kind).cast(pa.int64()).to_numpy()
    return None


def _mostly(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(np.mean(pc.match_substring_regex(cells[:100], pattern)) >= 0.5)


def _named(what: str, cells: pa.ChunkedArray, causes: Causes) -> Causes:
    return {row: f"{what} {text} {causes[row]}" for row, text in quoted(cells, causes)}


class Earlier:
    """Finds the hours before each row."""

    def __init__(self, hours: Hours, columns: dict[str, Floats]) -> None:
        order = hours.order
        steps = np.diff(hours.hours[order], prepend=0)
        steps[np.diff(hours.stations[order], prepend=-1) != 0] = _LONGEST_MEAN_HOURS
        # Rows are laid out on one line of hours, with long gaps shortened. It begins with a day of nothing.
        self._places = np.full(len(hours.hours), _LONGEST_MEAN_HOURS - 1)
        self._places[order] = np.minimum(steps, _LONGEST_MEAN_HOURS).cumsum()
        self._rows = np.full(self._places.max(initial=0) + 1, -1, np.int32)
        self._rows[self._places[order]] = order
        self._columns = {name: np.append(values, np.nan) for name, values in columns.items()}
        self.names = columns.keys()

    def of(self, rows: slice, name: str, count: int) -> Floats:
        """By age in hours, then by row."""
        return self._columns[name].take(self._rows.take(self._places[rows] - np.arange(count)[:, None]))
