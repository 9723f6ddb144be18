"""Readings and head counts from files."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from barncast.arrays import Records
from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange, StockCount
from barncast.farms.directory import Directory
from barncast.farms.settings import checked_zone
from barncast.readings.content import MisfitError, file_bytes, sheets_in
from barncast.readings.dates import DateOrder
from barncast.readings.grids import Checked, GridChecker
from barncast.readings.headers import table_in
from barncast.readings.layouts import Layout
from barncast.readings.mapping import NO_MAPPING, Mapping, load_mapping
from barncast.readings.merging import Part, merged, part_of
from barncast.readings.stock import StockRow, counts_by_farm, read_stock
from barncast.readings.table import Fault, Table
from barncast.readings.values import marks_of
from barncast.stream.names import Names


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


class _Sheet(NamedTuple):
    name: str
    """The file's path, and the sheet's name if the workbook has several."""
    faults: list[Fault]


def read_files(
    paths: Sequence[Path], names: Names, directory: Directory, options: FileOptions, now_ms: int
) -> FileContents:
    """Raises InputError, and adds no name, if a file cannot be used at all."""
    try:
        checked_zone(options.timezone or "UTC")
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    reader = _Reader(directory, options, now_ms)
    for path in paths:
        reader.read(path)
    return reader.contents(names)


class _Reader:
    def __init__(self, directory: Directory, options: FileOptions, now_ms: int) -> None:
        self._directory = directory
        self._options = options
        self._now_ms = now_ms
        self._mapping = load_mapping(options.mapping) if options.mapping else NO_MAPPING
        self._misfits: list[str | None] = []
        """For each file, why the mapping is not for it."""
        self._checker = GridChecker(directory, now_ms)
        self._sheets: list[_Sheet] = []
        self._parts: list[tuple[Part, _Sheet]] = []
        self._stock: list[tuple[StockRow, list[Fault]]] = []

    def read(self, path: Path) -> None:
        name = str(path)
        try:
            tables, mapping = self._tables(path)
            mapping = mapping.model_copy(
                update={
                    "timezone": mapping.timezone or self._options.timezone,
                    "date_order": mapping.date_order or self._options.date_order,
                }
            )
            has_several = len(tables) > 1
            for title in list(tables):
                name = f"{path} [{title}]" if has_several else str(path)
                sheet = _Sheet(name, [])
                self._sheets.append(sheet)
                # The text is let go of first, as it is as large as the readings.
                grids = self._checked(tables.pop(title), mapping, sheet.faults)
                pa.default_memory_pool().release_unused()
                self._parts += [(part_of(grid), sheet) for grid in grids]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def contents(self, names: Names) -> FileContents:
        if self._misfits and all(self._misfits):
            raise InputError(f"{self._options.mapping} fits none of the files; {self._misfits[0]}")
        counts = counts_by_farm(self._stock)
        readings, conflicts = merged([part for part, _ in self._parts], list(self._checker.series), names)
        for conflict in conflicts:
            cause = (
                f"{conflict.path[-1]} {conflict.value} repeats the sensor and time of "
                f"{self._parts[conflict.kept_part][1].name} line {conflict.kept_line}, "
                f"whose {conflict.kept_value} is kept"
            )
            self._parts[conflict.part][1].faults.append((conflict.line, cause))
        rejected = [
            RejectedLine(sheet.name, line, cause)
            for sheet in self._sheets
            for line, cause in sorted(dict.fromkeys(sheet.faults), key=lambda fault: fault[0])
        ]
        return FileContents(readings, rejected, counts)

    def _tables(self, path: Path) -> tuple[dict[str, Table | str], Mapping]:
        """A file that the mapping does not describe may be in barncast's own layout."""
        content = file_bytes(path)
        try:
            tables = _tables_in(content, self._mapping)
        except MisfitError as misfit:
            if self._mapping is not NO_MAPPING:
                self._misfits.append(f"{path}: {misfit}")
                with suppress(MisfitError):
                    return _tables_in(content, NO_MAPPING), NO_MAPPING
            raise
        self._misfits.append(None)
        return tables, self._mapping

    def _checked(self, table: Table | str, mapping: Mapping, faults: list[Fault]) -> list[Checked]:
        if isinstance(table, str):
            faults.append((1, f"the sheet is left out: {table}"))
            return []
        layout = Layout(table, mapping)
        grids, stock = layout.grids(), layout.stock()
        faults += layout.faults
        numbers = [values.cells for grid in (*grids, stock) if grid for values in grid.columns]
        marks = marks_of(numbers, table.separator, mapping.decimal)
        if stock:
            rows, more = read_stock(stock, self._directory, mapping, marks, self._now_ms)
            self._stock += [(row, faults) for row in rows]
            faults += more
        return [self._checker.check(grid, mapping, marks, faults) for grid in grids]


def _tables_in(content: bytes, mapping: Mapping) -> dict[str, Table | str]:
    """For each sheet, its table or why it has none. Raises MisfitError if no sheet has one."""
    tables: dict[str, Table | str] = {}
    for title, text in sheets_in(content, mapping).items():
        try:
            tables[title] = table_in(text, mapping)
        except MisfitError as misfit:
            tables[title] = str(misfit)
    if not any(isinstance(table, Table) for table in tables.values()):
        raise MisfitError(next(iter(tables.values()), "its sheets are empty"))
    return tables
