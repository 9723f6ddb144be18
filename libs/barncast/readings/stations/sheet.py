"""A station's file: every row as it was written, and the concentrations in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.air.standards import Period, Standard, own_unit_ugm3, pollutant_of, ugm3_in, unit_of
from barncast.arrays import Floats
from barncast.errors import InputError
from barncast.readings.columns import Causes, filled, quoted, text_bytes, texts_of
from barncast.readings.content import MisfitError, file_bytes, sheets_in
from barncast.readings.mapping import Mapping
from barncast.readings.numbers import Marks, read_number
from barncast.readings.stations.titles import Column, meaning, pollutant_columns
from barncast.readings.stations.writing import joined
from barncast.readings.table import Table, read_table
from barncast.readings.values import marks_of, read_numbers
from barncast.units import folded

_NO_VALUE = ("NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A", "-", "--", "–", "—")
_WITH_UNIT = re.compile(r"([-−+\d.,]+)\s*(\D.*)")
_NO_HEADER = "it has no header with a title among PM2.5, PM10, SO2, NO2, CO, O3, O3_1h and O3_8h; add one"


@dataclass(frozen=True)
class Sheet:
    table: Table
    """With a row for each of the file's, also for those in its `faults`."""
    concentrations: dict[str, Floats]
    """By the names in `INPUTS`, in the standard's units. NaN where there is none; negative ones stay."""
    titles: dict[str, str]
    """Of each of those."""
    causes: Causes
    """By row: what could not be used."""
    plain_lines: pa.Array | None
    """The rows' lines, if they can be written out as they are."""

    def written(self, rows: slice) -> pa.Array:
        """As CSV, without line ends."""
        if self.plain_lines is not None:
            return self.plain_lines[rows]
        return joined([column[rows].combine_chunks() for column in self.table.columns])

    def blame(self, causes: Causes) -> None:
        for row, cause in causes.items():
            self.causes[row] = f"{self.causes[row]}; {cause}" if row in self.causes else cause


def read_sheet(
    path: Path, standard: Standard, period: Period, units: Sequence[str], mapping: Mapping
) -> Sheet:
    """Raises InputError, with a message that does not name the file."""
    table, plain_lines = _first_table(sheets_in(file_bytes(path), mapping))
    columns = pollutant_columns(table.titles, period, units)
    broken = table.lines.searchsorted([line for line, _ in table.faults])
    sheet = Sheet(
        table, {}, {name: table.titles[column.at] for name, column in columns.items()}, {}, plain_lines
    )
    sheet.blame(dict(zip(broken.tolist(), (cause for _, cause in table.faults), strict=True)))

    cells = {name: table.trimmed(column.at) for name, column in columns.items()}
    marks = marks_of(list(cells.values()), table.separator, None)
    for name, column in columns.items():
        sheet.concentrations[name] = _concentrations(sheet, name, column, cells[name], standard, marks)
    return sheet


def _first_table(sheets: dict[str, bytes]) -> tuple[Table, pa.Array | None]:
    def lacks_of(titles: list[str]) -> list[str] | None:
        return [] if any(map(meaning, titles)) else None

    for text in sheets.values():
        if meaning(text[: text.index(b"\n")].decode(errors="replace").strip('"\r')):
            # A lone column has no separator, and its blank lines are missing values.
            text = text.replace(b"\r", b"").rstrip(b"\n").replace(b"\n", b";\n") + b";\n"
            return replace(_every_row(read_table(text, lacks_of, trim=False), text), separator=","), None
        try:
            table = _every_row(read_table(text, lacks_of, trim=False), text)
            return table, _plain_lines(table, text)
        except MisfitError as misfit:
            if "UTF-8" in str(misfit):
                raise InputError(
                    "it is not UTF-8 text; save it as CSV in UTF-8, or pass --encoding"
                ) from None
    raise InputError(_NO_HEADER)


def _plain_lines(table: Table, text: bytes) -> pa.Array | None:
    if table.separator != "," or table.faults or not len(table.lines) or b'"' in text:
        return None
    body = text.split(b"\n", table.header_line)[-1].translate(None, b"\r\n")
    lengths = sum((pc.binary_length(column).to_numpy() for column in table.columns), len(table.columns) - 1)
    bounds = np.append(0, np.cumsum(lengths))
    return (
        texts_of(bounds.astype(np.int32), np.frombuffer(body, np.uint8)) if bounds[-1] == len(body) else None
    )


def _every_row(table: Table, text: bytes) -> Table:
    """Without blank lines, and with the rows that could not be split, cut at each separator."""
    is_blank = ~filled(table.columns[0])
    for column in table.columns[1:]:
        if is_blank.any():
            is_blank &= ~filled(column)
    if not (table.faults or is_blank.any()):
        return table
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    is_blank &= ends[table.lines - 1] - ends[table.lines - 2] <= 1 + (b"\r" in text)
    if len(table.columns) == 1:
        is_blank[:] = False
    width, broken = len(table.columns), [line for line, _ in table.faults]
    rows = [
        text[ends[line - 2] + 1 : ends[line - 1]].decode().rstrip("\r").split(table.separator, width - 1)
        for line in broken
    ]
    lines = np.append(table.lines, np.array(broken, int))
    order = np.argsort(lines, kind="stable")
    order = order[~np.append(is_blank, np.zeros(len(broken), bool))[order]]
    columns = [
        pa.chunked_array([*column.chunks, pa.array(["".join(row[at : at + 1]) for row in rows], pa.string())])
        for at, column in enumerate(table.columns)
    ]
    return replace(table, columns=[column.take(order) for column in columns], lines=lines[order])


def _concentrations(
    sheet: Sheet, name: str, column: Column, cells: pa.ChunkedArray, standard: Standard, marks: Marks
) -> Floats:
    table, pollutant, values = sheet.table, pollutant_of(name), np.empty(len(cells))
    units, present = ugm3_in(pollutant), filled(cells, _NO_VALUE if _has_words(cells) else ())
    present[table.lines.searchsorted([line for line, _ in table.faults])] = False
    unit = column.unit or unit_of(standard, pollutant)
    if len(cells) and (below_title := folded(cells[0].as_py())) in units:
        unit, present[0] = column.unit or below_title, False

    causes = read_numbers(cells, present, marks, values)
    for row, text in zip(
        list(causes), pc.take(cells, list(causes)).to_pylist() if causes else (), strict=True
    ):
        if (parts := _WITH_UNIT.fullmatch(text)) and (own := units.get(folded(parts[2]))):
            try:
                values[row] = read_number(parts[1], marks) * own / units[unit]
                del causes[row]
            except ValueError as error:
                causes[row] = str(error)
    causes |= dict.fromkeys(np.flatnonzero(values == np.inf).tolist(), "is not finite")
    values[list(causes)] = np.nan
    causes |= dict.fromkeys(np.flatnonzero(values < 0).tolist(), "is negative")
    sheet.blame({row: f"{sheet.titles[name]} {text} {causes[row]}" for row, text in quoted(cells, causes)})
    with np.errstate(over="ignore"):
        factor = units[unit] / own_unit_ugm3(standard, pollutant)
        return values if factor == 1 else np.minimum(values * factor, np.finfo(float).max)


def _has_words(cells: pa.ChunkedArray) -> bool:
    """Whether there is more than digits and decimal points, which is far quicker to see than which words."""
    return any((text_bytes(chunk)[1] - np.uint8(ord("."))).max(initial=0) > 11 for chunk in cells.chunks)
