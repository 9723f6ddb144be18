"""High and low. Unless a test says otherwise, the limits are 17 and 24 °C."""

from itertools import pairwise

import pytest

from barncast.stream.stage import Topic
from timelines import Timeline, house


def limit_crossed_by(value, the_house, outdoor=None, quantity="temperature_c"):
    timeline = Timeline(the_house)
    for _ in range(9):
        if outdoor is not None:
            timeline.send(timeline.now, outdoor, "outdoor_temperature_c", house="")
        timeline.live(value, quantity=quantity)
    limits = [alert["limit"] for alert in timeline.records(Topic.ALERTS) if alert["kind"] in ("high", "low")]
    return limits[0] if limits else None


@pytest.mark.parametrize(
    ("the_house", "outdoor", "low", "high"),
    [
        (house(), None, 17, 24),
        (house(), 10, 17, 24),
        (house(), 20, 17, 28),
        (house(), 25, 17, 31),
        (house(), 30, 17, 32),
        (house(placed="2026-03-31"), 35, 30, 37),
        (house(placed="2026-03-17"), None, 25, 32),
        (house(species="layer", age_days=120), None, 16, 23),
        (house(species="duck"), None, 15, 22),
        (house(species="pig", age_days=130), None, 10, 24),
        ({"id": "h1", "species": "broiler"}, None, 17, 37),
        (house(ended="2026-03-30"), None, 0, None),
    ],
)
def test_temperature_limits_follow_species_age_and_weather(the_house, outdoor, low, high):
    assert (limit_crossed_by(-5, the_house, outdoor), limit_crossed_by(45, the_house, outdoor)) == (low, high)


@pytest.mark.parametrize(
    ("species", "quantity", "limit"),
    [
        ("broiler", "nh3_ppm", 20),
        ("broiler", "co2_ppm", 3000),
        ("broiler", "h2s_ppm", None),
        ("layer", "h2s_ppm", 5),
        ("pig", "nh3_ppm", 10),
    ],
)
def test_gas_limits_follow_the_species(species, quantity, limit):
    assert limit_crossed_by(4000, house(species=species, age_days=100), quantity=quantity) == limit


def test_a_breach_is_raised_after_the_delay_and_cleared_past_the_hysteresis():
    timeline = Timeline(house())
    timeline.live(*[26] * 4, *[23.5] * 8, 20, 20, 20, None)
    (raised, cleared) = timeline.alerts("high", "low")
    assert raised == (15, "high", "raised")
    assert cleared[0] in (65, 70)
    assert len({alert["id"] for alert in timeline.records(Topic.ALERTS) if alert["kind"] == "high"}) == 1


def test_a_breach_shorter_than_the_delay_raises_nothing():
    timeline = Timeline(house())
    timeline.live(*[22.5] * 30, 25, 25, *[22.5] * 5)
    assert max(one["value"] for one in timeline.values().values()) > 24
    assert timeline.alerts("high") == []


def test_hovering_at_the_limit_gives_one_alarm():
    timeline = Timeline(house())
    timeline.live(*[24.8, 24.8, 23.3, 23.3] * 20)
    values = [one["value"] for one in timeline.values().values()]
    assert sum((before > 24) != (after > 24) for before, after in pairwise(values)) > 10
    assert [state for _, _, state in timeline.alerts("high")] == ["raised"]


def test_the_delay_runs_on_when_the_house_goes_quiet():
    timeline = Timeline(house())
    timeline.live(26)
    timeline.wait(30)
    assert timeline.alerts("high") == [(15, "high", "raised")]


def test_an_end_drops_the_timer():
    timeline = Timeline(house())
    timeline.live(26)
    timeline.end()
    timeline.wait(60)
    assert timeline.alerts("high", "silence") == []


def test_missing_data_never_clears_an_alarm():
    timeline = Timeline(house())
    timeline.live(26, 26, 26)
    timeline.live(*[60] * 30, quantity="humidity_pct")
    assert timeline.alerts("high") == [(15, "high", "raised")]


def test_a_backlog_gives_the_alarms_that_live_readings_would_have():
    values = [22, 22, 26, 26, 22, 22, 22, 22, *[27] * 5, 20, 20, 20]
    live, offline = Timeline(house()), Timeline(house())
    live.live(*values, None)
    offline.wait(300)
    for index, value in enumerate(values):
        offline.send(index * 5, value)
        offline.wait(offline.now + 0.5)
    offline.wait(offline.now + 2)
    assert len(live.alerts("high")) == 2
    assert offline.alerts("high") == live.alerts("high")


def test_an_alarm_ends_with_the_batch():
    timeline = Timeline(house())
    timeline.live(*[26] * 4)
    timeline.configure(house(ended="2026-03-30"))
    timeline.live(26)
    assert timeline.records(Topic.ALERTS)[-1]["message"].endswith("26.0 °C, and the limit no longer applies.")


def test_losing_the_warm_sensor_neither_clears_the_alarm_nor_hides_the_next():
    timeline = Timeline(house())
    for _ in range(4):
        timeline.send(timeline.now, 31, sensor="warm")
        timeline.live(22)
    timeline.live(*[22] * 20)
    assert timeline.alerts("high") == [(15, "high", "raised")]
    timeline.live(*[24.9] * 4, *[22] * 4)
    assert [state for _, _, state in timeline.alerts("high")] == ["raised", "cleared", "raised", "cleared"]


def test_a_breach_from_before_an_outage_does_not_shorten_the_delay_after_it():
    timeline = Timeline(house())
    timeline.live(24.2, 23.2, *[None] * 100, 24.3, 20, 20)
    assert timeline.alerts("high") == []


def test_a_sensor_that_wakes_with_a_zero_raises_nothing():
    timeline = Timeline(house())
    timeline.live(20, 20, 20, *[None] * 20, 0, None, None, None, 20, 20)
    assert timeline.values()[120]["quality"] == "spike"
    assert timeline.alerts("low") == []


def test_retiring_a_house_clears_all_its_alarms():
    timeline = Timeline(house())
    timeline.live(37, 37, 37)
    timeline.wait(40)
    timeline.end(retire=True)
    timeline.wait(100)
    cleared = [
        (minute, kind)
        for minute, kind, state in timeline.alerts("emergency", "high", "silence")
        if state == "cleared"
    ]
    assert cleared == [(40, "emergency"), (40, "high"), (40, "silence")]
