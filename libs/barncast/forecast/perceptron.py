"""The built-in forecaster's small network. It gives each anchor's change, and the size of its error."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import exp

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from barncast.arrays import Floats, kernel
from barncast.forecast.anchors import ANCHORS
from barncast.forecast.cues import CUES, CUES_VERSION, SIGNED_CUES

WEIGHTS = "weights.safetensors"
OUTPUTS = 2 * ANCHORS
"""Each anchor's median change, then the logarithm of each one's mean absolute error."""
LOG_ERROR_LIMIT = 4.0
_LAYERS = 3


@dataclass(frozen=True)
class Perceptron:
    layers: tuple[Floats, ...]
    """float32. A row for each input, and the biases in a last row."""

    @classmethod
    def from_bytes(cls, content: bytes) -> "Perceptron":
        """Raises ValueError with the cause. Shapes are checked here, since a kernel checks no index."""
        try:
            tensors = load(content)
        except SafetensorError as error:
            raise ValueError(f"{WEIGHTS}: {error}") from None
        if set(tensors) != {_key(layer) for layer in range(_LAYERS)}:
            raise ValueError("it was trained by a version of barncast with other cues")
        layers = tuple(tensors[_key(layer)].astype(np.float32) for layer in range(_LAYERS))
        widths = [CUES, *(layer.shape[-1] for layer in layers[:-1]), OUTPUTS]
        for index, layer in enumerate(layers):
            if layer.shape != (widths[index] + 1, widths[index + 1]) or not np.isfinite(layer).all():
                raise ValueError(f"layer {index + 1} has the wrong shape, or a weight that is not a number")
        return cls(layers)

    def to_bytes(self) -> bytes:
        return save({_key(index): layer.astype(np.float16) for index, layer in enumerate(self.layers)})

    @property
    def parameters(self) -> int:
        return sum(layer.size for layer in self.layers)

    def predict(self, cues: Floats) -> Floats:
        """By row: the anchors' changes, and their expected errors, both in the anchors' units."""
        outputs = np.empty((len(cues), 2, ANCHORS), np.float32)
        first, second, third = self.layers
        _predict(np.ascontiguousarray(cues, np.float32), first, second, third, outputs)
        return outputs


@cache
def pretrained() -> Perceptron:
    """Has seen only made-up houses. `tools/pretrain.py` makes it."""
    return Perceptron.from_bytes(files("barncast.forecast").joinpath(WEIGHTS).read_bytes())


def _key(layer: int) -> str:
    return f"cues{CUES_VERSION}.layer{layer}"


@kernel
def _predict(cues: Floats, first: Floats, second: Floats, third: Floats, outputs: Floats) -> None:
    """The mean of the series as it is and upside down, so that a level series stays exactly level.

    A matrix library would sum in an order that depends on the batch and on the processor.
    """
    signed, context, lower = np.empty((3, first.shape[1]), np.float32)
    upper, sides = np.empty(second.shape[1], np.float32), np.empty((2, OUTPUTS), np.float32)
    no_bias = np.zeros(first.shape[1], np.float32)
    for row in range(len(cues)):
        _layer(cues[row, :SIGNED_CUES], first, no_bias, signed)
        _layer(cues[row, SIGNED_CUES:], first[SIGNED_CUES:], first[-1], context)
        for side in range(2):
            for unit in range(len(lower)):
                lower[unit] = max(context[unit] - signed[unit] if side else context[unit] + signed[unit], 0)
            _layer(lower, second, second[-1], upper)
            for unit in range(len(upper)):
                upper[unit] = max(upper[unit], 0)
            _layer(upper, third, third[-1], sides[side])
        for anchor in range(ANCHORS):
            log_error = (sides[0, ANCHORS + anchor] + sides[1, ANCHORS + anchor]) / 2
            outputs[row, 0, anchor] = (sides[0, anchor] - sides[1, anchor]) / 2
            outputs[row, 1, anchor] = exp(min(max(log_error, -LOG_ERROR_LIMIT), LOG_ERROR_LIMIT))


@kernel
def _layer(inputs: Floats, weights: Floats, biases: Floats, sums: Floats) -> None:
    for unit in range(len(sums)):
        sums[unit] = biases[unit]
    fours = len(inputs) // 4 * 4  # four inputs at a time, so that the sums are loaded and stored less often
    for index in range(0, fours, 4):
        a, b, c, d = inputs[index], inputs[index + 1], inputs[index + 2], inputs[index + 3]
        of_a, of_b, of_c, of_d = weights[index], weights[index + 1], weights[index + 2], weights[index + 3]
        for unit in range(len(sums)):
            sums[unit] += (a * of_a[unit] + b * of_b[unit]) + (c * of_c[unit] + d * of_d[unit])
    for index in range(fours, len(inputs)):
        for unit in range(len(sums)):
            sums[unit] += inputs[index] * weights[index, unit]
