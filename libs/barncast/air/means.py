"""From hourly concentrations to the means that each standard rates."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from barncast.air.standards import Standard
from barncast.arrays import Floats

NOWCAST_HOURS = 12

Past: TypeAlias = Callable[[str, int], Floats]
"""Gives a pollutant's last so many hourly means: by age in hours, then by row. NaN where there is none."""


def nowcast(hours: Floats) -> Floats:
    """The EPA's weighted mean of up to 12 hours, newest first. It needs two of the last three."""
    hours = hours[:NOWCAST_HOURS]
    known = hours >= 0
    values = np.fmax(hours, 0)
    with np.errstate(invalid="ignore"):
        weight = np.fmax(np.where(known, hours, np.inf).min(axis=0) / values.max(axis=0), 0.5)
        total, weights = np.zeros((2, *weight.shape))
        for age in reversed(range(len(hours))):
            for running, term in ((total, values[age]), (weights, known[age])):
                running *= weight
                running += term
        return np.where(known[:3].sum(axis=0) >= 2, total / weights, np.nan)


def mean_of(hours: Floats, least: int) -> Floats:
    """Over the first axis. NaN where fewer than `least` hours are known."""
    total, count = np.zeros((2, *hours.shape[1:]))
    for hour in hours:  # in a fixed order, so that the batch's shape cannot change the last bit
        total += np.fmax(hour, 0)
        count += hour >= 0
    return np.divide(total, count, out=np.full_like(total, np.nan), where=count >= least)


def for_the_hour(past: Past, standard: Standard, newest: Mapping[str, Floats]) -> dict[str, Floats]:
    """What `air_quality` takes for the period `hour`, from the pollutants in `newest`."""
    means = {"o3_1h" if name == "o3" else name: values for name, values in newest.items()}
    if "so2" in newest and standard != "hj633-2026":
        means["so2_24h"] = mean_of(past("so2", 24), 18 if standard == "epa-2024" else 20)
    if standard == "epa-2024":
        means |= {name: nowcast(past(name, NOWCAST_HOURS)) for name in ("pm25", "pm10") if name in newest}
        for name, mean in (("co", "co"), ("o3", "o3_8h")):
            if name in newest:
                means[mean] = mean_of(past(name, 8), 6)
    return means


def for_the_day(hours: Mapping[str, Floats], standard: Standard) -> dict[str, Floats]:
    """What `air_quality` takes for the period `day`, from each pollutant by hour of the day, then by day."""
    is_us = standard == "epa-2024"
    least = 18 if is_us else 20
    means: dict[str, Floats] = {}
    for name, values in hours.items():
        mean = mean_of(values, least)
        highest = np.where(np.isnan(mean), np.nan, np.fmax.reduce(values))
        if name == "o3":
            means |= {"o3_1h": highest, "o3_8h": _highest_8_hours(values)}
        elif is_us and name == "co":
            means[name] = _highest_8_hours(values)
        elif is_us and name in ("so2", "no2"):
            means |= {name: highest, "so2_24h": mean} if name == "so2" else {name: highest}
        else:
            means[name] = mean
    return means


def _highest_8_hours(day: Floats) -> Floats:
    """Of the 17 spans that lie within the day, if 14 have six hours each."""
    spans = mean_of(np.stack([day[start : start + 17] for start in range(8)]), 6)
    return np.where((spans >= 0).sum(axis=0) >= 14, np.fmax.reduce(spans), np.nan)
