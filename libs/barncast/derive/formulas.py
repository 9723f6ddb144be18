"""Formulas over columns. `docs/filtering.md` gives the sources."""

import numpy as np

from barncast.arrays import Floats, Ints

# From the broiler paper's Table 2: the first day, target RH in %, wind chill and wet heat coefficients.
_BY_DAY = np.array(
    [
        (1, 60, 8, 0.12),
        (7, 60, 6, 0.12),
        (14, 55, 5, 0.10),
        (21, 55, 4, 0.08),
        (28, 55, 3.5, 0.06),
        (35, 55, 3, 0.03),
        (42, 55, 3, 0.0),
    ]
)


def apparent_temperature_c(
    temperature_c: Floats, humidity_pct: Floats, air_speed_ms: Floats, age_days: Ints
) -> Floats:
    """For broilers. An age of 0 days is the paper's day 1."""
    row = np.searchsorted(_BY_DAY[:, 0], age_days + 1, "right") - 1
    _, target_pct, wind_chill, wet_heat = _BY_DAY[row].T
    return temperature_c - air_speed_ms * wind_chill + (humidity_pct - target_pct) * wet_heat


def wet_bulb_c(temperature_c: Floats, humidity_pct: Floats) -> Floats:
    """Stull's fit, made for −20 to 50 °C and 5 to 99 %."""
    t, rh = temperature_c, humidity_pct
    return (
        t * np.arctan(0.151977 * np.sqrt(rh + 8.313659))
        + np.arctan(t + rh)
        - np.arctan(rh - 1.676331)
        + 0.00391838 * rh * np.sqrt(rh) * np.arctan(0.023101 * rh)
        - 4.686035
    )


def thi(temperature_c: Floats, humidity_pct: Floats, dry_bulb_share: Floats) -> Floats:
    """The temperature-humidity index, in °C."""
    return dry_bulb_share * temperature_c + (1 - dry_bulb_share) * wet_bulb_c(temperature_c, humidity_pct)


def dew_point_c(temperature_c: Floats, humidity_pct: Floats) -> Floats:
    """The Magnus formula. NaN for air with no water in it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        gamma = np.log(humidity_pct / 100) + 17.62 * temperature_c / (243.12 + temperature_c)
        return 243.12 * gamma / (17.62 - gamma)
