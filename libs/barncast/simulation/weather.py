"""The weather of a temperate lowland in the northern hemisphere: seasons, days and passing fronts."""

from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints
from barncast.simulation.chance import Chance
from barncast.simulation.clock import solar_days
from barncast.simulation.moist_air import saturation_gm3
from barncast.simulation.settings import Settings
from barncast.times import HOUR_MS, MINUTE_MS

_YEAR_DAYS = 365.2422
_LONGEST_DAY, _WARMEST_DAY = 171, 203
_SEASONAL_SWING_K = 8.0
_WARMEST_HOUR = 15


class Weather(NamedTuple):
    """Each field is by time and farm."""

    temperature_c: Floats
    vapour_gm3: Floats
    wind_ms: Floats
    sunshine: Floats
    """1 at a clear midsummer noon."""


def weather_at(times_ms: Ints, farms: Chance, settings: Settings) -> Weather:
    days = solar_days(times_ms, settings.timezone)[:, None]
    summer = _wave(days - _LONGEST_DAY, _YEAR_DAYS)
    clear_sky = 0.5 + 0.5 * np.tanh(farms.wander("clouds", times_ms, 19 * HOUR_MS))
    air_mass_c = (
        settings.mean_outdoor_c
        + farms.uniform("site", -1, 1)
        + _SEASONAL_SWING_K * _wave(days - _WARMEST_DAY, _YEAR_DAYS)
        + 2.6 * farms.wander("spells", times_ms, 89 * HOUR_MS)
        + 1.2 * farms.wander("fronts", times_ms, 13 * HOUR_MS)
    )
    daily_swing_k = (3.5 + 2 * summer) * (0.4 + clear_sky)
    since_warmest_days = days - _WARMEST_HOUR / 24
    # The overtone makes mornings warm faster than evenings cool.
    afternoon = _wave(since_warmest_days, 1) + 0.18 * _wave(since_warmest_days + 0.07, 0.5)
    temperature_c = (
        air_mass_c + daily_swing_k * afternoon + 0.25 * farms.wander("eddies", times_ms, 37 * MINUTE_MS)
    )
    # Nights cool to about the dew point, so humidity mirrors the daily swing.
    dew_point_c = air_mass_c - daily_swing_k - 0.8 + 0.9 * farms.wander("damp", times_ms, 7 * HOUR_MS)
    windiness = 0.45 * farms.wander("wind", times_ms, 11 * HOUR_MS) + 0.2 * afternoon
    sun_height = 0.35 * summer + 0.65 * _wave(days - 0.5, 1)
    return Weather(
        temperature_c,
        saturation_gm3(np.minimum(dew_point_c, temperature_c - 0.2)),
        3 * np.exp(windiness + 0.15 * farms.wander("gusts", times_ms, 7 * MINUTE_MS)),
        np.maximum(sun_height, 0) * (0.2 + 0.8 * clear_sky),
    )


def _wave(days: Floats, period_days: float) -> Floats:
    return np.cos(2 * np.pi * days / period_days)
