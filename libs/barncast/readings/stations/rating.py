"""Writes a station's file again, as CSV, with the index beside each row."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from barncast.air.index import AirQuality, air_quality
from barncast.air.means import for_the_hour
from barncast.air.standards import POLLUTANTS, Period, Standard, pollutant_of
from barncast.arrays import Ints
from barncast.errors import InputError
from barncast.readings.mapping import Mapping
from barncast.readings.stations import writing
from barncast.readings.stations.hours import Earlier, read_hours
from barncast.readings.stations.sheet import Sheet, read_sheet
from barncast.readings.stations.titles import near_misses

_BLOCK_ROWS = 2**14
_NAMED_LINES = 10
_HIGH_SO2 = {"hj633-2012": 800, "epa-2024": 304}
"""Up to here, no 24-hour mean can count."""


@dataclass(frozen=True)
class Rating:
    standard: Standard
    period: Period
    mapping: Mapping
    units: Sequence[str] = ()
    by: Sequence[str] = ()
    unmonitored: Collection[str] = ()

    def write(self, path: Path, out: BinaryIO) -> list[str]:
        """Gives what the user should be told beside the table."""
        try:
            sheet = read_sheet(path, self.standard, self.period, self.units, self.mapping)
            earlier = self._earlier(sheet)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        out.write(writing.header(sheet.table.titles))

        blamed, counts = np.sort(np.fromiter(sheet.causes, np.int64)), Counter[str]()
        for start in range(0, len(sheet.table.lines), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            rated = self._rated(sheet, earlier, rows)
            own = blamed[slice(*blamed.searchsorted([rows.start, rows.stop]))].tolist()
            out.write(
                writing.rows(sheet.written(rows), rated, {row - start: sheet.causes[row] for row in own})
            )
            counts.update(above=int(rated.above_table.sum()), none=int((rated.aqi < 0).sum()))
        return [f"{path}: {remark}" for remark in self._remarks(sheet, blamed, counts)]

    def _earlier(self, sheet: Sheet) -> Earlier | None:
        """Only where the standard looks back from an hour."""
        given = sheet.concentrations
        columns = {"o3" if name == "o3_1h" else name: values for name, values in given.items()}
        if "so2" in columns and not (columns["so2"] > _HIGH_SO2.get(self.standard, np.inf)).any():
            del columns["so2"]
        if self.period == "hour" and self.standard == "epa-2024":
            hours = read_hours(sheet.table, self.by, self.mapping)
            sheet.blame({row: cause for row, cause in hours.causes.items() if row not in sheet.causes})
            return Earlier(hours, columns)
        if self.period == "hour" and "so2" in columns:
            with suppress(InputError):  # those rows are marked as above the table in any case
                hours = read_hours(sheet.table, self.by, self.mapping)
                return Earlier(hours, columns) if hours.is_timed else None
        return None

    def _rated(self, sheet: Sheet, earlier: Earlier | None, rows: slice) -> AirQuality:
        means = {name: values[rows] for name, values in sheet.concentrations.items()}
        if earlier:
            stated = {name: means.pop(name) for name in ("o3_8h", "so2_24h") if name in means}
            newest = {"o3" if name == "o3_1h" else name: values for name, values in means.items()}
            newest = {name: values for name, values in newest.items() if name in earlier.names}
            for name, values in for_the_hour(partial(earlier.of, rows), self.standard, newest).items():
                # Earlier hours stand in for a blank one, but give no index to a negative one.
                means[name] = np.where(newest[pollutant_of(name)] < 0, np.nan, values)
            for name, values in stated.items():
                means[name] = np.where(np.isnan(values), means.get(name, np.nan), values)
        return air_quality(means, self.standard, self.period, self.unmonitored)

    def _remarks(self, sheet: Sheet, blamed: Ints, counts: Counter[str]) -> Iterator[str]:
        for title in near_misses(sheet.table.titles):
            yield f"the column {title!r} is not rated; to rate it, title it like PM2.5 or CO (mg/m3)"
        unrated, wanted = ("o3_8h", "O3_1h") if self.period == "hour" else ("o3_1h", "O3_8h")
        is_skipped = self.standard == "hj633-2026" or (self.standard, self.period) == ("hj633-2012", "hour")
        if is_skipped and unrated in sheet.titles and wanted.lower() not in sheet.titles:
            yield (
                f"the column {sheet.titles[unrated]!r} is not rated: "
                f"for each {self.period}, {self.standard} takes {wanted}"
            )
        for row in blamed[:_NAMED_LINES].tolist():
            yield f"line {sheet.table.lines[row]}: {sheet.causes[row]}"
        if len(blamed) > _NAMED_LINES:
            yield f"{len(blamed) - _NAMED_LINES:,} more lines have a fault; the column note names each"
        rows = len(sheet.table.lines)
        if 2 * counts["above"] > rows > 1:
            units = (
                "ppm for CO and O3, ppb for SO2 and NO2" if self.standard == "epa-2024" else "mg/m³ for CO"
            )
            yield (
                f"{counts['above']:,} of {rows:,} rows are above the table. Check the units: {self.standard} "
                f"takes {units}, and µg/m³ for the rest. Name another like --unit CO=ug/m3"
            )
        if 2 * counts["none"] > rows and (self.standard, self.period) == ("epa-2024", "hour"):
            yield (
                f"{counts['none']:,} of {rows:,} rows have no index: epa-2024 needs 2 of the last 3 hours "
                "for dust, and 6 of 8 for CO and O3. If the rows hold such means already, pass --period day"
            )
        absent = [
            name
            for name in POLLUTANTS
            if name not in self.unmonitored and not any(key.startswith(name) for key in sheet.concentrations)
        ]
        if counts["none"] and absent and self.standard == "hj633-2026":
            yield (
                f"{counts['none']:,} of {rows:,} rows have no index: up to 100, hj633-2026 needs every "
                f"pollutant. To excuse those that are not monitored, pass --unmonitored {','.join(absent)}"
            )
