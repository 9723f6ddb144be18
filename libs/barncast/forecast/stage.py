"""The stage that forecasts each house's values."""

from collections.abc import Iterator

import numpy as np

from barncast.arrays import Ints, Records, run_starts
from barncast.forecast.anchors import ANCHORS
from barncast.forecast.forecaster import BLANK_SERIES, INPUT, Memory, forecast
from barncast.forecast.history import BLANK_DETAILS, BLANK_LEVELS, DETAIL_HOURS, HOUR, LEVEL_HOURS
from barncast.forecast.ridge import BLANK_MODEL
from barncast.forecast.storage import Parts, SeparateParts, Slots
from barncast.forecast.trajectory import Forecasts
from barncast.quantities import CODE, HUMIDITY, QUANTITIES, TEMPERATURE, Role
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic
from barncast.stream.state import Saved
from barncast.times import STEP_MS

_OUTDOOR_TEMPERATURE = CODE["outdoor_temperature_c"]
_IS_FORECAST = np.array([quantity.role in (Role.MEASURED, Role.DERIVED) for quantity in QUANTITIES])
_LOWEST = np.array([quantity.lowest for quantity in QUANTITIES])
_HIGHEST = np.array([quantity.highest for quantity in QUANTITIES])
_FIRST_STEP = np.sqrt([quantity.noise for quantity in QUANTITIES])


class Forecast(Stage):
    """Gives every measured or derived value of a whole house a trajectory. See `docs/forecasts.md`."""

    name = "forecast"
    source = Topic.DERIVED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._slots = Slots(names)
        self.state["series"] = self._series = Parts(self._slots, BLANK_SERIES, 1)
        self.state["levels"] = self._levels = Parts(self._slots, BLANK_LEVELS, LEVEL_HOURS)
        self.state["details"] = self._details = Parts(self._slots, BLANK_DETAILS, DETAIL_HOURS)
        self.state["models"] = self._models = SeparateParts(self._slots, BLANK_MODEL, ANCHORS)

    def step(self, block: Block) -> Iterator[tuple[Topic, Forecasts]]:
        nodes = self.names.nodes[block.rows["series"]]
        wanted = nodes["whole_house"] & ~nodes["outdoors"] & _IS_FORECAST[nodes["quantity"]]
        if not wanted.any():
            return
        rows, frame_of_row = block.rows[wanted], block.frame_of_row[wanted]
        frames = block.frames.take(frame_of_row)
        inputs = self._inputs(rows, frames, nodes["quantity"][wanted])
        memory = Memory(self._series.rows, self._levels.rows, self._details.rows, self._models.rows)
        bands, refitted = forecast(memory, inputs, run_starts(frame_of_row))
        self._touch(inputs, refitted)
        yield Topic.FORECASTS, Forecasts(rows["series"].copy(), frames["time_ms"].copy(), bands)

    def adopt(self, records: list[tuple[str, Saved]]) -> None:
        """Takes another stage's whole state of one house instead of its own, if that saw more windows."""
        series = [saved for piece, saved in records if piece == "series"]
        if not series:
            return
        house = self.names.id(series[0].owner)
        theirs = np.frombuffer(series[-1].data, BLANK_SERIES.dtype)["windows"].sum()
        if theirs > self._series.rows["windows"][self._slots.within(house)].sum():
            for name, parts in self.state.items():
                if isinstance(parts, Parts):
                    parts.replace(house, (saved for piece, saved in records if piece == name))

    def _inputs(self, rows: Records, frames: Records, quantities: Ints) -> Records:
        """Each row with its frame's context, its slots and its quantity's constants."""
        houses, slots = frames["house"], self._slots
        inputs = np.empty(len(rows), INPUT)
        inputs["slot"] = slots.assign(houses, quantities)
        with_station = houses[~np.isnan(frames["outdoor_temperature_c"])]
        slots.assign(with_station, np.full(len(with_station), _OUTDOOR_TEMPERATURE))
        inputs["partner"] = slots.of_house[houses, np.where(quantities == TEMPERATURE, HUMIDITY, TEMPERATURE)]
        inputs["outdoor"] = slots.of_house[houses, _OUTDOOR_TEMPERATURE]

        measured = ~np.isnan(rows["measured"])
        inputs["level"] = np.where(measured, rows["measured"], rows["value"])
        inputs["last"] = np.where(measured & ~np.isnan(rows["last"]), rows["last"], rows["measured"])
        inputs["outdoor_level"] = frames["outdoor_temperature_c"]
        inputs["window"] = frames["time_ms"] // STEP_MS
        inputs["mode"], inputs["age_days"] = frames["mode"], frames["age_days"]
        inputs["first_step"] = _FIRST_STEP[quantities]
        inputs["lowest"], inputs["highest"] = _LOWEST[quantities], _HIGHEST[quantities]
        return inputs

    def _touch(self, inputs: Records, refitted: Ints) -> None:
        slots, hours = inputs["slot"], inputs["window"] // HOUR
        with_station = ~np.isnan(inputs["outdoor_level"])
        self._series.touch(slots, 0)
        self._levels.touch(slots, hours % LEVEL_HOURS)
        self._levels.touch(inputs["outdoor"][with_station], hours[with_station] % LEVEL_HOURS)
        self._details.touch(slots, hours % DETAIL_HOURS)
        self._models.touch(refitted[:, 0], refitted[:, 1])
