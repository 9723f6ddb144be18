"""Gives the forecast stage its trained models, and reports how they do."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import structlog

from barncast.air.next_day.forecaster import NextDayForecaster
from barncast.errors import InputError
from barncast.farms.config import FarmChange
from barncast.forecast.anchors import ANCHORS_MIN
from barncast.forecast.assignments import assigned_models
from barncast.forecast.shelf import Ready, Shelf, Unusable, make_ready
from barncast.forecast.stage import Forecast
from barncast.forecast.trajectory import MODEL, Review, Standing
from barncast.models.card import Model
from barncast.models.runtimes import check_device
from barncast.models.store import ModelStore, newest_of
from barncast.quantities import QUANTITIES
from barncast.stream.names import Names
from barncast.stream.stage import Item
from barncast_services import metrics

_LOOK_EVERY_S, _RETRY_EVERY_S = 2, 30

logger = structlog.get_logger(__name__)


class ModelSupply:
    """Follows a model store. One serves all partitions of a process, which so share each loaded model."""

    def __init__(
        self, folder: Path, device: str = "cpu", clock_s: Callable[[], float] = time.monotonic
    ) -> None:
        check_device(device)
        self._store, self._device, self._clock_s = ModelStore(folder), device, clock_s
        self._names, self._looked_s = self._store.names(), clock_s()
        self._is_readable = True
        if not self._names:
            logger.warning("no model yet, so the built-in forecaster serves", folder=str(folder))
        self._ready: WeakValueDictionary[str, Ready] = WeakValueDictionary()
        """A model stays loaded while some stage has it on its shelf."""
        self._faults: dict[str, tuple[Unusable, float]] = {}
        self._stamps: dict[str, object] = {}
        """Of each folder, as it was last read."""
        self._next_day: tuple[str | None, NextDayForecaster | None, float] = None, None, 0

    def stock(self, stage: Forecast, batch: Iterable[Item]) -> None:
        """Gives the stage every model that it may need for this batch."""
        self._look()
        newest = newest_of(self._names)
        coming = (assigned_models(item).values() for item in batch if isinstance(item, FarmChange))
        wanted = stage.assignments.models.union(*coming, [newest] if newest else ()) - {MODEL}
        stage.shelf = Shelf({name: self._model(name) for name in wanted}, newest, self._newest_next_day())

    def _newest_next_day(self) -> NextDayForecaster | None:
        name, (last, model, tried_s) = newest_of(self._names, next_day=True), self._next_day
        if name != last or (name and not model and self._clock_s() - tried_s >= _RETRY_EVERY_S):
            try:
                model = NextDayForecaster(self._load(name)) if name else None
            except InputError as error:
                model = None
                logger.warning("the next day's air quality is not forecast", cause=str(error))
            self._next_day = name, model, self._clock_s()
        return model

    def _look(self) -> None:
        if self._clock_s() - self._looked_s < _LOOK_EVERY_S:
            return
        self._looked_s = self._clock_s()
        try:
            names = self._store.names()
        except InputError as error:  # as when a volume is away for a while
            if self._is_readable:
                logger.warning("the models that are loaded go on serving", cause=str(error))
            self._is_readable = False
            return
        for name in [name for name, stamp in self._stamps.items() if stamp != self._store.stamp(name)]:
            del self._stamps[name]
            self._ready.pop(name, None)
            self._faults.pop(name, None)
            if name == self._next_day[0]:
                self._next_day = None, None, 0
        self._names, self._is_readable = names, True

    def _load(self, name: str) -> Model:
        self._stamps[name] = self._store.stamp(name)
        return self._store.load(name)

    def _model(self, name: str) -> Ready | Unusable:
        if ready := self._ready.get(name):
            return ready
        if name in self._faults and self._clock_s() - self._faults[name][1] < _RETRY_EVERY_S:
            return self._faults[name][0]
        try:
            ready = self._ready[name] = make_ready(self._load(name), self._device)
        except InputError as error:
            self._faults[name] = Unusable(str(error)), self._clock_s()
            return self._faults[name][0]
        logger.info("loaded a model", model=name, device=self._device)
        return ready


def report(review: Review, names: Names) -> None:
    for lost in review.fallbacks:
        metrics.FALLBACKS.labels(lost.standing.name.lower()).inc(len(lost.series))
        farm, house, _, quantity = names.paths[lost.series[0]]
        logger.warning(
            "a model lost its place to the built-in forecaster",
            model=lost.model,
            cause=lost.cause,
            series=len(lost.series),
            first=f"{farm}/{house} {quantity}",
        )
    for standing, count in zip(Standing, np.bincount(review.standings, minlength=len(Standing)), strict=True):
        metrics.FORECASTS.labels(standing.name.lower()).inc(int(count))
    for quantity, anchor, is_trained in np.argwhere(review.checks["count"]).tolist():
        count, inside, error = review.checks[quantity, anchor, is_trained].tolist()
        labels = QUANTITIES[quantity].name, str(ANCHORS_MIN[anchor]), "trained" if is_trained else MODEL
        metrics.FORECAST_CHECKS.labels(*labels).inc(count)
        metrics.FORECAST_INSIDE.labels(*labels).inc(inside)
        metrics.FORECAST_ERROR.labels(*labels).inc(error)
