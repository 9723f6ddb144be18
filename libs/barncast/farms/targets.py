"""The temperature that animals of a species and age should have."""

import numpy as np

from barncast.arrays import Floats, Ints
from barncast.farms.species import SPECIES

_OLDEST_DAYS = max(age for species in SPECIES for age, _, _ in species.comfort_c)


def _by_species_and_age() -> Floats:
    table = np.full((2, len(SPECIES), _OLDEST_DAYS + 1), np.nan)
    for code, species in enumerate(SPECIES):
        if species.comfort_c:
            ages, *edges = zip(*species.comfort_c, strict=True)
            table[:, code] = [np.interp(np.arange(_OLDEST_DAYS + 1), ages, edge) for edge in edges]
    return table


_LOWEST_C, _HIGHEST_C = _by_species_and_age()
TARGET_C: Floats = (_LOWEST_C + _HIGHEST_C) / 2
"""By species code and age in days. NaN for the unknown species."""


def target_c(species: Ints, age_days: Ints) -> Floats:
    """The middle of the recommended range."""
    return TARGET_C[species, np.clip(age_days, 0, _OLDEST_DAYS)]


def tolerance_c(species: Ints, age_days: Ints) -> Floats:
    """How far the recommended range reaches to either side of the target."""
    return _HIGHEST_C[species, np.clip(age_days, 0, _OLDEST_DAYS)] - target_c(species, age_days)
