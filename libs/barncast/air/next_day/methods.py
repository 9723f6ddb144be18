"""How each method forecasts, from plain arrays and LightGBM's text."""

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias, get_args

import numpy as np
import safetensors.numpy

from barncast.air.next_day.inputs import Inputs
from barncast.arrays import Floats

Method: TypeAlias = Literal[
    "persistence", "knn", "linear", "svm", "gradient-boosting", "cnn-lstm", "ensemble"
]
METHODS: tuple[Method, ...] = get_args(Method)

Arrays: TypeAlias = Mapping[str, Floats]
Predict: TypeAlias = Callable[[Inputs], Floats]

ARRAYS, TREES = "arrays.safetensors", "trees-{}.txt"
PARTS = ("whole", "ozone", "rest")
"""The ensemble forecasts the index, and also ozone's and the other pollutants', whose causes differ."""
NEIGHBOURS = 5

_SOFTNESS = 4
"""The larger of two uncertain indexes is usually a little above the larger of their medians."""


def scaled(values: Floats, arrays: Arrays) -> Floats:
    """What is missing gets the median."""
    known = np.where(np.isnan(values), arrays["median"], values)
    return ((known - arrays["mean"]) / arrays["scale"]).astype(np.float32)


def chosen_days(inputs: Inputs, arrays: Arrays) -> Floats:
    """What the paper's models read: by case, day and chosen variable."""
    return scaled(inputs.days[:, :, arrays["chosen"].astype(int)], arrays)


def flat(days: Floats) -> Floats:
    return days.reshape(len(days), -1)


def as_index(outputs: Floats, arrays: Arrays) -> Floats:
    """The paper's models learn the index in standard deviations."""
    return outputs * arrays["target"][1] + arrays["target"][0]


def squared_distances(points: Floats, centres: Floats) -> Floats:
    return np.square(points).sum(axis=1)[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1)


def bumps(features: Floats, arrays: Arrays) -> Floats:
    """The ensemble's kernel regression is linear in these."""
    points = scaled(features, arrays).clip(-4, 4)
    nearness = np.exp(-squared_distances(points, arrays["centres"]) * arrays["gamma"])
    return np.column_stack([nearness @ arrays["whitening"], points / 20])


def opened(method: Method, files: Mapping[str, bytes]) -> Predict:
    """For every method but the network."""
    if method == "persistence":
        return lambda inputs: inputs.today
    arrays = safetensors.numpy.load(files[ARRAYS])
    if method == "ensemble":
        return _ensemble(arrays, files)

    def knn(points: Floats) -> Floats:
        nearest = squared_distances(points, arrays["points"]).argpartition(NEIGHBOURS - 1)[:, :NEIGHBOURS]
        return arrays["outcomes"][nearest].mean(axis=1)

    def linear(points: Floats) -> Floats:
        return points @ arrays["weights"] + arrays["intercept"]

    def svm(points: Floats) -> Floats:
        return linear(np.exp(-squared_distances(points, arrays["points"]) / points.shape[1]))

    regress = {"knn": knn, "linear": linear, "svm": svm}.get(method) or _trees(files, "whole")
    return lambda inputs: as_index(regress(flat(chosen_days(inputs, arrays))), arrays)


def _trees(files: Mapping[str, bytes], part: str) -> Callable[[Floats], Floats]:
    from lightgbm import Booster

    booster = Booster(model_str=files[TREES.format(part)].decode())
    return lambda features: np.asarray(booster.predict(features, num_threads=1))


def _ensemble(arrays: Arrays, files: Mapping[str, bytes]) -> Predict:
    trees = {part: _trees(files, part) for part in PARTS if f"weights_{part}" in arrays}

    def predict(inputs: Inputs) -> Floats:
        basis = bumps(inputs.features, arrays)
        logs = {
            part: arrays[f"mean_{part}"] + (forest(inputs.features) + basis @ arrays[f"weights_{part}"]) / 2
            for part, forest in trees.items()
        }
        if len(logs) == 1:
            return np.exp(logs["whole"])
        larger = np.logaddexp(_SOFTNESS * logs["ozone"], _SOFTNESS * logs["rest"]) / _SOFTNESS
        return np.exp((logs["whole"] + 2 * larger) / 3)

    return predict
