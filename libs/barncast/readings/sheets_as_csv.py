"""A program that turns the XLSX workbook on its input into CSV: NUL, name, NUL and rows for each sheet.

It is a process of its own because calamine aborts when memory runs out, and a few bytes can ask for any
amount: two cells in opposite corners, or one long text in every cell.
"""

import csv
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

MAX_CELLS = 20_000_000
MAX_MEMORY_BYTES = 2 * 2**30
MAX_CPU_S = 120
REFUSED = 3
"""The exit status when the error output holds the cause."""


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer():
            return str(int(cell))
        text = repr(cell)
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 could be thousands
    if isinstance(cell, str):
        return " ".join(cell.replace("\0", " ").split())  # so that a row is a line
    if isinstance(cell, timedelta) and timedelta() <= cell < timedelta(days=1):
        return str(cell)
    return cell.isoformat() if isinstance(cell, date | datetime | time) else str(cell)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.start is not None:
        margin = [""] * sheet.start[1]
        yield from ([*margin, *map(_text, row)] for row in sheet.iter_rows())


def _write(content: bytes, wanted: str, out: io.TextIOWrapper) -> str:
    """Returns the cause if the workbook is refused."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted:
        names = [sheet.name for sheet in sheets if sheet.name.strip().casefold() == wanted.casefold()]
        if not names:
            return f"it has no sheet {wanted!r}, only {', '.join(repr(sheet.name) for sheet in sheets[:10])}"
    else:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    cells = 0
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        last_row, last_column = sheet.end or (0, 0)
        cells += (last_row + 1) * (last_column + 1)
        if cells > MAX_CELLS:
            return f"its sheets span more than {MAX_CELLS:,} cells; split it, or save it as CSV"
        out.write(f"\0{_text(name)}\0")
        csv.writer(out, lineterminator="\n").writerows(_rows(sheet))
    return ""


def _main() -> None:
    with suppress(ImportError):  # Windows has no such limits
        import resource

        limits = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_CPU: MAX_CPU_S,
            resource.RLIMIT_AS: MAX_MEMORY_BYTES,
        }
        for kind, limit in limits.items():
            with suppress(ValueError):  # a tighter one is in force
                resource.setrlimit(kind, (limit, limit))
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        cause = _write(sys.stdin.buffer.read(), sys.argv[1], out)
    if cause:
        sys.stderr.buffer.write(cause.encode())
        sys.exit(REFUSED)


if __name__ == "__main__":
    _main()
