"""What the animals in a house weigh today, and how many places they take."""

from collections.abc import Iterator
from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np

from barncast.arrays import Records
from barncast.farms.config import AnimalBatch, FarmChange, StockCount
from barncast.farms.physiology import PHYSIOLOGY
from barncast.farms.registry import Registry, house_moment
from barncast.farms.species import SPECIES_CODE
from barncast.stream.names import Names
from barncast.times import DAY_MS, LATEST_MS, SECOND_MS

HERD = np.dtype([("weight_kg", "f8"), ("heat_kw", "f8"), ("heat_fall_per_k", "f8"), ("places", "f8")])
"""The heat is that of all the animals, at 20 °C. Each field is NaN where it is unknown."""

_TURN = np.dtype([("moment", "i8"), ("house", "i8"), ("weighed_ms", "i8"), ("places", "i8")])
_NO_TURN = (-1, -1, 0, 0)


class Herds(Registry):
    """A frame has the weight at the latest weighing, which may be the placement. This knows when that was."""

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._turns: Records | None = None

    def apply(self, change: FarmChange) -> None:
        super().apply(change)
        self._turns = None

    def of(self, frames: Records) -> Records:
        """A `HERD` for each window frame."""
        if self._turns is None:
            listed = (turn for change in self._farms.values() for turn in self._turns_of(change))
            self._turns = np.array([_NO_TURN, *sorted(listed, key=lambda turn: turn[0])], _TURN)
        houses, time_ms = frames["house"].astype(np.int64), frames["time_ms"] - 1
        turns = self._turns.take(
            self._turns["moment"].searchsorted(house_moment(houses, time_ms), "right") - 1
        )
        known = turns["house"] == houses
        days = np.where(known, (time_ms - turns["weighed_ms"]) // DAY_MS, 0)
        animals = np.where(frames["animals"] > 0, frames["animals"], np.nan)

        herds = np.full(len(frames), np.nan, HERD)
        herds["places"] = np.maximum(animals, turns["places"] * known)
        for name, body in PHYSIOLOGY.items():
            if len(theirs := np.flatnonzero(frames["species"] == SPECIES_CODE[name])):
                weighed_kg, age_days = frames["weight_kg"][theirs], frames["age_days"][theirs]
                by_age_kg = np.where(age_days >= 0, body.weight_kg(age_days), np.nan)
                # A count that was read before the house had a species may be in grams.
                is_weighed = weighed_kg <= body.heaviest_kg
                weight_kg = np.where(is_weighed, body.grown_kg(weighed_kg, days[theirs]), by_age_kg)
                herds["weight_kg"][theirs] = weight_kg
                herds["heat_kw"][theirs] = animals[theirs] * body.heat_w(weight_kg) / 1000
                herds["heat_fall_per_k"][theirs] = body.heat_fall_per_k
        return herds

    def _turns_of(self, change: FarmChange) -> Iterator[tuple[int, int, int, int]]:
        """A `_TURN` for each placement and count. The places are the most animals that the batch has had."""
        zone = ZoneInfo(change.farm.timezone or "UTC")
        events: list[tuple[str, int, AnimalBatch | StockCount, bool]] = [
            (
                house.id,
                round(datetime.combine(batch.placed, time(), zone).timestamp()) * SECOND_MS,
                batch,
                True,
            )
            for house in change.farm.house
            for batch in house.batches
        ]
        events += [(count.house, count.time_ms, count, False) for count in change.counts]
        before: dict[str, tuple[int, int]] = {}
        for name, time_ms, event, is_new in sorted(events, key=lambda event: event[1]):
            time_ms = min(max(time_ms, 0), LATEST_MS)
            weighed_ms, places = before.get(name, (time_ms, 0))
            weighed_ms = time_ms if is_new or event.weight_kg else weighed_ms
            places = event.animals if is_new or not event.animals else max(places, event.animals)
            before[name] = weighed_ms, places
            house = self._names.id((change.farm.id, name))
            yield house_moment(house, time_ms), house, weighed_ms, places
