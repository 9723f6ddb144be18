"""The forecast stage's part for the next day's air quality index. See `docs/air-quality.md`."""

from dataclasses import replace

import numpy as np

from barncast.air.next_day.forecaster import NextDayForecaster
from barncast.air.next_day.hours import COLUMN_OF, local_starts_ms
from barncast.air.places import Places
from barncast.air.samples import samples
from barncast.air.standards import POLLUTANTS
from barncast.arrays import Ints
from barncast.farms.config import Farm, FarmChange
from barncast.forecast.air_days import BLANK_DAYS, BLANK_HOUR, keep_hours
from barncast.forecast.trajectory import HORIZONS_MIN, Forecasts, Standing
from barncast.quantities import CODE
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.state import Piece, blank_row
from barncast.times import DAY_MS, STEP_MS

_FARM = blank_row(zone=np.array("UTC", "S64"), standard=np.array(Farm(id="any").aqi_standard, "S16"))


class NextDay:
    """Keeps its history with or without a model, so that a new model can serve at the next midnight."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._farms, self._hours, self._days = (Places(names, one) for one in (_FARM, BLANK_HOUR, BLANK_DAYS))
        self.state: dict[str, Piece] = {
            "air_farms": self._farms,
            "air_hour": self._hours,
            "air_days": self._days,
        }

    def change(self, change: FarmChange) -> None:
        (slot,) = self._farms.claim(np.array([self._names.id((change.farm.id,))]))
        self._farms.rows[slot] = change.farm.timezone or "UTC", change.farm.aqi_standard

    def step(self, block: Block, model: NextDayForecaster | None) -> tuple[Ints, Forecasts] | None:
        """The forecasts, and the frame of each."""
        names, (frames, values) = self._names, samples(block, self._names, COLUMN_OF)
        houses = block.frames["house"][frames]
        polluted = houses[(values[:, : len(POLLUTANTS)] >= 0).any(axis=1)]
        wanted = np.isin(houses, [*self._hours.houses, *np.unique(polluted)])
        if not wanted.any():
            return None
        frames, values, houses = frames[wanted], values[wanted], houses[wanted]
        farm_slots = self._farms.slots(names.nodes["farm"][houses])
        farms, starts_ms = self._farms.rows[farm_slots], block.frames["time_ms"][frames]
        for zone in set(farms["zone"].tolist()):
            own = farms["zone"] == zone
            starts_ms[own] = local_starts_ms(starts_ms[own], zone.decode())

        distinct, slots = np.unique(houses, return_inverse=True)
        hour_slots, day_slots = self._hours.slots(distinct), self._days.slots(distinct)
        hours, days = self._hours.rows[hour_slots], self._days.rows[day_slots]
        closed, origins, pasts = keep_hours(hours, days, slots, starts_ms, values)
        self._hours.touch(distinct[hours["hour"] >= 0])
        self._hours.touch(houses[closed])
        self._days.touch(houses[closed])
        self._hours.rows[hour_slots], self._days.rows[day_slots] = hours, days

        served = [
            place
            for place, at in enumerate(origins)
            if model and model.serves(names.paths[houses[at]], farms["standard"][at].decode())
        ]
        if not (model and served):
            return None
        due = np.array(origins)[served]
        bands = model.predict(np.array(pasts)[served], (starts_ms[due] + STEP_MS) // DAY_MS * 24)
        known = ~np.isnan(bands[:, 1])
        if not known.any():
            return None
        due, bands = due[known], bands[known]
        return frames[due], Forecasts(
            series=names.series(names.whole_house(houses[due]), CODE["next_day_aqi"]),
            origin_ms=block.frames["time_ms"][frames[due]],
            bands=np.repeat(bands[:, :, None], len(HORIZONS_MIN), axis=2).astype(np.float32),
            model=np.full(len(due), model.name, object),
        )


def merged(forecasts: Forecasts, frames: Ints, more_frames: Ints, more: Forecasts) -> Forecasts:
    """Puts each of `more` after the other forecasts of its frame, and so into the same record."""
    at = frames.searchsorted(more_frames, side="right")
    columns = {
        name: np.insert(getattr(forecasts, name), at, getattr(more, name), axis=0)
        for name in ("series", "origin_ms", "bands", "model")
    }
    review = forecasts.review
    return Forecasts(
        **columns,
        review=review and replace(review, standings=np.insert(review.standings, at, Standing.SERVING)),
    )
