"""The stage that forecasts each house's values."""

from collections.abc import Iterator

import numpy as np

from barncast.arrays import Bools, Floats, Ints, Records, run_starts
from barncast.farms.config import FarmChange
from barncast.forecast.anchors import ANCHORS
from barncast.forecast.assignments import Assignments
from barncast.forecast.consulting import Consultation
from barncast.forecast.drafting import Excerpts, draft
from barncast.forecast.finishing import finish
from barncast.forecast.history import (
    BLANK_DETAILS,
    BLANK_LEVELS,
    DETAIL_CHUNKS,
    DETAIL_WINDOWS,
    HOUR,
    LEVEL_HOURS,
)
from barncast.forecast.memory import BLANK_SERIES, INPUT, Memory
from barncast.forecast.next_day import NextDay, merged
from barncast.forecast.perceptron import pretrained
from barncast.forecast.ridge import BLANK_MODEL
from barncast.forecast.shelf import Shelf
from barncast.forecast.storage import Parts, SeparateParts, Slots
from barncast.forecast.trajectory import CHECKS, HORIZONS_MIN, MODEL, Fallback, Forecasts, Review, Standing
from barncast.quantities import CODE, HUMIDITY, QUANTITIES, TEMPERATURE
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic
from barncast.stream.state import Saved
from barncast.times import STEP_MS

IS_FORECAST = np.array([quantity.is_forecast for quantity in QUANTITIES])
FIRST_STEP = np.sqrt([quantity.noise for quantity in QUANTITIES])
_OUTDOOR_TEMPERATURE = CODE["outdoor_temperature_c"]
_LOWEST = np.array([quantity.lowest for quantity in QUANTITIES])
_HIGHEST = np.array([quantity.highest for quantity in QUANTITIES])
_BATCH_FRAMES = 4096
"""Fills a GPU, and bounds the memory for drafts and histories."""


class Forecast(Stage):
    """Gives every measured or derived value of a whole house a trajectory. See `docs/forecasts.md`."""

    name = "forecast"
    source = Topic.DERIVED

    def __init__(self, names: Names, shelf: Shelf | None = None) -> None:
        super().__init__(names)
        self.shelf = shelf or Shelf()
        """The driver may put another here between batches."""
        self._network = pretrained()
        self._slots = Slots(names)
        self.state["series"] = self._series = Parts(self._slots, BLANK_SERIES, 1)
        self.state["levels"] = self._levels = Parts(self._slots, BLANK_LEVELS, LEVEL_HOURS)
        self.state["details"] = self._details = Parts(self._slots, BLANK_DETAILS, DETAIL_CHUNKS)
        self.state["models"] = self._models = SeparateParts(self._slots, BLANK_MODEL, ANCHORS)
        self.state["assignments"] = self.assignments = Assignments()
        self._next_day = NextDay(names)
        self.state |= self._next_day.state

    def change(self, change: FarmChange) -> None:
        self.assignments.change(change)
        self._next_day.change(change)

    def step(self, block: Block) -> Iterator[tuple[Topic, Forecasts]]:
        nodes = self.names.nodes[block.rows["series"]]
        rows = np.flatnonzero(nodes["whole_house"] & ~nodes["outdoors"] & IS_FORECAST[nodes["quantity"]])
        next_day = self._next_day.step(block, self.shelf.next_day)
        if not len(rows) and not next_day:
            return
        review = Review(np.empty(len(rows), np.int8), [], np.zeros((len(QUANTITIES), ANCHORS, 2), CHECKS))
        forecasts = Forecasts(
            series=block.rows["series"][rows],
            origin_ms=block.frames["time_ms"][block.frame_of_row[rows]],
            bands=np.empty((len(rows), 3, len(HORIZONS_MIN)), np.float32),
            model=np.full(len(rows), None),
            review=review,
        )
        forecasts.model.fill(MODEL)
        for name, served in self._by_model(nodes["house"][rows]) if len(rows) else ():
            consultation = Consultation(name, self.shelf[name]) if name else Consultation()
            is_news = np.zeros(len(rows), bool)
            starts = run_starts(block.frame_of_row[rows[served]])
            for part in np.split(served, starts[_BATCH_FRAMES::_BATCH_FRAMES]):
                outcome = self._forecast(block, rows[part], consultation, review.checks)
                forecasts.bands[part], review.standings[part], is_news[part] = outcome
            forecasts.model[served[review.standings[served] == Standing.SERVING]] = name
            for standing in (Standing.WORSE, Standing.LACKS_INPUT, Standing.UNUSABLE):
                if len(lost := forecasts.series[is_news & (review.standings == standing)]):
                    review.fallbacks.append(Fallback(name, standing, consultation.cause(standing), lost))
        if next_day:
            forecasts = merged(forecasts, block.frame_of_row[rows], *next_day)
        yield Topic.FORECASTS, forecasts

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

    def _by_model(self, houses: Ints) -> Iterator[tuple[str, Ints]]:
        """Each model's name, or an empty one, with the places of the houses that it serves."""
        newest = self.shelf.newest or ""
        if not self.assignments.models:
            yield newest, np.arange(len(houses))
            return
        distinct, of_row = np.unique(houses, return_inverse=True)
        names = np.array([self.assignments.of(self.names.paths[house]) or newest for house in distinct])
        for name in np.unique(names).tolist():
            yield "" if name == MODEL else name, np.flatnonzero((names == name)[of_row])

    def _forecast(
        self, block: Block, rows: Ints, consultation: Consultation, checks: Records
    ) -> tuple[Floats, Ints, Bools]:
        """The bands and standings of these rows, and whether each standing is new."""
        frame_of_row = block.frame_of_row[rows]
        starts = run_starts(frame_of_row)
        bounds, frames = np.append(starts, len(rows)), frame_of_row[starts]
        inputs = self._inputs(block.rows[rows], block.frames.take(frame_of_row))
        excerpts = self._excerpts(block, frames, consultation)
        memory = Memory(self._series.rows, self._levels.rows, self._details.rows, self._models.rows)
        drafts, refitted = draft(memory, inputs, bounds, excerpts)
        advice = consultation.advice(inputs, drafts, block.frames.take(frames), bounds, excerpts)
        bands, is_news = finish(memory, inputs, drafts, self._network.predict(drafts["cues"]), advice, checks)
        self._touch(inputs, refitted)
        return bands, advice.standings, is_news

    def _inputs(self, rows: Records, frames: Records) -> Records:
        """Each row with its frame's context, its slots and its quantity's constants."""
        houses, slots, quantities = frames["house"], self._slots, self.names.nodes["quantity"][rows["series"]]
        inputs = np.empty(len(rows), INPUT)
        inputs["slot"], inputs["quantity"] = slots.assign(houses, quantities), quantities
        with_station = houses[~np.isnan(frames["outdoor_temperature_c"])]
        slots.assign(with_station, np.full(len(with_station), _OUTDOOR_TEMPERATURE))
        inputs["partner"] = slots.of_house.get(houses, partner_of(quantities))
        inputs["outdoor"] = slots.of_house.get(houses, _OUTDOOR_TEMPERATURE)

        inputs["level"], inputs["last"] = levels_of(rows), last_readings_of(rows)
        inputs["outdoor_level"] = frames["outdoor_temperature_c"]
        inputs["window"] = frames["time_ms"] // STEP_MS
        inputs["mode"], inputs["age_days"] = frames["mode"], frames["age_days"]
        inputs["first_step"] = FIRST_STEP[quantities]
        inputs["lowest"], inputs["highest"] = _LOWEST[quantities], _HIGHEST[quantities]
        return inputs

    def _excerpts(self, block: Block, frames: Ints, consultation: Consultation) -> Excerpts:
        """A controller's states and the outdoor humidity are kept only while a network asks for them."""
        houses, shape = block.frames["house"][frames], (len(frames), len(consultation.columns))
        slots, arrivals = np.full(shape, -1, np.int32), np.full(shape, np.nan, np.float32)
        for column, name in enumerate(consultation.columns):
            if (code := CODE.get(name)) is None:
                continue
            if not IS_FORECAST[code] and code != _OUTDOOR_TEMPERATURE:
                arrivals[:, column] = self._levels_by_frame(block, name)[frames]
                came = frames[~np.isnan(arrivals[:, column])]
                own = self._slots.assign(block.frames["house"][came], np.full(len(came), code))
                self._levels.touch(own, block.frames["time_ms"][came] // STEP_MS // HOUR % LEVEL_HOURS)
            slots[:, column] = self._slots.of_house.get(houses, code)
        return Excerpts(slots, arrivals, np.empty((*shape, consultation.windows), np.float32))

    def _levels_by_frame(self, block: Block, quantity: str) -> Floats:
        if quantity in (block.frames.dtype.names or ()):
            return block.frames[quantity]
        nodes, levels = self.names.nodes[block.rows["series"]], np.full(len(block.frames), np.nan)
        own = nodes["whole_house"] & (nodes["quantity"] == CODE[quantity])
        levels[block.frame_of_row[own]] = levels_of(block.rows[own])
        return levels

    def _touch(self, inputs: Records, refitted: Ints) -> None:
        slots, hours = inputs["slot"], inputs["window"] // HOUR
        with_station = ~np.isnan(inputs["outdoor_level"])
        self._series.touch(slots, 0)
        self._levels.touch(slots, hours % LEVEL_HOURS)
        self._levels.touch(inputs["outdoor"][with_station], hours[with_station] % LEVEL_HOURS)
        self._details.touch(slots, inputs["window"] // DETAIL_WINDOWS % DETAIL_CHUNKS)
        self._models.touch(refitted[:, 0], refitted[:, 1])


def partner_of(quantities: Ints) -> Ints:
    return np.where(quantities == TEMPERATURE, HUMIDITY, TEMPERATURE)


def levels_of(rows: Records) -> Floats:
    return np.where(np.isnan(rows["measured"]), rows["value"], rows["measured"])


def last_readings_of(rows: Records) -> Floats:
    """NaN unless the window was measured."""
    return np.where(np.isnan(rows["measured"] + rows["last"]), rows["measured"], rows["last"])
