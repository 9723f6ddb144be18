"""Origins as the network sees them, each with what followed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from barncast.arrays import Floats, Ints, Record, kernel
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS
from barncast.forecast.cues import CUES, SURVEY, survey_origin
from barncast.forecast.features import ORIGIN, PAST
from barncast.forecast.history import DAY
from barncast.training.tuned.made_up import WINDOWS, made_up_house

_ORIGINS_OF_A_SERIES = 60
_MOST_RESTLESSNESS = 4.0


@dataclass(frozen=True)
class Lessons:
    cues: Floats
    """float16, to halve the memory."""
    changes: Floats
    """By origin and anchor, in the anchor's unit. NaN where nothing was measured."""
    weights: Floats
    """Forecasts are judged in physical units, where a restless day counts for more."""

    @classmethod
    def of(cls, cues: Floats, units: Floats, changes: Floats) -> "Lessons":
        """From origins of one series."""
        weights = np.sqrt(np.minimum(units / units.mean(axis=0), _MOST_RESTLESSNESS))
        return cls(cues.astype(np.float16), (changes / units).astype(np.float32), weights.astype(np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))

    def __len__(self) -> int:
        return len(self.cues)

    def take(self, rows: Ints) -> "Lessons":
        return Lessons(self.cues[rows], self.changes[rows], self.weights[rows])


def surveyed(
    series: Sequence[Floats], origins: Ints, firsts: Ints, first_step: float
) -> tuple[Floats, Floats]:
    """The cues and units at each origin, which sees back to its row in `firsts`.

    `series` are the level, the last reading, the partner and the outdoor temperature, on one grid.
    """
    cues, units = np.empty((len(origins), CUES), np.float32), np.empty((len(origins), ANCHORS))
    past, origin, survey = np.zeros(1, PAST)[0], np.empty(1, ORIGIN)[0], np.empty(1, SURVEY)[0]
    past["first_step"] = first_step
    newest_first = np.array([one[::-1] for one in series], np.float32)
    ages, known = len(series[0]) - 1 - origins, origins - firsts + 1
    _survey(newest_first, ages.astype(np.int64), known.astype(np.int64), past, origin, survey, cues, units)
    return cues, units


def made_up_lessons(houses: int, random: np.random.Generator, progress: Callable[[float], None]) -> Lessons:
    parts = []
    for done in range(houses):
        house = made_up_house(random)
        for own, level in enumerate(house.levels):
            origins = random.integers(3, WINDOWS - DAY, _ORIGINS_OF_A_SERIES)
            if len(origins := origins[~np.isnan(level[origins])]):
                partner = house.levels[1 - own] if random.random() < 0.9 else np.full(WINDOWS, nan)
                series = level, house.last_readings[own], partner, house.outdoor
                cues, units = surveyed(series, origins, np.zeros_like(origins), first_step=0.45)
                changes = level[origins[:, None] + ANCHOR_STEPS] - level[origins, None]
                parts.append(Lessons.of(cues, units, changes))
        progress(done / houses)
    return Lessons.joined(parts)


@kernel
def _survey(
    series: Floats,
    ages: Ints,
    known: Ints,
    past: Record,
    origin: Record,
    survey: Record,
    cues: Floats,
    units: Floats,
) -> None:
    for row in range(len(ages)):
        for index, by_age in enumerate((past.level[0:], past.last[0:], past.partner[0:], past.outdoor[0:])):
            source, length = series[index, ages[row] :], min(known[row], len(by_age))
            for age in range(length):
                by_age[age] = source[age]
            for age in range(length, len(by_age)):
                by_age[age] = nan
        survey_origin(past, origin, survey)
        for cue in range(CUES):
            cues[row, cue] = survey.cues[cue]
        for anchor in range(ANCHORS):
            units[row, anchor] = survey.unit[anchor]
