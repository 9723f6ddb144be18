"""What each kind of animal needs. `docs/alarms.md` gives the sources."""

from dataclasses import dataclass, field
from enum import IntEnum
from math import nan


class Mode(IntEnum):
    UNKNOWN = 0
    """No batch is listed, so there may be animals of any age."""
    STOCKED = 1
    EMPTY = 2


@dataclass(frozen=True)
class Species:
    name: str
    comfort_c: tuple[tuple[int, float, float], ...] = ()
    """Age in days, then the lowest and highest recommended temperature. Linear between ages, level beyond."""
    thi_dry_bulb_share: float = nan
    gas_limits_ppm: dict[str, float] = field(default_factory=dict)
    placed_day_old: bool = True


SPECIES = (
    Species("unknown"),
    Species(
        "broiler",
        ((0, 33, 33), (3, 31, 32), (7, 30, 30), (14, 28, 28), (21, 25, 26), (28, 22, 23), (35, 20, 20)),
        thi_dry_bulb_share=0.85,
        gas_limits_ppm={"nh3_ppm": 20, "co2_ppm": 3000},
    ),
    Species(
        "layer",
        ((1, 35, 36), (3, 33, 34), (5, 31, 32), (10, 28, 29), (17, 26, 27), (24, 22, 24), (28, 18, 20)),
        thi_dry_bulb_share=0.6,
        gas_limits_ppm={"nh3_ppm": 20, "co2_ppm": 3000, "h2s_ppm": 5},
        placed_day_old=False,
    ),
    Species("duck", ((1, 31, 33), (4, 28, 31), (8, 22, 28), (12, 19, 22), (17, 17, 19))),
    Species(
        "pig",
        ((63, 23, 28), (84, 19, 27), (112, 14, 26), (154, 10, 24)),
        thi_dry_bulb_share=0.75,
        gas_limits_ppm={"nh3_ppm": 10, "co2_ppm": 3000, "h2s_ppm": 0.3},
        placed_day_old=False,
    ),
)

SPECIES_CODE = {species.name: code for code, species in enumerate(SPECIES)}
