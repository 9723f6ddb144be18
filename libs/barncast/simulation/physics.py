"""The balances of one house: heat, moisture, gases and dust.

The air is one well-mixed volume. The litter, floor and walls are one slow mass that exchanges heat with it.
The physics obeys `COMMANDS` and knows nothing of how they were chosen.
"""

import math

import numpy as np

from barncast.arrays import Record, kernel
from barncast.farms.physiology import CO2_M3H_PER_KW, OUTDOOR_CO2_PPM
from barncast.simulation.moist_air import (
    AIR_HEAT_J_M3K,
    COOLING_K_PER_GM3,
    EVAPORATION_J_G,
    compiled_saturation_gm3,
    room_for_water_gm3,
)

BUILDING = np.dtype(
    [
        ("floor_area_m2", "f8"),
        ("volume_m3", "f8"),
        ("shell_w_k", "f8"),  # heat loss through the roof and walls
        ("leak_m3h", "f8"),  # in still air, with the fans off
        ("fan_capacity_m3h", "f8"),  # of all fans together
        ("heater_capacity_w", "f8"),
        ("heat_fall_per_k", "f8"),  # as in Husbandry
        ("latent_share", "f8"),
    ]
)
LOAD = np.dtype(
    [
        ("outdoor_c", "f8"),
        ("outdoor_vapour_gm3", "f8"),
        ("wind_ms", "f8"),
        ("sunshine", "f8"),
        ("animal_heat_w", "f8"),  # at 20 °C
        ("nh3_lh", "f8"),  # from manure at 20 °C
        ("h2s_lh", "f8"),
        ("pm10_mgh", "f8"),
        ("fans_work", "?"),
        ("heaters_work", "?"),
        ("mains_power", "?"),
    ],
    align=True,
)
COMMANDS = np.dtype([("fans", "f8"), ("pads", "f8"), ("heaters", "f8")])
"""Shares of the capacity, 0 to 1."""
CLIMATE = np.dtype(
    [
        ("air_c", "f8"),
        ("mass_c", "f8"),
        ("inlet_c", "f8"),
        ("vapour_gm3", "f8"),
        ("co2_ppm", "f8"),
        ("nh3_ppm", "f8"),
        ("h2s_ppm", "f8"),
        ("pm10_ugm3", "f8"),
        ("fans", "f8"),  # the share of the capacity that really runs
    ]
)

_OUTDOOR_PM10_UGM3 = 15.0
_HOUR_S = 3600.0
_FITTINGS_FACTOR = 2.0
"""Feeders, pipes and feathers follow the air quickly, and so multiply its heat capacity."""
_MASS_J_M2K = 90_000.0
_MASS_CONTACT_W_M2K = 3.0
_SUNLIT_SHELL_K = 14.0
_LEAK_RISE_PER_MS = 0.15
_ALL_FANS_START_S = 900.0
"""Fans start one by one. All at once after a repair, they would chill the house."""
_PAD_EFFICIENCY = 0.75
_LITTER_EXCHANGE_M_H = 1.5
_LITTER_HUMIDITY = 0.7
_DUST_SETTLING_M_H = 6.0
_MANURE_RISE_PER_K = 0.04
_LATENT_RISE_PER_K = 0.018
_CALMEST_C = 28.0
"""Animals make less heat as the air warms, but only up to here."""
_PANTING_FAILS_FROM = 0.65
_HOTTEST_BODY_C = 43.0


@kernel
def step_house(climate: Record, building: Record, load: Record, commands: Record, step_s: float) -> None:
    """Moves `climate` on. Each balance takes an implicit step, which is stable at any length."""
    fans = min(commands.fans, climate.fans + step_s / _ALL_FANS_START_S)
    climate.fans = fans * load.fans_work * load.mains_power
    heaters_w = commands.heaters * building.heater_capacity_w * load.heaters_work * load.mains_power
    fans_m3h = climate.fans * building.fan_capacity_m3h
    fresh_m3h = fans_m3h + building.leak_m3h * (1 + _LEAK_RISE_PER_MS * load.wind_ms)

    wetted = commands.pads * _PAD_EFFICIENCY * fans_m3h / fresh_m3h
    pads_gm3 = wetted * room_for_water_gm3(load.outdoor_c, load.outdoor_vapour_gm3) if wetted else 0.0
    climate.inlet_c = load.outdoor_c - pads_gm3 * COOLING_K_PER_GM3
    metabolism_w = load.animal_heat_w * (1 + building.heat_fall_per_k * (20 - min(climate.air_c, _CALMEST_C)))
    sensible_w, latent_w = _animal_heat_w(climate, building, metabolism_w)

    _step_heat(climate, building, load, sensible_w + heaters_w, fresh_m3h, step_s)
    incoming_gh = latent_w * _HOUR_S / EVAPORATION_J_G + fresh_m3h * (load.outdoor_vapour_gm3 + pads_gm3)
    _step_moisture(climate, building, incoming_gh, fresh_m3h, step_s)

    # A litre of gas in a cubic metre is 1000 ppm, and a milligram of dust is 1000 µg/m³.
    volume_m3h = building.volume_m3 * _HOUR_S / step_s
    co2_lh = CO2_M3H_PER_KW * metabolism_w
    manure = math.exp(_MANURE_RISE_PER_K * (climate.mass_c - 20)) * (1 + climate.fans)
    climate.co2_ppm = _balanced(
        climate.co2_ppm, volume_m3h, 1000 * co2_lh + fresh_m3h * OUTDOOR_CO2_PPM, fresh_m3h
    )
    climate.nh3_ppm = _balanced(climate.nh3_ppm, volume_m3h, 1000 * load.nh3_lh * manure, fresh_m3h)
    climate.h2s_ppm = _balanced(climate.h2s_ppm, volume_m3h, 1000 * load.h2s_lh * manure, fresh_m3h)
    climate.pm10_ugm3 = _balanced(
        climate.pm10_ugm3,
        volume_m3h,
        1000 * load.pm10_mgh + fresh_m3h * _OUTDOOR_PM10_UGM3,
        fresh_m3h + _DUST_SETTLING_M_H * building.floor_area_m2,
    )


@kernel
def _balanced(level: float, inertia: float, gain: float, loss: float) -> float:
    """One step of `capacity * d(level)/dt = gain - loss * level`. The inertia is capacity over step."""
    return (inertia * level + gain) / (inertia + loss)


@kernel
def _animal_heat_w(climate: Record, building: Record, metabolism_w: float) -> tuple[float, float]:
    """Sensible and latent. Warm animals pant, but that fails in wet air, so a shut house is deadly."""
    humidity = climate.vapour_gm3 / compiled_saturation_gm3(climate.air_c)
    latent_share = min(max(building.latent_share + _LATENT_RISE_PER_K * (climate.air_c - 20), 0.2), 0.9)
    latent_share *= min((1 - humidity) / (1 - _PANTING_FAILS_FROM), 1.0)
    shed_w = metabolism_w * min(max((_HOTTEST_BODY_C - climate.air_c) / 6, 0.0), 1.0)
    return shed_w * (1 - latent_share), shed_w * latent_share


@kernel
def _step_heat(
    climate: Record, building: Record, load: Record, source_w: float, fresh_m3h: float, step_s: float
) -> None:
    fresh_w_k = AIR_HEAT_J_M3K * fresh_m3h / _HOUR_S
    mass_w_k = _MASS_CONTACT_W_M2K * building.floor_area_m2
    shell_c = load.outdoor_c + _SUNLIT_SHELL_K * load.sunshine
    climate.air_c = _balanced(
        climate.air_c,
        _FITTINGS_FACTOR * AIR_HEAT_J_M3K * building.volume_m3 / step_s,
        source_w + fresh_w_k * climate.inlet_c + building.shell_w_k * shell_c + mass_w_k * climate.mass_c,
        fresh_w_k + building.shell_w_k + mass_w_k,
    )
    climate.mass_c = _balanced(
        climate.mass_c, _MASS_J_M2K / step_s, _MASS_CONTACT_W_M2K * climate.air_c, _MASS_CONTACT_W_M2K
    )


@kernel
def _step_moisture(
    climate: Record, building: Record, incoming_gh: float, fresh_m3h: float, step_s: float
) -> None:
    """The litter dries into dry air and soaks up from damp air. What the air cannot hold condenses."""
    litter_m3h = _LITTER_EXCHANGE_M_H * building.floor_area_m2
    litter_gm3 = _LITTER_HUMIDITY * compiled_saturation_gm3(climate.mass_c)
    vapour_gm3 = _balanced(
        climate.vapour_gm3,
        building.volume_m3 * _HOUR_S / step_s,
        incoming_gh + litter_m3h * litter_gm3,
        fresh_m3h + litter_m3h,
    )
    climate.vapour_gm3 = min(vapour_gm3, compiled_saturation_gm3(climate.air_c))
    condensed_g = (vapour_gm3 - climate.vapour_gm3) * building.volume_m3
    soaked_g = (vapour_gm3 - litter_gm3) * litter_m3h * step_s / _HOUR_S
    climate.mass_c += (condensed_g + soaked_g) * EVAPORATION_J_G / (_MASS_J_M2K * building.floor_area_m2)
