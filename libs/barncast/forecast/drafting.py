"""The first pass over a house's windows: its values are recorded, one regression learns, and all forecast."""

from math import isnan
from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints, Record, Records, kernel
from barncast.farms.species import Mode
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS, HORIZON_STEPS
from barncast.forecast.cues import CUES, SURVEY, survey_origin
from barncast.forecast.features import FEATURES, ORIGIN, PAST, daily_shape, describe_horizon, describe_origin
from barncast.forecast.history import DAY, HOUR, mean_change, recall, recall_levels, record_last, record_level
from barncast.forecast.memory import Memory
from barncast.forecast.ridge import learn, mean_error, predict
from barncast.quantities import TEMPERATURE
from barncast.times import NEVER

DRAFT = np.dtype(
    [
        ("unit", "f4", ANCHORS),
        ("ridge", "f4", (2, ANCHORS)),  # the regression's change and its expected error, in `unit`
        ("shape", "f4", len(HORIZON_STEPS)),  # the change that this time of day usually brings
        ("way_back", "f4"),
        ("has_moved", "i4"),  # in the last day
        ("cues", "f4", CUES),
        ("recent", "f4", DAY),  # levels, by age
    ]
)

_PATIENCE = np.ceil(np.sqrt(ANCHOR_STEPS / HOUR))
"""How many times longer than a short horizon's model each one waits for its turn to learn."""


class Excerpts(NamedTuple):
    """The histories that a trained network reads. They are cut on the way, as the rings move on."""

    slots: Ints
    """By frame and column, or -1."""
    arrivals: Floats
    """By frame and column: the level of a series that is kept only for the network. Else NaN."""
    levels: Floats
    """To be filled, by frame, column and age."""


def draft(memory: Memory, inputs: Records, bounds: Ints, excerpts: Excerpts) -> tuple[Records, Ints]:
    """A `DRAFT` for each input, and the slot and anchor that learnt in each frame."""
    drafts, refitted = np.empty(len(inputs), DRAFT), np.empty((len(bounds) - 1, 2), np.int64)
    # Made here, since a record in a kernel does not keep its array alive.
    past, origin, survey = np.empty(1, PAST)[0], np.empty(1, ORIGIN)[0], np.empty(1, SURVEY)[0]
    _draft_frames(memory, inputs, bounds, excerpts, past, origin, survey, drafts, refitted)
    return drafts, refitted


@kernel
def _draft_frames(
    memory: Memory,
    inputs: Records,
    bounds: Ints,
    excerpts: Excerpts,
    past: Record,
    origin: Record,
    survey: Record,
    drafts: Records,
    refitted: Ints,
) -> None:
    for frame in range(len(bounds) - 1):
        rows = inputs[bounds[frame] : bounds[frame + 1]]
        window, first_series = rows[0].window, memory.series[rows[0].slot, 0]
        first_series.windows += 1
        if not isnan(rows[0].outdoor_level):
            record_level(memory.levels[rows[0].outdoor], window, rows[0].outdoor_level)
        for row in rows:
            _observe(row, memory.series[row.slot, 0], memory.levels[row.slot], memory.details[row.slot])
        # A slow sensor learns of a new batch late. So the temperature says where the house's history starts.
        lead = rows[0].slot if rows[0].quantity == TEMPERATURE or rows[0].partner < 0 else rows[0].partner
        _cut_excerpt(memory.levels, window, memory.series[lead, 0].since, excerpts, frame)
        slot, anchor = _most_overdue(rows, memory.models)
        refitted[frame, 0], refitted[frame, 1] = slot, anchor

        recall_levels(memory.levels, rows[0].outdoor, window, NEVER, past.outdoor[0:])
        for index in range(bounds[frame], bounds[frame + 1]):
            row = inputs[index]
            since, details = memory.series[row.slot, 0].since, memory.details[row.slot]
            past.window, past.first_step = window, row.first_step
            recall_levels(memory.levels, row.slot, window, since, past.level[0:])
            recall_levels(memory.levels, row.partner, window, since, past.partner[0:])
            recall(details["last_chunk"], details["last"], window, since, past.last[0:])
            if row.slot == slot:
                _refit(memory.models[slot, anchor], ANCHOR_STEPS[anchor], past, origin)
            _draft(memory.models[row.slot], past, origin, survey, drafts[index])


@kernel
def _observe(row: Record, series: Record, levels: Records, details: Records) -> None:
    both_known = series.mode != Mode.UNKNOWN.value and row.mode != Mode.UNKNOWN.value
    if both_known and (row.mode != series.mode or row.age_days < series.age_days):
        series.since = row.window
    series.mode, series.age_days = row.mode, row.age_days
    record_level(levels, row.window, row.level)
    record_last(details, row.window, row.last)


@kernel
def _cut_excerpt(levels: Records, window: int, since: int, excerpts: Excerpts, frame: int) -> None:
    for column, slot in enumerate(excerpts.slots[frame]):
        if not isnan(excerpts.arrivals[frame, column]):
            record_level(levels[slot], window, excerpts.arrivals[frame, column])
        recall_levels(levels, slot, window, since, excerpts.levels[frame, column])


@kernel
def _most_overdue(rows: Records, models: Records) -> tuple[int, int]:
    """One model learns in each window, which spreads the work and the state to save evenly."""
    longest, slot, anchor = -1.0, 0, 0
    for row in rows:
        for candidate in range(ANCHORS):
            wait = (row.window - models[row.slot, candidate].fitted_until) / _PATIENCE[candidate]
            if wait > longest:
                longest, slot, anchor = wait, row.slot, candidate
    return slot, anchor


@kernel
def _refit(model: Record, steps: int, past: Record, origin: Record) -> None:
    """Learns from the windows that were measured since the model's last turn."""
    backlog = min(max(past.window - model.fitted_until, 0), DAY)
    rows, targets, count = np.empty((backlog, FEATURES)), np.empty(backlog), 0
    for age in range(backlog):
        change = past.level[age] - past.level[age + steps]
        if not isnan(change) and not isnan(past.last[age]):
            describe_origin(past, age + steps, origin)
            unit, _ = describe_horizon(past, origin, steps, rows[count])
            targets[count] = change / unit
            count += 1
    learn(model, rows[:count], targets[:count], steps)
    model.fitted_until = past.window


@kernel
def _draft(models: Records, past: Record, origin: Record, survey: Record, draft: Record) -> None:
    survey_origin(past, origin, survey)
    for anchor in range(ANCHORS):
        draft.unit[anchor] = survey.unit[anchor]
        draft.ridge[0, anchor] = predict(models[anchor], survey.features[anchor])
        draft.ridge[1, anchor] = mean_error(models[anchor]) * survey.change[anchor] / survey.unit[anchor]
    for point, steps in enumerate(HORIZON_STEPS):
        draft.shape[point] = daily_shape(past, origin, steps)
    draft.way_back, draft.has_moved = origin.way_back, mean_change(past.level[0:], 1, DAY, 0.0) > 0
    for cue in range(CUES):
        draft.cues[cue] = survey.cues[cue]
    for age in range(DAY):
        draft.recent[age] = past.level[age]
