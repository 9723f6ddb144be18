"""Gradient descent on the network, in NumPy: it is too small to need torch."""

from itertools import pairwise

import numpy as np

from barncast.arrays import Floats
from barncast.forecast.anchors import ANCHORS
from barncast.forecast.cues import CUES, SIGNED_CUES
from barncast.forecast.perceptron import LOG_ERROR_LIMIT, OUTPUTS, Perceptron
from barncast.training.tuned.lessons import Lessons

ANCHOR_WEIGHTS = np.array([1, 1, 1, 1, 0.7, 0.5, 0.3], np.float32)
"""Long forecasts overlap, so the network could learn them by heart."""
_SQUARED_BELOW = 0.1
_ERROR_WEIGHT, _MOST_SURPRISE = 0.15, 5.0
_DECAY = 0.1
_TINY = 1e-20
"""Keeps a dead unit's moments from becoming subnormal, which is slow."""


def untaught(widths: tuple[int, int], random: np.random.Generator) -> Perceptron:
    layers = [
        np.vstack((random.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs))).astype(np.float32)
        for inputs, outputs in pairwise((CUES, *widths, OUTPUTS))
    ]
    layers[-1] *= 0.1
    return Perceptron(tuple(layers))


def gradients(network: Perceptron, cues: Floats, changes: Floats, weights: Floats) -> list[Floats]:
    """Of the absolute error, and of a Laplace likelihood for that error's size."""
    inputs = [cues]
    for layer in network.layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    outputs = inputs[-1] @ network.layers[-1][:-1] + network.layers[-1][-1]
    errors = outputs[:, :ANCHORS] - changes
    expected = np.exp(outputs[:, ANCHORS:].clip(-LOG_ERROR_LIMIT, LOG_ERROR_LIMIT))
    by_change = (errors / _SQUARED_BELOW).clip(-1, 1)
    by_error = _ERROR_WEIGHT * (1 - np.minimum(np.abs(errors) / expected, _MOST_SURPRISE))
    slope = np.hstack((by_change * weights, by_error * weights)) / len(cues)

    found = []
    for layer, given in zip(network.layers[::-1], inputs[::-1], strict=True):
        found.append(np.vstack((given.T @ slope, slope.sum(axis=0))))
        if given is not cues:
            slope = (slope @ layer[:-1].T) * (given > 0)
    return found[::-1]


class Descent:
    """AdamW, on a copy of the network."""

    def __init__(self, start: Perceptron) -> None:
        self.network = Perceptron(tuple(layer.copy() for layer in start.layers))
        self._moments = [np.zeros((2, *layer.shape), np.float32) for layer in start.layers]
        self._steps = 0

    def step(self, batch: Lessons, rate: float) -> None:
        """Every other lesson is turned upside down."""
        cues, known = batch.cues.astype(np.float32), ~np.isnan(batch.changes)
        changes = np.where(known, batch.changes, 0)
        cues[::2, :SIGNED_CUES] *= -1
        changes[::2] *= -1
        slopes = gradients(self.network, cues, changes, batch.weights * known * ANCHOR_WEIGHTS)
        self._steps += 1
        rate *= min(1, self._steps / 50)
        for layer, slope, (mean, square) in zip(self.network.layers, slopes, self._moments, strict=True):
            mean += 0.1 * (slope - mean + _TINY)
            square += 0.01 * (slope * slope - square + _TINY)
            layer -= rate * (mean / (np.sqrt(square / (1 - 0.99**self._steps)) + 1e-8) + _DECAY * layer)
