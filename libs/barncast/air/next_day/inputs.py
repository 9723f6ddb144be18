"""The models' inputs. Training, backtests and serving all make them here."""

from typing import NamedTuple

import numpy as np

from barncast.air.next_day.hours import DAYS, HOURS, VARIABLES, or_nan, rated_days
from barncast.air.standards import POLLUTANTS, Standard
from barncast.arrays import Bools, Floats, Ints

DAILY = (*VARIABLES, "aqi")

_NOISE_FLOOR_UGM3 = np.array([5, 5, 2, 5, 100, 10], np.float32)
_HOURS_IN_YEAR = 24 * 365.25


class Inputs(NamedTuple):
    days: Floats
    """The paper's, by case, day and `DAILY`: means, with the oldest day first."""
    features: Floats
    """By case: where each variable stands as the day ends, and where it is heading."""

    @property
    def today(self) -> Floats:
        return self.days[:, -1, -1]

    def of(self, cases: Ints | Bools) -> "Inputs":
        return Inputs(self.days[cases], self.features[cases])


def inputs_of(hours: Floats, origin_hours: Ints, standard: Standard) -> Inputs:
    """`hours` is by case, hour and variable. An origin is the hour after them, on the farm's clock."""
    days = hours.reshape(-1, 24, len(VARIABLES))
    daily = np.column_stack([_mean(days.swapaxes(0, 1)), or_nan(rated_days(days, standard).aqi)])
    daily = daily.reshape(len(hours), DAYS, len(DAILY)).astype(np.float32)

    past = _levels(hours)

    def mean(newest: int, oldest: int) -> Floats:
        return _mean(past[HOURS - oldest : HOURS - newest])

    last, evening, day = past[-1], mean(0, 6), mean(0, 24)
    turns = 2 * np.pi * origin_hours[:, None] / [24, _HOURS_IN_YEAR]
    features = [
        *(last, evening, day, np.fmax.reduce(past[-24:]) - day),
        *(last - mean(1, 2), last - mean(2, 4), last - mean(4, 7), mean(0, 3) - mean(6, 12)),
        # Against the same hours of earlier days, which takes the daily cycle out.
        *(last - mean(24, 25), evening - mean(24, 30), day - mean(24, 48), day - mean(24, HOURS)),
        mean(0, 3) - mean(3, 8) - mean(24, 27) + mean(27, 32),
        last[:, :1] - last[:, [POLLUTANTS.index("pm10"), POLLUTANTS.index("co")]],
        *(np.log1p(daily[:, -1, -1]), np.sin(turns), np.cos(turns)),
    ]
    return Inputs(daily, np.column_stack(features).astype(np.float32))


def _levels(hours: Floats) -> Floats:
    """By hour, case and variable, with gaps held. Pollutants are logarithms, and moisture is added."""
    levels = hours.swapaxes(0, 1).astype(np.float32, order="C")
    for hour in range(1, HOURS):
        np.copyto(levels[hour], levels[hour - 1], where=np.isnan(levels[hour]))
    levels[:, :, : len(POLLUTANTS)] = np.log(levels[:, :, : len(POLLUTANTS)].clip(0) + _NOISE_FLOOR_UGM3)
    celsius, percent = (levels[:, :, VARIABLES.index(name)] for name in ("temperature_c", "humidity_pct"))
    # The logarithm of the vapour pressure, less a constant. It falls sharply when clean air moves in.
    moisture = np.log(percent.clip(1)) + 17.62 * celsius / (243.12 + celsius)
    return np.dstack([levels, moisture])


def _mean(values: Floats) -> Floats:
    """Over the first axis, of what is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0, dtype=float) / np.count_nonzero(~np.isnan(values), axis=0)
