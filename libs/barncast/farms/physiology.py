"""How each species grows, and how much heat and CO2 it makes. `docs/ammonia.md` gives the sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from barncast.arrays import Floats, Ints

CO2_M3H_PER_KW = 0.185
"""Of animals and manure together, for each kW of the animals' heat."""
OUTDOOR_CO2_PPM = 420.0


def _meat_bird_heat_w(weight_kg: Floats) -> Floats:
    return 10.62 * weight_kg**0.75


def _floor_layer_heat_w(weight_kg: Floats) -> Floats:
    egg_kg_per_day = 0.05
    return 6.8 * weight_kg**0.75 + 25 * egg_kg_per_day


def _finishing_pig_heat_w(weight_kg: Floats) -> Floats:
    feed_over_maintenance = 3
    wasted = 0.53 - 0.003 * np.minimum(weight_kg, 130)  # the line is not meant for sows
    return 5.09 * weight_kg**0.75 * (1 + wasted * (feed_over_maintenance - 1))


@dataclass(frozen=True)
class Physiology:
    birth_weight_kg: float
    adult_weight_kg: float
    maturing_per_day: float
    heat_w: Callable[[Floats], Floats]
    """An animal's total heat at 20 °C, from its weight (CIGR)."""
    heat_fall_per_k: float
    heaviest_kg: float
    """More than any animal weighs, and less than the lightest does in grams."""

    def weight_kg(self, age_days: Floats | Ints) -> Floats:
        return self.grown_kg(self.birth_weight_kg, age_days)

    def grown_kg(self, weight_kg: Floats | float, days: Floats | Ints) -> Floats:
        """What a weight becomes in so many days, on a Gompertz curve."""
        adult_kg = np.maximum(self.adult_weight_kg, weight_kg)
        return adult_kg * (weight_kg / adult_kg) ** np.exp(-self.maturing_per_day * days)


PHYSIOLOGY = {
    "broiler": Physiology(0.043, 6.2, 0.045, _meat_bird_heat_w, heat_fall_per_k=0.02, heaviest_kg=15),
    "layer": Physiology(0.04, 1.95, 0.022, _floor_layer_heat_w, heat_fall_per_k=0.02, heaviest_kg=15),
    "duck": Physiology(0.055, 4.3, 0.07, _meat_bird_heat_w, heat_fall_per_k=0.02, heaviest_kg=15),
    "pig": Physiology(1.4, 220, 0.0119, _finishing_pig_heat_w, heat_fall_per_k=0.012, heaviest_kg=500),
}


def check_weight(species: str, weight_kg: float) -> None:
    """Raises ValueError if no animal of the species is so heavy. An unknown one may be of any."""
    bodies = [PHYSIOLOGY[species]] if species in PHYSIOLOGY else PHYSIOLOGY.values()
    if weight_kg > (heaviest_kg := max(body.heaviest_kg for body in bodies)):
        animal = species if species in PHYSIOLOGY else "animal"
        raise ValueError(f"is not one {animal}'s weight, which is up to {heaviest_kg:g} kg. Is it in grams?")
