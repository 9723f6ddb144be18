"""The three standards' tables, units and categories."""

from typing import Literal, TypeAlias, get_args

from barncast.air.bands import Bands

Standard: TypeAlias = Literal["hj633-2012", "hj633-2026", "epa-2024"]
Period: TypeAlias = Literal["hour", "day"]
STANDARDS: tuple[Standard, ...] = get_args(Standard)

POLLUTANTS = ("pm25", "pm10", "so2", "no2", "co", "o3")
SUB_INDEXES = ("pm25", "pm10", "so2", "no2", "co", "o3_1h", "o3_8h")
INPUTS = (*SUB_INDEXES, "so2_24h")

CATEGORY_TOPS = (50, 100, 150, 200, 300)
_CHINESE = (
    "excellent",
    "good",
    *(f"{how}_polluted" for how in ("lightly", "moderately", "heavily", "severely")),
)
_AMERICAN = ("good", "moderate", "unhealthy_for_sensitive_groups", "unhealthy", "very_unhealthy", "hazardous")
CATEGORIES: dict[Standard, tuple[str, ...]] = {
    "hj633-2012": _CHINESE,
    "hj633-2026": _CHINESE,
    "epa-2024": _AMERICAN,
}

_GRAMS_PER_MOLE = {"so2": 64.066, "no2": 46.0055, "co": 28.010, "o3": 47.998}
_LITRES_PER_MOLE = 24.465  # at 25 °C and 101.325 kPa, the reference state in both countries

_CHINA_2012 = {
    "pm25": (35, 75, 115, 150, 250, 350, 500),
    "pm10": (50, 150, 250, 350, 420, 500, 600),
    "so2_day": (50, 150, 475, 800, 1600, 2100, 2620),
    "so2_hour": (150, 500, 650, 800),
    "no2_day": (40, 80, 180, 280, 565, 750, 940),
    "no2_hour": (100, 200, 700, 1200, 2340, 3090, 3840),
    "co_day": (2, 4, 14, 24, 36, 48, 60),
    "co_hour": (5, 10, 35, 60, 90, 120, 150),
    "o3_1h": (160, 200, 300, 400, 800, 1000, 1200),
    "o3_8h": (100, 160, 215, 265, 800),
}
_CHINA_2026 = _CHINA_2012 | {
    "pm25": (35, 60, 115, 150, 250, 350, 500),
    "pm10": (50, 120, 250, 350, 420, 500, 600),
}
_US = {
    "pm25": ((9.0, 35.4, 55.4, 125.4, 225.4, 325.4), 1),
    "pm10": ((54, 154, 254, 354, 424, 604), 0),
    "so2": ((35, 75, 185, 304, 604, 1004), 0),
    "no2": ((53, 100, 360, 649, 1249, 2049), 0),
    "co": ((4.4, 9.4, 12.4, 15.4, 30.4, 50.4), 1),
    # The 1-hour row begins at 0.125 ppm and 101. Its first two bands only keep the later ones in place.
    "o3_1h": ((0.062, 0.124, 0.164, 0.204, 0.404, 0.604), 3),
    "o3_8h": ((0.054, 0.070, 0.085, 0.105, 0.200), 3),
}
_CHINESE_TOPS, _US_TOPS = (*CATEGORY_TOPS, 400, 500), (*CATEGORY_TOPS, 500)

TABLES: dict[Standard, dict[str, Bands]] = {
    "hj633-2012": {row: Bands(tops, _CHINESE_TOPS) for row, tops in _CHINA_2012.items()},
    "hj633-2026": {
        row: Bands(tops, _CHINESE_TOPS, int(row.startswith("co")), "half to even")
        for row, tops in _CHINA_2026.items()
    },
    "epa-2024": {row: Bands(tops, _US_TOPS, digits, "truncate") for row, (tops, digits) in _US.items()},
}


def pollutant_of(name: str) -> str:
    """`o3` for `o3_8h`."""
    return name.partition("_")[0]


def unit_of(standard: Standard, pollutant: str) -> str:
    """As `ugm3_in` spells it."""
    if standard == "epa-2024" and pollutant in _GRAMS_PER_MOLE:
        return "ppm" if pollutant in ("co", "o3") else "ppb"
    return "mgm3" if pollutant == "co" else "ugm3"


def ugm3_in(pollutant: str) -> dict[str, float]:
    """How many µg/m³ each unit of a pollutant is."""
    by_mass = {"ugm3": 1.0, "mgm3": 1000.0}
    if pollutant not in _GRAMS_PER_MOLE:
        return by_mass
    per_ppb = _GRAMS_PER_MOLE[pollutant] / _LITRES_PER_MOLE
    return by_mass | {"ppb": per_ppb, "ppm": 1000 * per_ppb}


def own_unit_ugm3(standard: Standard, pollutant: str) -> float:
    return ugm3_in(pollutant)[unit_of(standard, pollutant)]
