import numpy as np
import pytest

from barncast.derive.formulas import apparent_temperature_c
from timelines import Timeline, house

APPARENT = "apparent_temperature_c"


def one_window(timeline, **sensors):
    for sensor, readings in sensors.items():
        for quantity, value in zip(("temperature_c", "humidity_pct", "air_speed_ms"), readings, strict=False):
            timeline.send(0, value, quantity, sensor)
    timeline.end()
    return timeline


def test_it_matches_the_twelve_sites_of_the_broiler_paper(shared):
    lines = (shared / "papers/broilers-se-tcn-transformer.txt").read_text().splitlines()
    first = next(index for index, line in enumerate(lines) if line.startswith("9 April 2024 14:09"))
    celsius, humidity, printed = (
        [float(cell) for cell in line.split("\t")[-12:]] for line in lines[first:][:3]
    )
    sites = {f"site{site}": (celsius[site], humidity[site], 0.1) for site in range(12)}

    timeline = one_window(Timeline(house(placed="2026-03-18")), **sites)  # day 14

    assert [timeline.values(APPARENT, site)[5]["value"] for site in sites] == pytest.approx(printed, abs=0.01)
    assert timeline.values(APPARENT, None)[5]["value"] == pytest.approx(np.mean(printed), abs=0.01)


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (1, 23.2),
        (6, 23.2),
        (7, 25.2),
        (13, 25.2),
        (14, 26.5),
        (21, 27.2),
        (28, 27.4),
        (34, 27.4),
        (35, 27.45),
        (42, 27),
    ],
)
def test_the_coefficients_change_on_the_papers_days(day, expected):
    assert apparent_temperature_c(30, 70, 1, np.array([day - 1])) == pytest.approx([expected])


@pytest.mark.parametrize(("species", "expected"), [("broiler", 29.34), ("layer", 28.24), ("pig", 28.90)])
def test_thi_follows_the_species(species, expected):
    timeline = one_window(Timeline(house(species=species, age_days=100)), a=(30, 70))
    assert timeline.values("thi", None)[5]["value"] == pytest.approx(expected, abs=0.005)
    assert bool(timeline.values(APPARENT, None)) == (species == "broiler")


def test_an_unknown_house_gets_only_its_dew_point():
    timeline = one_window(Timeline(), a=(30, 70))
    assert timeline.values("dew_point_c", None)[5]["value"] == pytest.approx(23.93, abs=0.005)
    assert timeline.values("thi", None) == timeline.values(APPARENT, None) == {}


def test_what_is_assumed_is_marked():
    timeline = one_window(Timeline(house()), a=(30, 65), b=(28,))
    sites = [timeline.values(APPARENT, site)[5] for site in ("a", "b", None)]
    assert [site["quality"] for site in sites] == ["still_air", "still_air+house_air", "still_air"]
    assert [site["value"] for site in sites] == pytest.approx([30.3, 28.3, 29.3])


def test_a_missing_or_zero_humidity_gives_no_number():
    assert one_window(Timeline(house()), a=(30,)).values(APPARENT, None) == {}
    assert one_window(Timeline(house()), a=(30, 0)).values("dew_point_c", None) == {}


def test_an_empty_house_has_no_apparent_temperature():
    assert one_window(Timeline(house(ended="2026-03-30")), a=(30, 70)).values(APPARENT, None) == {}
