"""An autoregression of a series' last steps, fitted afresh at each origin. It finds short cycles."""

from math import isnan

import numpy as np

from barncast.arrays import Floats, kernel
from barncast.forecast.history import HOUR

_LARGEST_STEP = 4.0


@kernel
def continue_steps(level: Floats, step_unit: float, span: int, order: int) -> tuple[Floats, Floats]:
    """The change by each window of the next hour, in `step_unit`, and the regression's coefficients.

    This is Burg's method on the newest `span` steps, a power of two. The oldest counts a tenth.
    """
    steps, weights = np.empty(span, np.float32), np.empty(span, np.float32)
    weight, fade = 1.0, 1 - 2.3 / span
    for age in range(span):
        step = (level[age] - level[age + 1]) / step_unit
        steps[age] = 0.0 if isnan(step) else min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
        weights[age] = weight
        weight *= fade
    coefficients = _burg(steps, weights, order, doubt=span**0.5 / 2)

    path, changes, change = np.empty(HOUR + order), np.empty(HOUR), 0.0
    for age in range(order):
        path[HOUR + age] = steps[age]
    for ahead in range(HOUR):
        at = HOUR - 1 - ahead
        path[at] = 0.0
        for back in range(order):
            path[at] += coefficients[back] * path[at + 1 + back]
        change += path[at]
        changes[ahead] = change
    return changes, coefficients


@kernel
def _burg(steps: Floats, weights: Floats, order: int, doubt: float) -> Floats:
    forward, backward = steps.copy(), steps.copy()
    together, alone = np.empty_like(steps), np.empty_like(steps)
    coefficients = np.zeros(order)
    for stage in range(order):
        earlier = backward[stage + 1 :]
        for age in range(len(earlier)):
            together[age] = weights[age] * forward[age] * earlier[age]
            alone[age] = weights[age] * (forward[age] * forward[age] + earlier[age] * earlier[age])
        for age in range(len(earlier), len(steps)):
            together[age] = alone[age] = 0
        reflection = np.float32(_fold(together) / (_fold(alone) / 2 + doubt))
        for back in range((stage + 1) // 2):
            near, far = coefficients[back], coefficients[stage - 1 - back]
            coefficients[back] = near - reflection * far
            coefficients[stage - 1 - back] = far - reflection * near
        coefficients[stage] = reflection
        for age in range(len(earlier)):
            ahead, behind = forward[age], earlier[age]
            forward[age], earlier[age] = ahead - reflection * behind, behind - reflection * ahead
    return coefficients


@kernel
def _fold(terms: Floats) -> float:
    """Their sum, half onto half: that vectorises, and yet has one order on every processor."""
    half = len(terms) // 2
    while half:
        upper = terms[half:]
        for index in range(half):
            terms[index] += upper[index]
        half //= 2
    return float(terms[0])
