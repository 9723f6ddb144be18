"""Finds the table in a CSV file: its titles, its cells as text, and the line of each row."""

import codecs
import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from barncast.arrays import Bools, Ints
from barncast.errors import InputError

MAX_BYTES = 2**30
MAX_LINE_BYTES = 2**16
MAX_LINES = 25_000_000
MAX_CELLS = 150_000_000
MAX_COLUMNS = 250
MAX_LINES_PER_ROW = 20
HEADER_WITHIN_LINES = 100

_SAMPLE_ROWS = 20
_SEPARATORS = ",;\t|"
_GZIP_MAGIC = b"\x1f\x8b"

Fault = tuple[int, str]
"""A line, counted from 1, and what is wrong there."""


@dataclass(frozen=True)
class Table:
    titles: list[str]
    header_line: int
    separator: str
    columns: list[pa.Array]
    """Text without the space around it, a column for each title."""
    lines: Ints
    """The line that each row starts on."""
    faults: list[Fault]
    """The rows that could not be split into cells."""

    def only(self, rows: Bools) -> "Table":
        return replace(self, columns=[column.filter(rows) for column in self.columns], lines=self.lines[rows])


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table:
    """Raises InputError, with a message that does not name the file."""
    content = _content(path)
    lines = _lines(content)
    for at in range(min(len(lines), HEADER_WITHIN_LINES)):
        for separator in _SEPARATORS:
            titles, length = _row_at(lines, at, separator)
            if titles and is_header(titles):
                titles = [" ".join(title.split()) for title in titles]
                return _table(lines, at, length, titles, separator, has_quotes=b'"' in content)
    raise InputError(
        f"its first {HEADER_WITHIN_LINES} lines hold no header with the titles time and house; "
        "add one like time,house,temperature_c"
    )


def _content(path: Path) -> bytes:
    """Bytes in which every line ends with a line feed."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
            content = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("its gzip data is damaged or cut off; copy or pack it again") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"it holds more than {MAX_BYTES:,} bytes of text; split it")
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content if content.endswith(b"\n") else content + b"\n"


def _lines(content: bytes) -> pa.Array:
    """A view of each line, with its line feed."""
    is_end = np.frombuffer(content, np.uint8) == ord("\n")
    if np.count_nonzero(is_end) > MAX_LINES:
        raise InputError(f"it has more than {MAX_LINES:,} lines; split it")
    bounds = np.append(0, np.flatnonzero(is_end) + 1)
    too_long = np.flatnonzero(np.diff(bounds) > MAX_LINE_BYTES)
    if len(too_long):
        raise InputError(
            f"line {too_long[0] + 1} is longer than {MAX_LINE_BYTES:,} bytes; is this a CSV file?"
        )
    lines = pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(content))
    try:
        lines.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("it is not UTF-8 text; save it as CSV in UTF-8") from None
    return lines


def _row_at(lines: pa.Array, at: int, separator: str) -> tuple[list[str] | None, int]:
    """The cells of the row that starts on this line, or None if its quotes are broken; and its lines."""
    texts = (line.as_py().rstrip(" \n") + "\n" for line in lines[at : at + MAX_LINES_PER_ROW])
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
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
    row_lines = first_line + places.astype(np.int32)
    return Table(titles, header_at + 1, separator, list(map(_trimmed, columns)), row_lines, faults)


def _rows(
    body: pa.Array, titled: int, width: int, separator: str, has_quotes: bool
) -> tuple[list[pa.Array], Ints, list[Fault]]:
    """The titled columns, the place in `body` of each row, and the faults by their place.

    Arrow is fast, but cannot tell on which line a row is. So it only gets lines that are one row each.
    """
    if width == titled and not has_quotes:
        with suppress(pa.ArrowInvalid):
            return _split(body, width, separator), np.arange(len(body)), []
    regular = _regular(body, titled, width, separator)
    odd_rows, faults = {}, []
    for at, cells in _odd_rows(body, regular, width, separator):
        if cells is None:
            faults.append((at, "the row has a quote that is not closed, or out of place"))
        elif len(cells) == width and _filled_width(cells) <= titled:
            odd_rows[at] = cells
        elif _filled_width(cells):
            faults.append((at, f"the row has {len(cells)} fields, and the header has {titled}"))
    columns = _split(body.filter(regular), width, separator)[:titled]
    places = np.flatnonzero(regular)
    if not odd_rows:
        return columns, places, faults
    places = np.append(places, list(odd_rows))
    order = np.argsort(places, kind="stable")
    columns = [
        pa.concat_arrays([column, pa.array(cells, pa.string())]).take(order)
        for column, cells in zip(columns, zip(*odd_rows.values(), strict=True), strict=False)
    ]
    return columns, places[order], faults


def _trimmed(column: pa.Array) -> pa.Array:
    # As signed bytes, all that lies beyond ASCII is below the space too.
    may_hold_space = np.frombuffer(column.buffers()[2], np.int8).min(initial=127) <= ord(" ")
    return pc.utf8_trim_whitespace(column) if may_hold_space else column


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
    row = f"^{cell}(?:[{separator}]{cell}){{{titled - 1}}}[{separator}]{{{width - titled}}}\n$"
    return pc.match_substring_regex(body, row).to_numpy(zero_copy_only=False)


def _odd_rows(
    body: pa.Array, regular: Bools, width: int, separator: str
) -> Iterator[tuple[int, list[str] | None]]:
    """The place and cells of each row that starts on an irregular line; None where its quotes are broken.

    Clears `regular` for the further lines of a row that has line breaks in quotes.
    """
    odd = np.flatnonzero(~regular)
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


def _split(lines: pa.Array, width: int, separator: str) -> list[pa.Array]:
    if not len(lines):
        return [pa.array([], pa.string())] * width
    _, bounds, content = lines.buffers()
    start, end = np.frombuffer(bounds, np.int64)[[lines.offset, lines.offset + len(lines)]]
    names = [str(at) for at in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content[start:end]),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.combine_chunks() for column in table.columns]
