"""Files as instruments wrote them, and the mapping files that describe them."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

from barncast.errors import InputError
from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names

MAPPINGS = Path(__file__).parents[2] / "examples/mappings"
NOW_MS = 1_775_000_000_000


def read(paths, mapping=None, **options):
    """Gives {(house, sensor, quantity, time): value}, and the (line, cause) of what is rejected."""
    names = Names()
    contents = read_files(paths, names, Directory(), FileOptions(mapping=mapping, **options), NOW_MS)
    readings = {
        (*names.paths[series][1:], f"{datetime.fromtimestamp(time_ms // 1000, UTC):%F %T}"): value
        for series, time_ms, value in contents.readings.tolist()
    }
    return readings, [(line, cause) for _, line, cause in contents.rejected]


@pytest.fixture
def mapped(tmp_path):
    def mapped(mapping, *contents, **options):
        paths = [tmp_path / f"{at}.txt" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "mapping.toml").write_text(mapping, "utf-8")
        return read(paths, tmp_path / "mapping.toml", **options)

    return mapped


def test_the_controller(shared):
    readings, rejected = read(sorted(shared.glob("data/exports/controller-*")), MAPPINGS / "controller.toml")
    assert (len(readings), rejected) == (2 * 288 * 10, [])
    first_row = {key[:3]: value for key, value in readings.items() if key[3] == "2022-05-18 22:48:41"}
    houses = {"pig-1": (23, 78.4), "pig-2": (23.83, 69.8), "pig-5": (20.94, 78.4), "pig-6": (19.06, 83.3)}
    assert first_row == {
        ("", "", "outdoor_temperature_c"): 14.21,
        ("", "", "outdoor_humidity_pct"): 84.4,
        **{(house, "", "temperature_c"): both[0] for house, both in houses.items()},
        **{(house, "", "humidity_pct"): both[1] for house, both in houses.items()},
    }
    last_row = [value for key, value in readings.items() if key[3] == "2022-11-02 22:45:11"]
    assert last_row == [15.81, 100, 16.27, 78.2, 18.88, 0, 18.18, 100, 8.9, 95]

    measured, _ = read([shared / "data/houses/pig-5.csv.gz"])
    own = {key: value for key, value in readings.items() if key[0] == "pig-5"}
    assert own == {key: measured[key] for key in own}


def test_the_analyser(shared):
    readings, rejected = read([shared / "data/exports/analyser-ppb.txt"], MAPPINGS / "analyser.toml")
    assert rejected == []
    raw = pd.read_csv(shared / "data/exports/analyser-ppb.txt", sep="\t")
    assert len(readings) == raw.filter(regex="NH3|CO2|CH4").count().sum()
    assert readings["pig-5", "analyser", "nh3_ppm", "2022-05-21 01:44:27"] == pytest.approx(5.5068426)
    assert readings["pig-5", "analyser", "co2_ppm", "2022-05-21 01:44:27"] == 1232.24089093784
    assert readings["pig-6", "analyser", "nh3_ppm", "2022-05-21 02:04:26"] == pytest.approx(5.6014173)
    assert readings["pig-6", "analyser", "ch4_ppm", "2022-06-01 00:00:19"] == 39.3879242754586
    assert readings["", "BGr", "outdoor_co2_ppm", "2022-05-21 01:54:27"] == 401.453825184737
    assert readings["", "BGt", "outdoor_nh3_ppm", "2022-06-01 00:10:18"] == pytest.approx(0.0922499072)


def test_the_hobo_workbook(shared):
    readings, rejected = read([shared / "data/exports/hobo-logger.xlsx"], MAPPINGS / "hobo-logger.toml")
    assert (Counter(key[:3] for key in readings), rejected) == (
        {("pig-5", "hobo", "temperature_c"): 1310},
        [],
    )
    assert readings["pig-5", "hobo", "temperature_c", "2022-07-12 09:13:33"] == 29.469794921875
    assert readings["pig-5", "hobo", "temperature_c", "2022-07-21 11:23:33"] == 22.691533203125


def test_the_logger_at_the_clock_change(shared):
    path = shared / "cases/payloads/logger-clock-change.csv"
    rows = pd.read_csv(path.with_name("expected.csv"), dtype=str).to_numpy()
    expected = {
        ("h8", device, "temperature_c", time.replace("T", " ").rstrip("Z")): float(value)
        for file, device, time, _, value, _ in rows
        if file == path.name
    }
    assert len(expected) == 6
    assert read([path], MAPPINGS / "logger.toml") == (expected, [])


ONE = {("Søndre", "", "temperature_c", "2026-03-12 07:00:00"): 21.5}
WAYS = {
    "titles": (
        'titles = { time = "Tid", house = "Stald" }',
        "Tid;Stald;Temperature\n2026-03-12 08:00;Søndre;21,5\n",
    ),
    "encoding": (
        'encoding = "utf-16"',
        "time\thouse\ttemp\r\n2026-03-12 08:00\tSøndre\t21.5".encode("utf-16"),
    ),
    "format": (
        'time_format = "%Y%m%d %H%M"\nhouse = "Søndre"',
        "date,time,temperature\n20260312,0800,21.5\n",
    ),
    "number and tenths": (
        'only_listed = true\ncolumn = [{ number = 3, house = "Søndre", quantity = "temp", unit = "0.1 °C" }]',
        "time,T,T\n2026-03-12 08:00,1,215\n",
    ),
    "day numbers": ('time_format = "spreadsheet"', "time;house;temp\n46093,3333333333;Søndre;21,5\n"),
    "date order": ('date_order = "MDY"', "time,house,temp\n03/12/26 08:00,Søndre,21.5\n"),
    "decimal": ('decimal = ","', "time;house;temperature\n2026-03-12 08:00;Søndre;21,500\n"),
    "long": (
        'only_listed = true\nmissing = ["-"]\ntitles = { quantity = "Tag", value = "Val" }\n'
        'column = [{ title = "S.T1", house = "Søndre", quantity = "temperature_f" }]',
        "time,Tag,Val\n2026-03-12 08:00,S.T1,70.7\n2026-03-12 08:00,S.Fan,on\n2026-03-12 08:05,S.T1,-\n",
    ),
    "own zone first": ('timezone = "Asia/Tokyo"', "time,house,temperature\n2026-03-12 16:00,Søndre,21.5\n"),
}


@pytest.mark.parametrize("way", WAYS)
def test_what_a_mapping_can_say(mapped, way):
    assert mapped(*WAYS[way], timezone="Europe/Copenhagen") == (ONE, [])


@pytest.mark.parametrize(
    ("mapping", "header"),
    [
        ('encoding = "latin-1"\ntitles = { time = "Tid" }\nfarm = "f"', "Tid,house,co2"),
        ('column = [{ title = "gas", quantity = "co2" }]\nonly_listed = true', "time,house,gas"),
        ('column = [{ number = 3, quantity = "co2" }]\nonly_listed = true', "time,house,gas"),
        ('house = "h1"', "time,farm,co2"),
    ],
)
@pytest.mark.parametrize(
    "usual",
    [
        "time,house,temperature\n2026-03-12 08:00,Søndre,21.5\n",
        "time,house,quantity,value\n2026-03-12 08:00,Søndre,temperature,21.5\n",
    ],
)
def test_a_file_in_the_usual_layout_is_untouched_by_the_mapping_of_another(mapped, mapping, header, usual):
    export = f"{header}\n2026-03-12 08:00,h1,900\n"
    readings, _ = mapped(f'timezone = "UTC"\n{mapping}', usual, export, timezone="Europe/Copenhagen")
    assert readings == ONE | {("h1", "", "co2_ppm", "2026-03-12 08:00:00"): 900}


def test_a_listed_column_that_is_absent_is_reported(mapped):
    mapping = 'column = [{ title = "T", quantity = "temp" }, { title = "F", quantity = "humidity" }]'
    assert mapped(mapping, "time,house,T\n2026-03-12T07:00Z,Søndre,21.5\n") == (
        ONE,
        [(1, "the mapping's column 'F' is not in the file")],
    )


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("timezon = 'UTC'", "timezon: is not a known key"),
        ("timezone = 'Mars'", "not a time zone"),
        ("encoding = 'zlib'", "not an encoding"),
        ("time_format = '%H:%M'", "whole date"),
        ("time_format = '%Y%m%d%d'", "whole date"),
        ("house = ", "not valid TOML"),
        ("[column]\ntitle = 'T'", r"\[\[column\]\]"),
        ("column = [{ quantity = 'co2' }]", r"column\[1\]: give either title or number"),
        ("column = [{ title = 'T', quantity = 'warmth' }]", "not a known quantity"),
        ("column = [{ title = 'T', quantity = 'co2', unit = 'F' }]", "not a unit of CO2"),
        ("column = [{ title = 'T', quantity = 'co2' }]", "'T' twice; give its number"),
        ("column = [{ number = 4, quantity = 'co2', time = 'Tid' }]", "no title 'Tid'"),
        ("column = [{ title = 'temperatur', unit = 'F' }]", "fits none of the files.*none of the mapping's"),
        ("titles = { house = 'Stald' }", "fits none of the files.*no title 'Stald'"),
    ],
)
def test_a_wrong_mapping_is_refused_with_the_cause(mapped, mapping, cause):
    with pytest.raises(InputError, match=cause):
        mapped(mapping, "time,house,temperature,T,T\n2026-03-12T07:00Z,h1,68,1,2\n")
