"""Readings from CSV files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from barncast.arrays import Floats, Ints, Records, kernel
from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange, StockCount
from barncast.farms.directory import Directory
from barncast.farms.settings import checked_zone
from barncast.quantities import CODE, QUANTITIES
from barncast.readings.checks import checked_quantity, checked_series, refuse_crowded_houses
from barncast.readings.clocks import read_times
from barncast.readings.columns import Causes, attempt, check_values, quoted, read_numbers, spread
from barncast.readings.dates import DateOrder
from barncast.readings.layouts import Entries, Label, entries_of, is_header
from barncast.readings.table import Fault, read_table
from barncast.stream.block import READING
from barncast.stream.names import Names
from barncast.stream.names import Path as SeriesPath

_NO_SERIES: SeriesPath = ()


class RejectedLine(NamedTuple):
    file: str
    line: int
    cause: str


@dataclass(frozen=True)
class FileOptions:
    """What the files do not say themselves."""

    timezone: str | None = None
    date_order: DateOrder | None = None
    mapping: Path | None = None


@dataclass(frozen=True)
class FileContents:
    readings: Records
    """`READING` rows, stably sorted by time and without repeats."""
    rejected: list[RejectedLine]
    counts: dict[str, tuple[StockCount, ...]]
    """By farm, in order of time."""

    def changes(self, farms: Iterable[Farm]) -> list[FarmChange]:
        """The first settings of these farms, and of any other that has head counts."""
        listed = {farm.id: farm for farm in farms}
        unlisted = {id: Farm(id=id) for id in self.counts if id not in listed}
        return [
            FarmChange(version=1, farm=farm, counts=self.counts.get(id, ()))
            for id, farm in (listed | unlisted).items()
        ]


class _Accepted(NamedTuple):
    """Readings in columns, which sort faster than records, with the lines that they came from."""

    series: Ints
    times_ms: Ints
    values: Floats
    lines: Ints


def read_files(
    paths: Sequence[Path], names: Names, directory: Directory, options: FileOptions, now_ms: int
) -> FileContents:
    """Raises InputError, and adds no name, if a file cannot be used at all."""
    timezone, date_order = options.timezone, options.date_order
    try:
        reader = _FileReader(directory, timezone and checked_zone(timezone), now_ms, date_order)
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    if not paths:
        return FileContents(np.empty(0, READING), [], {})
    parts, faults = zip(*map(reader.read, paths), strict=True)
    series, times_ms, values, lines = (np.concatenate(column) for column in zip(*parts, strict=True))
    files = np.repeat(np.arange(len(paths), dtype=np.int32), [len(part.lines) for part in parts])
    del parts  # as large as the result
    series_paths = list(reader.series)
    ids = np.zeros(len(series_paths), np.int32)
    for used in pd.unique(series).tolist():
        ids[used] = names.id(series_paths[used])

    rows, conflicts = _without_repeats(series, times_ms, values, np.argsort(times_ms, kind="stable"), ids)
    for at, first in conflicts:
        cause = (
            f"{series_paths[series[at]][-1]} {values[at]} repeats the sensor and time of "
            f"{paths[files[first]]} line {lines[first]}, whose {values[first]} is kept"
        )
        faults[files[at]].append((int(lines[at]), cause))
    rejected = [
        RejectedLine(file, line, cause)
        for file, file_faults in zip(map(str, paths), faults, strict=True)
        for line, cause in sorted(file_faults, key=lambda fault: fault[0])
    ]
    return FileContents(rows, rejected, {})


@kernel
def _without_repeats(
    series: Ints, times_ms: Ints, values: Floats, by_time: Ints, ids: Ints
) -> tuple[Records, list[tuple[int, int]]]:
    """The first reading of each series and time, in order; and each repeat that differs, with its first."""
    rows = np.empty(len(series), READING)
    size = 0
    conflicts = []
    latest = np.full(len(ids), -1)
    for at in by_time:
        first = latest[series[at]]
        if first < 0 or times_ms[first] != times_ms[at]:
            latest[series[at]] = at
            row = rows[size]
            row["series"], row["time_ms"], row["value"] = ids[series[at]], times_ms[at], values[at]
            size += 1
        elif values[first] != values[at]:
            conflicts.append((at, first))
    return rows[:size], conflicts


class _FileReader:
    def __init__(self, directory: Directory, zone: str | None, now_ms: int, order: DateOrder | None) -> None:
        self._directory = directory
        self._zone = zone
        self._now_ms = now_ms
        self._order = order
        self.series: dict[SeriesPath, int] = {}
        """Numbers the series of all files, because `Names` is only to learn of those that are accepted."""

    def read(self, path: Path) -> tuple[_Accepted, list[Fault]]:
        try:
            return self._checked(entries_of(read_table(path, is_header)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def _checked(self, entries: Entries) -> tuple[_Accepted, list[Fault]]:
        paths, series_causes = attempt(self._series_path, entries.labels, _NO_SERIES)
        refuse_crowded_houses(set(filter(None, paths)))
        times_ms, time_causes = self._times(entries, paths)
        values, value_causes = _values(entries, paths)
        causes = value_causes | spread(time_causes, entries.rows) | spread(series_causes, entries.series)

        lines = entries.lines[entries.rows]
        rejected = sorted(causes)
        # The entries of a wide row share a bad time or name, which is told once.
        faults = dict.fromkeys(zip(lines[rejected].tolist(), map(causes.__getitem__, rejected), strict=True))
        numbers = np.array([self.series.setdefault(path, len(self.series)) for path in paths], np.int32)
        accepted = _Accepted(numbers[entries.series], times_ms[entries.rows], values, lines)
        if rejected:
            accepted = _Accepted._make(np.delete(column, rejected) for column in accepted)
        return accepted, [*entries.faults, *faults]

    def _series_path(self, label: Label) -> SeriesPath:
        return checked_series(
            label.farm, label.house, label.sensor, checked_quantity(label.title), self._directory
        )

    def _times(self, entries: Entries, paths: list[SeriesPath]) -> tuple[Ints, Causes]:
        """For each row."""
        # Rows that are rejected for their names must not make the whole file need a zone.
        zones: list[str | None] = ["UTC"] * (entries.sources.max(initial=0) + 1)
        for label, path in zip(entries.labels, paths, strict=True):
            if path:
                zones[label.source] = self._zone or self._directory.timezone(path[0])
        times_ms, causes = read_times(entries.times, entries.sources, zones, self._order, self._now_ms)
        return times_ms, {row: f"time {text} {causes[row]}" for row, text in quoted(entries.times, causes)}


def _values(entries: Entries, paths: list[SeriesPath]) -> tuple[Floats, Causes]:
    """For each entry."""
    values, causes = read_numbers(entries.values, entries.separator)
    quantities = [CODE[path[-1]] if path else -1 for path in paths]
    quantity_of_entry = np.array(quantities, np.int8)[entries.series]
    for code in set(quantities) - {-1}:
        causes = check_values(QUANTITIES[code], values, np.flatnonzero(quantity_of_entry == code)) | causes
    return values, {
        at: f"{entries.labels[entries.series[at]].title} {text} {causes[at]}"
        for at, text in quoted(entries.values, causes)
    }
