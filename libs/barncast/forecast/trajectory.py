"""What a forecast is. This module compiles nothing, so it is cheap to import."""

from dataclasses import dataclass

from barncast.arrays import Floats, Ints

HORIZONS_MIN: tuple[int, ...] = (5, 10, 15, 30, 45, *range(60, 24 * 60 + 1, 60))
"""The points of a trajectory, in minutes after its origin."""

MODEL = "online-ridge"
"""The name of the built-in forecaster."""


@dataclass(frozen=True)
class Forecasts:
    """One trajectory for each row."""

    series: Ints
    origin_ms: Ints
    """The end of the last window that the forecast has seen."""
    bands: Floats
    """float32, of shape (rows, 3, horizons): the 10, 50 and 90 % quantiles of the window's measured mean."""
