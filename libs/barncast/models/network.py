"""A network as a predictor, whichever runtime runs it."""

import numpy as np

from barncast.arrays import Floats
from barncast.models.form import Form, Network
from barncast.models.improved import Improved
from barncast.models.predictor import Histories
from barncast.models.published import Published
from barncast.models.recipe import Recipe
from barncast.quantities import CODE, QUANTITIES

CPU_BATCH = 64
"""Houses at a time. More would not fit the cache."""


def form_of(recipe: Recipe) -> Form:
    return Improved(recipe) if recipe.design.improved else Published(recipe)


class NetworkPredictor:
    def __init__(self, recipe: Recipe, network: Network, parameters: int, batch: int = CPU_BATCH) -> None:
        self.recipe, self.network, self.parameters, self._batch = recipe, network, parameters, batch
        self._form = form_of(recipe)
        self.inputs, self.targets, self.required = recipe.inputs, recipe.targets, self._form.required
        self.context_windows, self.horizons_min = self._form.context_windows, recipe.design.horizons_min
        quantities = [QUANTITIES[CODE[name]] for name in self.targets]
        self._range = np.array([(one.lowest, one.highest) for one in quantities], np.float32).T[
            ..., None, None
        ]

    def predict(self, histories: Histories) -> Floats:
        values = histories.select(self.inputs, self.context_windows).astype(np.float32, copy=False)
        bands = np.empty((len(values), len(self.targets), 3, len(self.horizons_min)), np.float32)
        for start in range(0, len(values), self._batch):
            part = slice(start, start + self._batch)
            bands[part] = self._form.forecast(self.network, values[part], histories.origin_ms[part])
        return np.clip(bands, self._range[0], self._range[1], out=bands)

    def without_output_filter(self) -> "NetworkPredictor":
        if not self.recipe.design.output_ratio:
            return self
        design = self.recipe.design.model_copy(update={"kalman": False})
        recipe = self.recipe.model_copy(update={"design": design})
        return NetworkPredictor(recipe, self.network, self.parameters, self._batch)
