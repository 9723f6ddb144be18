"""What the stages make of awkward uplinks, once they have passed the intake."""

import pytest

from barncast.aggregate.stage import Aggregate
from barncast.alerts.readings_stage import ReadingAlerts
from barncast.stream.stage import Topic
from gateways import Gateway
from timelines import Timeline, at, house, minute_of


def timeline_of(*uplinks):
    """Each is (minute of arrival, minute of its time, frame counter, temperature)."""
    timeline, gateway = Timeline(house()), Gateway()
    timeline.stages = [Aggregate, ReadingAlerts]
    device = {"devEui": "a", "tags": {"farm": "north", "house": "h1"}}
    for arrival, minute, counter, value in uplinks:
        timeline.wait(arrival)
        body = {"deviceInfo": device, "time": at(minute), "fCnt": counter, "object": {"temp": value}}
        for _, time_ms, taken in gateway.send("chirpstack", body, at(arrival)).readings:
            timeline.send(minute_of(time_ms), taken)
    timeline.wait(14)
    return timeline


def counts(timeline):
    return {minute_of(one["time_ms"]): one["count"] for one in timeline.records(Topic.WINDOWS, "window")}


@pytest.mark.parametrize(("counter", "count", "alarms"), [(2, 2, 0), (3, 3, 1)])
def test_a_spike_that_is_sent_again_48_s_later_counts_once(counter, count, alarms):
    timeline = timeline_of((0, 0, 1, 20), (1, 1, 2, 40), (1.8, 1.8, counter, 40))
    assert (counts(timeline), len(timeline.alerts("emergency"))) == ({5: [count]}, alarms)


def test_a_reading_from_tomorrow_closes_no_window():
    timeline = timeline_of((0, 0, 1, 20), (1, 1441, 2, 20), (2, 2, 3, 20), (6, 6, 4, 20))
    assert (counts(timeline), timeline.records(Topic.DEAD_LETTERS)) == ({5: [2], 10: [1]}, [])


def test_a_backlog_is_placed_by_its_own_times_and_steps_no_alarm_back():
    timeline = timeline_of((4, 4, 4, 20), (4.5, 1, 1, 40), (4.5, 2, 2, 40), (6, 6, 5, 20))
    assert (counts(timeline), timeline.alerts("emergency")) == ({5: [3], 10: [1]}, [])


@pytest.mark.parametrize("code", [-127, 85, 327.67, -327.67])
def test_error_codes_raise_no_alarm(code):
    timeline = timeline_of((0, 0, 1, 20), *((minute, minute, minute, code) for minute in (2, 3, 4)))
    assert (counts(timeline), timeline.alerts("emergency")) == ({5: [1]}, [])
