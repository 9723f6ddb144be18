"""What a probe has taught the ammonia estimate about one house, as it is stored and sent."""

from typing import Annotated, Literal

from pydantic import Field

from barncast.farms.settings import Name, Settings
from barncast.times import LATEST_MS

CUES, TERMS = 5, 12
"""`barncast.ammonia.estimator` says what they are."""

_Time = Annotated[int, Field(ge=0, lt=LATEST_MS)]
_Count = Annotated[int, Field(ge=1, lt=2**31)]
_Number = Annotated[float, Field(ge=-1000, le=1000)]


class Calibration(Settings):
    house: Name
    species: Literal["unknown", "broiler", "layer", "duck", "pig"]
    made_ms: _Time
    """When the command ran. A stage takes a calibration once, and goes on learning from there."""
    labelled_ms: _Time
    """The time of its last label."""
    labels: _Count
    hours: _Count
    """In how many different hours the labels fell."""
    noise: float = Field(gt=0, le=1000)
    """The variance of the logarithm of a label about the truth."""
    cues: tuple[_Number | None, ...] = Field(min_length=CUES, max_length=CUES)
    """At the last label."""
    terms: tuple[_Number, ...] = Field(min_length=TERMS, max_length=TERMS)
    covariance: tuple[_Number, ...] = Field(min_length=TERMS**2, max_length=TERMS**2)
