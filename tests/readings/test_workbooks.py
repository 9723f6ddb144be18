import gzip
import io
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from barncast.errors import InputError
from barncast.farms.directory import Directory
from barncast.readings import content
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names

EIGHT, EIGHT_MS = datetime.fromisoformat("2026-03-12 08:00"), 1_773_302_400_000
ROWS = [["time", "house", "temperature"], [EIGHT, 1, 21.125]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(book, old, new):
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(saved := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return saved.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(book, mapping=""):
        (tmp_path / "book.xlsx").write_bytes(book)
        (tmp_path / "mapping.toml").write_text(mapping)
        names, options = Names(), FileOptions("UTC", mapping=tmp_path / "mapping.toml" if mapping else None)
        contents = read_files([tmp_path / "book.xlsx"], names, Directory(), options, EIGHT_MS)
        return (
            [
                (names.paths[series][1], time_ms, value)
                for series, time_ms, value in contents.readings.tolist()
            ],
            [(file.rpartition("/")[2], line, cause) for file, line, cause in contents.rejected],
        )

    return read


SAVED = {
    "wide": workbook(a=ROWS),
    "gzip": gzip.compress(workbook(a=ROWS)),
    "long": workbook(a=[["time", "house", "quantity", "value"], [EIGHT, "1", "temperature", 21.125]]),
    "text": workbook(a=[ROWS[0], ["12.03.2026 08:00", "1", "21,1250"]]),
    "date and time apart": workbook(a=[["date", *ROWS[0]], [date(2026, 3, 12), time(8), 1, 21.125]]),
    "empty and hidden sheets": workbook(empty=[], a=ROWS, hidden=[ROWS[0], [EIGHT, 2, 20]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_workbook_is_saved_it_gives_the_same_readings(read, way):
    assert read(SAVED[way]) == ([("1", EIGHT_MS, 21.125)], [])


def test_a_number_stays_itself_among_texts_with_decimal_commas(read):
    readings, _ = read(workbook(a=[*ROWS, [EIGHT, 2, "20,5"], [EIGHT, 3, "19,5"]]))
    assert [value for _, _, value in readings] == [21.125, 20.5, 19.5]


def test_every_sheet_is_read_and_a_fault_has_its_sheet_and_row(read):
    shifted = [[None, *row] for row in ([], ["The\ntitle"], ROWS[0], [], [EIGHT, 2, True], [EIGHT, 3, 20])]
    book = workbook(notes=[["Ask", "first"]], a=ROWS, b=shifted)
    readings, [left_out, bad] = read(book)
    assert [house for house, _, _ in readings] == ["1", "3"]
    assert left_out[0] == "book.xlsx [notes]"
    assert bad == ("book.xlsx [b]", 5, "temperature 'True' is not a number")
    assert read(book, "sheet = 'A'") == ([("1", EIGHT_MS, 21.125)], [])
    with pytest.raises(InputError, match="no sheet 'c', only 'notes', 'a', 'b'"):
        read(book, "sheet = 'c'")


REFUSED = {
    "is damaged": workbook(a=ROWS)[:-100],
    "no XLSX workbook": edited(workbook(a=ROWS), b"<", b""),
    "sheets are empty": workbook(a=[]),
    "span more than": edited(workbook(a=ROWS), b'r="C2"', b'r="Z1000000"'),
    "far from the table": edited(workbook(a=ROWS), b'r="C2"', b'r="XFD1048576"'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_unusable_workbook_is_refused_by_name(read, cause):
    with pytest.raises(InputError, match=rf"book\.xlsx: .*{cause}"):
        read(REFUSED[cause])


def test_a_workbook_is_measured_before_it_is_unpacked(read, monkeypatch):
    monkeypatch.setattr(content, "MAX_WORKBOOK_BYTES", len(SAVED["wide"]))
    with pytest.raises(InputError, match="unpacks to more than"):
        read(SAVED["wide"])
