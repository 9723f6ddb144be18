"""How each species is housed, how it grows, and what it gives off."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from barncast.arrays import Floats


def _meat_bird_heat_w(weight_kg: Floats) -> Floats:
    return 10.62 * weight_kg**0.75


def _floor_layer_heat_w(weight_kg: Floats) -> Floats:
    egg_kg_per_day = 0.05
    return 6.8 * weight_kg**0.75 + 25 * egg_kg_per_day


def _finishing_pig_heat_w(weight_kg: Floats) -> Floats:
    feed_over_maintenance = 3
    return 5.09 * weight_kg**0.75 * (1 + (0.53 - 0.003 * weight_kg) * (feed_over_maintenance - 1))


@dataclass(frozen=True)
class Husbandry:
    ages_days: range
    """From the day of placement to the last day in the house."""
    floor_area_m2: float
    animals_per_m2: float
    birth_weight_kg: float
    adult_weight_kg: float
    maturing_per_day: float
    heat_w: Callable[[Floats], Floats]
    """An animal's total heat at 20 °C, from its weight (CIGR)."""
    heat_fall_per_k: float
    latent_share: float
    """The part of the heat that leaves as vapour, at 20 °C."""
    rhythm: tuple[tuple[float, float], ...]
    """Hour of the day, and activity. Linear in between."""
    nh3_lh_per_kw: float
    """From mature manure at 20 °C, for each kW of the animals' heat."""
    h2s_lh_per_kw: float
    pm10_mgh_per_kw: float

    def weight_kg(self, age_days: Floats) -> Floats:
        """A Gompertz curve."""
        immaturity = np.exp(-self.maturing_per_day * age_days)
        return self.adult_weight_kg * (self.birth_weight_kg / self.adult_weight_kg) ** immaturity

    def activity(self, hour: Floats) -> Floats:
        """A factor on heat and CO2, with a daily mean of 1."""
        hours, levels = zip(*self.rhythm, strict=True)
        mean = np.interp(np.arange(0, 24, 0.05), hours, levels, period=24).mean()
        return np.interp(hour, hours, levels, period=24) / mean


# Birds rest in the dark and rush to feed when the lights come on. Pigs are busy morning and afternoon.
_LIT_18_HOURS = ((4.9, 0.78), (5.2, 1.14), (7, 1.05), (14, 1.02), (22.9, 1.08), (23.2, 0.82))
_LIT_16_HOURS = ((3.9, 0.76), (4.2, 1.1), (11, 1.15), (15, 1.05), (19.9, 1.12), (20.2, 0.8))
_TWO_MEALS = ((2, 0.82), (6, 0.86), (8, 1.14), (11.5, 1.0), (16, 1.22), (20, 0.95))

HUSBANDRY = {
    "broiler": Husbandry(
        ages_days=range(42),
        floor_area_m2=1800,
        animals_per_m2=16.7,
        birth_weight_kg=0.043,
        adult_weight_kg=6.2,
        maturing_per_day=0.045,
        heat_w=_meat_bird_heat_w,
        heat_fall_per_k=0.02,
        latent_share=0.45,
        rhythm=_LIT_18_HOURS,
        nh3_lh_per_kw=1.0,
        h2s_lh_per_kw=0,
        pm10_mgh_per_kw=250,
    ),
    "layer": Husbandry(
        ages_days=range(119, 560),
        floor_area_m2=1800,
        animals_per_m2=12,
        birth_weight_kg=0.04,
        adult_weight_kg=1.95,
        maturing_per_day=0.022,
        heat_w=_floor_layer_heat_w,
        heat_fall_per_k=0.02,
        latent_share=0.35,
        rhythm=_LIT_16_HOURS,
        nh3_lh_per_kw=1.0,
        h2s_lh_per_kw=0.02,
        pm10_mgh_per_kw=400,
    ),
    "duck": Husbandry(
        ages_days=range(42),
        floor_area_m2=1500,
        animals_per_m2=6,
        birth_weight_kg=0.055,
        adult_weight_kg=4.3,
        maturing_per_day=0.07,
        heat_w=_meat_bird_heat_w,
        heat_fall_per_k=0.02,
        latent_share=0.5,
        rhythm=_LIT_18_HOURS,
        nh3_lh_per_kw=1.1,
        h2s_lh_per_kw=0,
        pm10_mgh_per_kw=120,
    ),
    "pig": Husbandry(
        ages_days=range(70, 168),
        floor_area_m2=800,
        animals_per_m2=1.25,
        birth_weight_kg=1.4,
        adult_weight_kg=220,
        maturing_per_day=0.0119,
        heat_w=_finishing_pig_heat_w,
        heat_fall_per_k=0.012,
        latent_share=0.38,
        rhythm=_TWO_MEALS,
        nh3_lh_per_kw=0.5,
        h2s_lh_per_kw=0.012,
        pm10_mgh_per_kw=70,
    ),
}
