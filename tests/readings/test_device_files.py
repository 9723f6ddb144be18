"""Files that name a device, and leave the rest to the registry."""

import pytest

from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names

PROBE = [
    {"name": "probe", "quantity": "temperature", "unit": "°F", "offset": -0.5},
    {"name": "bat", "ignore": True},
]
NORTH = Farm(
    id="north",
    timezone="Europe/Copenhagen",
    house=[{"id": house, "species": "broiler"} for house in ("h1", "h2")],
    device=[
        {"id": "d1", "house": "h1", "site": "front", "until": "2026-03-12 09:00:00", "field": PROBE},
        {"id": "d1", "house": "h2", "since": "2026-03-12 10:00:00", "field": PROBE},
    ],
)
EIGHT_MS, HOUR_MS = 1_773_298_800_000, 3_600_000
MOVED = [
    (("north", "h1", "front", "temperature_c"), EIGHT_MS, 19.5),
    (("north", "h2", "d1", "temperature_c"), EIGHT_MS + 2 * HOUR_MS, 19.5),
]


@pytest.fixture
def read(tmp_path):
    def read(text, mapping=""):
        (tmp_path / "file.csv").write_text(text, "utf-8")
        (tmp_path / "mapping.toml").write_text(mapping)
        names, options = Names(), FileOptions(mapping=tmp_path / "mapping.toml" if mapping else None)
        contents = read_files([tmp_path / "file.csv"], names, Directory([NORTH]), options, 2**41)
        readings = [(names.paths[series], *rest) for series, *rest in contents.readings.tolist()]
        return readings, [(line, cause) for _, line, cause in contents.rejected]

    return read


@pytest.mark.parametrize(
    ("header", "cells", "mapping"),
    [
        ("device,probe,bat", "d1,68,low", ""),
        ("sensor,probe", "d1,68", ""),
        ("device,quantity,value", "d1,probe,68", ""),
        ("probe", "68", "device = 'd1'"),
    ],
)
def test_a_reading_goes_where_its_device_hung_at_the_time(read, header, cells, mapping):
    rows = "".join(f"2026-03-12 {hour}:00,{cells}\n" for hour in ("08", "09", "10"))
    assert read(f"time,{header}\n{rows}", mapping) == (MOVED, [(3, "device 'd1' has no stay at this time")])


def test_an_unknown_device_is_told_by_row_and_an_unknown_field_once(read):
    rows = "2026-03-12 08:00,d1,68,-90\n2026-03-12 09:00,d9,68,-90\n2026-03-12 10:00,d1,68,-90\n"
    readings, [field, device] = read("time,device,probe,rssi\n" + rows)
    assert (readings, field[0], device[0]) == (MOVED, 1, 3)
    assert "'rssi' is left out" in field[1]
    assert "'d9' is not registered" in device[1]
