"""The wide and the long layout: from a table's titles to one entry for each value in it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from barncast.arrays import Ints
from barncast.errors import InputError
from barncast.readings.checks import checked_quantity, folded, shown
from barncast.readings.columns import compacted, distinct_rows, filled
from barncast.readings.table import Fault, Table

_WIDE_KEYS = ("time", "farm", "house", "sensor")
_LONG_KEYS = (*_WIDE_KEYS, "quantity", "unit", "value")


class Label(NamedTuple):
    """How a table names a series. A name that it does not give is blank."""

    source: int
    farm: str
    house: str
    sensor: str
    title: str


@dataclass(frozen=True)
class Entries:
    """The values of a table in reading order, and the rows that they are in. Nothing is checked yet."""

    # For each row:
    lines: Ints
    times: pa.Array
    sources: Ints  # equal for rows that differ only in their time and values
    # For each entry:
    rows: Ints
    series: Ints  # an index into `labels`
    values: pa.Array

    labels: list[Label]
    separator: str
    faults: list[Fault]


def is_header(cells: list[str]) -> bool:
    titles = set(map(folded, cells))
    return "time" in titles and not titles.isdisjoint(("house", "farm"))


def entries_of(table: Table) -> Entries:
    keys = [folded(title) for title in table.titles]
    is_long = "quantity" in keys
    if is_long and "value" not in keys:
        raise InputError("it has the title quantity, but not value; add that column")
    known = _LONG_KEYS if is_long else _WIDE_KEYS
    for key in known:
        if keys.count(key) > 1:
            raise InputError(f"line {table.header_line} has the title {key!r} twice; remove one")
    table = _with_units_in_titles(table, keys, known)
    others = [at for at, key in enumerate(keys) if key not in known]
    value_columns, faults = _value_columns(table, others, is_long)
    if is_long:
        value_columns = [keys.index("value")]
    elif not value_columns:
        clue = f" ({faults[0][1]})" if faults else ""
        raise InputError(f"it has no column of values{clue}; title each column with its quantity")

    present = np.stack([filled(table.columns[at]) for at in value_columns])
    if is_long:
        present |= filled(table.columns[keys.index("quantity")])
    in_use = present.any(axis=0) | filled(table.columns[keys.index("time")])
    if not in_use.all():
        table, present = table.only(in_use), present[:, in_use]
    rows, columns = np.divmod(np.flatnonzero(present.T).astype(np.int32), len(value_columns))
    values = pa.concat_arrays([table.columns[at] for at in value_columns])

    by_key = dict(zip(keys, table.columns, strict=True))
    naming = [by_key.get(key) for key in known if key not in ("time", "value")]
    sources, source_names = distinct_rows(naming, len(table.lines))
    series, pairs = compacted(
        sources[rows] * len(value_columns) + columns, len(source_names) * len(value_columns)
    )
    labels = []
    for source, at in (divmod(pair, len(value_columns)) for pair in pairs):
        farm, house, sensor, *quantity_and_unit = source_names[source]
        title = " ".join(quantity_and_unit).strip() if is_long else table.titles[value_columns[at]]
        labels.append(Label(source, farm, house, sensor, title))
    return Entries(
        lines=table.lines,
        times=by_key["time"],
        sources=sources,
        rows=rows,
        series=series,
        values=values.take(columns * len(table.lines) + rows),
        labels=labels,
        separator=table.separator,
        faults=faults + table.faults,
    )


def _with_units_in_titles(table: Table, keys: list[str], known: tuple[str, ...]) -> Table:
    """Joins a row of units to the header above it, so that `temperature` over `°F` is not read as °C."""
    if not len(table.lines):
        return table
    first = dict(enumerate(column[0].as_py() for column in table.columns))
    has_time = any(map(str.isdigit, first[keys.index("time")]))
    has_data = any(folded(first[at]) for at, key in enumerate(keys) if key in ("farm", "house", "value"))
    if has_time or has_data or any(cell.lstrip("+-")[:1].isdigit() for cell in first.values()):
        return table
    titles = [
        title if keys[at] in known else f"{title} {first[at]}".strip()
        for at, title in enumerate(table.titles)
    ]
    return replace(table, titles=titles).only(np.arange(len(table.lines)) > 0)


def _value_columns(table: Table, candidates: list[int], is_long: bool) -> tuple[list[int], list[Fault]]:
    """The columns that hold a quantity, and a fault for each of the rest."""
    columns, faults = [], []
    for at in candidates:
        title = table.titles[at]
        if not title and not filled(table.columns[at]).any():
            continue
        try:
            if is_long:
                raise ValueError(f"{shown(title)} is not a title of the long layout")
            checked_quantity(title)
            columns.append(at)
        except ValueError as error:
            faults.append((table.header_line, f"column {at + 1} is left out: {error}"))
    return columns, faults
