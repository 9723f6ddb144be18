import csv
import io
import subprocess
import sys
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barncast.air.standards import INPUTS
from barncast.errors import InputError
from barncast.readings.mapping import Mapping
from barncast.readings.stations.rating import Rating


def rate(path, standard="hj633-2012", period="hour", **options):
    """The rows, and the remarks as one text."""
    remarks = Rating(standard, period, Mapping(), **options).write(path, out := io.BytesIO())
    return list(csv.DictReader(io.StringIO(out.getvalue().decode(), newline=""))), "\n".join(remarks)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def file(text):
        path = tmp_path_factory.getbasetemp() / "air.csv"
        path.write_bytes(text.encode())
        return path

    return file


def column(rows, title="aqi"):
    return [row[title] for row in rows]


def test_the_command_matches_every_published_value_of_changchun(shared):
    path = shared / "data/air/changchun-hourly-published.csv"
    command = [sys.executable, "-m", "barncast_services", "aqi", path, "--standard", "hj633-2012"]
    result = subprocess.run([*command, "--period", "hour"], capture_output=True, encoding="utf-8", check=True)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    given_rows = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig")))
    assert all(row.items() >= cells.items() for row, cells in zip(rows, given_rows, strict=True))
    published = [row for row in rows if row["AQI"].isdigit()]
    assert (len(published), result.stderr) == (940, "")
    assert column(published) == column(published, "AQI")


def test_every_vector_matches_through_a_file(shared, file):
    with (shared / "cases/aqi-vectors.csv").open() as vectors:
        groups = groupby(list(csv.DictReader(vectors)), lambda row: (row["standard"].lower(), row["period"]))
    for (standard, period), rows in groups:
        for row in rows:
            if period == "nowcast":
                text = "PM2.5\n" + "\n".join(row["pm25_hours_newest_first"].split(";")[::-1])
            else:
                text = ",".join(INPUTS) + "\n" + ",".join(row[name] for name in INPUTS)
            found = rate(file(text), standard, period.replace("nowcast", "hour"))[0][-1]
            for title in ("aqi", "category", "primary"):
                assert found[title] == row[title].replace("NA", ""), row["why"]


@pytest.mark.parametrize(
    "text",
    [
        "id,PM2.5,CO\na,35.4,2.2\nb,,1\n",
        "\ufeffid,PM2.5,CO\r\na,35.4,2.2\r\n\r\nb,NA,1\r\n\r\n",
        "Station report\n\nid;PM2,5;CO\na;35,4;2,2\nb;-;1",
        'id\t"pm25 (µg/m³)"\tCO [ug/m3]\na\t 35.4 \t2200\nb\t\t1000\n',
        "id,PM2.5,CO,\na,35.4 µg/m³,2200 ug/m3,\nb,,1,\n",
    ],
)
def test_a_file_gives_the_same_however_it_is_saved(file, text):
    rows, remarks = rate(file(text), period="day")
    assert [(row["id"], row["i_pm25"], row["aqi"]) for row in rows] == [("a", "51", "55"), ("b", "", "25")]
    assert remarks == ""


def test_a_row_of_units_is_followed(file):
    assert column(rate(file("id,CO\n,µg/m³\na,2200\n"), period="day")[0]) == ["", "55"]


def test_a_bad_cell_or_row_costs_only_itself_and_is_named(file):
    rows, remarks = rate(file("id,PM2.5,PM10\na,oops,20\nb,-4,\nc,35\nd,900,1\n,,\ne,1,2,3\nf,35,inf\n"))
    assert column(rows, "id") == ["a", "b", "c", "d", "", "e", "f"]
    assert column(rows) == ["20", "", "", "500", "", "", "50"]
    assert column(rows, "note")[:4] == [
        "PM2.5 'oops' is not a number",
        "PM2.5 '-4' is negative",
        "the row has 2 fields, and the header has 3",
        "above the table",
    ]
    assert "line 2: PM2.5 'oops' is not a number" in remarks


@settings(max_examples=40)
@given(st.lists(st.text(' ,;"\n=é0a', max_size=6), min_size=1, max_size=5))
def test_other_columns_pass_through_unchanged(file, texts):
    csv.writer(text := io.StringIO()).writerows([("PM10", "aqi", "end"), *((30, one, 1) for one in texts)])
    rows, _ = rate(file(text.getvalue()))
    assert (column(rows, "input_aqi"), column(rows)) == (texts, ["30"] * len(texts))


@pytest.mark.parametrize(
    ("titles", "time"),
    [
        ("time", "2026-03-01T{:02}:00Z"),
        ("Date,Hour", "20260301,{:02}"),
        ("date,time", "25.03.2026,{}:00"),
        ("year,month,day,hour", "2026,3,1,{}"),
    ],
)
def test_the_nowcast_follows_times_and_stations_not_the_order_of_rows(file, titles, time):
    hours = [
        ("a", 12, 50),
        ("b", 12, 9),
        ("a", 10, 30),
        ("b", 11, 9),
        *(("a", at, 20) for at in range(1, 10)),
    ]
    text = "".join(f"{station},{time.format(at)},{value}\n" for station, at, value in hours)
    rows, _ = rate(file(f"station,{titles},PM2.5\n{text}"), "epa-2024")
    assert (column(rows)[:2], rows[3]["aqi"]) == (["116", "50"], "")


def test_stations_that_cannot_be_told_apart_are_refused(file):
    path = file("where,time,PM10\n" + "".join(f"{at % 2},2026-03-01 0{at // 2}:00,9\n" for at in range(8)))
    with pytest.raises(InputError, match=r"lines 2 and 3 are in the same hour.*--by"):
        rate(path, "epa-2024")
    assert column(rate(path, "epa-2024", by=["where"])[0]) == ["", "", *"888888"]


def test_high_so2_takes_the_mean_of_the_day_before_it(file):
    text = "".join(f"2026-03-01 {hour:02}:00,{990 if hour == 23 else 270}\n" for hour in range(24))
    assert column(rate(file(f"time,SO2\n{text}"))[0])[-1] == "124"


def test_an_index_of_many_digits_is_written_whole(file):
    assert column(rate(file("PM2.5,x\n1000,\n9,\n"), "epa-2024", "day")[0]) == ["1844", "50"]


def test_likely_mistakes_are_pointed_out(file):
    path = file("PM2.5 mean,CO,CO2,count\n5,300,1,1\n5,900,1,1\n")
    remarks = rate(path)[1].splitlines()
    assert ["'PM2.5 mean' is not rated" in remarks[0], "--unit CO=ug/m3" in remarks[1]] == [True, True]
    rows, remarks = rate(path, "hj633-2026", units=["CO=ug/m3"])
    assert (column(rows), "--unmonitored pm25,pm10,so2,no2,o3" in remarks) == (["", ""], True)
    excused = ["pm25", "pm10", "so2", "no2", "o3"]
    assert column(rate(path, "hj633-2026", units=["CO=ug/m3"], unmonitored=excused)[0]) == ["3", "9"]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no header"), ("a,b\n1,2\n", "no header"), ("PM2.5,pm25\n1,2", "mean the same")]
)
def test_an_unusable_file_is_refused_with_the_cause(file, text, cause):
    with pytest.raises(InputError, match=cause):
        rate(file(text))


def test_the_us_rates_co_and_ozone_over_eight_hours(file):
    rows, _ = rate(file("CO,O3,SO2\n" + "8,0.07,35\n8.8,0.086,35\n" * 4), "epa-2024")
    found = [(row["i_co"], row["i_o3_8h"], row["i_so2"]) for row in rows]
    assert (found[4], found[5], found[7]) == (("", "", "50"), ("90", "126", "50"), ("90", "126", "50"))


def test_earlier_hours_stand_in_for_a_blank_hour_but_not_for_a_negative_one(file):
    def last(cells):
        row = rate(file("id,PM2.5,CO,O3\n" + "a,35.9,8.4,0.078\n" * 8 + f"a,{cells}\n"), "epa-2024")[0][-1]
        return [row[title] for title in ("i_pm25", "i_co", "i_o3_8h", "aqi")]

    assert last(",,") == ["102", "90", "126", "126"]
    assert last("-5,-1,-0.01") == ["", "", "", ""]


def test_missing_names_the_pollutants_that_have_no_sub_index(file):
    rows, _ = rate(file("O3_1h,SO2_24h\n0.124,400\n0.125,100\n,1500\n"), "epa-2024", "day")
    assert [(row["aqi"], row["missing"].removeprefix("pm25;pm10;"), row["note"]) for row in rows] == [
        ("232", "no2;co;o3", ""),
        ("101", "so2;no2;co", ""),
        ("747", "no2;co;o3", "above the table"),
    ]


@pytest.mark.parametrize(
    ("text", "standard", "period", "words"),
    [
        ("id,O3_8h\na,200\n", "hj633-2012", "hour", "'O3_8h' is not rated"),
        ("id,O3_1h\na,300\n", "hj633-2026", "day", "hj633-2026 takes O3_8h"),
        ("date,PM2.5\n2026-01-01,40\n2026-01-02,50\n", "epa-2024", "hour", "pass --period day"),
    ],
)
def test_good_values_without_an_index_are_explained(file, text, standard, period, words):
    rows, remarks = rate(file(text), standard, period)
    assert (set(column(rows)), words in remarks) == ({""}, True)
