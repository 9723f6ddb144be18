"""Properties of air and of the water in it, at sea level."""

from typing import TypeVar

import numpy as np

from barncast.arrays import Floats, kernel

AIR_HEAT_J_M3K = 1206.0
EVAPORATION_J_G = 2450.0
COOLING_K_PER_GM3 = EVAPORATION_J_G / AIR_HEAT_J_M3K
_SATURATION_RISE_PER_K = 0.06

_Numbers = TypeVar("_Numbers", float, Floats)


def saturation_gm3(temperature_c: _Numbers) -> _Numbers:
    """The most vapour that air can hold. A cubic metre is 1.2 kg of air, so warming it changes nothing."""
    vapour_hpa = 6.112 * np.exp(17.62 * temperature_c / (243.12 + temperature_c))  # Magnus
    return 1200 * 0.622 * vapour_hpa / (1013.25 - vapour_hpa)


compiled_saturation_gm3 = kernel(saturation_gm3)


@kernel
def room_for_water_gm3(temperature_c: float, vapour_gm3: float) -> float:
    """The water that evaporates into air until it has cooled to its wet bulb. By Newton's method."""
    water_gm3 = 0.0
    for _ in range(4):
        most_gm3 = compiled_saturation_gm3(temperature_c - water_gm3 * COOLING_K_PER_GM3)
        slope = 1 + most_gm3 * _SATURATION_RISE_PER_K * COOLING_K_PER_GM3
        water_gm3 += (most_gm3 - vapour_gm3 - water_gm3) / slope
    return water_gm3
