"""What a trained model says about itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, JsonValue, field_validator

from barncast.farms.settings import Settings
from barncast.quantities import CODE

QUANTILES = (0.1, 0.5, 0.9)
NEXT_DAY_AQI = "next-day-aqi"
"""Starts the kind of each model that serves beside the climate's, and not in its place."""


class DataRange(Settings):
    """The windows that a model has learnt from."""

    from_ms: int
    to_ms: int
    houses: tuple[str, ...]
    """Each as `farm/house`."""
    windows: int


class Score(Settings):
    """One quantity at one horizon, on origins that the model had not learnt from."""

    quantity: str
    horizon_min: int
    cases: int
    mae: float
    persistence_mae: float
    coverage: float
    """The share of outcomes between the 10 and 90 % quantiles."""


class Card(Settings):
    name: str = ""
    """The model's folder, such as `v3-tuned`. The store gives it."""
    kind: str
    """Its line in `barncast.training.kinds`."""
    family: Literal["network", "tuned", "air"]
    """How it runs. `barncast.models.runtimes` makes a `Predictor` of any network."""
    inputs: tuple[str, ...]
    """For a network, columns of `Histories`. A tuned model reads the forecaster's cues."""
    required: tuple[str, ...] = ()
    """The inputs without which a house gets no forecast."""
    targets: tuple[str, ...]
    step_min: int = Field(default=5, ge=5, multiple_of=5)
    """The model's own step. It resamples the five-minute history itself."""
    context_windows: int = Field(ge=1)
    """How many five-minute windows it reads, the origin's included."""
    horizons_min: tuple[int, ...]
    """Rising, and all among the trajectory's points."""
    data: DataRange
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    parameters: int = 0
    training_cpu_s: float = 0.0
    backtest: tuple[Score, ...] = ()
    notes: tuple[str, ...] = ()
    """Lines for people, on how it was chosen."""

    @field_validator("targets")
    @classmethod
    def _known(cls, targets: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in targets if name not in CODE]:
            raise ValueError(f"{unknown[0]!r} is not a quantity")
        return targets


@dataclass(frozen=True)
class Model:
    """All of a model, in memory, so that using it takes no I/O."""

    card: Card
    files: Mapping[str, bytes]
    """By file name: ONNX, safetensors, JSON or a tree library's text. Never a pickle."""
