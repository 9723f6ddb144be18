"""The air quality index of each house, and of the air outside it. See `docs/air-quality.md`."""

from collections.abc import Iterator

import numpy as np

from barncast.air.index import air_quality
from barncast.air.means import for_the_hour
from barncast.air.places import Places
from barncast.air.samples import samples
from barncast.air.standards import POLLUTANTS, STANDARDS, Standard, own_unit_ugm3
from barncast.arrays import Floats, Records, kernel
from barncast.derive.air_hours import BLANK_PLACE, hourly_means
from barncast.derive.part import MISSING, Derived, Part
from barncast.farms.config import Farm, FarmChange
from barncast.quantities import CODE
from barncast.stream.block import Block, Quality
from barncast.stream.names import Names
from barncast.stream.state import Table, blank_row
from barncast.times import HOUR_MS, NEVER

_DEFAULT = STANDARDS.index(Farm.model_fields["aqi_standard"].default)
_FARM = blank_row(standard=_DEFAULT, outdoor_ms=NEVER, outdoor_aqi=np.nan, outdoor_quality=0)


class AirQualityIndex(Part):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._places = self.state["air"] = Places(names, BLANK_PLACE)
        self._farms = self.state["air_farms"] = Table(names, _FARM)

    def change(self, change: FarmChange) -> None:
        farm = self.names.id((change.farm.id,))
        self._farms.rows["standard"][farm] = STANDARDS.index(change.farm.aqi_standard)
        self._farms.touch(np.array([farm]))

    def derive(self, block: Block) -> Iterator[Derived]:
        places = self.names.nodes.take(block.frames["house"])
        own = np.full(len(block.frames), MISSING)
        frames, ugm3 = samples(block, self.names)
        if len(frames):
            slots = self._places.claim(block.frames["house"][frames])
            hours = hourly_means(self._places.rows, slots, block.frames["time_ms"][frames], ugm3)
            standards = self._farms.rows["standard"][places["farm"][frames]]
            monitored = np.packbits((hours >= 0).any(axis=1), axis=0, bitorder="little")[0]
            for standard, bits in set(zip(standards.tolist(), monitored.tolist(), strict=True)):
                alike = (standards == standard) & (monitored == bits)
                own[frames[alike]] = _rated(hours[:, :, alike], STANDARDS[standard], bits)

        outdoor = np.full(len(block.frames), MISSING)
        _share_outdoors(block.frames, places, own, self._farms.rows, outdoor)
        self._farms.touch(places["farm"][frames[places["outdoors"][frames]]])
        own[places["outdoors"]] = MISSING
        yield self.for_houses(block, CODE["aqi"], own)
        yield self.for_houses(block, CODE["outdoor_aqi"], outdoor)


def _rated(hours_ugm3: Floats, standard: Standard, monitored_bits: int) -> Records:
    """A pollutant that a place has not measured for a day counts as one that it does not monitor."""
    hours = {
        name: hours_ugm3[bit] / own_unit_ugm3(standard, name)
        for bit, name in enumerate(POLLUTANTS)
        if monitored_bits >> bit & 1
    }
    newest = {name: values[0] for name, values in hours.items()}
    means = for_the_hour(lambda name, count: hours[name][:count], standard, newest)
    rated = air_quality(means, standard, "hour", set(POLLUTANTS) - set(hours))
    rows = np.full(len(rated.aqi), MISSING)
    rows["value"] = rows["measured"] = rows["last"] = np.where(rated.aqi < 0, np.nan, rated.aqi)
    rows["quality"] = (rated.missing_bits > 0) * int(Quality.FEW_POLLUTANTS)
    rows["quality"] |= rated.above_table * int(Quality.ABOVE_TABLE)
    return rows


@kernel
def _share_outdoors(frames: Records, places: Records, own: Records, farms: Records, outdoor: Records) -> None:
    """Gives each frame its station's latest index, if that is from the hour up to the frame."""
    for at in range(len(frames)):
        farm, time_ms = farms[places[at].farm], frames[at].time_ms
        if places[at].outdoors and not np.isnan(own[at].value):
            farm.outdoor_ms, farm.outdoor_aqi, farm.outdoor_quality = time_ms, own[at].value, own[at].quality
        if 0 <= time_ms - farm.outdoor_ms <= HOUR_MS:
            row = outdoor[at]
            row.value, row.measured, row.last = farm.outdoor_aqi, farm.outdoor_aqi, farm.outdoor_aqi
            row.quality = farm.outdoor_quality
