"""Puts the readings of all files in one order, without repeats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints, Records, kernel
from barncast.readings.grids import Checked
from barncast.stream.block import READING
from barncast.stream.names import Names, Path


class Part(NamedTuple):
    """A grid's readings by time. Their `series` is not yet an id."""

    readings: Records
    lines: Ints


class Conflict(NamedTuple):
    """A reading with the series and time of an earlier one, and another value."""

    path: Path
    part: int
    line: int
    value: float
    kept_part: int
    kept_line: int
    kept_value: float


def part_of(checked: Checked) -> Part:
    size = sum(len(column) - np.count_nonzero(np.isnan(column)) for column in checked.values)
    part = Part(np.empty(size, READING), np.empty(size, np.int32))
    _gather(np.argsort(checked.times_ms, kind="stable"), *checked, *part)
    return part


def merged(parts: Sequence[Part], paths: Sequence[Path], names: Names) -> tuple[Records, list[Conflict]]:
    """Uses up the parts."""
    if not parts:
        return np.empty(0, READING), []
    readings, lines = parts[0]
    origins = np.zeros(len(lines), np.int32)
    if len(parts) > 1:
        readings, lines = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.argsort(readings["time_ms"], kind="stable")
        origins = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part.lines) for part in parts])[order]
        readings, lines = readings.take(order), lines[order]
    ids = np.full(len(paths), -1, np.int32)
    for used in np.flatnonzero(_used(readings, len(paths))).tolist():
        ids[used] = names.id(paths[used])
    size, conflicts = _drop_repeats(readings, ids)
    return readings[:size], [
        Conflict(
            paths[series],
            int(origins[at]),
            int(lines[at]),
            value,
            int(origins[first]),
            int(lines[first]),
            kept,
        )
        for series, at, value, first, kept in conflicts
    ]


@kernel
def _gather(
    order: Ints,
    lines: Ints,
    times_ms: Ints,
    sources: Ints,
    series: Ints,
    values: Floats,
    readings: Records,
    lines_out: Ints,
) -> None:
    size = 0
    for row in order:
        for column in range(len(values)):
            if not np.isnan(values[column, row]):
                reading = readings[size]
                reading["series"], reading["time_ms"] = series[column, sources[row]], times_ms[row]
                reading["value"], lines_out[size] = values[column, row], lines[row]
                size += 1


@kernel
def _used(readings: Records, series_count: int) -> Ints:
    used = np.zeros(series_count, np.int8)
    for at in range(len(readings)):
        used[readings[at]["series"]] = 1
    return used


@kernel
def _drop_repeats(readings: Records, ids: Ints) -> tuple[int, list[tuple[int, int, float, int, float]]]:
    """Moves the first reading of each series and time to the front, and lists each repeat that differs."""
    size = 0
    conflicts = []
    latest, latest_ms, latest_value = np.full(len(ids), -1), np.full(len(ids), -1), np.zeros(len(ids))
    for at in range(len(readings)):
        series, time_ms, value = readings[at]["series"], readings[at]["time_ms"], readings[at]["value"]
        if latest_ms[series] != time_ms:
            latest[series], latest_ms[series], latest_value[series] = at, time_ms, value
            kept = readings[size]
            kept["series"], kept["time_ms"], kept["value"] = ids[series], time_ms, value
            size += 1
        elif latest_value[series] != value:
            conflicts.append((series, at, value, latest[series], latest_value[series]))
    return size, conflicts
