"""Dated head counts and weights."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from barncast.errors import InputError
from barncast.farms.config import StockCount
from barncast.farms.directory import Directory
from barncast.farms.physiology import check_weight
from barncast.quantities import QUANTITIES, TEMPERATURE
from barncast.readings.checks import checked_series, shown
from barncast.readings.columns import attempt
from barncast.readings.grids import checked_times
from barncast.readings.layouts import Grid, Label
from barncast.readings.mapping import Mapping
from barncast.readings.numbers import Marks, read_number
from barncast.readings.table import Fault

MAX_ANIMALS = 10_000_000
MAX_COUNTS_PER_FARM = 25_000
"""They travel in one record with the farm's settings."""


class StockRow(NamedTuple):
    farm: str
    house: str
    time_ms: int
    animals: int | None
    weight_kg: float | None
    line: int


def read_stock(
    grid: Grid, directory: Directory, mapping: Mapping, marks: Marks, now_ms: int
) -> tuple[list[StockRow], list[Fault]]:
    def house_of(label: Label) -> tuple[str, ...]:
        return checked_series(label.farm, label.house, "", QUANTITIES[TEMPERATURE], directory)[:2]

    nowhere: tuple[str, ...] = ()
    houses, name_causes = attempt(house_of, grid.labels, nowhere)
    farms = [set(house[:1]) for house in houses]
    times_ms, time_causes = checked_times(grid, farms, directory, mapping, now_ms)
    in_use = np.flatnonzero(np.any([values.present for values in grid.columns], axis=0))
    texts = [
        np.where(values.present[in_use], values.cells.take(in_use).to_numpy(), "") for values in grid.columns
    ]
    species = {
        (farm.id, house.id): house.species for farm in directory.farms.values() for house in farm.house
    }
    rows, faults = [], []
    last_given: dict[int, list[str]] = {}
    is_among_readings = len(in_use) > MAX_COUNTS_PER_FARM
    for row, source, line, count, *weight in zip(
        in_use.tolist(), grid.sources[in_use].tolist(), grid.lines[in_use].tolist(), *texts, strict=True
    ):
        if cause := name_causes.get(source) or time_causes.get(row):
            faults.append((line, cause))
            continue
        if is_among_readings and last_given.get(source) == [count, *weight]:
            continue
        last_given[source] = [count, *weight]
        farm, house = houses[source]
        animals = weight_kg = None
        try:
            animals = _animals(read_number(count, marks)) if count else None
        except ValueError as error:
            faults.append((line, f"animals {shown(count)} {error}"))
        try:
            if any(weight):
                number = read_number(weight[0].lower().removesuffix("kg"), marks)
                weight_kg = _weight_kg(number, animals, species.get((farm, house), "unknown"))
        except ValueError as error:
            faults.append((line, f"weight_kg {shown(weight[0])} {error}"))
        if animals is not None or weight_kg:
            rows.append(StockRow(farm, house, int(times_ms[row]), animals, weight_kg, line))
    return rows, faults


def _animals(number: float) -> int:
    if not (0 <= number <= MAX_ANIMALS and number.is_integer()):
        raise ValueError(f"is not a whole number from 0 to {MAX_ANIMALS:,}")
    return int(number)


def _weight_kg(number: float, animals: int | None, species: str) -> float | None:
    if number == 0 and animals == 0:
        return None
    if not number > 0:
        raise ValueError("is not above 0")
    check_weight(species, number)
    return number


def counts_by_farm(rows: Iterable[tuple[StockRow, list[Fault]]]) -> dict[str, tuple[StockCount, ...]]:
    """Each row comes with the faults of its file, which this adds to. A weighing keeps the latest count."""
    counts: dict[str, dict[tuple[int, str], StockCount]] = {}
    latest: dict[tuple[str, str], int] = {}
    for row, faults in sorted(
        rows, key=lambda pair: (pair[0].time_ms, pair[0].house, pair[0].animals is None)
    ):
        animals = latest.get((row.farm, row.house)) if row.animals is None else row.animals
        if animals is None:
            faults.append((row.line, "the weight has no head count, in this row or an earlier one"))
            continue
        own = counts.setdefault(row.farm, {})
        weight_kg = row.weight_kg
        if kept := own.get((row.time_ms, row.house)):
            if kept.animals != animals or (weight_kg and kept.weight_kg not in (None, weight_kg)):
                faults.append(
                    (row.line, f"the house and time repeat those of a count of {kept.animals}, which is kept")
                )
                continue
            weight_kg = weight_kg or kept.weight_kg
        latest[row.farm, row.house] = animals
        own[row.time_ms, row.house] = StockCount(
            house=row.house, time_ms=row.time_ms, animals=animals, weight_kg=weight_kg
        )
        if len(own) > MAX_COUNTS_PER_FARM:
            raise InputError(
                f"farm {row.farm!r} has more than {MAX_COUNTS_PER_FARM:,} head counts; keep one a day"
            )
    return {farm: tuple(own.values()) for farm, own in counts.items()}
