import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.aggregate.stage import Aggregate
from barncast.filtering.stage import Filter
from barncast.pipeline import Pipeline
from barncast.stream.block import READING
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from timelines import Timeline, at

NOISE = np.array([np.random.default_rng(seed).normal(0, 0.3, 200) for seed in range(200)])


def filtered(measurements, minutes=None):
    """Each row is one house's temperatures, one for each window."""
    names = Names()
    series = [names.id(("north", f"h{index:03}", "a", "temperature_c")) for index in range(len(measurements))]
    readings = np.empty(measurements.T.shape, READING)
    minutes = range(0, 5 * len(readings), 5) if minutes is None else minutes
    readings["series"], readings["value"] = series, measurements.T
    readings["time_ms"] = [[at(minute)] for minute in minutes]
    blocks = replay_blocks(readings.ravel(), names, 10**6)
    (block,) = Pipeline(names, [Aggregate, Filter]).process(blocks)[Topic.FILTERED]
    return np.array([block.rows["value"][block.rows["series"] == one] for one in series])


@pytest.mark.parametrize(
    "windows", [slice(None), slice(0, 24), slice(50, None)], ids=["all", "first", "later"]
)
def test_it_removes_70_percent_of_the_noise(windows):
    errors = filtered(20 + NOISE)[:, windows] - 20
    assert np.mean(1 - (errors**2).mean(axis=1) / (NOISE[:, windows] ** 2).mean(axis=1)) >= 0.7


@pytest.mark.parametrize("step_c", [2, -2, 10, -10])
@pytest.mark.parametrize("start", [10, 100])
def test_it_is_within_a_tenth_of_a_step_in_the_third_window(step_c, start):
    truth = 20 + step_c * (np.arange(200) >= start)
    errors = (filtered(truth + NOISE) - truth)[:, start + 2]
    assert np.abs(errors).mean() <= 0.1 * abs(step_c)


@pytest.mark.parametrize("rise_c", [0.3, 1, 4])
def test_it_keeps_up_with_a_failing_house(rise_c):
    truth = 20 + rise_c * np.clip(np.arange(200) - 100, 0, 15)
    lag = (truth - filtered(truth + NOISE))[:, 102:115]
    assert lag.mean() < 0.35


@given(st.lists(st.tuples(st.integers(1, 10**4), st.floats(-70, 150)), min_size=1, max_size=60))
def test_the_estimate_stays_among_the_readings(steps):
    gaps, values = np.array(steps).T
    estimates = filtered(values[None], np.cumsum(gaps) * 5)[0]
    assert (estimates >= np.minimum.accumulate(values) - 1e-9).all()
    assert (estimates <= np.maximum.accumulate(values) + 1e-9).all()


def test_it_still_follows_after_a_year_of_one_value():
    estimates = filtered(np.concatenate((np.full(105_000, 20.0), [20.5] * 3))[None])
    assert estimates[0, -1] == pytest.approx(20.5, abs=0.01)


@pytest.mark.parametrize("spike", [-34.81, 0, 60])
def test_a_lone_spike_is_left_out_and_marked(spike):
    timeline = Timeline()
    timeline.live(20, 20, 20, spike, 20, None)
    sensor, whole = timeline.values()[20], timeline.values(sensor=None)[20]
    assert (sensor["measured"], sensor["value"], sensor["quality"]) == (spike, 20, "spike")
    assert (whole["measured"], whole["value"], whole["quality"]) == (None, 20, "bridged")
    assert timeline.values()[25]["quality"] == "ok"


def test_a_spike_among_good_readings_costs_only_itself():
    timeline = Timeline()
    timeline.live(*[20] * 15, 20.2, 30, 20.2, 20.2, 20.2, None, every=1)
    assert timeline.values()[20]["quality"] == "spike"
    assert timeline.values(sensor=None)[20]["measured"] == pytest.approx(20.2)


def test_a_step_that_a_whole_window_bears_out_is_followed_at_once():
    timeline = Timeline()
    timeline.live(*[20] * 15, *[35] * 5, None, every=1)
    assert timeline.values()[20]["quality"] == "ok"
    assert timeline.values()[20]["value"] == pytest.approx(35, abs=0.1)


def test_a_spike_as_the_first_reading_does_not_lock_the_truth_out():
    timeline = Timeline()
    timeline.live(-35, 20, None)
    assert timeline.values()[10]["value"] == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("interval", [5, 40])
def test_three_of_a_sensors_own_intervals_are_bridged_and_no_more(interval):
    timeline = Timeline()
    for minute in range(0, 9 * interval, 5):
        timeline.send(minute, 60, "humidity_pct")
        if minute % interval == 0 and minute <= 3 * interval:
            timeline.send(minute, 20)
    timeline.end()
    last = 3 * interval + 5
    after = {
        end: (one["value"], one["measured"], one["quality"])
        for end, one in timeline.values().items()
        if end > last
    }
    assert after == dict.fromkeys(range(last + 5, last + 3 * interval + 1, 5), (20, None, "bridged"))


def test_after_a_long_gap_it_starts_at_the_new_level():
    timeline = Timeline()
    timeline.live(20, 20, 20, *[None] * 10, 31, None)
    assert (timeline.values()[70]["value"], timeline.values()[70]["quality"]) == (31, "ok")


def test_a_lost_reading_from_a_warm_corner_does_not_look_like_cooling():
    timeline = Timeline()
    timeline.send(0, 26, sensor="warm")
    timeline.live(20, 20, None)
    houses = [
        (one["value"], one["measured"], one["quality"]) for one in timeline.values(sensor=None).values()
    ]
    assert houses == [(23, 23, "ok"), (23, 20, "partly_bridged")]


def test_a_state_is_not_smoothed():
    timeline = Timeline()
    timeline.live(*[2] * 14, 9, None, every=1, quantity="fans_running")
    assert timeline.values("fans_running", None)[15]["value"] == 9
