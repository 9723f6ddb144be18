"""A replay's trained model, and what became of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from barncast.air.next_day.forecaster import NextDayForecaster
from barncast.errors import InputError
from barncast.forecast.shelf import Shelf, Unusable
from barncast.forecast.trajectory import Forecasts
from barncast.models.runtimes import check_device
from barncast.models.store import ModelStore, newest_of
from barncast.times import iso

_NEEDS = ". It needs a whole day of pollutants, from a farm and house that it learnt from, under its standard"


class Served:
    """The store's newest model at the start serves to the end."""

    def __init__(self, folder: Path, device: str) -> None:
        check_device(device)
        store = ModelStore(folder)
        self._name = store.newest()
        self._lost: defaultdict[str, set[int]] = defaultdict(set)
        self._next_day, self._next_day_fault = newest_of(store.names(), next_day=True), ""
        try:
            self.shelf = Shelf() if self._name == self._next_day else Shelf.of(store.load(self._name), device)
        except InputError as error:
            self.shelf = Shelf({self._name: Unusable(str(error))}, self._name)
        try:
            if self._next_day:
                self.shelf = replace(self.shelf, next_day=NextDayForecaster(store.load(self._next_day)))
        except InputError as error:
            self._next_day_fault = f", because {error}"

    def add(self, outputs: Iterable[Forecasts]) -> None:
        for forecasts in outputs:
            for lost in forecasts.review.fallbacks if forecasts.review else ():
                self._lost[lost.cause].update(lost.series.tolist())

    def summary(self, forecasts_by_model: Mapping[str, int]) -> list[str]:
        lines = self._of_climate(forecasts_by_model) if self.shelf.newest else []
        if name := self._next_day:
            made = forecasts_by_model.get(name, 0)
            why = self._next_day_fault or ("" if made else _NEEDS)
            lines.append(f"{name} made {made:,} forecasts of the next day's index{why}.")
        return lines

    def _of_climate(self, forecasts_by_model: Mapping[str, int]) -> list[str]:
        if isinstance(model := self.shelf[self._name], Unusable):
            return [f"The built-in forecaster made every forecast, because {model.cause}."]
        made, total = forecasts_by_model.get(self._name, 0), sum(forecasts_by_model.values())
        caveat = (
            f"It has learnt from data up to {iso(model.card.data.to_ms)}, so judge it by later ones."
            if made
            else f"It forecasts only {', '.join(model.card.targets)}."
        )
        return [
            f"{self._name} made {made:,} of {total:,} forecasts. {caveat}",
            *(
                f"In {len(series):,} series the built-in forecaster took its place for a time: {cause}."
                for cause, series in self._lost.items()
            ),
        ]
