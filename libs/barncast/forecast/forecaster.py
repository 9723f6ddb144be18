"""What happens to a house at each window: its values are recorded, one model learns, and all forecast."""

from math import isnan
from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints, Record, Records, kernel
from barncast.farms.species import Mode
from barncast.forecast.anchors import ANCHOR_POINTS, ANCHOR_STEPS, ANCHORS, HORIZON_STEPS, interpolate
from barncast.forecast.calibration import FIRST_REACH, check_bands, keep_band
from barncast.forecast.features import FEATURES, ORIGIN, PAST, daily_shape, describe_horizon, describe_origin
from barncast.forecast.history import DAY, HOUR, mean_change, open_details, recall, record_level
from barncast.forecast.ridge import learn, mean_error, predict
from barncast.times import FOREVER, NEVER

INPUT = np.dtype(
    [
        ("slot", "i4"),
        ("partner", "i4"),  # a slot, or -1
        ("outdoor", "i4"),  # the slot of the house's outdoor temperature, or -1
        ("mode", "i4"),
        ("age_days", "i4"),
        ("level", "f4"),
        ("last", "f4"),  # NaN unless the level was measured
        ("outdoor_level", "f4"),
        ("window", "i8"),
        ("first_step", "f8"),
        ("lowest", "f8"),
        ("highest", "f8"),
    ]
)

BLANK_SERIES = np.array(
    (NEVER, Mode.UNKNOWN, -1, FIRST_REACH, 0, 0),
    [
        ("since", "<i8"),  # the window in which the house was last stocked or emptied
        ("mode", "<i4"),
        ("age_days", "<i4"),
        ("reach", "<f4", FIRST_REACH.shape),
        ("checks", "<i4", ANCHORS),  # how many bands have been checked
        ("windows", "<i4"),  # those of its house that it was the first series of, so that each counts once
    ],
)

_PATIENCE = np.ceil(np.sqrt(ANCHOR_STEPS / HOUR))
"""How many times longer than a short horizon's model each one waits for its turn to learn."""


class Memory(NamedTuple):
    """All that the forecaster knows, by slot."""

    series: Records
    levels: Records
    details: Records
    models: Records


def forecast(memory: Memory, inputs: Records, frame_starts: Ints) -> tuple[Floats, Ints]:
    """The bands for each input, and the slot and anchor that learnt in each frame."""
    bands = np.empty((len(inputs), 3, len(HORIZON_STEPS)), np.float32)
    refitted = np.empty((len(frame_starts), 2), np.int64)
    # Made here, since a record in a kernel does not keep its array alive.
    past, origin = np.empty(1, PAST)[0], np.empty(1, ORIGIN)[0]
    _forecast_frames(memory, inputs, np.append(frame_starts, len(inputs)), past, origin, bands, refitted)
    return bands, refitted


@kernel
def _forecast_frames(
    memory: Memory, inputs: Records, bounds: Ints, past: Record, origin: Record, bands: Floats, refitted: Ints
) -> None:
    for frame in range(len(bounds) - 1):
        rows = inputs[bounds[frame] : bounds[frame + 1]]
        memory.series[rows[0].slot, 0].windows += 1
        if not isnan(rows[0].outdoor_level):
            record_level(memory.levels[rows[0].outdoor], rows[0].window, rows[0].outdoor_level)
        for row in rows:
            _observe(row, memory.series[row.slot, 0], memory.levels[row.slot], memory.details[row.slot])
        slot, anchor = _most_overdue(rows, memory.models)
        refitted[frame, 0], refitted[frame, 1] = slot, anchor

        _recall_levels(memory.levels, rows[0].outdoor, rows[0].window, NEVER, past.outdoor)
        for index in range(bounds[frame], bounds[frame + 1]):
            row = inputs[index]
            series, details = memory.series[row.slot, 0], memory.details[row.slot]
            past.window, past.first_step = row.window, row.first_step
            _recall_levels(memory.levels, row.slot, row.window, series.since, past.level)
            _recall_levels(memory.levels, row.partner, row.window, series.since, past.partner)
            recall(details["hour"], details["last"], row.window, series.since, past.last)
            if row.slot == slot:
                _refit(memory.models[slot, anchor], ANCHOR_STEPS[anchor], past, origin)
            _draw(row, memory.models[row.slot], series.reach, past, origin, bands[index])
            # A dead sensor is always inside its band, and says nothing of the width that a live one needs.
            if mean_change(past.level, 1, DAY, 0.0) > 0:
                keep_band(open_details(details, row.window), row.window, bands[index])


@kernel
def _observe(row: Record, series: Record, levels: Records, details: Records) -> None:
    both_known = series.mode != Mode.UNKNOWN.value and row.mode != Mode.UNKNOWN.value
    if both_known and (row.mode != series.mode or row.age_days < series.age_days):
        series.since = row.window
    series.mode, series.age_days = row.mode, row.age_days
    record_level(levels, row.window, row.level)
    open_details(details, row.window).last[row.window % HOUR] = row.last
    if not isnan(row.last):
        check_bands(details, row.window, row.level, series.reach, series.checks)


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
def _recall_levels(levels: Records, slot: int, window: int, since: int, by_age: Floats) -> None:
    """Slot -1 is a series that the house lacks, and gives only NaN."""
    ring = levels[max(slot, 0)]
    recall(ring["hour"], ring["level"], window, since if slot >= 0 else FOREVER, by_age)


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
def _draw(row: Record, models: Records, reach: Floats, past: Record, origin: Record, bands: Floats) -> None:
    """Each anchor's model gives a band. Between anchors, the bands follow the daily shape."""
    describe_origin(past, 0, origin)
    features, shape = np.empty(FEATURES), np.empty(len(HORIZON_STEPS))
    for point, steps in enumerate(HORIZON_STEPS):
        shape[point] = daily_shape(past, origin, steps)
    off_shape = np.empty(bands.shape)
    for anchor, point in enumerate(ANCHOR_POINTS):
        unit, change = describe_horizon(past, origin, ANCHOR_STEPS[anchor], features)
        spread = change * mean_error(models[anchor])
        median = unit * predict(models[anchor], features) - shape[point]
        # Nothing learnt says whether an upset will be mended, so the band holds both outcomes.
        way_back = origin.way_back * min(1, ANCHOR_STEPS[anchor] / HOUR)
        off_shape[0, point] = median - spread * reach[anchor, 0] + min(way_back, 0)
        off_shape[1, point] = median
        off_shape[2, point] = median + spread * reach[anchor, 1] + max(way_back, 0)
    for band in range(3):
        interpolate(off_shape[band])
        for point in range(len(HORIZON_STEPS)):
            value = row.level + shape[point] + off_shape[band, point]
            bands[band, point] = min(max(value, row.lowest), row.highest)
