"""Properties of air and of the water in it, at sea level."""

from typing import TypeVar

import numpy as np

from barncast.arrays import Floats, kernel

AIR_HEAT_J_M3K = 1206.0
EVAPORATION_J_G = 2450.0
SATURATION_RISE_PER_K = 0.055
"""Near 30 °C, where pads run."""

_Numbers = TypeVar("_Numbers", float, Floats)


def saturation_gm3(temperature_c: _Numbers) -> _Numbers:
    """The most vapour that air can hold. A cubic metre is 1.2 kg of air, so warming it changes nothing."""
    vapour_hpa = 6.112 * np.exp(17.62 * temperature_c / (243.12 + temperature_c))  # Magnus
    return 1200 * 0.622 * vapour_hpa / (1013.25 - vapour_hpa)


compiled_saturation_gm3 = kernel(saturation_gm3)
