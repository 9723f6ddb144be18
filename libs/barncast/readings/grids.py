"""Checks a grid's names, times and values."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from barncast.arrays import Bools, Floats, Ints
from barncast.errors import InputError
from barncast.farms.directory import Directory
from barncast.readings.checks import LATEST_MS, refuse_crowded_houses, shown
from barncast.readings.clocks import read_times
from barncast.readings.columns import Causes, compacted, quoted, texts_at
from barncast.readings.layouts import Grid, Values
from barncast.readings.mapping import Mapping
from barncast.readings.numbers import Marks
from barncast.readings.routing import Route, Sender, Source, UnknownFieldError, find_route, find_sender
from barncast.readings.table import Fault
from barncast.readings.values import Scale, check_values, fractions, read_numbers, read_with_unit
from barncast.stream.names import Path


class Checked(NamedTuple):
    lines: Ints
    times_ms: Ints
    sources: Ints
    series: Ints
    """By column and source: an index into the paths of all files."""
    values: Floats
    """By column and row: NaN where there is no reading."""


def checked_times(
    grid: Grid, farms: list[set[str]], directory: Directory, mapping: Mapping, now_ms: int
) -> tuple[Ints, Causes]:
    """`farms` has those of each source. One that is rejected has none, and so needs no zone."""
    zones = []
    for own in farms:
        choices = {"UTC" if grid.is_utc else mapping.timezone or directory.timezone(farm) for farm in own}
        if len(choices) > 1:
            raise InputError("its columns belong to farms in several zones; pass --timezone")
        zones.append(choices.pop() if choices else "UTC")
    times_ms, causes = read_times(grid.times, grid.sources, zones, mapping, now_ms)
    return times_ms, {row: f"time {text} {causes[row]}" for row, text in quoted(grid.times, causes)}


class GridChecker:
    def __init__(self, directory: Directory, now_ms: int) -> None:
        self._directory = directory
        self._now_ms = now_ms
        self._sender = cache(self._find_sender)
        self.series: dict[Path, int] = {}
        """Numbers the series of all files, because `Names` is only to learn of those that are accepted."""

    def check(self, grid: Grid, mapping: Mapping, marks: Marks, faults: list[Fault]) -> Checked:
        """Adds to `faults`."""
        senders = self._senders(grid)
        farms = [{sender.source.farm for sender in own} - {""} for own in senders]
        times_ms, time_causes = checked_times(grid, farms, self._directory, mapping, self._now_ms)
        grid, starts_ms = _split_by_stay(grid, senders, times_ms)

        series = np.full((len(grid.columns), len(grid.labels)), -1, np.int32)
        numbers = np.empty((len(grid.columns), len(grid.lines)))
        untimely, paths = np.fromiter(time_causes, np.int64), set()
        for at, values in enumerate(grid.columns):
            routes, name_causes = self._routes(grid, values, starts_ms, faults)
            paths |= {route.path for route in routes.values()}
            refuse_crowded_houses(paths)
            for source, route in routes.items():
                series[at, source] = self.series.setdefault(route.path, len(self.series))
            causes = _read_values(grid, values, routes, marks, numbers[at])
            if name_causes:
                rows = np.flatnonzero(np.isin(grid.sources, list(name_causes)) & values.present)
                causes |= zip(
                    rows.tolist(), map(name_causes.__getitem__, grid.sources[rows].tolist()), strict=True
                )
            numbers[at, untimely] = np.nan
            causes |= {row: time_causes[row] for row in untimely[values.present[untimely]].tolist()}
            faults += zip(grid.lines[list(causes)].tolist(), causes.values(), strict=True)
        return Checked(grid.lines, times_ms, grid.sources, series, numbers)

    def _find_sender(self, farm: str, house: str, sensor: str, device: str) -> Sender:
        return find_sender(self._directory, Source(sensor or device, house, farm, alias=device))

    def _senders(self, grid: Grid) -> list[list[Sender]]:
        """For each source, one for each place that the columns give it, unless its names are rejected."""
        places = {
            (column.farm, column.house, column.sensor, column.device): column for column, _, _ in grid.columns
        }
        senders: list[list[Sender]] = [[] for _ in grid.labels]
        for column in places.values():
            for own, label in zip(senders, grid.labels, strict=True):
                with suppress(ValueError):
                    own.append(self._sender(*label.under(column)[:4]))
        return senders

    def _routes(
        self, grid: Grid, values: Values, starts_ms: list[int], faults: list[Fault]
    ) -> tuple[dict[int, Route], Causes]:
        """By source, for those that have a value in this column which the registry does not ignore."""
        routes, causes = {}, {}
        for source in _sources_in(grid, values.present):
            label = grid.labels[source].under(values.column)
            try:
                sender = self._sender(*label[:4])
                stay = sender.stay_at(starts_ms[source])
                if route := find_route(self._directory, sender, stay, label.quantity, label.unit):
                    routes[source] = route
            except ValueError as error:
                if isinstance(error, UnknownFieldError) and values.column.title:  # told once, not in each row
                    faults.append((grid.header_line, f"{shown(values.column.title)} is left out: {error}"))
                else:
                    causes[source] = str(error)
        return routes, causes


def _sources_in(grid: Grid, rows: Bools) -> list[int]:
    if rows.all():
        return list(range(len(grid.labels)))
    return np.flatnonzero(np.bincount(grid.sources[rows])).tolist()


def _split_by_stay(grid: Grid, senders: list[list[Sender]], times_ms: Ints) -> tuple[Grid, list[int]]:
    """A grid in which no device moves within one source, and for each source a time in its stay."""
    edges_ms = {edge for own in senders for sender in own for stay in sender.stays for edge in stay.span_ms}
    starts_ms = [0, *sorted(edge for edge in edges_ms if 0 < edge <= LATEST_MS)]
    if len(starts_ms) == 1:
        return grid, [0] * len(grid.labels)
    periods = np.searchsorted(starts_ms[1:], times_ms, side="right")
    sources, pairs = compacted(
        grid.sources * np.int64(len(starts_ms)) + periods, len(grid.labels) * len(starts_ms)
    )
    labels = [grid.labels[pair // len(starts_ms)] for pair in pairs]
    return replace(grid, sources=sources, labels=labels), [starts_ms[pair % len(starts_ms)] for pair in pairs]


def _read_values(
    grid: Grid, values: Values, routes: dict[int, Route], marks: Marks, numbers: Floats
) -> Causes:
    """Fills `numbers` with what is accepted."""
    scales: dict[Scale, int] = {}
    codes = [scales.setdefault(Scale(*route[1:]), len(scales)) for route in routes.values()]
    scale_of_source = np.full(len(grid.labels), -1, np.min_scalar_type(-len(scales) - 2))
    scale_of_source[list(routes)] = codes
    if scale_of_source.any():
        scale_of_row = scale_of_source.take(grid.sources)
    else:
        scale_of_row = np.zeros(len(grid.sources), scale_of_source.dtype)
    scale_of_row[~values.present] = -1
    causes = read_numbers(values.cells, scale_of_row >= 0, marks, numbers)
    listed = list(scales)
    with_unit = cache(lambda text, code: read_with_unit(text, listed[code], marks))
    for row, text in zip(list(causes), texts_at(values.cells, causes), strict=True):
        try:
            if (number := with_unit(text, int(scale_of_row[row]))) is not None:
                numbers[row] = number
                del causes[row]
        except ValueError as error:
            causes[row] = str(error)
    rows = fractions(listed, scale_of_row, numbers)
    causes |= dict.fromkeys(rows.tolist(), "looks like a fraction of 1; if so, add (ratio) to the title")
    numbers[rows] = np.nan
    causes = check_values(listed, scale_of_row, numbers) | causes
    return {
        row: f"{values.column.title or grid.labels[grid.sources[row]].quantity} {text} {causes[row]}"
        for row, text in quoted(values.cells, causes)
    }
