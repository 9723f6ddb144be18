"""Unless a test says otherwise, the emergency limits are 10 and 35 °C."""

import pytest

from barncast.alerts.readings_stage import ReadingAlerts
from barncast.stream.stage import Topic
from timelines import Timeline, house, run_stages


def emergencies(timeline):
    return [(minute, state) for minute, _, state in timeline.alerts("emergency")]


@pytest.mark.parametrize("value", [35, 47, 120, 10, -20])
def test_the_second_reading_raises_it_and_two_safe_ones_clear_it(value):
    timeline = Timeline(house())
    timeline.live(20, value, value, value, 20, value, 20, 20, every=1)
    assert emergencies(timeline) == [(2, "raised"), (7, "cleared")]


def test_lone_spikes_and_their_retries_raise_nothing():
    timeline = Timeline(house())
    timeline.live(20, -34.81, 20, 60, every=1)
    timeline.send(3, 60)
    timeline.live(-30, 20, 20, 20, every=1)
    assert timeline.alerts("emergency", "high", "low") == []


@pytest.mark.parametrize(("apart", "expected"), [(1, [(1, "raised")]), (30, [])])
def test_two_sensors_confirm_each_other_if_they_read_at_about_the_same_time(apart, expected):
    timeline = Timeline(house())
    timeline.live(36, every=apart)
    timeline.live(36, sensor="b")
    assert emergencies(timeline) == expected


def test_a_hot_spot_is_not_averaged_away_and_more_sensors_give_no_more_alarms():
    timeline = Timeline(house())
    for minute in range(6):
        for sensor, value in {"a": 20, "b": 36, "c": 20 if minute < 3 else 37}.items():
            timeline.send(minute, value, sensor=sensor)
    assert emergencies(timeline) == [(1, "raised")]


def test_it_does_not_clear_inside_the_hysteresis():
    timeline = Timeline(house())
    timeline.live(36, 36, *[34.5, 34.5, 35.1] * 5, 33, 33, every=1)
    assert emergencies(timeline) == [(1, "raised"), (18, "cleared")]


@pytest.mark.parametrize(
    ("houses", "safe", "unsafe"),
    [
        ([house(placed="2026-03-31")], (23.1, 38.9), (23, 39)),
        ([{"id": "h1", "species": "broiler"}], (10.1, 38.9), (10, 39)),
        ([], (0.1, 41.4), (0, 41.5)),
        ([house(ended="2026-03-30")], (-10, 47), ()),
    ],
    ids=["chicks", "age unknown", "species unknown", "empty"],
)
def test_the_limits_follow_what_is_known_of_the_animals(houses, safe, unsafe):
    for value in (*safe, *unsafe):
        timeline = Timeline(*houses)
        timeline.live(value, value)
        assert bool(emergencies(timeline)) == (value in unsafe)


def test_outdoor_heat_is_no_emergency():
    timeline = Timeline(house())
    timeline.live(45, 45, quantity="outdoor_temperature_c", house="")
    assert emergencies(timeline) == []


def test_older_readings_never_step_it_back():
    timeline = Timeline(house())
    timeline.wait(30)
    timeline.live(36, 36, every=1)
    for minute in range(30):
        timeline.send(minute, 20)
    assert emergencies(timeline) == [(31, "raised")]


def test_a_sensor_that_dies_hot_neither_clears_its_alarm_nor_hides_the_next():
    timeline = Timeline(house())
    timeline.live(36, 36, sensor="burnt")
    timeline.live(*[20] * 20)
    assert emergencies(timeline) == [(5, "raised")]
    timeline.live(36, 36, 20, 20)
    assert emergencies(timeline)[1:] == [(115, "cleared"), (115, "raised"), (125, "cleared")]


def test_it_needs_no_other_stage_and_says_what_where_and_since_when():
    timeline = Timeline(house(), timezone="Europe/Copenhagen")
    timeline.live(35.4, 36.2, every=1)
    assert len(run_stages(timeline.log, [ReadingAlerts])[Topic.ALERTS]) == 1
    (alert,) = timeline.records(Topic.ALERTS)
    assert alert["severity"] == "critical"
    assert alert["message"] == (
        "House h1 (north): too hot: 36.2 °C against the emergency limit of 35.0 °C, "
        "since 10:00 CEST on 31 Mar."
    )


@pytest.mark.parametrize(("behind", "expected"), [(20, 1), (2 * 24 * 60, 0)])
def test_a_slow_clock_does_not_hide_heat_but_old_readings_are_no_news(behind, expected):
    timeline = Timeline(house())
    timeline.live(20)
    for minute in (0, 1):
        timeline.send(minute - behind, 40, sensor="b")
    assert len(emergencies(timeline)) == expected
