"""Alarm limits by species, age and weather. `docs/alarms.md` gives the sources.

Each function takes records with `species`, `mode` and `age_days`. Where no limit applies it is infinite.
"""

from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.farms.species import SPECIES, Mode
from barncast.farms.targets import TARGET_C, target_c, tolerance_c
from barncast.quantities import CODE, QUANTITIES, TEMPERATURE

_FREEZING_C = 0.0
_GROWN_DAYS = 10_000

# With the age unknown, a limit must hold for the youngest and the oldest. With the species unknown, for all.
_WARMEST_TARGET_C = np.nan_to_num(TARGET_C.max(axis=1), nan=float(np.nanmax(TARGET_C)))
_COOLEST_TARGET_C = TARGET_C.min(axis=1)
_GAS_PPM = np.array([[one.gas_limits_ppm.get(gas.name, np.inf) for gas in QUANTITIES] for one in SPECIES])
_GAS_PPM[:, CODE["nh3_estimate_ppm"]] = _GAS_PPM[:, CODE["nh3_ppm"]]

LIMITED = np.isfinite(_GAS_PPM).any(axis=0) | (np.arange(len(QUANTITIES)) == TEMPERATURE)
"""By quantity code: whether any species has a limit for it."""


class Limits(NamedTuple):
    low: Floats
    high: Floats


def emergency_limits(context: Records) -> Limits:
    """Dry-bulb temperatures that threaten life, whatever the weather."""
    coolest, warmest = _target_range(context)
    low, high = np.nan_to_num(coolest - 10, nan=_FREEZING_C), np.maximum(35, warmest + 6)
    empty = context["mode"] == Mode.EMPTY
    return Limits(np.where(empty, -np.inf, low), np.where(empty, np.inf, high))


def climate_limits(frames: Records, quantities: Ints) -> Limits:
    """For one quantity of each window frame."""
    species, outdoor_c = frames["species"], frames["outdoor_temperature_c"]
    coolest, warmest = _target_range(frames)
    # No alarm inside the recommended range, which is wide for pigs.
    tolerance = tolerance_c(
        species, np.where(frames["mode"] == Mode.STOCKED, frames["age_days"], _GROWN_DAYS)
    )
    usual_c = warmest + np.maximum(4, tolerance)
    weather_c = outdoor_c + np.interp(outdoor_c, (20, 30), (8, 4))
    high_c = np.minimum(np.maximum(32, warmest + 4), np.fmax(usual_c, weather_c))
    low_c = coolest - np.maximum(3, tolerance)

    empty, is_temperature = frames["mode"] == Mode.EMPTY, quantities == TEMPERATURE
    low = np.where(is_temperature & (species > 0), np.where(empty, _FREEZING_C, low_c), -np.inf)
    high = np.where(is_temperature, high_c, _GAS_PPM[species, quantities])
    return Limits(low, np.where(empty | (species == 0), np.inf, high))


def _target_range(context: Records) -> tuple[Floats, Floats]:
    species, stocked = context["species"], context["mode"] == Mode.STOCKED
    target = target_c(species, context["age_days"])
    return (
        np.where(stocked, target, _COOLEST_TARGET_C[species]),
        np.where(stocked, target, _WARMEST_TARGET_C[species]),
    )
