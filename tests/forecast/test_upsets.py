"""Starts, gaps, poor sensors, new batches and failures."""

import numpy as np
import pytest

from barncast.farms.species import Mode
from forecast_houses import (
    DAY,
    HOUR,
    P10,
    P50,
    P90,
    bands_of,
    coverage,
    daily_cycle,
    error_over_persistence,
    frames_of,
)


def temperatures(values, start=0, **context):
    return frames_of({"temperature_c": values}, start, **context)


def test_the_first_window_gives_its_value_in_a_band_that_widens():
    [bands] = bands_of(temperatures([21.5]))
    assert (bands[P50] == 21.5).all()
    assert (np.diff(bands[P90] - bands[P10], prepend=0) > 0).all()
    assert bands[P90, 0] < 23


def test_the_first_hours_stay_near_what_was_seen():
    actual = daily_cycle(6 * HOUR)
    assert np.abs(bands_of(temperatures(actual))[:, P50] - actual[:, None]).max() < 1.5


@pytest.mark.parametrize("gap", [2, 5 * HOUR, 2 * DAY])
def test_the_daily_shape_outlasts_a_gap(gap):
    actual = daily_cycle(6 * DAY + gap)
    frames = temperatures(actual)
    after = bands_of(frames[: 5 * DAY] + frames[5 * DAY + gap :])[5 * DAY :]
    assert error_over_persistence(after, actual[5 * DAY + gap :], 360) < 0.25


@pytest.mark.parametrize("gap", [250 * HOUR, 90 * DAY])
def test_values_from_before_a_long_gap_are_forgotten(gap):
    winter, summer = temperatures(daily_cycle(11 * DAY, mean=10)), temperatures([28] * HOUR, 11 * DAY + gap)
    assert np.abs(bands_of(winter + summer)[-HOUR:, P50] - 28).max() < 1


def test_a_quantity_that_stops_leaves_the_others_their_forecasts():
    actual = daily_cycle(6 * DAY)
    both = frames_of({"temperature_c": actual, "humidity_pct": 120 - 2 * actual}, outdoor_c=10)
    bands = bands_of(both[: 4 * DAY] + temperatures(actual)[4 * DAY :])
    assert error_over_persistence(bands, actual, 360, start=4 * DAY) < 0.2


def test_a_slow_analyser_is_forecast_between_its_readings():
    actual = daily_cycle(10 * DAY, mean=8)
    measured = np.where(np.arange(len(actual)) % 8, np.nan, actual)
    bands = bands_of(frames_of({"nh3_ppm": measured}), "nh3_ppm")
    assert error_over_persistence(bands, actual, 360, start=5 * DAY) < 0.2
    assert 0.7 < coverage(bands, measured, 60, start=5 * DAY) < 0.95


def test_a_house_that_reports_hourly_learns_too():
    actual = daily_cycle(10 * DAY)
    bands = np.repeat(bands_of(temperatures(actual)[::HOUR]), HOUR, axis=0)
    assert error_over_persistence(bands, actual, 360, start=5 * DAY) < 0.3


def test_a_dead_sensor_stays_level_and_its_band_recovers():
    actual = np.concatenate((np.full(20 * DAY, 22.0), daily_cycle(3 * DAY)))
    bands = bands_of(temperatures(actual))
    assert bands[20 * DAY - 1] == pytest.approx(22, abs=0.01)
    assert coverage(bands, actual, 15, start=22 * DAY) > 0.6


@pytest.mark.parametrize("before", [{"mode": Mode.EMPTY}, {"mode": Mode.STOCKED, "age_days": 42}])
def test_a_new_batch_is_not_pulled_towards_the_old_level(before):
    old = temperatures(daily_cycle(8 * DAY, mean=18), **before)
    new = temperatures(daily_cycle(DAY, mean=33, swing=0), 8 * DAY, mode=Mode.STOCKED, age_days=1)
    assert np.abs(bands_of(old + new)[8 * DAY + HOUR :, P50] - 33).max() < 1.5


def test_a_new_level_that_nobody_announced_is_learnt_in_days():
    actual = np.concatenate((daily_cycle(8 * DAY, mean=18), daily_cycle(4 * DAY, mean=33, swing=0)))
    assert np.abs(bands_of(temperatures(actual))[11 * DAY :, P50] - 33).mean() < 1


def test_a_failed_fan_is_not_extrapolated():
    actual = daily_cycle(5 * DAY + 2 * HOUR, noise=0.05)
    actual[5 * DAY :] += 15 * (1 - np.exp(-np.arange(2 * HOUR) / 5))
    medians = bands_of(temperatures(actual))[5 * DAY :, P50]
    assert actual.min() - 1 < medians.min()
    assert medians.max() < actual.max() + 5
    assert np.abs(medians[:, 0] - actual[5 * DAY :]).max() < 1.5


def test_the_band_allows_that_a_failed_fan_is_mended():
    actual = daily_cycle(5 * DAY + HOUR // 2, noise=0.05)
    usual_highest = actual.max()
    actual[5 * DAY :] += 30 * (1 - np.exp(-np.arange(HOUR // 2) / 2))
    lowest_tomorrow = bands_of(temperatures(actual))[-1, 0, -1]
    assert lowest_tomorrow < (usual_highest + actual[-1]) / 2


def test_bands_of_a_wild_series_are_ordered_and_in_range():
    rng = np.random.default_rng(4)
    actual = np.repeat(rng.choice([0, 100, 99.9, 1e-9, 50, np.nan], 400), rng.integers(1, 9, 400))
    bands = bands_of(frames_of({"humidity_pct": actual}), "humidity_pct")
    assert (np.diff(bands, axis=1) >= 0).all()
    assert (bands.min(), bands.max()) == (0, 100)
