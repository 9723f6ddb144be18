"""Files whose values would be wrong, yet possible, if they were taken as they stand."""

import pytest

from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.times import LATEST_MS


def read(tmp_path, *lines):
    (path := tmp_path / "readings.csv").write_text("\n".join(lines), "utf-8")
    contents = read_files([path], Names(), Directory(), FileOptions(), LATEST_MS)
    return contents.readings["value"].tolist(), [cause for *_, cause in contents.rejected]


@pytest.mark.parametrize("units", [",,°F", "GMT+02:00,,°F", "ISO 8601,text,°F", "hh24:mm,name,degF"])
def test_a_row_of_units_may_describe_the_time_and_the_names_too(tmp_path, units):
    assert read(tmp_path, "time,house,temperature", units, "2026-03-10T08:00Z,h1,68") == ([20], [])


@pytest.mark.parametrize("time", ["2026-03-10T07:00Z", "Mar 10 2026 7:00 UTC"])
def test_a_stray_letter_in_the_first_row_is_no_unit(tmp_path, time):
    values, causes = read(tmp_path, "time,house,temperature", f"{time},h1,F", "2026-03-10T08:00Z,h1,21")
    assert (values, len(causes)) == ([21], 1)


def test_fractions_of_humidity_are_noticed_in_the_long_layout(tmp_path):
    def rows(humidity):
        return [f"2026-03-10T08:00Z,h1,{row}" for row in ("temperature,21", f"{humidity},0.65")]

    values, (cause,) = read(tmp_path, "time,house,quantity,value", *rows("humidity"))
    assert (values, "(ratio)" in cause) == ([21], True)
    assert read(tmp_path, "time,house,quantity,value", *rows("humidity (ratio)")) == ([21, 65], [])
