"""The units that readings come in, and how each becomes barncast's own."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from barncast.arrays import Floats
from barncast.quantities import Quantity

COMMON_ERROR_CODES = (-999.0, -9999.0)

_Values = TypeVar("_Values", float, Floats)
_DECIMALS = 9
"""Few enough that 68.9 °F is exactly 20.5 °C."""


class Conversion(NamedTuple):
    """Takes a number or an array to barncast's unit."""

    scale: float = 1.0
    shift: float = 0.0

    def __call__(self, values: _Values) -> _Values:
        if self == UNCHANGED:
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            converted = values * self.scale + self.shift
            return (
                converted.round(_DECIMALS)
                if isinstance(converted, np.ndarray)
                else round(converted, _DECIMALS)
            )


UNCHANGED = Conversion()

_PUNCTUATION = re.compile(r"[\s_\-./()\[\]°^\ufeff]")
_DEGREES = re.compile("[º˚]")
_ZERO_TENTHS = re.compile(r"(pm[\s_\-]?10?)[._\-,]0(?![\d.,])")
"""Without its point, PM1.0 would read as PM10."""
_MULTIPLE = re.compile(r"\s*(0[.,]0{0,5}1|10{1,6})\s+(\S.*)")


def folded(title: str) -> str:
    """Drops what differs between spellings of one title, such as `PM2.5 (µg/m³)` and `pm25_ugm3`."""
    plain = unicodedata.normalize("NFKC", _DEGREES.sub("", title)).lower()
    plain = _PUNCTUATION.sub("", _ZERO_TENTHS.sub(r"\1", plain) if "pm" in plain else plain)
    return plain.replace("%", "pct").replace("\N{GREEK SMALL LETTER MU}", "u")


def _table(*rows: tuple[str, float] | tuple[str, float, float]) -> dict[str, Conversion]:
    """Each row holds a unit's spellings, its scale and its shift. SenML's `/` folds to `ratio`."""
    return {spelling: Conversion(*numbers) for spellings, *numbers in rows for spelling in spellings.split()}


def _gas(grams_per_mole: float) -> dict[str, Conversion]:
    per_mg = 24.055 / grams_per_mole  # litres in a mole at 20 °C and 101.325 kPa
    by_volume = (
        ("ppm ppmv umolmol", 1),
        ("ppb ppbv nmolmol", 1e-3),
        ("pct volpct pctvol", 1e4),
        ("ratio", 1e6),
    )
    return _table(*by_volume, ("mgm3", per_mg), ("ugm3", per_mg / 1000))


_BY_OWN_UNIT = {
    "°C": _table(
        ("c cel celsius degc degreec degreesc degreescelsius", 1),
        ("f fahrenheit degf degreef degreesf degreesfahrenheit", 5 / 9, -160 / 9),
        ("k kelvin", 1, -273.15),
    ),
    "%": _table(("pct pctrh rh rhpct percent", 1), ("ratio fraction", 100)),
    "m/s": _table(
        ("ms mps", 1),
        ("cms", 0.01),
        ("kmh kph", 1 / 3.6),
        ("mph", 0.44704),
        ("fpm ftmin", 0.00508),
        ("fts", 0.3048),
    ),
    "µg/m³": _table(("ugm3", 1), ("mgm3", 1e3), ("gm3", 1e6), ("kgm3", 1e9)),
    "lx": _table(("lx lux", 1), ("klx klux", 1e3), ("fc footcandles", 10.76391)),
    "Pa": _table(
        ("pa pascal", 1),
        ("hpa mbar", 100),
        ("kpa", 1e3),
        ("bar", 1e5),
        ("mmhg", 133.322387),
        ("inhg", 3386.389),
        ("psi", 6894.757),
        ("inh2o inwc", 249.0889),
        ("mmh2o", 9.80665),
    ),
    "m³/h": _table(
        ("m3h m3hr cmh", 1), ("m3min", 60), ("m3s", 3600), ("ls", 3.6), ("cfm ft3min", 1.699010796)
    ),
    "mS/cm": _table(("mscm dsm", 1), ("uscm", 1e-3)),
    "": _table(("count", 1)),
}
_BY_NAME = {
    "co2_ppm": _gas(44.01),
    "nh3_ppm": _gas(17.031),
    "h2s_ppm": _gas(34.081),
    "ch4_ppm": _gas(16.043),
    "ventilation_level": _table(("count pct percent", 1), ("ratio", 100)),
}


def units_of(quantity: Quantity) -> dict[str, Conversion]:
    """By the `folded` spelling of each unit."""
    return _BY_NAME.get(quantity.name.removeprefix("outdoor_")) or _BY_OWN_UNIT[quantity.unit]


@lru_cache(maxsize=1024)
def conversion(quantity: Quantity, unit: str) -> Conversion:
    """A blank unit is barncast's own, and `0.1 °C` is tenths. Raises ValueError with the cause."""
    if not unit.strip():
        return UNCHANGED
    multiple = _MULTIPLE.fullmatch(unit)
    factor, name = (float(multiple[1].replace(",", ".")), multiple[2]) if multiple else (1.0, unit)
    known = units_of(quantity).get("ratio" if name.strip() == "/" else folded(name))
    if known is None:
        raise ValueError(f"{unit[:60]!r} is not a unit of {quantity.label}")
    return Conversion(known.scale * factor, known.shift)


@lru_cache(maxsize=1024)
def error_codes(quantity: Quantity, convert: Conversion = UNCHANGED) -> tuple[float, ...]:
    """What sensors send in place of a measurement, to be matched before conversion.

    A probe's 85 °C arrives as 185 °F, while 85 °F is an ordinary day in a brooder.
    """
    codes = quantity.error_codes
    if convert == UNCHANGED:
        return (*codes, *COMMON_ERROR_CODES)
    converted = [round((code - convert.shift) / convert.scale, 6) for code in codes]
    if quantity.unit == "°C":
        codes = tuple(code for code in codes if not quantity.lowest <= convert(code) <= quantity.highest)
    return (*codes, *converted, *COMMON_ERROR_CODES)
