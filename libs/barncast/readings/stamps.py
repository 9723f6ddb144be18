"""Reads a column of times as they are written, without asking what zone they are in."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from barncast.arrays import Bools, Ints, kernel
from barncast.errors import InputError
from barncast.readings.columns import Causes, attempt, distinct, spread, text_bytes, texts_of
from barncast.readings.dates import date_order_in, epoch_ms, read_time
from barncast.readings.mapping import SPREADSHEET_DAYS, Mapping
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, NEVER

_ZERO, _SPACE, _T, _COLON, _POINT, _COMMA = b"0 T:.,"
_SHORTEST_DATE = len("1/2/26")
_SAMPLE_ROWS = 20
_EPOCH_S = re.compile(r"^[12][0-9]{9}(?:\.[0-9]{1,9})?$")
_DAY_NUMBER = re.compile(r"[3-6][0-9]{4}(?:[.,][0-9]{1,20})?")
_DAY_NUMBER_OF_1970 = 25569


def as_written(column: pa.ChunkedArray, mapping: Mapping) -> tuple[Ints, Bools, Causes]:
    """Milliseconds since 1970, and which of them are on a local clock."""
    if mapping.time_format == SPREADSHEET_DAYS:
        codes, texts = distinct(column)
        local_ms, causes = attempt(_spreadsheet_ms, texts, NEVER)
        return np.array(local_ms, np.int64)[codes], np.ones(len(codes), bool), spread(causes, codes)
    if mapping.time_format:
        return _by_format(column, mapping.time_format)
    sample = [text for text in column[:_SAMPLE_ROWS].to_pylist() if text]
    if (
        sample
        and all(map(_DAY_NUMBER.fullmatch, sample))
        and _DAY_NUMBER.fullmatch(column[len(column) // 2].as_py())
    ):
        # They could as well be the seconds of a clock that is not set.
        raise InputError(
            f"times such as {sample[0]} look like a spreadsheet's day numbers; format them as dates, "
            f'or set time_format = "{SPREADSHEET_DAYS}" in a --mapping file'
        )
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.int64()):
        with suppress(pa.ArrowInvalid):
            column[:1].cast(kind)  # a cast that fails on every row is slow
            numbers = column.cast(kind).cast(pa.int64()).to_numpy()
            times_ms = epoch_ms(numbers.clip(0)) if kind == pa.int64() else numbers // 1000
            return times_ms, np.full(len(column), kind == pa.timestamp("us")), {}
    if (
        sample
        and _EPOCH_S.fullmatch(sample[0])
        and pc.all(pc.match_substring_regex(column, _EPOCH_S.pattern)).as_py()
    ):
        times_us = (column.cast(pa.float64()).to_numpy() * 1e6).round().astype(np.int64)
        return times_us // 1000, np.zeros(len(column), bool), {}
    rounded, clocks_ms = _rounded_down(column)
    codes, texts = distinct(rounded)
    rows_of_text = dict(zip(texts, np.bincount(codes).tolist(), strict=True))
    rows_of_text.pop("", None)
    try:
        order = mapping.date_order or date_order_in(rows_of_text)
    except ValueError as error:
        raise InputError(
            f"dates such as {error} are ambiguous; pass --date-order dmy or --date-order mdy"
        ) from None
    times, causes = attempt(lambda text: read_time(text, order), texts, (NEVER, False))
    starts_ms, is_local = np.array(times, np.int64).T
    times_ms = starts_ms[codes]
    times_ms += clocks_ms
    return times_ms, is_local.astype(bool)[codes], spread(causes, codes)


def _spreadsheet_ms(text: str) -> int:
    """To the second, as the fraction of the day is rounded."""
    if not _DAY_NUMBER.fullmatch(text):
        raise ValueError("is not a spreadsheet's day number like 46093.25")
    return round((float(text.replace(",", ".")) - _DAY_NUMBER_OF_1970) * DAY_MS / 1000) * 1000


def _by_format(column: pa.ChunkedArray, pattern: str) -> tuple[Ints, Bools, Causes]:
    codes, texts = distinct(column)
    times = pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    times_ms = np.where(times.isna(), NEVER, times.to_numpy("datetime64[ms]").view(np.int64))
    causes = dict.fromkeys(np.flatnonzero(times.isna()).tolist(), f"does not fit the time_format {pattern!r}")
    return times_ms[codes], np.full(len(codes), "%z" not in pattern.lower()), spread(causes, codes)


def _rounded_down(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Ints]:
    """Texts of which only a few a day differ, and the milliseconds that were taken off each."""
    chunks, clocks_ms, start = [], np.zeros(len(column), np.int32), 0
    for chunk in column.chunks:
        bounds, content = text_bytes(chunk)
        content = content.copy()
        _take_clocks(bounds, content, clocks_ms[start : start + len(chunk)])
        chunks.append(texts_of(bounds, content))
        start += len(chunk)
    return pa.chunked_array(chunks, pa.string()), clocks_ms


@kernel
def _take_clocks(bounds: Ints, content: Ints, clocks_ms: Ints) -> None:
    """Sets each clock back to 0, 1, 12 or 13 o'clock, which leaves it as valid or invalid as it was."""
    end = 0

    def digit(at: int) -> int:
        value = int(np.int64(content[np.uint64(at)])) - _ZERO if at < end else -1
        return value if 0 <= value <= 9 else -1

    def sixtieths(at: int) -> int:
        """The minutes or seconds after the mark at this place, or -1."""
        tens, ones = digit(at + 1), digit(at + 2)
        is_whole = 0 <= tens < 6 and ones >= 0 and digit(at + 3) < 0
        return tens * 10 + ones if is_whole and (content[at] == _COLON or content[at] == _POINT) else -1

    for row in range(len(clocks_ms)):
        end = bounds[row + 1]
        for at in range(bounds[row] + _SHORTEST_DATE + 1, end):
            before = content[np.uint64(at - 1)]
            if (before != _SPACE and before != _T) or digit(at) < 0:
                continue
            hour, after = (
                (digit(at), at + 1) if digit(at + 1) < 0 else (digit(at) * 10 + digit(at + 1), at + 2)
            )
            minutes = sixtieths(after)
            if minutes < 0:
                continue
            hours = hour % 12 - 1 if hour < 24 and hour % 12 else 0
            content[at] = _ZERO + (hour - hours) // 10
            content[after - 1] = _ZERO + (hour - hours) % 10
            content[after + 1] = content[after + 2] = _ZERO
            taken_ms = hours * HOUR_MS + minutes * MINUTE_MS
            seconds = sixtieths(after + 3)
            if seconds >= 0 and content[after + 3] == content[after]:
                taken_ms += seconds * 1000
                content[after + 4] = content[after + 5] = _ZERO
                after, place_ms = after + 7, 100
                if after < end and (content[after - 1] == _POINT or content[after - 1] == _COMMA):
                    while digit(after) >= 0:
                        taken_ms += digit(after) * place_ms
                        content[after] = _ZERO
                        after, place_ms = after + 1, place_ms // 10
            clocks_ms[row] = taken_ms
            break
