"""Reads and checks columns of numbers. Arrow reads the plain ones, and `read_number` the rest."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Bools, Floats, Ints
from barncast.quantities import Quantity
from barncast.readings.checks import checked_value, plain_values
from barncast.readings.columns import Causes, attempt, distinct, spread, text_bytes, texts_of
from barncast.readings.numbers import MARKS_OF_DECIMAL, PLAIN_MARKS, Marks, marks_in, read_number
from barncast.units import UNCHANGED, Conversion, folded, units_of

_BLOCK_ROWS = 2**15
"""Keeps the work in the processor's cache, and a bad cell from slowing more than its own block."""
_SAMPLES, _SAMPLE_ROWS = 10, 30
_POINT, _COMMA = b".,"
_WITH_UNIT = re.compile(r"(?P<number>[-−+\d.,]+)\s*(?P<unit>\D.*)")


class Scale(NamedTuple):
    """All that the check of a value depends on."""

    quantity: Quantity
    convert: Conversion
    offset: float = 0


def marks_of(columns: Sequence[pa.ChunkedArray], separator: str, decimal: str | None) -> Marks:
    """`columns` hold all of a table's numbers, so that any of them can show what its decimal mark is."""
    if decimal:
        return MARKS_OF_DECIMAL[decimal]
    samples = [
        column.slice(start, _SAMPLE_ROWS).to_pylist()
        for column in columns
        for start in range(0, len(column), max(_SAMPLE_ROWS, len(column) // _SAMPLES))
    ]
    if marks := marks_in(set().union(*samples), {}):
        return marks
    usual = PLAIN_MARKS if separator == "," else {}
    open_marks = [mark for mark in ".," if mark not in usual]
    if not any(
        mark.encode() in text_bytes(chunk)[1].tobytes()
        for column in columns
        for chunk in column.chunks
        for mark in open_marks
    ):
        return usual
    return marks_in({text for column in columns for text in column.unique().to_pylist()}, usual)


def read_numbers(column: pa.ChunkedArray, present: Bools, marks: Marks, numbers: Floats) -> Causes:
    """Fills `numbers`, with NaN where there is none."""
    is_odd = np.zeros(len(column), bool)
    decimal = next((mark for mark in marks if marks[mark]), "")
    for start in range(0, len(column), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        cells = column[block].combine_chunks()
        plain, numbers_here = _plain_numbers(cells, present[block], decimal)
        if len(numbers_here) == len(cells):
            numbers[block] = numbers_here
            continue
        numbers[block] = np.nan
        numbers[block][plain] = numbers_here
        is_odd[block] = present[block] & ~plain
    odd = np.flatnonzero(is_odd)
    if not len(odd):
        return {}
    codes, texts = distinct(column.filter(is_odd))
    odd_numbers, causes = attempt(lambda text: read_number(text, marks), texts, np.nan)
    numbers[odd] = np.array(odd_numbers)[codes]
    return {int(odd[at]): cause for at, cause in spread(causes, codes).items()}


def _plain_numbers(cells: pa.Array, present: Bools, decimal: str) -> tuple[Bools, Floats]:
    """Which cells have only digits, a sign and the decimal mark; and their numbers."""
    if decimal != ".":
        bounds, content = text_bytes(cells)
        # Points become commas, which Arrow refuses, and decimal commas become points.
        is_mark = (content == _POINT) | (content == _COMMA) if decimal else content == _POINT
        cells = texts_of(bounds, content ^ is_mark.view(np.uint8) * np.uint8(_POINT ^ _COMMA))
    with suppress(pa.ArrowInvalid):
        return present, (cells if present.all() else cells.filter(present)).cast(pa.float64()).to_numpy()
    plain = present & np.array(pc.match_substring_regex(cells, r"^-?[0-9]+(\.[0-9]*)?$"))
    return plain, cells.filter(plain).cast(pa.float64()).to_numpy()


def read_with_unit(text: str, scale: Scale, marks: Marks) -> float | None:
    """Reads `21.5 °C`, and gives None for a text with no unit. Raises ValueError with the cause."""
    parts = _WITH_UNIT.fullmatch(text)
    convert = parts and units_of(scale.quantity).get(folded(parts["unit"]))
    if not (parts and convert):
        return None
    if convert != scale.convert:
        raise ValueError("is in another unit than its column; put the unit in the title")
    return read_number(parts["number"], marks)


def fractions(scales: Sequence[Scale], scale_of_row: Ints, values: Floats) -> Ints:
    """The rows of a column's humidities if they run from 0 to 1, as a spreadsheet's cells in percent do."""
    codes = [code for code, one in enumerate(scales) if one.quantity.unit == "%" and one.convert == UNCHANGED]
    if not codes or (len(codes) == len(scales) and (values > 1.05).any()):
        return np.empty(0, np.int64)
    rows = np.flatnonzero(np.isin(scale_of_row, codes) & (values >= 0))
    own = values[rows]
    return rows if not (own > 1.05).any() and 2 * np.count_nonzero(own > 0.1) > len(own) else rows[:0]


def check_values(scales: Sequence[Scale], scale_of_row: Ints, values: Floats) -> Causes:
    """Converts and clips in place. A row whose scale is -1, or whose value is rejected, gets NaN."""
    causes: Causes = {}
    step = _BLOCK_ROWS * max(1, len(scales) // 8)
    for start in range(0, len(values), step):
        block, codes = values[start : start + step], scale_of_row[start : start + step]
        if codes.min() == codes.max() >= 0:
            block[:], faults = _checked(scales[codes[0]], block)
            causes |= {start + at: cause for at, cause in faults.items()}
            continue
        ends = np.cumsum(np.bincount(codes + 1, minlength=len(scales) + 1))
        unused, *groups = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        block[unused] = np.nan
        for scale, rows in zip(scales, groups, strict=True):
            block[rows], faults = _checked(scale, block[rows])
            causes |= {start + int(rows[at]): cause for at, cause in faults.items()}
    return causes


def _checked(scale: Scale, values: Floats) -> tuple[Floats, Causes]:
    quantity, convert, offset = scale
    odd = np.flatnonzero(~plain_values(quantity, values, convert, offset))
    results = convert(values) + offset
    if not len(odd):
        return results, {}
    suspects, codes = np.unique(values[odd], return_inverse=True)
    checked, causes = attempt(
        lambda value: checked_value(quantity, value, convert, offset), suspects.tolist(), np.nan
    )
    results[odd] = np.array(checked)[codes]
    return results, {int(odd[at]): cause for at, cause in spread(causes, codes).items()}
