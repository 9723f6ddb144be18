"""A probe that repeats itself, judged against its own habits and resolution."""

import math

import numpy as np

from barncast.arrays import Record, kernel
from barncast.stream.block import Quality
from barncast.times import HOUR_MS

_STUCK, _PINNED, _ZERO = int(Quality.STUCK), int(Quality.PINNED), int(Quality.ZERO)

_LEAST_H, _CALM_H = 2.0, 4.0
_MOST_H = 44.0
"""A wet probe can take well over a day to dry, and a dead one must be known within two."""
_LEAST_READINGS = 12
_HABITS, _CALM_HABITS = 3.0, 12.0  # times its longest repetition
_FADING_H = 240.0
_FIRST_H, _FIRST_CHANGES = 24.0, 6.0  # the doubt that a new probe gets, and the changes that halve it
_COARSENING = 1.01  # for each change, so that one odd reading does not set the resolution for good
_COARSE = 2.0  # times a calm house's change
_RESTING_H, _STILL_RESTING_H = 24.0, 8.0
"""A coarse probe whose habit reaches the first sees no day or night, until it fades to the second."""
_LONGEST_REST_H = 14 * 24.0
_LEAP = 5.0  # times a trace, and times the resolution


@kernel
def note_window(track: Record, temper: Record, window: Record, gap_h: float, is_clean: bool) -> None:
    """Counts a repetition, or learns from a change. `is_clean`: no animals have fouled the air."""
    track.longest_h *= _FADING_H / (_FADING_H + gap_h)
    if window["min"] == window["max"] == track.held:
        track.held_h = 0 if is_clean and temper.from_animals else track.held_h + gap_h
        return
    change = abs(window.last - track.held)
    if not math.isnan(change):
        change = change if change > 0 else window["max"] - window["min"]
        if not _at_an_end(track, temper):
            track.longest_h = max(track.longest_h, track.held_h)
        track.resolution = min(track.resolution * _COARSENING, change)
        track.leap, track.changes = change, track.changes + 1
        is_coarse = track.resolution > _COARSE * temper.calm
        track.rests = is_coarse and track.longest_h >= (_STILL_RESTING_H if track.rests else _RESTING_H)
    track.held, track.held_h = window.last, 0


@kernel
def patience_h(track: Record, temper: Record) -> float:
    """For how long it may repeat its latest reading."""
    if temper.calm == 0:
        return math.inf
    if _at_an_end(track, temper):
        return _MOST_H
    if track.held <= temper.trace and not _dropped_out(track, temper):
        # A probe that often reads 0 is merely insensitive.
        is_due = temper.from_animals and track.held == 0
        return max(_MOST_H, _HABITS * track.longest_h) if is_due else math.inf
    # A coarse probe stands still when the house is calm, unless it is so noisy that it never has.
    calm_h = _CALM_H * max(1.0, track.resolution / temper.calm)
    if track.changes >= 4 * _FIRST_CHANGES:
        calm_h = min(calm_h, _CALM_HABITS * track.longest_h)
    hours = max(
        _LEAST_H,
        calm_h,
        _HABITS * track.longest_h,
        _FIRST_H * _FIRST_CHANGES / (_FIRST_CHANGES + track.changes),
        _LEAST_READINGS * track.interval_ms / HOUR_MS,
    )
    return float(min(hours, _MOST_H) if temper.restless else hours)


@kernel
def is_overdue(track: Record, temper: Record) -> bool:
    """Whether its standstill alone condemns it."""
    is_resting = track.rests and temper.trace < track.held < temper.top and track.held_h < _LONGEST_REST_H
    return bool(track.held_h >= patience_h(track, temper) and not is_resting)


@kernel
def still_fault(track: Record, temper: Record) -> int:
    """What to call it once patience has run out."""
    if _dropped_out(track, temper):
        return _ZERO
    return _PINNED if _at_an_end(track, temper) or track.held <= temper.trace else _STUCK


@kernel
def has_moved(track: Record, temper: Record, window: Record, reading: float) -> bool:
    """Whether a faulty probe's window looks sound. A leap to the other end of the range does not."""
    return bool(temper.bottom < reading < temper.top and not window["min"] == window["max"] == track.held)


@kernel
def forgive(track: Record, temper: Record, reading: float) -> None:
    """A probe that goes on where it stopped was only calm. Any other's standstill must not become a habit."""
    was_calm = abs(reading - track.held) <= 1.5 * track.resolution
    track.held_h = min(track.held_h, patience_h(track, temper)) if was_calm else 0


@kernel
def without_zeros(window: Record) -> float:
    """The mean of the other readings of a window whose lowest or highest is 0. NaN if there is none."""
    other = window["min"] + window["max"]
    if other == 0:
        return np.nan
    # The window does not say how many zeros it held. This is exact if the rest lie close together.
    others = max(1.0, np.round(window["count"] * window["mean"] / other))
    return float(other * min(1.0, window["mean"] * window["count"] / others / other))


@kernel
def _at_an_end(track: Record, temper: Record) -> bool:
    return bool(track.held >= temper.top)


@kernel
def _dropped_out(track: Record, temper: Record) -> bool:
    """Gas or dust that fell to 0 at once, from well above a trace."""
    leapt = track.leap >= _LEAP * max(temper.trace, track.resolution)
    return bool(temper.from_animals and track.held == 0 and leapt)
