"""An online ridge regression that forgets, reweighted so that it fits the median."""

import numpy as np

from barncast.arrays import Floats, Record, kernel
from barncast.forecast.features import FEATURES, FIRST_WEIGHTS
from barncast.times import NEVER

_PAIRS = FEATURES * (FEATURES + 1) // 2

BLANK_MODEL = np.array(
    (NEVER, FIRST_WEIGHTS, 0, 0),
    [
        ("fitted_until", "<i8"),  # the last window that has served as a target
        ("weights", "<f4", FEATURES),
        ("moments", "<f4", FEATURES),  # the weighted sums of feature × target
        ("gram", "<f4", _PAIRS),  # those of feature × feature: the lower triangle, row by row
    ],
)

_HALF_LIFE_ROWS = 1200
_LEAST_ERROR = 0.7
"""Below this the loss is squared, and above it absolute."""


@kernel
def predict(model: Record, features: Floats) -> float:
    total = 0.0
    for index in range(FEATURES):
        total += model.weights[index] * features[index]
    return total


@kernel
def learn(model: Record, rows: Floats, targets: Floats, penalty: float) -> None:
    """Adds rows of features to the model's sums, and solves for its weights again."""
    sums = np.zeros((FEATURES, FEATURES + 1))
    for row in range(len(targets)):
        features = rows[row]
        weight = 1 / max(abs(targets[row] - predict(model, features)), _LEAST_ERROR)
        for i in range(FEATURES):
            weighted = weight * features[i]
            for j in range(FEATURES):
                sums[i, j] += weighted * features[j]
            sums[i, FEATURES] += weighted * targets[row]

    kept = 0.5 ** (len(targets) / _HALF_LIFE_ROWS)
    pair = 0
    for i in range(FEATURES):
        for j in range(i + 1):
            model.gram[pair] = sums[j, i] = sums[j, i] + kept * model.gram[pair]
            pair += 1
        model.moments[i] = sums[i, FEATURES] = sums[i, FEATURES] + kept * model.moments[i]
        sums[i, i] += penalty
        sums[i, FEATURES] += penalty * FIRST_WEIGHTS[i]
    _solve(sums, model.weights)


@kernel
def _solve(system: Floats, solution: Floats) -> None:
    """Gaussian elimination on the upper triangle of a positive definite system, right-hand side last.

    LAPACK would need SciPy, and its results differ between processors.
    """
    for i in range(FEATURES):
        for below in range(i + 1, FEATURES):
            factor = system[i, below] / system[i, i]
            for j in range(below, FEATURES + 1):
                system[below, j] -= factor * system[i, j]
    for i in range(FEATURES - 1, -1, -1):
        rest = system[i, FEATURES]
        for j in range(i + 1, FEATURES):
            rest -= system[i, j] * solution[j]
        solution[i] = rest / system[i, i]
