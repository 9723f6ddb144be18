"""The horizons that have a model of their own, and the trajectory that runs through them."""

import numpy as np

from barncast.arrays import Floats, kernel
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.times import MINUTE_MS, STEP_MS

HORIZON_STEPS = np.array(HORIZONS_MIN) * MINUTE_MS // STEP_MS

ANCHORS_MIN = (5, 15, 30, 60, 180, 360, 1440)
ANCHOR_POINTS = np.array([HORIZONS_MIN.index(minutes) for minutes in ANCHORS_MIN])
ANCHOR_STEPS = HORIZON_STEPS[ANCHOR_POINTS]
ANCHORS = len(ANCHOR_STEPS)


@kernel
def interpolate(trajectory: Floats) -> None:
    """Fills the points between anchors with straight lines."""
    for anchor in range(1, ANCHORS):
        start, end = ANCHOR_POINTS[anchor - 1], ANCHOR_POINTS[anchor]
        slope = (trajectory[end] - trajectory[start]) / (HORIZON_STEPS[end] - HORIZON_STEPS[start])
        for point in range(start + 1, end):
            trajectory[point] = trajectory[start] + slope * (HORIZON_STEPS[point] - HORIZON_STEPS[start])
