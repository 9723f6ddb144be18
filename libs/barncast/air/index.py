"""The air quality index of many rows at once, exactly as each standard defines it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from barncast.air.bands import NONE, Bands, fixed
from barncast.air.standards import (
    CATEGORIES,
    CATEGORY_TOPS,
    INPUTS,
    POLLUTANTS,
    STANDARDS,
    SUB_INDEXES,
    TABLES,
    Period,
    Standard,
    pollutant_of,
)
from barncast.arrays import Bools, Ints
from barncast.errors import InputError

PRIMARY_TEXT = tuple(
    ";".join(name for bit, name in enumerate(POLLUTANTS) if bits >> bit & 1)
    for bits in range(2 ** len(POLLUTANTS))
)


@dataclass(frozen=True)
class AirQuality:
    """A value for each row. An index is `NONE` where the standard gives none."""

    standard: Standard
    aqi: Ints
    sub_indexes: dict[str, Ints]
    """By the names in `SUB_INDEXES`."""
    above_table: Bools
    """A concentration is past its table's last breakpoint."""
    missing_bits: Ints
    """A bit for each of `POLLUTANTS` that has no sub-index. `PRIMARY_TEXT` spells them."""

    @cached_property
    def category_codes(self) -> Ints:
        """From 0 to 5, or `NONE`."""
        tops = np.array([NONE, *CATEGORY_TOPS])
        return np.asarray((self.aqi > tops[:, None]).sum(axis=0, dtype=np.int8) + NONE)

    @cached_property
    def primary_bits(self) -> Ints:
        bits = np.zeros(len(self.aqi), np.uint8)
        for name, indexes in self.sub_indexes.items():
            bits |= (indexes == self.aqi) * _bit_of(name)
        return bits * (self.aqi > (NONE if self.standard == "epa-2024" else CATEGORY_TOPS[0]))

    @property
    def category(self) -> list[str]:
        return np.array([*CATEGORIES[self.standard], ""])[self.category_codes].tolist()

    @property
    def primary(self) -> list[str]:
        """Pollutants that tie are joined by `;`."""
        return np.array(PRIMARY_TEXT)[self.primary_bits].tolist()


def air_quality(
    concentrations: Mapping[str, ArrayLike],
    standard: Standard,
    period: Period,
    unmonitored: Collection[str] = (),
) -> AirQuality:
    """Takes columns by the names in `INPUTS`, in the standard's units and over its averaging periods.

    NaN and negative values are missing. HJ 633-2026 withholds an index of 100 or less while a pollutant is
    missing, unless that is `unmonitored`. `barncast.air.means` averages hourly values.
    """
    for name, known in (
        (standard, STANDARDS),
        (period, ("hour", "day")),
        *((name, INPUTS) for name in concentrations),
        *((name, POLLUTANTS) for name in unmonitored),
    ):
        if name not in known:
            raise InputError(f"{name!r} is not one of {', '.join(known)}")
    columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(one, float)) for one in concentrations.values()))
    sheet = _Sheet(dict(zip(concentrations, map(fixed, columns), strict=True)), TABLES[standard])
    if standard == "epa-2024":
        _rate_in_the_us(sheet)
    else:
        _rate_in_china(sheet, period, is_2012=standard == "hj633-2012")
    aqi = np.maximum.reduce(list(sheet.indexes.values()))
    missing_bits = np.full(len(aqi), 2 ** len(POLLUTANTS) - 1, np.uint8)
    for name, indexes in sheet.indexes.items():
        missing_bits &= ~((indexes >= 0) * _bit_of(name))
    if standard == "hj633-2026":
        needed = sum(1 << bit for bit, name in enumerate(POLLUTANTS) if name not in unmonitored)
        aqi[(missing_bits & needed > 0) & (aqi <= 100)] = NONE
    return AirQuality(standard, aqi, sheet.indexes, sheet.above_table, missing_bits)


def _bit_of(name: str) -> np.uint8:
    return np.uint8(1 << POLLUTANTS.index(pollutant_of(name)))


class _Sheet:
    def __init__(self, given: dict[str, Ints], tables: dict[str, Bands]) -> None:
        blank = np.full(max(map(len, given.values()), default=0), NONE)
        self._given, self._blank, self._tables = given, blank, tables
        self.indexes: dict[str, Ints] = dict.fromkeys(SUB_INDEXES, blank)
        self.above_table: Bools = np.zeros(len(blank), bool)

    def look_up(self, name: str, row: str) -> Ints:
        return self._tables[row].index(self._given[name]) if name in self._given else self._blank

    def rate(self, name: str, row: str, is_capped: bool = True) -> Bools:
        """Sets a sub-index. Gives the rows that are above its table."""
        if name not in self._given:
            return self._blank != NONE
        indexes, table = self.look_up(name, row), self._tables[row]
        is_above = indexes >= table.top_index
        is_above[is_above] = table.is_above(self._given[name][is_above])
        self.indexes[name] = np.minimum(indexes, table.top_index) if is_capped else indexes
        return is_above

    def replace(self, name: str, rows: Bools, indexes: Ints | int) -> None:
        if rows.any():
            self.indexes[name] = np.where(rows, indexes, self.indexes[name])


def _rate_in_china(sheet: _Sheet, period: Period, is_2012: bool) -> None:
    for name, row in (("pm25", "pm25"), ("pm10", "pm10"), ("no2", f"no2_{period}"), ("co", f"co_{period}")):
        sheet.above_table |= sheet.rate(name, row)

    is_above = sheet.rate("so2", f"so2_{period}")
    if is_2012 and period == "hour":
        of_day = np.minimum(sheet.look_up("so2_24h", "so2_day"), 500)
        sheet.replace("so2", is_above & (of_day >= 0), of_day)
    sheet.above_table |= is_above

    if is_2012 or period == "hour":
        sheet.above_table |= sheet.rate("o3_1h", "o3_1h")
    if period == "day":
        sheet.above_table |= (is_above := sheet.rate("o3_8h", "o3_8h"))
        if is_2012 and is_above.any():
            # The highest hour stands in. Where that is unknown, it is at least the 8-hour mean.
            at_least = np.minimum(sheet.look_up("o3_8h", "o3_1h"), 500)
            sheet.replace("o3_8h", is_above, np.where(sheet.indexes["o3_1h"] >= 0, NONE, at_least))


def _rate_in_the_us(sheet: _Sheet) -> None:
    for name in ("pm25", "pm10", "no2", "co", "o3_1h"):
        sheet.above_table |= sheet.rate(name, name, is_capped=False)

    sheet.replace("o3_1h", sheet.indexes["o3_1h"] <= 100, NONE)
    sheet.above_table |= (is_above := sheet.rate("o3_8h", "o3_8h"))
    sheet.replace("o3_8h", is_above, 301)
    sheet.replace("o3_8h", is_above & (sheet.indexes["o3_1h"] >= 0), NONE)

    # From 305 ppb on, only the 24-hour mean can take SO2 past 200.
    sheet.above_table |= sheet.rate("so2", "so2")
    of_day = sheet.look_up("so2_24h", "so2")
    sheet.replace("so2", sheet.indexes["so2"] > 200, 200)
    sheet.replace("so2", of_day > 200, of_day)
    sheet.above_table |= of_day > 500
