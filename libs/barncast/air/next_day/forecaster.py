"""A stored model, ready to forecast."""

import numpy as np
import safetensors.numpy

from barncast.air.next_day.hours import HOURS, VARIABLES
from barncast.air.next_day.inputs import inputs_of
from barncast.air.next_day.methods import ARRAYS, Method, Predict, as_index, chosen_days, opened
from barncast.air.standards import Standard
from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.models.card import Model
from barncast.models.recipe import RECIPE
from barncast.models.runtimes import OnnxNetwork
from barncast.stream.names import Path


class Recipe(Settings):
    method: Method
    standard: Standard
    band: tuple[float, float]
    """The 10 and 90 % quantiles of log(1 + outcome) - log(1 + forecast), on days that were held back."""


def within_scale(indexes: Floats, standard: Standard) -> Floats:
    return np.rint(indexes).clip(0, np.inf if standard == "epa-2024" else 500)


class NextDayForecaster:
    def __init__(self, model: Model) -> None:
        """Raises InputError for a model that does not run, so that no stage meets that at midnight."""
        self.name, self._places = model.card.name or model.card.kind, frozenset(model.card.data.houses)
        try:
            self.recipe = Recipe.model_validate_json(model.files[RECIPE])
            method = self.recipe.method
            self._predict = _network(model) if method == "cnn-lstm" else opened(method, model.files)
            self.predict(np.ones((1, HOURS, len(VARIABLES))), np.zeros(1, np.int64))
        except Exception as error:  # the libraries' errors have no base class in common
            raise InputError(f"the model {self.name} cannot be used ({error}). Train again") from None

    def serves(self, place: Path, standard: str) -> bool:
        """It knows the levels and errors of the places that it learnt from, and of no other."""
        return standard == self.recipe.standard and "/".join(place) in self._places

    def predict(self, hours: Floats, origin_hours: Ints) -> Floats:
        """By case, the 10, 50 and 90 % quantiles. NaN where the day before has no index."""
        inputs = inputs_of(hours.astype(np.float32), origin_hours, self.recipe.standard)
        middle = np.where(np.isnan(inputs.today), np.nan, self._predict(inputs)).clip(0)
        low, high = self.recipe.band
        bands = np.expm1(np.log1p(middle)[:, None] + [min(low, 0), 0, max(high, 0)])
        return within_scale(bands, self.recipe.standard)


def _network(model: Model) -> Predict:
    network, arrays = OnnxNetwork(model), safetensors.numpy.load(model.files[ARRAYS])
    return lambda inputs: as_index(network((chosen_days(inputs, arrays),)), arrays)
