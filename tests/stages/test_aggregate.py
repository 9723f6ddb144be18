import json
import math

import pytest

from barncast.stream.stage import Topic
from timelines import Timeline, house, minute_of


def windows(timeline, *columns, of="h1"):
    return [
        (minute_of(window["time_ms"]), *(window[column] for column in columns))
        for window in timeline.records(Topic.WINDOWS, "window")
        if window["house"] == of
    ]


def late_values(timeline):
    letters = timeline.records(Topic.DEAD_LETTERS)
    return [json.loads(letter["payload"])["value"] for letter in letters if letter["kind"] == "late"]


def test_a_window_sums_up_its_readings_in_time_order():
    timeline = Timeline()
    timeline.wait(5)
    for minute, value in [(4.99, 21), (0, 20), (2, 25), (5, 99)]:
        timeline.send(minute, value)
    timeline.wait(6)
    assert windows(timeline, "count", "mean", "min", "max", "last") == [(5, [3], [22], [20], [25], [21])]


@pytest.mark.parametrize(("grace_s", "closes_at"), [(60, 6), (180, 8)])
def test_an_idle_window_closes_after_its_grace_with_no_more_input(grace_s, closes_at):
    timeline = Timeline(house(), grace_s=grace_s)
    timeline.send(0, 20)
    timeline.wait(closes_at - 0.1)
    assert windows(timeline) == []
    timeline.wait(closes_at)
    assert windows(timeline) == [(5,)]


def test_a_retry_counts_once_and_the_first_value_stands():
    timeline = Timeline()
    timeline.send(0, 20)
    timeline.wait(0.8)
    timeline.send(0, 20)
    timeline.send(0, 30)
    timeline.send(0, 24, sensor="b")
    timeline.wait(6)
    assert windows(timeline, "sensor", "count", "mean") == [(5, ["a", "b"], [1, 1], [20, 24])]


def test_a_reading_is_late_only_once_its_window_or_a_later_one_has_closed():
    timeline = Timeline()
    timeline.wait(14)
    timeline.send(14, 20)
    timeline.wait(15.5)
    timeline.send(14.5, 22)  # within the grace
    timeline.wait(18)
    timeline.send(14.7, 71)  # its window has closed
    timeline.send(2, 72)  # a later one has
    timeline.wait(60)
    timeline.send(16, 23)  # old, but nothing later has closed
    timeline.wait(62)
    assert windows(timeline, "mean") == [(15, [21]), (20, [23])]
    assert late_values(timeline) == [71, 72]


def test_a_backlog_that_trickles_in_is_processed_in_full():
    timeline = Timeline()
    timeline.live(20)
    timeline.wait(200)
    for minute in range(5, 180):
        timeline.send(minute, 20)
        timeline.wait(timeline.now + 0.2)
    timeline.wait(timeline.now + 2)
    assert windows(timeline, "count") == [(5, [1]), *((end, [5]) for end in range(10, 185, 5))]
    assert late_values(timeline) == []


def test_a_device_that_repeats_itself_does_not_hold_its_window_open():
    timeline = Timeline()
    while timeline.now < 7:
        timeline.send(0, 20)
        timeline.wait(timeline.now + 0.5)
    assert windows(timeline, "count") == [(5, [1])]


def test_a_reading_ahead_of_the_clock_closes_nothing_early():
    timeline = Timeline()
    timeline.wait(3)
    timeline.send(3, 20)
    timeline.send(7.9, 30, sensor="b")
    timeline.wait(4)
    timeline.send(4, 22)
    timeline.wait(6)
    assert windows(timeline, "mean") == [(5, [21])]


def test_an_end_closes_every_window_of_its_house_alone():
    timeline = Timeline()
    for name in ("h1", "h2"):
        timeline.send(0, 20, house=name)
    timeline.end("h1")
    assert (windows(timeline), windows(timeline, of="h2")) == ([(5,)], [])


def test_age_and_mode_follow_the_calendar_of_the_farm():
    # The timeline starts at 10:00 in Copenhagen, so midnight there is minute 840.
    batches = [
        {"placed": "2026-03-01", "ended": "2026-03-31", "animals": 100},
        {"placed": "2026-04-02", "animals": 200, "age_days": 3},
    ]
    timeline = Timeline({"id": "h1", "species": "broiler", "batches": batches}, timezone="Europe/Copenhagen")
    for minute in (839, 840, 840 + 1440):
        timeline.send(minute, 20)
    timeline.end()
    assert windows(timeline, "mode", "age_days", "animals") == [
        (840, "stocked", 30, 100),
        (845, "empty", -1, 0),
        (2285, "stocked", 3, 200),
    ]


def test_a_change_applies_from_its_place_in_the_log_and_is_passed_on():
    timeline = Timeline()
    timeline.live(20, every=10)
    timeline.configure(house(species="duck"))
    timeline.live(20, every=10)
    assert windows(timeline, "species") == [(5, "unknown"), (15, "duck")]
    assert len(timeline.records(Topic.DERIVED, "farm_change")) == 1


def test_a_house_gets_the_weather_of_its_own_time():
    timeline = Timeline()
    for minute, value in [(0, 10), (5, 11), (15, 13)]:
        timeline.wait(minute)
        timeline.send(minute, value, "outdoor_temperature_c", house="")
    timeline.wait(30)
    for minute in (5, 10, 15):  # a backlog, after the station has moved on
        timeline.send(minute, 20)
    timeline.wait(150)
    timeline.live(20, every=10)
    *known, (_, stale) = windows(timeline, "outdoor_temperature_c")
    assert known == [(10, 11), (15, 11), (20, 13)]
    assert math.isnan(stale)


def test_retries_after_an_outage_are_not_late():
    timeline = Timeline()
    timeline.live(20, every=1)
    timeline.down(7.5)
    timeline.wait(8)
    for minute in range(1, 7):
        timeline.send(minute, 20)
    timeline.wait(12)
    assert (windows(timeline, "count"), late_values(timeline)) == ([(5, [5]), (10, [2])], [])
