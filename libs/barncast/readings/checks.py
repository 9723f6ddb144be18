"""What makes a reading acceptable, whatever its format. Each `checked_` raises ValueError with the cause."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from barncast.arrays import Bools, Floats
from barncast.errors import InputError
from barncast.farms.directory import Directory
from barncast.farms.settings import checked_name
from barncast.quantities import QUANTITIES, Quantity, Role
from barncast.stream.names import HOUSE, OUTDOORS, WHOLE_HOUSE, Path
from barncast.times import MINUTE_MS

COMMON_ERROR_CODES = (-999.0, -9999.0)
MAX_SERIES_PER_HOUSE = 10_000
MAX_CLOCK_SKEW_MS = 5 * MINUTE_MS

EARLIEST_MS = 978_307_200_000
"""The start of 2001. An unset clock counts up from 1970, 1980 or 2000."""
LATEST_MS = 7_258_118_400_000
"""The start of 2200."""

_SHOWN_LENGTH = 60
_PUNCTUATION = re.compile(r"[\s_\-./()\[\]°\ufeff]")


def shown(text: str) -> str:
    """Input as a cause quotes it: short, and on one line."""
    return repr(text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…")


def folded(title: str) -> str:
    """Drops what differs between spellings of one title, such as `PM2.5 (µg/m³)` and `pm25_ugm3`."""
    plain = unicodedata.normalize("NFKC", title).lower()
    return _PUNCTUATION.sub("", plain).replace("%", "pct").replace("\N{GREEK SMALL LETTER MU}", "u")


def _spellings(quantity: Quantity) -> set[str]:
    """With or without the suffix, and with or without the unit after that."""
    stem, _, suffix = quantity.name.rpartition("_")
    if not (stem and quantity.unit):
        return {folded(quantity.name)}
    return {folded(name + unit) for name in (stem, quantity.name) for unit in ("", suffix, quantity.unit)}


_QUANTITY_OF = {spelling: quantity for quantity in QUANTITIES for spelling in _spellings(quantity)}


@lru_cache(maxsize=256)
def checked_quantity(title: str) -> Quantity:
    if not title.strip():
        raise ValueError("quantity is missing")
    quantity = _QUANTITY_OF.get(folded(title))
    if quantity is None:
        raise ValueError(f"{shown(title)} is not a known quantity in barncast's unit, such as temperature_c")
    if quantity.role is Role.DERIVED:
        raise ValueError(f"{shown(title)} is computed by barncast, and is not taken as input")
    return quantity


def checked_series(farm: str, house: str, sensor: str, quantity: Quantity, directory: Directory) -> Path:
    """The path of a reading's series. A blank name is one that was not given."""
    farm, house, sensor = _optional("farm", farm), _optional("house", house), _optional("sensor", sensor)
    outdoors = quantity.role is Role.OUTDOOR
    if not house and not (outdoors and farm):
        raise ValueError("house is missing")
    if sensor == WHOLE_HOUSE:
        raise ValueError(f"sensor {WHOLE_HOUSE!r} is reserved for the values of a whole house")
    return farm or directory.farm_of(house), OUTDOORS if outdoors else house, sensor, quantity.name


def _optional(field: str, name: str) -> str:
    try:
        return checked_name(name) if name.strip() else ""
    except ValueError as error:
        raise ValueError(f"{field} {shown(name)} {error}") from None


def refuse_crowded_houses(series: Collection[Path]) -> None:
    """Guards against a counter or a time in place of the sensor's name."""
    if len(series) > MAX_SERIES_PER_HOUSE:
        (farm, house), count = Counter(path[:HOUSE] for path in series).most_common(1)[0]
        if count > MAX_SERIES_PER_HOUSE:
            raise InputError(
                f"{house or farm!r} has more than {MAX_SERIES_PER_HOUSE:,} series; give each sensor one name"
            )


def checked_time(time_ms: int, latest_ms: int) -> int:
    """The cause reads on from the time itself."""
    if time_ms < EARLIEST_MS:
        raise ValueError("is before 2001: the clock is not set")
    if time_ms > latest_ms:
        raise ValueError("is in the future")
    return time_ms


def checked_value(quantity: Quantity, value: float) -> float:
    """The value, clipped if it overshoots a little. The cause reads on from the value itself."""
    if value in quantity.error_codes or value in COMMON_ERROR_CODES:
        raise ValueError("is a sensor error code")
    if quantity.lowest <= value <= quantity.highest:
        return value
    if not math.isfinite(value):
        raise ValueError("is not finite")
    clipped = min(max(value, quantity.lowest), quantity.highest)
    if abs(value - clipped) > quantity.overshoot:
        possible = f"{quantity.lowest:,} to {quantity.highest:,} {quantity.unit}".rstrip()
        raise ValueError(f"is outside the possible range, {possible}")
    return float(clipped)


def plain_values(quantity: Quantity, values: Floats) -> Bools:
    """Where `checked_value` would return the value as it is, so that a long column need not call it."""
    in_range = (quantity.lowest <= values) & (values <= quantity.highest)
    return in_range & ~np.isin(values, (*quantity.error_codes, *COMMON_ERROR_CODES))
