"""The two Kalman filters that are part of a published network. Both take the state for a random walk."""

from math import isnan

import numpy as np

from barncast.arrays import Floats, kernel

_INNOVATIONS = 6
_START_P, _START_Q = 2.5, 0.5  # times the start value of R, in every row of the layer paper's Table 2
_LEAST_R = 0.01  # times the start value of R: the paper's estimate can go negative

SMOOTHED_ORIGINS = 4
"""The output filter starts this many origins back. At Q = R, an earlier one would weigh 2 %."""


@kernel
def filter_inputs(series: Floats, start_r: Floats) -> Floats:
    """The layer paper's adaptive filter, over (houses, steps, columns). NaN stays NaN."""
    filtered, squares = series.copy(), np.empty(_INNOVATIONS)
    for house in range(series.shape[0]):
        for column in range(series.shape[2]):
            r0 = start_r[column]
            level, p, r, updates = np.nan, _START_P * r0, r0, 0
            for step in range(series.shape[1]):
                reading = series[house, step, column]
                if isnan(reading) or isnan(level):
                    level = level if isnan(reading) else reading
                    continue
                innovation = reading - level
                squares[updates % _INNOVATIONS] = innovation**2
                updates += 1
                count, volatility = min(updates, _INNOVATIONS), 0.0
                for index in range(count):
                    volatility += squares[index] / count
                prior_p = p + _START_Q * max(r0, volatility)
                if updates >= _INNOVATIONS:
                    r = max(volatility - prior_p, _LEAST_R * r0)
                gain = prior_p / (prior_p + r)
                level, p = level + gain * innovation, (1 - gain) * prior_p
                filtered[house, step, column] = level
    return filtered


def filter_outputs(forecasts: Floats, ratio: float) -> Floats:
    """The broiler paper's filter, over forecasts from successive origins. Gives its estimate at the last."""
    level, p = forecasts[0], 1.0  # variances are in units of R
    for forecast in forecasts[1:]:
        p = (p + ratio) / (p + ratio + 1)  # which is the gain too
        level = np.where(np.isnan(level), forecast, level + p * (forecast - level))
    return level
