"""A pig house whose ammonia follows its CO2, as readings and as the stages see it."""

import numpy as np
import pandas as pd

from barncast.farms.config import Farm, FarmChange
from barncast.quantities import QUANTITIES
from barncast.stream.block import QUALITY_TEXT, READING
from barncast.stream.names import Names
from barncast.training.dataset import Dataset

START = pd.Timestamp("2026-03-01T00:00Z")
PIGS = {"id": "h1", "species": "pig", "batches": [{"placed": "2026-02-01", "animals": 300, "age_days": 84}]}


def weather(days, seed=0, step_min=10, level=8.0):
    """True values by time. The ammonia is a power of the excess CO2, with 4 % noise."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(START, periods=round(days * 1440 / step_min), freq=f"{step_min}min", name="time")
    day = np.arange(len(times)) * step_min / 1440
    excess = 1200 * np.exp(0.2 * np.sin(2 * np.pi * day) + 0.35 * np.sin(2 * np.pi * day / 4.3))
    noisy = {
        "temperature_c": (20, 0.01),
        "co2_ppm": (420 + excess, 0.01),
        "nh3_ppm": (level * (excess / 1200) ** 0.75, 0.04),
    }
    return pd.DataFrame(
        {name: mean * rng.normal(1, spread, len(times)) for name, (mean, spread) in noisy.items()}, times
    )


def day(number):
    return START + pd.Timedelta(days=number)


def probed(table, first_day, last_day):
    """With the probe there only between these days."""
    return table.assign(
        nh3_ppm=table.nh3_ppm.where((table.index >= day(first_day)) & (table.index < day(last_day)))
    )


def settings(house=PIGS, version=1, **more):
    return FarmChange(version=version, farm=Farm(id="north", house=[house]), **more)


def readings_of(table, names):
    cells = table.stack().dropna()
    readings = np.empty(len(cells), READING)
    places = {name: ("north", "" if name.startswith("outdoor_") else "h1", "a", name) for name in table}
    readings["series"] = cells.index.get_level_values(1).map(
        {name: names.id(path) for name, path in places.items()}
    )
    readings["time_ms"], readings["value"] = cells.index.get_level_values(0).as_unit("ms").asi8, cells
    return readings


def dataset_of(table, *changes):
    names = Names()
    return Dataset.from_readings(readings_of(table, names), names, changes or [settings()])


def derived(table, *changes):
    """The house's values, and their qualities, by the start of each window and the quantity."""
    dataset, parts = dataset_of(table, *changes), []
    for block in dataset.blocks:
        nodes = dataset.names.nodes[block.rows["series"]]
        columns = {
            "time": pd.to_datetime(
                block.frames["time_ms"][block.frame_of_row] - 300_000, unit="ms", utc=True
            ),
            "quantity": [QUANTITIES[code].name for code in nodes["quantity"]],
            "value": block.rows["value"],
            "quality": [QUALITY_TEXT[flags] for flags in block.rows["quality"].tolist()],
        }
        parts.append(pd.DataFrame(columns)[nodes["whole_house"]])
    return tuple(
        pd.concat(parts).pivot(index="time", columns="quantity", values=name) for name in ("value", "quality")
    )
