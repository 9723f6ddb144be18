import csv
import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from barncast.air.bands import NONE
from barncast.air.index import air_quality
from barncast.air.means import for_the_day, nowcast
from barncast.air.standards import INPUTS, POLLUTANTS, SUB_INDEXES
from barncast.errors import InputError


def number(text):
    return math.nan if text in ("", "NA") else float(text)


def test_every_vector_matches(shared):
    with (shared / "cases/aqi-vectors.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 60
    for row in rows:
        given, period = {name: number(row[name]) for name in INPUTS}, row["period"]
        if period == "nowcast":
            hours = [[number(hour)] for hour in row["pm25_hours_newest_first"].split(";")]
            given["pm25"], period = nowcast(np.array(hours)), "hour"
            assert np.floor(given["pm25"] * 10 + 1e-9) / 10 == pytest.approx(
                number(row["pm25_nowcast"]), nan_ok=True
            )
        rated = air_quality(given, row["standard"].lower(), period)
        found = {f"i_{name}": rated.sub_indexes[name][0] for name in SUB_INDEXES} | {"aqi": rated.aqi[0]}
        found = {name: "" if index == NONE else str(index) for name, index in found.items()}
        found |= {"category": rated.category[0], "primary": rated.primary[0]}
        assert found == {name: row[name].replace("NA", "") for name in found}, row["why"]


def by_fractions(concentration, tops, step):
    """The text of the standards, step by step. `step` is the last digit under the US rule."""
    indexes = (0, 50, 100, 150, 200, 300, *((500,) if step else (400, 500)))
    bands = list(zip(pairwise([0, *map(Fraction, tops.split())]), pairwise(indexes), strict=True))
    concentration = concentration // step * step if step else concentration
    (start, top), (low, high) = next(band for band in bands if concentration <= band[0][1])
    if step and start:
        start, low = start + step, low + 1
    exact = low + (high - low) * (concentration - start) / (top - start)
    return math.floor(exact + Fraction(1, 2)) if step else math.ceil(exact)


@pytest.mark.parametrize(
    ("standard", "name", "tops", "step", "rounded"),
    [
        ("hj633-2012", "co", "2 4 14 24 36 48 60", None, None),
        ("hj633-2026", "co", "2 4 14 24 36 48 60", None, 1),
        ("hj633-2026", "pm10", "50 120 250 350 420 500 600", None, 0),
        ("epa-2024", "pm25", "9 35.4 55.4 125.4 225.4 325.4", Fraction(1, 10), None),
        ("epa-2024", "co", "4.4 9.4 12.4 15.4 30.4 50.4", Fraction(1, 10), None),
    ],
)
def test_a_whole_table_agrees_with_fractions(standard, name, tops, step, rounded):
    top = float(tops.split()[-1])
    exact = [Fraction(at, 100 if top < 100 else 20) for at in range(round(top * (100 if top < 100 else 20)))]
    expected = [by_fractions(one if rounded is None else round(one, rounded), tops, step) for one in exact]
    assert (
        air_quality({name: list(map(float, exact))}, standard, "day").sub_indexes[name].tolist() == expected
    )


@pytest.mark.parametrize("standard", ["hj633-2012", "hj633-2026", "epa-2024"])
def test_edges_never_raise(standard):
    values = [-0.1, -math.inf, math.inf, math.nan, 0, 1e308, 700]
    rated = air_quality({"pm25": values}, standard, "day", unmonitored=POLLUTANTS[1:])
    assert rated.aqi[:5].tolist() == [NONE] * 4 + [0]
    assert rated.category_codes.tolist() == [NONE] * 4 + [0, 5, 5]
    assert rated.above_table.tolist() == [False] * 5 + [True] * 2


@pytest.mark.parametrize(
    ("standard", "period", "given", "aqi"),
    [
        ("hj633-2012", "hour", {"so2": 900}, 200),
        ("hj633-2012", "day", {"o3_8h": 900}, 350),
        ("epa-2024", "day", {"o3_8h": 0.3}, 301),
        ("epa-2024", "day", {"so2": 2000}, 200),
    ],
)
def test_air_above_a_short_table_is_not_rated_clean_for_want_of_the_other_mean(standard, period, given, aqi):
    rated = air_quality({"pm25": 5, **given}, standard, period)
    assert (rated.aqi[0], rated.above_table[0]) == (aqi, True)


def test_a_day_is_averaged_as_its_standard_says():
    rising = np.arange(24.0)[:, None]
    hours = dict.fromkeys(("pm25", "so2", "co", "o3"), rising)
    found = {standard: for_the_day(hours, standard) for standard in ("hj633-2012", "epa-2024")}
    china, us = ({name: one[0] for name, one in means.items()} for means in found.values())
    assert china == {"pm25": 11.5, "so2": 11.5, "co": 11.5, "o3_1h": 23, "o3_8h": 19.5}
    assert us == china | {"so2": 23, "so2_24h": 11.5, "co": 19.5}
    nineteen = {"pm25": np.where(rising < 19, rising, np.nan)}
    assert np.isnan(for_the_day(nineteen, "hj633-2026")["pm25"][0])
    assert for_the_day(nineteen, "epa-2024")["pm25"][0] == 9


def test_a_misspelt_name_is_refused():
    with pytest.raises(InputError, match=r"'PM2\.5' is not one of pm25"):
        air_quality({"PM2.5": 5}, "epa-2024", "day")
