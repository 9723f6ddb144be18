import pandas as pd
import pytest

from barncast.errors import InputError
from barncast.farms.config import Farm, StockCount
from barncast.farms.directory import Directory
from barncast.readings import stock
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.times import DAY_MS

NORTH = Farm(id="north", timezone="Europe/Copenhagen", house=[{"id": "pig-5", "species": "pig"}])
MIDNIGHT_MS = 1_773_270_000_000
HEADER, FIRST = "date,house,animals,weight_kg\n", "2026-03-12,pig-5,1304,30.5\n"


def read_paths(paths):
    return read_files(paths, Names(), Directory([NORTH]), FileOptions(), MIDNIGHT_MS + 99 * DAY_MS)


@pytest.fixture
def read(tmp_path):
    """Gives the (day, animals, weight) of each count, and the (line, cause) of what is rejected."""

    def read(*texts):
        paths = [tmp_path / f"{at}.csv" for at in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, "utf-8")
        contents = read_paths(paths)
        counts = [
            ((count.time_ms - MIDNIGHT_MS) / DAY_MS, count.animals, count.weight_kg)
            for count in contents.counts["north"]
        ]
        return counts, [(line, cause) for _, line, cause in contents.rejected]

    return read


def test_the_measured_counts_are_found_among_files_of_readings(shared):
    path = shared / "data/houses/pig-stock.csv"
    contents = read_paths([path.with_name("broiler-b1.csv.gz"), path])
    assert len(contents.readings)
    assert not [line for line in contents.rejected if line.file == str(path)]
    raw = pd.read_csv(path, parse_dates=["time"]).sort_values("time")
    for farm, house in (("north", "pig-5"), ("pig-6", "pig-6")):
        assert list(contents.counts[farm]) == [
            StockCount(
                house=house, time_ms=time.value // 10**6, animals=animals, weight_kg=kg if kg > 0 else None
            )
            for time, _, animals, kg in raw[raw["house"] == house].itertuples(index=False)
        ]
    assert [(change.farm, change.counts) for change in contents.changes([NORTH])] == [
        (NORTH, contents.counts["north"]),
        (Farm(id="pig-6"), contents.counts["pig-6"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + FIRST,
        HEADER + FIRST.replace("30.5", "30.5 kg"),
        "Stock\n\nHouse;Weight (kg);Head count;Date\npig-5;30,5;1.304;12.03.2026\n;;;\n",
        HEADER + ",,,kg\n" + FIRST * 2,
        HEADER + "2026-03-12,pig-5,,30.5\n2026-03-12,pig-5,1304,\n",
    ],
)
def test_however_it_is_saved(read, text):
    assert read(text) == ([(0, 1304, 30.5)], [])


@pytest.mark.parametrize(
    ("row", "more", "cause"),
    [
        ("2026-03-13,pig-5,-1,", [], "animals '-1' is not a whole number"),
        ("2026-03-13,pig-5,2.5,", [], "not a whole number"),
        ("2026-03-13,pig-5,many,31", [(1, 1304, 31)], "animals 'many' is not a number"),
        ("2026-03-13,pig-5,1300,31000", [(1, 1300, None)], "not one pig's weight"),
        ("2026-03-11,pig-5,,30", [], "no head count"),
        ("2026-03-12,pig-5,1300,", [], "a count of 1304, which is kept"),
        ("2026-03-13,,1300,", [], "house is missing"),
        ("soon,pig-5,1300,", [], "not a date"),
    ],
)
def test_a_bad_cell_is_rejected_alone(read, row, more, cause):
    counts, [(line, told)] = read(HEADER + FIRST + row)
    assert (counts, line) == ([(0, 1304, 30.5), *more], 3)
    assert cause in told


def test_files_are_merged_by_time_and_an_empty_house_has_no_weight(read):
    counts, rejected = read(HEADER + "2026-03-14,pig-5,0,0\n", HEADER + FIRST)
    assert (counts, rejected) == ([(0, 1304, 30.5), (2, 0, None)], [])


def test_a_weight_in_another_unit_is_not_taken_for_kg(read):
    counts, [(_, cause)] = read(HEADER + ",,,lb\n" + FIRST)
    assert counts == [(0, 1304, None)]
    assert "must be in kg" in cause


def test_a_count_beside_every_reading_is_kept_where_it_changes(read, monkeypatch):
    monkeypatch.setattr(stock, "MAX_COUNTS_PER_FARM", 2)
    rows = "".join(f"2026-03-{12 + day},pig-5,{count},20\n" for day, count in enumerate((9, 9, 9, 8)))
    assert read("date,house,animals,temperature\n" + rows) == ([(0, 9, None), (3, 8, None)], [])
    with pytest.raises(InputError, match="more than 2 head counts"):
        read("date,house,animals,temperature\n" + rows + "2026-03-20,pig-5,7,20\n")
