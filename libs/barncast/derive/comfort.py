"""What the animals feel: apparent temperature, THI and dew point."""

from collections.abc import Callable, Iterator

import numpy as np

from barncast.arrays import Bools, Floats, Ints, Records
from barncast.derive import formulas
from barncast.derive.part import MISSING, Derived, Part
from barncast.farms.species import SPECIES, SPECIES_CODE, Mode
from barncast.quantities import CODE, HUMIDITY, TEMPERATURE
from barncast.stream.block import VALUE, Block, Quality

_AIR_SPEED = CODE["air_speed_ms"]
_DRY_BULB_SHARE = np.array([species.thi_dry_bulb_share for species in SPECIES])
_STILL_AIR = np.array((-1, Quality.STILL_AIR, 0, 0, 0), VALUE)


class Comfort(Part):
    def derive(self, block: Block) -> Iterator[Derived]:
        # A place is a sensor or a whole house, in one frame, that has a temperature.
        nodes = self.names.nodes.take(block.rows["series"])
        places = np.flatnonzero(nodes["quantity"] == TEMPERATURE)
        frame_of_place = block.frame_of_row[places]
        frames, sensors = block.frames.take(frame_of_place), nodes["parent"][places]
        temperature = block.rows.take(places)
        humidity = _beside(places, block, nodes, HUMIDITY, MISSING)
        air_speed = _beside(places, block, nodes, _AIR_SPEED, _STILL_AIR)

        def derived(
            quantity: str,
            where: Bools,
            formula: Callable[..., Floats],
            inputs: list[Records],
            *extra: Records,
        ) -> Derived:
            rows = _apply(formula, [one.compress(where) for one in inputs], [one[where] for one in extra])
            known = ~np.isnan(rows["value"])
            rows = rows.compress(known)
            rows["series"] = self.names.series(sensors[where][known], CODE[quantity])
            return Derived(rows, frame_of_place[where][known])

        broilers = (frames["species"] == SPECIES_CODE["broiler"]) & (frames["mode"] == Mode.STOCKED)
        houses, air = nodes["whole_house"][places], [temperature, humidity]
        yield derived(
            "apparent_temperature_c",
            broilers,
            formulas.apparent_temperature_c,
            [*air, air_speed],
            frames["age_days"],
        )
        yield derived("thi", houses, formulas.thi, air, _DRY_BULB_SHARE[frames["species"]])
        yield derived("dew_point_c", houses, formulas.dew_point_c, air)


def _beside(places: Ints, block: Block, nodes: Records, quantity: int, default: Records) -> Records:
    """For each place, its own row of a quantity; else its house's; else the default."""
    frame_of_row = block.frame_of_row
    theirs = np.flatnonzero(nodes["quantity"] == quantity)
    house_wide = theirs[nodes["whole_house"][theirs]]
    of_house = np.full(len(block.frames), -1)
    of_house[frame_of_row[house_wide]] = house_wide

    # A frame's rows are in the order of their names, so each sensor's are next to each other.
    sensor_in_frame = np.cumsum(np.diff(frame_of_row << 32 | nodes["parent"], prepend=-1) != 0)
    of_sensor = np.full(len(nodes) + 1, -1)
    of_sensor[sensor_in_frame[theirs]] = theirs

    own, houses = of_sensor[sensor_in_frame[places]], of_house[frame_of_row[places]]
    rows = block.rows.take(np.where(own >= 0, own, houses))
    rows["quality"][own < 0] |= Quality.HOUSE_AIR
    rows[houses < 0] = default
    return rows


def _apply(formula: Callable[..., Floats], inputs: list[Records], extra: list[Records]) -> Records:
    """A formula over the filtered values, and over the measured ones. It inherits every input's flags."""
    rows = np.empty(len(inputs[0]), VALUE)
    rows["quality"] = np.bitwise_or.reduce([one["quality"] for one in inputs])
    rows["value"] = formula(*(one["value"].copy() for one in inputs), *extra)
    for column in ("measured", "last"):
        # Only the temperature must be new, or a slow anemometer would blank most windows.
        others = (np.where(np.isnan(one[column]), one["value"], one[column]) for one in inputs[1:])
        rows[column] = formula(inputs[0][column].copy(), *others, *extra)
    return rows
