"""Days to learn from: the inputs at a midnight, and the index of the day that followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from barncast.air.next_day.hours import COLUMN_OF, HOURS, VARIABLES, local_starts_ms, or_nan, rated_days
from barncast.air.next_day.inputs import Inputs, inputs_of
from barncast.air.samples import samples
from barncast.air.standards import POLLUTANTS, Standard
from barncast.arrays import Bools, Floats, Ints
from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange
from barncast.times import HOUR_MS
from barncast.training.dataset import Dataset

_EVERY_HOURS = 2
"""Any 24 hours can stand for a day, which gives the ensemble twelve times the cases."""
_MOST_MIDNIGHTS, _MOST_OTHERS, _BLOCK = 20_000, 20_000, 2000
_HELD_BACK = 0.2


class Hourly(NamedTuple):
    """One place's history."""

    hours: Ints
    """Rising, and counted from 1970 on the farm's clock."""
    means: Floats
    """By hour and variable."""


@dataclass(frozen=True)
class Cases:
    """In order of time."""

    standard: Standard
    origin_hours: Ints
    inputs: Inputs
    outcomes: Floats
    """By case and each of `PARTS`. Only the first is always known."""

    def __len__(self) -> int:
        return len(self.origin_hours)

    @property
    def aqi(self) -> Floats:
        return self.outcomes[:, 0]

    @property
    def midnights(self) -> "Cases":
        return self.of(self.origin_hours % 24 == 0)

    def of(self, cases: Bools | Ints) -> "Cases":
        return Cases(self.standard, self.origin_hours[cases], self.inputs.of(cases), self.outcomes[cases])

    def split(self, at_hour: int | None = None) -> tuple["Cases", "Cases"]:
        """Those whose day ends by then, and the midnights from a day later. By default the newest fifth."""
        if at_hour is None:
            at_hour = int(np.quantile(self.midnights.origin_hours, 1 - _HELD_BACK, method="lower"))
        return self.of(self.origin_hours + 24 <= at_hour), self.of(
            self.origin_hours >= at_hour + 24
        ).midnights


def cases_of(places: Sequence[Hourly], standard: Standard) -> Cases:
    """Where both the day before and the day itself have an index."""
    # All places are laid on one line of hours, with long gaps shortened.
    hours = np.concatenate([place.hours for place in places])
    gaps = [np.diff(place.hours, prepend=place.hours[0] - 2 * HOURS) for place in places]
    rows = np.minimum(np.concatenate(gaps), 2 * HOURS).cumsum()
    line = np.full((rows[-1] + 25, len(VARIABLES)), np.nan, np.float32)
    line[rows] = np.concatenate([place.means for place in places])

    wanted = []
    for kind, most in ((hours % 24 == 0, _MOST_MIDNIGHTS), (hours % 24 > 0, _MOST_OTHERS)):
        found = np.flatnonzero(kind & (hours % _EVERY_HOURS == 0))
        wanted.append(np.random.default_rng(0).permutation(found)[:most])
    origins = np.concatenate(wanted)
    origins = origins[np.lexsort((origins, hours[origins]))]

    inputs, outcomes = [], []
    for block in np.array_split(origins, len(origins) // _BLOCK + 1):
        spans = line[rows[block, None] + np.arange(-HOURS, 24)]
        inputs.append(inputs_of(spans[:, :HOURS], hours[block], standard))
        rated = rated_days(spans[:, HOURS:], standard)
        parts = [
            np.max(
                [one for name, one in rated.sub_indexes.items() if name.startswith("o3") == is_ozone], axis=0
            )
            for is_ozone in (True, False)
        ]
        outcomes.append(or_nan(np.column_stack([rated.aqi, *parts])))
    joined = Inputs(*map(np.concatenate, zip(*inputs, strict=True)))
    cases = Cases(standard, hours[origins], joined, np.concatenate(outcomes))
    return cases.of(~np.isnan(cases.aqi + joined.today))


def histories(dataset: Dataset) -> tuple[dict[str, Hourly], Standard]:
    """Of each house or station that measures a pollutant, by `farm/house`."""
    names, found = (
        dataset.names,
        [(block, samples(block, dataset.names, COLUMN_OF)) for block in dataset.blocks],
    )
    if not any((own.means[:, : len(POLLUTANTS)] >= 0).any() for _, own in found):
        raise InputError(
            f"there is no pollutant in the data; the index needs one of {', '.join(VARIABLES[:6])}"
        )
    frames = np.concatenate([block.frames[own.frames] for block, own in found])
    values = np.concatenate([own.means for _, own in found])
    farms = {item.farm.id: item.farm for item in dataset.log if isinstance(item, FarmChange)}

    places, standards = {}, set()
    order = np.argsort(names.order["rank"][frames["house"]], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(frames["house"][order])) + 1):
        if np.isnan(values[rows, : len(POLLUTANTS)]).all():
            continue
        path = names.paths[frames["house"][rows[0]]]
        farm = farms.get(path[0]) or Farm(id=path[0])
        standards.add(farm.aqi_standard)
        starts_ms = local_starts_ms(frames["time_ms"][rows], farm.timezone or "UTC")
        hours, hour_of_row = np.unique(starts_ms // HOUR_MS, return_inverse=True)
        totals, counts = np.zeros((2, len(hours), len(VARIABLES)))
        np.add.at(totals, hour_of_row, np.nan_to_num(values[rows]))
        np.add.at(counts, hour_of_row, ~np.isnan(values[rows]))
        places["/".join(path)] = Hourly(hours, totals / np.where(counts, counts, np.nan))
    if len(standards) > 1:
        raise InputError(
            f"the farms use {' and '.join(sorted(standards))}; a model takes one, so choose with --house"
        )
    return places, standards.pop()
