import numpy as np
import pytest

from barncast.aggregate.stage import Aggregate
from barncast.air.index import air_quality
from barncast.air.means import nowcast
from barncast.derive.stage import Derive
from barncast.filtering.stage import Filter
from barncast.pipeline import Pipeline
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from staging import restored, save
from timelines import Timeline, feed, house, minute_of, run_stages

CLEAN = {"pm25_ugm3": 10, "pm10_ugm3": 20, "so2_ugm3": 5, "no2_ugm3": 10, "co_ugm3": 400, "o3_ugm3": 30}


def breathe(timeline, *windows, every=5, **place):
    for readings in windows:
        for quantity, value in readings.items():
            timeline.send(timeline.now, value, quantity, **place)
        timeline.wait(timeline.now + every)


def indexes(timeline, quantity="aqi"):
    """By minute: the value and its quality."""
    timeline.wait(timeline.now + 5)
    climate = run_stages(timeline.log, (Aggregate, Filter, Derive))[Topic.CLIMATE]
    return {
        minute_of(record["time_ms"]): (entry["value"], entry["quality"])
        for _, record in map(decode, climate)
        for entry in record["values"]
        if entry["quantity"] == quantity
    }


@pytest.mark.parametrize(("settings", "aqi"), [({}, 100), ({"aqi_standard": "hj633-2012"}, 82)])
def test_a_house_that_measures_only_dust_is_rated_on_that_and_marked(settings, aqi):
    timeline = Timeline(house(), **settings)
    breathe(timeline, {"pm25_ugm3": 60})
    assert indexes(timeline) == {5: (aqi, "few_pollutants")}


def test_china_rates_the_last_sixty_minutes():
    timeline = Timeline(house())
    breathe(timeline, *[CLEAN] * 12, *[CLEAN | {"pm25_ugm3": 60}] * 12)
    found = indexes(timeline)
    assert [found[minute] for minute in (60, 90, 120)] == [(20, "ok"), (50, "ok"), (100, "ok")]


def test_a_lost_pollutant_withholds_a_low_index_for_a_day():
    timeline = Timeline(house())
    breathe(timeline, CLEAN, *[{"pm25_ugm3": 35}] * 24, every=60)
    assert indexes(timeline) == {5: (20, "ok"), 24 * 60 + 5: (50, "few_pollutants")}


def test_the_us_index_is_the_nowcast_of_clock_hours():
    timeline, hourly = Timeline(house(), aqi_standard="epa-2024"), [30, 32, 34, 50, 44]
    breathe(timeline, *({"pm25_ugm3": mean + swing} for mean in hourly for swing in (-2, 2)), every=30)
    found = indexes(timeline)
    expected = air_quality({"pm25": nowcast(np.array(hourly[::-1], float)[:, None])}, "epa-2024", "hour")
    assert min(found) == 65
    assert found[4 * 60 + 35][0] == expected.aqi[0]


def test_gases_are_converted_to_the_standards_units():
    timeline = Timeline(house(), aqi_standard="epa-2024")
    breathe(timeline, {"no2_ugm3": 189})  # 100.5 ppb
    assert indexes(timeline)[5][0] == 100


def test_the_station_gives_its_farms_houses_an_outdoor_index_and_not_their_own():
    timeline = Timeline(house())
    for sensor, value in (("east", 900), ("west", 1100)):
        timeline.send(0, value, "outdoor_pm10_ugm3", sensor, house="")
    timeline.live(*[20] * 15)
    assert indexes(timeline) == {}
    assert indexes(timeline, "outdoor_aqi") == dict.fromkeys(
        range(5, 70, 5), (500, "few_pollutants+above_table")
    )


@pytest.mark.parametrize("seed", range(3))
def test_cuts_and_restores_change_nothing(seed):
    rng, timeline = np.random.default_rng(seed), Timeline(house())
    for step in range(60):
        if step % 20 == 19:
            timeline.configure(house(), aqi_standard=rng.choice(["hj633-2012", "epa-2024"]))
        for place, prefix in (("h1", ""), ("h2", ""), ("", "outdoor_")):
            for quantity, level in CLEAN.items():
                if rng.random() < 0.7:
                    timeline.send(timeline.now, level * rng.uniform(1, 9), prefix + quantity, house=place)
        timeline.wait(timeline.now + rng.choice([5, 5, 30, 70]))
    log = run_stages(timeline.log, (Aggregate, Filter))[Topic.FILTERED]
    pipeline, store, pieces = Pipeline(Names(), [Derive]), {}, []
    for piece in np.split(np.arange(len(log)), sorted(rng.integers(0, len(log), 25))):
        pieces += feed(pipeline, pipeline.stages[0].names, [log[at] for at in piece])[Topic.CLIMATE]
        save(pipeline.stages[0], store)
        pipeline.stages[0] = restored(Derive, store, rng)
    assert pieces == run_stages(log, [Derive])[Topic.CLIMATE]
    assert any(entry["quantity"] == "outdoor_aqi" for one in pieces for entry in decode(one)[1]["values"])
