"""What the forecaster learns from a series that has something to learn."""

from dataclasses import replace

import numpy as np
import pytest

from barncast.forecast.trajectory import HORIZONS_MIN
from forecast_houses import DAY, P50, bands_of, coverage, daily_cycle, error_over_persistence, frames_of


@pytest.fixture(scope="module")
def month():
    """A daily cycle under weather, with skewed noise."""
    rng = np.random.default_rng(1)
    weather = np.convolve(rng.normal(0, 0.05, 31 * DAY), 0.99 ** np.arange(DAY + 1), "valid")
    actual = daily_cycle(30 * DAY, noise=0) + weather + rng.exponential(0.2, 30 * DAY)
    return bands_of(frames_of({"temperature_c": actual})), actual


@pytest.mark.parametrize(("minutes", "share"), [(5, 0.85), (60, 0.6), (360, 0.2), (720, 0.2), (1440, 0.9)])
def test_it_beats_persistence(month, minutes, share):
    assert error_over_persistence(*month, minutes, start=7 * DAY) < share


@pytest.mark.parametrize("minutes", [5, 15, 30, 60, 360, 1440])
def test_the_band_holds_four_outcomes_in_five(month, minutes):
    assert coverage(*month, minutes, start=7 * DAY) == pytest.approx(0.8, abs=0.05)


def test_three_days_give_a_trajectory_its_daily_shape():
    bands = bands_of(frames_of({"temperature_c": daily_cycle(3 * DAY)}))
    tomorrow = daily_cycle(4 * DAY, noise=0)[3 * DAY - 1 + np.array(HORIZONS_MIN) // 5]
    assert bands[-1, P50] == pytest.approx(tomorrow, abs=0.7)


def test_it_follows_a_heater_that_cycles():
    actual = 30 + (np.arange(3 * DAY) % 11) / 10 + np.random.default_rng(2).normal(0, 0.03, 3 * DAY)
    assert error_over_persistence(bands_of(frames_of({"temperature_c": actual})), actual, 30, DAY) < 0.2


@pytest.mark.parametrize("leader", ["outdoors", "humidity"])
def test_it_uses_a_series_that_moves_first(leader):
    walk = 50 + np.random.default_rng(3).normal(0, 0.1, 5 * DAY + 3).cumsum()
    early, actual = walk[3:], walk[:-3]
    if leader == "humidity":
        frames = frames_of({"temperature_c": actual, "humidity_pct": early})
    else:
        frames = [
            replace(frame, outdoor_c=early[frame.window]) for frame in frames_of({"temperature_c": actual})
        ]
    assert error_over_persistence(bands_of(frames), actual, 15, start=3 * DAY) < 0.3
