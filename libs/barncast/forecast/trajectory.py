"""What a forecast is. This module compiles nothing, so it is cheap to import."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from barncast.arrays import Floats, Ints, Records

HORIZONS_MIN: tuple[int, ...] = (5, 10, 15, 30, 45, *range(60, 24 * 60 + 1, 60))
"""The points of a trajectory, in minutes after its origin."""

MODEL = "built-in"
"""The name of the forecaster that needs no training."""


class Standing(IntEnum):
    """Why a forecast is, or is not, a trained model's."""

    NO_MODEL = 0
    """None is assigned, or it does not forecast this quantity."""
    SERVING = 1
    WORSE = 2
    LACKS_INPUT = 3
    UNUSABLE = 4


@dataclass(frozen=True)
class Fallback:
    """A trained model has just lost its place in these series to the built-in forecaster."""

    model: str
    standing: Standing
    cause: str
    series: Ints


@dataclass(frozen=True)
class Review:
    """For logs and metrics. It is not sent on."""

    standings: Ints
    """Of each row."""
    fallbacks: list[Fallback]
    checks: Records
    """A `CHECKS` by quantity code, anchor, and whether a trained model serves."""


CHECKS = np.dtype([("count", "i8"), ("inside", "i8"), ("error", "f8")])
"""Forecasts that have fallen due: how many, how many of their bands held, and their summed error."""


@dataclass(frozen=True)
class Forecasts:
    """One trajectory for each row."""

    series: Ints
    origin_ms: Ints
    """The end of the last window that the forecast has seen."""
    bands: Floats
    """float32, of shape (rows, 3, horizons): the 10, 50 and 90 % quantiles of the window's measured mean."""
    model: NDArray[np.object_]
    """The name of the model that made each."""
    review: Review | None = None
