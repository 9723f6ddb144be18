"""What the filter knows of each series, beside its Kalman filter."""

import numpy as np

from barncast.arrays import Record, kernel
from barncast.stream.state import blank_row
from barncast.times import HOUR_MS, NEVER, STEP_MS

LONGEST_INTERVAL_MS = HOUR_MS
BRIDGED_INTERVALS = 3

TRACK = blank_row(
    time_ms=NEVER,  # of the series' latest window
    gap_ms=LONGEST_INTERVAL_MS,  # before that window
    interval_ms=STEP_MS,  # the shorter of the last two gaps, so that one outage does not lengthen it
    suspect=False,  # that window was left out as a spike
    fault=np.int16(0),  # a Quality
    was_zero=False,  # that window held nothing but zeros that cannot be real
    was_sound=False,  # that window showed no sign of the fault
    held=np.nan,  # the latest reading
    held_h=np.float32(0),  # for how long it has been repeated, outages aside
    leap=np.float32(0),  # the change that led to it
    # The sensor's habits.
    longest_h=np.float32(0),  # its longest repetition, fading with time
    resolution=np.float32(np.inf),
    changes=np.float32(0),
    rests=False,  # it is too coarse to see this house's days and nights
    # Its place among its neighbours, as last compared.
    compared_hour=np.int32(0),
    neighbours=np.int16(0),
    offset=np.float32(np.nan),
    creep=np.float32(0),  # the part of the offset that came slowly
    astray_h=np.int8(0),  # for how many comparisons that has been too much
)


@kernel
def is_current(track: Record, time_ms: int) -> bool:
    """Whether its last estimate may still stand in for a reading."""
    return bool(time_ms - track.time_ms <= BRIDGED_INTERVALS * track.interval_ms)


@kernel
def forget_probe(track: Record) -> None:
    """A new probe at the site has its own habits and its own bias."""
    track.fault, track.was_zero, track.was_sound, track.rests = 0, False, False, False
    track.held_h, track.longest_h, track.resolution, track.changes = 0, 0, np.inf, 0
    track.offset, track.creep, track.astray_h = np.nan, 0, 0
