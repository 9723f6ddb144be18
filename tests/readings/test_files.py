import csv
import gzip
import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.errors import InputError
from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.readings import checks, columns, table
from barncast.readings import content as file_content
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import SERIES, Names


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


NOW_MS = ms("2026-04-01T00:00Z")
PIG_HOUSES = [{"id": "pig-5", "species": "pig"}, {"id": "pig-6", "species": "pig"}]
DIRECTORY = Directory([Farm(id="north", timezone="Europe/Copenhagen", house=PIG_HOUSES)])
HEADER = "time,house,temperature_c,co2_ppm\n"
FIRST, LAST = "2026-03-12T08:00:00Z,01,21.5,1850\n", "2026-03-13T20:05:00Z,NA,-3.25,\n"
CLEAN = HEADER + FIRST + LAST
READINGS = [
    (("01", "01", "", "temperature_c"), ms("2026-03-12T08:00Z"), 21.5),
    (("01", "01", "", "co2_ppm"), ms("2026-03-12T08:00Z"), 1850),
    (("NA", "NA", "", "temperature_c"), ms("2026-03-13T20:05Z"), -3.25),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads files with these contents. Gives (path, time, value) and (line, cause) tuples."""
    folder = tmp_path_factory.mktemp("readings")

    def read(*contents, timezone=None, date_order=None):
        paths = [folder / f"{at}.csv" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        names = Names()
        contents = read_files(paths, names, DIRECTORY, FileOptions(timezone, date_order), NOW_MS)
        rows, rejected = contents.readings, contents.rejected
        readings = [(names.paths[series], time_ms, value) for series, time_ms, value in rows.tolist()]
        assert {path for path in names.paths if len(path) == SERIES} == {path for path, _, _ in readings}
        return readings, [(line, cause) for _, line, cause in rejected]

    return read


def at_times(*times, house="h1"):
    return HEADER + "".join(f"{time},{house},{20 + at},\n" for at, time in enumerate(times))


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line feed": CLEAN.rstrip(),
    "newest first": HEADER + LAST + FIRST,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1850", "1.850"),
    "thousands": CLEAN.replace("1850", '"1,850"'),
    "spaces": CLEAN.replace(",", " , ").replace(" 01 ", ' "01"'),
    "titles": CLEAN.replace(HEADER, 'TIME,House,"Temperature\n(°C)",CO2\n'),
    "row of units": CLEAN.replace(HEADER, "time,house,temperature,co2\nUTC,,°C,ppm\n"),
    "title and empty rows": 'The "farm; by time\n\n' + HEADER + "\n" + FIRST + ",,,\n \n" + LAST + "\n",
    "blank line": HEADER + FIRST + "\n" + LAST,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": HEADER + (FIRST + LAST).replace("\n", ",\n"),
    "trailing separator in header": HEADER.replace("\n", ",\n") + FIRST + LAST,
    "month first": HEADER + "3/12/2026 8:00 AM,01,21.5,1850\n3/13/2026 8:05 PM,NA,-3.25,\n",
    "date and time apart": "Date;Time;House;Temp;CO2\n"
    "12.03.2026;8:00;01;21,5;1850\n13.03.2026;20:05;NA;-3,25;\n",
    "date beside a whole time": "date," + HEADER + "2026-03-12," + FIRST + "2026-03-13," + LAST,
    "units in cells": CLEAN.replace("21.5", "21.5 °C").replace("1850", "1850ppm"),
    "fractions of a second": HEADER + "1773302400.0004,01,21.5,1850\n1773432300,NA,-3.25,\n",
    "CR": CLEAN.replace("\n", "\r"),
    "quotes and CRLF": CLEAN.replace("1850", '"1850"').replace("\n", ",\r\n"),
    "timestamp": CLEAN.replace("time", "Timestamp"),
    "title with a date": "Farm,north,Date,2026-03-14\n" + CLEAN,
    "epoch": HEADER + "1773302400,01,21.5,1850\n1773432300000,NA,-3.25,\n",
    "long": "house,quantity,value,time,sensor\n01,temperature,21.5,2026-03-12 08:00,\n"
    "01,CO2,1850,2026-03-12 08:00,\nNA,temperature_c,-3.25,2026-03-13 20:05,\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_file_is_saved_it_gives_the_same_readings(read, way):
    assert read(SAVED[way], timezone="UTC") == (READINGS, [])


@pytest.mark.parametrize(
    ("row", "causes"),
    [
        (
            "2026-03-13T00:00Z,h1,-127,ERR",
            ["temperature_c '-127' is a sensor", "co2_ppm 'ERR' is not a number"],
        ),
        ("2026-03-13T00:00Z,h1,inf,-5", ["'inf' is not finite", "'-5' is outside the possible range"]),
        ("2026-03-13T00:00Z,h1,70 °F,", ["in another unit"]),
        ("2026-03-13T00:00Z,,20,900", ["house is missing"]),
        (",h1,20,900", ["time '' is empty"]),
        ("1970-01-01T00:00:12Z,h1,20,900", ["clock is not set"]),
        ("2205-03-13T00:00Z,h1,20,900", ["in the future"]),
        ("2026-04-02T00:00Z,h1,20,900", ["in the future"]),
        ("2026-03-13 00:00,h1,20,900", ["--timezone"]),
        ("01/02/2026 00:00,h1,20,900", ["not a date and time"]),
        ("2026-03-13T00:00Z,h1,20,5,", ["5 fields"]),
        ("2026-03-13T00:00Z,h1,2", ["3 fields"]),
        ('2026-03-13T00:00Z,"h1,20,900', ["quote"]),
    ],
)
@pytest.mark.parametrize("is_last", [False, True])
def test_a_bad_row_is_rejected_alone(read, row, causes, is_last):
    readings, rejected = read(CLEAN + row if is_last else f"{HEADER}{FIRST}{row}\n{LAST}")
    assert readings == READINGS
    for (line, cause), expected in zip(rejected, causes, strict=True):
        assert line == 3 + is_last
        assert expected in cause


def test_lines_are_those_of_the_file(read):
    note = '"it was\n2026-03-12T08:01Z,h1,99,\nwarm"'
    readings, rejected = read(
        f"Title\n\ntime,house,temperature_c,note\n2026-03-12T08:00Z,h1,20,{note}\n\n2026-03-12T08:05Z,h1,85,\n"
    )
    assert [value for _, _, value in readings] == [20]
    assert [line for line, _ in rejected] == [3, 8]


IN_A_UNIT = [
    "time,house,temperature_{unit}\n{time},01,{value}\n",
    "time,house,temperature\n,,{unit}\n{time},01,{value}\n",
    'time,house,"temperature\n({unit})"\n{time},01,{value}\n',
    "time,house,temperature,unit\n{time},01,{value},{unit}\n",
    "time,house,quantity,value,unit\n{time},01,temperature,{value},{unit}\n",
    "time,house,quantity,value\n,,,{unit}\n{time},01,temperature,{value}\n",
    "time,house,quantity,value,unit\n{time},01,temperature_{unit},{value},{unit}\n",
]


@pytest.mark.parametrize("content", IN_A_UNIT)
@pytest.mark.parametrize(("value", "values_c"), [(70.7, [21.5]), (85, [29.444444444]), (-127, []), (185, [])])
def test_a_declared_unit_is_converted_once_and_after_the_error_codes(read, content, value, values_c):
    readings, rejected = read(content.format(unit="°F", time="2026-03-12T08:00Z", value=value))
    assert [value for _, _, value in readings] == values_c
    assert ["error code" in cause for _, cause in rejected] == [True] * (not values_c)


def test_an_unknown_unit_is_reported_once_and_left_out(read):
    readings, [(line, cause)] = read(CLEAN.replace(HEADER, "time,house,temperature,co2\n,,°Ré,ppm\n"))
    assert (readings, line) == ([READINGS[1]], 1)
    assert "'°Ré' is not a unit" in cause


@pytest.mark.parametrize(
    ("title", "cells", "values"),
    [
        ("humidity", (0.61, 0.7), []),
        ("humidity (ratio)", (0.61, 0.7), [61, 70]),
        ("humidity", (0, 0), [0, 0]),
    ],
)
def test_a_fraction_is_not_taken_for_percent(read, title, cells, values):
    readings, rejected = read(f"time,house,{title}\n1773302400,a,{cells[0]}\n1773302400,b,{cells[1]}\n")
    assert [value for _, _, value in readings] == values
    assert ["(ratio)" in cause for _, cause in rejected] == [True] * (2 - len(values))


@pytest.mark.parametrize("rest", ["", "\n\n", ",,,\n"])
def test_a_header_alone_gives_nothing(read, rest):
    assert read(HEADER + rest) == ([], [])


def test_a_title_that_says_utc_comes_before_the_option(read):
    content = CLEAN.replace("time", "Time (UTC)").replace("Z", "")
    assert read(content, timezone="Asia/Tokyo") == (READINGS, [])


def test_a_long_column_is_read_alike_in_all_its_blocks(read):
    rows = 70_000
    times = pd.date_range("2025-01-01", periods=rows, freq="7min", tz="Europe/Berlin")
    values = [f"{at % 400 / 8}".replace(".", ",") for at in range(rows)]
    values[40_000], values[69_000] = "ERR", "21.5"
    values[69_500] = "1;2"
    lines = map("{};h1;{}\n".format, times.tz_localize(None).strftime("%d.%m.%Y %H:%M"), values)
    readings, rejected = read("time;house;temperature\n" + "".join(lines), timezone="Europe/Berlin")
    assert rejected == [
        (40_002, "temperature 'ERR' is not a number"),
        (69_502, "the row has 4 fields, and the header has 3"),
    ]
    assert [reading[1:] for reading in readings] == [
        (time_ms, float(value.replace(",", ".")))
        for time_ms, value in zip(times.as_unit("ms").asi8.tolist(), values, strict=True)
        if value not in ("ERR", "1;2")
    ]


def test_a_number_that_nothing_settles_is_rejected(read):
    readings, [(line, cause)] = read("time;house;co2\n2026-03-12T08:00Z;h1;950\n2026-03-12T08:05Z;h1;1.234\n")
    assert (len(readings), line) == (1, 3)
    assert "ambiguous" in cause


def test_repeats_are_dropped_and_one_that_differs_is_reported(read):
    header = "time,farm,house,temperature,outdoor_temperature\n"
    readings, [(line, cause)] = read(
        header + "2026-03-12T08:00Z,,pig-5,20,5\n2026-03-12T08:00Z,north,,,5\n",
        header + "2026-03-12T08:00Z,,pig-6,21,5\n2026-03-12T09:00+01:00,,pig-5,22,5.0\n",
    )
    assert [(path[:2], value) for path, _, value in readings] == [
        (("north", "pig-5"), 20),
        (("north", ""), 5),
        (("north", "pig-6"), 21),
    ]
    assert line == 3
    assert "0.csv line 2, whose 20.0 is kept" in cause


@pytest.mark.parametrize(("timezone", "utc"), [(None, "07:00"), ("America/Sao_Paulo", "11:00")])
def test_the_option_comes_before_the_zone_of_the_farm(read, timezone, utc):
    [(_, time_ms, _)], _ = read(at_times("2026-03-12 08:00", house="pig-5"), timezone=timezone)
    assert time_ms == ms(f"2026-03-12T{utc}Z")


@pytest.mark.parametrize("direction", [1, -1])
def test_file_order_separates_the_hour_that_is_written_twice(read, shared, direction):
    rows = (shared / "cases/payloads/logger-clock-change.csv").read_text("utf-8").splitlines()[1:]
    content = "time;temperature;house\n" + "".join(
        f"{row};{house}\n" for row in rows[::direction] for house in "ab"
    )
    readings, rejected = read(content, timezone="Europe/Berlin")
    start_ms = ms("2025-10-25T23:30Z")
    expected = [(start_ms + at * 1_800_000, pytest.approx(68 + at * 0.9)) for at in range(6) for _ in "ab"]
    assert ([reading[1:] for reading in readings], rejected) == (expected, [])


def test_hourly_rows_at_the_clock_changes(read):
    times = ("2024-10-27 02:00", "2025-03-30 02:00", "2025-10-26 02:00", "2025-10-26 02:00")
    readings, [(_, twice), (_, skipped)] = read(at_times(*times), timezone="Europe/Berlin")
    assert [time_ms for _, time_ms, _ in readings] == [ms("2025-10-26T00:00Z"), ms("2025-10-26T01:00Z")]
    assert "occurs twice" in twice
    assert "skipped" in skipped


@pytest.mark.parametrize(
    ("times", "lines"),
    [
        (["2030-01-01", "2030-01-02", "2030-03-01", "2031-03-02"], [5]),
        (["2026-03-30", "2026-03-31", "2026-03-31T23:00", "2026-04-01T06:00", "2026-04-02T06:00"], [6]),
        (["2062-03-12", "2026-03-12"], [2]),
    ],
    ids=["simulated", "runs on past now", "typo"],
)
def test_a_file_may_lie_in_the_future_and_a_stray_row_may_not(read, times, lines):
    _, rejected = read(at_times(*times), timezone="UTC")
    assert [line for line, _ in rejected] == lines


@pytest.mark.parametrize(("order", "date"), [("dmy", "2024-02-01"), ("mdy", "2024-01-02")])
def test_the_date_order_settles_ambiguous_dates(read, order, date):
    [(_, time_ms, _)], _ = read(at_times("01/02/2024 08:00"), timezone="UTC", date_order=order)
    assert time_ms == ms(f"{date}T08:00Z")


UNUSABLE = {
    "no header": FIRST,
    "not UTF-8": CLEAN.encode("utf-16"),
    "damaged or cut off": gzip.compress(CLEAN.encode())[:-12],
    "--date-order": at_times("01/02/2024 08:00Z"),
    "--timezone": at_times("2026-03-12 08:00"),
    "'house' twice": "time,house,House,co2\n",
    "no column of values.*warmth": "time,house,warmth\n",
    "no title house": "time;temperature\n",
    "day numbers": at_times("46093.3333333333"),
    "no title time": "Zeit;house;temperature\n",
    "not value": "time,house,quantity\n",
    "line 4 is longer": CLEAN + "x" * 70_000,
    "columns": "time,house" + ",co2" * 300,
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_file_is_refused_by_name(read, cause):
    with pytest.raises(InputError, match=rf"1\.csv: .*{cause}"):
        read(CLEAN, UNUSABLE[cause])


@pytest.mark.parametrize(
    ("timezone", "cause"), [(None, r"absent\.csv: No such file"), ("Mars", "--timezone")]
)
def test_a_missing_file_or_zone_is_named(tmp_path, timezone, cause):
    with pytest.raises(InputError, match=cause):
        read_files([tmp_path / "absent.csv"], Names(), DIRECTORY, FileOptions(timezone), NOW_MS)


@pytest.mark.parametrize(
    ("module", "name", "needed"),
    [
        (file_content, "MAX_BYTES", len(CLEAN)),
        (table, "MAX_LINES", 3),
        (columns, "MAX_LABELS", 2),
        (table, "MAX_CELLS", 8),
        (checks, "MAX_SERIES_PER_HOUSE", 2),
    ],
)
def test_limits(read, monkeypatch, module, name, needed):
    monkeypatch.setattr(module, name, needed)
    assert read(SAVED["gzip"]) == (READINGS, [])
    monkeypatch.setattr(module, name, needed - 1)
    with pytest.raises(InputError, match=f"more than {needed - 1}"):
        read(SAVED["gzip"])


def test_a_measured_house_is_read_as_pandas_reads_it(shared):
    path = shared / "data/houses/pig-5.csv.gz"
    names = Names()
    contents = read_files([path], names, DIRECTORY, FileOptions(), NOW_MS)
    rows, rejected = contents.readings, contents.rejected
    expected = pd.read_csv(path, parse_dates=["time"]).dropna(subset="temperature_c")
    rows = rows[rows["series"] == names.id(("north", "pig-5", "", "temperature_c"))]
    assert rejected == []
    np.testing.assert_array_equal(rows["value"], expected["temperature_c"])
    np.testing.assert_array_equal(rows["time_ms"], expected["time"].dt.as_unit("ms").astype("int64"))


VALUES = st.integers(-500, 500).map(lambda tenths: tenths / 10) | st.sampled_from(["ERR", "two\nlines", -127])
HOUSES = st.sampled_from(["01", "NA", 'the "old" one', "a,b;c"])


@given(
    st.lists(st.tuples(HOUSES, VALUES), max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_what_a_csv_writer_writes_is_read_back(read, rows, separator, quoting, line_end):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerow(["time", "house", "temperature"])
    good, bad_lines = [], []
    for at, (house, value) in enumerate(rows):
        if isinstance(value, float):
            good.append(((house, house, "", "temperature_c"), 1_700_000_000_000 + at, value))
        else:
            bad_lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([1_700_000_000_000 + at, house, value])
    readings, rejected = read(text.getvalue())
    assert readings == good
    assert [line for line, _ in rejected] == bad_lines


PIECES = st.sampled_from(
    [",", ",,", '"', "\n", "\r", " ", "\0", "2026-03-13T00:00Z", "1/2/26", "9" * 19, "-1", "h1"]
)


@given(st.lists(PIECES | st.text(st.characters(codec="utf-8"), max_size=3), max_size=12).map("".join))
def test_no_junk_costs_the_rows_around_it(read, junk):
    readings, _ = read(f"{HEADER}{FIRST * 3}{junk}\n{LAST * 3}", timezone="UTC")
    assert set(READINGS) <= set(readings)
