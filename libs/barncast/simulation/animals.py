"""How each species is housed, and what it gives off."""

from dataclasses import dataclass

import numpy as np

from barncast.arrays import Floats
from barncast.farms.physiology import PHYSIOLOGY, Physiology


@dataclass(frozen=True)
class Husbandry:
    ages_days: range
    """From the day of placement to the last day in the house."""
    floor_area_m2: float
    animals_per_m2: float
    body: Physiology
    latent_share: float
    """The part of the heat that leaves as vapour, at 20 °C."""
    rhythm: tuple[tuple[float, float], ...]
    """Hour of the day, and activity. Linear in between."""
    nh3_lh_per_kw: float
    """From mature manure at 20 °C, for each kW of the animals' heat."""
    h2s_lh_per_kw: float
    pm10_mgh_per_kw: float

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
        body=PHYSIOLOGY["broiler"],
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
        body=PHYSIOLOGY["layer"],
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
        body=PHYSIOLOGY["duck"],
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
        body=PHYSIOLOGY["pig"],
        latent_share=0.38,
        rhythm=_TWO_MEALS,
        nh3_lh_per_kw=0.5,
        h2s_lh_per_kw=0.012,
        pm10_mgh_per_kw=70,
    ),
}
