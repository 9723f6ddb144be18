"""Applies failures to the equipment and to the sensors' readings."""

from collections.abc import Sequence

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.simulation.estate import Estate
from barncast.simulation.sensors import displayed, instrument
from barncast.simulation.settings import Failure, FailureKind, SettingError
from barncast.stream.names import Path
from barncast.times import HOUR_MS

_LOAD_FIELDS = {
    FailureKind.FANS: "fans_work",
    FailureKind.HEATER: "heaters_work",
    FailureKind.MAINS: "mains_power",
}


class EquipmentFailure:
    def __init__(self, failure: Failure, estate: Estate) -> None:
        _check_place(failure, estate)
        self._failure = failure
        self._houses = [house for house, place in enumerate(estate.places) if failure.place in place]

    def apply(self, times_ms: Ints, loads: Records) -> None:
        """Changes `loads`, which is by time and house."""
        works = loads[_LOAD_FIELDS[self._failure.kind]]
        works[:, self._houses] &= ~self._failure.holds_at(times_ms)[:, None]


class SensorFailure:
    def __init__(self, failure: Failure, estate: Estate, series: Sequence[Path]) -> None:
        _check_place(failure, estate)
        self._failure = failure
        in_place = {column: path for column, path in enumerate(series) if failure.place in path[:2]}
        self._quantities = {
            column: quantity
            for column, (_, _, sensor, quantity) in in_place.items()
            if failure.sensor in (None, sensor)
        }
        if not self._quantities:
            sensors = ", ".join(sorted({path[2] for path in in_place.values()}))
            raise SettingError("failures", f"{failure.place} has no sensor {failure.sensor!r}; use {sensors}")
        self._stuck_at: dict[int, float] = {}

    def apply(self, times_ms: Ints, values: Floats) -> None:
        """Changes `values`, which is by time and series. NaN stands for no reading."""
        hit = np.flatnonzero(self._failure.holds_at(times_ms))
        if not len(hit):
            return
        for column, quantity in self._quantities.items():
            readings = values[hit, column]
            if self._failure.kind is FailureKind.DEAD:
                values[hit, column] = np.nan
            elif self._failure.kind is FailureKind.DRIFT:
                drift = instrument(quantity).drift_per_h * (times_ms[hit] - self._failure.start_ms) / HOUR_MS
                values[hit, column] = displayed(quantity, readings + drift)
            elif len(sent := hit[~np.isnan(readings)]):
                values[sent, column] = self._stuck_at.setdefault(column, values[sent[0], column])


def _check_place(failure: Failure, estate: Estate) -> None:
    if failure.place not in estate.farm_ids + estate.house_ids:
        farm, house = estate.places[-1]
        remedy = f"name a house up to {house} or a farm up to {farm}"
        raise SettingError("failures", f"{failure.place!r} is not simulated; {remedy}")
