"""Many broiler houses with six series each, and a reading a minute."""

from datetime import UTC, datetime

import numpy as np

from barncast.arrays import Floats
from barncast.farms.config import Farm, FarmChange
from barncast.stream.block import READING, Block
from barncast.stream.log import heartbeat, live_block
from barncast.stream.names import Names
from barncast.times import DAY_MS, HEARTBEAT_MS, MINUTE_MS

LEVELS = {
    "temperature_c": 21,
    "humidity_pct": 60,
    "co2_ppm": 2000,
    "nh3_ppm": 9,
    "air_speed_ms": 0.5,
    "pm25_ugm3": 200,
}
HOUSES_PER_FARM = 5


class Fleet:
    def __init__(self, houses: int, start_ms: int) -> None:
        self.places = [(f"farm{house // HOUSES_PER_FARM}", f"house{house}") for house in range(houses)]
        self.names, self._start_ms, self._random = Names(), start_ms, np.random.default_rng(houses)
        self._series = np.array(
            [[self.names.id((*place, "probe", name)) for name in LEVELS] for place in self.places]
        )

    def farms(self) -> list[FarmChange]:
        batch = {
            "placed": datetime.fromtimestamp(self._start_ms / 1000, UTC).date(),
            "animals": 30_000,
            "age_days": 35,
        }
        settings = []
        for first in range(0, len(self.places), HOUSES_PER_FARM):
            places = self.places[first : first + HOUSES_PER_FARM]
            houses = [{"id": house, "species": "broiler", "batches": [batch]} for _, house in places]
            settings.append(Farm.model_validate({"id": places[0][0], "house": houses}))
        return [FarmChange(version=1, farm=farm) for farm in settings]

    def values(self, time_ms: int, houses: int) -> Floats:
        """By house and quantity: a daily cycle, and noise."""
        cycle = 0.04 * np.sin(2 * np.pi * time_ms / DAY_MS)
        return (self._random.normal(1 + cycle, 0.01, (houses, len(LEVELS))) * list(LEVELS.values())).round(2)

    def minute(self, minute: int) -> list[Block]:
        """One minute of the `readings` log. Each house reports once, and between heartbeats."""
        blocks = []
        for beat, series in enumerate(np.array_split(self._series, MINUTE_MS // HEARTBEAT_MS)):
            time_ms = self._start_ms + minute * MINUTE_MS + beat * HEARTBEAT_MS
            readings = np.empty(series.shape, READING)
            readings["series"], readings["time_ms"], readings["value"] = (
                series,
                time_ms,
                self.values(time_ms, len(series)),
            )
            blocks += [heartbeat(time_ms - HEARTBEAT_MS, time_ms), live_block(readings.ravel(), self.names)]
        return blocks
