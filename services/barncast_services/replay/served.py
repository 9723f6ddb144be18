"""A replay's trained model, and what became of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from barncast.errors import InputError
from barncast.forecast.shelf import Shelf, Unusable
from barncast.forecast.trajectory import Forecasts
from barncast.models.runtimes import check_device
from barncast.models.store import ModelStore
from barncast.times import iso


class Served:
    """The store's newest model at the start serves to the end."""

    def __init__(self, folder: Path, device: str) -> None:
        check_device(device)
        store = ModelStore(folder)
        self._name = store.newest()
        self._lost: defaultdict[str, set[int]] = defaultdict(set)
        try:
            self.shelf = Shelf.of(store.load(self._name), device)
        except InputError as error:
            self.shelf = Shelf({self._name: Unusable(str(error))}, self._name)

    def add(self, outputs: Iterable[Forecasts]) -> None:
        for forecasts in outputs:
            for lost in forecasts.review.fallbacks if forecasts.review else ():
                self._lost[lost.cause].update(lost.series.tolist())

    def summary(self, forecasts_by_model: Mapping[str, int]) -> list[str]:
        if isinstance(model := self.shelf[self._name], Unusable):
            return [f"The built-in forecaster made every forecast, because {model.cause}."]
        made, total = forecasts_by_model.get(self._name, 0), sum(forecasts_by_model.values())
        return [
            f"{self._name} made {made:,} of {total:,} forecasts. "
            f"It has learnt from data up to {iso(model.card.data.to_ms)}, so judge it by later ones.",
            *(
                f"In {len(series):,} series the built-in forecaster took its place for a time: {cause}."
                for cause, series in self._lost.items()
            ),
        ]
