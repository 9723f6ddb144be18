"""The stage contract, and the budgets for state."""

import tracemalloc
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from barncast.farms.species import Mode
from barncast.forecast.stage import Forecast
from barncast.quantities import QUANTITIES
from barncast.stream.names import OUTDOORS, Names
from barncast.stream.stage import Topic
from forecast_houses import DAY, HOUR, Frame, block_of, daily_cycle, feed, frames_of
from staging import restored, save

SENSED = ("temperature_c", "humidity_pct", "air_speed_ms", "co2_ppm", "nh3_ppm", "pm25_ugm3")
NINE_SERIES = (*SENSED, "apparent_temperature_c", "thi", "dew_point_c")


def eventful_house(house, seed):
    """Holes, a slow sensor, quantities and a weather station that come late, a long gap and a new batch."""
    rng, windows = np.random.default_rng(seed), 2 * DAY
    humidity, ammonia = daily_cycle(windows, 70, 10, 1, seed), daily_cycle(windows, 8, 2, 0.5, seed + 1)
    humidity[:40] = ammonia[np.arange(windows) % 8 != 3] = np.nan
    series = {
        "temperature_c": daily_cycle(windows, seed=seed + 2),
        "humidity_pct": humidity,
        "nh3_ppm": ammonia,
    }
    return [
        replace(
            frame,
            window=frame.window + (frame.window > 450) * 9 * DAY,
            outdoor_c=rng.normal(10) if frame.window > 90 and rng.random() < 0.9 else np.nan,
            age_days=1 if frame.window > 520 else 40,
        )
        for frame in frames_of(series, house=house, mode=Mode.STOCKED)
        if rng.random() < 0.9
    ]


HOUSES = [("north", "h2"), ("north", "h1"), ("south", "h1")]
LOG = sorted(
    (frame for seed, house in enumerate(HOUSES) for frame in eventful_house(house, seed)),
    key=lambda frame: frame.window,
)


def exactly(forecasts):
    return [(path, origin_ms, bands.tobytes()) for path, origin_ms, bands in forecasts]


@cache
def unbroken_run():
    stage, store = Forecast(Names()), {}
    forecasts = exactly(feed(stage, LOG))
    save(stage, store)
    return forecasts, store


@settings(max_examples=12)
@given(st.dictionaries(st.integers(0, len(LOG)), st.booleans(), min_size=2, max_size=12))
def test_cuts_and_restores_change_neither_output_nor_state(restore_at):
    stage, store, forecasts = Forecast(Names()), {}, []
    for start, end in pairwise([0, *sorted(restore_at), len(LOG)]):
        forecasts += feed(stage, LOG[start:end])
        save(stage, store)
        if restore_at.get(end):
            stage = restored(Forecast, store, np.random.default_rng(end))
    assert (exactly(forecasts), store) == unbroken_run()


def test_later_rows_change_no_earlier_forecast():
    half = len(LOG) // 2
    other_future = [replace(frame, values=dict.fromkeys(frame.values, (50, 50))) for frame in LOG[half:]]
    earlier = sum(len(frame.values) for frame in LOG[:half])
    forecasts, original = exactly(feed(Forecast(Names()), LOG[:half] + other_future)), unbroken_run()[0]
    assert forecasts[:earlier] == original[:earlier]
    assert forecasts[earlier] != original[earlier]


def test_a_house_does_not_depend_on_others():
    alone = feed(Forecast(Names()), [frame for frame in LOG if frame.house == HOUSES[1]])
    assert exactly(alone) == [forecast for forecast in unbroken_run()[0] if forecast[0][:2] == HOUSES[1]]


def test_only_a_whole_house_has_forecasts_and_only_of_its_climate():
    stage = Forecast(Names())
    frames = [
        Frame(0, {"temperature_c": (9, 9)}, house=("north", OUTDOORS)),
        Frame(0, {"fans_running": (2, 2), "outdoor_temperature_c": (9, 9), "temperature_c": (20, 20)}),
    ]
    block = block_of(frames, stage.names)
    block.rows["series"][-1] = stage.names.id(("north", "h1", "probe", "temperature_c"))
    assert Topic.FORECASTS not in stage.process([block])
    assert [path for path, _, _ in feed(stage, frames)] == [("north", "h1", "*", "temperature_c")]


def test_each_quantity_saves_its_models_under_keys_of_its_own():
    stage, store = Forecast(Names()), {}
    every_quantity = dict.fromkeys((quantity.name for quantity in QUANTITIES), np.ones(DAY))
    paths = {path for path, _, _ in feed(stage, frames_of(every_quantity))}
    save(stage, store)
    assert sum(piece == "models" for piece, _, _ in store) == 7 * len(paths)


def test_a_window_saves_little_also_after_a_gap():
    stage = Forecast(Names())
    series = dict.fromkeys(NINE_SERIES, daily_cycle(DAY + 2 * HOUR))
    frames = frames_of(series, outdoor_c=10)
    feed(stage, frames[:DAY])
    save(stage, {})
    for frame in [*frames[DAY:], replace(frames[0], window=60 * DAY)]:
        feed(stage, [frame])
        sizes = [(piece, len(str(saved[:-1])) + len(saved.data)) for piece, saved in stage.checkpoint()]
        of_series = sum(size for piece, size in sizes if piece in ("series", "levels", "details", "models"))
        assert 0 < of_series < 5100
        assert sum(size for _, size in sizes) < 10_000  # once an hour, with the air quality's days


def test_memory_for_a_house_stays_in_budget_as_houses_join():
    values = dict.fromkeys(NINE_SERIES, (20, 20))
    feed(Forecast(Names()), [Frame(0, values)])  # loads the kernels
    tracemalloc.start()
    try:
        stage = Forecast(Names())
        for houses in range(1, 100):
            feed(stage, [Frame(0, values, house=("north", f"h{houses}"), outdoor_c=10)])
            assert houses < 10 or tracemalloc.get_traced_memory()[0] < houses * 400_000
    finally:
        tracemalloc.stop()
