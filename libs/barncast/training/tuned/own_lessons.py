"""Lessons from a user's houses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from barncast.arrays import Floats, Ints
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS_MIN
from barncast.forecast.history import DAY
from barncast.forecast.stage import FIRST_STEP, IS_FORECAST, last_readings_of, partner_of
from barncast.quantities import CODE, HUMIDITY, QUANTITIES, TEMPERATURE
from barncast.times import STEP_MS
from barncast.training.dataset import Dataset
from barncast.training.networks.split import split
from barncast.training.tuned.lessons import Lessons, surveyed

_MOST_ORIGINS = 400_000
"""However long the history is, training takes a bounded time."""
_OTHER_QUANTITY = 0.25
"""Temperature and humidity matter most, and the derived values only repeat them."""


@dataclass(frozen=True)
class SeriesLessons:
    quantity: str
    learnt: Lessons
    held: Lessons
    """The end of the house's history. No outcome of a learnt origin lies in it."""
    held_units: Floats


def own_lessons(dataset: Dataset, random: np.random.Generator) -> Iterator[SeriesLessons]:
    lines, parts = dataset.timelines, split(dataset.timelines, DAY)
    quantities = [name for name in lines.columns if name in CODE and IS_FORECAST[CODE[name]]]
    blank = np.full(len(lines.house), np.nan, np.float32)
    levels = dict(zip(lines.columns, lines.levels.T, strict=True))
    for name, drawn in _draws(dataset, quantities, random):
        partner = QUANTITIES[int(partner_of(np.array(CODE[name])))].name
        others = (levels.get(other, blank) for other in (partner, "outdoor_temperature_c"))
        series = levels[name], _last_readings(dataset, name), *others
        cues, units = surveyed(series, drawn, lines.first[drawn], FIRST_STEP[CODE[name]])
        changes = lines.outcomes(drawn, [name], ANCHORS_MIN)[:, 0] - levels[name][drawn, None]
        left_ms = parts.until_ms[drawn] - lines.time_ms[drawn]
        is_held = left_ms < 0
        changes[~is_held[:, None] & (left_ms[:, None] < ANCHOR_STEPS * STEP_MS)] = np.nan
        for house in np.unique(lines.house[drawn]):
            own = np.flatnonzero(lines.house[drawn] == house)
            lessons = Lessons.of(cues[own], units[own], changes[own])
            learnt, held = np.flatnonzero(~is_held[own]), np.flatnonzero(is_held[own])
            yield SeriesLessons(name, lessons.take(learnt), lessons.take(held), units[own[held]])


def _draws(
    dataset: Dataset, quantities: list[str], random: np.random.Generator
) -> Iterator[tuple[str, Ints]]:
    """Measured origins of each quantity, without those of a sensor that has not moved for six hours."""
    lines, origins, shares = dataset.timelines, {}, {}
    for name in quantities:
        column = lines.column(name)
        has_moved = (
            pd.Series(np.abs(np.diff(lines.levels[:, column], prepend=np.nan)) > 0).rolling(DAY // 4).max()
        )
        origins[name] = np.flatnonzero(lines.measured[:, column] & (has_moved > 0).to_numpy())
        shares[name] = 1 if CODE[name] in (TEMPERATURE, HUMIDITY) else _OTHER_QUANTITY
    wanted = sum(len(origins[name]) * shares[name] for name in quantities)
    for name, rows in origins.items():
        drawn = rows[random.random(len(rows)) < shares[name] * _MOST_ORIGINS / max(wanted, _MOST_ORIGINS)]
        if len(drawn):
            yield name, drawn


def _last_readings(dataset: Dataset, quantity: str) -> Floats:
    """By row of the timelines."""
    lines, nodes = dataset.timelines, dataset.names.nodes
    is_wanted = nodes["whole_house"] & ~nodes["outdoors"] & (nodes["quantity"] == CODE[quantity])
    index, last = pd.Index(_keys(lines.house, lines.time_ms)), np.full(len(lines.house), np.nan, np.float32)
    for block in dataset.blocks:
        own = is_wanted[block.rows["series"]]
        frames = block.frames[block.frame_of_row[own]]
        last[index.get_indexer(pd.Index(_keys(frames["house"], frames["time_ms"])))] = last_readings_of(
            block.rows[own]
        )
    return last


def _keys(houses: Ints, times_ms: Ints) -> Ints:
    return (houses.astype(np.int64) << 32) + times_ms // STEP_MS
