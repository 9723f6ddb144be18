"""Air flow and emission from mass balances. `docs/ammonia.md` gives the sources."""

import numpy as np

from barncast.arrays import Floats
from barncast.farms.physiology import CO2_M3H_PER_KW

RELIABLE_EXCESS_PPM = 200
"""With less CO2 over the outdoor level, a sensor's usual error swamps the difference."""
LEAST_EXCESS_PPM = 50
"""With less, the animals leave no trace that could be told from a sensor's offset."""

_NH3_GM3_PER_PPM = 0.708 / 1000
_YEAR_H = 365 * 24


def ventilation_m3h(
    heat_kw: Floats, heat_fall_per_k: Floats, temperature_c: Floats, excess_co2_ppm: Floats
) -> Floats:
    """The air flow that thins the animals' CO2 to this excess. `heat_kw` is their heat at 20 °C."""
    heat_kw = heat_kw * (1 + heat_fall_per_k * (20 - np.clip(temperature_c, -10, 45)))
    return (
        CO2_M3H_PER_KW * heat_kw * 1e6 / np.where(excess_co2_ppm >= LEAST_EXCESS_PPM, excess_co2_ppm, np.nan)
    )


def emission_gh(ventilation_m3h: Floats, excess_nh3_ppm: Floats) -> Floats:
    return ventilation_m3h * np.maximum(excess_nh3_ppm, 0) * _NH3_GM3_PER_PPM


def emission_kg_place_year(emission_gh: Floats, places: Floats) -> Floats:
    """If this rate held for a year."""
    return emission_gh * (_YEAR_H / 1000) / places
