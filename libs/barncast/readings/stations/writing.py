"""Rated rows as CSV. Arrow's own writer quotes every text or none, and is slower."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.air.index import PRIMARY_TEXT, AirQuality
from barncast.air.standards import CATEGORIES, SUB_INDEXES, Standard
from barncast.arrays import Ints
from barncast.readings.columns import Causes, text_bytes, texts_of

ABOVE_TABLE = "above the table"
ADDED = ("aqi", *(f"i_{name}" for name in SUB_INDEXES), "category", "primary", "missing", "note")

_USUAL = np.array([",", *(f",{index}" for index in range(1000))], "S")
_USUAL_LENGTHS = np.strings.str_len(_USUAL).astype(np.uint8)


def header(titles: Sequence[str]) -> bytes:
    """A title of the input that one of ours would repeat begins with `input_`."""
    own = list(titles)
    for at, title in enumerate(titles):
        while title in ADDED and own[at] in (*ADDED, *titles):
            own[at] = f"input_{own[at]}"
    return (",".join(quoted(pa.array([*own, *ADDED])).to_pylist()) + "\n").encode()


def rows(given: pa.Array, rated: AirQuality, causes: Causes) -> bytes:
    """`given` has the input's cells of each row, as CSV."""
    sets = len(PRIMARY_TEXT)
    verdicts = _verdicts(rated.standard).take(
        (rated.category_codes.astype(np.int32) + 1) * sets + rated.primary_bits
    )
    ends = _ends().take(rated.above_table * sets + rated.missing_bits)
    if causes:
        texts = ends.to_pylist()
        notes = [f"{ABOVE_TABLE}; " * int(rated.above_table[row]) + cause for row, cause in causes.items()]
        for row, note in zip(causes, quoted(pa.array(notes)).to_pylist(), strict=True):
            texts[row] = f",{PRIMARY_TEXT[rated.missing_bits[row]]},{note}\n"
        ends = pa.array(texts)
    indexes = _indexes(np.stack([rated.aqi, *rated.sub_indexes.values()]))
    return text_bytes(pc.binary_join_element_wise(given, indexes, verdicts, ends, ""))[1].tobytes()


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*map(quoted, columns), ",")


def quoted(cells: pa.Array) -> pa.Array:
    content = text_bytes(cells)[1].tobytes()
    if not any(mark in content for mark in (b",", b'"', b"\n", b"\r")):
        return cells
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[,"\n\r]'), in_quotes, cells)


@cache
def _verdicts(standard: Standard) -> pa.Array:
    return pa.array([f",{one},{primary}" for one in ("", *CATEGORIES[standard]) for primary in PRIMARY_TEXT])


@cache
def _ends() -> pa.Array:
    return pa.array([f",{missing},{note}\n" for note in ("", ABOVE_TABLE) for missing in PRIMARY_TEXT])


def _indexes(indexes: Ints) -> pa.Array:
    """From cells of one width, whose padding is then dropped. That is faster than joining texts."""
    codes, texts, lengths = indexes + 1, _USUAL, _USUAL_LENGTHS
    if len(unusual := np.flatnonzero(codes >= len(_USUAL))):
        texts = np.append(_USUAL, np.strings.add(b",", indexes.flat[unusual].astype("S11")))
        lengths = np.strings.str_len(texts).astype(np.uint8)
        codes.flat[unusual] = len(_USUAL) + np.arange(len(unusual))
    bounds = np.append(0, lengths.take(codes).sum(axis=0, dtype=np.int32).cumsum()).astype(np.int32)
    return texts_of(bounds, np.frombuffer(texts.take(codes.T).tobytes().translate(None, b"\0"), np.uint8))
