"""Baselines that learn nothing."""

from typing import Any

import numpy as np

from barncast.arrays import Floats
from barncast.errors import InputError
from barncast.forecast.history import DAY
from barncast.models.card import QUANTILES
from barncast.models.designs import WINDOW_MIN
from barncast.models.predictor import Histories
from barncast.models.runtimes import require
from barncast.training.backtest.contender import Task
from barncast.training.dataset import Dataset

_CHRONOS, _OUTDOOR = "amazon/chronos-2", "outdoor_temperature_c"


class Persistence:
    """The same as now. It gives no band."""

    context_windows = 1

    def __init__(self, past: Dataset, task: Task) -> None:
        self.inputs, self.targets, self.horizons_min = task.targets, task.targets, task.horizons_min
        self.ahead = np.array(task.horizons_min) // WINDOW_MIN

    def predict(self, histories: Histories) -> Floats:
        values = histories.select(self.inputs, self.context_windows)
        bands = np.full((len(values), len(self.targets), 3, len(self.ahead)), np.nan, np.float32)
        bands[:, :, 1] = self.medians(values).swapaxes(1, 2)
        return bands

    def medians(self, values: Floats) -> Floats:
        return values[:, -1:]


class Yesterday(Persistence):
    """The same as a day before the time that is forecast; where that is unknown, the same as now."""

    context_windows = DAY + 1

    def medians(self, values: Floats) -> Floats:
        return np.where(np.isnan(values[:, self.ahead]), values[:, -1:], values[:, self.ahead])


class Chronos:
    """The pretrained Chronos-2, given seven days of the targets and the outdoor temperature."""

    context_windows = 7 * DAY

    def __init__(self, past: Dataset, task: Task) -> None:
        require("chronos", "baselines", "chronos-2")
        from chronos import Chronos2Pipeline  # type: ignore[import-untyped]

        self.inputs, self.targets, self.horizons_min = (
            (*task.targets, _OUTDOOR),
            task.targets,
            task.horizons_min,
        )
        try:
            self._pipeline = Chronos2Pipeline.from_pretrained(_CHRONOS, device_map=task.run.device)
        except OSError as error:
            raise InputError(f"cannot download {_CHRONOS} from Hugging Face: {error}") from None
        self.parameters = sum(one.numel() for one in self._pipeline.model.parameters())

    def predict(self, histories: Histories) -> Floats:
        points = np.array(self.horizons_min) // WINDOW_MIN - 1
        bands = np.full((len(histories.values), len(self.targets), 3, len(points)), np.nan, np.float32)
        # One house at a time, as a batch must have one shape, and is no faster on a CPU.
        for house, values in enumerate(histories.select(self.inputs, self.context_windows)):
            known = np.flatnonzero(~np.isnan(values[-1, :-1]))
            task: dict[str, Any] = {"target": values[:, known].T.copy()}
            if not np.isnan(values[:, -1]).all():
                task["past_covariates"] = {_OUTDOOR: values[:, -1].copy()}
            if len(known):
                quantiles, _ = self._pipeline.predict_quantiles([task], int(points[-1]) + 1, list(QUANTILES))
                bands[house, known] = np.sort(quantiles[0].numpy()[:, points]).swapaxes(1, 2)
        return bands
