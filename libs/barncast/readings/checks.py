"""What makes a reading acceptable, whatever its format. Each `checked_` raises ValueError with the cause."""

import math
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
from barncast.titles import meaning
from barncast.units import UNCHANGED, Conversion, conversion, error_codes
from barncast.units import folded as folded

MAX_SERIES_PER_HOUSE = 10_000
MAX_CLOCK_SKEW_MS = 5 * MINUTE_MS

EARLIEST_MS = 978_307_200_000
"""The start of 2001. An unset clock counts up from 1970, 1980 or 2000."""
LATEST_MS = 7_258_118_400_000
"""The start of 2200."""

_SHOWN_LENGTH = 60
_DERIVED = {
    folded(name)
    for quantity in QUANTITIES
    if quantity.role is Role.DERIVED
    for name in (quantity.name, quantity.name.removesuffix("_c"))
}


def shown(text: str) -> str:
    """Input as a cause quotes it: short, and on one line."""
    return repr(text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…")


def checked_meaning(title: str, unit: str = "") -> tuple[Quantity, Conversion]:
    """The quantity that a title names, and the conversion from the unit in the title or beside it."""
    if not title.strip():
        raise ValueError("quantity is missing")
    known = meaning(title)
    if known is None:
        if folded(title) in _DERIVED:
            raise ValueError(f"{shown(title)} is computed by barncast, and is not taken as input")
        raise ValueError(f"{shown(title)} is not a known quantity in a known unit, such as temperature_c")
    convert = conversion(known.quantity, unit.strip() or known.unit)
    if known.unit and convert != conversion(known.quantity, known.unit):
        raise ValueError(f"the unit {shown(unit)} contradicts {shown(title)}")
    return known.quantity, convert


@lru_cache(maxsize=256)
def checked_quantity(title: str) -> Quantity:
    """For a title that must be in barncast's own unit."""
    quantity, convert = checked_meaning(title)
    if convert != UNCHANGED:
        raise ValueError(f"{shown(title)} is not a known quantity in barncast's unit, such as temperature_c")
    return quantity


def checked_series(farm: str, house: str, sensor: str, quantity: Quantity, directory: Directory) -> Path:
    """The path of a reading's series. A blank name is one that was not given."""
    farm, house, sensor = (
        optional_name("farm", farm),
        optional_name("house", house),
        optional_name("sensor", sensor),
    )
    outdoors = quantity.role is Role.OUTDOOR
    if not house and not (outdoors and farm):
        raise ValueError("house is missing")
    if sensor == WHOLE_HOUSE:
        raise ValueError(f"sensor {WHOLE_HOUSE!r} is reserved for the values of a whole house")
    return farm or directory.farm_of(house), OUTDOORS if outdoors else house, sensor, quantity.name


def optional_name(field: str, name: str) -> str:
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


def checked_value(
    quantity: Quantity, value: float, convert: Conversion = UNCHANGED, offset: float = 0
) -> float:
    """The value in barncast's unit, calibrated, and clipped if it overshoots a little.

    The cause reads on from the value itself.
    """
    if value in error_codes(quantity, convert):
        raise ValueError("is a sensor error code")
    value = convert(value) + offset
    if quantity.lowest <= value <= quantity.highest:
        return value
    if not math.isfinite(value):
        raise ValueError("is not finite")
    clipped = min(max(value, quantity.lowest), quantity.highest)
    if abs(value - clipped) > quantity.overshoot:
        possible = f"{quantity.lowest:,} to {quantity.highest:,} {quantity.unit}".rstrip()
        raise ValueError(f"is outside the possible range, {possible}")
    return float(clipped)


def plain_values(
    quantity: Quantity, values: Floats, convert: Conversion = UNCHANGED, offset: float | Floats = 0
) -> Bools:
    """Where `checked_value` gives `convert(value) + offset`, so that a long column need not call it."""
    converted = convert(values) + offset
    in_range = (quantity.lowest <= converted) & (converted <= quantity.highest)
    return in_range & ~np.isin(values, error_codes(quantity, convert))
