"""Tools for whole columns of text, which let Python see each distinct text only once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Bools, Ints
from barncast.errors import InputError
from barncast.readings.checks import shown

Causes: TypeAlias = dict[int, str]
"""Why the entries at these places are rejected."""

MAX_LABELS = 1_000_000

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


def texts_at(column: pa.ChunkedArray, causes: Causes) -> list[str]:
    return column.take(np.fromiter(causes, np.int64)).to_pylist() if causes else []


def quoted(column: pa.ChunkedArray, causes: Causes) -> Iterator[tuple[int, str]]:
    """Each place that has a cause, with its text as a cause shows it."""
    return zip(causes, map(shown, texts_at(column, causes)), strict=True)


def distinct(column: pa.ChunkedArray) -> tuple[Ints, list[str]]:
    """The column as indexes into its distinct texts."""
    chunks = column.dictionary_encode().chunks  # which share one dictionary
    if not chunks:
        return np.zeros(0, np.int32), []
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary.to_pylist()


def text_bytes(chunk: pa.Array) -> tuple[Ints, Ints]:
    """The bounds of each text, and a view of the bytes that they refer to."""
    _, bounds, content = chunk.buffers()
    bounds = np.frombuffer(bounds, np.int32)[chunk.offset : chunk.offset + len(chunk) + 1]
    return bounds - bounds[0], np.frombuffer(content, np.uint8)[bounds[0] : bounds[-1]]


def texts_of(bounds: Ints, content: Ints) -> pa.Array:
    return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(content))


def compacted(codes: Ints, limit: int) -> tuple[Ints, list[int]]:
    """Codes below `limit` as indexes into those that occur."""
    if limit > len(codes):
        codes, used = pd.factorize(codes)
        return codes, used.tolist()
    occurs = np.zeros(limit, bool)
    occurs[codes] = True
    return (np.cumsum(occurs, dtype=np.int32) - 1)[codes], np.flatnonzero(occurs).tolist()


def distinct_rows(columns: list[pa.ChunkedArray | None], length: int) -> tuple[Ints, list[tuple[str, ...]]]:
    """The rows as indexes into their distinct combinations of texts. An absent column is blank."""
    codes: Ints = np.zeros(length, np.int32)
    rows: list[tuple[str, ...]] = [()]
    for column in columns:
        if column is None:
            rows = [(*row, "") for row in rows]
            continue
        more, texts = distinct(column)
        _refuse_many(len(texts))
        if len(rows) == 1:
            codes, rows = more, [(*rows[0], text) for text in texts]
            continue
        limit = len(rows) * len(texts)
        codes, pairs = compacted(codes * np.min_scalar_type(-limit - 1).type(len(texts)) + more, limit)
        _refuse_many(len(pairs))
        rows = [(*rows[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs]
    return codes, rows


def _refuse_many(labels: int) -> None:
    if labels > MAX_LABELS:
        raise InputError(
            f"its rows name more than {MAX_LABELS:,} sensors or series; check the names, or split it"
        )


def filled(column: pa.ChunkedArray, blanks: tuple[str, ...] = ()) -> Bools:
    is_filled = pc.not_equal(pc.binary_length(column), pa.scalar(0, pa.int32()))
    if blanks:
        is_filled = pc.and_not(is_filled, pc.is_in(column, pa.array(blanks)))
    return np.array(is_filled, bool)
