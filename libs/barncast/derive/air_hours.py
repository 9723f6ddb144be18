"""Keeps each place's last hour of windows, and its last day of hourly means."""

import numpy as np

from barncast.air.standards import POLLUTANTS
from barncast.arrays import Floats, Ints, Records, kernel
from barncast.stream.state import blank_row
from barncast.times import HOUR_MS, STEP_MS

HOURS = 24
_WINDOWS = HOUR_MS // STEP_MS

BLANK_PLACE = blank_row(
    window=-1,  # the newest that is held, counted from 1970 by its start
    windows=np.full((len(POLLUTANTS), _WINDOWS), np.nan),
    hours=np.full((len(POLLUTANTS), HOURS), np.nan),
)


@kernel
def hourly_means(places: Records, slots: Ints, times_ms: Ints, ugm3: Floats) -> Floats:
    """By pollutant, age in hours and sample. Age 0 is the last 60 minutes, and the rest are clock hours."""
    means = np.empty((len(slots), ugm3.shape[1], HOURS))
    for sample in range(len(slots)):
        place, window = places[slots[sample]], times_ms[sample] // STEP_MS - 1
        hour = window // _WINDOWS
        if not 0 <= window - place.window <= HOURS * _WINDOWS:  # also when the clock was put back
            place.windows[:], place.hours[:] = np.nan, np.nan
        else:
            for skipped in range(place.window + 1, min(window, place.window + _WINDOWS) + 1):
                place.windows[:, skipped % _WINDOWS] = np.nan
            for skipped in range(place.window // _WINDOWS + 1, hour + 1):
                place.hours[:, skipped % HOURS] = np.nan
        place.window = window
        for pollutant in range(ugm3.shape[1]):
            windows, hours = place.windows[pollutant], place.hours[pollutant]
            windows[window % _WINDOWS] = ugm3[sample, pollutant]
            hours[hour % HOURS] = np.nanmean(windows[: window % _WINDOWS + 1])
            means[sample, pollutant, 0] = np.nanmean(windows)
            for age in range(1, HOURS):
                means[sample, pollutant, age] = hours[(hour - age) % HOURS]
    return means.transpose(1, 2, 0)
