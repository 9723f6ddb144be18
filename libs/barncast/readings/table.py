"""Finds the table in CSV text: its titles, its cells as text, and the line of each row."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from barncast.arrays import Bools, Ints
from barncast.errors import InputError
from barncast.readings.columns import filled, text_bytes
from barncast.readings.content import BLOCK_BYTES, MisfitError

MAX_LINE_BYTES = 2**16
MAX_LINES = 25_000_000
MAX_CELLS = 150_000_000
MAX_COLUMNS = 250
MAX_LINES_PER_ROW = 20
HEADER_WITHIN_LINES = 100

_SAMPLE_ROWS = 20
_SEPARATORS = ",;\t|"

Fault = tuple[int, str]
"""A line, counted from 1, and what is wrong there."""


@dataclass(frozen=True)
class Table:
    titles: list[str]
    header_line: int
    separator: str
    columns: list[pa.ChunkedArray]
    """Text, a column for each title. With `trim`, it has no space around it."""
    lines: Ints
    """The line that each row starts on."""
    faults: list[Fault]
    """The rows that could not be split into cells."""

    def without_first_row(self) -> "Table":
        return replace(self, columns=[column[1:] for column in self.columns], lines=self.lines[1:])

    def trimmed(self, at: int) -> pa.ChunkedArray:
        """A column of a table that was read without `trim`."""
        return _trimmed(self.columns[at])


def read_table(content: bytes, lacks_of: Callable[[list[str]], list[str] | None], trim: bool = True) -> Table:
    """`lacks_of` tells what keeps a row from being the header, or gives None if it has nothing of one.

    Raises InputError, with a message that does not name the file.
    """
    lines = _lines(content)
    near_misses = []
    for at in range(min(len(lines), HEADER_WITHIN_LINES)):
        for separator in _SEPARATORS:
            cells, length = _row_at(lines, at, separator)
            if not cells or len(cells) == 1:
                continue
            titles = [" ".join(title.split()) for title in cells[: MAX_COLUMNS + 1]]
            lacks = lacks_of(titles)
            if lacks == []:
                titles += cells[len(titles) :]
                table = _table(lines, at, length, titles, separator, has_quotes=b'"' in content)
                return replace(table, columns=list(map(_trimmed, table.columns))) if trim else table
            if lacks:
                near_misses.append((len(lacks), -len(titles), at + 1, lacks[0]))
    if near_misses:
        _, _, line, lack = min(near_misses)
        raise MisfitError(f"line {line} has {lack}")
    raise MisfitError(
        f"its first {HEADER_WITHIN_LINES} lines hold no header with the titles time and house; "
        "add one like time,house,temperature_c, or name the columns in a --mapping file"
    )


def _lines(content: bytes) -> pa.Array:
    """A view of each line, with its line feed."""
    bounds = _line_bounds(np.frombuffer(content, np.uint8))
    if (too_long := np.diff(bounds) > MAX_LINE_BYTES).any():
        line = too_long.argmax() + 1
        raise InputError(f"line {line} is longer than {MAX_LINE_BYTES:,} bytes; is this a CSV file?")
    lines = pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(content))
    try:
        if not content.isascii():
            lines.validate(full=True)
    except pa.ArrowInvalid:
        raise MisfitError(
            "it is not UTF-8 text; save it as CSV in UTF-8, or give its encoding in a --mapping file"
        ) from None
    return lines


def _line_bounds(content: Ints) -> Ints:
    ends, count = [np.zeros(1, np.int64)], 0
    for start in range(0, len(content), BLOCK_BYTES):
        ends.append(np.flatnonzero(content[start : start + BLOCK_BYTES] == ord("\n")) + (start + 1))
        count += len(ends[-1])
        if count > MAX_LINES:
            raise InputError(f"it has more than {MAX_LINES:,} lines; split it")
    return np.concatenate(ends)


def _row_at(lines: pa.Array, at: int, separator: str) -> tuple[list[str] | None, int]:
    """The cells of the row that starts on this line, or None if its quotes are broken; and its lines."""

    def texts() -> Iterator[str]:
        quotes = 0
        for line in lines[at : at + MAX_LINES_PER_ROW]:
            quotes += (text := line.as_py()).count('"')
            yield text.rstrip("\r\n" if quotes % 2 else " \r\n") + "\n"  # space within quotes stays

    reader = csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def _table(
    lines: pa.Array, header_at: int, header_length: int, titles: list[str], separator: str, has_quotes: bool
) -> Table:
    body = lines[header_at + header_length :]
    width = _usual_width(body, titles, separator)
    if width > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS} columns; use the long layout")
    if width * len(body) > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells; split it")
    titles = titles[: _filled_width(titles)]
    columns, places, faults = _rows(body, len(titles), width, separator, has_quotes)
    first_line = header_at + header_length + 1
    faults = [(first_line + at, cause) for at, cause in faults]
    row_lines = first_line + places.astype(np.int32, copy=False)
    return Table(titles, header_at + 1, separator, columns, row_lines, faults)


def _rows(
    body: pa.Array, titled: int, width: int, separator: str, has_quotes: bool
) -> tuple[list[pa.ChunkedArray], Ints, list[Fault]]:
    """The titled columns, the place in `body` of each row, and the faults by their place.

    Arrow is fast, but cannot tell on which line a row is. So it only gets lines that are one row each,
    as all are in a file without quotes.
    """
    regular, columns = np.ones(len(body), bool), []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        regular[row.number - 1] = False
        return "skip"

    if not has_quotes:
        with suppress(pa.ArrowInvalid):
            columns = _split(body, width, separator, set_aside)
    if any(filled(column).any() for column in columns[titled:]):
        columns = []
    if not columns:
        regular = _regular(body, titled, width, separator)
    elif regular.all():
        return columns[:titled], np.arange(len(body), dtype=np.int32), []
    odd_rows, faults = {}, []
    for at, cells in _odd_rows(body, regular, width, separator):
        if cells is None:
            faults.append((at, "the row has a quote that is not closed, or out of place"))
        elif len(cells) == width and _filled_width(cells) <= titled:
            odd_rows[at] = cells
        elif _filled_width(cells):
            faults.append((at, f"the row has {len(cells)} fields, and the header has {titled}"))
    columns = (columns or _split(body.filter(regular), width, separator))[:titled]
    places = np.flatnonzero(regular)
    if not odd_rows:
        return columns, places, faults
    places = np.append(places, list(odd_rows))
    order = np.argsort(places, kind="stable")
    columns = [
        pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order)
        for column, cells in zip(columns, zip(*odd_rows.values(), strict=True), strict=False)
    ]
    return columns, places[order], faults


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(column) if any(map(_may_need_trimming, column.chunks)) else column


def _may_need_trimming(chunk: pa.Array) -> bool:
    bounds, content = text_bytes(chunk)
    signed = content.view(np.int8)  # so that all that lies beyond ASCII is below the space too
    return signed.min(initial=127) <= ord(" ") and any(
        signed.take(edges, mode="clip").min() <= ord(" ") for edges in (bounds[:-1], bounds[1:] - 1)
    )


def _filled_width(cells: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _usual_width(body: pa.Array, titles: list[str], separator: str) -> int:
    """The number of fields in a row, which trailing separators can make differ from the header's."""
    sample = (_row_at(body, at, separator)[0] or [] for at in range(min(len(body), _SAMPLE_ROWS)))
    titled = _filled_width(titles)
    widths = Counter(len(row) for row in sample if 0 < _filled_width(row) <= titled)
    return max((len(titles), titled, titled + 1), key=widths.__getitem__)


def _regular(body: pa.Array, titled: int, width: int, separator: str) -> Bools:
    """Which lines are a whole row of the right width."""
    cell = f'(?:[^"{separator}]*|"(?:[^"]|"")*")'
    row = f"^{cell}(?:[{separator}]{cell}){{{titled - 1}}}[{separator}]{{{width - titled}}}\r?\n$"
    return pc.match_substring_regex(body, row).to_numpy(zero_copy_only=False)


def _odd_rows(
    body: pa.Array, regular: Bools, width: int, separator: str
) -> Iterator[tuple[int, list[str] | None]]:
    """The place and cells of each row that starts on an irregular line; None where its quotes are broken.

    Clears `regular` for the further lines of a row that has line breaks in quotes.
    """
    odd = np.flatnonzero(~regular)
    odd = odd[~np.array(pc.match_substring_regex(body.take(odd), rf"^[\s{separator}]*$"))]
    end = 0
    for at, line in zip(odd.tolist(), body.take(odd).to_pylist(), strict=True):
        if at < end:
            continue
        if '"' not in line:
            yield at, line.split(separator)
            continue
        cells, length = _row_at(body, at, separator)
        # Two stray quotes must not swallow the good rows between them.
        if cells is None or (length > 1 and len(cells) != width):
            yield at, None
        else:
            end = at + length
            regular[at:end] = False
            yield at, cells


def _split(
    lines: pa.Array, width: int, separator: str, on_invalid: Callable[..., str] | None = None
) -> list[pa.ChunkedArray]:
    if not len(lines):
        return [pa.chunked_array([], pa.string())] * width
    _, bounds, content = lines.buffers()
    start, end = np.frombuffer(bounds, np.int64)[[lines.offset, lines.offset + len(lines)]]
    names = [str(at) for at in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content[start:end]),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, ignore_empty_lines=False, invalid_row_handler=on_invalid
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table.columns
