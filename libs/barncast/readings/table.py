"""Finds the table in a CSV file: its titles, its cells as text, and the line of each row."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from barncast.arrays import Bools, Ints
from barncast.errors import InputError

MAX_BYTES = 2**30
MAX_LINE_BYTES = 2**16
MAX_COLUMNS = 250
MAX_LINES_PER_ROW = 20
HEADER_WITHIN_LINES = 100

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


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table:
    """Raises InputError, with a message that does not name the file."""
    lines = _lines(_content(path))
    for at, line in enumerate(lines[:HEADER_WITHIN_LINES].to_pylist()):
        for separator in _SEPARATORS:
            if is_header(titles := _cells(line, separator)):
                return _table(lines[at + 1 :], titles, separator, header_line=at + 1)
    raise InputError(
        f"its first {HEADER_WITHIN_LINES} lines hold no header with the titles time and house; "
        "add one like time,house,temperature_c"
    )


def _content(path: Path) -> bytes:
    """Valid UTF-8, in which every line ends with a line feed."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it holds more than {MAX_BYTES:,} bytes of text; split it")
        text = content.decode("utf-8-sig")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("its gzip data is damaged or cut off; copy or pack it again") from None
    except OSError as error:
        raise InputError(f"{error.strerror}; check the path") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as CSV in UTF-8") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return (text if text.endswith("\n") else text + "\n").encode()


def _lines(content: bytes) -> pa.Array:
    """A view of each line, with its line feed."""
    bounds = np.append(0, np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1)
    too_long = np.flatnonzero(np.diff(bounds) > MAX_LINE_BYTES)
    if len(too_long):
        raise InputError(
            f"line {too_long[0] + 1} is longer than {MAX_LINE_BYTES:,} bytes; is this a CSV file?"
        )
    return pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(content))


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _table(body: pa.Array, titles: list[str], separator: str, header_line: int) -> Table:
    """Arrow splits the regular lines at speed. It cannot tell on which line a row is, so it gets no other."""
    width = _usual_width(body, titles, separator)
    titles = titles[: _filled_width(titles)]
    if width > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS} columns; use the long layout")
    regular = _regular(body, len(titles), width, separator)
    odd_rows, faults = {}, []
    for at, cells in _odd_rows(body, regular, width, separator):
        if cells is None:
            faults.append((header_line + 1 + at, "the row has a quote that is not closed, or out of place"))
        elif len(cells) == width and _filled_width(cells) <= len(titles):
            odd_rows[at] = cells
        elif _filled_width(cells):
            faults.append((header_line + 1 + at, f"the row has {len(cells)} fields for {len(titles)} titles"))
    columns = _split(body if regular.all() else body.filter(regular), width, separator)[: len(titles)]
    places = np.flatnonzero(regular)
    if odd_rows:
        places = np.append(places, list(odd_rows))
        order = np.argsort(places, kind="stable")
        places = places[order]
        columns = [
            pa.concat_arrays([column, pa.array(cells, pa.string())]).take(order)
            for column, cells in zip(columns, zip(*odd_rows.values(), strict=True), strict=False)
        ]
    columns = [pc.utf8_trim_whitespace(column) for column in columns]
    return Table(titles, header_line, separator, columns, header_line + 1 + places, faults)


def _filled_width(cells: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _usual_width(body: pa.Array, titles: list[str], separator: str) -> int:
    """The number of fields in a row, which trailing separators can make differ from the header's."""
    sample = (_cells(line, separator) for line in body[:HEADER_WITHIN_LINES].to_pylist())
    titled = _filled_width(titles)
    widths = Counter(len(row) for row in (titles, *sample) if 0 < _filled_width(row) <= titled <= len(row))
    widths[len(titles)] -= 1  # the header only breaks a tie
    return widths.most_common(1)[0][0]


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
        lines = (further.as_py() for further in body[at : at + MAX_LINES_PER_ROW])
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        # Two stray quotes must not swallow the good rows between them.
        if cells is None or (reader.line_num > 1 and len(cells) != width):
            yield at, None
        else:
            end = at + reader.line_num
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
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.combine_chunks() for column in table.columns]
