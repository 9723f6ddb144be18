"""All that a network needs beside its weights. Training chooses it from the past alone."""

from pydantic import Field

from barncast.farms.settings import Settings
from barncast.models.designs import AnyDesign

RECIPE, WEIGHTS, GRAPH = "recipe.json", "weights.safetensors", "network.onnx"
"""A network's files."""


class Scaling(Settings):
    offset: tuple[float, ...]
    scale: tuple[float, ...]


class Recipe(Settings):
    design: AnyDesign = Field(discriminator="architecture")
    targets: tuple[str, ...]
    inputs: tuple[str, ...]
    """The targets come first."""
    chosen: dict[str, tuple[str, ...]]
    """The inputs that were chosen for each target."""

    # The rest is for the published form. The improved one scales by the recent past, and learns its band.
    feature_scaling: Scaling | None = None
    target_scaling: Scaling | None = None
    residuals: list[list[list[float]]] | None = None
    """By target, quantile and horizon: what to add to a forecast, from its errors on held-back origins."""
