"""The wide and the long layout: from a table's titles to columns of values, each with its names."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Bools, Ints
from barncast.errors import InputError
from barncast.readings.checks import checked_meaning, folded, refuse_crowded_houses, shown
from barncast.readings.columns import distinct_rows, filled
from barncast.readings.headers import Header
from barncast.readings.mapping import Column, Key, Mapping
from barncast.readings.table import Fault, Table
from barncast.titles import meaning
from barncast.units import units_of

_NAMING: tuple[Key, ...] = ("farm", "house", "sensor", "device", "quantity", "unit")
_CLOCK_ALONE = re.compile(r"\d\d?[:.]\d\d(?![./-]\d{4}|\.\d\d\s+\d)")
_NUMBER = re.compile(r"[+-]?[\d.,]+")
_TIME = re.compile(r"\d|(?:\D*\d){5}")  # `Mar 1, 2026` is one, and `GMT+02:00` is not
_SAMPLE_ROWS = 20


class Label(NamedTuple):
    """How a table names a series. A name that it does not give is blank."""

    farm: str
    house: str
    sensor: str
    device: str
    quantity: str
    unit: str

    def under(self, column: Column) -> "Label":
        return Label(
            column.farm or self.farm,
            column.house or self.house,
            column.sensor or self.sensor,
            column.device or self.device,
            column.quantity or self.quantity or column.title or "",
            column.unit or self.unit,
        )


class Values(NamedTuple):
    """A column of values, and what its title adds to the labels of the rows."""

    column: Column
    cells: pa.ChunkedArray
    present: Bools


@dataclass(frozen=True)
class Grid:
    """The columns that share a time column. Nothing is checked yet."""

    header_line: int
    lines: Ints
    times: pa.ChunkedArray
    is_utc: bool
    sources: Ints
    """For each row, an index into `labels`."""
    labels: list[Label]
    columns: list[Values]


class Layout:
    def __init__(self, table: Table, mapping: Mapping) -> None:
        self._mapping = mapping
        self._header = Header(table.titles, mapping)
        self._keys = self._header.columns(table.header_line)
        self._units = _row_of_units(table, self._keys)
        self._table = table.without_first_row() if self._units else table
        self.faults: list[Fault] = list(table.faults)
        self._sources, self._labels = self._labelled()

    def grids(self) -> list[Grid]:
        """One for each time column that has values."""
        by_time: dict[str | None, list[Values]] = {}
        for values in self._long() if "quantity" in self._keys else self._wide():
            by_time.setdefault(values.column.time, []).append(values)
        return [self._grid(time, columns) for time, columns in by_time.items()]

    def stock(self) -> Grid | None:
        """The head counts and, if the table has them, the weights."""
        if "animals" not in self._keys:
            return None
        places = {key: self._keys[key] for key in self._keys if key in ("animals", "weight_kg")}
        if "weight_kg" in places and folded(self._units.get(places["weight_kg"], "")) not in ("", "kg"):
            self._leave_out(places.pop("weight_kg"), "weights must be in kg")
        return self._grid(None, [self._values(places[key], Column(title=key)) for key in sorted(places)])

    def _labelled(self) -> tuple[Ints, list[Label]]:
        table, keys, mapping = self._table, self._keys, self._mapping
        columns = [table.columns[keys[key]] if key in keys else None for key in _NAMING]
        sources, rows = distinct_rows(columns, len(table.lines))
        refuse_crowded_houses([row for row in rows if row[1]])  # early, as each row costs time from here on
        given = {key: name for key in _NAMING if key not in keys and (name := getattr(mapping, key, None))}
        if unit := self._units.get(keys.get("value", -1)):
            given.setdefault("unit", unit)
        return sources, [Label(*row)._replace(**given) if given else Label(*row) for row in rows]

    def _long(self) -> list[Values]:
        for at in self._others():
            self._leave_out(at, f"{shown(self._table.titles[at])} is not a title of the long layout")
        values = self._values(self._keys["value"], Column(number=self._keys["value"] + 1))
        # A row that names a quantity should have a value, unless the mapping has a word for none.
        is_blank = ~filled(values.cells) & filled(self._table.columns[self._keys["quantity"]])
        present = values.present if "" in self._mapping.missing else values.present | is_blank
        listed = [self._mapping.by_title.get(folded(label.quantity)) for label in self._labels]
        if self._mapping.only_listed:
            present &= np.array([column is not None for column in listed], bool)[self._sources]
        self._labels = [
            label.under(column) if column else label
            for label, column in zip(self._labels, listed, strict=True)
        ]
        return [values._replace(present=present)]

    def _wide(self) -> list[Values]:
        listed = self._listed()
        own_times = {
            at for column in listed.values() if column.time for at in self._header.places(column.time)
        }
        has_devices = any(label.device or (label.sensor and not label.house) for label in self._labels)
        columns = []
        for at in sorted({*listed, *self._others()} - own_times):
            title = self._table.titles[at]
            column = listed.get(at) or Column(number=at + 1)
            column = column.model_copy(update={"title": title, "unit": column.unit or self._units.get(at)})
            try:
                if not (has_devices or column.device):  # whose fields have the names that they are given
                    checked_meaning(column.quantity or title, column.unit or "")
                columns.append(self._values(at, column))
            except ValueError as error:
                self._leave_out(at, str(error))
        if not columns and "animals" not in self._keys:
            clue = f" ({self.faults[-1][1]})" if self.faults else ""
            raise InputError(f"it has no column of values{clue}; title each column with its quantity")
        return columns

    def _listed(self) -> dict[int, Column]:
        listed, line = {}, self._table.header_line
        for column in self._mapping.column:
            name = shown(column.title) if column.title else column.number
            places = self._header.places(column.title) if column.title else [(column.number or 0) - 1]
            if len(places) > 1:
                raise InputError(f"line {line} has the title {name} twice; give its number in the mapping")
            if places and places[0] < len(self._table.titles):
                listed[places[0]] = column
            else:
                self.faults.append((line, f"the mapping's column {name} is not in the file"))
        return listed

    def _others(self) -> list[int]:
        """The columns that are no key, and have a title or a value."""
        if self._mapping.only_listed:
            return []
        idle = set() if "quantity" in self._keys else {"value"}
        idle |= set() if "animals" in self._keys else {"weight_kg"}
        taken = {at for key, at in self._keys.items() if key not in idle}
        titled = enumerate(zip(self._table.titles, self._table.columns, strict=True))
        return [at for at, (title, cells) in titled if at not in taken and (title or filled(cells).any())]

    def _leave_out(self, at: int, cause: str) -> None:
        self.faults.append((self._table.header_line, f"column {at + 1} is left out: {cause}"))

    def _values(self, at: int, column: Column) -> Values:
        cells = self._table.columns[at]
        return Values(column, cells, filled(cells, self._mapping.missing))

    def _grid(self, time: str | None, columns: list[Values]) -> Grid:
        table, keys = self._table, self._keys
        places = self._header.places(time) if time else [keys[key] for key in keys if key in ("time", "date")]
        if not places:
            raise InputError(f"line {table.header_line} has no title {shown(time or 'time')}")
        at = places[0] if time else keys.get("time", places[0])
        times = table.columns[at]
        if "date" in keys and at != keys["date"] and _holds_clocks(times):
            times = pc.binary_join_element_wise(table.columns[keys["date"]], times, " ")
        is_utc = folded(table.titles[at] + self._units.get(at, "")).endswith("utc")
        lines, sources = table.lines, self._sources
        in_use = np.any([filled(times), *(values.present for values in columns)], axis=0)
        if not in_use.all():
            lines, sources, times = lines[in_use], sources[in_use], times.filter(in_use)
            columns = [Values(column, cells.filter(in_use), own[in_use]) for column, cells, own in columns]
        return Grid(table.header_line, lines, times, is_utc, sources, self._labels, columns)


def _holds_clocks(times: pa.ChunkedArray) -> bool:
    """Whether these times leave their dates to another column."""
    sample = [text for text in times[:_SAMPLE_ROWS].to_pylist() if text]
    return 2 * sum(
        bool(_CLOCK_ALONE.match(text) or (text.isdigit() and len(text) <= 6)) for text in sample
    ) > len(sample)


def _row_of_units(table: Table, keys: dict[Key, int]) -> dict[int, str]:
    """By column, if the first row is one, so that `temperature` over `°F` is not read as °C."""
    if not len(table.lines):
        return {}
    first = {at: column[0].as_py() for at, column in enumerate(table.columns)}
    has_time = any(_TIME.match(first[keys[key]]) for key in keys if key in ("time", "date"))
    has_names = any(
        folded(first[keys[key]]) for key in keys if key in ("farm", "house", "device", "quantity")
    )
    has_unit = any(
        (known := meaning(table.titles[at])) and folded(cell) in units_of(known.quantity)
        for at, cell in first.items()
    )
    if has_time or (has_names and not has_unit) or any(map(_NUMBER.fullmatch, first.values())):
        return {}
    return {at: unit for at, unit in first.items() if folded(unit)}
