"""Made-up air, whose level drifts over days, so that an evening tells something of the next day."""

import numpy as np
import pandas as pd

from barncast.farms.config import Farm, FarmChange
from barncast.stream.block import READING
from barncast.stream.names import Names
from barncast.training.dataset import Dataset

ZONE = "Europe/Copenhagen"
SETTINGS = FarmChange(version=1, farm=Farm(id="north", timezone=ZONE))


def hourly_air(days, seed=0, start="2025-01-10"):
    random, level = np.random.default_rng(seed), np.zeros(24 * days)
    for hour in range(1, len(level)):
        level[hour] = 0.97 * level[hour - 1] + random.normal(0, 0.15)
    times = pd.date_range(start, periods=len(level), freq="h", tz=ZONE).as_unit("ms")
    columns = {
        "pm25_ugm3": 50 * np.exp(level),
        "o3_ugm3": 60 + 30 * np.sin(times.hour.to_numpy() / 4) + random.normal(0, 3, len(level)),
        "temperature_c": random.normal(10, 0.3, len(level)),
    }
    return pd.DataFrame(columns, times.rename("time")).round(1)


def dataset_of_air(places):
    """By house; an empty name is the farm's station."""
    names = Names()
    readings = [
        (names.id(("north", house, "", "outdoor_" * (not house) + quantity)), time_ms, value)
        for house, air in places.items()
        for quantity in air
        for time_ms, value in zip(air.index.asi8, air[quantity], strict=True)
    ]
    return Dataset.from_readings(np.sort(np.array(readings, READING), order="time_ms"), names, [SETTINGS])
