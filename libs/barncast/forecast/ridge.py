"""An online ridge regression that forgets, reweighted so that it fits the median."""

import numpy as np

from barncast.arrays import Floats, Record, kernel
from barncast.forecast.features import FEATURES, FIRST_WEIGHTS
from barncast.times import NEVER

_PAIRS = FEATURES * (FEATURES + 1) // 2

BLANK_MODEL = np.array(
    (NEVER, 0, 0, FIRST_WEIGHTS, 0, 0),
    [
        ("fitted_until", "<i8"),  # the last window that has served as a target
        ("error_sum", "<f4"),  # of absolute errors, each taken before its row was learnt
        ("error_rows", "<f4"),
        ("weights", "<f4", FEATURES),
        ("moments", "<f4", FEATURES),  # the weighted sums of feature × target
        ("gram", "<f4", _PAIRS),  # those of feature × feature: the lower triangle, row by row
    ],
)

_PENALTY, _PENALTY_PER_STEP = 15.0, 5.0
_HALF_LIFE_ROWS = 600
"""At one step. Long forecasts overlap, so they need a heavier penalty and a longer memory."""
_LEAST_ERROR = 0.7
"""Below this the loss is squared, and above it absolute."""
_PRIOR_ROWS = 50
_MOST_ERROR = 4.0
"""One upset must not widen the bands for days."""


@kernel
def predict(model: Record, features: Floats) -> float:
    total = 0.0
    for index in range(FEATURES):
        total += model.weights[index] * features[index]
    return total


@kernel
def mean_error(model: Record) -> float:
    """A new model is taken to be as good as persistence, whose mean error is 1."""
    return (model.error_sum + _PRIOR_ROWS) / (model.error_rows + _PRIOR_ROWS)


@kernel
def learn(model: Record, rows: Floats, targets: Floats, steps: int) -> None:
    """Adds rows of features to the model's sums, and solves for its weights again."""
    sums = np.zeros((FEATURES, FEATURES + 1))
    for row in range(len(targets)):
        features = rows[row]
        error = abs(targets[row] - predict(model, features))
        if targets[row] != 0:  # or a dead sensor would leave the model sure of itself for days
            model.error_sum += min(error, _MOST_ERROR)
            model.error_rows += 1
        weight = 1 / max(error, _LEAST_ERROR)
        for i in range(FEATURES):
            weighted = weight * features[i]
            for j in range(FEATURES):
                sums[i, j] += weighted * features[j]
            sums[i, FEATURES] += weighted * targets[row]

    kept = 0.5 ** (len(targets) / (_HALF_LIFE_ROWS * steps**0.25))
    penalty = _PENALTY + _PENALTY_PER_STEP * steps
    model.error_sum *= kept
    model.error_rows *= kept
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
