"""From a house's values to what the estimator takes: its cues, and the labels that can be believed."""

import math

import numpy as np

from barncast.ammonia.balance import LEAST_EXCESS_PPM
from barncast.arrays import Record, Records, kernel
from barncast.farms.calibration import CUES
from barncast.stream.state import blank_row
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, NEVER

EXCESS, RECENT_EXCESS, TEMPERATURE, ACTIVITY, WEIGHT = range(CUES)

OBSERVATION = np.dtype(
    [
        ("house", "i8"),
        ("time_ms", "i8"),
        ("species", "i8"),
        ("is_empty", "?"),
        ("is_fresh", "?"),  # the CO2 was measured in this window
        ("probe_is_dead", "?"),  # a probe reads 0, or all are faulty
        ("excess_co2_ppm", "f8"),  # over the outdoor level; NaN where unknown, as are those below
        ("temperature_c", "f8"),
        ("ventilation_m3h", "f8"),  # only if it is measured
        ("weight_kg", "f8"),
        ("nh3_ppm", "f8"),  # measured in this window
        # `follow` fills in the rest.
        ("cues", "f8", CUES),
        ("label_ppm", "f8"),  # NaN unless it should be learnt
        ("probe_was_dead", "?"),  # within the last day
        ("probe_is_at_zero", "?"),  # by its latest reading
    ],
    align=True,
)

TRAIL = blank_row(
    time_ms=NEVER,  # of the latest CO2
    excess=np.nan,  # a logarithm, as are the next three
    recent_excess=0.0,
    usual_output=0.0,
    activity=0.0,
    recent_weight=0.0,  # how many windows stand behind each mean
    usual_weight=0.0,
    nh3_ppm=np.nan,  # the probe's latest reading
    moved_ms=NEVER,  # when that changed
    dead_ms=NEVER,
    labelled_ms=NEVER,
)

_RECENT_MS = 3 * HOUR_MS
_USUAL_MS = 3 * DAY_MS
_MOST_ACTIVITY = math.log(2)
_BETWEEN_LABELS_MS = 15 * MINUTE_MS
"""Closer ones tell nothing new, and each would write the calibration."""
_STILL_MS = HOUR_MS
"""A probe that has not moved for longer teaches nothing, even before it is known to be stuck."""
_DOUBT_MS = 2 * HOUR_MS


@kernel
def follow(observations: Records, trails: Records) -> None:
    """Fills in the cues and labels. `trails` has a `TRAIL` for each house."""
    for seen in observations:
        trail = trails[seen.house]
        seen.cues[:] = np.nan
        if seen.excess_co2_ppm >= LEAST_EXCESS_PPM and not seen.is_empty:
            if seen.is_fresh or np.isnan(trail.excess):
                _take_co2(seen, trail)
            seen.cues[EXCESS], seen.cues[RECENT_EXCESS] = trail.excess, trail.recent_excess
            seen.cues[TEMPERATURE], seen.cues[ACTIVITY] = seen.temperature_c, trail.activity
            seen.cues[WEIGHT] = math.log(seen.weight_kg)
        _take_probe(seen, trail)


@kernel
def _take_co2(seen: Record, trail: Record) -> None:
    elapsed_ms = max(seen.time_ms - trail.time_ms, 0)
    trail.time_ms, trail.excess, trail.activity = seen.time_ms, math.log(seen.excess_co2_ppm), 0.0
    trail.recent_weight = 1 + trail.recent_weight * math.exp(-elapsed_ms / _RECENT_MS)
    trail.recent_excess += (trail.excess - trail.recent_excess) / trail.recent_weight
    trail.usual_weight *= math.exp(-elapsed_ms / _USUAL_MS)
    if seen.ventilation_m3h > 0:
        # Air flow times excess is the CO2 that the animals give off. More than usual means busier animals.
        output = trail.excess + math.log(seen.ventilation_m3h)
        trail.usual_weight += 1
        trail.usual_output += (output - trail.usual_output) / trail.usual_weight
        trail.activity = min(max(output - trail.usual_output, -_MOST_ACTIVITY), _MOST_ACTIVITY)


@kernel
def _take_probe(seen: Record, trail: Record) -> None:
    now_ms = seen.time_ms
    if seen.probe_is_dead:
        trail.dead_ms = now_ms
    if not np.isnan(seen.nh3_ppm) and seen.nh3_ppm != trail.nh3_ppm:
        trail.nh3_ppm, trail.moved_ms = seen.nh3_ppm, now_ms
    seen.probe_is_at_zero = trail.nh3_ppm <= 0
    seen.probe_was_dead, seen.label_ppm = now_ms - trail.dead_ms < DAY_MS, np.nan
    is_sound = (
        seen.nh3_ppm > 0 and now_ms - trail.dead_ms > _DOUBT_MS and now_ms - trail.moved_ms <= _STILL_MS
    )
    if is_sound and not np.isnan(seen.cues[EXCESS]) and now_ms - trail.labelled_ms >= _BETWEEN_LABELS_MS:
        seen.label_ppm, trail.labelled_ms = seen.nh3_ppm, now_ms
