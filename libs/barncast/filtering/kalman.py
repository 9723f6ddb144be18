"""The adaptive Kalman filter of one series: a random walk, with noise estimated as it goes.

`docs/filtering.md` sets out the rules, and where they go beyond the published filter.
"""

import math

import numpy as np

from barncast.arrays import Record, kernel
from barncast.stream.state import blank_row

_INNOVATIONS = 24
_START_P, _START_Q = 2.5, 0.5  # times the start value of R
_LEAST_R = 0.001  # times the start value of R
_CALM_Q = 0.05  # times R, for each step
_DRIFT_GAIN = 0.3
_DRIFT_NOISE = _DRIFT_GAIN / (2 - _DRIFT_GAIN)  # the share of white noise's variance that the drift picks up
_JUMP_SIGMAS = 4.0
_SPIKE_SIGMAS = 6.0

KALMAN = blank_row(
    level=np.nan,
    p=np.nan,  # the variance of the level
    r=np.nan,  # the variance of a reading
    drift=0.0,  # the running mean of the innovations
    innovation=0.0,  # the latest one
    updates=0,  # since the last start
    squares=np.full(_INNOVATIONS, np.nan),  # a ring of squared innovations
)


@kernel
def start(kalman: Record, reading: float, start_r: float) -> None:
    """Starts at a reading. What is known of the sensor's noise is kept."""
    if math.isnan(kalman.r):
        kalman.r = start_r
        for index in range(_INNOVATIONS):
            kalman.squares[index] = start_r
    kalman.level, kalman.p = reading, _START_P * kalman.r
    kalman.drift, kalman.innovation, kalman.updates = 0.0, 0.0, 0


@kernel
def update(kalman: Record, reading: float, steps: float, start_r: float) -> None:
    """Takes in a reading that came `steps` windows after the last."""
    innovation = reading - kalman.level
    prior_p = kalman.p + (_CALM_Q if kalman.updates else _START_Q) * kalman.r * steps
    expected = prior_p + kalman.r

    # R: the innovations' variance less the prior's. Neither a jump nor a drift may pass for noise.
    bound = _JUMP_SIGMAS * math.sqrt(expected)
    surprise = min(max(innovation, -bound), bound) - kalman.drift
    jumped = abs(innovation) > bound
    if not (jumped and innovation * kalman.innovation > 0):
        kalman.squares[kalman.updates % _INNOVATIONS] = surprise**2 / (1 + _DRIFT_NOISE)
    variance = 0.0
    for square in kalman.squares:
        variance += square / _INNOVATIONS
    kalman.r = max(variance - prior_p, variance / 2, _LEAST_R * start_r)

    # Q: raised by the drift that noise does not explain, and by the whole of a jump.
    kalman.drift += _DRIFT_GAIN * surprise
    prior_p += max(0.0, kalman.drift**2 - _DRIFT_NOISE * expected)
    if jumped:
        prior_p += innovation**2
        kalman.drift = 0.0

    gain = prior_p / (prior_p + kalman.r)
    kalman.level += gain * innovation
    kalman.p = gain * kalman.r
    kalman.innovation = innovation
    kalman.updates += 1


@kernel
def spike_gate(kalman: Record, least_spike: float) -> float:
    """How far from the level a reading must be to count as a spike. It widens while the level moves fast."""
    if kalman.updates == 0:
        return math.inf  # the level is one reading, which may itself be the spike
    return max(least_spike, _SPIKE_SIGMAS * math.sqrt(kalman.p + kalman.r), 2.5 * abs(kalman.innovation))
