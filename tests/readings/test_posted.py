"""barncast's own JSON."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.errors import InputError
from barncast.quantities import CODE, QUANTITIES
from gateways import NOW_MS, Gateway, farm, ms

GOOD = {"house": "h1", "quantity": "temperature", "value": 21.5}


def parse(body, now_ms=NOW_MS):
    outcome = Gateway(farm()).send("readings", body, now_ms)
    assert sum(letter.kind == "rejected" for letter in outcome.letters) == len(outcome.rejected)
    return outcome.readings, outcome.rejected


@pytest.mark.parametrize(
    ("change", "path", "time"),
    [
        ({}, ("h1", "h1", "", "temperature_c"), "2026-03-10T08:00:30Z"),
        (
            {"house": 7, "Sensor": " a ", "time": 1773129600},
            ("7", "7", "a", "temperature_c"),
            "2026-03-10T08:00Z",
        ),
        (
            {"house": "n1", "time": "2026-03-10 09:05"},
            ("north", "n1", "", "temperature_c"),
            "2026-03-10T08:05Z",
        ),
        (
            {"value": 70.7, "unit": "F", "device": "a"},
            ("h1", "h1", "a", "temperature_c"),
            "2026-03-10T08:00:30Z",
        ),
        (
            {"value": 70.7, "units": "F", "sensor_id": "a", "farm_id": "f", "time": 1773129600},
            ("f", "h1", "a", "temperature_c"),
            "2026-03-10T08:00Z",
        ),
        ({"value": "21.5", "unit": "°C"}, ("h1", "h1", "", "temperature_c"), "2026-03-10T08:00:30Z"),
        (
            {"farm": "f", "house": None, "quantity": "outdoor_humidity"},
            ("f", "", "", "outdoor_humidity_pct"),
            "2026-03-10T08:00:30Z",
        ),
    ],
)
def test_accepted_items(change, path, time):
    assert parse([GOOD | change]) == ([(path, ms(time), 21.5)], [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": "NaN"}, "not finite"),
        ({"value": 10**400}, "not finite"),
        ({"value": None}, "null"),
        ({"value": True}, "boolean"),
        ({"value": "1,234"}, "ambiguous"),
        ({"value": 85}, "error code"),
        ({"quantity": "co2", "value": -9999}, "error code"),
        ({"value": 151}, "possible range"),
        ({"time": 0}, "clock is not set"),
        ({"time": "0001-01-01T00:00:00Z"}, "clock is not set"),
        ({"time": "2026-03-10T08:05:31Z"}, "future"),
        ({"time": "2026-03-10 08:00"}, "no zone"),
        ({"house": "n1", "time": "2025-03-30 02:30"}, "skipped by the clock change"),
        ({"timestamp": 1773129600}, "'timestamp' is not a known key"),
        ({"unit": "ppm"}, "not a unit of temperature"),
        ({"quantity": "mood"}, "not a known quantity"),
        ({"quantity": "thi"}, "computed by barncast"),
        ({"quantity": None}, "quantity is missing"),
        ({"house": " "}, "house is missing"),
        ({"house": ["h1"]}, "not text"),
        ({"sensor": "*"}, "reserved"),
        ({"sensor": "s" * 10_000}, "longer than"),
        ({"sensor": "\ud800"}, "cannot be printed"),
    ],
)
def test_a_bad_item_is_rejected_alone(change, cause):
    readings, [rejected] = parse([GOOD, GOOD | change, GOOD])
    assert len(readings) == 2
    assert cause in rejected.cause
    assert rejected.index == 1


def test_past_the_cap_rejections_are_counted_and_the_rest_is_still_taken():
    late = [GOOD | {"value": "21.5"}, {"sensor": "new", "quantity": "temp", "value": 20}]
    outcome = Gateway(farm()).send("readings", [7, GOOD | {"value": -127}] * 1500 + late, only_farm="north")
    assert (len(outcome.readings), outcome.unassigned, outcome.rejected_count) == (1, 1, 3000)
    assert [one.index for one in outcome.rejected] == list(range(1000))
    assert [letter.cause for letter in outcome.letters[:1000]] == outcome.causes
    rest, kept = outcome.letters[1000:]
    assert (rest.cause, rest.farm) == ("2,000 more were rejected in the same body", "north")
    assert kept.kind == "unassigned"


@pytest.mark.parametrize("now", ["2025-10-26T00:30Z", "2025-10-26T01:30Z"])
def test_the_repeated_hour_is_placed_by_the_time_of_receipt(now):
    [(_, time_ms, _)], _ = parse([GOOD | {"house": "n1", "time": "2025-10-26 02:30"}], ms(now))
    assert time_ms == ms(now)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid"),
        (b"[" + b"0," * 500_000 + b"0]", "more than 500,000 items"),
        (b"[" + b"{}," * 1_000_000 + b"0]", "more than 1,000,000 objects"),
        (b"[" * 10**5, "too deeply"),
    ],
    ids=["empty", "many items", "many objects", "nested"],
)
def test_an_unusable_body_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        parse(body)


def test_pandas_is_not_imported():
    code = "import sys, barncast.readings.live.intake; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)
KEYS = st.sampled_from(["time", "farm", "house", "sensor", "quantity", "value", "other"])
ITEMS = ANYTHING | st.dictionaries(KEYS, ANYTHING | st.just("n1"), max_size=2).map(GOOD.__or__)


@given(st.lists(ITEMS, max_size=6))
def test_each_item_is_sound_or_rejected_whatever_its_neighbours(items):
    readings, rejected = parse(items)
    assert len(readings) + len(rejected) + Gateway(farm()).send("readings", items).unassigned == len(items)
    assert readings == [reading for item in items for reading in parse([item])[0]]
    for path, time_ms, value in readings:
        quantity = QUANTITIES[CODE[path[-1]]]
        assert quantity.lowest <= value <= quantity.highest
        assert ms("2001-01-01T00:00Z") <= time_ms <= ms("2026-03-10T08:05:30Z")
