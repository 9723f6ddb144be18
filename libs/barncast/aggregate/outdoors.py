"""Stamps each house's window with its farm's weather."""

import numpy as np

from barncast.arrays import Ints, Records, kernel
from barncast.quantities import CODE
from barncast.stream.state import blank_row
from barncast.times import HOUR_MS, NEVER

_REMEMBERED = 12
_VALID_MS = 2 * HOUR_MS
_STAMPED = (CODE["outdoor_temperature_c"], CODE["outdoor_humidity_pct"])

# A house's windows can close after newer ones of the station, and must not get weather from their future.
FARM_WEATHER = blank_row(
    time_ms=np.full((len(_STAMPED), _REMEMBERED), NEVER),  # newest first
    mean=np.full((len(_STAMPED), _REMEMBERED), np.nan),
)


@kernel
def stamp_weather(frames: Records, bounds: Ints, rows: Records, nodes: Records, farms: Records) -> None:
    for index in range(len(frames)):
        frame = frames[index]
        weather = farms[nodes[frame.house].farm]
        if nodes[frame.house].outdoors:
            for row in rows[bounds[index] : bounds[index + 1]]:
                for which in range(len(_STAMPED)):
                    if nodes[row.series].quantity == _STAMPED[which]:
                        _remember(weather.time_ms[which], weather.mean[which], frame.time_ms, row["mean"])
        frame.outdoor_temperature_c = _latest(weather.time_ms[0], weather.mean[0], frame.time_ms)
        frame.outdoor_humidity_pct = _latest(weather.time_ms[1], weather.mean[1], frame.time_ms)


@kernel
def _remember(times_ms: Ints, means: Records, time_ms: int, mean: float) -> None:
    if time_ms == times_ms[0]:
        return  # of several stations, the first by name counts
    for age in range(_REMEMBERED - 1, 0, -1):
        times_ms[age], means[age] = times_ms[age - 1], means[age - 1]
    times_ms[0], means[0] = time_ms, mean


@kernel
def _latest(times_ms: Ints, means: Records, time_ms: int) -> float:
    for age in range(_REMEMBERED):
        if 0 <= time_ms - times_ms[age] <= _VALID_MS:
            return means[age]
    return np.nan
