"""Every house's levels on one five-minute grid, from which the history at any origin can be cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from barncast.arrays import Bools, Floats, Ints, Records, run_starts
from barncast.errors import InputError
from barncast.farms.species import Mode
from barncast.forecast.history import DAY, DAYS_KEPT, HOUR
from barncast.models.predictor import AGE, Histories
from barncast.quantities import CODE, QUANTITIES
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.times import MINUTE_MS, STEP_MS

_OUTDOORS = ("outdoor_temperature_c", "outdoor_humidity_pct")


@dataclass(frozen=True)
class Timelines:
    """A row is one window of one house. Rows go house by house, in time order."""

    columns: tuple[str, ...]
    levels: Floats
    """By row and column, held through short gaps as the forecast stage holds them."""
    reported: Bools
    """By row and column: the window had a value, so that the stage forecast from it."""
    measured: Bools
    """By row and column: the level is a measured mean, so that it can be a target."""
    unseen: Ints
    """By row and column: how many of the newest levels the stage fills in only at a later reading."""
    house: Ints
    time_ms: Ints
    first: Ints
    """The row at which the stage's memory begins: a start, a new batch, or the end of a long gap."""

    def column(self, name: str) -> int:
        if name not in self.columns:
            raise InputError(f"there is no {name} in the data, which has {', '.join(self.columns)}")
        return self.columns.index(name)

    def histories(self, origins: Ints, columns: Sequence[str], windows: int) -> Histories:
        """What the stage would give a model at these rows. A column that no house has is all NaN."""
        ages = np.arange(windows - 1, -1, -1)
        rows = origins[:, None] - ages
        forgotten = rows < self.first[origins, None]
        values = np.full((len(origins), windows, len(columns)), np.nan, np.float32)
        for place, name in enumerate(columns):
            if name == AGE and name in self.columns:
                values[:, :, place] = self.levels[origins, self.column(name), None]
            elif name in self.columns:
                column = self.column(name)
                unknown = forgotten | (ages < self.unseen[origins, column, None])
                values[:, :, place] = np.where(
                    unknown, np.nan, self.levels[:, column].take(rows, mode="clip")
                )
        return Histories(tuple(columns), values, self.time_ms[origins])

    def outcomes(self, origins: Ints, targets: Sequence[str], horizons_min: Sequence[int]) -> Floats:
        """By origin, target and horizon: the measured mean, or NaN."""
        ahead_ms = np.array(horizons_min) * MINUTE_MS
        rows = np.minimum(origins[:, None] + ahead_ms // STEP_MS, len(self.house) - 1)
        there = self.house[rows] == self.house[origins, None]
        there &= self.time_ms[rows] == self.time_ms[origins, None] + ahead_ms
        at = rows[:, None, :], np.array([self.column(name) for name in targets])[:, None]
        return np.where(self.measured[at] & there[:, None], self.levels[at], np.float32("nan"))


def timelines(blocks: Sequence[Block], names: Names) -> Timelines:
    frames, frame_of_value, values = _house_values(blocks, names)
    order = np.lexsort((frames["time_ms"], names.order["rank"][frames["house"]]))
    order = order[np.isin(order, frame_of_value)]
    row_of_frame = np.zeros(len(frames), np.int64)
    row_of_frame[order], house, time_ms, first = _grid(frames[order])

    quantities = names.nodes["quantity"][values["series"]]
    context = {name: frames[name][order] for name in _OUTDOORS}
    context[AGE] = np.where(frames["age_days"][order] < 0, np.nan, frames["age_days"][order])
    context = {name: column for name, column in context.items() if not np.isnan(column).all()}
    columns = (*(QUANTITIES[code].name for code in np.unique(quantities)), *context)

    levels = np.full((len(house), len(columns)), np.nan, np.float32, order="F")
    measured, unseen = np.zeros_like(levels, bool), np.zeros_like(levels, np.int8)
    for place, name in enumerate(columns):
        if name in context:
            levels[row_of_frame[order], place] = context[name]
        else:
            own = quantities == CODE[name]
            rows, means = row_of_frame[frame_of_value[own]], values["measured"][own]
            levels[rows, place] = np.where(np.isnan(means), values["value"][own], means)
            measured[rows, place] = ~np.isnan(means)
    reported = ~np.isnan(levels)
    for place in (place for place, name in enumerate(columns) if name != AGE):
        levels[:, place], unseen[:, place] = _held(levels[:, place], time_ms // STEP_MS, house)
    return Timelines(columns, levels, reported, measured, unseen, house, time_ms, first)


def _house_values(blocks: Sequence[Block], names: Names) -> tuple[Records, Ints, Records]:
    """All frames, and the values of whole houses, each with its frame."""
    of_a_house = names.nodes["whole_house"] & ~names.nodes["outdoors"]
    of_a_house &= ~np.array([quantity.is_by_product for quantity in QUANTITIES])[names.nodes["quantity"]]
    frame_of_value, values, frames_before = [], [], 0
    for block in blocks:
        wanted = of_a_house[block.rows["series"]]
        frame_of_value.append(block.frame_of_row[wanted] + frames_before)
        values.append(block.rows[wanted])
        frames_before += len(block.frames)
    if not sum(map(len, values)):
        raise InputError("there is too little history: no reading of a house")
    frames = np.concatenate([block.frames for block in blocks])
    return frames, np.concatenate(frame_of_value), np.concatenate(values)


def _grid(frames: Records) -> tuple[Ints, Ints, Ints, Ints]:
    """The row of each frame; then each row's house, time and first row. Long gaps take no rows."""
    steps = np.diff(frames["time_ms"], prepend=0) // STEP_MS
    afresh = steps > DAYS_KEPT * DAY
    afresh[run_starts(frames["house"])] = True
    steps[afresh] = 1
    mode, age = frames["mode"], frames["age_days"]
    both_known = (mode[1:] != Mode.UNKNOWN) & (mode[:-1] != Mode.UNKNOWN)
    afresh[1:] |= both_known & ((mode[1:] != mode[:-1]) | (age[1:] < age[:-1]))

    row_of_frame = np.cumsum(steps) - 1
    frame_of_row = np.repeat(np.arange(len(frames)), np.append(steps[1:], 1))
    time_ms = (
        frames["time_ms"][frame_of_row]
        + (np.arange(len(frame_of_row)) - row_of_frame[frame_of_row]) * STEP_MS
    )
    first = np.maximum.accumulate(np.where(afresh, row_of_frame, 0))
    return row_of_frame, frames["house"][frame_of_row], time_ms, first[frame_of_row]


def _held(levels: Floats, windows: Ints, house: Ints) -> tuple[Floats, Ints]:
    """A level holds to the end of its hour, and on into the next hour once that has a level too."""
    rows, known, hours = np.arange(len(levels)), ~np.isnan(levels), windows // HOUR
    before = np.maximum.accumulate(np.where(known, rows, 0))
    after = np.minimum.accumulate(np.where(known, rows, len(rows) - 1)[::-1])[::-1]
    remembered = known[before] & (house[before] == house)
    same_hour = remembered & (hours[before] == hours)
    resumed = known[after] & (hours[after] == hours) & (house[after] == house)
    next_hour = remembered & (hours[before] == hours - 1) & resumed
    return np.where(same_hour | next_hour, levels[before], np.nan), np.where(next_hour, windows % HOUR + 1, 0)
