"""A form lies between histories and a network: it makes the tensors, and reads the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from barncast.arrays import Floats, Ints
from barncast.models.designs import WINDOW_MIN
from barncast.models.kalman import filter_inputs
from barncast.models.recipe import Recipe
from barncast.quantities import CODE, QUANTITIES

Tensors: TypeAlias = tuple[Floats, ...]
Network: TypeAlias = Callable[[Tensors], Floats]
"""Gives (houses, targets, horizons, outputs). An output is a level, or one of three quantiles."""


class Form(ABC):
    """`values` is always (houses, `context_windows`, inputs), as `Histories` has it."""

    context_windows: int
    channels: tuple[str, ...]
    """The input that each channel of the first tensor comes from, or an empty name."""
    learnt_horizons_min: tuple[int, ...]
    required: tuple[str, ...] = ()

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.design = recipe, recipe.design
        self.stride = self.design.step_min // WINDOW_MIN
        self.span = (self.design.input_steps - 1) * self.stride + 1
        self.noise = np.array(
            [QUANTITIES[CODE[name]].noise if name in CODE else 1.0 for name in recipe.inputs]
        )

    @abstractmethod
    def lesson(self, values: Floats, origin_ms: Ints, outcomes: Floats) -> tuple[Tensors, Floats]:
        """The network's inputs, and the outcomes on its scale. An outcome that cannot teach is NaN."""

    @abstractmethod
    def forecast(self, network: Network, values: Floats, origin_ms: Ints) -> Floats:
        """(houses, targets, 3, horizons), in physical units."""

    def sampled(self, values: Floats, windows_ago: int = 0) -> Floats:
        """One window of each step. A mean over the step would lag what the forecast is scored against."""
        end = values.shape[1] - windows_ago
        return np.array(values[:, end - self.span : end : self.stride], order="C")

    def filtered(self, series: Floats) -> Floats:
        return filter_inputs(series, self.noise) if self.design.filters_inputs else series
