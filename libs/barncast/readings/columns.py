"""Checks whole columns of text. Arrow reads a clean column; any other is read one distinct text at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Bools, Floats, Ints
from barncast.quantities import Quantity
from barncast.readings.checks import checked_value, plain_values, shown
from barncast.readings.numbers import PLAIN_MARKS, Marks, marks_in, read_number

Causes: TypeAlias = dict[int, str]
"""Why the entries at these places are rejected."""

_Given = TypeVar("_Given")
_Result = TypeVar("_Result")


def attempt(
    check: Callable[[_Given], _Result], given: Iterable[_Given], blank: _Result
) -> tuple[list[_Result], Causes]:
    """Each result, with `blank` where the check raised ValueError."""
    results, causes = [], {}
    for at, one in enumerate(given):
        try:
            results.append(check(one))
        except ValueError as error:
            results.append(blank)
            causes[at] = str(error)
    return results, causes


def spread(causes: Causes, codes: Ints) -> Causes:
    """From the causes of distinct things to those of the places where they occur."""
    if not causes:
        return {}
    places = np.flatnonzero(np.isin(codes, list(causes)))
    return {at: causes[code] for at, code in zip(places.tolist(), codes[places].tolist(), strict=True)}


def quoted(column: pa.Array, causes: Causes) -> Iterator[tuple[int, str]]:
    """Each place that has a cause, with its text as a cause shows it."""
    texts = column.take(np.fromiter(causes, np.int64)).to_pylist()
    return zip(causes, map(shown, texts), strict=True)


def distinct(column: pa.Array) -> tuple[Ints, list[str]]:
    """The column as indexes into its distinct texts."""
    encoded = column.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def compacted(codes: Ints, limit: int) -> tuple[Ints, list[int]]:
    """Codes below `limit` as indexes into those that occur."""
    if limit > len(codes):
        codes, used = pd.factorize(codes)
        return codes, used.tolist()
    occurs = np.zeros(limit, bool)
    occurs[codes] = True
    return (np.cumsum(occurs, dtype=np.int32) - 1)[codes], np.flatnonzero(occurs).tolist()


def distinct_rows(columns: list[pa.Array | None], length: int) -> tuple[Ints, list[tuple[str, ...]]]:
    """The rows as indexes into their distinct combinations of texts. An absent column is blank."""
    codes: Ints = np.zeros(length, np.int32)
    rows: list[tuple[str, ...]] = [()]
    for column in columns:
        if column is None:
            rows = [(*row, "") for row in rows]
            continue
        more, texts = distinct(column)
        codes, pairs = compacted(codes * np.int64(len(texts)) + more, len(rows) * len(texts))
        rows = [(*rows[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs]
    return codes, rows


def filled(column: pa.Array) -> Bools:
    return pc.binary_length(column).to_numpy() > 0


def read_numbers(cells: pa.Array, separator: str) -> tuple[Floats, Causes]:
    """`cells` are all of a file's values, so that any of them can show what its decimal mark is."""
    usual_marks: Marks = {}
    if separator == ",":
        usual_marks = PLAIN_MARKS
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True), {}
    codes, texts = distinct(cells)
    marks = marks_in(texts, usual_marks)
    numbers, causes = attempt(lambda text: read_number(text, marks), texts, np.nan)
    return np.array(numbers)[codes], spread(causes, codes)


def check_values(quantity: Quantity, values: Floats, places: Ints) -> Causes:
    """Checks the values at these places, and clips them in place."""
    places = places[~plain_values(quantity, values[places])]
    suspects, codes = np.unique(values[places], return_inverse=True)
    checked, causes = attempt(lambda value: checked_value(quantity, value), suspects.tolist(), np.nan)
    values[places] = np.array(checked)[codes]
    return {int(places[at]): cause for at, cause in spread(causes, codes).items()}
